package spill

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// Rows is one or more columns of equal length.
type Rows []*Column

// InMemory presents a small table as if it were in a pool. It can be read, but not picked from or stored.
func InMemory(rows rowset.Rows) Rows {
	columns := make(Rows, len(rows))
	for i, values := range rows {
		columns[i] = &Column{Kind: values.Kind, Len: values.Len(), Bytes: values.Bytes(), values: values}
	}
	return columns
}

// Keep puts a column in the pool.
func (p *Pool) Keep(ctx context.Context, values *rowset.Column) (*Column, error) {
	c := &Column{Kind: values.Kind, Len: values.Len(), Bytes: values.Bytes(), pool: p}
	return c, p.use(ctx, c, values)
}

// Open returns a stored table that has the given number of columns. It reads none yet.
func (p *Pool) Open(stored catalog.Rows, columns int) (Rows, error) {
	rows := make(Rows, len(stored))
	for i, c := range stored {
		rows[i] = p.open(c)
	}
	return rows, stored.Check(columns)
}

// Len returns the number of rows.
func (r Rows) Len() int { return r[0].Len }

// Bytes returns the memory that all columns take, and that the largest does.
func (r Rows) Bytes() (all, largest int64) {
	for _, c := range r {
		all += c.Bytes
		largest = max(largest, c.Bytes)
	}
	return all, largest
}

// Load returns all columns at once: see [Column.Load].
func (r Rows) Load(ctx context.Context) (rows rowset.Rows, err error) {
	rows = make(rowset.Rows, len(r))
	for i, c := range r {
		if rows[i], err = c.Load(ctx); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Take returns a copy of some rows, where olap.None gives nulls.
func (r Rows) Take(ctx context.Context, rows []uint32) (rowset.Rows, error) {
	taken := make(rowset.Rows, len(r))
	for i, c := range r {
		if len(rows) == 0 { // so that nothing is read
			taken[i] = &rowset.Column{Kind: c.Kind}
			continue
		}
		values, err := c.Load(ctx)
		if err != nil {
			return nil, err
		}
		if taken[i], err = values.Gather(ctx, rows); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// Pick is [Column.Pick] for each column.
func (r Rows) Pick(ctx context.Context, rows []uint32) (picked Rows, err error) {
	picked = make(Rows, len(r))
	for i, c := range r {
		if picked[i], err = c.Pick(ctx, rows); err != nil {
			return nil, err
		}
	}
	return picked, nil
}

// Store writes a table for good.
func (r Rows) Store(ctx context.Context, put catalog.Put) (stored catalog.Rows, err error) {
	stored = make(catalog.Rows, len(r))
	for i, c := range r {
		if stored[i], err = c.store(ctx, put); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// Drop frees the columns' room. They can be loaded again only if they were opened or stored.
func (r Rows) Drop() {
	for _, c := range r {
		c.drop()
	}
}

// Digest returns a hash of the rows that does not depend on their order.
func (r Rows) Digest(ctx context.Context) (digest uint64, err error) {
	hashes := make([]uint64, r.Len())
	for _, c := range r {
		values, err := c.Load(ctx)
		if err != nil {
			return 0, err
		}
		err = cancel.Chunks(ctx, c.Len, func(from, to int) {
			for row := from; row < to; row++ {
				hashes[row] = values.Mix(hashes[row], row)
			}
		})
		if err != nil {
			return 0, err
		}
		digest = vector.Mix(digest, uint64(c.Type)<<8|uint64(c.Scale))
	}
	for _, hash := range hashes {
		digest += vector.Mix(hash, 0)
	}
	return digest, nil
}

// Writer makes a table of rows as they come.
type Writer struct {
	pool    *Pool
	most    int64
	open    rowset.Rows
	spilled catalog.Rows
}

// NewWriter returns a writer that holds about so many bytes, and spills past them.
func (p *Pool) NewWriter(kinds []rowset.Kind, most int64) *Writer {
	w := &Writer{pool: p, most: most, open: rowset.New(kinds), spilled: make(catalog.Rows, len(kinds))}
	for i, kind := range kinds {
		w.spilled[i].Kind = kind
	}
	return w
}

// Append adds a copy of some rows.
func (w *Writer) Append(ctx context.Context, rows rowset.Rows) error {
	for i, c := range w.open {
		c.Append(rows[i])
		if ctx.Err() != nil { // all columns are copied to more room at about the same row
			return ctx.Err()
		}
	}
	// Columns grow by doubling. Once some rows are on disk, there is nothing to gain by holding more than one blob takes.
	if 2*w.open.Bytes() <= w.most && (w.spilled[0].Len == 0 || w.open.Len() < catalog.PartRows/2) {
		return nil
	}
	return w.flush(ctx)
}

func (w *Writer) flush(ctx context.Context) error {
	for i, c := range w.open {
		if err := w.spilled[i].Append(ctx, w.pool.spill, c); err != nil {
			return err
		}
	}
	w.open = rowset.New(w.open.Kinds())
	return nil
}

// Close puts the table in the pool.
func (w *Writer) Close(ctx context.Context) (rows Rows, err error) {
	if w.spilled[0].Len > 0 {
		if err := w.flush(ctx); err != nil {
			return nil, err
		}
		return w.pool.Open(w.spilled, len(w.spilled))
	}
	rows = make(Rows, len(w.open))
	for i, values := range w.open {
		if rows[i], err = w.pool.Keep(ctx, values); err != nil {
			return nil, err
		}
	}
	return rows, nil
}
