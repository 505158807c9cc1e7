package bind

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// Observations is what binding has found out about a cube's calculations.
type Observations struct {
	Graph   calcs.Graph
	Regions map[*calcs.Calculation]calcs.Region
}

// Observe makes the binder record, from here on, what calculations use and assign.
func (b *Binder) Observe() *Observations {
	b.observed = &Observations{Graph: calcs.Graph{}, Regions: map[*calcs.Calculation]calcs.Region{}}
	return b.observed
}

func (b *Binder) observe(c *calcs.Calculation, use calcs.Use) {
	if b.observed != nil && c != nil {
		b.observed.Graph[c] = append(b.observed.Graph[c], use)
	}
}

// observeName notes the object that a name stands for, without so many segments at its end.
func (b *Binder) observeName(name *syntax.Name, rest int, o Object) {
	if b.observed == nil {
		return
	}
	use := calcs.Use{Name: name, Segments: len(name.Segments) - rest}
	h := o.hierarchy()
	switch {
	case o.Type == eval.Member && !o.Member.IsNull():
		use.Object = b.ObjectOf(o.Member)
	case o.Dimension.Stored == nil:
	case o.Type == eval.Member: // it is gone, and stays so
		use.Object = hierarchyOf(h)
		use.Name = nil
	case o.Type == eval.Level && o.Level.Tiers[0].Stored != nil:
		use.Object = calcs.Object{Kind: calcs.LevelObject, Hierarchy: h.ID, Level: o.Level.Tiers[len(o.Level.Tiers)-1].StoredID}
	case o.Type == eval.Level:
		use.Object = hierarchyOf(h)
		use.Name = nil
	case o.Type == eval.Dimension:
		use.Object = calcs.Object{Kind: calcs.DimensionObject, Dimension: o.Dimension.Hierarchies[0].Stored.Dimension}
	default:
		use.Object = hierarchyOf(h)
	}
	b.observe(b.owner, use)
}

func hierarchyOf(h *space.Hierarchy) calcs.Object {
	if h.IsMeasures() {
		return calcs.Object{}
	}
	return calcs.Object{Kind: calcs.HierarchyObject, Hierarchy: h.ID}
}

// observeCall notes what a call depends on without naming it.
func (b *Binder) observeCall(f *eval.Func, args []*eval.Node, call *eval.Node) {
	if b.observed == nil {
		return
	}
	imply := func(o calcs.Object) { b.observe(b.owner, calcs.Use{Object: o}) }
	cube := b.e.Cube
	ofNothing := !slices.ContainsFunc(args, func(arg *eval.Node) bool { return arg != nil && arg.Type != eval.Scalar })
	ofSets := slices.ContainsFunc(args, func(arg *eval.Node) bool { return arg != nil && arg.Type == eval.Set })
	ofDimension := len(args) > 0 && args[0] != nil && args[0].Type == eval.Dimension
	switch {
	case f.Circumstantial:
		imply(calcs.Object{Kind: calcs.CircumstanceObject})
	case f.Role == eval.Default && call.Shape != nil && !call.Shape[0].IsMeasures():
		imply(b.ObjectOf(b.e.Default(call.Shape[0])))
	case call.Type == eval.Hierarchy && ofDimension && call.Shape != nil, f.Spread != 0 && ofNothing:
		imply(hierarchyOf(call.Shape[0]))
	case call.Type == eval.Tuple && len(args) == 0:
		imply(calcs.Object{Kind: calcs.RootObject})
	case call.Type == eval.HierarchyList || call.Type == eval.Hierarchy && ofNothing:
		for _, h := range cube.Hierarchies[1:] {
			imply(hierarchyOf(h))
		}
	case call.Type == eval.Set && f.Role != eval.Gathers && !ofSets && b.reach == eval.InFormula &&
		slices.Equal(call.Shape, cube.Hierarchies[0].Shape()):
		for _, m := range cube.Measures {
			imply(calcs.Object{Kind: calcs.MeasureObject, Measure: m})
		}
	}
}

func (b *Binder) observeRegion(c *calcs.Calculation, sides []side) {
	if b.observed == nil {
		return
	}
	region := calcs.Region{}
	for _, s := range sides {
		region = append(region, b.written(s))
	}
	b.observed.Regions[c] = region
}

func (b *Binder) written(s side) calcs.Tuples {
	tuples := b.TuplesOf(s.Set)
	tuples.Source = s.source
	tuples.Uses = b.observed.Graph.Needed(s.owner)
	return tuples
}

// TuplesOf writes a set out.
func (b *Binder) TuplesOf(s space.Set) calcs.Tuples {
	tuples := calcs.Tuples{Arity: s.Arity()}
	for _, m := range b.e.Admit(s).AppendTo(b.e, nil) {
		b.e.Check()
		tuples.Members = append(tuples.Members, b.ObjectOf(m))
	}
	return tuples
}

// ObjectOf returns a member as an object.
func (b *Binder) ObjectOf(m space.Member) calcs.Object {
	switch m = m.Base(); m.Kind {
	case space.TopTier:
		return calcs.Object{Kind: calcs.AllObject, Hierarchy: m.Hierarchy.ID}
	case space.StoredTier:
		return calcs.Object{Kind: calcs.MemberObject, Hierarchy: m.Hierarchy.ID, Level: m.StoredID, Ordinal: m.Ordinal}
	case space.MeasureTier:
		return calcs.Object{Kind: calcs.MeasureObject, Measure: m.MeasureID()}
	default:
		at := slices.IndexFunc(b.members, func(own *member) bool { return own.Member == m })
		return calcs.Object{Kind: calcs.CalculatedObject, Calculation: b.members[at].calculation}
	}
}

// MemberOf returns the member that a calculation defines, or null.
func (b *Binder) MemberOf(c *calcs.Calculation) space.Member {
	for _, m := range b.members {
		if m.calculation == c && c.Kind == calcs.Member {
			return m.Member
		}
	}
	return space.Member{}
}

// StaticSet returns a set of the cube, if it ignores the query's filters, or else nil.
func (b *Binder) StaticSet(c *calcs.Calculation) *eval.NamedSet {
	for _, s := range b.setOrder {
		if s.calculation == c && s.set.Static {
			b.bindSet(s)
			return &s.set
		}
	}
	return nil
}
