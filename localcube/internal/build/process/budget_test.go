package process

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

func start(t *testing.T, b *budget, n need) *started {
	t.Helper()
	ctx, end := context.WithCancel(t.Context())
	job := &started{end: end}
	go func() {
		job.err = b.run(ctx, n, func(memory int64) error {
			job.memory = memory
			<-ctx.Done()
			return nil
		})
	}()
	synctest.Wait()
	return job
}

func (job *started) stop() {
	job.end()
	synctest.Wait()
}

func TestJobsWaitForTheirLeast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(4, 1000)
		keys := b.holding("keys")
		keys.set(200)
		share := start(t, b, need{"share", 2, 100, 900, 0})
		modest := start(t, b, need{"modest", 1, 50, 100, 0})
		large := start(t, b, need{"large", 1, 450, 450, 0})
		if share.memory != 400 || modest.memory != 100 || large.memory != 0 {
			t.Fatalf("the jobs have %d, %d and %d", share.memory, modest.memory, large.memory)
		}
		modest.stop()
		if large.memory != 0 {
			t.Fatal("a job began with 400 free, of the 450 that it needs")
		}
		keys.set(100)
		synctest.Wait()
		if large.memory != 450 || b.shortfall() != "" {
			t.Errorf("once there was room, the job had %d; the warning is %q", large.memory, b.shortfall())
		}
	})
}

func TestJobThatCannotFitRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(4, 1<<20)
		small := start(t, b, need{"small", 1, 10, 10, 0})
		huge := start(t, b, need{"dimension Huge", 1, 5 << 20, 9 << 20, 0})
		if huge.memory != 0 {
			t.Fatal("it did not wait")
		}
		small.stop()
		late := start(t, b, need{"late", 1, 10, 10, 0})
		late.stop()
		if huge.memory != 5<<20 || !errors.Is(late.err, context.Canceled) {
			t.Errorf("it has %d, and the job after it ended with %v", huge.memory, late.err)
		}
		if warning := b.shortfall(); !strings.Contains(warning, "dimension Huge") {
			t.Errorf("the warning is %q", warning)
		}
	})
}

func TestTaskDoesNotRunAfterOneThatFailed(t *testing.T) {
	var tasks graph
	failure, ran := errors.New("no such table"), make([]bool, 2)
	tasks.add(nil, func(context.Context) error {
		ran[0] = true
		return nil
	})
	failed := tasks.add(nil, func(context.Context) error { return failure })
	tasks.add([]*task{failed}, func(context.Context) error {
		ran[1] = true
		return nil
	})
	if err := tasks.run(t.Context()); !errors.Is(err, failure) || !ran[0] || ran[1] {
		t.Errorf("got %v; the tasks before and after it ran: %v", err, ran)
	}
}
