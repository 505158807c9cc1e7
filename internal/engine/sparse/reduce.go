package sparse

import (
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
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
	case isDense(n, routes, 64):
		slots = wholeBox(n)
	default:
		return s.Reduce(s.writtenOut(r), fold)
	}
	s.AdmitRows(slots.rows, 17)
	all := newTotals(fold, slots.rows)
	for _, route := range routes {
		s.follow(route, slots, all)
	}
	if len(r.Extends) > 0 {
		positions := result.Along(r.Over).offsets(&n)
		others := result.Without(r.Over).offsets(&n)
		for _, e := range r.Extends {
			s.Step(len(others))
			for _, other := range others {
				all.extend(int(positions[e.Position]+other), int(positions[e.Start]+other))
			}
		}
	}
	rows, values := all.results()
	s.Step(slots.rows)
	return New(s.filled(slots, rows), values)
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
		own = append(own, newTotals(all.fold, slots.rows))
	}
	s.eachChunk(r.cells.rows, workers, func(worker int) func(lo, hi int) {
		slots := slots
		return r.walker(func(some steps) {
			if workers == 1 {
				s.Step(len(some.rows))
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
		for slot, count := range other.counts {
			all.merge(slot, other.values.At(slot), count)
		}
	}
}

// totals is a fold in progress for each slot.
type totals struct {
	fold   Fold
	values Vector
	counts []int64 // of the values that are not empty
}

func newTotals(fold Fold, slots int) *totals {
	return &totals{fold: fold, values: NewVector(slots), counts: make([]int64, slots)}
}

// add folds some rows into the slots that their numbers are.
func (t *totals) add(some steps, v *Vector) {
	tags := t.values.tags
	bits := t.values.bits
	for i, slot := range some.numbers {
		row := some.rows[i]
		tag := v.tag
		if v.truths != nil {
			tag = scalar.BoolTag
		} else if v.tags != nil {
			tag = v.tags[row]
		}
		if tag == scalar.EmptyTag {
			continue
		}
		t.counts[slot]++
		if t.fold == Count {
			continue
		}
		if tag.Kind() == scalar.KindExact && v.bits[row] != math.MinInt64 {
			have := bits[slot]
			x := v.bits[row]
			if some.negatives[i] {
				x = -x
			}
			switch {
			case tags[slot] == scalar.EmptyTag || t.fold == Last:
				tags[slot] = tag
				bits[slot] = x
				continue
			case tags[slot] != tag:
			case t.fold <= Mean && (have+x > have) == (x > 0):
				bits[slot] = have + x
				continue
			case t.fold == Least:
				bits[slot] = min(have, x)
				continue
			case t.fold == Greatest:
				bits[slot] = max(have, x)
				continue
			}
		}
		value := v.At(int(row))
		if t.fold <= Greatest && !value.IsNumber() {
			fault.Raise("a value is no number")
		} else if some.negatives[i] {
			value = scalar.Negate(value)
		}
		t.values.Set(int(slot), t.fold.Of(t.values.At(int(slot)), value))
	}
}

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

// merge folds a total of later values into a slot.
func (t *totals) merge(slot int, later scalar.Value, count int64) {
	t.values.Set(slot, t.fold.Of(t.values.At(slot), later))
	t.counts[slot] += count
}

// extend puts the total of one slot before that of another.
func (t *totals) extend(slot, start int) {
	if t.counts[start] > 0 {
		t.values.Set(slot, t.fold.Of(t.values.At(start), t.values.At(slot)))
		t.counts[slot] += t.counts[start]
	}
}

// results returns the slots that have a value, and those values.
func (t *totals) results() ([]int32, Vector) {
	rows := make([]int32, 0, len(t.counts))
	for slot, count := range t.counts {
		if count > 0 {
			rows = append(rows, int32(slot))
		}
	}
	if t.fold == Count {
		return rows, VectorOf(scalar.IntTag, Gather(t.counts, rows), nil)
	}
	values := t.values
	if len(rows) < len(t.counts) {
		values = t.values.Pick(rows)
	}
	if t.fold == Mean {
		for i, slot := range rows {
			values.Set(i, scalar.Divide(values.At(i), scalar.Int(t.counts[slot])))
		}
	}
	return rows, values
}
