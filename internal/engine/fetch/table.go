// Package fetch turns the cells that an evaluation touches into batches of
// slice requests, and finds cells in the slices that come back.
package fetch

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// Table is what a statement knows of one measure group at one grain, under one
// filter: the slices fetched so far, and the cells that are still needed.
type Table struct {
	store  *Store
	group  olap.GroupID
	grain  []olap.LevelID
	filter olap.Filter

	parts    []*Part
	needed   []need // for each level of the grain; nil while nothing is needed
	measures []olap.MeasureID
	fetches  int
}

// Value returns a measure at one member of each level of the grain. If no slice
// covers that cell, it notes the need and returns a pending value.
func (t *Table) Value(measure olap.MeasureID, members []uint32) scalar.Value {
	for _, p := range t.parts {
		column := slices.Index(p.measures, measure)
		if column < 0 {
			continue
		}
		if row, ok := p.find(members); ok {
			return ValueAt(p.defs[column], &p.Values[column], row)
		}
		if p.coversCell(members) {
			return scalar.Empty()
		}
	}
	t.need(measure)
	for i, ordinal := range members {
		t.needed[i].addRange(t.store.watcher, olap.Range{Lo: ordinal, Hi: ordinal + 1})
	}
	return scalar.Pending()
}

// Count returns how many values an average is of, in a cell. If no slice covers
// that cell, it notes the need and reports false.
func (t *Table) Count(measure olap.MeasureID, members []uint32) (count int64, known bool) {
	for _, p := range t.parts {
		column := slices.Index(p.measures, measure)
		if column < 0 {
			continue
		}
		if row, ok := p.find(members); ok {
			return p.Values[column].Counts[row], true
		}
	}
	return 0, !t.Value(measure, members).IsPending()
}

// Block returns a slice that covers some measures, or just the rows, at every combination
// of some members of each level. If there is none, it notes the need and returns nil.
func (t *Table) Block(measures []olap.MeasureID, members []olap.Set) *Part {
	for _, p := range t.parts {
		if p.hasMeasures(measures) && p.coversBlock(members) {
			return p
		}
	}
	t.need(measures...)
	for i, set := range members {
		for _, r := range set {
			t.needed[i].addRange(t.store.watcher, r)
		}
	}
	return nil
}

func (t *Table) need(measures ...olap.MeasureID) {
	if t.needed == nil {
		t.needed = make([]need, len(t.grain))
		t.store.waiting = append(t.store.waiting, t)
	}
	for _, measure := range measures {
		if !slices.Contains(t.measures, measure) {
			t.measures = append(t.measures, measure)
		}
	}
}

// Part is one fetched slice of a table.
type Part struct {
	*olap.Slice
	watcher  *fault.Watcher
	covers   []olap.Set // for each level of the grain
	measures []olap.MeasureID
	defs     []*olap.Measure
	index    index

	cuts      []*cut                // the latest first
	crosswise map[uint64]*crosswise // by the levels that come first, a bit for each
}

func (p *Part) hasMeasures(measures []olap.MeasureID) bool {
	return !slices.ContainsFunc(measures, func(m olap.MeasureID) bool { return !slices.Contains(p.measures, m) })
}

func (p *Part) coversCell(members []uint32) bool {
	for i, ordinal := range members {
		if !p.covers[i].Has(ordinal) {
			return false
		}
	}
	return true
}

func (p *Part) coversBlock(members []olap.Set) bool {
	for i, set := range members {
		if !p.covers[i].Covers(set) {
			return false
		}
	}
	return true
}
