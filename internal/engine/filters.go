package engine

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// restriction is a set that narrows a result.
type restriction struct {
	set       space.Set
	nonVisual bool // it leaves totals whole
}

// filters returns the lines of [olap.Cellset.Filters]: one for each factor of a crossjoin.
func (d *describer) filters(restrictions []restriction) (lines []string) {
	for _, r := range restrictions {
		if r.set.Len() == 0 {
			lines = append(lines, flatten.Listing(nil, 0))
			continue
		}
		for _, factor := range r.set.Factors() {
			if admitsAll(factor) {
				continue
			}
			first := factor.Slice(d, 0, min(factor.Len(), flatten.MostListed))
			line := flatten.Listing(d.axis("", nil, first, nil).Tuples, factor.Len())
			if r.nonVisual {
				line += " (totals include the other members)"
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// admitsAll reports whether a set plainly leaves out no fact: it starts with measures and All members.
func admitsAll(set space.Set) bool {
	return !slices.ContainsFunc(set.Tuple(0), func(m space.Member) bool { return !m.Hierarchy.IsMeasures() && m.Kind != space.TopTier })
}

// cellRestrictions returns the slicer, and the members of the current cell on the axes.
func (q *query) cellRestrictions() (restrictions []restriction) {
	if q.where != nil {
		restrictions = append(restrictions, restriction{set: q.slicer})
	}
	for axis := range q.axes {
		for _, h := range q.shape(axis) {
			restrictions = append(restrictions, restriction{set: space.Single(q.Current(h))})
		}
	}
	return restrictions
}
