package save

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// shaper works out which objects of a cube a selection keeps.
type shaper struct {
	from   *olap.Schema
	labels *olap.Schema // the same, but for any change to labels and default members
	cube   olap.Cube

	depths     []int                  // how many levels of each hierarchy stay
	properties map[olap.LevelID][]int // the indexes of those that stay, for each level that loses some
	originals  map[string]string      // the origin's names for the measures that have new ones
	warnings   []string
}

func newShaper(from *olap.Schema, cube olap.Cube) *shaper {
	s := *from
	s.Dimensions = slices.Clone(s.Dimensions)
	s.Hierarchies = slices.Clone(s.Hierarchies)
	s.Levels = slices.Clone(s.Levels)
	s.Measures = slices.Clone(s.Measures)
	return &shaper{from: from, labels: &s, cube: cube, depths: make([]int, len(s.Hierarchies)), properties: map[olap.LevelID][]int{}}
}

func (s *shaper) keepWhole(dimensions []olap.DimensionID) {
	for _, d := range dimensions {
		for _, h := range s.from.Dimensions[d].Hierarchies {
			s.depths[h] = len(s.from.Hierarchies[h].Levels)
		}
	}
}

// choose applies a selection to the cube.
func (s *shaper) choose(selection *Selection, needs *needs) error {
	cube := &s.cube
	if err := s.chooseMeasures(cube, selection.Measures, needs); err != nil {
		return err
	}
	if err := s.chooseDimensions(cube, selection.Dimensions); err != nil {
		return err
	}
	if err := s.chooseLevels(cube, selection.Levels); err != nil {
		return err
	}
	s.keepNeeded(needs)
	cube.Name = cmp.Or(selection.As, cube.Name)
	if selection.As != "" {
		cube.Caption = ""
	}
	return s.checkNames(cube)
}

func present(label *olap.Label, choice Choice) {
	label.Hidden = label.Hidden || choice.Hidden
	if choice.As != "" {
		label.Name = choice.As
		label.Caption = ""
	}
}

// chooseMeasures keeps the chosen measures and, hidden, the stored ones that
// they or the cube's script need.
func (s *shaper) chooseMeasures(cube *olap.Cube, choices []Choice, needs *needs) error {
	if len(choices) == 0 {
		needs.add(slices.Collect(maps.Keys(needs.measures))...)
		needs.addScript()
		return nil
	}
	cube.Calculated = slices.Clone(cube.Calculated)
	var labels index[*olap.Label]
	objects := map[*olap.Label]calcs.Object{}
	for _, m := range cube.Measures {
		objects[&s.labels.Measures[m].Label] = stored(m)
		labels.add(&s.labels.Measures[m].Label, s.from.Measures[m].Name, "Measures."+s.from.Measures[m].Name)
	}
	for i, m := range cube.Calculated {
		if m.Parent == "" {
			objects[&cube.Calculated[i].Label] = calculated(needs.list[i])
			labels.add(&cube.Calculated[i].Label, m.Name, "Measures."+m.Name)
		}
	}
	chosen := map[*olap.Label]Choice{}
	for _, choice := range choices {
		label, err := labels.find("cube "+cube.Name+" has no measure", choice.Name)
		if err != nil {
			return err
		}
		if other, err := labels.find("", choice.As); err == nil && other != label { // formulas would take this one for it
			return errs.New(olap.ErrBadRequest, "cube %s has another measure %s: choose another name after AS", cube.Name, other.Name)
		}
		chosen[label] = choice
		needs.add(objects[label])
	}
	needs.addScript()
	renamed := map[string]string{}
	s.originals = map[string]string{}
	for label, choice := range chosen {
		s.originals[choice.As] = label.Name
		renamed[strings.ToLower(label.Name)] = choice.As
		present(label, choice)
	}
	cube.Measures = slices.DeleteFunc(slices.Clone(cube.Measures), func(m olap.MeasureID) bool {
		label := &s.labels.Measures[m].Label
		_, isChosen := chosen[label]
		label.Hidden = label.Hidden || !isChosen
		return !isChosen && !needs.objects[stored(m)]
	})
	if len(cube.Measures) == 0 {
		return &olap.Error{Kind: olap.ErrBadRequest, Message: "the chosen measures read no facts: add a stored measure"}
	}
	if _, isChosen := renamed[strings.ToLower(cube.DefaultMeasure)]; !isChosen {
		first, _ := labels.find("", choices[0].Name) // found above
		cube.DefaultMeasure = first.Name
	}
	cube.DefaultMeasure = cmp.Or(renamed[strings.ToLower(cube.DefaultMeasure)],
		cube.DefaultMeasure)
	cube.MeasureOrder = slices.Clone(cube.MeasureOrder)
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
		dimension := &s.labels.Dimensions[d]
		parts.add(part{&dimension.Label, dimension.Hierarchies}, dimension.Name)
		for _, h := range dimension.Hierarchies {
			parts.add(part{&s.labels.Hierarchies[h].Label, []olap.HierarchyID{h}}, dimension.Name+"."+s.from.Hierarchies[h].Name)
		}
	}
	for _, choice := range choices {
		p, err := parts.find("cube "+cube.Name+" has no dimension or hierarchy", choice.Name)
		if err != nil {
			return err
		}
		for _, h := range p.hierarchies {
			hierarchy := &s.labels.Hierarchies[h]
			s.depths[h] = len(hierarchy.Levels)
			if hierarchy.Name == p.label.Name {
				hierarchy.Name = cmp.Or(choice.As, hierarchy.Name)
			}
		}
		present(p.label, choice)
		first := &s.labels.Hierarchies[p.hierarchies[0]]
		first.DefaultMember = cmp.Or(choice.Default, first.DefaultMember)
	}
	return nil
}

func (s *shaper) levelIndex(cube *olap.Cube) *index[olap.LevelID] {
	levels := &index[olap.LevelID]{}
	byOwnName := map[string][]olap.LevelID{}
	for _, d := range cube.Dimensions {
		dimension := &s.from.Dimensions[d]
		for _, h := range dimension.Hierarchies {
			hierarchy := &s.from.Hierarchies[h]
			tiers := hierarchy.Levels
			if hierarchy.ParentChild && s.from.Dialect == olap.Mondrian { // all have one name, which means the whole tree
				tiers = tiers[len(tiers)-1:]
			}
			for _, l := range tiers {
				name := s.from.Levels[l].Name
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
	levels := s.levelIndex(cube)
	depths := map[olap.HierarchyID]int{}
	for _, choice := range choices {
		l, err := levels.find("cube "+cube.Name+" has no level", choice.Name)
		if err != nil {
			return err
		}
		level := &s.labels.Levels[l]
		if err := s.chooseProperties(l, choice); err != nil {
			return err
		}
		present(&level.Label, choice)
		depths[level.Hierarchy] = max(depths[level.Hierarchy], s.from.Depth(l)+1)
	}
	for h, depth := range depths {
		s.depths[h] = depth
		hierarchy := &s.from.Hierarchies[h]
		if hierarchy.ParentChild {
			continue
		}
		for _, other := range s.from.Dimensions[hierarchy.Dimension].Hierarchies {
			if _, chosen := depths[other]; !chosen {
				s.cutFiner(other, hierarchy.Levels[depth:])
			}
		}
	}
	return nil
}

// cutFiner ends a hierarchy above any level that would give away some that are left out.
func (s *shaper) cutFiner(h olap.HierarchyID, leftOut []olap.LevelID) {
	hierarchy := &s.from.Hierarchies[h]
	for depth, l := range hierarchy.Levels[:s.depths[h]] {
		own := s.from.Levels[l].Attribute
		determined := s.from.Dimensions[hierarchy.Dimension].Attributes[own].Determines
		if slices.ContainsFunc(leftOut, func(out olap.LevelID) bool {
			return s.from.Levels[out].Attribute == own || slices.Contains(determined, s.from.Levels[out].Attribute)
		}) {
			s.depths[h] = depth
			return
		}
	}
}

func (s *shaper) chooseProperties(l olap.LevelID, choice Choice) error {
	if len(choice.Properties) == 0 && !choice.NoProperties {
		return nil
	}
	var properties index[int]
	for i, p := range s.from.Levels[l].Properties {
		properties.add(i, p.Name)
	}
	var kept []int
	for _, name := range choice.Properties {
		p, err := properties.find("level "+s.from.Levels[l].Name+" has no property", name)
		if err != nil {
			return err
		}
		kept = append(kept, p)
	}
	slices.Sort(kept)
	s.properties[l] = slices.Compact(kept)
	return nil
}

func hierarchyName(s *olap.Schema, hierarchy *olap.Hierarchy) string {
	name := s.Dimensions[hierarchy.Dimension].Name
	if hierarchy.Name == name {
		return syntax.Quote(name)
	}
	return syntax.Quote(name) + "." + syntax.Quote(hierarchy.Name)
}

// checkNames refuses new names that would hide an object behind another.
func (s *shaper) checkNames(cube *olap.Cube) error {
	var names []string
	for _, m := range cube.Measures {
		names = append(names, "measure "+s.labels.Measures[m].Name)
	}
	for _, m := range cube.Calculated {
		if m.Parent == "" {
			names = append(names, "measure "+m.Name)
		}
	}
	for _, d := range cube.Dimensions {
		if slices.ContainsFunc(s.labels.Dimensions[d].Hierarchies, func(h olap.HierarchyID) bool { return s.depths[h] > 0 }) {
			names = append(names, "dimension "+s.labels.Dimensions[d].Name)
		}
	}
	taken := map[string]bool{}
	for _, name := range names {
		if taken[strings.ToLower(name)] {
			return &olap.Error{
				Kind: olap.ErrBadRequest, Message: "the saved copy would have a second " + name + ": choose another name after AS",
			}
		}
		taken[strings.ToLower(name)] = true
	}
	return nil
}
