package roles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// view is a schema as some roles see it.
type view struct {
	*subset.View
	inForce []olap.Role
}

// newView works out what some roles see. Cubes share dimensions and facts in the
// origin but have rules of their own, so each restricted cube is a part of its own.
func newView(ctx context.Context, origin olap.Snapshot, inForce []olap.Role) (*view, error) {
	s := origin.Schema()
	var open []olap.Cube
	var restricted []subset.Part
	for i, cube := range s.Cubes {
		switch grants, whole, err := grantsOn(ctx, origin, &s.Cubes[i], inForce); {
		case err != nil:
			return nil, err
		case whole:
			open = append(open, cube)
		case len(grants) > 0:
			r := &realm{origin: origin, from: s, cube: &s.Cubes[i], grants: grants}
			if err := r.build(ctx); err != nil {
				return nil, err
			}
			restricted = append(restricted, r.Part)
		}
	}
	parts := append([]subset.Part{subset.Whole(s, open...)}, restricted...)
	v, err := subset.New(ctx, origin, subset.Spec{Labels: s, Parts: parts, Secret: true})
	if mistake, ok := errors.AsType[*olap.Error](err); ok && errors.Is(err, olap.ErrUnsupported) {
		return nil, faulty("%s", mistake.Message)
	}
	if err != nil {
		return nil, err
	}
	dropComments(v.Schema)
	return &view{v, inForce}, nil
}

// realm is what the grants on one cube show together.
type realm struct {
	subset.Part
	origin   olap.Snapshot
	from     *olap.Schema
	cube     *olap.Cube
	grants   []*grant
	defaults olap.Filter // where the hidden hierarchies stand
}

func (r *realm) build(ctx context.Context) error {
	r.Part = subset.Part{
		Cubes:       []subset.Cube{{Cube: *r.cube, From: r.cube.Name}},
		Hierarchies: map[olap.HierarchyID]subset.Hierarchy{},
		Properties:  map[olap.LevelID][]int{}, Withheld: map[olap.LevelID][]olap.Set{},
		Rows: map[olap.DimensionID]olap.Filter{}, Measures: map[olap.MeasureID]subset.Facts{},
		Denies: func(calc *calcs.Calculation, isMeasure bool) bool {
			return !slices.ContainsFunc(r.grants, func(g *grant) bool { return g.allowsCalculation(calc, isMeasure) })
		},
	}
	for _, d := range subset.Dimensions(r.from, r.cube) {
		if err := r.addDimension(ctx, d); err != nil {
			return fmt.Errorf("cube %s, dimension %s: %w", r.cube.Name, r.from.Dimensions[d].Name, err)
		}
	}
	if err := r.standAtIncludedDefaults(ctx); err != nil {
		return err
	}
	return r.addMeasures(ctx)
}

func (r *realm) allowing(m olap.MeasureID) []*grant {
	return slices.DeleteFunc(slices.Clone(r.grants), func(g *grant) bool { return !g.allows(r.from, m) })
}

// hasFacts reports whether the facts of some measure that shows link to a dimension.
func (r *realm) hasFacts(d olap.DimensionID) bool {
	return slices.ContainsFunc(r.cube.Measures, func(m olap.MeasureID) bool {
		return r.from.Groups[r.from.Measures[m].Group].Link(d) != nil && len(r.allowing(m)) > 0
	})
}

func (r *realm) addDimension(ctx context.Context, d olap.DimensionID) error {
	for _, h := range r.from.Dimensions[d].Hierarchies {
		shown, err := r.hierarchy(ctx, h)
		if err == nil && len(shown.Members) == 0 && r.hasFacts(d) {
			err = cmp.Or(r.checkHidden(h), r.standAtDefault(ctx, r.cube, h))
		}
		if err != nil {
			return err
		}
		r.Hierarchies[h] = shown
	}
	if err := r.hideProperties(ctx, d); err != nil {
		return err
	}
	var rows []olap.Product
	for _, g := range r.grants {
		within, _ := g.rows(d, counted)
		rows = append(rows, within.Products()...)
	}
	r.Rows[d] = olap.AnyOf(rows...)
	return nil
}

// hierarchy returns the levels that any grant shows, with the members that any does.
func (r *realm) hierarchy(ctx context.Context, h olap.HierarchyID) (shown subset.Hierarchy, err error) {
	d := r.from.Hierarchies[h].Dimension
	shown.Top = len(r.from.Hierarchies[h].Levels)
	for _, g := range r.grants {
		members, err := g.members(ctx, r.origin, h)
		if err != nil {
			return shown, err
		}
		for depth, set := range members {
			if depth == len(shown.Members) {
				shown.Members = append(shown.Members, nil)
			}
			shown.Members[depth] = shown.Members[depth].Union(set)
		}
		if len(members) > 0 {
			shown.Top = min(shown.Top, g.tops[h])
		}
		shown.Rests = shown.Rests || len(members) != r.grants[0].depth(r.from, h) ||
			slices.ContainsFunc(g.selections[d], func(s *selection) bool { return s.fullTotals })
	}
	if len(shown.Members) == 0 {
		shown.Top = 0
		return shown, nil
	}
	shown.Beyond = r.beyond(h)
	if !r.from.Dimensions[d].Time { // no formula starts from the selected members there
		shown.Selected = make([]olap.Set, len(shown.Members))
	}
	return shown, nil
}

// checkHidden refuses to hide a hierarchy whose totals unary operators decide.
func (r *realm) checkHidden(h olap.HierarchyID) error {
	if slices.ContainsFunc(r.from.Hierarchies[h].Levels, func(l olap.LevelID) bool { return subset.IsSigned(&r.from.Levels[l]) }) {
		return faulty("totals would include hidden members of a hierarchy that has unary operators")
	}
	return nil
}

// standAtIncludedDefaults does as [realm.standAtDefault] for the hierarchies that
// are hidden in an included cube, and that this one has the facts of but lacks.
func (r *realm) standAtIncludedDefaults(ctx context.Context) error {
	for _, included := range r.grants[0].rulings[1:] {
		for _, d := range included.cube.Dimensions {
			if r.grants[0].rulings[0].hasDimension(r.from, d) || !r.hasFacts(d) {
				continue
			}
			for _, h := range r.from.Dimensions[d].Hierarchies {
				if slices.ContainsFunc(r.grants, func(g *grant) bool { return g.depth(r.from, h) > 0 }) {
					continue
				}
				if err := r.standAtDefault(ctx, included.cube, h); err != nil {
					return fmt.Errorf("cube %s, dimension %s: %w", included.cube.Name, r.from.Dimensions[d].Name, err)
				}
			}
		}
	}
	return nil
}

// standAtDefault keeps a hidden hierarchy at its default member. Without that,
// hiding a hierarchy of actuals and forecasts would add the two up.
func (r *realm) standAtDefault(ctx context.Context, cube *olap.Cube, h olap.HierarchyID) error {
	hierarchy := &r.from.Hierarchies[h]
	if hierarchy.DefaultMember == "" {
		if top := hierarchy.Levels[0]; hierarchy.AllName == "" && r.from.Levels[top].Count > 0 {
			r.defaults = r.defaults.And(olap.AnyOf(olap.Product{{Level: top, Members: olap.SetOf(0)}}))
		}
		return nil
	}
	var filter olap.Filter
	member, err := mdxparse.ParseExpr(hierarchy.DefaultMember)
	if err == nil {
		filter, _, err = engine.NewSession(engine.Options{}).Choose(ctx, r.origin, cube.Name, member)
	}
	if errs.IsMistake(err) || err == nil && len(filter.Products()) != 1 {
		return faulty("a hidden hierarchy's default member is not a stored member")
	}
	r.defaults = r.defaults.And(filter)
	return err
}

// addMeasures adds the measures that a grant allows. Each is over the facts of the grants that allow it.
func (r *realm) addMeasures(ctx context.Context) error {
	type key struct {
		group olap.GroupID
		rule  grain.Rule
		roles string
	}
	known := map[key]subset.Facts{}
	for _, m := range r.cube.Measures {
		measure := &r.from.Measures[m]
		grants := r.allowing(m)
		if len(grants) == 0 {
			continue
		}
		var names []string
		for _, g := range grants {
			names = append(names, g.role)
		}
		k := key{measure.Group, grain.RuleOf(r.from, measure), fmt.Sprintf("%q", names)}
		if _, ok := known[k]; !ok {
			facts, err := r.facts(ctx, k.group, k.rule, grants)
			if err != nil {
				return err
			}
			facts.Whose = measure.Name
			known[k] = facts
		}
		r.Measures[m] = known[k]
	}
	return nil
}

func (r *realm) facts(ctx context.Context, group olap.GroupID, rule grain.Rule, grants []*grant) (subset.Facts, error) {
	atDefaults, err := grain.Filter(ctx, r.origin, group, rule, r.defaults)
	if err != nil {
		return subset.Facts{}, err
	}
	var admitted [2][]olap.Product
	for _, reach := range []reach{shown, counted} {
		for _, g := range grants {
			facts, err := g.facts(ctx, r.origin, group, rule, reach)
			if err != nil {
				return subset.Facts{}, err
			}
			admitted[reach] = append(admitted[reach], facts.Products()...)
		}
	}
	return subset.Facts{Shown: olap.AnyOf(admitted[shown]...).And(atDefaults),
		Counted: olap.AnyOf(admitted[counted]...).And(atDefaults)}, nil
}
