package save

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// needs finds what a copy must keep for some measures to keep their values.
type needs struct {
	*engine.Inspection
	list     []*calcs.Calculation
	measures map[calcs.Object]bool // every one, stored or calculated
	objects  map[calcs.Object]bool // those that are needed
	// assigned has what the assignments among those read and cover.
	assigned []calcs.Object
}

func newNeeds(ctx context.Context, origin olap.Snapshot, cube *olap.Cube) (*needs, error) {
	list := calcs.List(origin.Schema(), cube)
	inspection, err := engine.Inspect(ctx, origin, cube.Name, list)
	if err != nil {
		return nil, err
	}
	defer inspection.Close()
	n := &needs{Inspection: inspection, list: list, measures: map[calcs.Object]bool{}, objects: map[calcs.Object]bool{}}
	for _, m := range cube.Measures {
		n.measures[stored(m)] = true
	}
	for _, c := range list {
		if inspection.IsMeasure(c) {
			n.measures[calculated(c)] = true
		}
	}
	return n, nil
}

func stored(m olap.MeasureID) calcs.Object {
	return calcs.Object{Kind: calcs.MeasureObject, Measure: m}
}

func calculated(c *calcs.Calculation) calcs.Object {
	return calcs.Object{Kind: calcs.CalculatedObject, Calculation: c}
}

// add notes some objects as needed, with all that they use.
func (n *needs) add(objects ...calcs.Object) {
	for _, o := range objects {
		n.objects[o] = true
		for _, used := range n.Graph.Needed(o.Calculation) {
			n.objects[used] = true
		}
	}
}

// addScript adds what the script defines, and the assignments that may give values to a needed measure.
func (n *needs) addScript() {
	var waiting []*calcs.Calculation
	for _, c := range n.list {
		if _, assigns := n.Regions[c]; assigns {
			waiting = append(waiting, c)
		} else if c.Scripted {
			n.add(calculated(c))
		}
	}
	for {
		at := slices.IndexFunc(waiting, n.isFelt)
		if at < 0 {
			return
		}
		c := waiting[at]
		waiting = slices.Delete(waiting, at, at+1)
		n.add(calculated(c))
		n.assigned = append(n.assigned, n.Graph.Needed(c)...)
		for _, side := range n.Regions[c] {
			n.assigned = append(n.assigned, side.Members...)
		}
	}
}

// isFelt reports whether an assignment's region has a needed measure.
func (n *needs) isFelt(c *calcs.Calculation) bool {
	return !slices.ContainsFunc(n.Regions[c], func(side calcs.Tuples) bool {
		named := slices.ContainsFunc(side.Members, func(m calcs.Object) bool { return n.measures[m] })
		return named && !slices.ContainsFunc(side.Members, func(m calcs.Object) bool { return n.measures[m] && n.objects[m] })
	})
}

// scriptDepths returns how many levels of each hierarchy the needed assignments name.
func (n *needs) scriptDepths(s *olap.Schema) map[olap.HierarchyID]int {
	depths := map[olap.HierarchyID]int{}
	need := func(l olap.LevelID) { depths[s.Levels[l].Hierarchy] = max(depths[s.Levels[l].Hierarchy], s.Depth(l)+1) }
	for _, o := range n.assigned {
		switch o.Kind {
		case calcs.LevelObject, calcs.MemberObject:
			need(o.Level)
			if level, ok := grain.Way(s, o.Hierarchy); ok {
				need(level)
			}
		case calcs.HierarchyObject, calcs.AllObject:
			need(s.Hierarchies[o.Hierarchy].Levels[0])
		default:
		}
	}
	return depths
}

// keepNeeded keeps, hidden, the levels without which the other cells would have other values.
func (s *shaper) keepNeeded(n *needs) {
	dimensions := subset.Dimensions(s.from, &s.cube)
	scripted := n.scriptDepths(s.from)
	var chosen []olap.DimensionID
	for _, d := range dimensions {
		if slices.ContainsFunc(s.from.Dimensions[d].Hierarchies, func(h olap.HierarchyID) bool { return s.depths[h] > 0 }) {
			chosen = append(chosen, d)
		}
	}
	keep := func(h olap.HierarchyID, depth int, reason string) {
		if depth <= s.depths[h] {
			return
		}
		hierarchy := &s.labels.Hierarchies[h]
		dimension := &s.labels.Dimensions[hierarchy.Dimension]
		s.warnf("%s is saved down to its level %s, hidden, because %s",
			hierarchyName(s.from, &s.from.Hierarchies[h]), s.from.Levels[hierarchy.Levels[depth-1]].Name, reason)
		dimension.Hidden = dimension.Hidden || !slices.Contains(chosen, hierarchy.Dimension)
		hierarchy.Hidden = hierarchy.Hidden || s.depths[h] == 0
		for _, l := range hierarchy.Levels[s.depths[h]:depth] {
			s.labels.Levels[l].Hidden = true
			s.properties[l] = nil
		}
		s.depths[h] = depth
	}
	for _, d := range dimensions {
		for _, h := range s.from.Dimensions[d].Hierarchies {
			depth, reason := s.neededDepth(h, scripted[h])
			keep(h, depth, reason)
		}
	}
	stays := func(l olap.LevelID) bool { return s.from.Depth(l) < s.depths[s.from.Levels[l].Hierarchy] }
	for again := true; again; { // a level that is kept for one group may be unknown to another
		again = false
		for _, m := range s.cube.Measures {
			g := s.from.Measures[m].Group
			for _, l := range subset.MissingGrains(s.from, g, stays) {
				keep(s.from.Levels[l].Hierarchy, s.from.Depth(l)+1, "the facts of "+s.from.Groups[g].Name+" are kept by it")
				again = true
			}
		}
	}
	for l := range olap.LevelID(len(s.from.Levels)) {
		h := s.from.Levels[l].Hierarchy
		implied := slices.ContainsFunc(survey.Levels(s.from, s.from.DimensionOf(l)),
			func(other olap.LevelID) bool {
				return stays(other) && subset.Implies(s.from, other, l)
			})
		if implied && scripted[h] > 0 {
			keep(h, s.from.Depth(l)+1, "the cube's script needs it")
		}
	}
}

// neededDepth returns how many levels of a hierarchy are needed, given how many the script names.
func (s *shaper) neededDepth(h olap.HierarchyID, scripted int) (depth int, reason string) {
	need := func(levels int, why string) {
		if levels > depth {
			depth = levels
			reason = why
		}
	}
	hierarchy := &s.from.Hierarchies[h]
	for i, l := range hierarchy.Levels {
		if subset.IsSigned(&s.from.Levels[l]) {
			need(i+1, "its members have operators")
		}
	}
	for _, m := range s.cube.Measures {
		if measure := &s.from.Measures[m]; measure.OverTime != olap.Additive && s.from.Levels[measure.TimeLevel].Hierarchy == h {
			need(s.from.Depth(measure.TimeLevel)+1, measure.Name+" does not add up over it")
		}
	}
	need(scripted, "the cube's script needs it")
	switch {
	case s.depths[h] > 0:
	case hierarchy.DefaultMember != "":
		need(len(hierarchy.Levels), "it has a default member")
	case hierarchy.AllName == "":
		need(1, "it has no All member")
	}
	return depth, reason
}
