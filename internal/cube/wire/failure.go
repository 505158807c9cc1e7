package wire

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// kinds gives each kind of error its number, which is its index plus one.
var kinds = []error{
	olap.ErrSyntax, olap.ErrUnknownName, olap.ErrType, olap.ErrEvaluation,
	olap.ErrLimit, olap.ErrUnsupported, olap.ErrDenied, olap.ErrBusy, olap.ErrBadRequest,
	olap.ErrOverflow, olap.ErrDamaged, olap.ErrUnprocessed, olap.ErrOffline, olap.ErrVersionGone, olap.ErrClosed,
	context.Canceled, context.DeadlineExceeded, olap.ErrMissing,
}

func numberOf(kind error) int {
	if errors.Is(kind, olap.ErrMissing) { // which is of another kind too
		return 1 + slices.Index(kinds, olap.ErrMissing)
	}
	return 1 + slices.IndexFunc(kinds, func(known error) bool { return errors.Is(kind, known) })
}

// Failure ends a call that failed.
type Failure olap.Error

// FailureOf keeps an error's kind, its text and its place in a statement.
func FailureOf(err error) *Failure {
	var placed *olap.Error
	if errors.As(err, &placed) && (placed.Span != olap.Span{} || placed.Suggestion != "") {
		return (*Failure)(placed)
	}
	return &Failure{Kind: err, Message: err.Error()}
}

func (m *Failure) layout(c *coder) { failure(c, (*olap.Error)(m)) }

// failure reads a kind that it does not know as none, so that kinds can be added.
func failure(c *coder, e *olap.Error) {
	code := c.number(uint64(numberOf(e.Kind)))
	if c.reading && code > 0 && code <= uint64(len(kinds)) {
		e.Kind = kinds[code-1]
	}
	for _, p := range []*olap.Position{&e.Span.Start, &e.Span.End} {
		signed(c, &p.Offset)
		signed(c, &p.Line)
		signed(c, &p.Column)
	}
	texts(c, &e.Message, &e.Suggestion)
}
