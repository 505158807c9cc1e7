// Package mapping leads from a model to its sources: which queries read a
// table, and which of their fields become which stored columns.
package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Layout is the columns that a measure group stores: first keys, then values.
//
// A group with the dimensions Date and Product, and the measures Sum(amount), Max(amount), Count(*)
// and DistinctCount(product), stores three: the two keys, and amount. Its sum and its maximum share
// that one. The count needs none, and the distinct count can count the ids of the product's key.
type Layout struct {
	Keys   []Key
	Values []Value
	// KeyOf gives each linked dimension its key column.
	KeyOf map[olap.DimensionID]int
	// Inputs gives each measure its column.
	Inputs map[olap.MeasureID]segment.Input
}

// Key is a column of ids, each of which stands for the values of some fact columns.
// A cube file has a hash of the JSON of each Key and [Value], so their fields keep their names.
type Key struct {
	Name    string // unique in the database
	Rows    resolve.Rows
	Columns []resolve.Column
	Links   []*resolve.Link `json:"-"` // all have a bridge, or none does
}

// Checked reports whether the keys must be found in a dimension's table.
func (k *Key) Checked() bool { return k.Rows == resolve.FromTable && k.Links[0].Bridge == nil }

// Rejects reports whether a fact is left out if its key has no member.
func (k *Key) Rejects(rules definition.BadRows) bool {
	return k.Checked() && rules.UnknownKey == definition.Reject ||
		(k.Checked() || k.Rows == resolve.Calendar) && rules.NullKey == definition.Reject
}

// Use is what measures need of a column.
type Use uint8

// The uses.
const (
	Amount   Use = iota // numbers
	Extreme             // numbers or dates
	Identity            // which values are equal
	Presence            // which values are null
)

// Value is a column that measures aggregate.
type Value struct {
	Name   string // unique in the database
	Column resolve.Column
	Use    Use
}

// NewLayout returns the columns of a group.
func NewLayout(db *resolve.Database, g *resolve.Group) *Layout {
	l := &Layout{KeyOf: map[olap.DimensionID]int{}, Inputs: map[olap.MeasureID]segment.Input{}}
	for i := range g.Links {
		l.addLink(db, g, &g.Links[i])
	}
	for use := Amount; use <= Presence; use++ { // so that a later use can share an earlier one's column
		for _, id := range g.Measures {
			if m := &db.Measures[id]; useOf(m.Aggregator) == use {
				l.Inputs[id] = l.addMeasure(g, m.Column, use)
			}
		}
	}
	return l
}

// KeyPart finds a column of the facts among the keys that lead straight to a dimension's table.
func (l *Layout) KeyPart(c resolve.Column) (key, part int, ok bool) {
	for key := range l.Keys {
		part := slices.IndexFunc(l.Keys[key].Columns, func(other resolve.Column) bool { return strings.EqualFold(other.Name, c.Name) })
		if part >= 0 && l.Keys[key].Checked() {
			return key, part, true
		}
	}
	return 0, 0, false
}

func useOf(a olap.Aggregator) Use {
	switch a {
	case olap.Min, olap.Max:
		return Extreme
	case olap.DistinctCount:
		return Identity
	case olap.Count:
		return Presence
	default:
		return Amount
	}
}

// addLink lets dimensions share a column where they are sure to read it alike.
func (l *Layout) addLink(db *resolve.Database, g *resolve.Group, link *resolve.Link) {
	table := &db.DimensionTables[db.Dimensions[link.Dimension].DimensionTable]
	key := Key{Rows: table.Rows, Columns: link.Via}
	var target string
	switch {
	case link.Bridge != nil:
		target = "the bridge to " + db.Dimensions[link.Dimension].Name
	case table.Rows == resolve.FromTable:
		target = table.Table.Name + describe(link.Key)
	case table.Rows == resolve.Calendar:
		target = "days"
	default:
		target = table.Name
		if !link.Coarse {
			key.Columns = table.Columns()
		}
	}
	key.Name = g.Name + describe(key.Columns) + " to " + target
	at := slices.IndexFunc(l.Keys, func(k Key) bool { return k.Name == key.Name })
	if at < 0 {
		at = len(l.Keys)
		l.Keys = append(l.Keys, key)
	}
	l.Keys[at].Links = append(l.Keys[at].Links, link)
	l.KeyOf[link.Dimension] = at
}

// describe writes columns as a part of the name of a Key or Value, which cube files store.
func describe(columns []resolve.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = strings.TrimSpace(fmt.Sprintf("%q %s", c.Name, c.Type))
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func (l *Layout) addMeasure(g *resolve.Group, c resolve.Column, use Use) segment.Input {
	if c.IsZero() {
		return segment.Input{EveryFact: true}
	}
	// Such a key is never null, and its ids are as distinct as its values.
	if use >= Identity && g.BadRows.NullKey != definition.Unknown && g.BadRows.UnknownKey != definition.Unknown {
		at := slices.IndexFunc(l.Keys, func(k Key) bool {
			return k.Checked() && len(k.Columns) == 1 && strings.EqualFold(k.Columns[0].Name, c.Name)
		})
		if at >= 0 && use == Presence {
			return segment.Input{EveryFact: true}
		}
		if at >= 0 {
			return segment.Input{Column: at}
		}
	}
	at := slices.IndexFunc(l.Values, func(v Value) bool {
		return v.Column == c && (v.Use == use || use == Presence || use == Extreme)
	})
	if at < 0 {
		name := fmt.Sprintf("%s%s as value %d", g.Name, describe([]resolve.Column{c}), len(l.Values))
		at = len(l.Values)
		l.Values = append(l.Values, Value{Name: name, Column: c, Use: use})
	}
	return segment.Input{Column: len(l.Keys) + at}
}
