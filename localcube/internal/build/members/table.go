// Package members arranges the rows of a dimension's table as trees of
// members, and stores the members' fields as pages.
package members

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// UnknownName is the name of the members that hold facts whose key was not found.
const UnknownName = "Unknown"

// Table is the rows of a dimension table.
type Table struct {
	Dimension *resolve.DimensionTable
	Dialect   olap.Dialect
	Rows      spill.Rows // a column for each of columns

	columns []resolve.Column
	ranks   map[resolve.Column]ranking
}

// NewTable returns a table of rows that have the table's [resolve.DimensionTable.Columns].
func NewTable(dimension *resolve.DimensionTable, dialect olap.Dialect, rows spill.Rows) *Table {
	return &Table{Dimension: dimension, Dialect: dialect, Rows: rows, columns: dimension.Columns(), ranks: map[resolve.Column]ranking{}}
}

// Select returns some of the table's [Columns].
func (t *Table) Select(columns ...resolve.Column) spill.Rows {
	rows := make(spill.Rows, len(columns))
	for i, c := range columns {
		rows[i] = t.column(c)
	}
	return rows
}

func (t *Table) column(c resolve.Column) *spill.Column { return t.Rows[slices.Index(t.columns, c)] }

// Least returns about the memory that [Build] needs for some rows, beside what is
// in the pool: their largest column and half as much again, and some numbers for each.
func Least(o *resolve.DimensionTable, rows int, largest int64) int64 {
	const scratch, number = 40, 4 // bytes a row
	numbers := 0
	for _, h := range o.Hierarchies {
		numbers += 2 * (len(h.Levels) + 1)
	}
	return largest + largest/2 + int64(rows)*int64(scratch+number*numbers)
}

// nameColumn returns the column that names an attribute's members.
func nameColumn(a *resolve.Attribute) resolve.Column {
	if a.Label.IsZero() {
		return a.Key[len(a.Key)-1]
	}
	return a.Label
}

// Names is the names that a table's rows give their members of one attribute.
type Names struct {
	column  *rowset.Column
	dialect olap.Dialect
}

// Names loads those of an attribute.
func (t *Table) Names(ctx context.Context, attribute int) (Names, error) {
	c, err := t.column(nameColumn(&t.Dimension.Attributes[attribute])).Load(ctx)
	return Names{c, t.Dialect}, err
}

// Of returns a row's name.
func (n Names) Of(row int) string { return string(n.appendTo(nil, uint32(row))) }

// appendTo appends a row's name or, for olap.None, that of Unknown.
func (n Names) appendTo(to []byte, row uint32) []byte {
	if row == olap.None {
		return append(to, UnknownName...)
	}
	name := n.column.AppendString(to, int(row))
	switch {
	case len(name) > len(to):
		return name
	case n.dialect == olap.Microsoft:
		return append(to, "(blank)"...)
	case n.column.IsNull(int(row)):
		return append(to, "#null"...)
	}
	return to
}

// Top returns the part of the table that a hierarchy's levels down to a depth are
// named and ordered by. They are the levels of its one hierarchy.
func (t *Table) Top(hierarchy, depth int) *Table {
	top := &resolve.DimensionTable{
		Name: t.Dimension.Name, Hierarchies: []resolve.Hierarchy{{Levels: t.Dimension.Hierarchies[hierarchy].Levels[:depth+1]}},
	}
	top.Attributes = make([]resolve.Attribute, len(t.Dimension.Attributes))
	for _, l := range top.Hierarchies[0].Levels {
		a := &top.Attributes[l.Attribute]
		whole := &t.Dimension.Attributes[l.Attribute]
		a.Key = whole.Key
		a.Sort = whole.Sort
		a.Label = whole.Label
	}
	return NewTable(top, t.Dialect, t.Select(top.Columns()...))
}

// each calls visit with the numbers from 0 up to n, until that fails or ctx ends.
func each(ctx context.Context, n int, visit func(i int) error) error {
	var failure error
	err := cancel.Chunks(ctx, n, func(from, to int) {
		for i := from; i < to && failure == nil; i++ {
			failure = visit(i)
		}
	})
	return cmp.Or(failure, err)
}
