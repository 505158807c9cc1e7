package extract

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// dimensionTable gathers the columns of a dimension's table.
type dimensionTable struct {
	*dimension
	columns []source.Column
	values  [][]olap.Value // by column
}

func (e *Extract) describe(d *dimension, table string) (definition.Dimension, source.Table) {
	t := &dimensionTable{dimension: d}
	out := definition.Dimension{
		Name: d.Name, Caption: captionOf(d.Label), Description: d.Description, Hidden: d.Hidden, Time: d.Time, From: table,
		Key: []string{t.add(func(row int) olap.Value { return olap.IntValue(int64(row)) })},
	}
	for i, h := range d.hierarchies {
		described := t.hierarchy(i, e.Status.Dialect)
		if h.Attribute && len(described.Levels) == 1 && described.All == "All" && described.Default == "" &&
			described.Levels[0].Name == h.Name {
			level := described.Levels[0]
			level.Folder = h.Folder
			level.Hidden = h.Hidden
			out.Attributes = append(out.Attributes, level)
		} else {
			out.Hierarchies = append(out.Hierarchies, described)
		}
	}
	return out, source.Table{Columns: t.columns, Rows: func(yield func([]any, error) bool) {
		row := make([]any, len(t.columns))
		for r := range d.rows {
			for c := range row {
				row[c] = t.values[c][r]
			}
			if !yield(row, nil) {
				return
			}
		}
	}}
}

// add makes a column, of text if its values differ in type, and returns its name.
func (t *dimensionTable) add(value func(row int) olap.Value) string {
	column := source.Column{Name: "column" + strconv.Itoa(len(t.columns))}
	values := make([]olap.Value, len(t.rows))
	for row := range values {
		values[row] = value(row)
		if own := values[row].Type(); own != olap.Empty && own != column.Type {
			if column.Type != olap.Empty {
				own = olap.Text
			}
			column.Type = own
		}
		_, scale := values[row].Decimal()
		column.Scale = max(column.Scale, scale)
	}
	if column.Type = max(column.Type, olap.Text); column.Type == olap.Text {
		column.Scale = 0
		for row, v := range values {
			if !v.IsEmpty() {
				values[row] = olap.TextValue(v.String())
			}
		}
	}
	t.columns = append(t.columns, column)
	t.values = append(t.values, values)
	return column.Name
}

func (t *dimensionTable) hierarchy(position int, dialect olap.Dialect) definition.Hierarchy {
	h := t.hierarchies[position]
	out := definition.Hierarchy{
		Name: h.hierarchyName(), Description: h.Description, Folder: h.Folder, Hidden: h.Hidden, Default: h.defaultMember(),
	}
	if h.Caption != out.Name {
		out.Caption = captionOf(h.Label)
	}
	if out.NoAll = h.top.Member == nil; !out.NoAll {
		out.All = h.top.Name
		out.AllLevel = h.Levels[0].Name
	}
	if !h.ParentChild {
		for depth := range h.levels {
			out.Levels = append(out.Levels, t.level(position, depth))
		}
		return out
	}
	level := t.level(position, 0)
	level.Parent = t.add(func(row int) olap.Value {
		if parent := t.rows[row][position].parent; parent != &h.top {
			return keyValue(keyOf(parent.Member), t.isText(level.Column))
		}
		return olap.Value{}
	})
	level.HideDataMembers = !h.dataMembers
	if dialect != olap.Mondrian {
		level.Name = out.Name
		level.Caption = ""
		for _, tier := range h.levels {
			level.Tiers = append(level.Tiers, tier.Name)
		}
	}
	out.Levels = []definition.Level{level}
	return out
}

func (t *dimensionTable) isText(column string) bool {
	return slices.Contains(t.columns, source.Column{Name: column, Type: olap.Text})
}

// keyValue returns a key as an integer if that is how it is written.
func keyValue(key string, text bool) olap.Value {
	if n, err := strconv.ParseInt(key, 10, 64); err == nil && !text && strconv.FormatInt(n, 10) == key {
		return olap.IntValue(n)
	}
	return olap.TextValue(key)
}

func (t *dimensionTable) level(position, depth int) definition.Level {
	h := t.hierarchies[position]
	info := h.levels[depth]
	column := func(member func(*node) olap.Value, gap func(holder *node) olap.Value) string {
		return t.add(func(row int) olap.Value {
			if n := t.rows[row][position].at(depth); n != nil {
				return member(n)
			}
			return gap(t.rows[row][position])
		})
	}
	null := func(*node) olap.Value { return olap.Value{} }
	gapName := func(holder *node) olap.Value { return olap.TextValue(holder.gapName(depth)) }
	ownKeys := h.keysTellApart(depth)
	out := definition.Level{
		Name: info.Name, Caption: captionOf(info.Label), Description: info.Description, Hidden: info.Hidden, Period: periods()[info.Period],
		Label: column(func(n *node) olap.Value { return olap.TextValue(n.Name) }, gapName),
		Column: column(func(n *node) olap.Value {
			if !ownKeys {
				return olap.IntValue(int64(n.number))
			}
			return keyValue(keyOf(n.Member), info.KeyType == olap.Text)
		}, func(holder *node) olap.Value { return olap.TextValue("gap " + strconv.Itoa(holder.gapNumber(depth))) }),
		Sort: column(func(n *node) olap.Value { return olap.IntValue(int64(n.number)) },
			func(holder *node) olap.Value { return olap.IntValue(int64(holder.gapNumber(depth))) }),
	}
	if slices.ContainsFunc(h.nodes, func(n *node) bool { return n.depth == depth && n.Caption != n.Name }) {
		out.Captions = column(func(n *node) olap.Value { return olap.TextValue(n.Caption) }, gapName)
	}
	if h.ragged {
		out.Hide = column(func(*node) olap.Value { return olap.BoolValue(false) }, func(*node) olap.Value { return olap.BoolValue(true) })
	}
	for _, p := range info.Properties {
		out.Properties = append(out.Properties, definition.Property{
			Name: p.Name, Caption: captionOf(p.Label), Description: p.Description, Hidden: p.Hidden,
			Column: column(func(n *node) olap.Value { return propertyOf(n, p) }, null),
		})
	}
	return out
}

// periods is indexed by [olap.Period].
func periods() []definition.Period {
	return []definition.Period{
		"", definition.Year, definition.HalfYear, definition.Quarter, definition.Month, definition.Week,
		definition.Day, definition.Hour, definition.Minute, definition.Second,
	}
}

// propertyOf gives a property its declared type, since some servers send all as text.
func propertyOf(n *node, p olap.Property) olap.Value {
	v := n.Properties[p.Name]
	if typed, err := soap.ParseValue(p.Type, v.String()); v.Type() == olap.Text && err == nil {
		return typed
	}
	return v
}

// keysTellApart reports whether the server's keys can serve at a depth. It may
// give none, or only one part of each.
func (h *hierarchy) keysTellApart(depth int) bool {
	type sibling struct {
		parent *node
		key    string
	}
	seen := map[sibling]bool{}
	for _, n := range h.nodes {
		if n.depth != depth || h.ParentChild {
			continue
		}
		s := sibling{n.parent, strings.ToLower(keyOf(n.Member))}
		if seen[s] || s.key == "" {
			return false
		}
		seen[s] = true
	}
	return true
}

// defaultMember returns the server's default member as the copy can find it, or
// "" if that is the usual one or is not in the copy.
func (h *hierarchy) defaultMember() string {
	i := slices.IndexFunc(h.nodes, func(n *node) bool { return n.UniqueName == h.DefaultMember })
	switch {
	case i <= 0 || !h.present()[h.nodes[i]]:
		return ""
	case !strings.Contains(h.DefaultMember, "&["):
		return h.DefaultMember
	}
	path := ""
	for n := h.nodes[i]; n != &h.top; n = n.parent {
		path = "." + syntax.Quote(n.Name) + path
	}
	return h.UniqueName + path
}
