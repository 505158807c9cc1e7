package render

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// Format is a way to write a result.
type Format string

// The formats. [Write] knows the textual ones; package export adds the rest.
const (
	Table    Format = "table"
	CSV      Format = "csv"
	JSON     Format = "json"
	Markdown Format = "markdown"
	XLSX     Format = "xlsx"
	SVG      Format = "svg"
	PNG      Format = "png"
)

// ParseFormat returns the format of a name or a file extension, in any case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); {
	case format == "md":
		return Markdown, nil
	case format == "txt":
		return Table, nil
	case slices.Contains([]Format{Table, CSV, JSON, Markdown, XLSX, SVG, PNG}, format):
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q: use table, csv, json, markdown, xlsx, svg or png", name)
}

// FormatOfPath returns the format that a file's name asks for.
func FormatOfPath(path string) (Format, error) {
	format, err := ParseFormat(strings.TrimPrefix(filepath.Ext(path), "."))
	if err != nil {
		return "", fmt.Errorf("cannot tell the format of %q: end it in .txt, .csv, .json, .md, .xlsx, .svg or .png", path)
	}
	return format, nil
}

// Textual reports whether [Write] knows f, and results in f can follow each other in one stream.
func (f Format) Textual() bool { return f == Table || f == CSV || f == JSON || f == Markdown }

// ExplainsFailures reports whether a file in f says why a cell failed.
func (f Format) ExplainsFailures() bool { return f != CSV }

// Options adjusts the output. The zero value is plain text of any width.
type Options struct {
	Width int  // a wider table is cut into panels of whole columns; 0 for no limit
	Color bool // use a terminal's bold and dim
	Chart ChartKind
	// Alone says that a table goes to a file, away from its statement, and so lists its filters.
	Alone bool
}

// ChartKind is the shape of an SVG or PNG chart.
type ChartKind string

// The kinds of chart. With "", it depends on the number of categories.
const (
	BarChart  ChartKind = "bar"
	LineChart ChartKind = "line"
)

// maxColumns bounds a grid's width. Each column costs far more memory than its cell did.
const maxColumns = 100_000

// Fits refuses a result that is too wide to lay out as a grid.
func Fits(result *olap.Cellset) error {
	if len(result.Axes) > 0 && len(result.Axes[0].Tuples) > maxColumns {
		return fmt.Errorf("%w: the result has %d columns, and only json takes more than %d; put the long set on ROWS",
			olap.ErrLimit, len(result.Axes[0].Tuples), maxColumns)
	}
	return nil
}

// Write writes a result in a textual format. Only JSON has anything to say of
// a statement without data. If ctx ends, what was written is cut short.
func Write(ctx context.Context, w io.Writer, result *olap.Cellset, format Format, options Options) error {
	out := bufio.NewWriterSize(cancel.Writer(ctx, w), 32<<10)
	switch {
	case format == JSON:
		if err := result.WriteJSON(ctx, out); err != nil {
			return err
		}
		out.WriteByte('\n')
	case !format.Textual():
		return fmt.Errorf("%q is not a text format", format)
	case HasData(result):
		if err := writeGrid(ctx, out, result, format, options); err != nil {
			return err
		}
	}
	return cmp.Or(out.Flush(), ctx.Err())
}

func writeGrid(ctx context.Context, out *bufio.Writer, result *olap.Cellset, format Format, options Options) error {
	if err := Fits(result); err != nil {
		return err
	}
	grid, err := NewReport(ctx, result)
	switch {
	case err != nil:
		return err
	case format == Table:
		writeTable(ctx, out, grid, result, options)
	case format == Markdown:
		writeMarkdown(ctx, out, grid, Footnotes(result))
	default:
		return writeCSV(ctx, out, grid)
	}
	return nil
}
