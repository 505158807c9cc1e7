package rollup

import (
	"bytes"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// SameFilter reports whether two filters have the same terms. Others may still admit the same facts.
func SameFilter(f, g olap.Filter) bool { return bytes.Equal(f.AppendKey(nil), g.AppendKey(nil)) }

// Projection returns the members that any product admits at a level, if all have a term there.
func Projection(products []olap.Product, level olap.LevelID) (olap.Set, bool) {
	if len(products) == 1 {
		return products[0].On(level)
	}
	var ranges []olap.Range
	for _, product := range products {
		members, ok := product.On(level)
		if !ok {
			return nil, false
		}
		ranges = append(ranges, members...)
	}
	return olap.SetOfRanges(ranges...), true
}

// Apart reports whether no row of a dimension can meet both terms.
func Apart(s *olap.Schema, upper, lower olap.Term) bool {
	if s.Levels[upper.Level].Hierarchy != s.Levels[lower.Level].Hierarchy {
		return false
	}
	if s.Depth(upper.Level) > s.Depth(lower.Level) {
		upper, lower = lower, upper
	}
	return !slices.ContainsFunc(lower.Members, s.Descendants(upper.Level, upper.Members, lower.Level).Overlaps)
}
