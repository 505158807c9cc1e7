package scan

import (
	"context"
	"slices"
	"sync/atomic"
)

const (
	defaultMaxRows       = 50_000_000
	maxDenseAccumulators = 1 << 25 // of all cells, in all goroutines together
	cellsPerRow          = 8       // above this, hashing is cheaper than clearing and searching an array
	rowsPerWorker        = 50_000  // fewer do not pay for a goroutine
)

func (db *DB) maxRows() int {
	if db.MaxRows > 0 {
		return db.MaxRows
	}
	return defaultMaxRows
}

// prepare settles how a plan's cells are kept.
func (p *plan) prepare() error {
	cells := p.sizes[0]
	p.dense = len(p.sizes) == 1 &&
		cells <= min(p.db.maxRows(), p.denseAccumulators()) &&
		float64(cells) <= cellsPerRow*max(p.admitted, blockRows)
	err := p.chooseLayout()
	if p.dense && cells*len(p.accumulators) > p.denseAccumulators() {
		p.dense = false
		err = p.chooseLayout()
	}
	if err != nil {
		return err
	}
	for _, in := range p.inputs {
		in.updates = p.updates(in.table)
	}
	p.makeLookups()
	return nil
}

// run scans a plan's segments on all cores.
func (p *plan) run(ctx context.Context) (*result, error) {
	if err := firstError(ctx, p.prepare()); err != nil {
		return nil, err
	}
	workers := min(p.workers(), len(p.tasks), int(p.rows/rowsPerWorker))
	if p.dense {
		workers = min(workers, p.denseAccumulators()/max(1, p.sizes[0]*len(p.accumulators)))
	}
	parts := make([]*totals, max(1, workers))
	var taken atomic.Int64
	err := inParallel(ctx, len(parts), func(ctx context.Context, worker int) (err error) {
		parts[worker], err = p.scanTasks(ctx, &taken)
		return err
	})
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	all, err := p.mergeAll(ctx, slices.DeleteFunc(parts, func(t *totals) bool { return t == nil }))
	if err != nil {
		return nil, err
	}
	return all.finish(ctx)
}

// scanTasks takes tasks until none is left. It returns nil if it got none.
func (p *plan) scanTasks(ctx context.Context, taken *atomic.Int64) (*totals, error) {
	next := func() int { return int(taken.Add(1)) - 1 }
	i := next()
	if i >= len(p.tasks) {
		return nil, nil
	}
	t, err := newTotals(ctx, p)
	if err != nil {
		return nil, err
	}
	s := newScanner(p, t)
	defer s.release()
	for ; i < len(p.tasks); i = next() {
		if err := s.scan(ctx, p.tasks[i]); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (p *plan) mergeAll(ctx context.Context, parts []*totals) (*totals, error) {
	if len(parts) == 0 {
		return newTotals(ctx, p)
	}
	for _, part := range parts[1:] {
		if err := parts[0].merge(ctx, part); err != nil {
			return nil, err
		}
	}
	return parts[0], nil
}
