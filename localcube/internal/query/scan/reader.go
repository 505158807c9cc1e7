package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// reader opens the columns of one segment at a time, each when first needed.
type reader struct {
	store   Blobs
	cache   *Cache
	segment *Segment
	columns []openColumn
}

type openColumn struct {
	column.Column
	open bool
}

func (r *reader) start(s *Segment) {
	r.segment = s
	for len(r.columns) < len(s.chunks) {
		r.columns = append(r.columns, openColumn{})
	}
	for i := range r.columns {
		r.columns[i].open = false
	}
}

// column returns a column that is valid until the next start.
func (r *reader) column(ctx context.Context, i int) (*column.Column, error) {
	c := &r.columns[i]
	if c.open {
		return &c.Column, nil
	}
	chunk := &r.segment.chunks[i]
	data, err := chunk.inline, error(nil)
	if chunk.blob.size > 0 {
		data, err = r.blob(ctx, chunk.blob)
	}
	if err == nil {
		c.Column, err = column.Open(chunk.Stats, r.segment.Rows, data)
	}
	c.open = err == nil
	return &c.Column, err
}

func (r *reader) blob(ctx context.Context, ref blobRef) ([]byte, error) {
	data, wanted := r.cache.get(ref)
	if data != nil {
		return data, nil
	}
	data, err := r.store.Blob(ctx, ref.id)
	if err != nil {
		return nil, err
	}
	if len(data) != ref.size || checksum(data) != ref.checksum {
		return nil, damaged("blob %d fails its checksum", ref.id)
	}
	if wanted {
		r.cache.add(ref, data)
	}
	return data, nil
}
