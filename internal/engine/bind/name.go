package bind

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// name resolves a dotted name: an object of the cube, a set or a word, and then
// any methods.
func (b *Binder) name(x *syntax.Name) *term {
	segments := b.withoutCube(x.Segments)
	t := b.word(x, segments)
	used := 1
	if t == nil {
		var o Object
		o, used = b.path(segments)
		b.observeName(x, len(segments)-used, o)
		t = leaf(olap.Span{Start: x.Span.Start, End: segments[used-1].Span.End}, b.objectNode(o))
	}
	for _, s := range segments[used:] {
		b.e.Check()
		t = b.access(t, s, olap.Span{Start: x.Span.Start, End: s.Span.End})
	}
	return t
}

// withoutCube drops a first segment that names the cube.
func (b *Binder) withoutCube(segments []syntax.Segment) []syntax.Segment {
	first := segments[0]
	if len(segments) == 1 || !first.Is("CURRENTCUBE") && !strings.EqualFold(first.Text, b.e.Cube.Name) {
		return segments
	}
	if b.isMethod(segments[1]) {
		return segments
	}
	if _, ambiguous := b.structure(first); ambiguous {
		if _, ok := b.structure(segments[1]); !ok || strings.EqualFold(first.Text, segments[1].Text) {
			return segments
		}
	}
	return segments[1:]
}

func (b *Binder) isMethod(s syntax.Segment) bool {
	return s.Kind == syntax.Bare && b.library.Forms(s.Text, eval.Method) != nil
}

// word resolves the first of a name's segments, if it is no object of the cube, or returns nil.
func (b *Binder) word(x *syntax.Name, segments []syntax.Segment) *term {
	s := segments[0]
	if s.Is("TRUE") || s.Is("FALSE") {
		return leaf(s.Span, eval.Literal(scalar.Bool(s.Is("TRUE")), strings.ToUpper(s.Text)))
	}
	_, structural := b.structure(s)
	if structural && len(segments) > 1 && (!b.isMethod(segments[1]) || !b.takesSet(segments[1].Text)) {
		return nil
	}
	if alias := b.aliases[strings.ToLower(s.Text)]; alias != nil {
		return aliasTerm(s, alias)
	}
	if set := b.findSet(s.Text); set != nil && (!structural || !set.binding) {
		object := calcs.Object{Kind: calcs.CalculatedObject, Calculation: set.calculation}
		b.observe(b.owner, calcs.Use{Object: object, Name: x, Segments: len(x.Segments) - len(segments) + 1})
		return b.setTerm(s.Span, set)
	}
	if s.Kind != syntax.Bare || structural || !b.measure(s).IsNull() {
		return nil
	}
	forms := slices.DeleteFunc(slices.Clone(b.functions(s.Text)), func(f *eval.Func) bool {
		return len(f.Params) > 0 && !f.Params[0].Optional
	})
	if len(forms) == 0 {
		return nil
	}
	return b.overload(s.Span, forms, nil)
}

func (b *Binder) takesSet(method string) bool {
	forms := b.library.Forms(method, eval.Method)
	return !slices.ContainsFunc(forms, func(f *eval.Func) bool { return f.Params[0].Type == eval.Hierarchy })
}

// access resolves a segment after an expression: a method, a property or a child.
func (b *Binder) access(receiver *term, s syntax.Segment, span olap.Span) *term {
	if b.isMethod(s) {
		return b.overload(span, b.library.Forms(s.Text, eval.Method), []*term{receiver})
	}
	if _, _, ok := b.choose(receiver, eval.Member); !ok {
		unknown(s.Span, "a "+receiver.natural().String()+" has no method "+s.Text, s.Text, b.library.Names(eval.Method), asIs)
	}
	owner := b.build(receiver, eval.Member)
	function := "Child"
	if b.isProperty(owner.Shape, s) {
		function = "Properties"
	} else if s.Kind != syntax.Bracketed {
		unknown(s.Span, "a member has no method or property "+s.String(), s.Text, b.library.Names(eval.Method), asIs)
	}
	text := leaf(s.Span, eval.Literal(scalar.Text(s.Text), syntax.QuoteString(s.Text)))
	return b.overload(span, b.library.Forms(function, eval.Method), []*term{leaf(receiver.span, owner), text})
}

func (b *Binder) isProperty(shape []*space.Hierarchy, s syntax.Segment) bool {
	return space.IsIntrinsic(strings.ToUpper(s.Text)) || slices.ContainsFunc(shape, func(h *space.Hierarchy) bool {
		_, ok := h.HasProperty(s.Text)
		return ok
	})
}

// path follows segments through the cube for as long as they name objects.
func (b *Binder) path(segments []syntax.Segment) (o Object, used int) {
	o, ok := b.first(segments[0])
	if !ok {
		b.missing(Object{}, segments, 0)
	}
	for used = 1; used < len(segments); used++ {
		s := segments[used]
		if b.isMethod(s) && !b.outranksMethod(o, s, used+1 < len(segments)) &&
			(o.Dimension != b.e.Cube.Dimensions[0] || o.Type != eval.Dimension || b.measure(s).IsNull()) {
			break
		}
		next, ok := b.step(o, s)
		switch {
		case ok:
			o = next
		case o.Type == eval.Member && b.isProperty(o.Hierarchy.Shape(), s),
			s.Kind == syntax.Bare && strings.HasPrefix(strings.ToUpper(s.Text), "MEMBER_") && o.hierarchy() != nil &&
				b.isProperty(nil, s):
			return o, used
		case b.ignoreMissing && s.Kind != syntax.Bare && o.hierarchy() != nil:
			h := o.hierarchy()
			o = Object{Type: eval.Member, Dimension: h.Dimension, Hierarchy: h}
		default:
			b.missing(o, segments, used)
		}
	}
	return o, used
}

// outranksMethod reports whether a bare word after o means a level or a hierarchy
// that is named like a method, as in Product.Item.Members.
func (b *Binder) outranksMethod(o Object, s syntax.Segment, followed bool) bool {
	if o.Type != eval.Dimension && o.Type != eval.Hierarchy {
		return false
	}
	stands := slices.ContainsFunc(b.library.Forms(s.Text, eval.Method), func(f *eval.Func) bool {
		return len(f.Params) == 1 && (f.Returns != eval.Scalar || !followed)
	})
	return !stands && slices.ContainsFunc(o.Dimension.Hierarchies, func(h *space.Hierarchy) bool {
		return s.Is(h.Name) || slices.ContainsFunc(h.Levels, func(l *space.Level) bool { return s.Is(l.Name) })
	})
}

// Resolve returns the dimension, hierarchy, level or member that a name is.
func (b *Binder) Resolve(name *syntax.Name) Object {
	defer func(was place) { b.place = was }(b.place)
	b.place = place{scope: eval.QueryScope}
	return b.resolve(b.withoutCube(name.Segments))
}

func (b *Binder) resolve(segments []syntax.Segment) Object {
	o, used := b.path(segments)
	if used == len(segments)-1 && segments[used].Is("DataMember") && !o.Member.IsNull() {
		o.Member = o.Member.DataMember()
	} else if used < len(segments) {
		fault.At(segments[used].Span, olap.ErrType, "a plain name is needed here, without .%s", segments[used])
	}
	return o
}

func (b *Binder) objectNode(o Object) *eval.Node {
	switch o.Type {
	case eval.Dimension:
		return eval.DimensionNode(o.Dimension)
	case eval.Hierarchy:
		return eval.HierarchyNode(o.Hierarchy)
	case eval.Level:
		return eval.LevelNode(o.Level)
	default:
	}
	if m := o.Member; !m.IsNull() && (m.Kind == space.MeasureTier || m.Kind == space.CalculatedTier) {
		b.mentionMember(m)
	}
	return eval.MemberNode(o.Hierarchy, o.Member)
}
