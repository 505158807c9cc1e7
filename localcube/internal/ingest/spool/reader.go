package spool

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/olap"
)

// Reader is one pass over a spool.
type Reader struct {
	spool  *Spool
	blocks int // that have been read
	buffer []byte
	block  cells.Block
	at     int // the next row of the block
}

// Reader starts a pass.
func (s *Spool) Reader() *Reader { return &Reader{spool: s} }

// Next waits for a row, and reports whether there is one. If so, the caller calls [Reader.Row] or [Reader.Rows].
func (r *Reader) Next(ctx context.Context) (bool, error) {
	if r.at < r.block.Rows {
		return true, nil
	}
	stored, err := r.spool.block(ctx, r.blocks)
	if stored == nil {
		return false, err
	}
	data := stored.data
	if stored.file != nil {
		r.buffer = slices.Grow(r.buffer[:0], stored.size)[:stored.size]
		data = r.buffer
		if _, err := stored.file.ReadAt(data, stored.at); err != nil {
			return false, err
		}
	}
	r.block.Reset(stored.width)
	r.block.Rows = stored.rows
	for i := range r.block.Columns {
		data = readColumn(data, &r.block.Columns[i], stored.rows)
	}
	r.blocks++
	r.at = 0
	return true, nil
}

// Row takes one row, in the memory of another. If rows differ in length, empty cells may follow its own.
func (r *Reader) Row(values []olap.Value) []olap.Value {
	r.at++
	return r.block.Row(values, r.at-1)
}

// Rows takes at least one row and at most so many, in place of those that a block has.
func (r *Reader) Rows(into *cells.Block, most int) {
	into.Reset(len(r.block.Columns))
	if r.at == 0 && r.block.Rows <= most {
		*into, r.block = r.block, *into
		return
	}
	into.Rows = min(most, r.block.Rows-r.at)
	for i := range into.Columns {
		for row := range into.Rows {
			into.Columns[i].AddFrom(&r.block.Columns[i], r.at+row)
		}
	}
	r.at += into.Rows
}
