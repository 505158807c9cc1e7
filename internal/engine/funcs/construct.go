package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func constructors() []*eval.Func {
	const pairs = "{(Milan, Coffee), (Milan, Tea), (Rome, Coffee), (Rome, Tea)}"
	return []*eval.Func{
		form(eval.Brackets, "{}", "set...", concatenation, gathers, alike,
			doc("Lists members, tuples and sets. Duplicates stay, and null members go.",
				"{[Geo].[Oslo], [Geo].[Italy].Children}", "{Oslo, Milan, Rome}")),
		form(eval.Brackets, "()", "tuple more:tuple...", tupleOfParts, gathers, joined,
			doc("Makes a tuple from members of different hierarchies.", "([Geo].[Paris], [Product].[Tea])", "(Paris, Tea)")),
		form(eval.Brackets, "()", "set more:set...", crossjoin, crosses, joined,
			doc("The same as Crossjoin.", "([Geo].[Italy].Children, [Product].[Item].Members)", pairs)),
		infix("*", "set1 set2", crossjoin, crosses, joined,
			doc("The same as Crossjoin.", "[Geo].[Italy].Children * [Product].[Item].Members", pairs)),
		call("Crossjoin", "set more:set...", crossjoin, crosses, joined,
			doc("Combines each tuple of a set with each of the next.",
				"Crossjoin([Geo].[Italy].Children, [Product].[Item].Members)", pairs)),
		infix(":", "member1 member2", memberRange, alike, spells, spreads(eval.EndPeriods),
			doc("Gives the members of a level from one to another.", "[Time].[Feb24] : [Time].[Apr24]", "{Feb24, Mar24, Apr24}")),
	}
}

func concatenation(a *eval.Args) eval.SetExpr {
	if a.Len() == 1 {
		return a.Lazy(0)
	}
	sets := each(a, 0, a.Lazy)
	return func(e *eval.Eval) space.Set {
		var all builder
		for i, set := range sets {
			e.Check()
			s := set(e)
			if thin := a.Nodes[i].Thin; thin != nil {
				s = thin(s)
			}
			all.add(e, s)
		}
		return all.set()
	}
}

// builder puts sets end to end, within the limit on tuples.
type builder struct {
	shape []*space.Hierarchy
	only  space.Set     // while one set alone has tuples
	list  space.Builder // once several have
}

func (b *builder) add(e *eval.Eval, s space.Set) {
	b.shape = space.CommonShape(b.shape, s.Hierarchies())
	switch {
	case s.Len() == 0:
		return
	case b.len() == 0:
		b.only = s
		return
	}
	e.AdmitSize(e.Admit(b.only).Len()+e.Admit(s).Len()+b.list.Len(), len(b.shape))
	e.Step(s.Len())
	b.list.AddSet(e, b.only)
	b.list.AddSet(e, s)
	b.only = space.Set{}
}

func (b *builder) len() int { return b.only.Len() + b.list.Len() }

func (b *builder) set() space.Set {
	if b.only.Len() > 0 {
		return b.only
	}
	return b.list.Set(b.shape)
}

func tupleOfParts(a *eval.Args) eval.TupleExpr {
	var parts []*eval.Node
	for _, n := range a.Nodes {
		parts = append(parts, n.Parts()...)
	}
	checked := len(parts) == 1 || !slices.ContainsFunc(parts, func(n *eval.Node) bool { return n.Shape == nil })
	return func(e *eval.Eval) space.Tuple {
		tuple, _ := e.AppendParts(make(space.Tuple, 0, len(parts)), parts)
		if !checked {
			space.RequireDistinct(tuple.Shape())
		}
		return tuple
	}
}

func crossjoin(a *eval.Args) eval.SetExpr {
	sets := each(a, 0, a.Lazy)
	return func(e *eval.Eval) space.Set {
		factors := make([]space.Set, len(sets))
		for i, set := range sets {
			factors[i] = set(e)
		}
		return e.Autoexists(space.Cross(factors...))
	}
}

func memberRange(a *eval.Args) eval.SetExpr {
	first := a.Member(0)
	last := a.Member(1)
	return func(e *eval.Eval) space.Set {
		from := first(e).Base()
		to := last(e).Base()
		switch {
		case !from.IsNull() && !to.IsNull():
			return a.Guard(e).Window(between(e, from, to), false, false)
		case from == to || !e.Cube.Rules.OpenRanges:
			return space.EmptySet(a.Shape(0))
		case to.IsNull():
			all := peers(e, from)
			return a.Guard(e).Window(all.Slice(e, all.Position(from), all.Len()), false, true)
		}
		all := peers(e, to)
		return a.Guard(e).Window(all.Slice(e, 0, all.Position(to)+1), true, false)
	}
}

// between returns the members of a level from one to another, whichever comes first.
func between(e *eval.Eval, from, to space.Member) space.Set {
	switch {
	case from.Level != to.Level:
		fault.At(olap.Span{}, olap.ErrType, "a range needs two members of one level, and these are of %s and %s",
			from.Level.UniqueName, to.Level.UniqueName)
	case from.Tier == to.Tier && from.Stored != nil:
		return from.Visible(olap.Range{Lo: min(from.Ordinal, to.Ordinal), Hi: max(from.Ordinal, to.Ordinal) + 1})
	}
	all := withCalculated(e, from.Level.Members(), from.Hierarchy, func(m space.Member) bool {
		return m.Level == from.Level && (m == from || m == to || m.Hierarchy.IsMeasures())
	})
	i := all.Position(from)
	j := all.Position(to)
	return all.Slice(e, min(i, j), max(i, j)+1)
}

// peers returns the members at m's depth, with the calculated ones if m needs them.
func peers(e *eval.Eval, m space.Member) space.Set {
	if m.IsCalculated() || m.Hierarchy.IsMeasures() {
		return AllOfLevel(e, m.Level)
	}
	return m.Base().Visible(olap.Range{Hi: m.Base().Count})
}
