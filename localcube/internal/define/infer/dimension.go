package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// mostAttributeValues is where a column stops being worth grouping by, and
// becomes a property of its row.
const mostAttributeValues = 500

// level describes l, a level of the columns of the named table.
func (g *guesser) level(table string, l level, taken names) definition.Level {
	out := definition.Level{Name: taken.take(l.name()), Column: l.key.name, Period: l.key.period()}
	if l.label != nil {
		out.Label = l.label.name
	}
	if order := l.key.naturalOrder(); order != nil && table != "" {
		var sql strings.Builder
		fmt.Fprintf(&sql, "CASE lower(substring(%s, 1, 3))", g.quote(l.key.name))
		for i, name := range order {
			fmt.Fprintf(&sql, " WHEN '%s' THEN %d", name, i+1)
		}
		out.Sort = l.key.name + " order"
		described := g.describe(table)
		described.Columns = append(described.Columns, definition.Column{Name: out.Sort, SQL: sql.String() + " END"})
	}
	return out
}

func (g *guesser) describe(table string) *definition.Table {
	i := slices.IndexFunc(g.def.Tables, func(t definition.Table) bool { return t.Name == table })
	if i < 0 {
		i = len(g.def.Tables)
		g.def.Tables = append(g.def.Tables, definition.Table{Name: table})
	}
	return &g.def.Tables[i]
}

// snowflake returns a dimension's table with the columns of those that it refers
// to, and adds the joins. A join that would lose rows is not made.
func snowflake(t *table, d *definition.Dimension) *table {
	flat := &table{name: t.name, rows: t.rows, key: t.key, columns: slices.Clone(t.columns)}
	joined := []*table{t}
	for pending := slices.Clone(t.references); len(pending) > 0; pending = pending[1:] {
		ref := pending[0]
		if ref.orphans || ref.via.nulls > 0 || slices.Contains(joined, ref.to) || ref.to.partial {
			continue
		}
		join := definition.Join{Table: ref.to.name, Key: []string{ref.to.key.name}}
		if ref.via.name != ref.to.key.name {
			join.Via = []string{ref.via.name}
		}
		joined = append(joined, ref.to)
		d.Joins = append(d.Joins, join)
		rows := rowsByKey(ref.to)
		for _, c := range ref.to.columns {
			if c == ref.to.key {
				continue
			}
			copied := lookUp(c, rows, ref.via)
			if flat.column(c.name) != nil || endsIn("name title description", c.words) && len(c.words) == 1 {
				copied.name = ref.to.name + "." + c.name
				copied.words = append(subject(ref.to.name), c.words...)
			}
			flat.columns = append(flat.columns, copied)
			if further := ref.to.referenceBy(c); further != nil {
				pending = append(pending, reference{via: copied, to: further.to, orphans: further.orphans})
			}
		}
		if ref.via != t.key && ref.via.isCode() {
			flat.columns = slices.DeleteFunc(flat.columns, func(c *column) bool { return c == ref.via })
		}
	}
	return flat
}

// tableDimension describes a table that facts refer to: one hierarchy down to
// its rows, attributes for its other groupings, and properties for the rest.
func (g *guesser) tableDimension(t *table) definition.Dimension {
	d := definition.Dimension{Name: title(strings.Join(subject(t.name), " ")), From: t.name, Key: []string{t.key.name}}
	flat := snowflake(t, &d)
	label := rowLabel(flat)
	parent := parentColumn(t)
	var groupings, described []*column
	for _, c := range flat.columns {
		switch u := classify(c); {
		case c == t.key || c == label || c == parent || u == blank:
		case (u == category || u == code) && !c.isUnique() && (c.distinct() <= mostAttributeValues || c.distinct()*4 <= t.rows):
			groupings = append(groupings, c)
		default:
			described = append(described, c)
		}
	}
	taken := names{strings.ToLower(d.Name): true}
	rows := definition.Level{Name: d.Name, Column: t.key.name}
	if label != nil {
		rows.Label = label.name
	}
	properties := names{}
	for _, c := range described {
		rows.Properties = append(rows.Properties, definition.Property{Name: properties.take(title(c.name)), Column: c.name})
	}
	all := chains(pair(groupings))
	d.Time = cmp.Or(label, t.key).kind == olap.Date
	main := slices.IndexFunc(all, func(chain []level) bool { return d.Time == (chain[0].key.period() != "") })
	for i, chain := range all {
		for _, l := range chain {
			switch described := g.dimensionLevel(t, l, d.Time, taken); {
			case i == main && described.Period == definition.Day:
			case i == main:
				d.Levels = append(d.Levels, described)
			default:
				described.Period = ""
				d.Attributes = append(d.Attributes, described)
			}
		}
	}
	if d.Time {
		rows.Period = definition.Day
		rows.Sort = rows.Label
	}
	d.Levels = append(d.Levels, rows)
	if parent != nil {
		tree := definition.Level{Name: "Member", Column: rows.Column, Label: rows.Label, Parent: parent.name}
		if _, ok := t.key.index[olap.IntValue(0)]; !ok && parent.share(isZero) > 0 {
			tree.Root = "0"
		}
		d.Hierarchies = []definition.Hierarchy{{Name: taken.take("Tree"), Levels: []definition.Level{tree}}}
	}
	return d
}

func isZero(v olap.Value) bool { return v == olap.IntValue(0) }

func (g *guesser) dimensionLevel(t *table, l level, time bool, taken names) definition.Level {
	own := t.name
	if t.column(l.key.name) == nil {
		own = ""
	}
	out := g.level(own, l, names{})
	out.Name = taken.take(strings.ReplaceAll(out.Name, ".", " "))
	if strings.Contains(l.key.name, ".") && own == "" {
		out.Name = taken.take(without("name title description", strings.Join(l.key.words, " ")), out.Name+" Name")
	}
	if !time {
		out.Period = ""
	} else if out.Sort == "" && l.key.kind == olap.Text && out.Period != "" {
		out.Sort = cmp.Or(rowLabel(t), t.key).name
	}
	return out
}

// rowLabel returns the column that names a table's rows, or nil.
func rowLabel(t *table) *column {
	var best *column
	bestScore := 0
	for _, c := range t.columns {
		score := 0
		switch {
		case c == t.key || c.nulls > 0 || c.distinct()*2 <= t.rows:
		case c.kind == olap.Date && c.isUnique() && anyIn("date day time calendar", subject(t.name)):
			score = 4
		case c.kind != olap.Text || classify(c) != category:
		case strings.EqualFold(without("name title description", c.name), strings.Join(subject(t.name), " ")),
			anyIn("name title fullname", []string{strings.Join(c.words, "")}):
			score = 3
		case endsIn("name title description", c.words):
			score = 2
		case c.isUnique() && t.key.isCode():
			score = 1
		}
		if score > bestScore {
			best = c
			bestScore = score
		}
	}
	return best
}

// parentColumn returns the column by which a table's rows refer to each other, or nil.
func parentColumn(t *table) *column {
	for _, c := range t.columns {
		isKey := func(v olap.Value) bool {
			_, ok := t.key.index[v]
			return ok || isZero(v)
		}
		if c != t.key && anyIn(parentWords, c.words) && c.distinct() > 0 && c.share(isKey) == 1 {
			return c
		}
	}
	return nil
}
