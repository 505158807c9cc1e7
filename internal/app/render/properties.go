package render

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// blank stands above the name of a property, where other columns have outer headings.
var blank = &Head{}

// NewReport is [NewGrid] with a column, before the cells, for each member
// property that DIMENSION PROPERTIES brought to the rows.
func NewReport(ctx context.Context, result *olap.Cellset) (*Grid, error) {
	grid, err := NewGrid(ctx, result)
	if err != nil {
		return nil, err
	}
	var columns []Heads
	var values []func(row int) olap.Value
	stride := len(grid.Rows) // how many rows in turn share a tuple
	for a := len(result.Axes) - 1; a > 0 && stride > 0; a-- {
		axis := result.Axes[a]
		stride /= len(axis.Tuples)
		for h, title := range axisTitles(axis) {
			for _, property := range axis.Properties {
				if !slices.ContainsFunc(axis.Tuples, func(t olap.Tuple) bool { return !t[h].Properties[property].IsEmpty() }) {
					continue
				}
				name := property
				stride := stride
				if len(grid.Titles) > 1 {
					name = title + " " + property
				}
				columns = append(columns, append(slices.Repeat(Heads{blank}, grid.HeaderRows()-1), &Head{Text: name}))
				values = append(values, func(row int) olap.Value {
					return axis.Tuples[row/stride%len(axis.Tuples)][h].Properties[property]
				})
			}
		}
	}
	if len(columns) == 0 {
		return grid, nil
	}
	report := &Grid{Titles: grid.Titles, Rows: grid.Rows, Columns: append(columns, grid.Columns...)}
	for r := range until(ctx, grid.Rows) {
		for _, value := range values {
			report.Cells = append(report.Cells, olap.Cell{Value: value(r)})
		}
		report.Cells = append(report.Cells, grid.Row(r)...)
	}
	return report, ctx.Err()
}
