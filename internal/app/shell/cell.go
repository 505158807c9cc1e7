package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

var errNoCells = errors.New("there is no result with cells; run a SELECT first")

// selection is a result with cells, and what gave it.
type selection struct {
	statement string
	params    []provider.Param
	result    *olap.Cellset
}

// cell returns the ordinal of the cell of the last result that argument names.
// Asking about a cell runs the statement again, so it first makes sure that the
// ordinal still stands for what the user saw.
func (s *shell) cell(ctx context.Context, argument string) (int, error) {
	if s.selected == nil {
		return 0, errNoCells
	}
	seen := s.selected.result
	grid, err := render.NewGrid(ctx, seen)
	if err != nil {
		return 0, err
	}
	ordinal, err := findCell(ctx, grid, argument)
	if err != nil {
		return 0, err
	}
	now, err := s.conn.Query(ctx, s.selected.statement, s.selected.params...)
	if err != nil {
		return 0, &statementError{err, s.selected.statement}
	}
	if len(now.Cells) != len(seen.Cells) || !slices.Equal(coordinates(now, ordinal), coordinates(seen, ordinal)) ||
		now.Cells[ordinal].Value.String() != seen.Cells[ordinal].Value.String() {
		return 0, errors.New("that cell has changed since it was shown; run its statement again")
	}
	return ordinal, nil
}

func coordinates(result *olap.Cellset, ordinal int) (names []string) {
	for _, axis := range result.Axes {
		for _, member := range axis.Tuples[ordinal%len(axis.Tuples)] {
			names = append(names, member.UniqueName)
		}
		ordinal /= len(axis.Tuples)
	}
	return names
}

// findCell takes a row and a column counted from 1, or else headings.
func findCell(ctx context.Context, grid *render.Grid, argument string) (int, error) {
	names := slices.DeleteFunc(words(argument), func(word string) bool { return word == "," })
	if ordinal, ok := byPosition(grid, names); ok {
		return ordinal, nil
	}
	rows := newChoice(grid.Rows)
	columns := newChoice(grid.Columns)
	if err := narrow(ctx, names, rows, columns); err != nil {
		return 0, fmt.Errorf("%w; it has %s and %s", err, count(len(grid.Rows), "row"), count(len(grid.Columns), "column"))
	}
	if err := errors.Join(rows.single("row"), columns.single("column")); err != nil {
		return 0, err
	}
	return rows.left[0]*len(grid.Columns) + columns.left[0], nil
}

func byPosition(grid *render.Grid, names []string) (ordinal int, ok bool) {
	sizes := []int{len(grid.Rows), len(grid.Columns)}
	if len(names) == 1 && slices.Contains(sizes, 1) {
		sizes = []int{len(grid.Cells)}
	}
	if len(names) != len(sizes) {
		return 0, false
	}
	for i, name := range names {
		n, err := strconv.Atoi(strings.TrimSuffix(name, ","))
		if err != nil || n < 1 || n > sizes[i] {
			return 0, false
		}
		ordinal = ordinal*sizes[i] + n - 1
	}
	return ordinal, true
}

// choice is the rows, or the columns, that are still possible.
type choice struct {
	heads []render.Heads
	left  []int
}

func newChoice(heads []render.Heads) *choice {
	c := &choice{heads: heads, left: make([]int, len(heads))}
	for i := range c.left {
		c.left[i] = i
	}
	return c
}

// keep narrows c to those with a heading that passes a test, if there are any.
func (c *choice) keep(ctx context.Context, test func(heading string) bool) bool {
	kept := slices.DeleteFunc(slices.Clone(c.left), func(i int) bool {
		return ctx.Err() != nil || !slices.ContainsFunc(c.heads[i], func(head *render.Head) bool { return test(suggest.Fold(head.Text)) })
	})
	if len(kept) > 0 {
		c.left = kept
	}
	return len(kept) > 0
}

func (c *choice) single(noun string) error {
	if len(c.left) == 1 {
		return nil
	}
	var labels []string
	for _, i := range c.left[:min(len(c.left), 5)] {
		labels = append(labels, c.heads[i].Label())
	}
	if len(c.left) > len(labels) {
		labels = append(labels, "…")
	}
	return fmt.Errorf("name one %s: %s", noun, strings.Join(labels, ", "))
}

// narrow applies names in turn. The longest run of them that is a whole heading
// counts as one name; failing that, one name may be part of a heading.
func narrow(ctx context.Context, names []string, choices ...*choice) error {
	for len(names) > 0 {
		used := 0
		for n := len(names); n > 0 && used == 0; n-- {
			if keepAny(ctx, choices, names[:n], func(heading, name string) bool { return heading == name }) {
				used = n
			}
		}
		if used == 0 && !keepAny(ctx, choices, names[:1], strings.HasPrefix) && !keepAny(ctx, choices, names[:1], strings.Contains) {
			return cmp.Or(ctx.Err(), fmt.Errorf("the result has no heading %s there", names[0]))
		}
		names = names[max(used, 1):]
	}
	return ctx.Err()
}

// keepAny narrows the first choice that has the name, preferring those still open.
func keepAny(ctx context.Context, choices []*choice, names []string, fits func(heading, name string) bool) bool {
	name := strings.TrimSuffix(strings.Join(names, " "), ",") // a comma may follow a name, or be inside it
	if tokens := slices.Collect(lex.Tokens(name)); len(names) == 1 && len(tokens) > 0 {
		if last := tokens[len(tokens)-1]; last.Kind == lex.Bracketed && !last.Unclosed {
			name = lex.Unquote(last.Text)
		}
	}
	name = suggest.Fold(name)
	for _, open := range []bool{true, false} {
		for _, c := range choices {
			if (len(c.left) > 1) == open && c.keep(ctx, func(heading string) bool { return fits(heading, name) }) {
				return true
			}
		}
	}
	return false
}
