package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/pivotkit/pivotkit/olap"
)

// maxAttempts bounds how often some work starts because its version went.
const maxAttempts = 8

// finalError is an [olap.ErrVersionGone] for which no enclosing [Restarting] starts again.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Restarting calls attempt, and again each time that the version it was reading is gone.
func Restarting[T any](attempt func() (T, error)) (result T, err error) {
	for range maxAttempts {
		result, err = attempt()
		if !errors.Is(err, olap.ErrVersionGone) {
			return result, err
		}
		if _, final := errors.AsType[finalError](err); final {
			return result, err
		}
	}
	return result, finalError{fmt.Errorf("the data changed during each of %d attempts: %w", maxAttempts, err)}
}

// AtOneVersion calls read with a snapshot of an evaluator's database. If that version
// goes, it starts again with a new one, unless the evaluator is pinned or isolated.
func AtOneVersion[T any](ctx context.Context, e *Evaluator, read func(olap.Snapshot) (T, error)) (none T, _ error) {
	if e.Pinned != nil {
		snapshot, err := e.Pinned(ctx)
		if err != nil {
			return none, err
		}
		return read(snapshot)
	}
	attempt := func() (T, error) {
		snapshot, err := e.Source.Snapshot(ctx)
		if err != nil {
			return none, err
		}
		defer snapshot.Close()
		return read(snapshot)
	}
	if !e.Isolated {
		return Restarting(attempt)
	}
	result, err := attempt()
	if errors.Is(err, olap.ErrVersionGone) {
		return none, finalError{fmt.Errorf("%w; run REFRESH CUBE to move to the current one", err)}
	}
	return result, err
}
