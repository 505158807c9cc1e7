// Package grain decides what a measure shows where a query is finer than its
// facts: below the level that they are kept at, or in a dimension that they lack.
//
// Take a budget that is kept by category, and a filter on products:
//
//	Tea      Green  Black        the filter admits Green, Espresso and Filter
//	Coffee   Espresso  Filter
//
// A measure that repeats has the facts of Tea and of Coffee, since each has a
// product in the filter. One that does not has only those of Coffee, which lies
// wholly within it.
package grain

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Rule says where a measure repeats. Elsewhere it is empty.
type Rule struct {
	BelowGrain bool
	Unrelated  bool // under the members of a dimension that its facts have no link to
}

// RuleOf returns the rule of a measure.
func RuleOf(s *olap.Schema, m *olap.Measure) Rule {
	switch s.Groups[m.Group].Repeats {
	case olap.AllRepeat:
		return Rule{BelowGrain: true, Unrelated: true}
	case olap.NoneRepeat:
		return Rule{}
	case olap.RatesRepeat:
		return Rule{BelowGrain: IsRate(m), Unrelated: true}
	default:
		microsoft := s.Dialect == olap.Microsoft
		return Rule{BelowGrain: microsoft, Unrelated: microsoft}
	}
}

// IsRate reports whether a measure's value for a member also holds for its parts.
func IsRate(m *olap.Measure) bool {
	return m.Aggregator == olap.Min || m.Aggregator == olap.Max || m.Aggregator == olap.Avg
}

// Finest returns the level that a link's facts are kept at, which is coarser than the dimension's rows.
func Finest(s *olap.Schema, link *olap.Link) olap.LevelID {
	attributes := s.Dimensions[link.Dimension].Attributes
	determined := func(l olap.LevelID) int { return len(attributes[s.Levels[l].Attribute].Determines) }
	return slices.MaxFunc(link.Levels, func(a, b olap.LevelID) int {
		if determined(a) == determined(b) && s.Levels[a].Hierarchy == s.Levels[b].Hierarchy {
			return s.Depth(a) - s.Depth(b)
		}
		return determined(a) - determined(b)
	})
}

// AddsUp reports whether a measure at a member of a dimension follows from its values at the children.
func AddsUp(s *olap.Schema, m *olap.Measure, d olap.DimensionID) bool {
	link := s.Groups[m.Group].Link(d)
	return link != nil && !link.ManyToMany && m.Aggregator != olap.DistinctCount
}

// Overwrites reports whether a formula's move to a member at a depth of a
// hierarchy resets an attribute of the dimension: one that is finer than any of
// the hierarchy's, or that the member itself settles. The All member is at -1.
func Overwrites(s *olap.Schema, h *olap.Hierarchy, depth, attribute int) bool {
	d := &s.Dimensions[h.Dimension]
	for at, l := range h.Levels {
		own := s.Levels[l].Attribute
		if Determines(d, attribute, own) || at <= depth && Determines(d, own, attribute) {
			return true
		}
	}
	return false
}

// Determines reports whether knowing a row's attribute a settles its attribute b.
func Determines(d *olap.Dimension, a, b int) bool {
	return a == b || a < len(d.Attributes) && slices.Contains(d.Attributes[a].Determines, b)
}

// Way returns the level that a hierarchy of one level has in the first of its
// dimension's where it lies under others, and whether there is one. Totals of
// assigned cells are added up through the levels above it.
func Way(s *olap.Schema, id olap.HierarchyID) (olap.LevelID, bool) {
	h := &s.Hierarchies[id]
	if len(h.Levels) > 1 || s.Dialect != olap.Microsoft {
		return 0, false
	}
	for _, other := range s.Dimensions[h.Dimension].Hierarchies {
		for _, l := range s.Hierarchies[other].Levels[1:] {
			if s.Levels[l].Attribute == s.Levels[h.Levels[0]].Attribute {
				return l, true
			}
		}
	}
	return 0, false
}
