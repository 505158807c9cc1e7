// Package errs makes and sorts the errors of package olap.
package errs

import (
	"errors"
	"fmt"

	"github.com/pivotkit/pivotkit/olap"
)

// New returns an error of a kind, whose text does not repeat the kind's.
func New(kind error, format string, args ...any) *olap.Error {
	return &olap.Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// IsMistake reports whether err is the fault of some MDX, and not of the data or of the way to it.
func IsMistake(err error) bool {
	return errors.Is(err, olap.ErrUnknownName) || errors.Is(err, olap.ErrType) || errors.Is(err, olap.ErrSyntax) ||
		errors.Is(err, olap.ErrEvaluation)
}

// OnServer adds to a statement's refusal that its limits were a server's, since
// the advice in it names keys of the connection string.
func OnServer(err error) error {
	refusal, ok := errors.AsType[*olap.Error](err)
	if !ok || !errors.Is(refusal, olap.ErrLimit) {
		return err
	}
	told := *refusal
	told.Message += " (this ran on the server, which sets its own limits)"
	return &told
}

// Guard returns what work does or, if it panics, an error that starts with kind.
func Guard(kind error, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", kind, cause)
		}
	}()
	return work()
}
