// Package cache keeps the slices and member pages of an [olap.Source], and
// answers from them whatever it can.
//
// A request is answered from an equal slice, from a wider one by filtering, or
// from a finer one by rolling up. Failing that, only the measures or members
// that are missing are fetched. When the source moves to a new version, the
// cache drops what the version may have changed and keeps the rest, so a
// snapshot never mixes two versions. A slice of volatile facts is kept only for
// the snapshot that read it.
package cache

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// Unlimited is the size that lets a cache grow without bound.
const Unlimited = -1

const (
	defaultPercent    = 25
	defaultLargeLevel = 4096
)

// Options adjusts a [Cache]. The zero value works.
type Options struct {
	// MaxBytes bounds what is kept. Zero stands for a quarter of the memory.
	MaxBytes int64
	// Transient keeps a slice only for as long as the snapshot that read it.
	// Members are kept as usual.
	Transient bool
	// LargeLevel is the number of members from which a level is fetched page
	// by page. A smaller one is fetched whole. Zero stands for 4096.
	LargeLevel int
	// Hold makes every snapshot one of the same version, until [Cache.Release].
	Hold bool
}

// Stats counts slice requests by how they were answered, and tells the size.
type Stats struct {
	DirectHits  int64 // by an equal slice, or an equal request in flight
	FilterHits  int64 // by picking rows of wider slices
	RollUpHits  int64 // by combining rows of finer slices
	PartialHits int64 // by fetching only some of the measures or members
	Misses      int64
	Evictions   int64 // the entries dropped for want of room
	Bytes       int64
	Entries     int64 // slices, member pages and searches
}

// Cache is an [olap.Source] around another. It is safe for concurrent use.
type Cache struct {
	source  olap.Source
	distant remote.Distant // the source, if each fetch is a round trip
	options Options
	store   *store
	fetches sharedFetches
	answers [outcomes]atomic.Int64
	calls   atomic.Int64 // orders the calls to the source's Snapshot

	mu      sync.Mutex // guards what follows
	current *epoch
	held    *pin
}

// New returns an empty cache of source, which it closes when it is closed.
//
// If the source is a server, the names of all small levels are fetched along with
// the first thing that is missing. Where a round trip takes 10 ms or more, a miss
// also fetches other members, the levels below and other measures.
func New(source olap.Source, o Options) *Cache {
	o.LargeLevel = cmp.Or(o.LargeLevel, defaultLargeLevel)
	distant, _ := source.(remote.Distant)
	return &Cache{source: source, distant: distant, options: o, store: newStore(sizeOrDefault(o.MaxBytes))}
}

// sizeOrDefault turns an [Options.MaxBytes] into a plain number of bytes.
func sizeOrDefault(maxBytes int64) int64 {
	switch {
	case maxBytes == 0:
		return memory.Percent(defaultPercent)
	case maxBytes < 0:
		return math.MaxInt64
	}
	return maxBytes
}

// Snapshot pins the source's current version, or the one that is held.
func (c *Cache) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	s := &snapshot{cache: c, slices: c.store}
	p, err := c.pin(s.scope.Enter(ctx))
	if err != nil {
		return nil, errors.Join(err, s.scope.Close())
	}
	s.Snapshot = p.inner
	s.pin = p
	if c.options.Transient {
		s.slices = newStore(c.store.limit())
		s.slices.advance(p.epoch.number, nil)
	}
	return s, nil
}

// pin is a snapshot of the source, which several of the cache's may share.
type pin struct {
	inner olap.Snapshot
	epoch *epoch
	users atomic.Int64
}

func (p *pin) drop() error {
	if p == nil || p.users.Add(-1) > 0 {
		return nil
	}
	return p.inner.Close()
}

func (c *Cache) pin(ctx context.Context) (*pin, error) {
	c.mu.Lock()
	if held := c.held; held != nil {
		held.users.Add(1)
		c.mu.Unlock()
		return held, nil
	}
	c.mu.Unlock()

	sequence := c.calls.Add(1)
	inner, err := c.source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	p := c.held
	if p == nil {
		p = &pin{inner: inner, epoch: c.epochOfLocked(inner, sequence)}
		if c.options.Hold {
			c.held = p
			p.users.Add(1)
		}
	} else {
		defer inner.Close() // another caller was first to hold a version
	}
	p.users.Add(1)
	c.mu.Unlock()
	return p, nil
}

// Release lets go of the version that [Options.Hold] keeps, so that the next
// snapshot holds the current one.
func (c *Cache) Release() {
	c.mu.Lock()
	held := c.held
	c.held = nil
	c.mu.Unlock()
	_ = held.drop() // nothing was written, so nothing can be lost
}

// Stats returns the counters as they stand.
func (c *Cache) Stats() Stats {
	stats := c.store.stats()
	stats.DirectHits = c.answers[direct].Load()
	stats.FilterHits = c.answers[filtered].Load()
	stats.RollUpHits = c.answers[rolledUp].Load()
	stats.PartialHits = c.answers[partial].Load()
	stats.Misses = c.answers[missed].Load()
	return stats
}

// Resize changes [Options.MaxBytes], and evicts what no longer fits.
func (c *Cache) Resize(maxBytes int64) { c.store.resize(sizeOrDefault(maxBytes)) }

// Clear drops every entry. The counters of hits and misses go on.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.clear()
	if c.current != nil {
		c.current.namesSent.Store(false)
	}
}

// Close empties the cache and closes its source.
func (c *Cache) Close() error {
	c.Release()
	c.Clear()
	return c.source.Close()
}
