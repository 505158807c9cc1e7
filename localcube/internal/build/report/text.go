package report

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// Counted writes a number of things for people: "1 row", "2,000 rows".
func Counted[N int | int64](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return message.NewPrinter(language.English).Sprintf("%d %ss", n, thing)
}

// Placed says which object an error is about, and where that is defined. It returns nil for nil.
func Placed(at definition.Place, object string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if at.File != "" {
		object += " (" + at.String() + ")"
	}
	return fmt.Errorf("%s: %w", object, err)
}

// Key writes a key for a message: `product_id 7`.
func Key(columns []resolve.Column, keys rowset.Rows, row int) string {
	return Columns(columns) + " " + keys.Describe(row)
}

// Columns names the columns of a key for a message: `shop` or `(country, city)`.
func Columns(columns []resolve.Column) string {
	if len(columns) == 1 {
		return columns[0].Name
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// Addition names an earlier add for a message.
func Addition(a *catalog.Addition) string {
	return fmt.Sprintf("the add of %s (%s, at %s UTC)", a.What, Counted(a.Rows, "row"), a.Time.Format(time.DateTime))
}
