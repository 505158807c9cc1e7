package report

import (
	"errors"
	"fmt"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// BadRow is a row that cannot be loaded as it is.
type BadRow struct {
	Action  definition.Action
	Setting string // the key of badRows that chose the action
	Place   string
	Cause   error
	// Header and Record are the row as the rejects file gets it.
	Header, Record []string
}

// UnknownKey describes a row whose key leads to no row of a target, such as
// "dimension Shop". The caller says where it was read.
func UnknownKey(rules definition.BadRows, columns []resolve.Column, keys rowset.Rows, row int, target string) *BadRow {
	if keys.HasNull(row) {
		cause := fmt.Errorf("%s is empty, so it leads to no row of %s", Columns(columns), target)
		return &BadRow{Action: rules.NullKey, Setting: "nullKey", Cause: cause}
	}
	cause := fmt.Errorf("%s is not in %s", Key(columns, keys, row), target)
	return &BadRow{Action: rules.UnknownKey, Setting: "unknownKey", Cause: cause}
}

// Err returns the error with which the row stops the work.
func (r *BadRow) Err() error {
	if r.Setting == "" || errors.As(r.Cause, new(errs.ReadAdvice)) { // the cause names a better way out
		return fmt.Errorf("%s: %w", r.Place, r.Cause)
	}
	choices := "reject"
	if r.Setting == "unknownKey" || r.Setting == "nullKey" {
		choices = "unknown or reject"
	}
	return fmt.Errorf("%s: %w; correct the data, or %w", r.Place, r.Cause, errs.BadRowsAdvice{Key: r.Setting, Choices: choices})
}
