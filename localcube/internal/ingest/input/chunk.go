package input

import (
	"bytes"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/olap"
)

// chunk is some rows as the source gave them: a block of text, or cells.
type chunk struct {
	index int
	name  string
	unit  string // what lines count: "line" or "row"
	bytes int64
	rows  int // of text, the most that there may be
	// places says where each of the table's columns is in a row. It is nil
	// where a row holds just the picks.
	places []place
	// constants has, for each column with no place, its value in all rows.
	constants []olap.Value
	// lines has the line of each row. Those of text are found on demand. Where cells have none, they count up from firstLine.
	lines     []int64
	firstLine int64

	file   *textFile
	text   []byte
	starts []int32 // of each row, once the text is decoded

	cells       cells.Block
	typedByHand bool // so that spaces around text mean nothing
}

// place is where a column is among the fields or cells of a row. The zero place says that rows lack it.
type place struct {
	index int
	inRow bool
}

// placesInLines turns places among the columns of a frame into places among the fields of its lines.
func placesInLines(f *frame.Frame, columns []place) []place {
	places := slices.Clone(columns)
	for i, c := range places {
		if c.inRow {
			places[i].index = f.Places[c.index]
		}
	}
	return places
}

func (c *chunk) placeOf(pickIndex int, p pick) place {
	if c.places == nil {
		return place{pickIndex, true}
	}
	return c.places[p.column]
}

func (c *chunk) line(row int) int64 {
	if c.file != nil && len(c.lines) == 0 {
		line := c.firstLine
		var from int32
		for _, start := range c.starts {
			line += int64(bytes.Count(c.text[from:start], []byte{c.file.Newline}))
			c.lines = append(c.lines, line)
			from = start
		}
	}
	if len(c.lines) == 0 {
		return c.firstLine + int64(row)
	}
	return c.lines[row]
}

func (c *chunk) record(row int) []string {
	var fields []string
	if c.file != nil {
		fields, _ = c.file.Record(c.text, int(c.starts[row]))
		if len(fields) != c.file.width {
			return fields
		}
	} else {
		for _, cell := range c.cells.Row(nil, row) {
			fields = append(fields, cell.String())
		}
	}
	if c.places == nil {
		return fields
	}
	record := make([]string, len(c.places))
	for i, place := range c.places {
		if place.inRow {
			record[i] = fields[place.index]
		} else if c.constants != nil {
			record[i] = c.constants[i].String()
		}
	}
	return record
}

// pick is a column of a table, or else an expression.
type pick struct {
	column int // unless it is an expression
	sql    string
}

func (p pick) isExpression() bool { return p.sql != "" }

// scan is one pass over a relation, which feeds chunks to the workers. Of the
// query, a relation heeds File, Since and BatchRows; a database the rest too.
type scan struct {
	Query
	picks []pick
	marks []fileMark // what was read, for the fingerprint

	free, full chan *chunk // each has room for all chunks
	sent       int
}

// next waits for a chunk that is not in use, and makes it like the pattern.
func (s *scan) next(ctx context.Context, pattern *chunk) (*chunk, error) {
	select {
	case c := <-s.free:
		old := *c
		*c = *pattern
		c.text = old.text[:0]
		c.starts = old.starts[:0]
		c.lines = old.lines[:0]
		c.cells = old.cells
		return c, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *scan) recycle(c *chunk) { s.free <- c }

func (s *scan) send(c *chunk) {
	c.index = s.sent
	s.sent++
	s.full <- c
}

// mostCells bounds the memory of a chunk of wide rows.
const mostCells = 1 << 19

// mostRows returns how many rows of some width a chunk of cells may have.
func (s *scan) mostRows(width int) int { return min(s.BatchRows, max(1, mostCells/max(1, width))) }

// rowWriter gathers rows of cells into chunks.
type rowWriter struct {
	scan        *scan
	pattern     *chunk
	width       int
	bytesPerRow float64
	current     *chunk
}

// add takes as many cells of a row as the writer's width. Those that the row lacks are empty.
func (w *rowWriter) add(ctx context.Context, line int64, row []olap.Value) error {
	if w.current == nil {
		c, err := w.scan.next(ctx, w.pattern)
		if err != nil {
			return err
		}
		c.cells.Reset(w.width)
		w.current = c
	}
	c := w.current
	c.cells.Add(row[:min(len(row), w.width)])
	c.lines = append(c.lines, line)
	c.rows++
	if c.rows%64 == 0 && ctx.Err() != nil {
		return ctx.Err()
	}
	if c.rows == w.scan.mostRows(w.width) {
		w.flush()
	}
	return nil
}

func (w *rowWriter) flush() {
	if c := w.current; c != nil {
		c.bytes = int64(w.bytesPerRow * float64(c.rows))
		w.scan.send(c)
	}
	w.current = nil
}
