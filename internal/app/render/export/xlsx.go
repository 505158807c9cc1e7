package export

import (
	"archive/zip"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// Workbook writes an xlsx file with a sheet for each result.
func Workbook(ctx context.Context, w io.Writer, results ...*olap.Cellset) error {
	book := workbook{excelize.NewFile(), map[look]int{}}
	defer book.Close()
	for i, result := range results {
		if err := render.Fits(result); err != nil {
			return err
		}
		name := fmt.Sprintf("Sheet%d", i+1)
		if _, err := book.NewSheet(name); err != nil {
			return err
		}
		stream, err := book.NewStreamWriter(name)
		if err != nil {
			return err
		}
		s := &worksheet{workbook: book, stream: stream}
		if err := s.write(ctx, result); err != nil {
			return fmt.Errorf("write xlsx: %w", err)
		}
	}
	book.SetZipWriter(func(w io.Writer) excelize.ZipWriter { return newZipWriter(cancel.Writer(ctx, w)) })
	return book.Write(w)
}

// newZipWriter has a faster compressor than package zip's own, which takes as long as making the sheet.
func newZipWriter(w io.Writer) *zip.Writer {
	archive := zip.NewWriter(w)
	var compressor *flate.Writer // for one part after another
	archive.RegisterCompressor(zip.Deflate, func(part io.Writer) (_ io.WriteCloser, err error) {
		if compressor == nil {
			compressor, err = flate.NewWriter(part, flate.DefaultCompression)
		} else {
			compressor.Reset(part)
		}
		return compressor, err
	})
	return archive
}

type workbook struct {
	*excelize.File
	styles map[look]int
}

// look is all that tells one cell's style from another's.
type look struct {
	heading    bool
	horizontal string
	indent     int
	format     string
}

// worksheet writes one grid. It keeps its first error in err.
type worksheet struct {
	workbook
	stream *excelize.StreamWriter
	grid   *render.Grid
	rows   int
	err    error
}

func (s *worksheet) check(err error) { s.err = cmp.Or(s.err, err) }

func (s *worksheet) write(ctx context.Context, result *olap.Cellset) (err error) {
	if s.grid, err = render.NewReport(ctx, result); err != nil {
		return err
	}
	g := s.grid
	height := g.HeaderRows() + len(g.Rows)
	width := len(g.Titles) + len(g.Columns)
	if height > excelize.TotalRows || width > excelize.MaxColumns {
		return fmt.Errorf("%w: %d rows by %d columns do not fit a sheet, which holds %d by %d; use csv",
			olap.ErrLimit, height, width, excelize.TotalRows, excelize.MaxColumns)
	}
	s.sizeColumns(ctx)
	s.check(s.stream.SetPanes(&excelize.Panes{
		Freeze: true, XSplit: len(g.Titles), YSplit: g.HeaderRows(),
		TopLeftCell: s.address(len(g.Titles), g.HeaderRows()), ActivePane: "bottomRight",
	}))
	for line := range g.HeaderRows() {
		s.addRow(s.header(line))
	}
	var row []any
	for r := 0; r < len(g.Rows) && s.err == nil; r++ {
		row = row[:0]
		for _, head := range g.Rows[r] {
			row = append(row, s.cell(head.Text, look{horizontal: "left", indent: head.Indent}))
		}
		for _, cell := range g.Row(r) {
			row = append(row, s.value(cell))
		}
		s.addRow(row)
		s.check(ctx.Err())
	}
	if s.err != nil {
		return s.err
	}
	s.rows++
	for _, note := range render.Footnotes(result) {
		s.addRow([]any{note})
	}
	s.check(s.stream.Flush())
	return s.err
}

func (s *worksheet) addRow(row []any) {
	s.check(s.stream.SetRow(s.address(0, s.rows), row))
	s.rows++
}

func (s *worksheet) address(column, row int) string {
	name, err := excelize.CoordinatesToCellName(column+1, row+1)
	s.check(err)
	return name
}

// sizeColumns makes room for the longest number and for most text.
func (s *worksheet) sizeColumns(ctx context.Context) {
	const sampleRows, widest = 1000, 60
	g := s.grid
	var widths []int
	for h, title := range g.Titles {
		width := render.Width(title)
		for _, heads := range g.Rows[:min(len(g.Rows), sampleRows)] {
			width = max(width, 2*heads[h].Indent+render.Width(heads[h].Text))
		}
		widths = append(widths, width)
	}
	for c, heads := range g.Columns {
		s.check(ctx.Err())
		if s.err != nil {
			return
		}
		width := render.Width(heads[len(heads)-1].Text)
		largest := olap.Cell{}
		for r := range g.Rows {
			cell := g.Row(r)[c]
			if r < sampleRows {
				width = max(width, render.Width(cell.Formatted()))
			} else if math.Abs(cell.Value.Float()) > math.Abs(largest.Value.Float()) {
				largest = cell
			}
		}
		widths = append(widths, max(width, render.Width(largest.Formatted())))
	}
	for c, width := range widths {
		s.check(s.stream.SetColWidth(c+1, c+1, float64(min(max(width, 8), widest)+3)))
	}
}

func (s *worksheet) header(line int) []any {
	g := s.grid
	last := line == s.grid.HeaderRows()-1
	var row []any
	for _, title := range g.Titles {
		if !last {
			title = ""
		}
		row = append(row, s.cell(title, look{heading: true}))
	}
	var to int
	for from := 0; from < len(g.Columns); from = to {
		row = append(row, s.cell(g.Columns[from][line].Text, look{heading: true, horizontal: "center"}))
		for to = from + 1; to < len(g.Columns) && g.Columns[to].Shared(g.Columns[from]) > line; to++ {
			row = append(row, s.cell(nil, look{heading: true}))
		}
		if to-from > 1 {
			s.check(s.stream.MergeCell(s.address(len(g.Titles)+from, line), s.address(len(g.Titles)+to-1, line)))
		}
	}
	return row
}

func (s *worksheet) value(cell olap.Cell) any {
	v := cell.Value
	switch f := v.Float(); {
	case cell.Err != nil, math.IsInf(f, 0), math.IsNaN(f), v.Type() == olap.Text:
		return cell.Formatted()
	case v.IsNumber():
		return s.cell(f, look{format: numberFormat(cell.Style)})
	case v.Type() == olap.Date:
		format := "yyyy-mm-dd"
		if strings.Contains(v.String(), ":") {
			format += " hh:mm:ss"
		}
		return s.cell(v.Time(), look{format: format})
	case v.Type() == olap.Boolean:
		return v.Bool()
	}
	return nil
}

func (s *worksheet) cell(value any, l look) excelize.Cell {
	id, ok := s.styles[l]
	if !ok {
		style := &excelize.Style{Alignment: &excelize.Alignment{Horizontal: l.horizontal, Indent: l.indent}}
		if l.format != "" {
			style.CustomNumFmt = &l.format
		}
		if l.heading {
			style.Font = &excelize.Font{Bold: true}
			style.Fill = excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"E4EAF4"}}
		}
		var err error
		id, err = s.NewStyle(style)
		s.check(err)
		s.styles[l] = id
	}
	return excelize.Cell{StyleID: id, Value: value}
}
