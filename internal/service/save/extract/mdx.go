package extract

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	pageTuples = 5_000  // what a page aims at
	maxTuples  = 50_000 // past which a page of facts is given up and split
	maxNames   = 500    // in one list; Mondrian stops writing SQL for a set of more than 1,000
)

// nothing is a measure that spares the server from reading facts.
const nothing = "[Measures].[pivotkit none]"

// query is a SELECT with measures on its columns.
type query struct {
	measures   []*measure
	rows       string // "" for none
	properties []string
	slicer     []string // sets
}

func (q query) text(cube string) string {
	var b strings.Builder
	if len(q.measures) == 0 {
		b.WriteString("WITH MEMBER " + nothing + " AS NULL SELECT {" + nothing + "} ON 0, ")
	} else {
		b.WriteString("SELECT " + setOf(q.measures, func(m *measure) string { return m.UniqueName }) + " ON 0")
		if q.rows != "" {
			b.WriteString(", NON EMPTY ")
		}
	}
	if q.rows != "" {
		fmt.Fprintf(&b, "%s DIMENSION PROPERTIES %s ON 1", q.rows, strings.Join(append([]string{keyProperty}, q.properties...), ", "))
	}
	b.WriteString(" FROM " + cube)
	if len(q.slicer) > 0 {
		b.WriteString(" WHERE " + crossjoin("Crossjoin", q.slicer))
	}
	return b.String() + " CELL PROPERTIES VALUE"
}

// page is the populated rows of a query.
type page struct {
	tuples []olap.Tuple
	cells  []olap.Cell
}

func pageOf(result *olap.Cellset, q query) (page, error) {
	p := page{tuples: []olap.Tuple{nil}, cells: result.Cells}
	if q.rows != "" && len(result.Axes) == 2 {
		p.tuples = result.Axes[1].Tuples
	}
	if len(p.cells) != len(p.tuples)*max(len(q.measures), 1) || q.rows != "" && len(result.Axes) != 2 {
		return page{}, errs.New(olap.ErrEvaluation, "the result does not have the axes that were asked for")
	}
	return p, nil
}

func (p page) row(i int) []olap.Cell {
	width := len(p.cells) / len(p.tuples)
	return p.cells[i*width : (i+1)*width]
}

func (e *Extract) ask(ctx context.Context, q query) (page, error) {
	result, err := e.server.Page(ctx, q.text(e.cube.UniqueName), maxTuples*max(len(q.measures), 1))
	if err != nil {
		return page{}, client.WithoutPlace(err)
	}
	return pageOf(result, q)
}

// uncounted is the count of a set that is read until a page is short. That needs
// a query with no measures, since others leave out empty rows.
const uncounted = math.MaxInt

// each visits the rows of a query, a page at a time. Its set has at most count tuples.
func (e *Extract) each(ctx context.Context, q query, count int, visit func(olap.Tuple, []olap.Cell) error) error {
	set := q.rows
	for from := 0; from < count; from += pageTuples {
		q.rows = fmt.Sprintf("Subset(%s, %d, %d)", set, from, pageTuples)
		p, err := e.ask(ctx, q)
		if err != nil {
			return err
		}
		for i, tuple := range p.tuples {
			if len(tuple) == 0 {
				return errs.New(olap.ErrEvaluation, "the result has a row with no member")
			}
			if err := visit(tuple, p.row(i)); err != nil {
				return err
			}
		}
		if count == uncounted && len(p.tuples) < pageTuples {
			break
		}
	}
	return nil
}

func setOf[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return "{" + strings.Join(names, ", ") + "}"
}

// crossjoin nests calls of a function from the left. With no sets it is "".
func crossjoin(function string, sets []string) (joined string) {
	for i, set := range sets {
		if i == 0 {
			joined = set
		} else {
			joined = function + "(" + joined + ", " + set + ")"
		}
	}
	return joined
}

// slicer returns the sets that make a query cover the whole selection, on the
// hierarchies that its rows do not have.
func (e *Extract) slicer(onRows ...*hierarchy) (sets []string) {
	for _, h := range e.hierarchies {
		if scope := h.scope(); len(scope) > 0 && !slices.Contains(onRows, h) {
			sets = append(sets, setOf(scope, h.address))
		}
	}
	return sets
}
