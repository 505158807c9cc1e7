package segment

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
)

// inlineBytes is the size up to which a column stays in the directory, to save a read.
const inlineBytes = 192

// ErrUnknownKey is the damage of an id that lies outside its dimension.
var ErrUnknownKey = damaged("a fact holds a key that its dimension does not")

// Rows is the facts of one segment, a column at a time.
type Rows struct {
	Len    int
	Keys   [][]uint32
	Values []vector.Numbers
}

// Values has moved to package vector.
type Values = vector.Numbers

// Put stores a blob and returns its id. It may keep the bytes.
type Put func(blob []byte) (id int64, err error)

// Seal compresses rows. It keeps none of them, and is safe for concurrent use.
// With a nil put, all bytes stay in the segment.
func Seal(rows *Rows, put Put) (Segment, error) {
	if rows.Len > MaxRows {
		return Segment{}, fmt.Errorf("a segment cannot hold %d rows", rows.Len)
	}
	s := Segment{Rows: rows.Len, keys: len(rows.Keys), Chunks: make([]Chunk, len(rows.Keys)+len(rows.Values))}
	for i, keys := range rows.Keys {
		s.Chunks[i].Stats, s.Chunks[i].inline = column.Encode(keys[:rows.Len], nil)
	}
	for i, values := range rows.Values {
		s.Chunks[s.keys+i] = encode(values, rows.Len)
	}
	if put == nil {
		return s, nil
	}
	return s, s.store(put)
}

func encode(v vector.Numbers, n int) (c Chunk) {
	if v.Nulls != nil {
		v.Nulls = v.Nulls[:n]
	}
	if v.Floats != nil {
		c.Float = true
		v.Ints = make([]int64, n)
		for i, f := range v.Floats[:n] {
			if v.Nulls == nil || !v.Nulls[i] {
				v.Ints[i] = column.FromFloat(f)
				c.Digits = c.Digits.Union(floatsum.DigitsOf(f))
			}
		}
	}
	c.Stats, c.inline = column.Encode(v.Ints[:n], v.Nulls)
	return c
}

// store moves the larger columns to blobs. Columns hold offsets, so those that
// differ by a constant, as a key and its id often do, share a blob.
func (s *Segment) store(put Put) (err error) {
	stored := make([][]byte, len(s.Chunks))
	for i := range s.Chunks {
		c := &s.Chunks[i]
		if len(c.inline) <= inlineBytes {
			continue
		}
		stored[i] = c.inline
		c.inline = nil
		if same := slices.IndexFunc(stored[:i], func(b []byte) bool { return bytes.Equal(b, stored[i]) }); same >= 0 {
			c.blob = s.Chunks[same].blob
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
func Unseal(ctx context.Context, blobs Blobs, s *Segment) (*Rows, error) {
	rows := &Rows{Len: s.Rows}
	r := Reader{Blobs: blobs}
	r.Start(s)
	for i := range s.keys {
		keys, err := r.IDs(ctx, i)
		if err != nil {
			return nil, err
		}
		rows.Keys = append(rows.Keys, keys)
	}
	scratch := make([]uint32, s.Rows)
	for i := s.keys; i < len(s.Chunks); i++ {
		c, err := r.Column(ctx, i)
		if err != nil {
			return nil, err
		}
		rows.Values = append(rows.Values, decode(c, s.Chunks[i].Float, scratch))
	}
	return rows, nil
}

// IDs returns all rows of a key column.
func (r *Reader) IDs(ctx context.Context, key int) ([]uint32, error) {
	c, err := r.Column(ctx, key)
	if err != nil {
		return nil, err
	}
	if c.Min < 0 || c.Max > math.MaxUint32 {
		return nil, ErrUnknownKey
	}
	rows := r.segment.Rows
	ids := c.Offsets(make([]uint32, rows), column.Pick{Len: rows})
	for i := range ids {
		ids[i] += uint32(c.Min)
	}
	return ids, nil
}

// decode returns all rows of a value column. There are as many as scratch has room for.
func decode(c *column.Column, float bool, scratch []uint32) (v vector.Numbers) {
	all := column.Pick{Len: len(scratch)}
	ints := c.Ints(make([]int64, all.Len), scratch, all, 0)
	if float {
		v.Floats = column.ToFloats(ints)
	} else {
		v.Ints = ints
	}
	if c.Nulls > 0 {
		v.Nulls = make([]bool, all.Len)
		for i, present := range c.Present(scratch, all) {
			v.Nulls[i] = present == 0
		}
	}
	return v
}
