// Package series arranges a result for a chart, whatever draws it.
package series

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/olap"
)

// Chart is values by category. Its names are safe to show.
type Chart struct {
	Lines      bool // and not bars
	Categories []string
	Groups     []Group
}

// Group is the series that share a scale: those with one format string.
type Group struct {
	Title  string // what its series have in common, or ""
	Series []Series
}

// Series is a cell for each category.
type Series struct {
	Name    string // "" if it is alone in its group
	Cells   []olap.Cell
	measure string
}

// Options chooses the kind of chart.
type Options struct {
	Kind render.ChartKind
	// MaxBars is for a Kind of "": with more cells than this, a long edge is drawn as lines.
	MaxBars int
}

// longEdge is how many rows or columns are likely to be a sequence, such as
// months, and are too many to tell apart by colour.
const longEdge = 20

// edge is the rows or the columns of a grid, with their measures taken out.
type edge struct {
	labels   []string // each once
	places   []int    // for each row or column, its index in labels
	measures []string // likewise, its measure or ""
}

func newEdge(ctx context.Context, all []render.Heads) (*edge, error) {
	e := &edge{}
	known := map[string]int{}
	for i, heads := range all {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var measure, key string
		for _, head := range heads {
			if head.Measure {
				measure = render.Visible(head.Text)
			} else {
				key += fmt.Sprintf("%p", head) // members of one name may be different members
			}
		}
		if len(heads) == 0 {
			key = fmt.Sprint(i)
		}
		if _, ok := known[key]; !ok {
			rest := slices.DeleteFunc(slices.Clone(heads), func(head *render.Head) bool { return head.Measure })
			known[key] = len(e.labels)
			e.labels = append(e.labels, label(rest))
		}
		e.places = append(e.places, known[key])
		e.measures = append(e.measures, measure)
	}
	return e, nil
}

func label(heads render.Heads) string {
	if len(heads) == 1 {
		return strings.Repeat("  ", heads[0].Indent) + render.Visible(heads[0].Text)
	}
	return render.Visible(heads.Label())
}

// New makes the rows the categories, or the columns where they are the long edge.
func New(ctx context.Context, grid *render.Grid, options Options) (*Chart, error) {
	along, err := newEdge(ctx, grid.Rows)
	if err != nil {
		return nil, err
	}
	across, err := newEdge(ctx, grid.Columns)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	cell := func(a, b int) olap.Cell { return grid.Row(a)[b] }
	rows := len(along.labels)
	columns := len(across.labels)
	chart := &Chart{Lines: options.Kind == render.LineChart ||
		options.Kind == "" && max(rows, columns) > longEdge && len(grid.Cells) > options.MaxBars}
	if columns > rows && (rows == 1 || chart.Lines || columns > longEdge) ||
		rows == 1 && columns == 1 && len(grid.Columns) > len(grid.Rows) {
		along, across = across, along
		cell = func(a, b int) olap.Cell { return grid.Row(b)[a] }
	}
	if len(along.labels) == 1 && len(along.places) > 1 { // there are only measures to compare
		along.labels = along.measures
		along.measures = make([]string, len(along.places))
		for i := range along.places {
			along.places[i] = i
		}
	}
	chart.Categories = along.labels
	all := gather(ctx, along, across, cell)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if chart.Groups = group(all); len(chart.Groups) == 0 {
		return nil, errors.New("the result has no numbers to chart")
	}
	return chart, nil
}

// gather returns a series for each measure and each label across.
func gather(ctx context.Context, along, across *edge, cell func(along, across int) olap.Cell) (all []Series) {
	type key struct {
		measure string
		place   int
	}
	known := map[key]int{}
	for b, place := range across.places {
		for a, category := range along.places {
			if ctx.Err() != nil {
				return nil
			}
			k := key{along.measures[a] + across.measures[b], place}
			if _, ok := known[k]; !ok {
				known[k] = len(all)
				all = append(all, Series{strings.TrimSpace(across.labels[place]), make([]olap.Cell, len(along.labels)), k.measure})
			}
			all[known[k]].Cells[category] = cell(a, b)
		}
	}
	return all
}

func group(all []Series) (groups []Group) {
	var formats []string
	for _, s := range all {
		first := slices.IndexFunc(s.Cells, Drawable)
		if first < 0 {
			continue
		}
		var format string
		if style := s.Cells[first].Style; style != nil {
			format = style.FormatString
		}
		i := slices.Index(formats, format)
		if i < 0 {
			i = len(formats)
			formats = append(formats, format)
			groups = append(groups, Group{})
		}
		groups[i].Series = append(groups[i].Series, s)
	}
	for i := range groups {
		groups[i].name()
	}
	return groups
}

// name moves what all series share to the title, and the rest to their names.
func (g *Group) name() {
	first := g.Series[0]
	oneName := !slices.ContainsFunc(g.Series, func(s Series) bool { return s.Name != first.Name })
	oneMeasure := !slices.ContainsFunc(g.Series, func(s Series) bool { return s.measure != first.measure })
	join := func(s Series, withName, withMeasure bool) string {
		var parts []string
		if withName && s.Name != "" {
			parts = append(parts, s.Name)
		}
		if withMeasure && s.measure != "" {
			parts = append(parts, s.measure)
		}
		return strings.Join(parts, " / ")
	}
	g.Title = join(first, oneName, oneMeasure)
	for i, s := range g.Series {
		g.Series[i].Name = join(s, !oneName, !oneMeasure)
	}
}

// Drawable reports whether a cell holds a finite number.
func Drawable(cell olap.Cell) bool {
	f := cell.Value.Float()
	return cell.Err == nil && cell.Value.IsNumber() && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// Extremes returns the lowest and the highest cell that can be drawn.
func Extremes(all []Series) (low, high olap.Cell) {
	for _, s := range all {
		for _, cell := range s.Cells {
			if !Drawable(cell) {
				continue
			}
			if !Drawable(low) || cell.Value.Float() < low.Value.Float() {
				low = cell
			}
			if !Drawable(high) || cell.Value.Float() > high.Value.Float() {
				high = cell
			}
		}
	}
	return low, high
}
