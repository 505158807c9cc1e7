package halt

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
)

// outcome runs f as a statement does.
func outcome(ctx context.Context, f func(*Signal)) (err error) {
	defer fault.Recover(&err)
	signal, release := Watch(ctx)
	defer release()
	f(signal)
	return nil
}

func TestALoopEndsWithItsContext(t *testing.T) {
	cause := errors.New("too late")
	ctx, stop := context.WithCancelCause(t.Context())
	err := outcome(ctx, func(s *Signal) {
		for stop(cause); ; {
			s.Check()
		}
	})
	if !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestACancelledStatementLeavesItsStepBehind(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	stuck := make(chan int)
	defer close(stuck)
	err := outcome(ctx, func(s *Signal) {
		Aside(s, cancel.Brief, func() int {
			stop()
			return <-stuck
		})
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAStepFailsAsItWouldInPlace(t *testing.T) {
	err := outcome(t.Context(), func(s *Signal) {
		if fault.Try(func() {
			Aside(s, cancel.Brief, func() int {
				fault.Raise("no")
				return 0
			})
		}) == nil {
			t.Error("the cell did not fail")
		}
		Aside(s, cancel.Brief, func() int { panic("a bug") })
	})
	if err == nil {
		t.Error("the statement did not fail")
	}
}

func TestALargeSliceKeepsItsElementsAsItGrows(t *testing.T) {
	var got, want []int
	s := &Signal{ctx: t.Context()}
	for i := range 12 * cancel.Brief {
		got, want = Append(s, got, i), append(want, i)
	}
	if !slices.Equal(got, want) {
		t.Error("the slices differ")
	}
}
