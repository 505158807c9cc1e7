package scan

import (
	"cmp"
	"context"
	"errors"
	"iter"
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
		for i := range claims(&taken, n) {
			if err := firstError(ctx, work(ctx, i)); err != nil {
				return err
			}
		}
		return nil
	})
}

// claims yields the indexes below n that no other goroutine has taken.
func claims(taken *atomic.Int64, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n || !yield(i) {
				return
			}
		}
	}
}

// chunkItems is how many items of a plain pass over an array are worth a goroutine.
const chunkItems = 1 << 15

// inChunks cuts the numbers below n into chunks of a size, and calls work for each, on at most so many goroutines.
func inChunks(ctx context.Context, n, size, workers int, work func(from, to int)) error {
	if n > size {
		return ForEach(ctx, (n+size-1)/size, workers, func(_ context.Context, i int) error {
			work(i*size, min(i*size+size, n))
			return nil
		})
	}
	if n > 0 {
		work(0, n)
	}
	return ctx.Err()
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
