package olap

import (
	"slices"
	"time"
)

// Stamp identifies the state of one part of a database. Equal stamps of the
// same part of the same database mean equal content, unless the part is volatile.
type Stamp uint64

// Version names one state of a database. It never changes.
type Version struct {
	ID       string    `json:"ID"`       // differs between any two states, of one database or of two
	Database string    `json:"Database"` // the database's identity, which a refresh keeps
	Time     time.Time `json:"Time"`     // when this state was committed

	// Schema covers the numbering and the definition of every object, formulas
	// included. It leaves out what the members decide, such as Level.Count.
	Schema Stamp `json:"Schema"`
	// Dimensions covers, by DimensionID, the members, their order, their fields
	// and the rows under them, through a many-to-many bridge too.
	Dimensions []Stamp `json:"Dimensions"`
	// Partitions lists the parts of each measure group, by GroupID.
	Partitions [][]Partition `json:"Partitions"`
}

// Partition is the state of one part of a measure group's facts.
type Partition struct {
	Name   string  `json:"Name"`
	Stamp  Stamp   `json:"Stamp"`
	Bounds Product `json:"Bounds"` // admits every fact of the partition; with no terms, it says nothing
	// Rows counts the facts. It is 0 if InDatabase or RowsHidden is set.
	Rows int64 `json:"Rows"`
	// InDatabase says that the facts were left in their database, and are read from there.
	InDatabase bool `json:"InDatabase"`
	// RowsHidden says that a role hides some of the facts, which their count would give away.
	RowsHidden bool `json:"RowsHidden"`
	// Volatile says that the facts may change while the stamp stays the same:
	// they lie in a database, and no version query watches them.
	Volatile bool `json:"Volatile"`
}

// Volatile reports whether some facts may change while the ID stays the same.
// What was computed from such facts holds for one statement only.
func (v *Version) Volatile() bool {
	return slices.ContainsFunc(v.Partitions, func(group []Partition) bool {
		return slices.ContainsFunc(group, func(p Partition) bool { return p.Volatile })
	})
}
