package olap

import "time"

// Cellset is what a statement returns. A SELECT has Cells, a statement such as
// DRILLTHROUGH or EXPLAIN has a Table, and one such as CREATE MEMBER has neither.
// It holds no resources, and any number of goroutines may read it.
type Cellset struct {
	Cube   string
	Axes   []Axis
	Slicer Axis   // the WHERE clause; it may have several tuples, or none
	Cells  []Cell // the first axis varies fastest
	Table  *Table

	// Filters says, for people, what narrows the result beside the slicer: a line for
	// each set of a subselect or a subcube, and for the cell of a drill-through.
	Filters []string
	// Volatile says that the statement may give another result at the same
	// version: it read the clock or called a registered function, or the database has facts that change unannounced.
	Volatile bool

	// CellProperties lists what CELL PROPERTIES named, in upper case.
	CellProperties []string
	Warnings       []string
	Version        string
	Freshness      Freshness
	Stats          Stats
}

// At returns the cell at a position on each axis, columns first. If there is no
// such cell, it returns one whose Err says so.
func (c *Cellset) At(positions ...int) Cell {
	ordinal := 0
	stride := 1
	valid := len(positions) == len(c.Axes)
	for i := 0; valid && i < len(positions); i++ {
		size := len(c.Axes[i].Tuples)
		valid = positions[i] >= 0 && positions[i] < size
		ordinal += positions[i] * stride
		stride *= size
	}
	if !valid || ordinal >= len(c.Cells) {
		return Cell{Err: &Error{Kind: ErrBadRequest, Message: "no such cell: give one position for each axis, within its tuples"}}
	}
	return c.Cells[ordinal]
}

// Axis is the tuples along one edge of a cellset.
type Axis struct {
	Name        string   // COLUMNS, ROWS, PAGES, SECTIONS, CHAPTERS, AXIS(5), ..., or SLICER
	Hierarchies []string // unique names, one for each member of a tuple
	Properties  []string // what DIMENSION PROPERTIES named, as in Member.Properties
	Tuples      []Tuple
	// Outline has, for an axis with no tuples, the levels that they would have
	// come from and those above, hierarchy by hierarchy.
	Outline []OutlineLevel
}

// OutlineLevel is a level other than All, with those of an axis's Properties that its members would have had.
type OutlineLevel struct {
	UniqueName string
	Properties []string
}

// Tuple is one member from each of an axis's hierarchies. Tuples share members.
type Tuple []*Member

// Member describes a member in MDX's names.
type Member struct {
	UniqueName  string
	Name        string
	Caption     string
	Hierarchy   string // its unique name
	Level       string // its unique name
	LevelNumber int    // from 0, counting the All level
	Depth       int    // the number of its visible ancestors
	Parent      string // its unique name, or ""
	Ordinal     int    // its place in its level
	ChildCount  int
	Kind        MemberKind
	// Properties has the values that were asked for. An intrinsic property is
	// keyed by its name in upper case, any other by its name in the schema.
	Properties map[string]Value
}

// MemberKind tells stored members from the others.
type MemberKind uint8

// The kinds of member.
const (
	RegularMember MemberKind = iota
	AllMember
	MeasureMember
	FormulaMember
)

// Cell is one value of a cellset.
type Cell struct {
	Value Value
	Style *Style // nil if the cell has no properties
	Err   *Error // why the cell's formula failed, or nil
}

// Formatted returns the value as its format string shows it, or "#ERR".
func (c Cell) Formatted() string {
	switch {
	case c.Err != nil:
		return "#ERR"
	case c.Style == nil || c.Style.Format == nil:
		return c.Value.String()
	}
	return c.Style.Format(c.Value)
}

// Style is the properties of a cell other than its value. Cells share styles.
type Style struct {
	FormatString string
	Language     int              // a Windows locale id, or 0 for the default
	Properties   map[string]Value // the others, such as BACK_COLOR, by upper-case name
	Format       func(Value) string
}

// Table is a result made of rows.
type Table struct {
	Columns []Column
	Rows    [][]Value
}

// Column describes a column of a [Table].
type Column struct {
	Name string
	Type Type
}

// Stats says what a statement cost.
type Stats struct {
	Elapsed       time.Duration // from the statement's text to its last cell value
	SliceRequests int
	CacheHits     int // the slice requests that the client cache answered
	RoundTrips    int // the requests to a server that the statement waited for
}
