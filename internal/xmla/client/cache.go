package client

import (
	"crypto/sha256"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/olap"
)

// cacheKey digests a version, a state of the session and a request.
type cacheKey [sha256.Size]byte

// resultCache keeps whole results, least recently used first, within a number of bytes.
type resultCache struct {
	limit int64

	mu      sync.Mutex
	stats   cache.Stats
	entries *simplelru.LRU[cacheKey, *olap.Cellset]
}

func newCache(limit int64) *resultCache {
	c := &resultCache{limit: limit}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, result *olap.Cellset) { c.stats.Bytes -= sizeOf(result) })
	return c
}

// get returns what is kept under a key, or nil, and whether that is still fresh.
func (c *resultCache) get(key cacheKey, isFresh func(*olap.Cellset) bool) (result *olap.Cellset, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	result, _ = c.entries.Get(key)
	if result != nil && isFresh(result) {
		c.stats.DirectHits++
		return result, true
	}
	c.stats.Misses++
	return result, false
}

func (c *resultCache) put(key cacheKey, result *olap.Cellset) {
	size := sizeOf(result)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if size > c.limit {
		return
	}
	c.entries.Add(key, result)
	for c.stats.Bytes += size; c.stats.Bytes > c.limit; {
		c.entries.RemoveOldest()
		c.stats.Evictions++
	}
}

func (c *resultCache) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
}

// Stats returns the counters of the cache, whose entries are results and rowsets.
func (c *Client) Stats() cache.Stats {
	c.cache.mu.Lock()
	defer c.cache.mu.Unlock()
	stats := c.cache.stats
	stats.Entries = int64(c.cache.entries.Len())
	return stats
}

// sizeOf estimates the memory of a result, on the high side.
func sizeOf(result *olap.Cellset) int64 {
	const fixed, perCell, perMember, perValue = 512, 128, 256, 32
	size := fixed + perCell*len(result.Cells)
	for _, axis := range result.Axes {
		size += perMember * len(axis.Tuples) * (len(axis.Hierarchies) + len(axis.Properties))
	}
	textSize := func(v olap.Value) int {
		if v.Type() != olap.Text {
			return 0
		}
		return len(v.String())
	}
	for _, cell := range result.Cells {
		size += 2 * textSize(cell.Value)
	}
	if result.Table != nil {
		for _, row := range result.Table.Rows {
			for _, v := range row {
				size += perValue + textSize(v)
			}
		}
	}
	return int64(size)
}
