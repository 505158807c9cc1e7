package resolve

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// periods is in the order of olap.Period, from Years on.
var periods = []definition.Period{
	definition.Year, definition.HalfYear, definition.Quarter, definition.Month, definition.Week,
	definition.Day, definition.Hour, definition.Minute, definition.Second,
}

// attribute adds the attribute of a level whose parent is told apart by path,
// unless an equal one is there, and returns its index.
func (b *dimensionTableBuilder) attribute(l definition.Level, hierarchy string, path []Column) int {
	a := Attribute{Attribute: olap.Attribute{Name: l.Name}}
	a.Period = olap.Period(slices.Index(periods, oneOf(l.At, "period", l.Period, periods...)) + 1)
	var own []Column
	if b.Rows == Calendar {
		own = calendarAttribute(&a, l)
	} else {
		b.columnsOf(&a, l)
		own = a.Key
	}
	b.Time = b.Time || a.Period != olap.NoPeriod
	identity := addColumns(path, own)
	for i, other := range b.Attributes {
		other.At = a.At
		if reflect.DeepEqual(a, other) && hasColumns(identity, b.identity[i]) && hasColumns(b.identity[i], identity) &&
			slices.Equal(l.Determines, b.specs[i].Determines) {
			return i
		}
	}
	a.Name = freshName(b.attributeNames(), l.Name, hierarchy+" "+l.Name)
	a.At = l.At
	b.Attributes = append(b.Attributes, a)
	b.specs = append(b.specs, l)
	b.identity = append(b.identity, identity)
	return len(b.Attributes) - 1
}

func (b *dimensionTableBuilder) attributeNames() []string {
	return mapped(b.Attributes, func(a Attribute) string { return a.Name })
}

func (b *dimensionTableBuilder) columnsOf(a *Attribute, l definition.Level) {
	switch {
	case len(l.Columns) == 0:
		a.Key = []Column{b.scope.column(l.At, cmp.Or(l.Column, l.Name), l.Type)}
	case l.Column != "" || l.Type != "":
		fail(l.At, `level %q has "columns", so it takes no "column" or "type": give types under "tables"`, l.Name)
	default:
		a.Key = b.scope.columns(l.At, l.Columns)
	}
	a.Label = b.scope.column(l.At, l.Label, "")
	a.Captions = b.scope.column(l.At, l.Captions, "")
	a.Operator = b.scope.column(l.At, l.Operator, definition.Text)
	switch {
	case l.Sort != "" && strings.EqualFold(l.Sort, l.Column):
		a.Sort = a.Key
	case l.Sort != "":
		a.Sort = []Column{b.scope.column(l.At, l.Sort, "")}
	case l.Label != "" && a.Period == olap.NoPeriod && !b.Time && b.dialect == olap.Microsoft:
		a.Sort = []Column{a.Label}
	default:
		a.Sort = a.Key
	}
	names := namespace{kind: "property"}
	for _, p := range l.Properties {
		names.add(p.At, p.Name)
		a.Properties = append(a.Properties, Property{
			Label:  olap.Label{Name: p.Name, Caption: p.Caption, Description: p.Description, Hidden: p.Hidden},
			Column: b.scope.column(p.At, cmp.Or(p.Column, p.Name), p.Type),
		})
	}
}

// calendarAttribute settles a's period, and returns stand-ins for columns: one
// for each period that follows from it.
func calendarAttribute(a *Attribute, l definition.Level) []Column {
	if l.Column != "" || len(l.Columns) > 0 || l.Label != "" || l.Captions != "" || l.Sort != "" || l.Operator != "" ||
		l.Parent != "" || l.Hide != "" || l.HideIf != "" || l.Type != "" || len(l.Properties) > 0 {
		fail(l.At, `level %q belongs to a calendar, which has no columns: give it a "period" only`, l.Name)
	}
	if a.Period == olap.NoPeriod {
		named := func(p definition.Period) bool {
			return strings.EqualFold(string(p), strings.ReplaceAll(l.Name, " ", ""))
		}
		a.Period = olap.Period(slices.IndexFunc(periods, named) + 1)
	}
	if a.Period == olap.NoPeriod || a.Period > olap.Days {
		fail(l.At, `level %q belongs to a calendar, so it needs a "period": year, halfYear, quarter, month, week or day`, l.Name)
	}
	implied := periods[:a.Period]
	if a.Period == olap.Weeks { // a week may straddle months and years
		implied = []definition.Period{definition.Week}
	}
	return mapped(implied, func(p definition.Period) Column { return Column{Name: string(p)} })
}

// relateAttributes completes each attribute's Determines. It follows from the
// columns that identify the attribute, from the dimension's key and from what
// the definition declares, and never from the data, which may change.
func (b *dimensionTableBuilder) relateAttributes() {
	declared := make([][]int, len(b.Attributes))
	for i, l := range b.specs {
		for _, name := range l.Determines {
			declared[i] = append(declared[i], pick(l.At, "dimension "+b.Name+" has no attribute", b.attributeNames(), name))
		}
	}
	for i := range b.Attributes {
		key := b.Attributes[i].Key
		b.Attributes[i].Anchored = b.Rows != FromTable || hasColumns(key, b.Key) && hasColumns(b.Key, key)
		known := b.identity[i]
		follows := make([]bool, len(b.Attributes))
		for grew := true; grew; {
			grew = false
			everything := len(b.Key) > 0 && hasColumns(known, b.Key)
			for j := range b.Attributes {
				if follows[j] || !everything && !hasColumns(known, b.identity[j]) {
					continue
				}
				follows[j] = true
				grew = true
				for _, k := range declared[j] {
					known = addColumns(known, b.identity[k])
				}
			}
		}
		for j, yes := range follows {
			if yes && j != i {
				b.Attributes[i].Determines = append(b.Attributes[i].Determines, j)
			}
		}
	}
}

// Reaches reports whether the facts of a link can be grouped by a level of the
// link's dimension: whether they settle its member and every one above it.
func (db *Database) Reaches(link *Link, hierarchy, depth int) bool {
	if !link.Coarse {
		return true
	}
	o := &db.DimensionTables[db.Dimensions[link.Dimension].DimensionTable]
	for _, l := range o.Hierarchies[hierarchy].Levels[:depth+1] {
		if l.Attribute != link.Grain && !slices.Contains(o.Attributes[link.Grain].Determines, l.Attribute) {
			return false
		}
	}
	return true
}
