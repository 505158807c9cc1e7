package input

import (
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// Table names some rows of a source.
type Table struct {
	// Name is a table (perhaps "schema.table"), a sheet, a file's stem, or a
	// file or glob relative to the source's folder. It may be "" where the
	// source has one table. With SQL, it only names the result.
	Name string
	// SQL is a SELECT statement that stands for the table.
	SQL string
	// Alias is what SQL expressions call the table, if not Name.
	Alias string
	// Options override those of the source, field by field.
	Options definition.Read
}

// Query says what to read.
type Query struct {
	Table  Table
	Fields []Field // none, to count rows
	// Where is an SQL condition, or "". Over files it is computed for each row.
	Where string
	// Bounds must all hold. They go to a database as parameters, and need no
	// SQL over files. A null passes no bound but IsNull.
	Bounds []Bound
	// File is one of the names from [Source.Files], to read that file alone.
	File string
	// Since leaves out the rows that an earlier read saw. It is valid only
	// where [Source.Changed] has just said Appended.
	Since Fingerprint
	// Keyed says that the caller counts equal rows once, so a file may be a copy of another.
	Keyed bool
	// Limit is the most rows to read; 0 for all.
	Limit int64
	// BatchRows is the most rows in a batch; 0 stands for 65,536.
	BatchRows int
}

// Field is a column or an SQL expression, and the type to give it.
type Field struct {
	// Column matches exactly or else ignoring case, spaces and underscores.
	Column string
	SQL    string // in place of Column, in the source's dialect
	As     Kind
	Scale  uint8 // under Decimal
}

// Kind is what a reader needs a field to be. A value that cannot be had so
// without loss is a [BadValue].
type Kind uint8

// The kinds.
const (
	// Any takes the column's own type. In a file that is the narrowest that
	// holds every value, and Text for codes with leading zeros.
	Any Kind = iota
	// Number is Integer, Decimal or Float: the narrowest that holds every number.
	Number
	Integer // takes 7.0 too
	Decimal
	Float
	Text
	Boolean
	Timestamp // a date that keeps its time of day
	Day       // a date that drops its time of day
)

// KindFor returns the kind that reads a column as keys of some type, so that equal keys have equal bits.
func KindFor(t olap.Type) Kind {
	return [...]Kind{
		olap.Empty: Any, olap.Text: Text, olap.Integer: Integer, olap.Decimal: Decimal,
		olap.Float: Float, olap.Boolean: Boolean, olap.Date: Timestamp,
	}[t]
}

// Bound compares a column with a value.
type Bound struct {
	Column string
	Op     Op
	Value  olap.Value
}

// Op is a comparison.
type Op uint8

// The comparisons.
const (
	Equal Op = iota
	Less
	AtMost
	Greater
	AtLeast
	IsNull
)
