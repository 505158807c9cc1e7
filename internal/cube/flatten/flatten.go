// Package flatten turns a cellset into rows, as OLE DB for OLAP does, and a
// filter's tuples into a line of text.
package flatten

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Members looks up members, as a connection does.
type Members func(context.Context, olap.MemberQuery) ([]*olap.Member, error)

// Table returns a cellset as rows, or its own table if it has one.
//
// There is a row for each combination of tuples on the axes after the first.
// Each hierarchy there has a column for each level down to the deepest one used,
// holding the caption of the row's member or its ancestor, which lookUp finds;
// All members and the levels below a member are empty. With no rows, the axis's outline gives those columns.
// Requested member properties follow their level. Then comes a column for each
// tuple of the first axis, named by its members' unique names.
//
// A cell whose formula failed fails the whole table, since a row cannot say so.
func Table(ctx context.Context, result *olap.Cellset, lookUp Members) (*olap.Table, error) {
	if result.Table != nil {
		return result.Table, nil
	}
	if len(result.Cells) == 0 && len(result.Axes) == 0 {
		return &olap.Table{}, nil
	}
	fields, height, err := rowFields(ctx, result, lookUp)
	if err != nil {
		return nil, err
	}
	table := &olap.Table{Rows: make([][]olap.Value, height)}
	for _, f := range fields {
		table.Columns = append(table.Columns, olap.Column{Name: f.name, Type: olap.Text})
	}
	names := cellColumns(result)
	for _, name := range names {
		table.Columns = append(table.Columns, olap.Column{Name: name})
	}

	width := len(table.Columns)
	values := make([]olap.Value, width*height)
	for r := range table.Rows {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		row := values[r*width : (r+1)*width : (r+1)*width]
		for i, f := range fields {
			row[i] = f.values[r/f.stride%len(f.values)]
		}
		for i, cell := range result.Cells[r*len(names) : (r+1)*len(names)] {
			if cell.Err != nil {
				return nil, cell.Err
			}
			row[len(fields)+i] = cell.Value
		}
		table.Rows[r] = row
	}
	for i := range width {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		table.Columns[i].Type = cmp.Or(commonType(table.Rows, i), emptyColumnType(table, i))
	}
	return table, nil
}

func cellColumns(result *olap.Cellset) []string {
	if len(result.Axes) == 0 {
		return []string{"Value"}
	}
	names := make([]string, len(result.Axes[0].Tuples))
	for i, tuple := range result.Axes[0].Tuples {
		parts := make([]string, len(tuple))
		for j, member := range tuple {
			parts[j] = member.UniqueName
		}
		names[i] = cmp.Or(strings.Join(parts, "."), "Value")
	}
	return names
}

// commonType returns the narrowest type that holds all of a column's values,
// or Empty if there is none.
func commonType(rows [][]olap.Value, column int) olap.Type {
	common := olap.Empty
	for _, row := range rows {
		switch v := row[column]; {
		case v.IsEmpty() || v.Type() == common:
		case common == olap.Empty:
			common = v.Type()
		case v.IsNumber() && common >= olap.Integer && common <= olap.Float:
			common = max(common, v.Type())
		default:
			return olap.Empty
		}
	}
	return common
}

// emptyColumnType keeps the declared type of a column that has no value.
func emptyColumnType(table *olap.Table, column int) olap.Type {
	if slices.ContainsFunc(table.Rows, func(row []olap.Value) bool { return !row[column].IsEmpty() }) {
		return olap.Empty
	}
	return table.Columns[column].Type
}
