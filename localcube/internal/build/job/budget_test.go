package job

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
)

// started is a job that runs until it is told to end.
type started struct {
	memory int64 // 0 while it waits
	end    context.CancelFunc
	err    error
}

func start(t *testing.T, b *Budget, n Need) *started {
	t.Helper()
	ctx, end := context.WithCancel(t.Context())
	j := &started{end: end}
	go func() {
		j.err = b.Run(ctx, n, func(memory int64) error {
			j.memory = memory
			<-ctx.Done()
			return nil
		})
	}()
	synctest.Wait()
	return j
}

func (j *started) stop() {
	j.end()
	synctest.Wait()
}

func TestJobsWaitForTheirLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(4, 1000)
		keys := b.Holding("keys")
		keys.Set(200)
		share := start(t, b, Need{"share", 2, 100, 900, 0})
		modest := start(t, b, Need{"modest", 1, 50, 100, 0})
		large := start(t, b, Need{"large", 1, 450, 450, 0})
		if share.memory != 400 || modest.memory != 100 || large.memory != 0 {
			t.Fatalf("the jobs have %d, %d and %d", share.memory, modest.memory, large.memory)
		}
		modest.stop()
		if large.memory != 0 {
			t.Fatal("a job began with 400 free, of the 450 that it needs")
		}
		keys.Set(100)
		synctest.Wait()
		if large.memory != 450 || b.Shortfall() != "" {
			t.Errorf("once there was room, the job had %d; the warning is %q", large.memory, b.Shortfall())
		}
	})
}

func TestJobThatCannotFitRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(4, 1<<20)
		small := start(t, b, Need{"small", 1, 10, 10, 0})
		huge := start(t, b, Need{"dimension Huge", 1, 5 << 20, 9 << 20, 0})
		if huge.memory != 0 {
			t.Fatal("it did not wait")
		}
		small.stop()
		late := start(t, b, Need{"late", 1, 10, 10, 0})
		late.stop()
		if huge.memory != 5<<20 || !errors.Is(late.err, context.Canceled) {
			t.Errorf("it has %d, and the job after it ended with %v", huge.memory, late.err)
		}
		if warning := b.Shortfall(); !strings.Contains(warning, "dimension Huge") {
			t.Errorf("the warning is %q", warning)
		}
	})
}

func TestTaskDoesNotRunAfterOneThatFailed(t *testing.T) {
	var tasks Graph
	failure := errors.New("no such table")
	ran := make([]bool, 2)
	tasks.Add(nil, func(context.Context) error {
		ran[0] = true
		return nil
	})
	failed := tasks.Add(nil, func(context.Context) error { return failure })
	tasks.Add([]*Task{failed}, func(context.Context) error {
		ran[1] = true
		return nil
	})
	if err := tasks.Run(t.Context()); !errors.Is(err, failure) || !ran[0] || ran[1] {
		t.Errorf("got %v; the tasks before and after it ran: %v", err, ran)
	}
}
