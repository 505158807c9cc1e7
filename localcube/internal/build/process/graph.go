package process

import (
	"context"
	"errors"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
)

// graph is tasks, each of which comes after those that it depends on.
type graph []*task

type task struct {
	after []*task
	work  func(context.Context) error
	done  chan struct{} // closed once it has succeeded
}

func (g *graph) add(after []*task, work func(context.Context) error) *task {
	t := &task{after, work, make(chan struct{})}
	*g = append(*g, t)
	return t
}

// run starts each task as soon as all that it depends on have succeeded. It fails as [each] does.
func (g *graph) run(ctx context.Context) error {
	return each(ctx, *g, func(ctx context.Context, t *task) error {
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

// each does some work for all items at once. A failure stops the work on later
// items only, so that the error is that of the first item that has one.
func each[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	errs := make([]error, len(items))
	var all sync.WaitGroup
	for i, item := range items {
		own := ctx
		var stopLater context.CancelFunc
		ctx, stopLater = context.WithCancel(ctx)
		defer stopLater()
		all.Go(func() {
			if errs[i] = guard(func() error { return work(own, item) }); errs[i] != nil {
				stopLater()
			}
		})
	}
	all.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

var errInternal = errors.New("internal error")

// guard keeps a panic from crossing the API.
func guard(work func() error) error { return errs.Guard(errInternal, work) }
