// Package resolve checks a definition and resolves it into one explicit form, in
// which every shorthand and default is expanded and every reference is an
// index. It reads no data, and equal definitions give equal models.
package resolve

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// Database is a resolved definition. It never changes.
type Database struct {
	Name            string
	Description     string
	Dialect         olap.Dialect
	DimensionTables []DimensionTable
	Dimensions      []Dimension // by olap.DimensionID
	Groups          []Group     // by olap.GroupID
	Measures        []Measure   // by olap.MeasureID
	Cubes           []olap.Cube // as the schema has them
	Roles           []olap.Role // as the schema has them
	Warnings        []string    // the definition's, and those of resolving it
}

// Table is rows to read. Its From is set unless it is a query, and its Read
// includes the definition's. Its Source is "" for the definition's own.
type Table = definition.Table

// Column is a column of a table, stored or computed. The zero Column is none.
type Column struct {
	// Table is, in a dimension table, 0 for its own table and i+1 for Joins[i]. Elsewhere it is 0.
	Table int
	// AnyTable says that the column is of the first of a dimension's tables that has it. Table is then 0.
	AnyTable bool
	Name     string
	Type     definition.Type // what to read it as; "" leaves that to the source
}

// IsZero reports whether there is no column.
func (c Column) IsZero() bool { return c.Name == "" }

// Rows says where a dimension table's rows come from.
type Rows uint8

// The kinds of dimension table.
const (
	// FromTable has a row for each row of Table, identified by Key.
	FromTable Rows = iota
	// FromFacts has a row for each distinct Key among the facts that link to
	// it. Its columns are theirs, and Key is the keys of all its attributes.
	FromFacts
	// Calendar has a row for each day of the years that its facts touch. Its
	// attributes have a Period and no columns.
	Calendar
)

// DimensionTable is a table of members, which one or more dimensions present.
type DimensionTable struct {
	Name        string // unique, ignoring case
	Rows        Rows
	Table       Table // for FromTable
	Joins       []Join
	Key         []Column
	Time        bool
	Attributes  []Attribute
	Hierarchies []Hierarchy
	BadRows     definition.BadRows // with no action left ""
	At          definition.Place   `json:"-"`
}

// Join gives each row of a dimension table the row of Table whose Key equals its Via.
type Join struct {
	Table Table
	Key   []Column
	Via   []Column
}

// Attribute is one fact about a dimension table's rows.
type Attribute struct {
	olap.Attribute // its Determines is complete
	Key            []Column
	Label          Column   // zero: a member's name is the last part of its key
	Captions       Column   // or zero
	Sort           []Column // orders siblings; ties go by Key
	Period         olap.Period
	Properties     []Property
	Operator       Column           // or zero
	At             definition.Place `json:"-"`
}

// Property is a column that describes an attribute's members.
type Property struct {
	olap.Label
	Column Column
}

// Hierarchy is a tree over a dimension table's rows. A member is identified by its
// parent and its attribute's key, so equal keys under two parents are two members.
type Hierarchy struct {
	Levels []Level
	// Parent is set for a parent-child tree, which has one entry in Levels.
	Parent *Parent
}

// Level is a tier of a hierarchy.
type Level struct {
	olap.Label
	Attribute int
	HideIf    definition.HideIf
	Hide      Column // Boolean, or zero
}

// Parent makes a tree of an attribute that has a key of one column.
type Parent struct {
	Column          Column
	Root            string // marks a root, as do null and a member's own key; or ""
	HideDataMembers bool
	Tiers           []string // the first levels' names: see [Database.TierName]
}

// Dimension is one role of a dimension table.
type Dimension struct {
	olap.Label
	DimensionTable int
	// Hierarchies presents each of the dimension table's. All is filled but Dimension and Levels.
	Hierarchies []olap.Hierarchy
}

// LevelRef names a level. Depth is an index in the dimension table's Hierarchy.Levels.
type LevelRef struct {
	Dimension olap.DimensionID
	Hierarchy int
	Depth     int
}

// Group is a table of facts.
type Group struct {
	Name     string // unique, ignoring case
	Table    Table
	Links    []Link
	Repeats  olap.Repetition
	Measures []olap.MeasureID
	BadRows  definition.BadRows // with no action left ""

	// With By or ByFile, partitions follow the data, and Partitions holds the
	// settings of those that differ from Default. Otherwise it lists them all.
	By         *LevelRef
	Keep       int
	ByFile     bool
	Default    Partition
	Partitions []Partition

	Inserted, Updated Column           // watermarks, or zero
	At                definition.Place `json:"-"`
}

// Link relates a group's facts to a dimension.
type Link struct {
	Dimension olap.DimensionID
	// Via is the fact columns. They match Bridge.Key if there is a bridge, and
	// otherwise Key. For a calendar it is one date column, and Key is nil.
	Via []Column
	// Key is columns of the dimension table: its own Key, unless the link is coarse.
	Key []Column
	// Coarse says that the facts are kept at the attribute Grain, above the dimension's rows.
	// They reach the levels of that attribute and of those that it determines.
	Coarse bool
	Grain  int
	Bridge *Bridge
	At     definition.Place `json:"-"`
}

// Bridge is the table of a many-to-many link. Its Member matches Link.Key.
type Bridge struct {
	Table  Table
	Key    []Column
	Member []Column
}

// Measure is a column of facts. Names are unique within a cube only, and
// several measures may read one column.
type Measure struct {
	olap.Measure                  // all is filled but Type, Scale and TimeLevel
	Column       Column           // zero for a count of rows
	Time         LevelRef         // where OverTime is set
	At           definition.Place `json:"-"`
}

// Partition is a part of a group's facts, with every setting filled in.
type Partition struct {
	Name  string
	Table Table
	// Where is its own part of the condition of Table, and TableWhere the rest.
	Where, TableWhere string
	Slice             []Member // a fact lies under one of those of each dimension
	Storage           definition.Storage
	VersionQuery      string
	Aggregations      Aggregations
	At                definition.Place `json:"-"`
}

// Member names a member by the names on its path, from the top level down.
type Member struct {
	Dimension olap.DimensionID
	Hierarchy int
	Path      []string
}

// Aggregations is what to compute ahead. Its zero value asks for the default design.
type Aggregations struct {
	None  bool
	Gain  int // percent
	MaxMB int
	List  [][]LevelRef
}

// TierName returns the name of a parent-child hierarchy's level at a depth from 0.
func (db *Database) TierName(h *Hierarchy, depth int) string {
	switch {
	case db.Dialect == olap.Mondrian:
		return h.Levels[0].Name
	case depth < len(h.Parent.Tiers):
		return h.Parent.Tiers[depth]
	}
	return fmt.Sprintf("Level %02d", depth+1)
}

// Columns lists the columns that the table's members are made of, each once.
func (o *DimensionTable) Columns() []Column {
	var columns []Column
	add := func(more ...Column) {
		for _, c := range more {
			if !c.IsZero() && !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	add(o.Key...)
	for _, a := range o.Attributes {
		add(a.Key...)
		add(a.Sort...)
		add(a.Label, a.Captions, a.Operator)
		for _, p := range a.Properties {
			add(p.Column)
		}
	}
	for _, h := range o.Hierarchies {
		if h.Parent != nil {
			add(h.Parent.Column)
		}
		for _, l := range h.Levels {
			add(l.Hide)
		}
	}
	return columns
}
