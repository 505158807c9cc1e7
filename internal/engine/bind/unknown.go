package bind

import (
	"iter"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

func asIs(name string) string { return name }

// unknown fails on a name, and suggests the nearest of some others as show spells it.
func unknown(span olap.Span, message, name string, candidates iter.Seq[string], show func(string) string) {
	err := &olap.Error{Kind: olap.ErrUnknownName, Span: span, Message: message}
	if nearest := suggest.Nearest(name, candidates); nearest != "" {
		err.Suggestion = show(nearest)
	}
	fault.Throw(err)
}

// candidates collects the names that a mistyped one may have meant.
type candidates struct {
	names []string
	full  map[string]func() string
}

func (c *candidates) add(name string, full func() string) {
	if c.full[name] == nil {
		c.names = append(c.names, name)
		c.full[name] = full
	}
}

func (c *candidates) addName(name, full string) { c.add(name, func() string { return full }) }

// missing fails on the i-th segment, which names nothing in o.
func (b *Binder) missing(o Object, segments []syntax.Segment, i int) {
	s := segments[i]
	c := &candidates{full: map[string]func() string{}}
	path := syntax.Name{Segments: segments[:max(i, 1)]}
	message := path.String() + " has no member " + s.String()
	switch {
	case i == 0:
		message = "the cube " + syntax.Quote(b.e.Cube.Name) + " has nothing named " + s.String()
		for _, d := range b.e.Cube.Dimensions {
			c.addName(d.Name, d.UniqueName)
		}
		for _, set := range b.setOrder {
			c.addName(set.Name, syntax.Quote(set.Name))
		}
		b.addHierarchies(c, b.e.Cube.Hierarchies, len(segments) == 1)
	case o.Dimension.Stored == nil && o.Type != eval.Member:
		message = "there is no measure " + s.String()
		b.addHierarchies(c, o.Dimension.Hierarchies, true)
	case o.Type == eval.Member:
		b.addMembers(c, o.Member.Children())
		b.addHierarchies(c, o.Hierarchy.Shape(), true)
	case o.Type == eval.Level:
		b.addMembers(c, o.Level.Members())
		b.addHierarchies(c, o.Hierarchy.Shape(), true)
	default:
		message = path.String() + " has no level or member " + s.String()
		b.addHierarchies(c, o.Dimension.Hierarchies, true)
	}
	if i > 0 && s.Kind == syntax.Bare {
		for method := range b.library.Names(eval.Method) {
			c.addName(method, path.String()+"."+method)
		}
	}
	unknown(s.Span, message, s.Text+strings.Join(s.Keys, " "), slices.Values(c.names), func(name string) string { return c.full[name]() })
}

func (b *Binder) addHierarchies(c *candidates, hierarchies []*space.Hierarchy, members bool) {
	const small = 2 * olap.PageSize
	for _, h := range hierarchies {
		c.addName(h.Name, h.UniqueName)
		for _, l := range h.Levels {
			c.addName(l.Name, l.UniqueName)
			if t := l.Tiers[0]; members && t.Count <= small {
				b.e.Reader.Want(t, olap.NameField, olap.Range{Hi: t.Count})
			}
		}
	}
	for _, h := range hierarchies {
		for _, l := range h.Levels {
			if members && l.Tiers[0].Count <= small {
				b.addMembers(c, l.Members())
			}
		}
		for _, m := range b.members {
			if m.Member.Hierarchy == h && m.Scope <= b.scope {
				b.addMembers(c, space.Single(m.Member))
			}
		}
	}
}

func (b *Binder) addMembers(c *candidates, s space.Set) {
	const most = 20_000
	for m := range s.Slice(b.e, 0, most).Members() {
		c.add(b.e.Reader.Name(m), func() string { return b.e.Reader.UniqueName(m) })
	}
}
