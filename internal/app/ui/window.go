package ui

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

const rowsPerPage, columnsPerPage = 200, 60

// window is the page of a result that the browser shows.
type window struct {
	MDX       string   `json:"mdx"`
	Version   string   `json:"version"`
	Notice    string   `json:"notice"`
	Warnings  []string `json:"warnings"`
	ElapsedMs float64  `json:"elapsedMs"`
	Flat      bool     `json:"flat"` // a table, whose cells have no facts behind them
	Rows      edge     `json:"rows"`
	Columns   edge     `json:"columns"`
	Cells     [][]cell `json:"cells"`
}

// edge is the visible part of the rows or of the columns.
type edge struct {
	Hierarchies []string   `json:"hierarchies"`
	Tuples      [][]member `json:"tuples"`
	Page        int        `json:"page"`
	From        int        `json:"from"`
	Count       int        `json:"count"` // on all pages
}

type member struct {
	ID        string `json:"id"`
	Text      string `json:"text"`
	Hierarchy string `json:"hierarchy"`
	Parent    string `json:"parent,omitempty"`
	Depth     int    `json:"depth"`
	All       bool   `json:"all,omitempty"`
	Branch    bool   `json:"branch,omitempty"`
}

type cell struct {
	Text   string   `json:"text"`
	Number *float64 `json:"number,omitempty"`
	Error  string   `json:"error,omitempty"`
}

func describeAll(members []*provider.Member) []member {
	described := make([]member, len(members))
	for i, m := range members {
		described[i] = member{
			ID: m.UniqueName, Text: cmp.Or(m.Caption, m.Name), Hierarchy: m.Hierarchy, Parent: m.Parent,
			Depth: m.Depth, All: m.Kind == olap.AllMember, Branch: m.ChildCount > 0,
		}
	}
	return described
}

func cellFrom(c olap.Cell) cell {
	shown := cell{Text: c.Formatted()}
	f := c.Value.Float()
	if c.Err != nil {
		shown.Error = c.Err.Message
	} else if c.Value.IsNumber() && !math.IsInf(f, 0) && !math.IsNaN(f) {
		shown.Number = &f
	}
	return shown
}

func newWindow(ctx context.Context, result *provider.Cellset, rowPage, columnPage, height int) *window {
	w := &window{
		Version: result.Version, Notice: render.FreshnessNote(result.Freshness), Warnings: result.Warnings,
		ElapsedMs: result.Stats.Elapsed.Seconds() * 1000, Flat: result.Table != nil, Cells: [][]cell{},
	}
	at := func(row, column int) olap.Cell { return result.Cells[row*w.Columns.Count+column] }
	if table := result.Table; table != nil {
		styles := render.Styles(ctx, table)
		at = func(row, column int) olap.Cell {
			return olap.Cell{Value: table.Rows[row][column], Style: styles[column]}
		}
		w.Rows = cut(len(table.Rows), rowPage, height, func(int) []member { return []member{} })
		w.Columns = cut(len(table.Columns), columnPage, max(len(table.Columns), 1), func(i int) []member {
			return []member{{ID: table.Columns[i].Name, Text: table.Columns[i].Name}}
		})
	} else {
		split := min(1, len(result.Axes))
		w.Rows = cutAxes(result.Axes[split:], rowPage, height)
		w.Columns = cutAxes(result.Axes[:split], columnPage, columnsPerPage)
	}
	for r := range w.Rows.Tuples {
		row := make([]cell, len(w.Columns.Tuples))
		for c := range row {
			row[c] = cellFrom(at(w.Rows.From+r, w.Columns.From+c))
		}
		w.Cells = append(w.Cells, row)
	}
	return w
}

// cutAxes nests axes into one edge, the last outermost.
func cutAxes(axes []olap.Axis, page, size int) edge {
	count := 1
	hierarchies := []string{}
	for _, axis := range axes {
		count *= len(axis.Tuples)
		hierarchies = slices.Concat(axis.Hierarchies, hierarchies)
	}
	e := cut(count, page, size, func(i int) []member {
		var tuple olap.Tuple
		for _, axis := range axes {
			tuple = slices.Concat(axis.Tuples[i%len(axis.Tuples)], tuple)
			i = i / len(axis.Tuples)
		}
		return describeAll(tuple)
	})
	e.Hierarchies = append(e.Hierarchies, hierarchies...)
	return e
}

// cut takes a page, or the last one if there are fewer.
func cut(count, page, size int, tuple func(int) []member) edge {
	page = max(min(page, (count-1)/size), 0)
	e := edge{Hierarchies: []string{}, Tuples: [][]member{}, Page: page, From: page * size, Count: count}
	for i := e.From; i < min(e.From+size, count); i++ {
		e.Tuples = append(e.Tuples, tuple(i))
	}
	return e
}
