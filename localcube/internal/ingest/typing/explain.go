package typing

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Explain says why s cannot be read, as the end of a sentence about it.
func (f *Format) Explain(s []byte) error {
	switch {
	case !utf8.Valid(s):
		return ErrNotUTF8
	case f.Type == olap.Boolean:
		return errors.New("is neither true nor false")
	case f.Type == olap.Date:
		return f.explainDate(s)
	}
	for _, mark := range []byte{f.Mark, '.', ','} {
		n, ok := parseNumber(s, mark)
		switch {
		case !ok || mark == 0:
		case n.currency != "" && n.currency != f.Currency:
			return fmt.Errorf("is in %s, but other values are in %s", n.currency, f.Currency)
		case n.marked && f.Mark != 0 && mark != f.Mark:
			return fmt.Errorf("does not have the decimal mark %q (the setting is `decimal`)", string(f.Mark))
		case n.scale > int(f.Scale) && f.Scale == 0:
			return errors.New("is not a whole number")
		case n.scale > int(f.Scale):
			return fmt.Errorf("has more than %d decimal places", f.Scale)
		default:
			return ErrTooLarge
		}
	}
	return errors.New("is not a number")
}

// ErrTooLarge is the end of a sentence about a number that has too many digits.
var ErrTooLarge = errors.New("is too large to hold exactly (`types` can make the column a float)")

// ErrNotUTF8 is the end of a sentence about text in an unknown encoding.
var ErrNotUTF8 = fmt.Errorf("is not UTF-8: %w, or whichever encoding the file has, or save it as UTF-8",
	errs.ReadAdvice{Key: "encoding", Value: "windows-1252"})

func (f *Format) explainDate(s []byte) error {
	if d, ok := parseDate(s); ok && d.needsOrder() && f.Order != NoOrder {
		return fmt.Errorf("is not a date in the order %s (the setting is `dateOrder`)", f.Order)
	}
	if _, ok := f.serialDate(s); ok {
		return fmt.Errorf("is not a date: if it is a spreadsheet's count of days, %w, or 1904 for that date system",
			errs.ReadAdvice{Key: "serialDates", Value: "1900"})
	}
	return errors.New("is not a date")
}

// Quote shows a value in a message, cut short if it is long.
func Quote(s string) string {
	if len(s) > 60 {
		return strconv.Quote(strings.ToValidUTF8(s[:57], "")) + "..."
	}
	return strconv.Quote(s)
}
