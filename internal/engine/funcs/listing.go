package funcs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func listings() []*eval.Func {
	return []*eval.Func{
		method("Members", "level", levelMembers,
			doc("Gives a level's members, without calculated ones.", "[Geo].[Country].Members", "{France, Italy, Norway}")),
		method("Members", "hierarchy", everyMember(hierarchyMembers),
			doc("Gives a hierarchy's members in natural order, without calculated ones.",
				"[Product].Members", "{All Product, Coffee, Tea}")),
		method("AllMembers", "level", withFormulas(ofLevel(AllOfLevel)),
			doc("Gives a level's members, with calculated ones.", "[Measures].Levels(0).AllMembers", "{Units, Revenue, Price}")),
		method("AllMembers", "hierarchy", withFormulas(everyMember(AllMembers)),
			doc("Gives a hierarchy's members, with calculated ones.", "[Measures].AllMembers", "{Units, Revenue, Price}")),
		method("Children", "member", children, spreads(eval.EachPeriod), down,
			doc("Gives the members directly below a member.", "[Geo].[France].Children", "{Lyon, Paris}")),
		method("Children", "hierarchy", hierarchyChildren, spreads(eval.EachPeriod), down,
			doc("Gives the children of the current member. An attribute that only follows from another gives all its members.",
				"[Product].Children", "{Coffee, Tea}")),
		method("Siblings", "member", allSiblings, spreads(eval.CommonPeriod),
			doc("Gives the children of a member's parent.", "[Geo].[Rome].Siblings", "{Milan, Rome}")),
		call("AddCalculatedMembers", "set", withFormulas(addCalculated),
			doc("Adds the calculated siblings of a set's members.", "AddCalculatedMembers({[Units]})", "{Units, Price}")),
		call("StripCalculatedMembers", "set", stripCalculated,
			doc("Drops the tuples that have a calculated member.", "StripCalculatedMembers([Measures].AllMembers)", "{Units, Revenue}")),
		call("MeasureGroupMeasures", "name", func(a *eval.Args) eval.SetExpr {
			name := a.Text(0)
			return func(e *eval.Eval) space.Set {
				a.Guard(e).Measures()
				return groupMeasures(e, name(e))
			}
		}, shaped(measuresShape), doc("Gives the measures of a measure group.", `MeasureGroupMeasures("Shop")`, "{Units, Revenue}")),
		call("Leaves", "dimension", leaves, shapeless,
			doc("Gives the lowest members of each hierarchy of a dimension, in the combinations that exist.",
				"Leaves([Product])", "{Coffee, Tea}")),
	}
}

func measuresShape(a *eval.Args) []*space.Hierarchy { return measuresHierarchy(a.Eval).Shape() }

// withFormulas compiles a list that has calculated members too.
func withFormulas(compile func(*eval.Args) eval.SetExpr) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		list := compile(a)
		return func(e *eval.Eval) space.Set {
			a.Guard(e).Calculated()
			return list(e)
		}
	}
}

func levelMembers(a *eval.Args) eval.SetExpr {
	return ofLevel(func(e *eval.Eval, l *space.Level) space.Set { return shown(e, l.Members()) })(a)
}

func ofLevel(list func(*eval.Eval, *space.Level) space.Set) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		level := a.Level(0)
		return func(e *eval.Eval) space.Set {
			l := level(e)
			if l == nil {
				return space.EmptySet(a.Shape(0))
			}
			a.Guard(e).Below(l.Hierarchy.Top(), l.Tiers[len(l.Tiers)-1].Depth)
			return withPlaceholders(e, a, list(e, l), l.Hierarchy.Top(), l.Tiers)
		}
	}
}

func everyMember(list func(*eval.Eval, *space.Hierarchy) space.Set) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		hierarchy := a.Hierarchy(0)
		return func(e *eval.Eval) space.Set {
			h := hierarchy(e)
			a.Guard(e).Below(h.Top(), eval.Bottom)
			return withPlaceholders(e, a, list(e, h), h.Top(), h.Tiers)
		}
	}
}

// withPlaceholders adds, to a list that is the region of an assignment, the
// placeholders of some tiers that lie under a member. Facts lie under those too.
func withPlaceholders(e *eval.Eval, a *eval.Args, s space.Set, under space.Member, tiers []*space.Tier) space.Set {
	if a.Reach != eval.InRegion {
		return s
	}
	all := builder{}
	all.add(e, s)
	for _, t := range tiers {
		if t.Stored != nil && t.Depth > under.Depth {
			all.add(e, t.SetOf(t.Stored.Placeholders.Intersect(olap.SetOfRanges(under.Under(t)))))
		}
	}
	return all.set()
}

func children(a *eval.Args) eval.SetExpr {
	return ofMember(func(e *eval.Eval, m space.Member) space.Set {
		a.Guard(e).Below(m, m.Depth+1)
		return m.Children()
	})(a)
}

func allSiblings(a *eval.Args) eval.SetExpr {
	return ofMember(func(e *eval.Eval, m space.Member) space.Set {
		parent := cmp.Or(m.Parent(), m.Hierarchy.Top())
		a.Guard(e).Below(parent, parent.Depth+1)
		return siblings(e, m)
	})(a)
}

func ofMember(list func(*eval.Eval, space.Member) space.Set) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		member := a.Member(0)
		return func(e *eval.Eval) space.Set {
			if m := member(e); !m.IsNull() {
				return list(e, m)
			}
			return space.EmptySet(a.Shape(0))
		}
	}
}

// shown drops the hidden ones from a set of measures.
func shown(e *eval.Eval, s space.Set) space.Set {
	if s.Len() == 0 || !s.Hierarchies()[0].IsMeasures() || !s.Hierarchies()[0].Cube.Rules.HiddenUnlisted {
		return s
	}
	return s.Keep(e, func(t space.Tuple) bool { return t[0].Kind != space.MeasureTier || !t[0].Measure().Hidden })
}

func hierarchyMembers(e *eval.Eval, h *space.Hierarchy) space.Set {
	e.AdmitSize(h.Size(), 1)
	return shown(e, space.Subtrees(h.Roots()))
}

func hierarchyChildren(a *eval.Args) eval.SetExpr {
	hierarchy := a.Hierarchy(0)
	return func(e *eval.Eval) space.Set {
		h := hierarchy(e)
		m := h.Top()
		if len(h.Tiers) > 1 || !h.HasRelatives() || !e.AtTop(h) {
			m = e.Current(h)
		}
		if m.IsNull() {
			return space.EmptySet(h.Shape())
		}
		a.Guard(e).Below(m, m.Depth+1)
		return m.Children()
	}
}

// AllMembers lists a hierarchy with its calculated members.
func AllMembers(e *eval.Eval, h *space.Hierarchy) space.Set {
	return withCalculated(e, hierarchyMembers(e, h), h, func(space.Member) bool { return true })
}

// AllOfLevel lists a level with its calculated members.
func AllOfLevel(e *eval.Eval, l *space.Level) space.Set {
	return withCalculated(e, shown(e, l.Members()), l.Hierarchy, func(m space.Member) bool { return m.Level == l })
}

// withCalculated merges some calculated members into stored ones that are in natural order.
func withCalculated(e *eval.Eval, stored space.Set, h *space.Hierarchy, wanted func(space.Member) bool) space.Set {
	extra := slices.DeleteFunc(slices.Clone(e.Host.Calculated(h)), func(m space.Member) bool { return !wanted(m) })
	if len(extra) == 0 {
		return stored
	}
	members := append(e.Admit(stored).AppendTo(e, nil), extra...)
	return space.List(h.Shape(), members).Hierarchize(e, false)
}

func siblings(e *eval.Eval, m space.Member) space.Set {
	if m.Hierarchy.IsMeasures() {
		return AllOfLevel(e, m.Level)
	}
	return withCalculated(e, m.Siblings(), m.Hierarchy, func(other space.Member) bool { return other == m })
}

func addCalculated(a *eval.Args) eval.SetExpr {
	set := membersOnly(a, 0, "AddCalculatedMembers")
	return func(e *eval.Eval) space.Set {
		s := set(e)
		if s.Len() == 0 || len(e.Host.Calculated(s.Hierarchies()[0])) == 0 {
			return s
		}
		parents := map[space.Member]bool{}
		levels := map[*space.Level]bool{}
		for m := range s.Members() {
			e.Check()
			parents[m.Parent()] = true
			levels[m.Level] = !e.Cube.Rules.AddsSiblings
		}
		members := s.AppendTo(e, nil)
		for _, m := range e.Host.Calculated(s.Hierarchies()[0]) {
			e.Check()
			if (parents[m.Parent()] || levels[m.Level]) && s.Position(m) < 0 {
				members = append(members, m)
			}
		}
		return space.List(s.Hierarchies(), members)
	}
}

// membersOnly returns a set argument that may have only one hierarchy.
func membersOnly(a *eval.Args, arg int, function string) eval.SetExpr {
	check := func(shape []*space.Hierarchy) {
		if len(shape) > 1 {
			fault.At(olap.Span{}, olap.ErrType,
				"%s needs a set of members, and this has tuples of %s; apply it to each hierarchy before the crossjoin",
				function, space.DescribeShape(shape))
		}
	}
	check(a.Shape(arg))
	set := a.Set(arg)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		check(s.Hierarchies())
		return s
	}
}

func stripCalculated(a *eval.Args) eval.SetExpr {
	set := a.Set(0)
	return func(e *eval.Eval) space.Set {
		return set(e).Keep(e, func(t space.Tuple) bool { return !slices.ContainsFunc(t, space.Member.IsCalculated) })
	}
}

func groupMeasures(e *eval.Eval, name string) space.Set {
	var members []space.Member
	for i := range e.Cube.Measures {
		if m := e.Cube.Measure(i); strings.EqualFold(e.Cube.Schema.Groups[m.Measure().Group].Name, name) {
			members = append(members, m)
		}
	}
	if members == nil {
		fault.At(olap.Span{}, olap.ErrUnknownName, "the cube has no measure group %q", name)
	}
	return space.List(measuresHierarchy(e).Shape(), members)
}

func leaves(a *eval.Args) eval.SetExpr {
	dimension := a.Dimension(0)
	return func(e *eval.Eval) space.Set {
		var factors []space.Set
		for _, h := range dimension(e).Hierarchies {
			a.Guard(e).Below(h.Top(), eval.Bottom)
			members := withPlaceholders(e, a, hierarchyMembers(e, h), h.Top(), h.Tiers)
			factors = append(factors, members.Keep(e, isLeaf))
		}
		return e.Autoexists(space.Cross(factors...))
	}
}

// isLeaf reports whether a member has no children that show or, being a placeholder, none at all.
func isLeaf(t space.Tuple) bool {
	if t[0].IsPlaceholder() {
		return t[0].Below().Len() == 0
	}
	return t[0].IsLeaf()
}
