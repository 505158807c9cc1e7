package derive

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Widen returns a request that gives want and, as far as a slice of so many
// values allows, what a user is likely to ask next: other members, the levels
// below, and the other measures that add up. Facts is the group's number of rows.
func (f Facts) Widen(want olap.Request, facts, values float64) olap.Request {
	if len(want.Filter.Products()) != 1 {
		return want
	}
	wide := want
	adopt := func(next olap.Request) bool {
		ok := min(f.Cells(next), facts)*float64(len(next.Grain)+len(next.Measures)) <= values && f.Gives(next, want)
		if ok {
			wide = next
		}
		return ok
	}
	deepen := func() (deeper bool) {
		for _, l := range wide.Grain {
			below := f.Schema.Hierarchies[f.Schema.Levels[l].Hierarchy].Levels[f.Schema.Depth(l)+1:]
			if len(below) > 0 && f.Schema.Reaches(f.Group, below[0]) && adopt(f.groupedBy(wide, below[0])) {
				deeper = true
			}
		}
		return deeper
	}
	for _, t := range want.Filter.Products()[0] {
		next := f.groupedBy(wide, t.Level)
		others := slices.DeleteFunc(slices.Clone(wide.Filter.Products()[0]), func(u olap.Term) bool { return u.Level == t.Level })
		next.Filter = olap.AnyOf(others)
		adopt(next)
	}
	deepen()
	next := wide
	for m, measure := range f.Schema.Measures {
		if measure.Group == f.Group && measure.Aggregator != olap.DistinctCount {
			next.Measures = Union(next.Measures, []olap.MeasureID{olap.MeasureID(m)})
		}
	}
	adopt(next)
	for deeper := true; deeper; {
		deeper = deepen()
	}
	return wide
}

// Gives reports whether the answer to have gives all of that to want.
func (f Facts) Gives(have, want olap.Request) bool {
	recipe := f.Recipe(have, want)
	return recipe != nil && len(recipe.Measures) == len(want.Measures)
}

// groupedBy returns r at a grain that tells the members of a level apart.
func (f Facts) groupedBy(r olap.Request, l olap.LevelID) olap.Request {
	if _, ok := f.column(r.Grain, l); !ok {
		r.Grain = append(slices.DeleteFunc(slices.Clone(r.Grain), func(g olap.LevelID) bool { return f.sameHierarchy(g, l) }), l)
		slices.Sort(r.Grain)
	}
	return r
}

// Cells bounds the rows of a request's answer by the combinations of its members.
func (f Facts) Cells(r olap.Request) float64 {
	cells := 1.0
	for _, l := range r.Grain {
		members := int(f.Schema.Levels[l].Count)
		if products := r.Filter.Products(); len(products) == 1 {
			for _, t := range products[0] {
				if f.decides(l, t.Level) {
					members = min(members, f.Schema.Descendants(t.Level, t.Members, l).Len())
				}
			}
		}
		cells *= float64(members)
	}
	return cells
}
