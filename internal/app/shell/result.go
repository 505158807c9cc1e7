package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/export"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/internal/app/shell/chart"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/olap"
)

const maxBars = 30

var errNoResult = errors.New("there is no result yet")

func (s *shell) why(ctx context.Context, argument string) error {
	cell, err := s.cell(ctx, argument)
	if err != nil {
		return err
	}
	why, err := s.conn.Why(ctx, s.selected.statement, cell, s.selected.params...)
	if err != nil {
		return err
	}
	root := s.derivation(why, &olap.Derivation{})
	if len(why.Filters) == 0 {
		root.notes = append(root.notes, s.paint.Paint(style.Dim, "filter: none beyond those members"))
	}
	return s.showTree(ctx, root)
}

// derivation describes a cell by how it differs from the one that read it, and
// from the others that one read.
func (s *shell) derivation(d, reader *olap.Derivation) node {
	moved := slices.DeleteFunc(slices.Clone(d.Tuple), func(name string) bool {
		return slices.Contains(reader.Tuple, name) &&
			!slices.ContainsFunc(reader.Inputs, func(other olap.Derivation) bool { return !slices.Contains(other.Tuple, name) })
	})
	if len(moved) == 0 || len(d.Tuple) < len(reader.Tuple) {
		moved = d.Tuple // what it lacks has moved to All, which only the whole tuple shows
	}
	n := node{label: strings.Join(moved, ", ") + " = " + cmp.Or(d.Cell.Formatted(), "(empty)")}
	if !slices.Contains(moved, d.Rule) {
		n.detail = d.Rule
	}
	if d.Formula != "" {
		n.notes = append(n.notes, s.paint.Paint(style.Dim, "formula: ")+s.formula(d.Formula))
	}
	if d.Cell.Err != nil {
		n.notes = append(n.notes, s.paint.Paint(style.Red, render.Visible(d.Cell.Err.Message)))
	}
	if !slices.Equal(d.Filters, reader.Filters) {
		for _, filter := range d.Filters {
			n.notes = append(n.notes, s.paint.Paint(style.Dim, "filter: ")+render.Visible(filter))
		}
		if len(d.Filters) == 0 {
			n.notes = append(n.notes, s.paint.Paint(style.Dim, "filter: lifted"))
		}
	}
	for i := range d.Inputs {
		n.children = append(n.children, s.derivation(&d.Inputs[i], d))
	}
	if d.Omitted > 0 {
		n.children = append(n.children, node{label: "…", detail: count(d.Omitted, "more input")})
	}
	return n
}

func (s *shell) drill(ctx context.Context, argument string) error {
	cell, err := s.cell(ctx, argument)
	if err != nil {
		return err
	}
	facts, err := s.conn.DrillThrough(ctx, s.selected.statement, cell, 0, s.selected.params...)
	if err != nil {
		return err
	}
	facts.Table = render.WithShortNames(facts.Table)
	if err := s.show(ctx, facts); err != nil {
		return err
	}
	s.remark("%s behind %s.", count(len(facts.Table.Rows), "fact"),
		cmp.Or(strings.Join(coordinates(s.selected.result, cell), ", "), "the cell"))
	return nil
}

func (s *shell) chart(ctx context.Context, argument string) error {
	if s.selected == nil {
		return errNoCells
	}
	names := words(argument)
	options := series.Options{MaxBars: maxBars}
	if len(names) > 0 && slices.Contains([]string{"bar", "line"}, strings.ToLower(names[0])) {
		options.Kind = render.ChartKind(strings.ToLower(names[0]))
		names = names[1:]
	}
	grid, err := render.NewGrid(ctx, s.selected.result)
	if err != nil {
		return err
	}
	columns := newChoice(grid.Columns)
	if err := narrow(ctx, names, columns); err != nil {
		return fmt.Errorf("%w; name a column", err)
	}
	data, err := series.New(ctx, grid.Only(columns.left), options)
	if err != nil {
		return err
	}
	return s.page(ctx, chart.Draw(data, s.paint, s.width()))
}

func (s *shell) export(ctx context.Context, path string) error {
	if s.shown == nil {
		return errNoResult
	}
	path = expandHome(unquote(path))
	format, err := render.FormatOfPath(path)
	if err != nil {
		return err
	}
	if err := s.spare(path); err != nil {
		return err
	}
	if err := export.File(ctx, path, s.shown, format, render.Options{}); err != nil {
		return err
	}
	s.remark("Wrote %s.", path)
	return nil
}

// spare refuses a path to write if it is the connection's own file.
func (s *shell) spare(path string) error {
	if safefile.IsAmong(path, s.config.DataSource) {
		return fmt.Errorf("%s is the data that you are connected to; choose another name", path)
	}
	return nil
}
