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

const (
	defaultMaxRows = 50_000_000
	maxDenseLanes  = 1 << 25 // of all cells, in all goroutines together
	cellsPerRow    = 8       // above this, hashing is cheaper than clearing and searching an array
	rowsPerWorker  = 50_000  // fewer do not pay for a goroutine
)

func (db *DB) maxRows() int {
	if db.MaxRows > 0 {
		return db.MaxRows
	}
	return defaultMaxRows
}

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

// Share calls work for each index below n, on the DB's cores, until one call fails.
func (db *DB) Share(ctx context.Context, n int, work func(ctx context.Context, i int) error) error {
	var taken atomic.Int64
	return inParallel(ctx, min(n, db.Cores()), func(ctx context.Context, _ int) error {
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

// prepare settles how a plan's cells are kept.
func (p *plan) prepare() error {
	cells := p.sizes[0]
	p.dense = len(p.sizes) == 1 && cells <= min(p.db.maxRows(), p.denseLanes()) &&
		float64(cells) <= cellsPerRow*max(p.admitted, blockRows)
	err := p.arrange()
	if p.dense && cells*len(p.lanes) > p.denseLanes() {
		p.dense, p.layout = false, layout{}
		err = p.arrange()
	}
	for _, in := range p.inputs {
		in.feeds = p.feeds(in.table)
	}
	p.makeSteps()
	return err
}

// run scans a plan's segments on all cores.
func (p *plan) run(ctx context.Context) (*result, error) {
	if err := firstError(ctx, p.prepare()); err != nil {
		return nil, err
	}
	workers := min(p.workers(), len(p.tasks), int(p.rows/rowsPerWorker))
	if p.dense {
		workers = min(workers, p.denseLanes()/max(1, p.sizes[0]*len(p.lanes)))
	}
	parts := make([]*totals, max(1, workers))
	var next atomic.Int64
	err := inParallel(ctx, len(parts), func(ctx context.Context, worker int) (err error) {
		i := int(next.Add(1)) - 1
		if i >= len(p.tasks) {
			return nil
		}
		if parts[worker], err = newTotals(ctx, p); err != nil {
			return err
		}
		w := newWalker(p, parts[worker])
		defer w.release()
		for ; i < len(p.tasks); i = int(next.Add(1)) - 1 {
			if err := w.walk(ctx, p.tasks[i]); err != nil {
				return err
			}
		}
		return nil
	})
	var all *totals
	for _, part := range parts {
		if all == nil {
			all = part
		} else if part != nil && err == nil {
			err = all.absorb(ctx, part)
		}
	}
	if all == nil && err == nil {
		all, err = newTotals(ctx, p)
	}
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	return all.finish(ctx)
}

func convert[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}
