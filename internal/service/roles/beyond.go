package roles

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// beyond returns what [subset.Hierarchy] has by that name: the rows of which some
// facts are hidden, or nil if a formula that moves in the hierarchy misses none.
//
// One grant makes up for what another hides only if it shows as much of all else.
// Take a grant of the USA, and one of the year 2025. Together they show every
// country, but France has no 2024, so a formula for that year cannot have all of them.
func (r *realm) beyond(h olap.HierarchyID) *olap.Filter {
	d := r.from.Hierarchies[h].Dimension
	var rows []olap.Product
	filtered := false
	for _, g := range r.grants {
		var hidden olap.Filter
		ruled := true
		for _, other := range r.grants {
			if r.showsAsMuch(other, g, d) {
				hidden = hidden.And(other.beyond(r.from, h))
				ruled = ruled && other.filters(d)
			}
		}
		rows = append(rows, hidden.Products()...)
		// A rule that allows every member still hides the facts that lie under none.
		filtered = filtered || !hidden.Nothing() || ruled && r.isManyToMany(d)
	}
	if !filtered {
		return nil
	}
	return new(olap.AnyOf(rows...))
}

// showsAsMuch reports whether a grant is sure to count all facts that another does, but for the rules on one dimension.
func (r *realm) showsAsMuch(g, other *grant, but olap.DimensionID) bool {
	for d := range g.selections {
		own, _ := g.rows(d, counted)
		others, _ := other.rows(d, counted)
		if d != but && !own.Everything() && !rollup.SameFilter(own, others) {
			return false
		}
	}
	return !slices.ContainsFunc(r.cube.Measures, func(m olap.MeasureID) bool {
		return other.allows(r.from, m) && !g.allows(r.from, m)
	})
}

func (r *realm) isManyToMany(d olap.DimensionID) bool {
	return slices.ContainsFunc(r.cube.Measures, func(m olap.MeasureID) bool {
		link := r.from.Groups[r.from.Measures[m].Group].Link(d)
		return link != nil && link.ManyToMany
	})
}

// filters reports whether the grant's totals have a condition on a dimension.
func (g *grant) filters(d olap.DimensionID) bool {
	within, _ := g.rows(d, counted)
	return !within.Everything()
}

// beyond returns the filter for the rows that totals leave out, and that a formula asks for when it moves in a hierarchy.
func (g *grant) beyond(s *olap.Schema, h olap.HierarchyID) olap.Filter {
	var rows []olap.Product
	for _, chosen := range g.selections[s.Hierarchies[h].Dimension] {
		if slices.ContainsFunc(chosen.without[counted].Levels(), func(l olap.LevelID) bool { return subset.Lifts(s, h, l) }) {
			rows = append(rows, chosen.without[counted].Products()...)
		}
	}
	return olap.AnyOf(rows...)
}
