package bind

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// A SCOPE inside another overwrites the attributes that it names, and keeps the rest:
//
//	outer          inner              cells
//	[Shop].[A]     [Shop].[B]         B
//	[2024]         [Jan 2025]         January 2025: a member names its ancestors too
//	[2024]         [Month].Members    the months of 2024: a whole level names only itself
//	[Jan 2025]     [Year].[2024]      2024: a coarser member resets the finer ones

// side is one set of a region, with the expression that gave just it, or nil.
type side struct {
	*eval.Side
	source syntax.Expr
	owner  *calcs.Calculation // stands, in the observed graph, for the expression that the set comes from
}

// regionOf returns the sides of a SCOPE, which may be nil for the whole cube.
func (b *Binder) regionOf(scope *calcs.Scope, at place) []side {
	if scope == nil {
		return nil
	}
	sides, known := b.regions[scope]
	if !known {
		sides = b.nest(b.regionOf(scope.Outer, at), b.sides(scope.Subcube, at))
		b.regions[scope] = sides
	}
	return sides
}

// sides computes the sets of a subcube.
func (b *Binder) sides(subcube []syntax.Expr, at place) (sides []side) {
	at.reach = eval.InRegion
	for _, x := range regionParts(subcube) {
		at.owner = &calcs.Calculation{}
		node := b.at(at, x, eval.Set)
		var members space.Set
		fault.Pointing(x.Pos(), func() { b.e.Settle(func() { members = node.Expr.(eval.SetExpr)(b.e) }) })
		if members.Len() == 0 && members.Hierarchies() == nil {
			members = space.EmptySet(node.Shape)
		}
		for _, factor := range members.Factors() {
			own := side{Side: &eval.Side{Set: b.e.Admit(factor)}, owner: at.owner}
			if !members.IsCross() {
				own.source = x
			}
			sides = append(sides, own)
		}
	}
	return sides
}

// regionParts takes tuples apart, and drops THIS.
func regionParts(region []syntax.Expr) []syntax.Expr {
	var parts []syntax.Expr
	for _, x := range region {
		if tuple, ok := x.(*syntax.Tuple); ok {
			parts = append(parts, regionParts(tuple.Items)...)
		} else if name, ok := x.(*syntax.Name); !ok || len(name.Segments) > 1 || !name.Last().Is("THIS") {
			parts = append(parts, x)
		}
	}
	return parts
}

// fate is what an inner SCOPE does to an outer one's members of a hierarchy. Of two, the later counts.
type fate uint8

const (
	kept   fate = iota
	opened      // the inner SCOPE picks among the members below them
	overwritten
)

// nest returns the sides of a region that is written inside another.
func (b *Binder) nest(outer, inner []side) []side {
	return b.nestBy(outer, inner, func(old, named column) fate { return b.summarize(old).under(b.summarize(named)) })
}

// nestFreeze is nest for the subcube of a FREEZE, which replaces all that the
// SCOPE says of its dimensions. Adventure Works pins the quarters of every year
// from inside the SCOPE of one.
func (b *Binder) nestFreeze(outer, inner []side) []side {
	return b.nestBy(outer, inner, func(column, column) fate { return overwritten })
}

// nestBy asks decide about each pair of hierarchies that share a dimension.
func (b *Binder) nestBy(outer, inner []side, decide func(old, named column) fate) (sides []side) {
	for _, old := range outer {
		fates := make([]fate, old.Set.Arity())
		for k, g := range old.Set.Hierarchies() {
			for _, named := range inner {
				for j, h := range named.Set.Hierarchies() {
					if g.Dimension == h.Dimension {
						fates[k] = max(fates[k], decide(column{old.Set, k}, column{named.Set, j}))
					}
				}
			}
		}
		switch {
		case !slices.ContainsFunc(fates, func(f fate) bool { return f != kept }):
			sides = append(sides, old)
		case slices.ContainsFunc(fates, func(f fate) bool { return f != overwritten }):
			sides = append(sides, side{Side: &eval.Side{Set: b.reshape(old.Set, fates)}, owner: old.owner})
		}
	}
	return append(sides, inner...)
}

// column is the members that the tuples of a set have in one hierarchy.
type column struct {
	set space.Set
	k   int
}

// summary is what decides the fate of a column.
type summary struct {
	hierarchy *space.Hierarchy
	highest   *space.Tier // of its members below the All member; if it has none, the first
	all       bool        // it has the All member
	levels    bool        // it is whole levels, and nothing else
	formulas  bool        // it has calculated members
}

func (b *Binder) summarize(c column) summary {
	h := c.set.Hierarchies()[c.k]
	s := summary{hierarchy: h}
	counts := map[*space.Tier]int{}
	for m := range c.set.Project(b.e, []int{c.k}).Distinct(b.e).Members() {
		b.e.Check()
		s.all = s.all || m.Kind == space.TopTier
		s.formulas = s.formulas || m.IsCalculated()
		if m.Stored != nil && !m.IsPlaceholder() {
			counts[m.Tier]++
		}
	}
	s.levels = len(counts) > 0 && !s.all && !s.formulas
	s.highest = h.Tiers[0]
	for _, t := range slices.Backward(h.Tiers) {
		if counts[t] > 0 {
			s.highest = t
			s.levels = s.levels && counts[t] == int(t.Count)-t.Stored.Placeholders.Len()
		}
	}
	return s
}

// under returns the fate of an outer column under an inner one of its dimension.
func (old summary) under(named summary) fate {
	g := old.hierarchy
	h := named.hierarchy
	switch {
	case g == h && (h.IsMeasures() || h.Stored.ParentChild || old.all || old.formulas):
		return overwritten
	case g != h && (!h.HasRelatives() || old.formulas || named.formulas):
		return kept
	}
	own := old.highest.Stored.Attribute
	other := named.highest.Stored.Attribute
	depth := slices.IndexFunc(h.Tiers, func(t *space.Tier) bool { return t.Stored.Attribute == own })
	switch {
	case depth >= 0 && (depth >= named.highest.Depth || !named.levels):
		return overwritten
	case depth >= 0 || h.Dimension.Determines(other, own):
		return opened
	case h.Dimension.Determines(own, other) && !old.levels && !old.all:
		return overwritten
	}
	return kept
}

// reshape drops the overwritten columns of a set, and adds what lies below the opened ones.
func (b *Binder) reshape(s space.Set, fates []fate) space.Set {
	var shape []*space.Hierarchy
	for k, h := range s.Hierarchies() {
		if fates[k] != overwritten {
			shape = append(shape, h)
		}
	}
	var members []space.Member
	for _, tuple := range s.Tuples() {
		var factors []space.Set
		for k, m := range tuple {
			switch fates[k] {
			case kept:
				factors = append(factors, space.Single(m))
			case opened:
				factors = append(factors, b.subtree(m))
			default:
			}
		}
		members = b.e.Admit(space.Cross(factors...)).AppendTo(b.e, members)
	}
	return b.e.Admit(space.List(shape, members)).Distinct(b.e)
}

// subtree returns a member and all below it, placeholders included.
func (b *Binder) subtree(m space.Member) space.Set {
	members := []space.Member{m}
	for _, t := range m.Hierarchy.Tiers[m.Depth+1:] {
		members = space.Run(t, m.Under(t)).AppendTo(b.e, members)
	}
	return space.List(m.Hierarchy.Shape(), members)
}

// Region computes a set as a SCOPE would. It fails on a name that is not there.
func (b *Binder) Region(x syntax.Expr) calcs.Tuples {
	sides := b.sides([]syntax.Expr{x}, place{})
	if len(sides) != 1 {
		fault.At(x.Pos(), olap.ErrType, "one set is needed here")
	}
	return b.written(sides[0])
}
