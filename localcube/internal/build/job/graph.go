package job

import (
	"context"
	"errors"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
)

// Graph is tasks, each of which comes after those that it depends on.
type Graph []*Task

// Task is a node of a [Graph].
type Task struct {
	after []*Task
	work  func(context.Context) error
	done  chan struct{} // closed once it has succeeded
}

// Add returns a new task, which waits for some earlier ones.
func (g *Graph) Add(after []*Task, work func(context.Context) error) *Task {
	t := &Task{after, work, make(chan struct{})}
	*g = append(*g, t)
	return t
}

// Run starts each task as soon as all that it depends on have succeeded. It fails as [Each] does.
func (g *Graph) Run(ctx context.Context) error {
	return Each(ctx, *g, func(ctx context.Context, t *Task) error {
		for _, earlier := range t.after {
			select {
			case <-earlier.done:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		err := t.work(ctx)
		if err == nil {
			close(t.done)
		}
		return err
	})
}

// Each does some work for all items at once. A failure stops the work on later
// items only, so that the error is that of the first item that has one.
func Each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	failures := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		own := ctx
		var stopLater context.CancelFunc
		ctx, stopLater = context.WithCancel(ctx)
		defer stopLater()
		all.Go(func() {
			if failures[i] = Guard(func() error { return work(own, item) }); failures[i] != nil {
				stopLater()
			}
		})
	}
	all.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

// ErrInternal marks a fault of the program, not of its input.
var ErrInternal = errors.New("internal error")

// Guard keeps a panic from crossing the API.
func Guard(work func() error) error { return errs.Guard(ErrInternal, work) }
