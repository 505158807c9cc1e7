package funcs

import (
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func descents() []*eval.Func {
	const flags = " SELF|AFTER|BEFORE|BEFORE_AND_AFTER|SELF_AND_AFTER|SELF_AND_BEFORE|SELF_BEFORE_AFTER|LEAVES?"
	return []*eval.Func{
		call("Descendants", "set distance?"+flags, descendants, expands, spreads(eval.EachPeriod), down,
			doc("Gives the members some generations below each member. With no distance it gives the member and all below it.",
				"Descendants([Geo].[All Geo], 1, SELF_AND_BEFORE)", "{All Geo, France, Italy, Norway}")),
		call("Descendants", "set level"+flags, descendants, expands, spreads(eval.EachPeriod), down,
			doc("Gives the members at a level below each member. "+
				"A flag adds or picks those before and after that level, or the leaves down to it.",
				"Descendants([Time].[2025], [Time].[Month])", "{Jan25, Feb25, Mar25}")),
		call("Ascendants", "member", ofMember(func(_ *eval.Eval, m space.Member) space.Set {
			return space.List(m.Hierarchy.Shape(), lineage(m))
		}), spreads(eval.EachPeriod), down,
			doc("Gives a member and its ancestors, from the bottom up.", "Ascendants([Geo].[Rome])", "{Rome, Italy, All Geo}")),
		call("Ancestors", "member distance", ancestors, spreads(eval.CommonPeriod),
			doc("Gives the ancestor some generations up, as a set.", "Ancestors([Geo].[Rome], 1)", "{Italy}")),
		call("Ancestors", "member level", ancestors, spreads(eval.CommonPeriod),
			doc("Gives the ancestor at a level, as a set.", "Ancestors([Geo].[Rome], [Geo].[Country])", "{Italy}")),
	}
}

func lineage(m space.Member) []space.Member {
	var members []space.Member
	for ; !m.IsNull(); m = m.Parent() {
		members = append(members, m)
	}
	return members
}

func ancestors(a *eval.Args) eval.SetExpr {
	find := ancestorFinder(a)
	return ofMember(func(e *eval.Eval, m space.Member) space.Set {
		top := find(e, m)
		switch {
		case top.IsNull():
			return space.EmptySet(m.Hierarchy.Shape())
		case e.Cube.Rules.SingleAncestor:
			return space.Single(top)
		}
		for a.Nodes[1].Type == eval.Level && !top.Parent().IsNull() && top.Parent().Level == top.Level {
			top = top.Parent()
		}
		return space.List(m.Hierarchy.Shape(), lineage(m)[1:m.Generation()-top.Generation()+1])
	})(a)
}

// requireLevelOf fails the cell unless a level is in a member's hierarchy.
func requireLevelOf(l *space.Level, h *space.Hierarchy) {
	if l != nil && l.Hierarchy != h {
		fault.At(olap.Span{}, olap.ErrType, "the level %s is not in the member's hierarchy, %s", l.UniqueName, h.UniqueName)
	}
}

// descent picks members by where they lie against a level or a distance.
type descent struct {
	level                       *space.Level // or nil, to go by distance
	distance                    int
	before, self, after, leaves bool
}

func descendants(a *eval.Args) eval.SetExpr {
	flag := a.Flag(2)
	if flag == "" && a.Has(1) {
		flag = "SELF"
	} else if flag == "" {
		flag = "SELF_BEFORE_AFTER"
	}
	if a.Has(1) && a.Nodes[1].Type == eval.Level {
		space.CommonShape(a.Shape(0), a.Shape(1))
	}
	set := membersOnly(a, 0, "Descendants")
	how := descent{
		before: strings.Contains(flag, "BEFORE"),
		self:   strings.Contains(flag, "SELF"),
		after:  strings.Contains(flag, "AFTER"),
		leaves: flag == "LEAVES",
	}
	return func(e *eval.Eval) space.Set {
		s := set(e)
		d := how
		switch {
		case s.Len() == 0:
			return s
		case a.Has(1) && a.Nodes[1].Type == eval.Level:
			if d.level = a.Level(1)(e); d.level == nil {
				return space.EmptySet(s.Hierarchies())
			}
			requireLevelOf(d.level, s.Hierarchies()[0])
		case a.Has(1):
			d.distance = a.Scalar(1)(e).Int()
		}
		if d.leaves && (!a.Has(1) || d.distance < 0) {
			d.distance = math.MaxInt
		} else if d.leaves && !e.Cube.Rules.LeavesWithin {
			d.distance++
		}
		all := builder{shape: s.Hierarchies()}
		for m := range s.Members() {
			e.Check()
			if m.Kind > space.StoredTier {
				all.add(e, d.from(e, m))
				continue
			}
			a.Guard(e).Below(m, d.depth(m))
			all.add(e, d.exposed(e, a, m))
		}
		if s.Len() > 1 {
			return all.set().Distinct(e)
		}
		return all.set()
	}
}

// depth returns how far down the descent goes from a member.
func (d *descent) depth(m space.Member) int {
	switch {
	case d.after:
		return eval.Bottom
	case d.level != nil:
		return d.level.Tiers[len(d.level.Tiers)-1].Depth
	}
	return m.Depth + min(d.distance, eval.Bottom)
}

// exposed is from, with the placeholders that the region of an assignment has too.
func (d *descent) exposed(e *eval.Eval, a *eval.Args, m space.Member) space.Set {
	found := d.from(e, m)
	if a.Reach != eval.InRegion {
		return found
	}
	bound := *d
	bound.after = false
	depth := bound.depth(m)
	tiers := slices.DeleteFunc(slices.Clone(m.Hierarchy.Tiers), func(t *space.Tier) bool {
		wanted := t.Depth < depth && d.before || t.Depth == depth && d.self || t.Depth > depth && d.after || t.Depth <= depth && d.leaves
		return !wanted
	})
	found = withPlaceholders(e, a, found, m, tiers)
	if d.leaves {
		return found.Keep(e, isLeaf)
	}
	return found
}

func (d *descent) from(e *eval.Eval, m space.Member) space.Set {
	if l := d.level; l != nil && d.self && !d.before && !d.after && len(l.Tiers) == 1 && m.Level != l {
		return l.Tiers[0].Visible(m.Under(l.Tiers[0]))
	}
	return space.List(m.Hierarchy.Shape(), d.walk(e, nil, m, 0, false))
}

func (d *descent) walk(e *eval.Eval, found []space.Member, m space.Member, generation int, passed bool) []space.Member {
	e.Step(1)
	offset := generation - d.distance
	if passed {
		offset = 1
	} else if d.level != nil {
		offset = m.Level.Number - d.level.Number
	}
	if offset < 0 && d.before || offset == 0 && d.self || offset > 0 && d.after && (d.self || m.Level != d.level) ||
		offset <= 0 && d.leaves && m.IsLeaf() {
		e.AdmitSize(len(found)+1, 1)
		found = append(found, m)
	}
	if offset < 0 || d.after || d.leaves && offset == 0 && d.level != nil {
		for child := range m.Children().Members() {
			found = d.walk(e, found, child, generation+1, offset >= 0 && !d.leaves)
		}
	}
	return found
}
