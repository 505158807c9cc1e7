package sparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Fold is a way to make one value of several. It skips the empty ones, and gives an empty one if all are.
type Fold uint8

// The folds. The first four take only numbers, as the order of other values would matter.
const (
	Sum Fold = iota
	Mean
	Least
	Greatest
	Count
	First // in the order of the source's rows
	Last
)

// Of folds two values. For a mean it adds them.
func (f Fold) Of(earlier, later scalar.Value) scalar.Value {
	switch {
	case f <= Mean:
		return scalar.Add(earlier, later)
	case f == Least:
		return scalar.Least(earlier, later)
	case f == Greatest:
		return scalar.Greatest(earlier, later)
	case earlier.IsEmpty() || f == Last && !later.IsEmpty():
		return later
	}
	return earlier
}

// Reduce makes each cell from the cells that a relation leads it to.
func (s Subspace) Reduce(r *Relation, fold Fold) *Column {
	if r.IsPending() {
		return Pending()
	}
	result, n, routes := s.routes(r)
	if len(routes) == 0 {
		return Constant(scalar.Empty())
	}
	var slots finder
	switch {
	case len(r.Extends) == 0:
		slots = result.slots(n, routes)
	case fold < First && isDense(n, routes, 64):
		slots = finder{Cells: wholeBox(n)}
	default:
		return s.Reduce(s.writtenOut(r), fold)
	}
	s.AdmitRows(slots.rows, 17)
	all := s.newTotals(fold, slots.rows)
	for _, route := range routes {
		s.follow(route, slots, all)
	}
	if len(r.Extends) > 0 {
		positions := result.Along(r.Over).offsets(&n)
		others := result.Without(r.Over).offsets(&n)
		s.eachChunk(len(others), min(cores(n.size), 1+len(others)/taskRows), func(int) func(lo, hi int) {
			return func(lo, hi int) {
				for _, e := range r.Extends {
					all.extend(others[lo:hi], positions[e.Position], positions[e.Start])
				}
			}
		})
	}
	values := all.results()
	rows := values.present()
	s.Step(slots.rows)
	if slots.rows == result.Len() && slots.rows == n.size && 2*rows >= n.size {
		return New(wholeBox(n), values)
	}
	filled := values.presentRows(rows)
	return New(s.filled(slots, filled), values.Pick(filled))
}

// IsPending reports whether any source is not known yet.
func (r *Relation) IsPending() bool {
	return slices.ContainsFunc(r.Sources, func(source *Source) bool { return source.Column.IsPending() })
}

// follow adds the rows of a route to the totals. Where those are few, each core has totals of its own.
// Floats are added in order by one, so that a result is the same on any machine.
func (s Subspace) follow(r *route, slots finder, all *totals) {
	workers := cores(r.cells.rows)
	if all.fold >= First || 4*workers*slots.rows > r.cells.rows || all.fold <= Mean && r.values.has(scalar.FloatTag) {
		workers = 1
	}
	own := []*totals{all}
	for range workers - 1 {
		own = append(own, s.newTotals(all.fold, slots.rows))
	}
	s.eachChunk(r.cells.rows, workers, func(worker int) func(lo, hi int) {
		slots := slots
		return r.walker(func(some steps) {
			if workers == 1 {
				s.Step(len(some.numbers))
			}
			if slots.rows < slots.size {
				for i, number := range some.numbers {
					some.numbers[i] = uint64(slots.row(number))
				}
			}
			own[worker].add(some, &r.values)
		})
	})
	for _, other := range own[1:] {
		for slot := range slots.rows {
			all.merge(slot, other, slot, false)
		}
	}
}
