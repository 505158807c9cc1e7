// Package subset shows a part of a database as a database of its own: some of
// its cubes, levels, members and facts, all numbered anew. Roles and saved copies
// are both made with it.
//
// A cell of the subset is what it is in the origin under the same filter, or it
// fails and says why. To that end the subset's schema tells what it lacks (see
// [olap.Omissions]), and the calculations are bound against the origin before
// they are carried over.
package subset

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/olap"
)

// Spec says what a subset keeps. All of its ids and ordinals are the origin's.
type Spec struct {
	// Labels is the origin's schema, but for any change to labels and default members.
	Labels *olap.Schema
	Parts  []Part
	// Secret says that nothing which is left out may be named, as under a role.
	Secret bool
}

// Part is some cubes that share their dimensions and facts in the subset.
type Part struct {
	Cubes []Cube
	// Verbatim says that the cubes lose nothing, so their calculations stay as they are.
	Verbatim bool

	Hierarchies map[olap.HierarchyID]Hierarchy   // those that stay
	Properties  map[olap.LevelID][]int           // the indexes of those that stay, for each level that loses some
	Withheld    map[olap.LevelID][]olap.Set      // by the index of a property, the members that lose their value
	Rows        map[olap.DimensionID]olap.Filter // the rows that stay, for each dimension that loses some
	Measures    map[olap.MeasureID]Facts         // those that stay
	// Denies reports whether a calculated member, a set or a KPI is left out. It may be nil.
	Denies func(calc *calcs.Calculation, isMeasure bool) bool
}

// Cube is a cube as the subset presents it. Its calculations are the origin's, in their order.
type Cube struct {
	olap.Cube
	From string // the origin's name for it
}

// Hierarchy is what stays of one.
type Hierarchy struct {
	Members []olap.Set // for each level that stays, from the top down
	Rests   bool       // totals include the other members
	Top     int        // how many levels at the top are passed over, counting the All level

	// Beyond admits the rows that are left out, and that a formula asks for when it
	// moves in this hierarchy: see [Lifts]. It is nil if there are none.
	Beyond *olap.Filter
	// Selected has, by level, the members that were chosen. If it is nil, the highest
	// of those that lie over no row of Beyond stand for them.
	Selected []olap.Set
	// Unsure has, by level, members to take as partial whatever their rows are.
	Unsure []olap.Set
}

// Facts is those that a measure is over.
type Facts struct {
	Counted olap.Filter // in totals
	Shown   olap.Filter // as rows
	// Whose tells the measure's group from another, where measures of one group are over different facts.
	Whose string
}

// Whole returns the part that has all of some cubes.
func Whole(s *olap.Schema, cubes ...olap.Cube) Part {
	p := Part{Verbatim: true, Hierarchies: map[olap.HierarchyID]Hierarchy{}, Measures: map[olap.MeasureID]Facts{}}
	for _, cube := range cubes {
		p.Cubes = append(p.Cubes, Cube{cube, cube.Name})
		for _, m := range cube.Measures {
			p.Measures[m] = Facts{}
		}
		for _, d := range Dimensions(s, &cube) {
			for _, h := range s.Dimensions[d].Hierarchies {
				p.Hierarchies[h] = Hierarchy{Members: EveryMember(s, s.Hierarchies[h].Levels)}
			}
		}
	}
	return p
}

// Dimensions returns those of a cube, and those that its semi-additive measures go by.
func Dimensions(s *olap.Schema, cube *olap.Cube) []olap.DimensionID {
	dimensions := slices.Clone(cube.Dimensions)
	for _, m := range cube.Measures {
		if measure := &s.Measures[m]; measure.OverTime != olap.Additive {
			dimensions = append(dimensions, s.DimensionOf(measure.TimeLevel))
		}
	}
	slices.Sort(dimensions)
	return slices.Compact(dimensions)
}

// EveryMember returns all members of each of some levels.
func EveryMember(s *olap.Schema, levels []olap.LevelID) []olap.Set {
	sets := make([]olap.Set, len(levels))
	for depth, l := range levels {
		sets[depth] = survey.All(&s.Levels[l])
	}
	return sets
}

// MissingGrains returns the levels that a group's facts are kept at and that do
// not stay, though some level stays that the facts do not know of. Only the
// missing level could tell which facts go with that one's members.
func MissingGrains(s *olap.Schema, g olap.GroupID, stays func(olap.LevelID) bool) (missing []olap.LevelID) {
	for _, link := range s.Groups[g].Links {
		if link.Levels == nil {
			continue
		}
		finest := grain.Finest(s, &link)
		asGood := func(l olap.LevelID) bool { return stays(l) && s.Levels[l].Attribute == s.Levels[finest].Attribute }
		unknown := func(l olap.LevelID) bool { return stays(l) && !s.Reaches(g, l) }
		levels := survey.Levels(s, link.Dimension)
		if !slices.ContainsFunc(link.Levels, asGood) && slices.ContainsFunc(levels, unknown) {
			missing = append(missing, finest)
		}
	}
	return missing
}

// IsSigned reports whether some member of a level has a unary operator other than +.
func IsSigned(l *olap.Level) bool { return strings.Trim(l.Operators, "+") != "" }
