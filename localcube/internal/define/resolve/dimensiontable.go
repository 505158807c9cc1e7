package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// dimensionTableBuilder turns a dimension's levels into attributes and hierarchies.
type dimensionTableBuilder struct {
	DimensionTable
	dialect  olap.Dialect
	scope    scope
	declared []definition.Level // the first attributes
	specs    []definition.Level // what each attribute was made from
	// identity has, for each attribute, the columns that tell its members apart.
	identity [][]Column
}

func (r *resolver) dimensionTable(d *definition.Dimension, badRows definition.BadRows) DimensionTable {
	b := &dimensionTableBuilder{dialect: r.db.Dialect, declared: d.Attributes}
	b.DimensionTable = DimensionTable{Name: d.Name, Time: d.Time, BadRows: r.badRows(d.At, badRows), At: d.At}
	switch {
	case d.From != "" && d.Date != "":
		fail(d.At, `dimension %q has both "from" and "date": a calendar needs no table, and a table of days needs "key" and "levels"`,
			d.Name)
	case d.From != "":
		r.joinTables(b, d)
	case len(d.Key) > 0 || len(d.Joins) > 0:
		fail(d.At, `dimension %q has "key" or "joins" but no "from" to name its table`, d.Name)
	case d.Date != "":
		b.Rows = Calendar
		b.Time = true
	default:
		b.Rows = FromFacts
	}
	attributes := namespace{kind: "attribute"}
	for _, a := range d.Attributes {
		attributes.add(a.At, a.Name)
		b.attribute(a, "", nil)
	}
	for _, h := range hierarchiesOf(d) {
		b.Hierarchies = append(b.Hierarchies, b.hierarchy(h.Hierarchy))
	}
	if len(b.Hierarchies) == 0 {
		fail(d.At, `dimension %q has no members: give it "levels", "attributes" or "date"`, d.Name)
	}
	b.settleKey(d)
	b.relateAttributes()
	return b.DimensionTable
}

func (r *resolver) joinTables(b *dimensionTableBuilder, d *definition.Dimension) {
	b.Table = r.table(d.At, d.From)
	b.scope = scope{b.Table}
	b.Key = b.scope.columns(d.At, d.Key)
	for _, j := range d.Joins {
		if j.Table == "" || len(j.Key) == 0 {
			fail(j.At, `a join needs "table" and "key"`)
		}
		join := Join{Table: r.table(j.At, j.Table), Via: b.scope.via(j.At, firstList(j.Via, j.Key))}
		join.Key = scope{join.Table}.columns(j.At, j.Key)
		for i := range join.Key {
			join.Key[i].Table = len(b.scope)
		}
		checkPairs(j.At, join.Via, join.Key)
		if slices.ContainsFunc(b.scope, func(t Table) bool { return strings.EqualFold(t.Name, j.Table) }) {
			fail(j.At, `table %q is already part of dimension %q: give it a second name under "tables"`, j.Table, d.Name)
		}
		b.Joins = append(b.Joins, join)
		b.scope = append(b.scope, join.Table)
	}
}

// via finds the columns that lead to a further table. They may name their own, even where it is the only one so far.
func (s scope) via(at definition.Place, names []string) []Column {
	return s.columns(at, mapped(names, func(name string) string {
		if n := len(s[0].Name); len(s) == 1 && len(name) > n+1 && strings.EqualFold(name[:n+1], s[0].Name+".") {
			return name[n+1:]
		}
		return name
	}))
}

func checkPairs(at definition.Place, via, key []Column) {
	if len(via) != len(key) {
		fail(at, "the columns (%s) do not pair up with the key (%s)",
			strings.Join(columnNames(via), ", "), strings.Join(columnNames(key), ", "))
	}
}

// hierarchySpec is a hierarchy, however it was written.
type hierarchySpec struct {
	definition.Hierarchy
	ofAttribute bool
}

// hierarchiesOf lists a dimension's hierarchies in the order of the schema.
func hierarchiesOf(d *definition.Dimension) []hierarchySpec {
	own := definition.Hierarchy{All: d.All, AllLevel: d.AllLevel, NoAll: d.NoAll, Default: d.Default, Levels: d.Levels, At: d.At}
	if d.Date != "" && len(d.Levels) == 0 && len(d.Hierarchies) == 0 {
		own.Levels = []definition.Level{{Name: "Year"}, {Name: "Quarter"}, {Name: "Month"}, {Name: "Day"}}
	}
	var all []hierarchySpec
	if len(own.Levels) > 0 {
		all = append(all, hierarchySpec{Hierarchy: own})
	} else if own.All != "" || own.AllLevel != "" || own.NoAll || own.Default != "" {
		fail(d.At, `dimension %q has no "levels" of its own, so "all", "allLevel", "noAll" and "default" belong on one of its hierarchies`,
			d.Name)
	}
	for _, h := range d.Hierarchies {
		all = append(all, hierarchySpec{Hierarchy: h})
	}
	for _, a := range d.Attributes {
		if !a.NoHierarchy {
			all = append(all, hierarchySpec{ofAttribute: true, Hierarchy: definition.Hierarchy{
				Name: a.Name, Caption: a.Caption, Description: a.Description, Folder: a.Folder, Hidden: a.Hidden,
				Levels: []definition.Level{{Name: a.Name, At: a.At}}, At: a.At,
			}})
		}
	}
	return all
}

func (b *dimensionTableBuilder) hierarchy(h definition.Hierarchy) Hierarchy {
	if len(h.Levels) == 0 {
		fail(h.At, `hierarchy %q has no "levels"`, cmp.Or(h.Name, b.Name))
	}
	var out Hierarchy
	var path []Column
	names := namespace{kind: "level"}
	for _, l := range h.Levels {
		l.Name = cmp.Or(l.Name, l.Attribute)
		names.add(l.At, l.Name)
		attribute := b.declaredFor(l)
		if attribute < 0 {
			attribute = b.attribute(l, cmp.Or(h.Name, b.Name), path)
		} else {
			l = withDefaults(l, b.declared[attribute])
		}
		path = addColumns(path, b.identity[attribute])
		out.Levels = append(out.Levels, Level{
			Label:     olap.Label{Name: l.Name, Caption: l.Caption, Description: l.Description, Folder: l.Folder, Hidden: l.Hidden},
			Attribute: attribute,
			HideIf:    oneOf(l.At, "hideIf rule", l.HideIf, definition.Blank, definition.ParentsName),
			Hide:      b.scope.column(l.At, l.Hide, definition.Boolean),
		})
		out.Parent = b.parent(l, len(h.Levels))
	}
	if b.Rows == Calendar {
		b.checkPeriods(h, out.Levels)
	}
	return out
}

func (b *dimensionTableBuilder) checkPeriods(h definition.Hierarchy, levels []Level) {
	for i := 1; i < len(levels); i++ {
		if b.Attributes[levels[i].Attribute].Period <= b.Attributes[levels[i-1].Attribute].Period {
			fail(cmp.Or(h.Levels[i].At, h.At), "level %q must be a shorter period than %q above it", levels[i].Name, levels[i-1].Name)
		}
	}
}

// declaredFor returns the declared attribute that a level stands for, or -1.
func (b *dimensionTableBuilder) declaredFor(l definition.Level) int {
	names := mapped(b.declared, func(a definition.Level) string { return a.Name })
	hasKey := l.Column != "" || len(l.Columns) > 0
	i := indexOf(names, l.Name)
	switch {
	case l.Attribute != "":
		i = pick(l.At, "dimension "+b.Name+" has no attribute", names, l.Attribute)
	case hasKey || i < 0:
		return -1
	}
	if hasKey || l.Type != "" || l.Label != "" || l.Captions != "" || l.Sort != "" || l.Period != "" || l.Operator != "" ||
		len(l.Properties) > 0 || len(l.Determines) > 0 {
		fail(l.At, "level %q is the attribute %q: describe its columns there", l.Name, names[i])
	}
	return i
}

func (b *dimensionTableBuilder) parent(l definition.Level, levels int) *Parent {
	switch {
	case l.Parent == "" && (l.Root != "" || len(l.Tiers) > 0 || l.HideDataMembers):
		fail(l.At, `level %q has "root", "tiers" or "hideDataMembers" but no "parent"`, l.Name)
	case l.Parent == "":
		return nil
	case levels > 1:
		fail(l.At, `level %q has a "parent", so it must be the only level of its hierarchy`, l.Name)
	case len(l.Columns) > 1:
		fail(l.At, `level %q has a "parent", so its key must be one column`, l.Name)
	case l.HideIf != "" || l.Hide != "":
		fail(l.At, `level %q has a "parent", so it cannot be ragged too`, l.Name)
	}
	tiers := namespace{kind: "tier"}
	for _, name := range l.Tiers {
		tiers.add(l.At, name)
	}
	return &Parent{Column: b.scope.column(l.At, l.Parent, l.Type), Root: l.Root, HideDataMembers: l.HideDataMembers, Tiers: l.Tiers}
}

func (b *dimensionTableBuilder) settleKey(d *definition.Dimension) {
	switch {
	case b.Rows == FromFacts:
		for _, a := range b.Attributes {
			b.Key = addColumns(b.Key, a.Key)
		}
	case b.Rows == FromTable && len(b.Key) == 0:
		fail(d.At, `dimension %q needs a "key": the column that identifies a row of %s, and that the facts refer to`, d.Name, d.From)
	}
}
