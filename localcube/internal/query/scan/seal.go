package scan

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// SegmentRows is the most rows that [Seal] takes.
const SegmentRows = column.MaxRows

// inlineBytes is the size up to which a column stays in the directory, to save a read.
const inlineBytes = 192

// Rows is the facts of one segment, a column at a time.
type Rows struct {
	Len    int
	Keys   [][]uint32
	Values []Values
}

// Values is a column of numbers. What a null row holds does not matter.
type Values struct {
	Ints   []int64
	Floats []float64 // in place of Ints
	Nulls  []bool    // nil if there are none
}

// Seal compresses rows. It keeps none of them, and is safe for concurrent use.
// With a nil put, all bytes stay in the segment.
func Seal(rows *Rows, put Put) (Segment, error) {
	if rows.Len > SegmentRows {
		return Segment{}, fmt.Errorf("a segment cannot hold %d rows", rows.Len)
	}
	s := Segment{Rows: rows.Len, keys: len(rows.Keys), chunks: make([]chunk, len(rows.Keys)+len(rows.Values))}
	for i, keys := range rows.Keys {
		s.chunks[i].Stats, s.chunks[i].inline = column.Encode(keys[:rows.Len], nil)
	}
	for i, values := range rows.Values {
		s.chunks[s.keys+i] = values.encode(rows.Len)
	}
	if put == nil {
		return s, nil
	}
	return s, s.store(put)
}

func (v Values) encode(n int) (c chunk) {
	if v.Nulls != nil {
		v.Nulls = v.Nulls[:n]
	}
	if v.Floats != nil {
		c.float, v.Ints = true, make([]int64, n)
		for i, f := range v.Floats[:n] {
			if v.Nulls == nil || !v.Nulls[i] {
				v.Ints[i], c.digits = column.FromFloat(f), c.digits.union(digitsOf(f))
			}
		}
	}
	c.Stats, c.inline = column.Encode(v.Ints[:n], v.Nulls)
	return c
}

// store moves the larger columns to blobs. Columns hold offsets, so those that
// differ by a constant, as a key and its id often do, share a blob.
func (s *Segment) store(put Put) (err error) {
	stored := make([][]byte, len(s.chunks))
	for i := range s.chunks {
		c := &s.chunks[i]
		if len(c.inline) <= inlineBytes {
			continue
		}
		stored[i], c.inline = c.inline, nil
		if twin := slices.IndexFunc(stored[:i], func(b []byte) bool { return bytes.Equal(b, stored[i]) }); twin >= 0 {
			c.blob = s.chunks[twin].blob
			continue
		}
		c.blob = blobRef{size: len(stored[i]), checksum: checksum(stored[i])}
		if c.blob.id, err = put(stored[i]); err != nil {
			return err
		}
	}
	return nil
}

// Unseal returns the rows of a segment of facts.
func Unseal(ctx context.Context, store Blobs, s *Segment) (*Rows, error) {
	rows := &Rows{Len: s.Rows}
	all, scratch := column.Pick{Len: s.Rows}, make([]uint32, s.Rows)
	r := reader{store: store}
	r.start(s)
	for i := range s.chunks {
		c, err := r.column(ctx, i)
		if err != nil {
			return nil, err
		}
		values := Values{Ints: c.Ints(make([]int64, s.Rows), scratch, all, 0)}
		if i < s.keys {
			if c.Min < 0 || c.Max > math.MaxUint32 {
				return nil, errStrayKey
			}
			rows.Keys = append(rows.Keys, convert(values.Ints, func(v int64) uint32 { return uint32(v) }))
			continue
		}
		if s.chunks[i].float {
			values = Values{Floats: convert(values.Ints, column.ToFloat)}
		}
		if c.Nulls > 0 {
			values.Nulls = convert(c.Present(scratch, all), func(present uint32) bool { return present == 0 })
		}
		rows.Values = append(rows.Values, values)
	}
	return rows, nil
}

// Verify reads and checks every blob of a table.
func Verify(ctx context.Context, store Blobs, t *Table) error {
	r := reader{store: store}
	for s := range t.allSegments() {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.start(s)
		for i := range s.chunks {
			if _, err := r.column(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func convert[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}
