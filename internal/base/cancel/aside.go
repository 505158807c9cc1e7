package cancel

import (
	"context"
	"runtime"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// Brief is the work that [Aside] does in place: about 10 ms, at some tens of nanoseconds a unit.
const Brief = 1 << 17

// running keeps cancelled calls from piling up more steps than there are processors.
var running = make(chan struct{}, runtime.NumCPU())

// Aside returns what a step that cannot look at ctx does. Unless its work is brief,
// step has a goroutine of its own, which is not waited for once ctx has ended. So it
// must end by itself, call no Aside, and touch only memory that never changes or
// that the caller gives up on failure. Its panic is the caller's.
func Aside[T any](ctx context.Context, work int, step func() (T, error)) (none T, err error) {
	if work < Brief {
		return step()
	}
	defer turns.Suspend(ctx, nil)() // the step cannot yield, and running bounds such steps
	select {
	case running <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var outcome struct {
		value    T
		err      error
		panicked any
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer func() {
			outcome.panicked = recover()
			<-running
		}()
		outcome.value, outcome.err = step()
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if outcome.panicked != nil {
		panic(outcome.panicked)
	}
	return outcome.value, outcome.err
}
