package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Object is a dimension, a hierarchy, a level or a member, with what it lies in.
type Object struct {
	Type      eval.Type
	Dimension *space.Dimension
	Hierarchy *space.Hierarchy // nil for a dimension
	Level     *space.Level     // for a level alone
	Member    space.Member     // null where a missing member is ignored
}

func hierarchyObject(h *space.Hierarchy) Object {
	return Object{Type: eval.Hierarchy, Dimension: h.Dimension, Hierarchy: h}
}

func memberObject(m space.Member) (Object, bool) {
	if m.IsNull() {
		return Object{}, false
	}
	return Object{Type: eval.Member, Dimension: m.Hierarchy.Dimension, Hierarchy: m.Hierarchy, Member: m}, true
}

// hierarchy returns the hierarchy that o stands for or lies in, or nil if that is ambiguous.
func (o Object) hierarchy() *space.Hierarchy {
	if o.Type == eval.Dimension {
		return o.Dimension.Main()
	}
	return o.Hierarchy
}

// structure finds a dimension or a hierarchy by its name alone.
func (b *Binder) structure(s syntax.Segment) (Object, bool) {
	for _, d := range b.e.Cube.Dimensions {
		if strings.EqualFold(d.Name, s.Text) {
			return Object{Type: eval.Dimension, Dimension: d}, true
		}
	}
	for _, h := range b.e.Cube.Hierarchies[1:] {
		if strings.EqualFold(h.Name, s.Text) ||
			strings.Contains(s.Text, ".") && strings.EqualFold(h.Dimension.Name+"."+h.Stored.Name, s.Text) {
			return hierarchyObject(h), true
		}
	}
	return Object{}, false
}

// first finds what the first segment of a name is.
func (b *Binder) first(s syntax.Segment) (Object, bool) {
	if o, ok := b.structure(s); ok {
		return o, true
	}
	if o, ok := memberObject(b.measure(s)); ok {
		return o, true
	}
	return b.among(b.e.Cube.Hierarchies, s)
}

// among finds a level, or else a member, of any of some hierarchies.
func (b *Binder) among(hierarchies []*space.Hierarchy, s syntax.Segment) (Object, bool) {
	for _, h := range hierarchies {
		if o, ok := levelNamed(h, s); ok {
			return o, true
		}
	}
	for _, find := range []func(*space.Hierarchy, syntax.Segment) space.Member{b.root, b.anywhere} {
		for _, h := range hierarchies {
			if o, ok := memberObject(find(h, s)); ok {
				return o, true
			}
		}
	}
	return Object{}, false
}

func levelNamed(h *space.Hierarchy, s syntax.Segment) (Object, bool) {
	for _, l := range h.Levels {
		if strings.EqualFold(l.Name, s.Text) {
			return Object{Type: eval.Level, Dimension: h.Dimension, Hierarchy: h, Level: l}, true
		}
	}
	return Object{}, false
}

// step finds what a segment names inside an object.
func (b *Binder) step(o Object, s syntax.Segment) (Object, bool) {
	switch o.Type {
	case eval.Dimension:
		return b.inDimension(o.Dimension, s)
	case eval.Hierarchy:
		return b.among(o.Hierarchy.Shape(), s)
	case eval.Level:
		if found, ok := memberObject(b.inLevel(o.Level, s)); ok || !strings.EqualFold(o.Level.Name, o.Hierarchy.Name) {
			return found, ok
		}
		return b.among(o.Hierarchy.Shape(), s) // the same name may have meant the hierarchy
	default:
		if o.Member.IsNull() {
			return o, true
		}
		return memberObject(b.child(o.Member, s))
	}
}

func (b *Binder) inDimension(d *space.Dimension, s syntax.Segment) (Object, bool) {
	for _, h := range d.Hierarchies {
		if h.Stored == nil || !strings.EqualFold(h.Stored.Name, s.Text) && !strings.EqualFold(h.Name, s.Text) {
			continue
		}
		if h.UniqueName == d.UniqueName { // then [D].[X] is the unique name of a level or a root
			if o, ok := levelNamed(h, s); ok {
				return o, true
			} else if o, ok := memberObject(b.root(h, s)); ok {
				return o, true
			}
		}
		return hierarchyObject(h), true
	}
	if main := d.Main(); main != nil {
		if o, ok := b.among(main.Shape(), s); ok || len(d.Hierarchies) == 1 || !b.e.Cube.Rules.NestedNames {
			return o, ok
		}
	}
	if o, ok := b.among(d.Hierarchies, s); ok || d.Stored != nil || !strings.EqualFold(s.Text, d.Name) {
		return o, ok
	}
	return hierarchyObject(d.Hierarchies[0]), true
}

// calculated returns the latest calculated member in sight that has a name and passes a test.
func (b *Binder) calculated(s syntax.Segment, test func(space.Member) bool) space.Member {
	for _, c := range slices.Backward(b.byName[strings.ToLower(s.Text)]) {
		if c.Scope <= b.scope && test(c.Member) {
			return c.Member
		}
	}
	return space.Member{}
}

func (b *Binder) measure(s syntax.Segment) space.Member {
	if m := b.calculated(s, func(m space.Member) bool { return m.Hierarchy.IsMeasures() }); !m.IsNull() {
		return m
	}
	name := s.Text
	if s.Kind == syntax.Key {
		name = s.Keys[0]
	}
	for i := range b.e.Cube.Measures {
		if m := b.e.Cube.Measure(i); strings.EqualFold(m.Measure().Name, name) {
			return m
		}
	}
	return space.Member{}
}

// root finds a member whose unique name is the hierarchy's and one segment.
func (b *Binder) root(h *space.Hierarchy, s syntax.Segment) space.Member {
	if h.IsMeasures() {
		return b.measure(s)
	}
	if m := b.calculated(s, func(m space.Member) bool { return m.Hierarchy == h && m.Up().IsNull() }); !m.IsNull() {
		return m
	}
	if h.HasAll && strings.EqualFold(h.Stored.AllName, s.Text) {
		return h.Top()
	}
	return b.child(h.Top(), s)
}

// anywhere finds a member at any depth.
func (b *Binder) anywhere(h *space.Hierarchy, s syntax.Segment) space.Member {
	if h.IsMeasures() {
		return space.Member{}
	}
	if h.HasAll && strings.EqualFold(s.Text, "All") {
		return h.Top()
	}
	if m := b.calculated(s, func(m space.Member) bool { return m.Hierarchy == h }); !m.IsNull() {
		return m
	}
	tiers := h.Tiers
	if s.Kind == syntax.Key && !h.Stored.ParentChild {
		tiers = slices.Clone(tiers)
		slices.Reverse(tiers)
	}
	return b.inTiers(tiers, s)
}

func (b *Binder) inLevel(l *space.Level, s syntax.Segment) space.Member {
	if m := b.calculated(s, func(m space.Member) bool { return m.Level == l }); !m.IsNull() {
		return m
	}
	if l.Tiers[0].Stored == nil {
		if m := b.root(l.Hierarchy, s); !m.IsNull() && m.Level == l {
			return m
		}
		return space.Member{}
	}
	return b.inTiers(l.Tiers, s)
}

func (b *Binder) inTiers(tiers []*space.Tier, s syntax.Segment) (hidden space.Member) {
	for _, t := range tiers {
		var m space.Member
		if s.Kind == syntax.Key {
			m = b.e.Reader.FindByKeys(t, s.Keys)
		} else {
			m = b.e.Reader.Find(t, olap.Range{Hi: t.Count}, olap.NameField, s.Text)
			b.loose = b.loose || t.Lacks() && !t.Hierarchy.Dimension.Stored.Time
		}
		if !m.IsNull() && b.scope != eval.CubeScope && t.Hierarchy.Stored.Cut.Sliced && len(s.Keys) < 2 {
			b.e.RequireOwnName(cmp.Or(s.Keys...) + s.Text)
		}
		if !m.IsNull() && !m.IsPlaceholder() {
			return m
		} else if hidden.IsNull() {
			hidden = m
		}
	}
	return hidden
}

func (b *Binder) child(parent space.Member, s syntax.Segment) space.Member {
	if s.Kind == syntax.Key {
		return b.e.Reader.ChildByKeys(parent, s.Keys)
	}
	if m := b.calculated(s, func(m space.Member) bool { return m.Up() == parent }); !m.IsNull() {
		return m
	}
	return b.e.Reader.Child(parent, olap.NameField, s.Text)
}

// Foresee notes the pages that the names in a tree will need, so that one read fetches them.
func (b *Binder) Foresee(tree syntax.Node) {
	if tree == nil {
		return
	}
	syntax.Walk(tree, func(n syntax.Node) bool {
		b.e.Check()
		switch n := n.(type) {
		case *syntax.Name:
			b.foresee(n.Segments)
		case *syntax.MemberDef:
			b.foresee(n.Name.Segments[:len(n.Name.Segments)-1])
		}
		return true
	})
}

func (b *Binder) foresee(segments []syntax.Segment) {
	const small = 4 * olap.PageSize
	if len(segments) < 2 {
		return
	}
	o, ok := b.structure(segments[0])
	if !ok || o.Dimension.Stored == nil {
		return
	}
	h := o.hierarchy()
	rest := segments[1:]
	for _, named := range o.Dimension.Hierarchies {
		if _, level := levelNamed(named, rest[0]); strings.EqualFold(named.Stored.Name, rest[0].Text) &&
			(!level || named.UniqueName != o.Dimension.UniqueName) {
			h = named
			rest = rest[1:]
			break
		}
	}
	if h == nil || len(rest) == 0 {
		return
	}
	tiers := h.Tiers
	if l, ok := levelNamed(h, rest[0]); ok {
		tiers = tiers[max(l.Level.Tiers[0].Depth, 0):]
		rest = rest[1:]
	}
	for i, s := range rest {
		if i >= len(tiers) || tiers[i].Count > small || b.isMethod(s) {
			return
		}
		field := olap.NameField
		if s.Kind == syntax.Key {
			field = olap.KeyField
		}
		b.e.Reader.Want(tiers[i], field, olap.Range{Hi: tiers[i].Count})
	}
}
