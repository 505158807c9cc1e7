package parquet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
)

// stepRows is how many values are decoded at once, where each must be converted.
const stepRows = 1024

var errFewValues = errors.New("it has fewer values than the file has rows")

// columnReader turns the pages of one column of a row group into cells.
//
// A page keeps the values that are not null in an array, and a level for each row, which says whether it
// has one. The array may hold indexes into a dictionary, which is then converted once for all pages.
type columnReader struct {
	leaf  *leaf
	pages parquet.Pages

	dictionary    cells.Column
	hasDictionary bool

	page       parquet.Page        // or nil
	values     parquet.ValueReader // of the page, for types that have no arrays of use
	row, value int                 // the next of the page, and of its array
	buffer     []parquet.Value
}

func (r *columnReader) start(l *leaf, pages parquet.Pages) {
	r.close()
	r.leaf = l
	r.pages = pages
	r.hasDictionary = false
}

func (r *columnReader) close() {
	r.release()
	if r.pages != nil {
		_ = r.pages.Close() // they were only read
		r.pages = nil
	}
}

func (r *columnReader) release() {
	if r.page != nil {
		parquet.Release(r.page)
		r.page = nil
	}
}

// read appends so many rows.
func (r *columnReader) read(ctx context.Context, into *cells.Column, rows int) error {
	for rows > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.page == nil || r.row == int(r.page.NumValues()) {
			if err := r.nextPage(); err != nil {
				return err
			}
			continue
		}
		n := min(rows, int(r.page.NumValues())-r.row)
		if err := r.readPage(into, n); err != nil {
			return err
		}
		r.row += n
		rows -= n
	}
	return nil
}

func (r *columnReader) nextPage() error {
	r.release()
	page, err := r.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		return errFewValues
	} else if err != nil {
		return err
	}
	r.page = page
	r.values = page.Values()
	r.row = 0
	r.value = 0
	if page.Dictionary() == nil || r.hasDictionary {
		return nil
	}
	r.hasDictionary = true
	r.dictionary.Reset()
	entries := page.Dictionary().Page()
	size := page.Dictionary().Len()
	if r.leaf.addArray(&r.dictionary, entries.Data(), 0, size) {
		return nil
	}
	return r.addValues(&r.dictionary, entries.Values(), size)
}

// readPage appends some rows that the current page has.
func (r *columnReader) readPage(into *cells.Column, rows int) error {
	var levels []byte
	filled := rows
	if r.leaf.defined > 0 {
		levels = r.page.DefinitionLevels()[r.row:][:rows]
		filled = bytes.Count(levels, []byte{r.leaf.defined})
	}
	data := r.page.Data()
	if r.page.Dictionary() != nil {
		r.addEntries(into, data.Int32()[r.value:r.value+filled])
	} else if !r.leaf.addArray(into, data, r.value, r.value+filled) {
		return r.addValues(into, r.values, rows)
	}
	r.value += filled
	if filled < rows {
		spread(into, filled, levels, r.leaf.defined)
	}
	return nil
}

// addEntries appends some cells of the dictionary.
func (r *columnReader) addEntries(into *cells.Column, indexes []int32) {
	d := &r.dictionary
	if d.Len() == 0 || d.Kinds[0] == cells.Text || !d.IsAll(d.Kinds[0]) {
		for _, index := range indexes {
			into.AddFrom(d, int(index))
		}
		return
	}
	bits := into.Extend(d.Kinds[0], len(indexes))
	for i, index := range indexes {
		bits[i] = d.Bits[index]
	}
}

// addValues appends so many values, null or not, by converting each.
func (r *columnReader) addValues(into *cells.Column, values parquet.ValueReader, count int) error {
	if r.buffer == nil {
		r.buffer = make([]parquet.Value, stepRows)
	}
	for count > 0 {
		n, err := values.ReadValues(r.buffer[:min(count, stepRows)])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if n == 0 {
			return errFewValues
		}
		for _, v := range r.buffer[:n] {
			if v.IsNull() {
				into.AddBits(cells.Empty, 0)
			} else {
				into.Add(r.leaf.convert(v))
			}
		}
		count -= n
	}
	return nil
}

// addArray appends a range of an array, and reports whether it could.
func (c *conversion) addArray(into *cells.Column, data encoding.Values, from, to int) bool {
	switch kind := data.Kind(); {
	case c.unit != 0 && kind == encoding.Int32:
		multiply(into.Extend(c.kind, to-from), data.Int32()[from:to], c.unit)
	case c.unit != 0 && kind == encoding.Int64:
		multiply(into.Extend(c.kind, to-from), data.Int64()[from:to], c.unit)
	case c.kind == cells.Float && kind == encoding.Double:
		for _, f := range data.Double()[from:to] {
			if math.IsNaN(f) {
				into.AddBits(cells.Empty, 0)
			} else {
				into.AddBits(cells.Float, int64(math.Float64bits(f)))
			}
		}
	case c.kind == cells.Text && kind == encoding.ByteArray:
		texts, offsets := data.ByteArray()
		for i := from; i < to; i++ {
			cells.AddText(into, asText(texts[offsets[i]:offsets[i+1]]))
		}
	default:
		return false
	}
	return true
}

func multiply[T int32 | int64](products []int64, numbers []T, unit int64) {
	for i, n := range numbers {
		products[i] = int64(n) * unit
	}
}

// spread moves the last cells of a column to the rows whose levels are defined, and makes the others empty.
// With the levels 1 0 0 1, the cells a b become a ∅ ∅ b.
func spread(c *cells.Column, filled int, levels []byte, defined byte) {
	start := c.Len() - filled
	c.Extend(cells.Empty, len(levels)-filled)
	kinds := c.Kinds[start:]
	bits := c.Bits[start:]
	for row := len(levels) - 1; row >= filled; row-- {
		if levels[row] == defined {
			filled--
			kinds[row] = kinds[filled]
			bits[row] = bits[filled]
		} else {
			kinds[row] = cells.Empty
			bits[row] = 0
		}
	}
}
