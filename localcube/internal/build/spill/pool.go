// Package spill holds tables that may be larger than memory. Work on them takes
// a column or two at a time. Those that were used last stay in memory as far as
// there is room, and the others lie on disk.
package spill

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// Pool keeps columns within a budget of memory. It and they are safe for concurrent use.
type Pool struct {
	blobs blobfile.Blobs
	spill catalog.Put

	mu       sync.Mutex // guards the columns too
	room     int64      // bytes that are free; below zero until columns are evicted
	inMemory []*Column  // in the order of their last use
}

// NewPool returns a pool with room for some bytes. Spill stores what does not fit, and blobs reads it.
func NewPool(room int64, blobs blobfile.Blobs, spill catalog.Put) *Pool {
	return &Pool{room: room, blobs: blobs, spill: spill}
}

// Column is values that are in memory, on disk, or both. They never change.
type Column struct {
	rowset.Kind
	Len   int
	Bytes int64 // in memory

	pool   *Pool // nil where they are always in memory
	values *rowset.Column
	stored *catalog.Column
}

// Lend makes some more room while some work is done.
func (p *Pool) Lend(ctx context.Context, bytes int64, work func() error) error {
	p.mu.Lock()
	p.room += bytes
	p.mu.Unlock()
	err := work()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.room -= bytes
	if err != nil {
		return err
	}
	return p.evict(ctx)
}

// evict drops the columns that were used longest ago, writing those that are not on disk yet, until the rest fit.
func (p *Pool) evict(ctx context.Context) error {
	for p.room < 0 && len(p.inMemory) > 0 {
		c := p.inMemory[0]
		if c.stored == nil {
			stored := &catalog.Column{Kind: c.Kind}
			if err := stored.Append(ctx, p.spill, c.values); err != nil {
				return err
			}
			c.stored = stored
		}
		p.remove(c)
	}
	return nil
}

func (p *Pool) remove(c *Column) {
	if at := slices.Index(p.inMemory, c); at >= 0 {
		p.inMemory = slices.Delete(p.inMemory, at, at+1)
		p.room += c.Bytes
		c.values = nil
	}
}

// use notes that a column's values are at hand.
func (p *Pool) use(ctx context.Context, c *Column, values *rowset.Column) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(c)
	p.inMemory = append(p.inMemory, c)
	p.room -= c.Bytes
	c.values = values
	return p.evict(ctx)
}

func (p *Pool) open(stored catalog.Column) *Column {
	return &Column{Kind: stored.Kind, Len: stored.Len, Bytes: stored.Bytes(), pool: p, stored: &stored}
}

// state returns the values if they are in memory, and their blobs if they are on disk.
func (c *Column) state() (*rowset.Column, *catalog.Column) {
	if c.pool != nil {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
	}
	return c.values, c.stored
}

// Load returns the values, which the caller must not change, and should not keep.
func (c *Column) Load(ctx context.Context) (values *rowset.Column, err error) {
	values, stored := c.state()
	if c.pool == nil {
		return values, nil
	}
	if values == nil {
		if values, err = stored.Read(ctx, c.pool.blobs); err != nil {
			return nil, err
		}
	}
	return values, c.pool.use(ctx, c, values)
}

// drop frees a column's room. It can be loaded again only if it is on disk.
func (c *Column) drop() {
	if c.pool != nil {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		c.pool.remove(c)
	}
}

// Pick returns some rows as a column of their own, where olap.None gives a null.
// That takes c's place: c is not used again.
func (c *Column) Pick(ctx context.Context, rows []uint32) (*Column, error) {
	if len(rows) == c.Len && isSequence(rows) {
		return c, nil
	}
	values, err := c.Load(ctx)
	if err != nil {
		return nil, err
	}
	c.drop()
	if c.pool.fits(c.Bytes) {
		if values, err = values.Gather(ctx, rows); err != nil {
			return nil, err
		}
		return c.pool.Keep(ctx, values)
	}
	stored := catalog.Column{Kind: c.Kind}
	for chunk := range slices.Chunk(rows, catalog.PartRows) {
		if err := stored.Append(ctx, c.pool.spill, values.Take(chunk)); err != nil {
			return nil, err
		}
	}
	return c.pool.open(stored), nil
}

func (p *Pool) fits(bytes int64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return bytes <= p.room
}

func isSequence(rows []uint32) bool {
	for i, row := range rows {
		if int(row) != i {
			return false
		}
	}
	return true
}

// store writes the column for good, and reads it from there from then on.
func (c *Column) store(ctx context.Context, put catalog.Put) (kept catalog.Column, err error) {
	if values, spilled := c.state(); spilled == nil {
		kept.Kind = c.Kind
		err = kept.Append(ctx, put, values)
	} else {
		kept, err = c.pool.copied(ctx, *spilled, put)
	}
	if err == nil {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		c.stored = &kept
	}
	return kept, err
}

func (p *Pool) copied(ctx context.Context, c catalog.Column, put catalog.Put) (catalog.Column, error) {
	c.Parts = slices.Clone(c.Parts)
	for i, ref := range c.Parts {
		blob, err := ref.Read(p.blobs)
		if err == nil {
			c.Parts[i], err = put(blob)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return c, err
		}
	}
	return c, nil
}
