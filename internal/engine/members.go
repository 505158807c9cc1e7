package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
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
	matches := r.matcher(q)
	described := newDescriber(r)
	for set := range r.listed(q) {
		listed := set
		r.Settle(func() { set = r.Visible(listed, eval.OnAxis) })
		if q.Search != "" {
			set = set.Keep(r, func(t space.Tuple) bool {
				r.Step(1)
				return matches(t[0])
			})
		}
		end := set.Len()
		if q.Limit > 0 {
			end = min(end, max(0, q.Offset)+min(end, q.Limit-len(members)))
		}
		page := r.Admit(set.Slice(r, q.Offset, end))
		q.Offset = max(0, q.Offset-set.Len())
		r.Reader.WantLabels(page)
		for m := range page.Members() {
			r.Check()
			member := described.member(m)
			members = append(members, member)
			if q.Properties {
				described.addProperties(member, m, ownProperties(m))
			}
		}
		if q.Limit > 0 && len(members) == q.Limit {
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

// matcher returns the test of a query's search. The source searches a large
// level, so that its names need not be read, or sent by a server.
func (r *run) matcher(q olap.MemberQuery) func(space.Member) bool {
	fold := func(text string) string { return strings.ToLower(string(suggest.AppendUnaccented(nil, text))) }
	wanted := fold(q.Search)
	holds := strings.Contains
	match := olap.Contains
	if q.Prefix {
		holds = strings.HasPrefix
		match = olap.StartsWith
	}
	found := map[*space.Tier]olap.Set{}
	return func(m space.Member) bool {
		if m.Kind != space.StoredTier || m.Count <= olap.PageSize {
			return holds(fold(r.Reader.Name(m)), wanted)
		}
		ordinals, searched := found[m.Tier]
		if !searched {
			search := olap.Search{Level: m.StoredID, Field: olap.NameField, Within: olap.Range{Hi: m.Count}, Match: match, Text: q.Search}
			ordinals = r.Reader.Read(r.Cube, olap.Batch{Searches: []olap.Search{search}}).Found[0]
			found[m.Tier] = ordinals
		}
		return ordinals.Has(m.Ordinal)
	}
}

// listed yields the members that a query names, one hierarchy at a time.
func (r *run) listed(q olap.MemberQuery) iter.Seq[space.Set] {
	hierarchies := r.Cube.Hierarchies
	if q.Of != "" {
		x, err := mdxparse.ParseExpr(q.Of)
		name, ok := x.(*syntax.Name)
		if err != nil {
			fault.Abort(err)
		} else if !ok {
			fault.At(x.Pos(), olap.ErrType, "%s is not the name of a hierarchy, a level or a member", q.Of)
		}
		switch object := r.binder.Resolve(name); {
		case object.Type == eval.Level:
			return slices.Values([]space.Set{funcs.AllOfLevel(r.Eval, object.Level)})
		case object.Type == eval.Member:
			return slices.Values([]space.Set{r.relatives(object.Member, cmp.Or(q.Relatives, olap.Self))})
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
			if !yield(funcs.AllMembers(r.Eval, h)) {
				return
			}
		}
	}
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
