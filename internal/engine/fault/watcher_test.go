package fault

import (
	"context"
	"errors"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// outcome runs f as a statement does.
func outcome(ctx context.Context, f func(*Watcher)) (err error) {
	defer Recover(&err)
	watcher, release := Watch(ctx)
	defer release()
	f(watcher)
	return nil
}

func TestALoopEndsWithItsContext(t *testing.T) {
	cause := errors.New("too late")
	ctx, stop := context.WithCancelCause(t.Context())
	err := outcome(ctx, func(w *Watcher) {
		stop(cause)
		for {
			w.Check()
		}
	})
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

type yieldCounter struct {
	turns.Task
	yields int
}

func (c *yieldCounter) Yield() { c.yields++ }

func TestAStatementYieldsAfterEachLongPassAndSomeShortSteps(t *testing.T) {
	var task yieldCounter
	err := outcome(turns.WithTask(t.Context(), &task), func(w *Watcher) {
		task.yields = 0
		for range 3 {
			w.CheckAfter(1000)
		}
		for range 256 {
			w.Check()
		}
	})
	if err != nil || task.yields != 3+2 {
		t.Errorf("it yields %d times: %v", task.yields, err)
	}
}
