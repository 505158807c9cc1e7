package segment

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// Blobs reads the chunks of tables.
type Blobs interface {
	// Blob returns the bytes that a [Put] was given. It may put them in buf, if that has just their length.
	// The caller verifies them, and may keep them.
	Blob(ctx context.Context, id int64, buf []byte) ([]byte, error)
}

// Reader opens the columns of one segment at a time, each when first needed.
type Reader struct {
	Blobs Blobs
	Cache *Cache // or nil

	segment *Segment
	columns []openColumn
}

type openColumn struct {
	column.Column
	open bool
	buf  []byte // for bytes that the cache does not take; the next segment uses it again
}

// bufferStep is what the size of a buffer is rounded up to, since a column's size varies a little between segments.
const bufferStep = 16 << 10

// buffer returns room for a blob.
func (c *openColumn) buffer(size int) []byte {
	if size > cap(c.buf) {
		c.buf = make([]byte, (size+bufferStep-1)/bufferStep*bufferStep)
	}
	return c.buf[:size]
}

// Start turns to a segment.
func (r *Reader) Start(s *Segment) {
	r.segment = s
	for len(r.columns) < len(s.Chunks) {
		r.columns = append(r.columns, openColumn{})
	}
	for i := range r.columns {
		r.columns[i].open = false
	}
}

// Reset lets go of all that r refers to, and keeps its buffers for the next use.
func (r *Reader) Reset() {
	for i, c := range r.columns {
		r.columns[i] = openColumn{buf: c.buf}
	}
	*r = Reader{columns: r.columns}
}

// Column returns a column that is valid until the next Start.
func (r *Reader) Column(ctx context.Context, i int) (*column.Column, error) {
	c := &r.columns[i]
	if c.open {
		return &c.Column, nil
	}
	chunk := &r.segment.Chunks[i]
	data, err := r.bytes(ctx, chunk, c)
	if err != nil {
		return nil, err
	}
	if c.Column, err = column.Open(chunk.Stats, r.segment.Rows, data); err != nil {
		return nil, err
	}
	c.open = true
	return &c.Column, nil
}

func (r *Reader) bytes(ctx context.Context, chunk *Chunk, c *openColumn) ([]byte, error) {
	ref := chunk.blob
	if ref.size == 0 {
		return chunk.inline, nil
	}
	data, wanted := r.Cache.get(ref)
	if data != nil {
		return data, nil
	}
	var buf []byte
	if !wanted {
		buf = c.buffer(ref.size)
	}
	data, err := r.Blobs.Blob(ctx, ref.id, buf)
	if err != nil {
		return nil, err
	}
	if len(data) != ref.size || checksum(data) != ref.checksum {
		return nil, damaged("blob %d fails its checksum", ref.id)
	}
	if wanted {
		r.Cache.add(ref, data)
	}
	return data, nil
}

// Verify reads and checks every blob of a table.
func Verify(ctx context.Context, blobs Blobs, t *Table) error {
	r := Reader{Blobs: blobs}
	for s := range t.allSegments() {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.Start(s)
		for i := range s.Chunks {
			if _, err := r.Column(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}
