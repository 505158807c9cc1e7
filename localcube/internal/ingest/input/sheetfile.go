package input

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// sheetFile is a sheet of a workbook, in memory. It never changes.
type sheetFile struct {
	frame.Frame
	settings *settings
	file     string
	mark     fileMark
	cells    [][]olap.Value
}

// detached returns as soon as ctx ends. The library unpacks and parses a whole
// sheet in calls that cannot be stopped, so work may go on until the one that it
// is in returns. It must share nothing with the caller.
func detached[T any](ctx context.Context, work func() (T, error)) (none T, err error) {
	var result T
	done := make(chan error, 1)
	go func() {
		done <- guard(func() (err error) {
			result, err = work()
			return err
		})
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// sheetsOf tells the sheets that look like tables, if any do, from the others.
func sheetsOf(ctx context.Context, path string, with *settings) (sheets, others []string, err error) {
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
	limit := with.unpackedLimit(info.Size())
	found, err := detached(ctx, func() (Sheets, error) { return workbooks.Sheets(ctx, path, limit) })
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(found.Tables) == 0 {
		return found.Notes, nil, nil
	}
	return found.Tables, found.Notes, nil
}

func chooseSheet(ctx context.Context, path string, with *settings) (string, error) {
	sheets, others, err := sheetsOf(ctx, path, with)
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
	if last := f.sheet; last != nil && last.file == p.name {
		return last, nil
	}
	path := p.pin.Path
	title, err := chooseSheet(ctx, path, f.settings)
	if err != nil {
		return nil, err
	}
	s := &sheetFile{file: p.name, Frame: frame.New(p.name+", sheet "+title, "row", &f.settings.frame), settings: f.settings}
	limit := f.settings.unpackedLimit(p.pin.Size)
	s.cells, err = detached(ctx, func() ([][]olap.Value, error) { return workbooks.Cells(ctx, path, title, limit) })
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	if s.mark, err = reread(ctx, p.pin); err != nil {
		return nil, err
	}
	if err := s.findTable(ctx); err != nil {
		return nil, err
	}
	f.sheet = s
	return s, nil
}

// findTable finds the header, and drops the rows below the table.
func (s *sheetFile) findTable(ctx context.Context) error {
	for len(s.cells) > 0 && isBlank(s.cells[len(s.cells)-1]) {
		s.cells = s.cells[:len(s.cells)-1]
	}
	if err := s.FindHeader(s.lines(0, min(len(s.cells), frame.EdgeLines+s.settings.frame.HeaderRow))); err != nil {
		return err
	}
	from := max(s.BodyAt, len(s.cells)-frame.EdgeLines)
	end, err := s.FindEnd(s.lines(from, len(s.cells)))
	s.cells = s.cells[:from+end]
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
	for i := s.BodyAt; i < len(s.cells) && ctx.Err() == nil; i++ {
		if fields = spell(fields, s.cells[i]); !visit(int64(i+1), fields) {
			break
		}
	}
	return ctx.Err()
}

// lines spells some rows out, all with the same number of fields.
func (s *sheetFile) lines(from, to int) []delimited.Line {
	width := 1
	for _, row := range s.cells[from:to] {
		width = max(width, len(row))
	}
	lines := make([]delimited.Line, to-from)
	for i, row := range s.cells[from:to] {
		lines[i] = delimited.Line{Number: int64(from + i + 1), Fields: make([]string, width)}
		for place, cell := range row {
			lines[i].Fields[place] = strings.TrimSpace(cell.String())
		}
	}
	return lines
}

func isBlank(row []olap.Value) bool {
	return !slices.ContainsFunc(row, func(v olap.Value) bool {
		return !v.IsEmpty() && (v.Type() != olap.Text || strings.TrimSpace(v.String()) != "")
	})
}

func (s *sheetFile) columns() []source.Column { return slices.Clone(s.Header) }
func (s *sheetFile) Close() error             { return nil }

func (s *sheetFile) send(ctx context.Context, sc *scan, pattern chunk, _ *fileMark) (fileMark, error) {
	pattern.name = s.Name
	pattern.unit = s.Unit
	pattern.places = placesInLines(&s.Frame, pattern.places)
	pattern.typedByHand = true
	out := rowWriter{scan: sc, pattern: &pattern, width: s.Width(), bytesPerRow: float64(s.mark.Size) / float64(len(s.cells))}
	var fields [][]byte
	for i := s.BodyAt; i < len(s.cells); i++ {
		row := s.cells[i]
		if isBlank(row) || s.BodyAt > 0 && slices.Equal(row, s.cells[s.HeaderAt]) {
			continue
		}
		fields = spell(fields, row)
		skipped, err := s.IsSkipped(ctx, fields, s.walk)
		if err != nil {
			return fileMark{}, err
		}
		if skipped {
			continue
		}
		if err := out.add(ctx, int64(i+1), row); err != nil {
			return fileMark{}, err
		}
	}
	out.flush()
	return s.mark, nil
}
