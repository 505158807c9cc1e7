package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func algebra() []*eval.Func {
	const italy = "[Geo].[Italy].Children"
	lazy := func(a *eval.Args) eval.SetExpr { return a.Lazy(0) }
	return []*eval.Func{
		call("Union", "set more:set... ALL|DISTINCT...", union, unites, alike,
			doc("Joins sets end to end. Duplicates go, unless ALL is given.", "Union({[Geo].[Rome]}, "+italy+")", "{Rome, Milan}")),
		infix("+", "set1 set2", union, unites, alike, doc("The same as Union.", italy+" + {[Geo].[Oslo]}", "{Milan, Rome, Oslo}")),
		call("Except", "set1 set2 ALL?", except, subtracts, alike, sifts(byMembership(false)),
			doc("Gives the tuples of the first set that the second lacks. Duplicates go, unless ALL is given.",
				"Except("+italy+", {[Geo].[Rome]})", "{Milan}")),
		infix("-", "set1 set2", except, subtracts, alike, sifts(byMembership(false)),
			doc("The same as Except.", italy+" - {[Geo].[Rome]}", "{Milan}")),
		form(eval.Prefix, "-", "set", complement, expands,
			doc("Gives the other members of the levels that a set has.", "-{[Geo].[Italy]}", "{France, Norway}")),
		call("Intersect", "set1 set2 ALL?", intersect, alike, sifts(byMembership(true)),
			doc("Gives the tuples of the first set that the second has too. Duplicates go, unless ALL is given.",
				"Intersect("+italy+", {[Geo].[Rome], [Geo].[Oslo]})", "{Rome}")),
		call("Distinct", "set", distinct,
			doc("Drops the later occurrences of each tuple.", "Distinct({[Geo].[Rome], "+italy+"})", "{Rome, Milan}")),
		form(eval.Prefix, "DISTINCT", "set", distinct,
			doc("The same as the function Distinct.", "DISTINCT {[Geo].[Rome], [Geo].[Rome]}", "{Rome}")),
		call("Extract", "set hierarchy more:hierarchy...", extract, shaped(extractedShape),
			doc("Keeps some hierarchies of each tuple, and drops duplicates.",
				"Extract("+italy+" * [Product].[Item].Members, [Product])", "{Coffee, Tea}")),
		call("Unorder", "set", lazy, light, doc("Gives the set as it is.", "Unorder("+italy+")", "{Milan, Rome}")),
		call("NativizeSet", "set", lazy, light,
			doc("Gives the set as it is; it is a hint to Mondrian.", "NativizeSet("+italy+")", "{Milan, Rome}")),
		call("Cache", "value", func(a *eval.Args) eval.ScalarExpr { return a.Scalar(0) }, empty(eval.WhenAll()), branches,
			doc("Gives the value as it is; results are remembered without being asked.", "Cache([Units])", "100")),
		call("Cache", "set", lazy, light, branches, doc("Gives the set as it is.", "Cache("+italy+")", "{Milan, Rome}")),
	}
}

func distinct(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	return func(e *eval.Eval) space.Set { return set(e).Distinct(e) }
}

func union(a *eval.Args) eval.SetExpr {
	keepAll := a.Flagged("ALL")
	var compiled eval.Shared[eval.SetExpr] // at first use, which the inner unions of a chain never come to
	return func(e *eval.Eval) space.Set {
		if compiled.Get() == nil {
			compiled.Set(new(joinedSets(e, appendUnited(nil, a.Nodes, keepAll))))
		}
		all := *compiled.Get()
		if keepAll {
			return all(e)
		}
		return all(e).Distinct(e)
	}
}

// joinedSets compiles some sets end to end.
func joinedSets(e *eval.Eval, sets []*eval.Node) eval.SetExpr {
	a := &eval.Args{Eval: e, Nodes: sets}
	joined := concatenation(a)
	a.Eval = nil
	return joined
}

// appendUnited appends the sets of a union, with those of the unions inside it
// in their place, so that a long chain costs what its tuples do.
func appendUnited(sets, args []*eval.Node, keepAll bool) []*eval.Node {
	for _, n := range args {
		switch {
		case n == nil || n.Type == eval.Flag:
		case n.Is(eval.Unites) && (!keepAll || n.Flagged("ALL")):
			sets = appendUnited(sets, n.Args, keepAll)
		default:
			sets = append(sets, n)
		}
	}
	return sets
}

func except(a *eval.Args) eval.SetExpr {
	keepAll := a.Flagged("ALL") || !a.Eval.Cube.Rules.ExceptDistinct
	type difference struct{ whole, dropped eval.SetExpr }
	var compiled eval.Shared[difference] // at first use, as for a union
	return func(e *eval.Eval) space.Set {
		if compiled.Get() == nil {
			first := a.Nodes[0]
			others := []*eval.Node{a.Nodes[1]}
			for first.Is(eval.Subtracts) && (!a.Flagged("ALL") || first.Flagged("ALL")) {
				first, others = first.Args[0], append(others, first.Args[1])
			}
			slices.Reverse(others)
			compiled.Set(&difference{first.Expr.(eval.SetExpr), joinedSets(e, others)})
		}
		s := e.Admit(compiled.Get().whole(e))
		index := indexAlike(e, compiled.Get().dropped(e), s)
		s = s.Keep(e, func(t space.Tuple) bool { return !index.Has(t) })
		if keepAll {
			return s
		}
		return s.Distinct(e)
	}
}

func intersect(a *eval.Args) eval.SetExpr {
	first := a.Set(0)
	second := a.Lazy(1)
	keepAll := a.Flagged("ALL")
	return func(e *eval.Eval) space.Set {
		s := first(e)
		other := second(e)
		index := indexAlike(e, other, s)
		s = withVisualTotals(e, s.Keep(e, index.Has), other, index)
		if keepAll {
			return s
		}
		return s.Distinct(e)
	}
}

// byMembership is the sieve of Except and Intersect, where the second set sifts too.
func byMembership(has bool) func(*eval.Args) func(*eval.Block) eval.Sieve {
	return func(a *eval.Args) func(*eval.Block) eval.Sieve {
		if !a.Nodes[1].Sifts() || a.Nodes[0].Ranks() || a.Nodes[1].Ranks() {
			return nil
		}
		return func(outer *eval.Block) eval.Sieve { return outer.Membership(a.Nodes[0], a.Nodes[1], has) }
	}
}

// indexAlike indexes a set that must have the hierarchies of another.
func indexAlike(e *eval.Eval, s, like space.Set) *space.Index {
	space.CommonShape(like.Hierarchies(), s.Hierarchies())
	return space.IndexOf(e, e.Admit(s))
}

// withVisualTotals gives each member of s the visual total that it has in another set, if any.
func withVisualTotals(e *eval.Eval, s, other space.Set, index *space.Index) space.Set {
	var members []space.Member
	for i, t := range s.Tuples() {
		e.Step(1)
		at, _ := index.Find(t)
		for k := range t {
			if m := other.Member(at, k); m != m.Base() {
				if members == nil {
					members = s.AppendTo(e, nil)
				}
				members[i*len(t)+k] = m
			}
		}
	}
	if members == nil {
		return s
	}
	return space.List(s.Hierarchies(), members)
}

func complement(a *eval.Args) eval.SetExpr {
	set := a.Set(0)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		if s.Len() == 0 {
			return s
		}
		factors := make([]space.Set, s.Arity())
		for k := range factors {
			var all builder
			seen := map[*space.Level]bool{}
			for i := range s.Len() {
				e.Check()
				if l := s.Member(i, k).Level; !seen[l] {
					seen[l] = true
					a.Guard(e).Below(l.Hierarchy.Top(), l.Tiers[len(l.Tiers)-1].Depth)
					all.add(e, shown(e, l.Members()))
				}
			}
			factors[k] = all.set()
		}
		index := space.IndexOf(e, s)
		return e.Admit(e.Autoexists(space.Cross(factors...))).Keep(e, func(t space.Tuple) bool { return !index.Has(t) })
	}
}

func extractedShape(a *eval.Args) []*space.Hierarchy {
	var shape []*space.Hierarchy
	for i := 1; i < a.Len(); i++ {
		if a.Shape(i) == nil {
			return nil
		} else if a.Shape(0) != nil {
			placeOf(a.Shape(0), a.Shape(i)[0])
		}
		shape = append(shape, a.Shape(i)...)
	}
	space.RequireDistinct(shape)
	return shape
}

// placeOf returns the place of a hierarchy in a shape, and fails the cell if it has none.
func placeOf(shape []*space.Hierarchy, h *space.Hierarchy) int {
	k := slices.Index(shape, h)
	if k < 0 {
		fault.At(olap.Span{}, olap.ErrType, "the set has no members of %s: its tuples are of %s", h.UniqueName, space.DescribeShape(shape))
	}
	return k
}

func extract(a *eval.Args) eval.SetExpr {
	set := a.Set(0)
	hierarchies := each(a, 1, a.Hierarchy)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		if s.Hierarchies() == nil {
			return s
		}
		places := make([]int, len(hierarchies))
		for i, h := range hierarchies {
			places[i] = placeOf(s.Hierarchies(), h(e))
		}
		e.Step(s.Len())
		s = s.Project(e, places)
		space.RequireDistinct(s.Hierarchies())
		return s.Distinct(e)
	}
}
