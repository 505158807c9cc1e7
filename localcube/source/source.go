// Package source is where the rows of a cube come from.
//
// A location (a file, a folder, a glob or a database URL) needs nothing from
// this package for CSV, TSV and SQLite. The other kinds register themselves on
// import:
//
//	import _ "github.com/pivotkit/pivotkit/localcube/source/postgres"
//
// and likewise mysql, sqlserver, trino, xlsx and parquet.
//
// An application brings rows of its own as [Tables], as a [Database] that it
// has opened, or by implementing [Source].
package source

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Source is a set of named tables. It must be safe for concurrent use.
type Source interface {
	// Tables lists the names of the tables.
	Tables(ctx context.Context) ([]string, error)
	// Table returns one of them. A build or a refresh asks for each at most once.
	Table(ctx context.Context, name string) (Table, error)
}

// Table is columns and the rows that fill them.
type Table struct {
	Columns []Column
	// Rows yields a value for each column: nil, a string or []byte, a bool, an
	// integer or a float of any size, a time.Time, an [olap.Value], a
	// driver.Valuer, or a pointer to one of these. The slice may be reused from
	// row to row. An error ends the build.
	//
	// A build or a refresh runs it once, on a goroutine of its own, so it may
	// drain a channel or a cursor. The rows are kept for further passes: the
	// first 4 MiB in memory, and the rest in a temporary file.
	Rows iter.Seq2[[]any, error]
}

// Column names and types the values at one place of every row.
type Column struct {
	Name string
	// Type is [olap.Empty] to have it found from the values, as in a CSV file.
	Type olap.Type
	// Scale is the number of digits after the point of an [olap.Decimal].
	Scale uint8
}

// Tables is a [Source] of rows that are pushed from Go.
type Tables map[string]Table

// Tables returns the names in alphabetical order.
func (t Tables) Tables(context.Context) ([]string, error) {
	return slices.Sorted(maps.Keys(t)), nil
}

// Table returns the named entry.
func (t Tables) Table(_ context.Context, name string) (Table, error) {
	table, ok := t[name]
	if !ok {
		return Table{}, fmt.Errorf("there is no table %q", name)
	}
	return table, nil
}

// Rows yields rows that are already in memory, for [Table.Rows].
func Rows(rows ...[]any) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}
