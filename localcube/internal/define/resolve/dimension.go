package resolve

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// dimension adds one of a cube's dimensions, unless an equal one is there. It
// also returns the way that facts reach it by default.
func (r *resolver) dimension(cube *definition.Cube, d *definition.Dimension) (olap.DimensionID, definition.Link) {
	if strings.EqualFold(d.Name, "Measures") {
		fail(d.At, "a dimension cannot be called Measures")
	}
	if d.Date != "" && len(d.Via) > 0 {
		fail(d.At, `dimension %q has both "date" and "via": keep "date"`, d.Name)
	}
	base := r.sharedFor(d)
	badRows := definition.BadRows{}
	if base == nil {
		base = d
		badRows = cube.BadRows
	}
	out := Dimension{
		Label: olap.Label{
			Name: d.Name, Caption: d.Caption, Description: cmp.Or(d.Description, base.Description), Hidden: d.Hidden || base.Hidden,
		},
		DimensionTable: r.addDimensionTable(r.dimensionTable(base, badRows), cube.Name, base != d),
		Hierarchies:    r.present(d, base),
	}
	if d.Name == base.Name {
		out.Caption = cmp.Or(d.Caption, base.Caption)
	}
	id := slices.IndexFunc(r.db.Dimensions, func(other Dimension) bool { return reflect.DeepEqual(out, other) })
	if id < 0 {
		id = len(r.db.Dimensions)
		r.db.Dimensions = append(r.db.Dimensions, out)
	}
	return olap.DimensionID(id), withDefaults(linkOf(d), linkOf(base))
}

func linkOf(d *definition.Dimension) definition.Link {
	link := definition.Link{Dimension: d.Name, Via: d.Via, Level: d.Level, Bridge: d.Bridge, At: d.At}
	if d.Date != "" {
		link.Via = []string{d.Date}
	}
	return link
}

// sharedFor returns the shared dimension that d is a role of, or nil.
func (r *resolver) sharedFor(d *definition.Dimension) *definition.Dimension {
	names := mapped(r.def.Dimensions, func(s definition.Dimension) string { return s.Name })
	hasRows := d.From != "" || len(d.Key)+len(d.Joins)+len(d.Levels)+len(d.Hierarchies)+len(d.Attributes) > 0
	switch {
	case d.Use != "" && hasRows:
		fail(d.At, "dimension %q uses %q, so it has no table or levels of its own", d.Name, d.Use)
	case d.Use == "" && (hasRows || d.Date != "" || len(names) == 0):
		return nil
	}
	return &r.def.Dimensions[pick(d.At, "there is no shared dimension", names, cmp.Or(d.Use, d.Name))]
}

// addDimensionTable returns the index of o. Cubes that each spell out the same table of
// members share one. Members that come from facts are shared only on request.
func (r *resolver) addDimensionTable(o DimensionTable, cube string, shared bool) int {
	if !shared && slices.ContainsFunc(r.def.Dimensions, func(d definition.Dimension) bool { return strings.EqualFold(d.Name, o.Name) }) {
		o.Name = cube + "." + o.Name
	}
	if shared || o.Rows == FromTable {
		if i := slices.IndexFunc(r.db.DimensionTables, func(other DimensionTable) bool {
			return other.Name == o.Name &&
				sameJSON(o, other)
		}); i >= 0 {
			return i
		}
	}
	o.Name = freshName(mapped(r.db.DimensionTables, func(o DimensionTable) string { return o.Name }), o.Name, cube+"."+o.Name)
	r.db.DimensionTables = append(r.db.DimensionTables, o)
	return len(r.db.DimensionTables) - 1
}

// sameJSON compares two dimension tables apart from where they were defined.
func sameJSON(a, b DimensionTable) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// present names the hierarchies of base for its role d.
func (r *resolver) present(d, base *definition.Dimension) []olap.Hierarchy {
	var all []olap.Hierarchy
	names := namespace{kind: "hierarchy"}
	for i, h := range hierarchiesOf(base) {
		h.Default = renamed(h.At, h.Default, base.Name, d.Name)
		if i == 0 && d != base {
			h.Hierarchy = withDefaults(definition.Hierarchy{All: d.All, AllLevel: d.AllLevel, NoAll: d.NoAll, Default: d.Default},
				h.Hierarchy)
			checkExpr(d.At, "the default member", d.Default)
		}
		out := olap.Hierarchy{
			Label: olap.Label{
				Name:        cmp.Or(h.Name, d.Name),
				Caption:     h.Caption,
				Description: h.Description,
				Folder:      h.Folder,
				Hidden:      h.Hidden,
			},
			AllLevelName:  h.AllLevel,
			DefaultMember: h.Default,
		}
		names.add(h.At, out.Name)
		if h.NoAll && h.All != "" {
			fail(h.At, `hierarchy %q has both "all" and "noAll": keep one`, out.Name)
		}
		if !h.NoAll {
			out.AllName = cmp.Or(h.All, r.allName(d.Name, out.Name))
		}
		out.ParentChild = isParentChild(base, h.Levels)
		out.Attribute = h.ofAttribute && !out.ParentChild
		all = append(all, out)
	}
	return all
}

func isParentChild(d *definition.Dimension, levels []definition.Level) bool {
	if len(levels) != 1 {
		return false
	}
	l := levels[0]
	return l.Parent != "" || l.Column == "" && len(l.Columns) == 0 && slices.ContainsFunc(d.Attributes, func(a definition.Level) bool {
		return a.Parent != "" && strings.EqualFold(a.Name, cmp.Or(l.Attribute, l.Name))
	})
}

func (r *resolver) allName(dimension, hierarchy string) string {
	switch {
	case r.db.Dialect == olap.Microsoft:
		return "All"
	case hierarchy == dimension:
		return "All " + dimension + "s"
	}
	return "All " + dimension + "." + hierarchy + "s"
}

// renamed returns a member of dimension from as the same member of its role to.
func renamed(at definition.Place, member, from, to string) string {
	name, ok := checkExpr(at, "the default member", member).(*syntax.Name)
	if !ok || from == to {
		return member
	}
	segments := slices.Clone(name.Segments)
	rest, found := cutPrefixFold(segments[0].Text, from)
	if !found || rest != "" && rest[0] != '.' {
		return member
	}
	segments[0] = syntax.Segment{Kind: syntax.Bracketed, Text: to + rest}
	if rest == "" && len(segments) > 2 && strings.EqualFold(segments[1].Text, from) {
		segments[1] = segments[0]
	}
	return syntax.Print(&syntax.Name{Segments: segments})
}

func cutPrefixFold(s, prefix string) (rest string, found bool) {
	if len(s) < len(prefix) || !strings.EqualFold(s[:len(prefix)], prefix) {
		return s, false
	}
	return s[len(prefix):], true
}

func (r *resolver) tableOf(d olap.DimensionID) *DimensionTable {
	return &r.db.DimensionTables[r.db.Dimensions[d].DimensionTable]
}

func (r *resolver) dimensionNames(ids []olap.DimensionID) []string {
	return mapped(ids, func(d olap.DimensionID) string { return r.db.Dimensions[d].Name })
}

func (r *resolver) hierarchyNames(d olap.DimensionID) []string {
	return mapped(r.db.Dimensions[d].Hierarchies, func(h olap.Hierarchy) string { return h.Name })
}
