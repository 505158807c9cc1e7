package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// sheetFile is the table in a sheet of a workbook. It never changes.
type sheetFile struct {
	frame.Frame
	settings *settings
	file     string
	mark     fileMark
	rows     *sheetRows
	header   []olap.Value // its cells, to know it where it is repeated; nil if there is none
	lastRow  int
	users    atomic.Int32 // that are yet to close it
}

// bookVersion is a workbook as it was when its sheets were listed.
type bookVersion struct {
	path           string
	size, modified int64
	limit          int64
}

// sheetsOf tells the sheets that look like tables, if any do, from the others.
func (f *folder) sheetsOf(ctx context.Context, path string, with *settings) (sheets, others []string, err error) {
	if workbooks == nil {
		return nil, nil, notLinked(path, "xlsx")
	}
	if err := safefile.CheckOther(path); err != nil {
		return nil, nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	version := bookVersion{path, info.Size(), info.ModTime().UnixNano(), with.unpackedLimit(info.Size())}
	f.mu.Lock()
	found, known := f.sheets[version]
	f.mu.Unlock()
	if !known {
		err := guard(func() (err error) {
			found, err = workbooks.Sheets(ctx, path, version.limit)
			return err
		})
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		f.mu.Lock()
		f.sheets[version] = found
		f.mu.Unlock()
	}
	if len(found.Tables) == 0 {
		return slices.Clone(found.Notes), nil, nil
	}
	return slices.Clone(found.Tables), found.Notes, nil
}

func (f *folder) chooseSheet(ctx context.Context, path string, with *settings) (string, error) {
	sheets, others, err := f.sheetsOf(ctx, path, with)
	switch i, found := findName(with.Sheet, sheets); {
	case err != nil:
		return "", err
	case found:
		return sheets[i], nil
	case with.Sheet != "":
		return with.Sheet, nil // it may be hidden
	case len(sheets) == 0:
		return "", fmt.Errorf("%s is empty", path)
	case len(sheets) > 1:
		return "", fmt.Errorf("%s has the sheets %s: %w, or another of them",
			path, list(sheets), errs.ReadAdvice{Key: "sheet", Value: sheets[0]})
	case len(others) > 0:
		with.warn("%s: took sheet %q for the table, and left out %s (the setting is `sheet`)", filepath.Base(path), sheets[0], list(others))
	}
	return sheets[0], nil
}

func (f *fileSet) openSheet(ctx context.Context, p part) (dataFile, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sheet == nil || f.sheet.file != p.name {
		s, err := f.loadSheet(ctx, p)
		if err != nil {
			return nil, err
		}
		if f.sheet == nil {
			f.folder.onClose(func() error { return f.sheet.Close() })
		} else {
			_ = f.sheet.Close() // it holds nothing to keep
		}
		f.sheet = s
	}
	f.sheet.users.Add(1)
	return f.sheet, nil
}

func (f *fileSet) loadSheet(ctx context.Context, p part) (*sheetFile, error) {
	title, err := f.folder.chooseSheet(ctx, p.pin.Path, f.settings)
	if err != nil {
		return nil, err
	}
	s := &sheetFile{file: p.name, Frame: frame.New(p.name+", sheet "+title, "row", &f.settings.frame), settings: f.settings}
	if s.rows, err = loadSheetRows(ctx, p.pin.Path, title, f.settings.unpackedLimit(p.pin.Size)); err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	s.users.Store(1)
	if s.mark, err = reread(ctx, p.pin); err == nil {
		err = s.findTable(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// findTable finds the header, and the last row of the table.
func (s *sheetFile) findTable(ctx context.Context) error {
	err := s.rows.each(ctx, 0, math.MaxInt, func(number int, row []olap.Value) bool {
		if !isBlank(row) {
			s.lastRow = number
		}
		return true
	})
	if err != nil {
		return err
	}
	head, err := s.lines(ctx, 0, min(s.lastRow, frame.EdgeLines+s.settings.frame.HeaderRow))
	if err != nil {
		return err
	}
	if err := s.FindHeader(head); err != nil {
		return err
	}
	err = s.rows.each(ctx, s.HeaderAt, s.BodyAt, func(_ int, row []olap.Value) bool {
		s.header = slices.Clone(row)
		return false
	})
	if err != nil {
		return err
	}
	from := max(s.BodyAt, s.lastRow-frame.EdgeLines)
	tail, err := s.lines(ctx, from, s.lastRow)
	if err != nil {
		return err
	}
	end, err := s.FindEnd(tail)
	s.lastRow = from + end
	if err != nil {
		return s.ExplainEnd(ctx, err, s.walk)
	}
	return nil
}

// spell returns the cells of a row as text, in the memory of some fields.
func spell(fields [][]byte, row []olap.Value) [][]byte {
	fields = resize(fields, len(row))
	for i, cell := range row {
		fields[i] = append(fields[i][:0], cell.String()...)
	}
	return fields
}

func (s *sheetFile) walk(ctx context.Context, visit func(int64, [][]byte) bool) error {
	var fields [][]byte
	return s.rows.each(ctx, s.BodyAt, s.lastRow, func(number int, row []olap.Value) bool {
		fields = spell(fields, row)
		return visit(int64(number), fields)
	})
}

// lines spells out the rows after one number and up to another, all with the same number of fields.
func (s *sheetFile) lines(ctx context.Context, after, last int) ([]delimited.Line, error) {
	lines := make([]delimited.Line, last-after)
	width := 1
	err := s.rows.each(ctx, after, last, func(number int, row []olap.Value) bool {
		line := &lines[number-after-1]
		for _, cell := range row {
			line.Fields = append(line.Fields, strings.TrimSpace(cell.String()))
		}
		width = max(width, len(row))
		return true
	})
	if err != nil {
		return nil, err
	}
	for i := range lines {
		lines[i].Number = int64(after + i + 1)
		lines[i].Fields = append(lines[i].Fields, make([]string, width-len(lines[i].Fields))...)
	}
	return lines, nil
}

func isBlank(row []olap.Value) bool {
	return !slices.ContainsFunc(row, func(v olap.Value) bool {
		return !v.IsEmpty() && (v.Type() != olap.Text || strings.TrimSpace(v.String()) != "")
	})
}

func (s *sheetFile) columns() []source.Column { return slices.Clone(s.Header) }

func (s *sheetFile) Close() error {
	if s.users.Add(-1) > 0 {
		return nil
	}
	return s.rows.spool.Close()
}

// mayBeTotal spares most rows from being spelled out for [frame.Frame.IsSkipped].
func (s *sheetFile) mayBeTotal(row []olap.Value) bool {
	for place := range max(len(row), s.Width()) {
		var cell olap.Value
		if place < len(row) {
			cell = row[place]
		}
		if (cell.IsEmpty() || cell.Type() == olap.Text) && frame.MayBeTotal([]byte(cell.String()), s.IsFirstLabel(place)) {
			return true
		}
	}
	return false
}

func (s *sheetFile) send(ctx context.Context, sc *scan, pattern chunk, _ *fileMark) (fileMark, error) {
	pattern.name = s.Name
	pattern.unit = s.Unit
	pattern.places = placesInLines(&s.Frame, pattern.places)
	pattern.typedByHand = true
	out := rowWriter{scan: sc, pattern: &pattern, width: s.Width(), bytesPerRow: float64(s.mark.Size) / float64(max(1, s.lastRow))}
	var fields [][]byte
	var failure error
	err := s.rows.each(ctx, s.BodyAt, s.lastRow, func(number int, row []olap.Value) bool {
		skipped := isBlank(row) || slices.Equal(row, s.header)
		if !skipped && s.mayBeTotal(row) {
			fields = spell(fields, row)
			skipped, failure = s.IsSkipped(ctx, fields, s.walk)
		}
		if !skipped && failure == nil {
			failure = out.add(ctx, int64(number), row)
		}
		return failure == nil
	})
	if err = cmp.Or(failure, err); err != nil {
		return fileMark{}, err
	}
	out.flush()
	return s.mark, nil
}
