package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func iterations() []*eval.Func {
	const cities, items = "[Geo].[City].Members", "[Product].[Item].Members"
	return []*eval.Func{
		call("Filter", "set condition", filter, sifts(byCondition),
			doc("Keeps the tuples where a condition holds.", "Filter("+cities+", [Units] > 25)", "{Paris, Rome}")),
		call("Generate", "set1 set2 ALL?", generate, shapeOf(1),
			doc("Computes the second set at each tuple of the first, and joins the results. Duplicates go, unless ALL is given.",
				"Generate([Geo].[Country].Members, Head([Geo].CurrentMember.Children))", "{Lyon, Milan, Oslo}")),
		call("Generate", "set text separator?", generateText,
			doc("Computes a text at each tuple, and joins the results.",
				`Generate(`+items+`, [Product].CurrentMember.Name, " & ")`, "Coffee & Tea")),
		call("NonEmpty", "set1 set2?", nonEmpty, sifts(byPresence),
			doc("Keeps the tuples that have a value, or that have one at some tuple of the second set.",
				"NonEmpty("+cities+", {[Product].[Tea]})", "{Lyon, Paris}")),
		call("NonEmptyCrossjoin", "set more:set...", nonEmptyCrossjoin, joined,
			doc("Crosses sets, and keeps the tuples that have a value.",
				"NonEmptyCrossjoin([Geo].[Italy].Children, "+items+")", "{(Milan, Coffee), (Rome, Coffee)}")),
		call("NonEmptyCrossjoin", "set1 set2 count", countedCrossjoin, shapeless,
			doc("Returns only the hierarchies of the first count sets.",
				"NonEmptyCrossjoin("+cities+", {[Product].[Tea]}, 1)", "{Lyon, Paris}")),
		call("NonEmptyCrossjoin", "set1 set2 set3 count", countedCrossjoin, shapeless,
			doc("Returns only the hierarchies of the first count sets.",
				"NonEmptyCrossjoin("+cities+", {[Product].[Tea]}, {[Time].[2025]}, 2)", "{(Paris, Tea)}")),
		call("Exists", "set1 set2", exists,
			doc("Keeps the tuples that lie above, at or below some tuple of the second set. Facts play no part.",
				"Exists("+cities+", {[Geo].[Italy]})", "{Milan, Rome}")),
		call("Exists", "set1 set2? group", existsInGroup,
			doc("Keeps the tuples that have a value in a measure group, together with some tuple of the second set.",
				"Exists("+cities+`, {[Time].[2025]}, "Shop")`, "{Paris, Rome}")),
		call("CachedExists", "set1 set2 name", exists,
			doc("The same as Exists; the name is not used.", "CachedExists("+cities+`, [Geo].[Italy], "c")`, "{Milan, Rome}")),
		form(eval.Prefix, "EXISTING", "set", func(a *eval.Args) eval.SetExpr {
			set := a.Lazy(0)
			return func(e *eval.Eval) space.Set {
				s := set(e)
				a.Guard(e).Existing(s.Hierarchies())
				return e.Existing(s)
			}
		}, keepsExisting, doc("Keeps the tuples that lie above, at or below the current members.",
			"Sum({[Geo].[France]}, Count(EXISTING "+cities+"))", "2")),
		call("LastNonEmpty", "set value", lastNonEmpty,
			doc("Gives the last member of a set where a value is not empty.", "LastNonEmpty([Time].[Month].Members, [Units])", "Jan25")),
	}
}

func filter(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	loop := a.Loop(0, 1)
	return func(e *eval.Eval) space.Set { return loop.Filter(e, set(e)) }
}

func byCondition(a *eval.Args) func(*eval.Block) eval.Sieve {
	return func(*eval.Block) eval.Sieve {
		return func(s eval.Sifting) (keep, unsure *sparse.Column) { return s.Test(a.Column(1)) }
	}
}

func generate(a *eval.Args) eval.SetExpr {
	set := a.Set(0)
	inner := a.Lazy(1)
	loop := a.Loop(0, 1)
	keepAll := a.Flagged("ALL")
	return func(e *eval.Eval) space.Set {
		all := builder{shape: a.Shape(1)}
		var seen space.Index
		loop.Each(e, set(e), func(int) {
			s := inner(e)
			if !keepAll {
				e.Step(e.Admit(s).Len())
				s = s.Keep(e, func(t space.Tuple) bool { return seen.Add(t, 0) })
			}
			all.add(e, s)
			if !keepAll {
				e.Reserve(space.IndexBytes(all.len(), len(all.shape)))
			}
		})
		return all.set()
	}
}

func generateText(a *eval.Args) eval.ScalarExpr {
	set := a.Set(0)
	text := a.Text(1)
	separator := a.Text(2)
	loop := a.Loop(0, 1)
	return func(e *eval.Eval) scalar.Value {
		var all strings.Builder
		between := separator(e)
		misses := e.Misses()
		loop.Each(e, set(e), func(i int) {
			if i > 0 {
				all.WriteString(between)
			}
			all.WriteString(text(e))
			e.AdmitText(int64(all.Len()))
		})
		if e.Misses() != misses {
			return scalar.Pending()
		}
		return scalar.Text(all.String())
	}
}

func nonEmpty(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	if !a.Has(1) {
		return func(e *eval.Eval) space.Set { return e.Valued(set(e)) }
	}
	against := a.Lazy(1)
	return func(e *eval.Eval) space.Set { return e.NonEmpty(set(e), against(e)) }
}

func byPresence(a *eval.Args) func(*eval.Block) eval.Sieve {
	return func(outer *eval.Block) eval.Sieve {
		if a.Has(1) {
			return outer.PresenceAt(a.Nodes[1])
		}
		return func(s eval.Sifting) (keep, unsure *sparse.Column) {
			return s.Test(func(b *eval.Block) *sparse.Column { return b.Apply(sparse.Test(false), b.Value(nil)) })
		}
	}
}

func nonEmptyCrossjoin(a *eval.Args) eval.SetExpr {
	cross := crossjoin(a)
	return func(e *eval.Eval) space.Set {
		s := cross(e)
		measures := measuresHierarchy(e)
		if named := e.Host.Measures(); !e.Cube.Rules.CrossesByMeasure && len(named) > 0 && !s.Has(measures) {
			return e.NonEmpty(s, space.List(measures.Shape(), named))
		}
		return e.Valued(s)
	}
}

func countedCrossjoin(a *eval.Args) eval.SetExpr {
	last := a.Len() - 1
	sets := each(&eval.Args{Eval: a.Eval, Nodes: a.Nodes[:last]}, 0, a.Lazy)
	count := a.Int(last, 0)
	return func(e *eval.Eval) space.Set {
		factors := make([]space.Set, len(sets))
		for i, set := range sets {
			factors[i] = set(e)
		}
		n := max(1, count(e))
		if n >= len(factors) {
			return e.Valued(e.Autoexists(space.Cross(factors...)))
		}
		return e.NonEmpty(e.Autoexists(space.Cross(factors[:n]...)), space.Cross(factors[n:]...))
	}
}

func exists(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	against := a.Lazy(1)
	return func(e *eval.Eval) space.Set { return e.Within(set(e), against(e).Filter(e)) }
}

func existsInGroup(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	group := a.Text(2)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		against := groupMeasures(e, group(e))
		if a.Has(1) {
			other := a.Lazy(1)(e)
			s = e.Within(s, other.Filter(e))
			// Within has settled the hierarchies that both sets have.
			var places []int
			for k, h := range other.Hierarchies() {
				if !s.Has(h) && !h.IsMeasures() {
					places = append(places, k)
				}
			}
			if places != nil {
				against = space.Cross(e.Admit(other).Project(e, places).Distinct(e), against)
			}
		}
		return e.NonEmpty(s, against)
	}
}

func lastNonEmpty(a *eval.Args) eval.MemberExpr {
	set := membersOnly(a, 0, "LastNonEmpty")
	loop := a.Loop(0, 1)
	return func(e *eval.Eval) space.Member {
		s := set(e)
		values, ok := loop.Values(e, s)
		for i, v := range slices.Backward(values) {
			if ok && v.IsPresent() {
				return s.Member(i, 0)
			}
		}
		return space.Member{}
	}
}
