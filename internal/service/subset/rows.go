package subset

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// Split returns the filters for the rows under some members of the last of some
// levels, and for the rest. Rows of a parent-child tree that end higher up go
// by their own members.
func Split(s *olap.Schema, levels []olap.LevelID, members []olap.Set) (within, without olap.Filter) {
	var in, out []olap.Product
	for depth, id := range levels {
		l := &s.Levels[id]
		deciding := survey.All(l)
		if depth < len(levels)-1 {
			if !s.Hierarchies[l.Hierarchy].ParentChild {
				continue
			}
			deciding = childless(l)
		}
		in = append(in, olap.Product{{Level: id, Members: deciding.Intersect(members[depth])}})
		out = append(out, olap.Product{{Level: id, Members: deciding.Minus(members[depth])}})
	}
	return olap.AnyOf(in...), olap.AnyOf(out...)
}

func childless(l *olap.Level) olap.Set {
	var members []uint32
	for m := range l.Count {
		if l.Children(m).Len() == 0 {
			members = append(members, m)
		}
	}
	return olap.SetOf(members...)
}

// Lifts reports whether a formula that moves in a hierarchy, to any member, is rid of a filter on a level.
func Lifts(s *olap.Schema, h olap.HierarchyID, filtered olap.LevelID) bool {
	hierarchy := &s.Hierarchies[h]
	level := &s.Levels[filtered]
	related := s.Dialect == olap.Microsoft && hierarchy.Dimension == s.DimensionOf(filtered)
	return level.Hierarchy == h || related && grain.Overwrites(s, hierarchy, -1, level.Attribute)
}

// Implies reports whether a current member of a level makes one current in a level of another hierarchy.
func Implies(s *olap.Schema, level, other olap.LevelID) bool {
	d := s.DimensionOf(level)
	return s.Dialect == olap.Microsoft && d == s.DimensionOf(other) && s.Levels[level].Hierarchy != s.Levels[other].Hierarchy &&
		grain.Determines(&s.Dimensions[d], s.Levels[level].Attribute, s.Levels[other].Attribute)
}

// Outside returns the filter for the rows that lie under none of some members, which are given for each level of a hierarchy.
func Outside(s *olap.Schema, h olap.HierarchyID, members []olap.Set) olap.Filter {
	levels := s.Hierarchies[h].Levels
	under := slices.Clone(members)
	for depth := 1; depth < len(levels); depth++ {
		under[depth] = under[depth].Union(s.Descendants(levels[depth-1], under[depth-1], levels[depth]))
	}
	_, without := Split(s, levels, under)
	return without
}
