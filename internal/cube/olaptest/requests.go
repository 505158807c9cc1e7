package olaptest

import (
	"math/rand/v2"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Asker makes random valid requests for any schema.
type Asker struct {
	*rand.Rand
	Schema *olap.Schema
}

// Request returns a request for a slice of facts.
func (a Asker) Request() olap.Request {
	g := olap.GroupID(a.IntN(len(a.Schema.Groups)))
	r := a.over(reached(a.Schema, g))
	r.Group = g
	r.Measures = a.measures(g)
	return r
}

func reached(s *olap.Schema, g olap.GroupID) []olap.LevelID {
	var levels []olap.LevelID
	for l := range olap.LevelID(len(s.Levels)) {
		if s.Reaches(g, l) {
			levels = append(levels, l)
		}
	}
	return levels
}

func (a Asker) measures(g olap.GroupID) []olap.MeasureID {
	var measures []olap.MeasureID
	for i, m := range a.Schema.Measures {
		if m.Group == g && a.IntN(2) == 0 {
			measures = append(measures, olap.MeasureID(i))
		}
	}
	return measures
}

// over returns a grain and a filter on some of the levels.
func (a Asker) over(levels []olap.LevelID) olap.Request {
	r := olap.Request{Group: olap.NoGroup}
	if len(levels) == 0 {
		return r
	}
	for range a.IntN(4) {
		r.Grain = a.with(r.Grain, levels[a.IntN(len(levels))])
	}
	products := make([]olap.Product, 1+a.IntN(5)/3*a.IntN(3))
	for i := range products {
		for range a.IntN(3) + min(i, 1) {
			products[i] = append(products[i], a.term(levels, r.Grain))
		}
	}
	r.Filter = olap.AnyOf(products...)
	return r
}

// with puts l in a grain, in place of any level of its hierarchy.
func (a Asker) with(grain []olap.LevelID, l olap.LevelID) []olap.LevelID {
	grain = slices.DeleteFunc(slices.Clone(grain), func(g olap.LevelID) bool {
		return a.Schema.Levels[g].Hierarchy == a.Schema.Levels[l].Hierarchy
	})
	return slices.Sorted(slices.Values(append(grain, l)))
}

// term is on one of the levels, and as often as not on one of the favoured.
func (a Asker) term(levels, favoured []olap.LevelID) olap.Term {
	if len(favoured) > 0 && a.IntN(2) == 0 {
		levels = favoured
	}
	l := levels[a.IntN(len(levels))]
	count := a.Schema.Levels[l].Count
	var ranges []olap.Range
	for range min(count, 1+a.Uint32N(3)) {
		lo := a.Uint32N(count)
		ranges = append(ranges, olap.Range{Lo: lo, Hi: lo + 1 + a.Uint32N(count-lo)*a.Uint32N(2)})
	}
	return olap.Term{Level: l, Members: olap.SetOfRanges(ranges...)}
}

// Near returns a request that differs from r in one way, as a user's next does.
func (a Asker) Near(r olap.Request) olap.Request {
	levels := reached(a.Schema, r.Group)
	switch choice := a.IntN(7); {
	case choice == 0 || len(levels) == 0:
		r.Measures = a.measures(r.Group)
	case choice == 1 && len(r.Grain) > 0:
		i := a.IntN(len(r.Grain))
		r.Grain = slices.Delete(slices.Clone(r.Grain), i, i+1)
	case choice == 2 && len(r.Grain) > 0:
		kin := a.Schema.Hierarchies[a.Schema.Levels[r.Grain[a.IntN(len(r.Grain))]].Hierarchy].Levels
		if l := kin[a.IntN(len(kin))]; a.Schema.Reaches(r.Group, l) {
			r.Grain = a.with(r.Grain, l)
		}
	case choice == 3:
		r.Filter = r.Filter.And(olap.AnyOf(olap.Product{a.term(levels, r.Grain)}, olap.Product{a.term(levels, r.Grain)}))
	case choice == 4 && !r.Filter.Nothing() && !r.Filter.Everything():
		products := slices.Clone(r.Filter.Products())
		products[0] = append(slices.Clone(products[0][1:]), a.term([]olap.LevelID{products[0][0].Level}, nil))
		r.Filter = olap.AnyOf(products...)
	default:
		r.Filter = r.Filter.And(olap.AnyOf(olap.Product{a.term(levels, r.Grain)}))
	}
	return r
}
