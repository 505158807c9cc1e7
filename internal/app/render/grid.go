package render

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Grid is a result laid out in two dimensions. Axes after the second become
// outer row headings, and a table is a grid without row headings.
type Grid struct {
	Titles  []string // one for each heading of a row
	Columns []Heads
	Rows    []Heads
	Cells   []olap.Cell // row by row
}

// Heads is the headings of one row or column, outermost first.
type Heads []*Head

// Head is one heading. Rows or columns that have the same member share it.
type Head struct {
	Text    string
	Indent  int // its depth below the highest member shown of its hierarchy
	Measure bool
}

// Label joins the headings into one name.
func (h Heads) Label() string {
	var texts []string
	for _, head := range h {
		if head != blank {
			texts = append(texts, head.Text)
		}
	}
	return strings.Join(texts, " / ")
}

// Shared returns how many outer headings h has in common with its neighbour.
// The innermost never counts, so that a repeated tuple is still labelled.
func (h Heads) Shared(neighbour Heads) int {
	n := 0
	for n < len(h)-1 && n < len(neighbour) && h[n] == neighbour[n] {
		n++
	}
	return n
}

// HasData reports whether a result has cells or rows, as that of CREATE MEMBER does not.
func HasData(result *olap.Cellset) bool {
	return result.Table != nil || len(result.Axes) > 0 || len(result.Cells) > 0
}

// NewGrid lays a result out, each cell at its own ordinal.
func NewGrid(ctx context.Context, result *olap.Cellset) (*Grid, error) {
	if result.Table != nil {
		return tableGrid(ctx, result.Table), ctx.Err()
	}
	grid := &Grid{Columns: []Heads{nil}, Rows: []Heads{nil}, Cells: result.Cells}
	for a, axis := range result.Axes {
		heads := axisHeads(ctx, axis)
		if a == 0 {
			grid.Columns = heads
			continue
		}
		grid.Titles = append(axisTitles(axis), grid.Titles...)
		grid.Rows = nest(ctx, heads, grid.Rows)
	}
	if len(grid.Columns) == 1 && len(grid.Columns[0]) == 0 {
		grid.Columns[0] = Heads{{Text: "Value"}}
	}
	if len(grid.Cells) == 0 {
		grid.Cells = make([]olap.Cell, len(grid.Rows)*len(grid.Columns))
	}
	return grid, ctx.Err()
}

// until yields the rows of a grid, or its columns, until ctx ends. One of them may have many cells.
func until[T any](ctx context.Context, all []T) iter.Seq2[int, T] {
	return func(yield func(int, T) bool) {
		for i, one := range all {
			if ctx.Err() != nil || !yield(i, one) {
				return
			}
		}
	}
}

// Row returns the cells of one row.
func (g *Grid) Row(r int) []olap.Cell { return g.Cells[r*len(g.Columns) : (r+1)*len(g.Columns)] }

// Only returns the grid with just these columns.
func (g *Grid) Only(columns []int) *Grid {
	part := &Grid{Titles: g.Titles, Rows: g.Rows}
	for _, c := range columns {
		part.Columns = append(part.Columns, g.Columns[c])
	}
	for r := range g.Rows {
		for _, c := range columns {
			part.Cells = append(part.Cells, g.Row(r)[c])
		}
	}
	return part
}

// HeaderRows returns how many lines the column headings take.
func (g *Grid) HeaderRows() int {
	if len(g.Columns) == 0 {
		return 1
	}
	return max(len(g.Columns[0]), 1)
}

// header returns the names of all columns on one line.
func (g *Grid) header() []string {
	names := slices.Clone(g.Titles)
	for _, heads := range g.Columns {
		names = append(names, heads.Label())
	}
	return names
}

// textual reports whether a column holds text and no number, and so is aligned left.
func (g *Grid) textual(column int) bool {
	text := false
	for r := range g.Rows {
		value := g.Row(r)[column].Value
		if value.IsNumber() {
			return false
		}
		text = text || !value.IsEmpty()
	}
	return text
}

func tableGrid(ctx context.Context, table *olap.Table) *Grid {
	grid := &Grid{Rows: make([]Heads, len(table.Rows)), Cells: make([]olap.Cell, 0, len(table.Rows)*len(table.Columns))}
	for _, column := range table.Columns {
		grid.Columns = append(grid.Columns, Heads{{Text: column.Name}})
	}
	styles := Styles(ctx, table)
	for _, row := range until(ctx, table.Rows) {
		for c, value := range row {
			grid.Cells = append(grid.Cells, olap.Cell{Value: value, Style: styles[c]})
		}
	}
	return grid
}

func axisHeads(ctx context.Context, axis olap.Axis) []Heads {
	if len(axis.Tuples) == 0 {
		return nil
	}
	arity := len(axis.Tuples[0])
	all := make([]Heads, len(axis.Tuples))
	flat := make(Heads, len(axis.Tuples)*arity)
	for i := range all {
		all[i] = flat[i*arity : (i+1)*arity : (i+1)*arity]
	}
	for h := 0; h < arity && ctx.Err() == nil; h++ {
		top := slices.MinFunc(axis.Tuples, func(a, b olap.Tuple) int { return cmp.Compare(a[h].Depth, b[h].Depth) })[h].Depth
		heads := map[string]*Head{}
		for i, tuple := range until(ctx, axis.Tuples) {
			member := tuple[h]
			head := heads[member.UniqueName]
			if head == nil {
				head = &Head{
					Text: cmp.Or(member.Caption, member.Name), Indent: member.Depth - top, Measure: member.Hierarchy == "[Measures]",
				}
				heads[member.UniqueName] = head
			}
			all[i][h] = head
		}
	}
	return all
}

// axisTitles names each hierarchy of an axis, by its level where only one is shown.
func axisTitles(axis olap.Axis) []string {
	titles := make([]string, len(axis.Hierarchies))
	for h, hierarchy := range axis.Hierarchies {
		titles[h] = lastName(hierarchy)
		if len(axis.Tuples) == 0 {
			continue
		}
		first := axis.Tuples[0][h]
		mixed := slices.ContainsFunc(axis.Tuples, func(t olap.Tuple) bool { return t[h].Level != first.Level })
		if first.Kind == olap.RegularMember && first.Level != "" && !mixed {
			titles[h] = lastName(first.Level)
		}
	}
	return titles
}

// lastName returns the last part of a unique name, unquoted.
func lastName(uniqueName string) string {
	start := 0
	for i := 0; i < len(uniqueName); i++ {
		if strings.HasPrefix(uniqueName[i:], "]]") {
			i++
		} else if strings.HasPrefix(uniqueName[i:], "].[") {
			start = i + 2
		}
	}
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(uniqueName[start:], "["), "]"), "]]", "]")
}

func nest(ctx context.Context, outer, inner []Heads) []Heads {
	if len(inner) == 1 && len(inner[0]) == 0 {
		return outer
	}
	rows := make([]Heads, 0, len(outer)*len(inner))
	for _, o := range until(ctx, outer) {
		for _, i := range inner {
			rows = append(rows, slices.Concat(o, i))
		}
	}
	return rows
}
