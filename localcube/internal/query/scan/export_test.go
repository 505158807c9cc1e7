package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/olap"
)

// The slottings that [DB.ReadAs] takes.
const Hashed, Ranked, Sorted = hashed, ranked, sorted

// ReadAs answers a request with a plan that starts with some slotting, whatever its size, and has so much memory.
func (db *DB) ReadAs(ctx context.Context, r olap.Request, s slotting, memory int64) (*olap.Slice, error) {
	p, err := db.planOf(ctx, r)
	if err != nil {
		return nil, err
	}
	p.slotting = s
	p.memory = memory
	if err := firstError(ctx, p.chooseLayout()); err != nil {
		return nil, err
	}
	p.prepareInputs()
	t, err := p.trySlottings(ctx)
	if err != nil {
		return nil, err
	}
	cells, err := t.finish(ctx)
	if err != nil {
		return nil, err
	}
	return cells.slice(ctx, r.Measures)
}

// ReadInBands answers a request in so many bands or a few more, whatever its size. It reports false if the plan cannot have any.
func (db *DB) ReadInBands(ctx context.Context, r olap.Request, bands int) (_ *olap.Slice, ok bool, err error) {
	p, err := db.planOf(ctx, r)
	if err != nil || !p.mayHaveBands() || p.sizes[0] > 1<<20 {
		return nil, false, err
	}
	cells, err := p.runInBands(ctx, max(1, p.leadingDigit().radix/bands))
	if err != nil {
		return nil, true, err
	}
	slice, err := cells.slice(ctx, r.Measures)
	return slice, true, err
}

// HasBands reports whether a request is answered in bands.
func (db *DB) HasBands(ctx context.Context, r olap.Request) (bool, error) {
	p, err := db.planOf(ctx, r)
	return err == nil && p.bandWidth() > 0, err
}

// AddsUpByClass reports whether a request's facts are added up before they cross a bridge.
func (db *DB) AddsUpByClass(ctx context.Context, r olap.Request) (bool, error) {
	p, err := db.planOf(ctx, r)
	if err != nil {
		return false, err
	}
	if err := p.prepare(); err != nil {
		return false, err
	}
	if err := p.planCrossing(ctx); err != nil {
		return false, err
	}
	t, err := p.totalByClass(ctx)
	return t != nil, err
}

func (db *DB) planOf(ctx context.Context, r olap.Request) (*plan, error) {
	queries, err := db.queries(ctx, []olap.Request{r})
	if err != nil {
		return nil, err
	}
	return db.plan(ctx, queries[0].job)
}
