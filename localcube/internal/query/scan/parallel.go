package scan

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
)

// Cores returns how many goroutines a scan may use.
func (db *DB) Cores() int { return cmp.Or(db.Workers, runtime.GOMAXPROCS(0)) }

func (p *plan) workers() int { return cmp.Or(p.cores, p.db.Cores()) }

// inParallel calls work n times at once, waits, and returns the first failure.
func inParallel(ctx context.Context, n int, work func(ctx context.Context, worker int) error) error {
	ctx, stop := turns.WithCancel(ctx)
	defer stop()
	var first error
	var once sync.Once
	run := func(worker int) {
		if err := guarded(func() error { return work(ctx, worker) }); err != nil {
			once.Do(func() {
				first = err
				stop()
			})
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < n; worker++ {
		others.Go(func() { run(worker) })
	}
	run(0)
	others.Wait()
	return first
}

// ForEach calls work for each index below n, on at most so many goroutines, until one call fails.
func ForEach(ctx context.Context, n, workers int, work func(ctx context.Context, i int) error) error {
	var taken atomic.Int64
	return inParallel(ctx, min(n, workers), func(ctx context.Context, _ int) error {
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			if err := firstError(ctx, work(ctx, i)); err != nil {
				return err
			}
		}
		return nil
	})
}

var errPanic = errors.New("internal error while scanning")

// guarded turns a panic into an error.
func guarded(work func() error) error { return errs.Guard(errPanic, work) }

// firstError returns err or, failing that, the context's.
func firstError(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return ctx.Err()
}
