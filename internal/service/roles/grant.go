package roles

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// grant is what one role shows of one cube, in the origin's numbering.
type grant struct {
	role       string
	rulings    []*ruling                     // the cube's own, and those of the cubes that it includes
	depths     map[olap.HierarchyID]int      // how many levels show, where not all do
	tops       map[olap.HierarchyID]int      // how many levels at the top are passed over
	denied     map[olap.HierarchyID][]string // properties
	selections map[olap.DimensionID][]*selection
}

// grantsOn returns a grant for each role that shows a cube, and whether one of
// them shows all of it.
func grantsOn(ctx context.Context, origin olap.Snapshot, cube *olap.Cube, inForce []olap.Role) (grants []*grant, whole bool, err error) {
	for _, role := range inForce {
		rulings, err := rulingsOn(origin.Schema(), cube, role)
		switch {
		case err != nil:
			return nil, false, err
		case rulings[0].Deny:
			continue
		case !slices.ContainsFunc(rulings, (*ruling).restricts):
			return nil, true, nil
		}
		g := &grant{
			role: role.Name, rulings: rulings,
			depths: map[olap.HierarchyID]int{}, tops: map[olap.HierarchyID]int{},
			denied: map[olap.HierarchyID][]string{}, selections: map[olap.DimensionID][]*selection{},
		}
		for _, r := range rulings {
			if err := g.apply(ctx, origin, cube, r); err != nil {
				return nil, false, err
			}
		}
		grants = append(grants, g)
	}
	return grants, false, nil
}

// faulty describes a rule that cannot be enforced. It goes to the role's users,
// so it names no member.
func faulty(format string, args ...any) error {
	return &olap.Error{Kind: olap.ErrDenied, Message: fmt.Sprintf(format, args...) + "; the role must be corrected before it can be used"}
}

// apply narrows the grant on a cube by one of its rulings.
func (g *grant) apply(ctx context.Context, origin olap.Snapshot, cube *olap.Cube, r *ruling) error {
	s := origin.Schema()
	if r.Deny {
		g.hideDimensionsOf(s, cube, r)
		return nil
	}
	for _, rule := range r.Hierarchies {
		hierarchies := r.hierarchies(s, cube, rule)
		var err error
		if len(hierarchies) == 0 {
			err = faulty("the cube has no such dimension or hierarchy")
		}
		for i := 0; i < len(hierarchies) && err == nil; i++ {
			err = g.addHierarchy(ctx, origin, hierarchies[i], rule)
		}
		if err != nil {
			return fmt.Errorf("role %s, cube %s, dimension %s: %w", g.role, r.cube.Name, rule.Dimension, err)
		}
	}
	return nil
}

// hideDimensionsOf hides the dimensions that a cube has from a denied one, but for those that its other facts use.
func (g *grant) hideDimensionsOf(s *olap.Schema, cube *olap.Cube, denied *ruling) {
	for _, d := range cube.Dimensions {
		uses := func(m olap.MeasureID) bool {
			fromDenied := func(r *ruling) bool { return r.Deny && r.hasMeasure(s, m) }
			return s.Groups[s.Measures[m].Group].Link(d) != nil && !slices.ContainsFunc(g.rulings, fromDenied)
		}
		if !denied.hasDimension(s, d) || slices.ContainsFunc(cube.Measures, uses) {
			continue
		}
		for _, h := range s.Dimensions[d].Hierarchies {
			g.depths[h] = 0
		}
	}
}

func (g *grant) addHierarchy(ctx context.Context, origin olap.Snapshot, h olap.HierarchyID, rule olap.HierarchyRule) error {
	s := origin.Schema()
	if rule.Deny {
		g.depths[h] = 0
		return nil
	}
	g.denied[h] = append(g.denied[h], rule.DenyProperties...)
	for _, name := range []string{rule.TopLevel, rule.BottomLevel, rule.DenyLevel} {
		if name != "" && len(depthsNamed(s, h, name)) == 0 {
			return faulty("there is no level %q", name)
		}
	}
	var top int // counting the All level, which is the top unless the rule names another
	if rule.TopLevel != "" {
		top = slices.Min(depthsNamed(s, h, rule.TopLevel)) + 1
		g.tops[h] = max(g.tops[h], top)
	}
	if rule.BottomLevel != "" {
		bottom := slices.Max(depthsNamed(s, h, rule.BottomLevel))
		if top > bottom+1 {
			return faulty("the top level is below the bottom level")
		}
		g.cutBelow(s, h, bottom)
	}
	if rule.DenyLevel != "" {
		g.depths[h] = min(g.depth(s, h), slices.Min(depthsNamed(s, h, rule.DenyLevel)))
	}
	if len(rule.Members) == 0 {
		return nil
	}
	chosen, err := selectMembers(ctx, origin, h, rule, top)
	if err != nil {
		return err
	}
	d := s.Hierarchies[h].Dimension
	g.selections[d] = append(g.selections[d], chosen)
	return nil
}

// depthsNamed returns the depths of those levels of a hierarchy that have a name.
func depthsNamed(s *olap.Schema, h olap.HierarchyID, name string) (depths []int) {
	for depth, l := range s.Hierarchies[h].Levels {
		if strings.EqualFold(s.Levels[l].Name, name) {
			depths = append(depths, depth)
		}
	}
	return depths
}

// cutBelow hides the levels under a depth. The dimension's other hierarchies end
// where they would show one of those levels, or a finer one.
func (g *grant) cutBelow(s *olap.Schema, h olap.HierarchyID, bottom int) {
	levels := s.Hierarchies[h].Levels
	dimension := &s.Dimensions[s.Hierarchies[h].Dimension]
	g.depths[h] = min(g.depth(s, h), bottom+1)
	hidden := func(attribute int) bool {
		is := func(l olap.LevelID) bool { return s.Levels[l].Attribute == attribute }
		return slices.ContainsFunc(levels[bottom+1:], is)
	}
	for _, other := range dimension.Hierarchies {
		first := slices.IndexFunc(s.Hierarchies[other].Levels, func(l olap.LevelID) bool {
			attribute := s.Levels[l].Attribute
			return hidden(attribute) || slices.ContainsFunc(dimension.Attributes[attribute].Determines, hidden)
		})
		if other != h && first >= 0 {
			g.depths[other] = min(g.depth(s, other), first)
		}
	}
}

// depth returns the number of a hierarchy's levels that show.
func (g *grant) depth(s *olap.Schema, h olap.HierarchyID) int {
	if depth, ok := g.depths[h]; ok {
		return depth
	}
	return len(s.Hierarchies[h].Levels)
}

func (g *grant) allows(s *olap.Schema, m olap.MeasureID) bool {
	return !slices.ContainsFunc(g.rulings, func(r *ruling) bool { return r.hidesMeasure(s, m) })
}

func (g *grant) allowsCalculation(calc *calcs.Calculation, isMeasure bool) bool {
	return !slices.ContainsFunc(g.rulings, func(r *ruling) bool { return r.hidesCalculation(calc, isMeasure) })
}

// reach says which of a dimension's rows are meant.
type reach uint8

const (
	shown   reach = iota // those under visible members
	counted              // those that totals include
)

// rows returns the filters that admit a dimension's rows within a reach, and all the others.
func (g *grant) rows(d olap.DimensionID, r reach) (within, without olap.Filter) {
	var others []olap.Product
	for _, s := range g.selections[d] {
		within = within.And(s.within[r])
		others = append(others, s.without[r].Products()...)
	}
	return within, olap.AnyOf(others...)
}

// facts returns the filter that admits a group's facts within a reach, for its measures that have a rule.
func (g *grant) facts(
	ctx context.Context, origin olap.Snapshot, group olap.GroupID, rule grain.Rule, r reach,
) (all olap.Filter, err error) {
	s := origin.Schema()
	for _, link := range s.Groups[group].Links {
		within, without := g.rows(link.Dimension, r)
		switch {
		case !slices.ContainsFunc(within.Levels(), func(l olap.LevelID) bool { return !s.Reaches(group, l) }):
		case rule.BelowGrain && s.Groups[group].Repeats != olap.AsDialect:
			within, err = partlyWithin(ctx, origin, grain.Finest(s, &link), within)
		default:
			within, err = whollyWithin(ctx, origin, link.Levels, within, without)
		}
		if err != nil {
			return all, err
		}
		all = all.And(within)
	}
	return all, nil
}

// partlyWithin admits facts that hold for each row below their level, such as a
// country's exchange rate under a rule on cities, where any of those rows is visible.
func partlyWithin(ctx context.Context, origin olap.Snapshot, level olap.LevelID, within olap.Filter) (olap.Filter, error) {
	some, err := survey.MembersOver(ctx, origin, []olap.LevelID{level}, within)
	if err != nil {
		return within, err
	}
	return olap.AnyOf(olap.Product{{Level: level, Members: some[0]}}), nil
}

// whollyWithin admits facts that are coarser than a rule, such as a country's
// budget under a rule on cities, only where none of their rows is hidden.
func whollyWithin(ctx context.Context, origin olap.Snapshot, levels []olap.LevelID, within, without olap.Filter) (olap.Filter, error) {
	some, err := survey.MembersOver(ctx, origin, levels, within)
	if err != nil {
		return within, err
	}
	spoilt, err := survey.MembersOver(ctx, origin, levels, without)
	if err != nil {
		return within, err
	}
	var products []olap.Product
	for i, l := range levels {
		products = append(products, olap.Product{{Level: l, Members: some[i].Minus(spoilt[i])}})
	}
	return olap.AnyOf(products...), nil
}

// members returns, for each level of a hierarchy that shows, its visible members.
func (g *grant) members(ctx context.Context, origin olap.Snapshot, h olap.HierarchyID) ([]olap.Set, error) {
	s := origin.Schema()
	d := s.Hierarchies[h].Dimension
	depth := g.depth(s, h)
	levels := s.Hierarchies[h].Levels[:depth]
	switch selections := g.selections[d]; {
	case len(selections) == 0:
		return subset.EveryMember(s, levels), nil
	case len(selections) == 1 && selections[0].hierarchy == h:
		return selections[0].visible[:depth], nil
	}
	within, _ := g.rows(d, shown)
	return survey.MembersOver(ctx, origin, levels, within)
}
