package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func navigation() []*eval.Func {
	each := spreads(eval.EachPeriod)
	common := spreads(eval.CommonPeriod)
	return []*eval.Func{
		currentMember(),
		method("DefaultMember", "hierarchy", fromHierarchy((*eval.Eval).KnownDefault), func(f *eval.Func) { f.Role = eval.Default },
			doc("Gives the member that is current where a query names none.", "[Geo].DefaultMember", "All Geo")),
		method("UnknownMember", "hierarchy", fromHierarchy(func(_ *eval.Eval, h *space.Hierarchy) space.Member {
			return unknownUnder(h.Top())
		}),
			doc("Gives the member that holds the facts whose key was not found, or null if there are none.",
				"[Geo].UnknownMember IS NULL", "true")),
		method("UnknownMember", "member", step(func(_ *eval.Eval, m space.Member) space.Member { return unknownUnder(m) }),
			doc("Gives the unknown child of a member, or null.", "[Geo].[Italy].UnknownMember IS NULL", "true")),
		method("Parent", "member", parent, common,
			doc("Gives the member above.", "[Geo].[Rome].Parent", "Italy")),
		method("FirstChild", "member", outerChild(false), spreads(eval.FirstPeriod), down,
			doc("Gives the first member below.", "[Geo].[Italy].FirstChild", "Milan")),
		method("LastChild", "member", outerChild(true), spreads(eval.LastPeriod), down,
			doc("Gives the last member below.", "[Geo].[Italy].LastChild", "Rome")),
		method("FirstSibling", "member", outerSibling(false), common,
			doc("Gives the first child of the parent.", "[Geo].[Rome].FirstSibling", "Milan")),
		method("LastSibling", "member", outerSibling(true), common,
			doc("Gives the last child of the parent.", "[Geo].[France].LastSibling", "Norway")),
		method("PrevMember", "member", shift(-1), each, aside,
			doc("Gives the member before, in the level.", "[Time].[Apr24].PrevMember", "Mar24")),
		method("NextMember", "member", shift(1), each, aside,
			doc("Gives the member after, in the level.", "[Time].[Mar24].NextMember", "Apr24")),
		method("Lag", "member count", shift(-1), each, aside,
			doc("Gives the member some places before, in the level.", "[Time].[Apr24].Lag(2)", "Feb24")),
		method("Lead", "member count", shift(1), each, aside,
			doc("Gives the member some places after, in the level.", "[Time].[Apr24].Lead(3)", "Jan25")),
		method("DataMember", "member", dataMember, each,
			doc("Gives the member that holds a parent's own facts in a parent-child hierarchy. "+
				"Elsewhere it is the member itself, or null in Mondrian's dialect.",
				"[Geo].[Rome].DataMember", "Rome")),
		method("Child", "member name", namedChild(false), common,
			doc("Gives the child that has a name, or null.", `[Geo].[Italy].Child("Rome")`, "Rome")),
		method("CalculatedChild", "member name", namedChild(true), common,
			doc("Gives the calculated child that has a name, or null.", `[Geo].[Italy].CalculatedChild("Rome") IS NULL`, "true")),
		call("Ancestor", "member distance", ancestor, common,
			doc("Gives the member some generations above.", "Ancestor([Time].[Feb24], 2)", "2024")),
		call("Ancestor", "member level", ancestor, common,
			doc("Gives the member above at a level.", "Ancestor([Time].[Feb24], [Time].[Quarter])", "24Q1")),
		call("Cousin", "member ancestor:member", func(a *eval.Args) eval.MemberExpr {
			other := a.Member(1)
			return step(func(e *eval.Eval, m space.Member) space.Member {
				guard := a.Guard(e)
				return guard.Landed(guard.Cousin(m, other(e)))
			})(a)
		}, alike, each, doc("Gives the member that has the same place below another ancestor.",
			"Cousin([Time].[Feb24], [Time].[24Q2])", "May24")),
		call("LinkMember", "member hierarchy", linkMember, shapeOf(1), each,
			doc("Gives the member of another hierarchy that has the same keys at each level.",
				"LinkMember([Time].[Feb24], [Shipped])", "Feb24")),
		call("Root", "", root, shapeless,
			doc("Gives the tuple of every hierarchy's All member.", "Sum({[Geo].[Rome]}, (Root(), [Units]))", "100")),
		call("Root", "dimension", root, shapeless,
			doc("Gives the tuple of the All members of a dimension's hierarchies.", "Root([Geo])", "All Geo")),
		call("Root", "tuple", root, shapeless,
			doc("Gives the All members of the hierarchies of a tuple's dimensions.", "Root([Geo].[Rome])", "All Geo")),
		call("IsLeaf", "member", func(a *eval.Args) eval.ScalarExpr {
			return memberTest(a, func(e *eval.Eval, m space.Member) bool { return a.Guard(e).IsLeaf(m) })
		}, doc("Tests whether a member has no children.", "IsLeaf([Geo].[Rome])", "true")),
		call("IsAncestor", "member1 member2", relation(func(x, y space.Member) bool { return !sameMember(x, y) && x.Contains(y) }),
			doc("Tests whether the first member lies above the second.", "IsAncestor([Geo].[Italy], [Geo].[Rome])", "true")),
		call("IsSibling", "member1 member2", relation(func(x, y space.Member) bool {
			return x.Hierarchy == y.Hierarchy && x.Parent() == y.Parent()
		}),
			doc("Tests whether two members have the same parent.", "IsSibling([Geo].[Lyon], [Geo].[Rome])", "false")),
		call("IsGeneration", "member generation", func(a *eval.Args) eval.ScalarExpr {
			n := a.Int(1, 0)
			return memberTest(a, func(e *eval.Eval, m space.Member) bool {
				a.Guard(e).Deeper(m, eval.Bottom)
				return height(e, m) == n(e)
			})
		}, doc("Tests whether a member is so many generations above its lowest leaf. Leaves are generation 0.",
			"IsGeneration([Geo].[Italy], 1)", "true")),
	}
}

func currentMember() *eval.Func {
	return method("CurrentMember", "hierarchy", fromHierarchy((*eval.Eval).Current), func(f *eval.Func) { f.Role = eval.Current },
		doc("Gives the hierarchy's member in the cell or the iteration. It fails where several are selected.",
			"[Geo].CurrentMember", "All Geo"))
}

func fromHierarchy(pick func(*eval.Eval, *space.Hierarchy) space.Member) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		hierarchy := a.Hierarchy(0)
		return func(e *eval.Eval) space.Member { return pick(e, hierarchy(e)) }
	}
}

// step compiles a move from the first argument. From the null member it leads nowhere.
func step(move func(*eval.Eval, space.Member) space.Member) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		member := a.Member(0)
		return func(e *eval.Eval) space.Member {
			m := member(e)
			if m.IsNull() {
				return m
			}
			return move(e, m)
		}
	}
}

func parent(a *eval.Args) eval.MemberExpr {
	return step(func(e *eval.Eval, m space.Member) space.Member { return a.Guard(e).Above(m, m.Parent()) })(a)
}

func dataMember(a *eval.Args) eval.MemberExpr {
	return step(func(e *eval.Eval, m space.Member) space.Member {
		if e.Cube.Rules.OwnDataMember || m.Base().Stored != nil && m.Hierarchy.Stored.ParentChild {
			return a.Guard(e).DataMember(m)
		}
		return space.Member{}
	})(a)
}

// nth returns a member of a set, or null if the position is outside it.
func nth(s space.Set, i int) space.Member {
	if i < 0 || i >= s.Len() {
		return space.Member{}
	}
	return s.Member(i, 0)
}

func end(s space.Set, last bool) space.Member {
	if last {
		return nth(s, s.Len()-1)
	}
	return nth(s, 0)
}

func outerChild(last bool) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		return step(func(e *eval.Eval, m space.Member) space.Member { return endChild(a.Guard(e), m, last) })(a)
	}
}

func endChild(guard eval.Guard, m space.Member, last bool) space.Member {
	guard.Deeper(m, m.Depth+1)
	return guard.End(end(m.Children(), last), m, last)
}

func outerSibling(last bool) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		return step(func(e *eval.Eval, m space.Member) space.Member {
			return a.Guard(e).End(end(siblings(e, m), last), m.Parent(), last)
		})(a)
	}
}

func shift(direction int) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		count := a.Int(1, 1)
		return step(func(e *eval.Eval, m space.Member) space.Member {
			guard := a.Guard(e)
			return guard.Landed(lead(e, guard, m, direction*count(e)))
		})(a)
	}
}

func lead(e *eval.Eval, guard eval.Guard, m space.Member, n int) space.Member {
	if n == 0 {
		return m
	} else if !m.Hierarchy.IsMeasures() {
		return guard.Lead(m, n)
	}
	all := peers(e, m)
	if i := all.Position(m); i >= 0 {
		return nth(all, i+n)
	}
	return space.Member{}
}

func unknownUnder(m space.Member) space.Member {
	if t, r, ok := m.Below().AsRun(); ok {
		if found := t.Stored.Unknown.Intersect(olap.Set{r}); len(found) > 0 {
			return space.Member{Tier: t, Ordinal: found[0].Lo}
		}
	}
	return space.Member{}
}

func namedChild(onlyCalculated bool) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		name := a.Text(1)
		return step(func(e *eval.Eval, m space.Member) space.Member {
			wanted := name(e)
			for _, child := range e.Host.Calculated(m.Hierarchy) {
				if child.Parent() == m.Base() && strings.EqualFold(child.Calculated.Name, wanted) {
					return child
				}
			}
			if onlyCalculated {
				return space.Member{}
			}
			return a.Guard(e).Found(e.Reader.Child(m, olap.NameField, wanted), m.Hierarchy)
		})(a)
	}
}

func ancestor(a *eval.Args) eval.MemberExpr { return step(ancestorFinder(a))(a) }

// ancestorFinder compiles the climb to a level or by a distance, which is the second argument.
func ancestorFinder(a *eval.Args) func(*eval.Eval, space.Member) space.Member {
	if a.Nodes[1].Type == eval.Level {
		level := a.Level(1)
		return func(e *eval.Eval, m space.Member) space.Member {
			l := level(e)
			requireLevelOf(l, m.Hierarchy)
			return a.Guard(e).Above(m, m.Ancestor(l))
		}
	}
	distance := a.Int(1, 0)
	return func(e *eval.Eval, m space.Member) space.Member {
		n := distance(e)
		if n < 0 {
			return space.Member{}
		}
		for ; n > 0 && !m.IsNull(); n-- {
			m = a.Guard(e).Above(m, m.Parent())
		}
		return m
	}
}

func linkMember(a *eval.Args) eval.MemberExpr {
	hierarchy := a.Hierarchy(1)
	return step(func(e *eval.Eval, m space.Member) space.Member {
		h := hierarchy(e)
		if h.IsMeasures() || m.IsCalculated() || m.Hierarchy.IsMeasures() {
			return space.Member{}
		}
		keysOf := func(m space.Member) (keys []string) {
			for _, part := range e.Reader.Keys(m) {
				keys = append(keys, part.String())
			}
			return keys
		}
		linked := h.Top()
		for _, above := range slices.Backward(lineage(m.Base())) {
			if keys := keysOf(above); keys != nil && !linked.IsNull() {
				linked = e.Reader.ChildByKeys(linked, keys)
			}
		}
		for _, t := range h.Tiers { // the same attribute may lie under other levels
			if linked.IsNull() && strings.EqualFold(t.Level.Name, m.Level.Name) {
				linked = e.Reader.FindByKeys(t, keysOf(m.Base()))
			}
		}
		if linked == h.Top() && !h.HasAll {
			return space.Member{}
		}
		return a.Guard(e).Found(linked, h)
	})(a)
}

func root(a *eval.Args) eval.TupleExpr {
	return func(e *eval.Eval) space.Tuple {
		dimensions := e.Cube.Dimensions
		if a.Has(0) && a.Nodes[0].Type == eval.Dimension {
			dimensions = []*space.Dimension{a.Dimension(0)(e)}
		} else if a.Has(0) {
			named := a.Tuple(0)(e)
			dimensions = slices.DeleteFunc(slices.Clone(dimensions), func(d *space.Dimension) bool {
				return !slices.ContainsFunc(named, func(m space.Member) bool { return m.Hierarchy.Dimension == d })
			})
		}
		var tuple space.Tuple
		for _, d := range dimensions {
			for _, h := range d.Hierarchies {
				if h.HasAll {
					tuple = append(tuple, h.Top())
				} else if m := e.Default(h); !h.IsMeasures() && !m.IsNull() {
					tuple = append(tuple, m)
				}
			}
		}
		return tuple
	}
}

func memberTest(a *eval.Args, holds func(*eval.Eval, space.Member) bool) eval.ScalarExpr {
	member := a.Member(0)
	return func(e *eval.Eval) scalar.Value {
		m := member(e)
		return scalar.Bool(!m.IsNull() && holds(e, m))
	}
}

func relation(holds func(x, y space.Member) bool) func(*eval.Args) eval.ScalarExpr {
	return identity((*eval.Args).Member, func(x, y space.Member) bool { return !x.IsNull() && !y.IsNull() && holds(x, y) })
}

func height(e *eval.Eval, m space.Member) int {
	e.Step(1)
	most := 0
	for child := range m.Children().Members() {
		most = max(most, 1+height(e, child))
	}
	return most
}
