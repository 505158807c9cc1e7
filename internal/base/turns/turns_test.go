package turns_test

import (
	"context"
	"errors"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

type countingWorker struct {
	turns.Task
	yields int
}

func (w *countingWorker) Yield() { w.yields++ }

func TestWhichContextsYield(t *testing.T) {
	request, end := context.WithCancel(t.Context())
	defer end()
	worker := &countingWorker{}
	ctx := turns.WithTask(request, worker)
	child, stop := turns.WithCancel(ctx)
	defer stop()
	unpaused, stop := turns.WithCancel(turns.WithoutYield(ctx))
	defer stop()
	cases := []struct {
		name   string
		ctx    context.Context
		yields int
	}{{"the request's", ctx, 1}, {"a child", child, 1}, {"an unpaused one", turns.WithoutYield(ctx), 0}, {"the child of that", unpaused, 0}}
	for _, c := range cases {
		worker.yields = 0
		if err := c.ctx.Err(); err != nil || worker.yields != c.yields {
			t.Errorf("%s yields %d times, and gives %v", c.name, worker.yields, err)
		}
	}
	end()
	worker.yields = 0
	for _, c := range cases {
		if err := c.ctx.Err(); !errors.Is(err, context.Canceled) || worker.yields != 0 {
			t.Errorf("after the end, %s yields %d times, and gives %v", c.name, worker.yields, err)
		}
	}
}
