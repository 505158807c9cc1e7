package scantest

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Grain returns up to most random levels, of different hierarchies. With plain, none is many-to-many.
func (w *World) Grain(most int, plain bool) (grain []olap.LevelID) {
	s := w.DB.Schema
	for _, h := range w.Rand.Perm(len(s.Hierarchies))[:min(w.Rand.IntN(most+1), len(s.Hierarchies))] {
		levels := s.Hierarchies[h].Levels
		if !plain || w.Bridges[s.Hierarchies[h].Dimension] == nil {
			grain = append(grain, levels[w.Rand.IntN(len(levels))])
		}
	}
	slices.Sort(grain)
	return grain
}

// Filter returns a random filter on some of the given levels.
func (w *World) Filter(levels []olap.LevelID) olap.Filter {
	if len(levels) == 0 || w.chance(4) {
		return olap.Filter{}
	}
	products := make([]olap.Product, []int{1, 1, 1, 1, 2, 3, 20, 150, w.Rand.IntN(2)}[w.Rand.IntN(9)])
	gaps := w.chance(3)
	for i := range products {
		for at, level := range levels {
			if !gaps || at == i%len(levels) || w.chance(2) {
				products[i] = append(products[i], olap.Term{Level: level, Members: w.members(level, len(products))})
			}
		}
	}
	return olap.AnyOf(products...)
}

func (w *World) members(level olap.LevelID, products int) olap.Set {
	count := w.DB.Schema.Levels[level].Count
	var ranges []olap.Range
	for range 1 + w.Rand.IntN(3) {
		lo := w.Rand.Uint32N(count)
		ranges = append(ranges, olap.Range{Lo: lo, Hi: lo + 1 + w.Rand.Uint32N(count-lo)/uint32(1+products/5)})
	}
	return olap.SetOfRanges(ranges...)
}

// Request returns a random request about the facts, which names only the given levels.
func (w *World) Request(levels []olap.LevelID) olap.Request {
	var r olap.Request
	var filtered []olap.LevelID
	s := w.DB.Schema
	for _, level := range levels {
		tiers := s.Hierarchies[s.Levels[level].Hierarchy].Levels[:s.Depth(level)+1]
		if !w.chance(3) {
			r.Grain = append(r.Grain, tiers[w.Rand.IntN(len(tiers))])
		}
		for len(filtered) < 4 && w.chance(2) {
			filtered = append(filtered, tiers[w.Rand.IntN(len(tiers))])
		}
	}
	r.Filter = w.Filter(filtered)
	odds := 2 + w.Rand.IntN(8)
	for m := range s.Measures {
		if w.chance(odds) {
			r.Measures = append(r.Measures, olap.MeasureID(m))
		}
	}
	return r
}

// Windows returns requests that have a distinct count, and differ in a range of one of the given levels' members.
// Most ranges advance, as in a rolling total or one to date.
func (w *World) Windows(levels []olap.LevelID) []olap.Request {
	r := w.Request(levels)
	if len(levels) == 0 {
		return []olap.Request{r}
	}
	r.Measures = slices.Compact(slices.Sorted(slices.Values(append(r.Measures, firstDistinct))))
	if products := r.Filter.Products(); len(products) > 1 {
		r.Filter = olap.AnyOf(products[0])
	}
	level := levels[w.Rand.IntN(len(levels))]
	count := w.DB.Schema.Levels[level].Count
	length := 1 + w.Rand.Uint32N(count)
	toDate := w.chance(3)
	requests := make([]olap.Request, 4+w.Rand.IntN(40))
	for i := range requests {
		end := 1 + w.Rand.Uint32N(count)
		members := olap.Range{Lo: end - min(end, length), Hi: end}
		if toDate {
			members.Lo = (end - 1) / length * length
		}
		if w.chance(20) {
			members.Lo = w.Rand.Uint32N(end)
		}
		requests[i] = r
		requests[i].Filter = r.Filter.And(olap.AnyOf(olap.Product{{Level: level, Members: olap.Set{members}}}))
	}
	return requests
}
