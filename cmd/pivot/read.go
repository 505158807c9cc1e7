package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/service/recipe"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// readFlags settle what a data file leaves ambiguous, as "read" does in a definition.
type readFlags struct {
	Separator   string `group:"Reading data files" placeholder:"CHAR" help:"The character between fields, or tab."`
	Encoding    string `group:"Reading data files" placeholder:"NAME" help:"The character set, such as windows-1252."`
	Decimal     string `group:"Reading data files" placeholder:".|," help:"The decimal mark."`
	DateOrder   string `group:"Reading data files" placeholder:"dmy|mdy|ymd" help:"How to read dates such as 03/04/2025."`
	SerialDates int    `group:"Reading data files" placeholder:"1900|1904" help:"The date system of dates that are counts of days, such as 45306."`
	HeaderRow   int    `group:"Reading data files" placeholder:"N" help:"The line that names the columns; -1 if none does."`
	Sheet       string `group:"Reading data files" placeholder:"NAME" help:"The sheet of a workbook."`
	Totals      string `group:"Reading data files" placeholder:"skip|skipAll|keep" help:"Leave out a last row of totals, or subtotals too, or take them for data."`
	Copies      string `group:"Reading data files" placeholder:"keep" help:"Count files of one table that have the same content as separate facts."`
}

func (f readFlags) options() definition.Read {
	return definition.Read{
		Separator: f.Separator, Encoding: f.Encoding, Decimal: f.Decimal, DateOrder: f.DateOrder,
		SerialDates: f.SerialDates, HeaderRow: f.HeaderRow, Sheet: f.Sheet, Totals: f.Totals, Copies: f.Copies,
	}
}

// override puts the flags that were given in the place of a definition's settings.
func (f readFlags) override(read *definition.Read) {
	read.Separator = cmp.Or(f.Separator, read.Separator)
	read.Encoding = cmp.Or(f.Encoding, read.Encoding)
	read.Decimal = cmp.Or(f.Decimal, read.Decimal)
	read.DateOrder = cmp.Or(f.DateOrder, read.DateOrder)
	read.SerialDates = cmp.Or(f.SerialDates, read.SerialDates)
	read.HeaderRow = cmp.Or(f.HeaderRow, read.HeaderRow)
	read.Sheet = cmp.Or(f.Sheet, read.Sheet)
	read.Totals = cmp.Or(f.Totals, read.Totals)
	read.Copies = cmp.Or(f.Copies, read.Copies)
}

// withoutDefinition rewords the advice in an error for a user who has no YAML to
// edit: a setting becomes a flag of command, which is "" for the one that is running.
func withoutDefinition(err error, location, command string) error {
	setting, ok := errors.AsType[errs.ReadAdvice](err)
	switch {
	case recipe.IsYAML(location):
		return err
	case errors.As(err, new(errs.BadRowsAdvice)):
		return fmt.Errorf("%w, in the definition that pivot init writes", err)
	case !ok:
		return err
	}
	var flag strings.Builder
	for _, r := range setting.Key {
		if unicode.IsUpper(r) {
			flag.WriteByte('-')
		}
		flag.WriteRune(unicode.ToLower(r))
	}
	use := strings.TrimSpace(fmt.Sprintf("%s --%s %s", command, flag.String(), shellWord(strings.Trim(setting.Value, `"`))))
	return errors.New(strings.Replace(err.Error(), setting.Error(), "use `"+use+"`", 1))
}
