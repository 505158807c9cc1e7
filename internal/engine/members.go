package engine

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Members lists members.
func (s *Session) Members(ctx context.Context, snap olap.Snapshot, q olap.MemberQuery) (members []*olap.Member, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, asItIs(snap), nil)
	defer c.end()
	r := c.open(calcs.Named(q.Cube), nil)
	l := &lister{run: r, search: r.newSearch(q), skip: min(max(q.Offset, 0), anyLength), wanted: anyLength}
	if q.Limit > 0 {
		l.wanted = min(q.Limit, anyLength)
	}
	described := newDescriber(r)
	for page := range l.pages(q) {
		r.Reader.WantLabels(r.Admit(page))
		members = slices.Grow(members, page.Len())
		for m := range page.Members() {
			r.Check()
			member := described.anew(m)
			members = append(members, member)
			if q.Properties {
				described.addProperties(member, m, ownProperties(m))
			}
		}
		if l.wanted == 0 {
			break
		}
	}
	return members, nil
}

func ownProperties(m space.Member) []string {
	names := []string{"MEMBER_KEY"}
	if m.Stored != nil {
		for _, p := range m.Stored.Properties {
			names = append(names, p.Name)
		}
	}
	return names
}

// anyLength is more members than a list has, and can be doubled.
const anyLength = math.MaxInt / 2

// lister cuts one page out of lists of members that follow one another.
type lister struct {
	*run
	search       *nameSearch // or nil
	skip, wanted int         // the members that are still to be passed over, and to be taken
}

// advance returns the positions that the page has in the next list, of some length.
func (l *lister) advance(length int) (from, to int) {
	from = min(l.skip, length)
	to = from + min(l.wanted, length-from)
	l.skip -= from
	l.wanted -= to - from
	return from, to
}

// pages yields the page of a query, one hierarchy at a time.
func (l *lister) pages(q olap.MemberQuery) iter.Seq[space.Set] {
	hierarchies := l.Cube.Hierarchies
	if q.Of != "" {
		x, err := mdxparse.ParseExpr(q.Of)
		name, ok := x.(*syntax.Name)
		if err != nil {
			fault.Abort(err)
		} else if !ok {
			fault.At(x.Pos(), olap.ErrType, "%s is not the name of a hierarchy, a level or a member", q.Of)
		}
		switch object := l.binder.Resolve(name); {
		case object.Type == eval.Level:
			return slices.Values([]space.Set{l.ofLevel(object.Level)})
		case object.Type == eval.Member:
			return slices.Values([]space.Set{l.ofSet(l.relatives(object.Member, cmp.Or(q.Relatives, olap.Self)))})
		case object.Hierarchy != nil:
			hierarchies = object.Hierarchy.Shape()
		case object.Dimension.Main() != nil:
			hierarchies = object.Dimension.Main().Shape()
		default:
			hierarchies = object.Dimension.Hierarchies
		}
	}
	return func(yield func(space.Set) bool) {
		for _, h := range hierarchies {
			if !yield(l.ofHierarchy(h)) {
				return
			}
		}
	}
}

// A subcube may hide any member, so under one a list is written out before it is cut.
func (l *lister) inSubcube() bool { return len(l.restrictions) > 0 }

func (l *lister) ofLevel(level *space.Level) space.Set {
	if l.inSubcube() || level.Tiers[0].Kind != space.StoredTier {
		return l.ofSet(funcs.AllOfLevel(l.Eval, level))
	}
	calculated := slices.Clone(l.binder.Calculated(level.Hierarchy))
	return l.ofTiers(level.Hierarchy, level.Tiers, slices.DeleteFunc(calculated, func(m space.Member) bool { return m.Level != level }))
}

func (l *lister) ofHierarchy(h *space.Hierarchy) space.Set {
	if l.inSubcube() || h.IsMeasures() {
		return l.ofSet(funcs.AllMembers(l.Eval, h))
	}
	var others []space.Member
	if h.HasAll {
		others = append(others, h.Top())
	}
	return l.ofTiers(h, h.Tiers, append(others, l.binder.Calculated(h)...))
}

func (l *lister) ofSet(listed space.Set) (set space.Set) {
	l.Settle(func() { set = l.Visible(listed, eval.OnAxis) })
	if l.search != nil {
		set = set.Keep(l, func(t space.Tuple) bool { return l.search.matches(t[0]) })
	}
	from, to := l.advance(set.Len())
	return set.Slice(l, from, to)
}

// ofTiers lists consecutive stored tiers, with a few other members in their places among them.
//
// With 2 others, position 100 of the list holds one of them or the stored member 98, 99 or 100.
// So the others are sorted in among the stored members from 98 on, and the page starts 2 into that.
func (l *lister) ofTiers(h *space.Hierarchy, tiers []*space.Tier, others []space.Member) space.Set {
	var matches []olap.Set
	if l.search != nil {
		matches = l.search.inTiers(tiers, l.skip+l.wanted)
		others = slices.DeleteFunc(others, func(m space.Member) bool { return !l.search.matches(m) })
	}
	tree := make(memberTree, len(tiers))
	for i, t := range tiers {
		members := olap.SetOfRanges(olap.Range{Hi: t.Count})
		if l.search != nil {
			members = matches[i]
		}
		tree[i] = newTreeTier(t, members.Minus(t.Stored.Placeholders))
	}
	from, to := l.advance(tree.len() + len(others))
	l.AdmitSize(to-from, 1)
	start := max(from-len(others), 0)
	near := space.List(h.Shape(), tree.appendPage(l, slices.Grow(others, to-start), start, min(to, tree.len())))
	if len(others) > 0 {
		near = near.Hierarchize(l, false)
	}
	return near.Slice(l, from-start, to-start)
}

func (r *run) relatives(m space.Member, wanted olap.Relatives) space.Set {
	if m.IsNull() {
		return space.Set{}
	}
	calculated := r.binder.Calculated(m.Hierarchy)
	if wanted == olap.Children && len(calculated) == 0 {
		return m.Children()
	}
	var found []space.Member
	add := func(relation olap.Relatives, stored func() space.Set, related func(space.Member) bool) {
		if wanted&relation != 0 {
			found = r.Admit(stored()).AppendTo(r, found)
			found = append(found, slices.DeleteFunc(slices.Clone(calculated), func(c space.Member) bool { return !related(c) })...)
		}
	}
	add(olap.Children, m.Children, func(c space.Member) bool { return c.Parent() == m })
	add(olap.Siblings, m.Siblings, func(c space.Member) bool { return c.Parent() == m.Parent() })
	add(olap.Descendants, func() space.Set { return space.Subtrees(space.Single(m)) }, m.Contains)
	found = slices.DeleteFunc(found, func(other space.Member) bool { return other == m })
	if wanted&olap.Self != 0 {
		found = append(found, m)
	}
	listed := func(above space.Member) bool {
		return wanted&olap.Ancestors != 0 || wanted&olap.Parent != 0 && above == m.Parent()
	}
	for above := m.Parent(); !above.IsNull() && listed(above); above = above.Parent() {
		found = append(found, above)
	}
	return space.List(m.Hierarchy.Shape(), found).Distinct(r).Hierarchize(r, false)
}
