package save

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/failure"
	"github.com/pivotkit/pivotkit/internal/save/cut"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// shaper works out which objects a selection keeps.
type shaper struct {
	cut.Shape
	origin    *olap.Schema
	whole     olap.Snapshot // has that schema
	wholeCube string        // the origin's name for the cube, if one was chosen
	warnings  []string
}

func newShaper(whole olap.Snapshot) *shaper {
	origin := whole.Schema()
	s := *origin
	s.Dimensions, s.Hierarchies, s.Levels = slices.Clone(s.Dimensions), slices.Clone(s.Hierarchies), slices.Clone(s.Levels)
	s.Measures, s.Cubes = slices.Clone(s.Measures), slices.Clone(s.Cubes)
	return &shaper{origin: origin, whole: whole, Shape: cut.Shape{Schema: &s, Depths: make([]int, len(s.Hierarchies)), Properties: map[olap.LevelID][]int{}}}
}

func (s *shaper) warnf(format string, args ...any) {
	s.warnings = append(s.warnings, fmt.Sprintf(format, args...))
}

func (s *shaper) keepWhole(dimensions []olap.DimensionID) {
	for _, d := range dimensions {
		for _, h := range s.origin.Dimensions[d].Hierarchies {
			s.Depths[h] = len(s.origin.Hierarchies[h].Levels)
		}
	}
}

// choose applies a selection to the one cube of the shape.
func (s *shaper) choose(selection *Selection) error {
	cube := &s.Schema.Cubes[0]
	if err := s.chooseMeasures(cube, selection.Measures); err != nil {
		return err
	}
	if err := s.chooseDimensions(cube, selection.Dimensions); err != nil {
		return err
	}
	if err := s.chooseLevels(cube, selection.Levels); err != nil {
		return err
	}
	s.keepNeeded(cube)
	cube.Name = cmp.Or(selection.As, cube.Name)
	if selection.As != "" {
		cube.Caption = ""
	}
	return s.checkNames(cube)
}

func present(label *olap.Label, choice Choice) {
	if label.Hidden = label.Hidden || choice.Hidden; choice.As != "" {
		label.Name, label.Caption = choice.As, ""
	}
}

// chooseMeasures keeps the chosen measures and, hidden, the stored ones that
// they or the cube's script refer to.
func (s *shaper) chooseMeasures(cube *olap.Cube, choices []Choice) error {
	if len(choices) == 0 {
		return nil
	}
	cube.Calculated = slices.Clone(cube.Calculated)
	var labels index[*olap.Label]
	for _, m := range cube.Measures {
		labels.add(&s.Schema.Measures[m].Label, s.origin.Measures[m].Name, "Measures."+s.origin.Measures[m].Name)
	}
	for i, m := range cube.Calculated {
		if m.Parent == "" {
			labels.add(&cube.Calculated[i].Label, m.Name, "Measures."+m.Name)
		}
	}
	chosen, needs := map[*olap.Label]Choice{}, newNeeds(cube)
	for _, choice := range choices {
		label, err := labels.find("cube "+cube.Name+" has no measure", choice.Name)
		if err != nil {
			return err
		}
		if other, err := labels.find("", choice.As); err == nil && other != label { // formulas would take this one for it
			return failure.New(olap.ErrBadRequest, "cube %s has another measure %s: choose another name after AS", cube.Name, other.Name)
		}
		chosen[label] = choice
		needs.addFormula(mdxparse.Quote(label.Name))
	}
	renamed := map[string]string{}
	for label, choice := range chosen {
		renamed[strings.ToLower(label.Name)] = choice.As
		present(label, choice)
	}
	cube.Measures = slices.DeleteFunc(slices.Clone(cube.Measures), func(m olap.MeasureID) bool {
		label := &s.Schema.Measures[m].Label
		_, isChosen := chosen[label]
		label.Hidden = label.Hidden || !isChosen
		return !isChosen && !needs.has(label.Name)
	})
	if len(cube.Measures) == 0 {
		return &olap.Error{Kind: olap.ErrBadRequest, Message: "the chosen measures read no facts: add a stored measure"}
	}
	if _, isChosen := renamed[strings.ToLower(cube.DefaultMeasure)]; !isChosen {
		first, _ := labels.find("", choices[0].Name) // found above
		cube.DefaultMeasure = first.Name
	}
	cube.DefaultMeasure, cube.MeasureOrder = cmp.Or(renamed[strings.ToLower(cube.DefaultMeasure)], cube.DefaultMeasure), slices.Clone(cube.MeasureOrder)
	for i, name := range cube.MeasureOrder {
		cube.MeasureOrder[i] = cmp.Or(renamed[strings.ToLower(name)], name)
	}
	return nil
}

func (s *shaper) chooseDimensions(cube *olap.Cube, choices []Choice) error {
	if len(choices) == 0 {
		s.keepWhole(cube.Dimensions)
		return nil
	}
	type part struct {
		label       *olap.Label
		hierarchies []olap.HierarchyID
	}
	var parts index[part]
	for _, d := range cube.Dimensions {
		dimension := &s.Schema.Dimensions[d]
		parts.add(part{&dimension.Label, dimension.Hierarchies}, dimension.Name)
		for _, h := range dimension.Hierarchies {
			parts.add(part{&s.Schema.Hierarchies[h].Label, []olap.HierarchyID{h}}, dimension.Name+"."+s.origin.Hierarchies[h].Name)
		}
	}
	for _, choice := range choices {
		p, err := parts.find("cube "+cube.Name+" has no dimension or hierarchy", choice.Name)
		if err != nil {
			return err
		}
		for _, h := range p.hierarchies {
			hierarchy := &s.Schema.Hierarchies[h]
			if s.Depths[h] = len(hierarchy.Levels); hierarchy.Name == p.label.Name {
				hierarchy.Name = cmp.Or(choice.As, hierarchy.Name)
			}
		}
		present(p.label, choice)
		first := &s.Schema.Hierarchies[p.hierarchies[0]]
		first.DefaultMember = cmp.Or(choice.Default, first.DefaultMember)
	}
	return nil
}

func (s *shaper) levelIndex(cube *olap.Cube) *index[olap.LevelID] {
	levels, byOwnName := &index[olap.LevelID]{}, map[string][]olap.LevelID{}
	for _, d := range cube.Dimensions {
		dimension := &s.origin.Dimensions[d]
		for _, h := range dimension.Hierarchies {
			hierarchy := &s.origin.Hierarchies[h]
			tiers := hierarchy.Levels
			if hierarchy.ParentChild && s.origin.Dialect == olap.Mondrian { // all have one name, which means the whole tree
				tiers = tiers[len(tiers)-1:]
			}
			for _, l := range tiers {
				name := s.origin.Levels[l].Name
				levels.add(l, dimension.Name+"."+name, dimension.Name+"."+hierarchy.Name+"."+name)
				byOwnName[name] = append(byOwnName[name], l)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byOwnName)) {
		if len(byOwnName[name]) == 1 {
			levels.add(byOwnName[name][0], name)
		}
	}
	return levels
}

func (s *shaper) chooseLevels(cube *olap.Cube, choices []Choice) error {
	levels, depths := s.levelIndex(cube), map[olap.HierarchyID]int{}
	for _, choice := range choices {
		l, err := levels.find("cube "+cube.Name+" has no level", choice.Name)
		if err != nil {
			return err
		}
		level := &s.Schema.Levels[l]
		if err := s.chooseProperties(l, choice); err != nil {
			return err
		}
		present(&level.Label, choice)
		depths[level.Hierarchy] = max(depths[level.Hierarchy], s.origin.Depth(l)+1)
	}
	for h, depth := range depths {
		s.Depths[h] = depth
		hierarchy := &s.origin.Hierarchies[h]
		if hierarchy.ParentChild {
			continue
		}
		for _, other := range s.origin.Dimensions[hierarchy.Dimension].Hierarchies {
			if _, chosen := depths[other]; !chosen {
				s.cutFiner(other, hierarchy.Levels[depth:])
			}
		}
	}
	return nil
}

// cutFiner ends a hierarchy above any level that would give away some that are left out.
func (s *shaper) cutFiner(h olap.HierarchyID, leftOut []olap.LevelID) {
	hierarchy := &s.origin.Hierarchies[h]
	for depth, l := range hierarchy.Levels[:s.Depths[h]] {
		own := s.origin.Levels[l].Attribute
		determined := s.origin.Dimensions[hierarchy.Dimension].Attributes[own].Determines
		if slices.ContainsFunc(leftOut, func(out olap.LevelID) bool {
			return s.origin.Levels[out].Attribute == own || slices.Contains(determined, s.origin.Levels[out].Attribute)
		}) {
			s.Depths[h] = depth
			return
		}
	}
}

func (s *shaper) chooseProperties(l olap.LevelID, choice Choice) error {
	if len(choice.Properties) == 0 && !choice.NoProperties {
		return nil
	}
	var properties index[int]
	for i, p := range s.origin.Levels[l].Properties {
		properties.add(i, p.Name)
	}
	var kept []int
	for _, name := range choice.Properties {
		p, err := properties.find("level "+s.origin.Levels[l].Name+" has no property", name)
		if err != nil {
			return err
		}
		kept = append(kept, p)
	}
	slices.Sort(kept)
	s.Properties[l] = slices.Compact(kept)
	return nil
}

// keepNeeded keeps, hidden, the levels without which the other cells would have other values.
func (s *shaper) keepNeeded(cube *olap.Cube) {
	for _, d := range cube.Dimensions {
		dimension := &s.Schema.Dimensions[d]
		chosen := slices.ContainsFunc(dimension.Hierarchies, func(h olap.HierarchyID) bool { return s.Depths[h] > 0 })
		for _, h := range dimension.Hierarchies {
			depth, reason := s.neededDepth(cube, h)
			if depth <= s.Depths[h] {
				continue
			}
			hierarchy := &s.Schema.Hierarchies[h]
			s.warnf("%s is saved down to its level %s, hidden, because %s", s.hierarchyName(h), s.origin.Levels[hierarchy.Levels[depth-1]].Name, reason)
			dimension.Hidden, hierarchy.Hidden = dimension.Hidden || !chosen, hierarchy.Hidden || s.Depths[h] == 0
			for _, l := range hierarchy.Levels[s.Depths[h]:depth] {
				s.Schema.Levels[l].Hidden, s.Properties[l] = true, nil
			}
			s.Depths[h] = depth
		}
	}
}

func (s *shaper) neededDepth(cube *olap.Cube, h olap.HierarchyID) (depth int, reason string) {
	need := func(levels int, why string) {
		if levels > depth {
			depth, reason = levels, why
		}
	}
	hierarchy := &s.origin.Hierarchies[h]
	for i, l := range hierarchy.Levels {
		if strings.Trim(s.origin.Levels[l].Operators, "+") != "" {
			need(i+1, "its members have operators")
		}
	}
	for _, m := range cube.Measures {
		if measure := &s.origin.Measures[m]; measure.OverTime != olap.Additive && s.origin.Levels[measure.TimeLevel].Hierarchy == h {
			need(s.origin.Depth(measure.TimeLevel)+1, measure.Name+" does not add up over it")
		}
	}
	switch {
	case s.Depths[h] > 0:
	case hierarchy.DefaultMember != "":
		need(len(hierarchy.Levels), "it has a default member")
	case hierarchy.AllName == "":
		need(1, "it has no All member")
	}
	return depth, reason
}

func (s *shaper) hierarchyName(h olap.HierarchyID) string {
	hierarchy := &s.origin.Hierarchies[h]
	name := s.origin.Dimensions[hierarchy.Dimension].Name
	if hierarchy.Name == name {
		return mdxparse.Quote(name)
	}
	return mdxparse.Quote(name) + "." + mdxparse.Quote(hierarchy.Name)
}

// checkNames refuses new names that would hide an object behind another.
func (s *shaper) checkNames(cube *olap.Cube) error {
	var names []string
	for _, m := range cube.Measures {
		names = append(names, "measure "+s.Schema.Measures[m].Name)
	}
	for _, m := range cube.Calculated {
		if m.Parent == "" {
			names = append(names, "measure "+m.Name)
		}
	}
	for _, d := range cube.Dimensions {
		if slices.ContainsFunc(s.Schema.Dimensions[d].Hierarchies, func(h olap.HierarchyID) bool { return s.Depths[h] > 0 }) {
			names = append(names, "dimension "+s.Schema.Dimensions[d].Name)
		}
	}
	taken := map[string]bool{}
	for _, name := range names {
		if taken[strings.ToLower(name)] {
			return &olap.Error{Kind: olap.ErrBadRequest, Message: "the saved cube would have a second " + name + ": choose another name after AS"}
		}
		taken[strings.ToLower(name)] = true
	}
	return nil
}
