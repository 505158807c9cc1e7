package scan

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// slotting is how a plan gives slots to cells.
type slotting uint8

const (
	hashed slotting = iota // a hash table numbers the cells as they occur
	dense                  // a cell's number is its slot
	ranked                 // a first pass finds the cells that occur: see ranked.go
	sorted                 // likewise, for more cells than a bitmap can have: see sorted.go
)

const (
	defaultMaxRows       = 50_000_000
	maxDenseAccumulators = 1 << 25 // of all cells, in all goroutines together
	fewCells             = 1 << 16 // an array of so many stays in a core's own cache
	cellsPerRow          = 8       // above this, even such an array costs more to clear and search than it saves
	rankedCellsPerRow    = 256     // above this, hashing is cheaper than clearing and searching a bitmap
	rowsPerWorker        = 50_000  // fewer do not pay for a goroutine
)

func (db *DB) maxRows() int {
	if db.MaxRows > 0 {
		return db.MaxRows
	}
	return defaultMaxRows
}

// checkCells fails if a goroutine may not keep so many cells.
func (p *plan) checkCells(n int) error {
	if limit := p.mostCells(); n > limit {
		return fmt.Errorf("%w more than %d rows; ask for fewer members", errManyCells, limit)
	}
	return nil
}

// expectedRows estimates the rows that reach the totals. Fewer than a block count as one.
func (p *plan) expectedRows() float64 { return max(p.admitted*p.fanOut(), blockRows) }

// prepare settles how a plan's cells are kept.
func (p *plan) prepare() error {
	cells := p.sizes[0]
	rows := p.expectedRows()
	sparse := hashed
	if len(p.sizes) == 1 && float64(cells) <= rankedCellsPerRow*rows && rows <= float64(p.mostNotes()) &&
		cells <= 32*p.denseAccumulators() {
		sparse = ranked
	}
	worthAnArray := cellsPerRow * rows
	if sparse == ranked {
		worthAnArray = min(worthAnArray, max(fewCells, rows))
	}
	p.slotting = sparse
	if len(p.sizes) == 1 && cells <= min(p.db.maxRows(), p.denseAccumulators()) && float64(cells) <= worthAnArray {
		p.slotting = dense
	}
	err := p.chooseLayout()
	if p.slotting == dense && cells*len(p.accumulators) > p.denseAccumulators() {
		p.slotting = sparse
		err = p.chooseLayout()
	}
	if err != nil {
		return err
	}
	p.maySort = p.slotting == hashed && p.memory == 0 && rows >= 2*trialRows && rows <= float64(p.mostNotes()) &&
		len(p.sizes) < len(notePage{})/blockRows
	p.prepareInputs()
	return nil
}

// prepareInputs settles what is done for each row, once the layout is chosen.
func (p *plan) prepareInputs() {
	for _, in := range p.inputs {
		in.updates = p.updates(in.table)
	}
	p.makeLookups()
}

func (p *plan) run(ctx context.Context) (*result, error) {
	if width := p.bandWidth(); width > 0 {
		return p.runInBands(ctx, width)
	}
	t, err := p.total(ctx)
	if err != nil {
		return nil, err
	}
	return t.finish(ctx)
}

// total scans a plan's segments on all cores.
func (p *plan) total(ctx context.Context) (*totals, error) {
	if err := firstError(ctx, p.prepare()); err != nil {
		return nil, err
	}
	if err := p.planCrossing(ctx); err != nil {
		return nil, err
	}
	if t, err := p.totalByClass(ctx); t != nil || err != nil {
		return t, err
	}
	return p.trySlottings(ctx)
}

// trySlottings scans until a slotting succeeds. All but the dense one have the same layout, so one can take over from another.
func (p *plan) trySlottings(ctx context.Context) (*totals, error) {
	for {
		attempt := p.totalInOnePass
		if p.slotting == ranked || p.slotting == sorted {
			attempt = p.totalInTwoPasses
		}
		t, err := attempt(ctx)
		p.maySort = false
		switch {
		case errors.Is(err, errFewRepeats):
			p.slotting = sorted
		case errors.Is(err, errManyNotes):
			p.slotting = hashed
		default:
			return t, err
		}
	}
}

func (p *plan) totalInOnePass(ctx context.Context) (*totals, error) {
	workers := p.workers()
	if p.slotting == dense {
		workers = p.denseAccumulators() / max(1, p.sizes[0]*len(p.accumulators))
	}
	var taken atomic.Int64
	return p.gather(ctx, p.scanWorkers(workers), nil, func(ctx context.Context, t *totals) error { return p.scanTasks(ctx, &taken, t) })
}

// scanWorkers returns how many goroutines the plan's rows are worth, up to some most, and at least one.
func (p *plan) scanWorkers(most int) int {
	return max(1, min(most, p.workers(), len(p.tasks), int(p.rows/rowsPerWorker)))
}

// gather has some goroutines fill totals of their own, and merges them. filled is for a second pass.
func (p *plan) gather(ctx context.Context, workers int, filled ranking, fill func(context.Context, *totals) error) (*totals, error) {
	parts := make([]*totals, workers)
	err := inParallel(ctx, workers, func(ctx context.Context, worker int) (err error) {
		if parts[worker], err = newTotals(ctx, p, filled); err != nil {
			return err
		}
		return fill(ctx, parts[worker])
	})
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	for _, part := range parts[1:] {
		if err := parts[0].merge(ctx, part); err != nil {
			return nil, err
		}
	}
	return parts[0], nil
}

// scanTasks takes tasks until none is left.
func (p *plan) scanTasks(ctx context.Context, taken *atomic.Int64, to sink) error {
	s := newScanner(p, to)
	defer s.release()
	for i := range claims(taken, len(p.tasks)) {
		if err := s.scan(ctx, p.tasks[i]); err != nil {
			return err
		}
	}
	return nil
}
