package space

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Up returns the member directly above m, be it a placeholder or the top of a
// hierarchy with no All member.
func (m Member) Up() Member {
	switch m = m.Base(); {
	case m.IsNull():
		return m
	case m.Calculated != nil:
		return m.Calculated.Parent
	case m.above == nil:
		return Member{}
	case m.above.Kind == TopTier:
		return Member{Tier: m.above}
	}
	return Member{m.above, m.above.Stored.ParentOf(m.Ordinal)}
}

// Parent returns the nearest visible member above m.
func (m Member) Parent() Member {
	for m = m.Up(); !m.IsNull() && m.IsPlaceholder(); {
		m = m.Up()
	}
	if m.IsNull() || m.Kind == TopTier && !m.Hierarchy.HasAll {
		return Member{}
	}
	return m
}

// Generation returns the number of m's visible ancestors.
func (m Member) Generation() int {
	n := 0
	for m = m.Parent(); !m.IsNull(); m = m.Parent() {
		n++
	}
	return n
}

// AncestorAt returns the member of t that m lies under or is, placeholder or not.
func (m Member) AncestorAt(t *Tier) Member {
	for m = m.Base(); !m.IsNull() && m.Tier != t; {
		m = m.Up()
	}
	return m
}

// Ancestor returns the visible member of a level that m lies under or is.
func (m Member) Ancestor(l *Level) Member {
	for !m.IsNull() && m.Level != l {
		m = m.Parent()
	}
	return m
}

// Under returns the members of t that lie under m, or m itself if it is in t.
func (m Member) Under(t *Tier) olap.Range {
	m = m.Base()
	r := olap.Range{Lo: m.Ordinal, Hi: m.Ordinal + 1}
	for at := m.Tier; at != t; at = at.below {
		switch {
		case at.below == nil:
			return olap.Range{}
		case at.Kind == TopTier:
			r = olap.Range{Hi: at.below.Count}
		default:
			r = olap.Range{Lo: at.Stored.FirstChild[r.Lo], Hi: at.Stored.FirstChild[r.Hi]}
		}
	}
	return r
}

// Contains reports whether other is m or lies under it.
func (m Member) Contains(other Member) bool {
	m = m.Base()
	other = other.Base()
	switch {
	case m.IsNull() || other.IsNull() || m.Hierarchy != other.Hierarchy:
		return false
	case m == other:
		return true
	case other.Calculated != nil:
		return m.Contains(other.Calculated.Parent)
	}
	r := m.Under(other.Tier)
	return r.Lo <= other.Ordinal && other.Ordinal < r.Hi
}

// Below returns the members directly below m, placeholders included.
func (m Member) Below() Set {
	if m = m.Base(); m.IsNull() {
		return Set{}
	} else if m.below == nil {
		return EmptySet(m.Hierarchy.self)
	}
	return Run(m.below, m.Under(m.below))
}

// Children returns the visible stored members whose parent is m.
func (m Member) Children() Set {
	below := m.Below()
	if t, r, ok := below.AsRun(); !ok || !t.Stored.Placeholders.Overlaps(r) {
		return below
	}
	var children []Member
	for child := range below.Members() {
		if child.IsPlaceholder() {
			children = slices.AppendSeq(children, child.Children().Members())
		} else {
			children = append(children, child)
		}
	}
	return List(m.Hierarchy.self, children)
}

// IsLeaf reports whether m has no visible children.
func (m Member) IsLeaf() bool { return m.Children().Len() == 0 }

// Roots returns the visible stored members that have no parent.
func (h *Hierarchy) Roots() Set {
	switch {
	case h.IsMeasures():
		return Run(h.Tiers[0], olap.Range{Hi: h.Tiers[0].Count})
	case h.HasAll:
		return Single(h.Top())
	}
	return h.Top().Children()
}

// Siblings returns the stored members that share m's parent.
func (m Member) Siblings() Set {
	if m.IsNull() {
		return Set{}
	} else if parent := m.Parent(); !parent.IsNull() {
		return parent.Children()
	}
	return m.Hierarchy.Roots()
}

// DataMember returns the member that holds m's own facts, which for all but the
// inner members of a parent-child hierarchy is m itself.
func (m Member) DataMember() Member {
	if below := m.Below(); below.Len() > 0 && below.Member(0, 0).IsData() {
		return below.Member(0, 0)
	}
	return m
}

// Lead returns the visible stored member n places after m at its depth.
func (m Member) Lead(n int) Member {
	if m = m.Base(); m.IsNull() || n == 0 {
		return m
	}
	at := int(m.Ordinal) + n
	if m.Stored != nil && len(m.Stored.Placeholders) > 0 {
		step := cmp.Compare(n, 0)
		for at = int(m.Ordinal); n != 0 && at >= 0 && at < int(m.Count); {
			if at += step; !m.Stored.Placeholders.Has(uint32(at)) {
				n -= step
			}
		}
	}
	if at < 0 || at >= int(m.Count) {
		return Member{}
	}
	return Member{m.Tier, uint32(at)}
}

// Visible returns the members of t in a range, without placeholders.
func (t *Tier) Visible(r olap.Range) Set {
	if t.Stored == nil || !t.Stored.Placeholders.Overlaps(r) {
		return Run(t, r)
	}
	return t.SetOf(olap.Set{r}.Minus(t.Stored.Placeholders))
}

// SetOf returns some members of t, in order.
func (t *Tier) SetOf(ordinals olap.Set) Set {
	if len(ordinals) == 1 {
		return Run(t, ordinals[0])
	}
	members := make([]Member, 0, ordinals.Len())
	for ordinal := range ordinals.All() {
		members = append(members, Member{t, ordinal})
	}
	return List(t.Hierarchy.self, members)
}

// Members returns the level's visible stored members, in natural order.
func (l *Level) Members() Set {
	if len(l.Tiers) > 1 {
		return Subtrees(l.Hierarchy.Top().Children())
	}
	return l.Tiers[0].Visible(olap.Range{Hi: l.Tiers[0].Count})
}

// Size returns the number of the hierarchy's stored members, visible or not.
func (h *Hierarchy) Size() (n int) {
	for _, t := range h.Tiers {
		n += int(t.Count)
	}
	return n
}

// Subtrees returns some members of one hierarchy and their visible descendants, in natural order.
func Subtrees(roots Set) Set {
	if roots.n == 0 {
		return roots
	}
	return List(roots.shape, appendSubtrees(nil, roots))
}

func appendSubtrees(members []Member, roots Set) []Member {
	if t, _, ok := roots.AsRun(); ok && t.below == nil && t.Calculated == nil {
		return slices.AppendSeq(slices.Grow(members, roots.Len()), roots.Members())
	}
	for m := range roots.Members() {
		members = appendSubtrees(append(members, m), m.Children())
	}
	return members
}

// Compare orders two members of a hierarchy naturally: a parent before its
// children, or after them if post is set, and calculated members after their
// stored siblings. Measures go as the cube lists them.
func Compare(a, b Member, post bool) int {
	a = a.Base()
	b = b.Base()
	switch {
	case a.Hierarchy.IsMeasures():
		return cmp.Or(a.placeAmongMeasures()-b.placeAmongMeasures(), compareSiblings(a, b))
	case a.Tier == b.Tier:
		return cmp.Compare(a.Ordinal, b.Ordinal)
	case a.Depth > b.Depth:
		return -Compare(b, a, post)
	case a.Calculated != nil || b.Calculated != nil:
		return compareCalculated(a, b, post)
	}
	r := a.Under(b.Tier)
	if b.Ordinal < r.Lo || post && b.Ordinal < r.Hi {
		return 1
	}
	return -1
}

// compareCalculated climbs to the two ancestors that are siblings. Member a is
// no deeper than b.
func compareCalculated(a, b Member, post bool) int {
	for b.Depth > a.Depth {
		if b = b.climb(); b == a && post {
			return 1
		} else if b == a {
			return -1
		}
	}
	for a.climb() != b.climb() {
		a = a.climb()
		b = b.climb()
	}
	return compareSiblings(a, b)
}

func compareSiblings(a, b Member) int {
	byName := 0
	if x, y := a.Calculated, b.Calculated; x != nil && y != nil && x.Local && y.Local && !a.Hierarchy.Cube.Rules.DefinitionOrder {
		byName = strings.Compare(strings.ToLower(x.Name), strings.ToLower(y.Name))
	}
	return cmp.Or(byName, cmp.Compare(a.ID, b.ID), cmp.Compare(a.Ordinal, b.Ordinal))
}

// placeAmongMeasures returns a measure's index in the cube's MeasureOrder, or that list's length.
func (m Member) placeAmongMeasures() int {
	order := m.Hierarchy.Cube.MeasureOrder
	var name string
	switch {
	case m.Kind == MeasureTier:
		name = m.Measure().Name
	case m.Calculated != nil && !m.Calculated.Local:
		name = m.Calculated.Name
	default:
		return len(order)
	}
	i := slices.Index(order, name)
	if i < 0 {
		return len(order)
	}
	return i
}

// climb is Up, with parentless calculated members beside the stored roots.
func (m Member) climb() Member {
	if up := m.Up(); !up.IsNull() || m.Depth < 0 {
		return up
	}
	return m.Hierarchy.Top()
}

// Position returns where a member stands in a set of members, or -1.
func (s Set) Position(m Member) int {
	m = m.Base()
	if t, r, ok := s.AsRun(); ok && t == m.Tier && r.Lo <= m.Ordinal && m.Ordinal < r.Hi {
		return int(m.Ordinal - r.Lo)
	}
	for i := range s.Len() {
		if s.Member(i, 0).Base() == m {
			return i
		}
	}
	return -1
}
