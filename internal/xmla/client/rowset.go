package client

import (
	"strconv"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

func tooManyCells(limit int) error {
	return errs.New(olap.ErrLimit, "the result is larger than the limit of %d cells; ask for less", limit)
}

// Row is a row of a schema rowset. A column that is null or missing reads as zero.
type Row struct {
	columns map[string]int
	values  []olap.Value
}

func rowsOf(table *olap.Table) []Row {
	if table == nil {
		return nil
	}
	columns := make(map[string]int, len(table.Columns))
	for i, column := range table.Columns {
		columns[column.Name] = i
	}
	rows := make([]Row, len(table.Rows))
	for i, values := range table.Rows {
		rows[i] = Row{columns, values}
	}
	return rows
}

func (r Row) value(column string) olap.Value {
	if i, ok := r.columns[column]; ok {
		return r.values[i]
	}
	return olap.Value{}
}

// Text returns a column as text.
func (r Row) Text(column string) string { return r.value(column).String() }

// Int returns a column as an integer.
func (r Row) Int(column string) int64 {
	n, _ := strconv.ParseInt(r.Text(column), 10, 64)
	return n
}
