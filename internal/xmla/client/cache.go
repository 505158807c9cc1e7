package client

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pivotkit/pivotkit/cache"
)

// cacheKey names a subject at a version, in a state of the session.
type cacheKey struct {
	version        string
	sessionChanges int64
	subject        any // comparable, and of a type of its own for each type of value
}

// entry is what the server has said: a result, a rowset, a list of members or the description of cubes.
type entry struct {
	value   any
	bytes   int64
	version string // that the server named with it, or ""
	asked   time.Time

	volatile bool // it answers only while the server is away
	expires  bool // it may change within a version, and so answers only for [Options.Expiry]
	failed   bool // it holds an error, and is not kept
}

// entryCache keeps entries, least recently used first, within a number of bytes.
type entryCache struct {
	limit int64

	mu       sync.Mutex
	stats    cache.Stats
	entries  *simplelru.LRU[cacheKey, *entry]
	fetching map[any]chan struct{} // by subject; closed when the fetch ends
}

func newCache(limit int64) *entryCache {
	c := &entryCache{limit: limit, fetching: map[any]chan struct{}{}}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, e *entry) { c.stats.Bytes -= e.bytes })
	return c
}

// get returns what is kept under a key, or nil, and whether that is still fresh.
func (c *entryCache) get(key cacheKey, isFresh func(*entry) bool) (kept *entry, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, _ = c.entries.Get(key)
	if kept != nil && isFresh(kept) {
		c.stats.DirectHits++
		return kept, true
	}
	c.stats.Misses++
	return kept, false
}

func (c *entryCache) put(key cacheKey, e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if e.bytes > c.limit {
		return
	}
	c.entries.Add(key, e)
	for c.stats.Bytes += e.bytes; c.stats.Bytes > c.limit; {
		c.entries.RemoveOldest()
		c.stats.Evictions++
	}
}

func (c *entryCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

// takeTurn waits until no other call has the turn for a subject. So calls that need
// one large entry at once fetch it once.
func (c *entryCache) takeTurn(ctx context.Context, subject any) (done func(), err error) {
	for {
		c.mu.Lock()
		turn, taken := c.fetching[subject]
		if !taken {
			turn = make(chan struct{})
			c.fetching[subject] = turn
		}
		c.mu.Unlock()
		if !taken {
			return func() { c.endTurn(subject) }, nil
		}
		select {
		case <-turn:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *entryCache) endTurn(subject any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching[subject])
	delete(c.fetching, subject)
}

// Stats returns the counters of the cache.
func (c *Client) Stats() cache.Stats {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	stats := c.cache.stats
	stats.Entries = int64(c.cache.entries.Len())
	return stats
}

// entryBytes is the least that an entry takes.
const entryBytes = 512
