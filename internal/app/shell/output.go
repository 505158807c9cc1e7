package shell

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// size returns the terminal's, or zeros.
func (s *shell) size() (width, height int) {
	if file, ok := s.Stdout.(*os.File); ok {
		width, height, _ = term.GetSize(int(file.Fd())) // zeros for a pipe
	}
	return max(width, 0), max(height, 0)
}

// width is the room for text that has to have some width.
func (s *shell) width() int {
	width, _ := s.size()
	return cmp.Or(width, 80)
}

// wrap breaks a paragraph into indented lines.
func (s *shell) wrap(paragraph, indent string) string {
	var out strings.Builder
	for _, line := range render.Wrap(paragraph, s.width()-render.Width(indent)-1) {
		out.WriteString(indent + line + "\n")
	}
	return out.String()
}

// show writes a result in the chosen format.
func (s *shell) show(ctx context.Context, result *olap.Cellset) error {
	if render.HasData(result) {
		s.shown = result
	}
	width, _ := s.size()
	if s.pager(rowCount(result)) != nil {
		width = 0 // the pager scrolls sideways, while panels would part a row by many screens
	}
	var out strings.Builder
	if err := render.Write(ctx, &out, result, s.format, render.Options{Width: width, Color: s.Color}); err != nil {
		return err
	}
	err := s.page(ctx, out.String())
	warnings := result.Warnings
	if s.format == render.CSV {
		warnings = append(render.Notes(result), warnings...)
	}
	for _, warning := range warnings {
		s.warn(warning)
	}
	return err
}

func rowCount(result *olap.Cellset) int {
	if result.Table != nil {
		return len(result.Table.Rows)
	}
	rows := 1
	for _, axis := range result.Axes[min(1, len(result.Axes)):] {
		rows *= len(axis.Tuples)
	}
	return rows
}

// list shows rows under column names. A table leaves out a last column that is blank.
func (s *shell) list(ctx context.Context, rows [][]olap.Value, columns ...string) error {
	last := len(columns) - 1
	if s.format == render.Table && len(rows) > 0 &&
		!slices.ContainsFunc(rows, func(row []olap.Value) bool { return row[last].String() != "" }) {
		columns = columns[:last]
		for i := range rows {
			rows[i] = rows[i][:last]
		}
	}
	table := &olap.Table{Rows: rows}
	for c, name := range columns {
		column := olap.Column{Name: name, Type: olap.Text}
		if len(rows) > 0 && rows[0][c].IsNumber() {
			column.Type = rows[0][c].Type()
		}
		table.Columns = append(table.Columns, column)
	}
	return s.show(ctx, &olap.Cellset{Table: table})
}

func texts(values ...string) []olap.Value {
	row := make([]olap.Value, len(values))
	for i, value := range values {
		row[i] = olap.TextValue(value)
	}
	return row
}

// pager returns the program that so many lines go through, or nil.
func (s *shell) pager(lines int) *exec.Cmd {
	if _, height := s.size(); !s.paging || height == 0 || lines < height {
		return nil
	}
	if pager := program("less", "PIVOT_PAGER", "PAGER"); pager.Err == nil {
		return pager
	}
	return nil
}

// page writes output, through the pager if it is longer than the terminal.
func (s *shell) page(ctx context.Context, output string) error {
	pager := s.pager(strings.Count(output, "\n"))
	if pager == nil {
		_, err := io.Copy(cancel.Writer(ctx, s.Stdout), struct{ io.Reader }{strings.NewReader(output)}) // in pieces, with no copy of it all
		return err
	}
	pager.Stdin = strings.NewReader(output)
	pager.Stdout = s.Stdout
	pager.Stderr = s.Stderr
	// Keep colours and long lines, leave the text on the screen, and say how to get out.
	pager.Env = append(os.Environ(), "LESS=-RSXK -Psarrows and space scroll, q leaves$ "+os.Getenv("LESS"), "LESSCHARSET=utf-8")
	err := pager.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		return nil // a pager has many ways to be left
	}
	return err
}

// program returns the command line of the first variable that is set.
func program(fallback string, variables ...string) *exec.Cmd {
	for _, variable := range variables {
		if line := words(os.Getenv(variable)); len(line) > 0 {
			return exec.Command(line[0], line[1:]...)
		}
	}
	return exec.Command(fallback)
}
