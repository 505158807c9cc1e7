package segment

import "sync"

// Cache keeps compressed columns that have passed their checksum.
//
// It takes a column only on its second reading, so a process that answers one
// statement keeps none. Once full it replaces columns rarely and at random.
// Scans read the same columns in the same order again and again, so dropping
// the least recently used would drop each column just before it is needed.
type Cache struct {
	limit int64

	mu      sync.Mutex
	size    int64
	blobs   map[blobRef][]byte // nil for one that was read once
	refused int
}

const (
	entryBytes  = 64 // what the map spends on a blob
	replaceOnce = 16 // a full cache takes one in so many
)

// NewCache returns a cache of at most limit bytes.
func NewCache(limit int64) *Cache { return &Cache{limit: limit, blobs: map[blobRef][]byte{}} }

// get returns a blob or, failing that, whether the caller should add it.
func (c *Cache) get(ref blobRef) (blob []byte, wanted bool) {
	if c == nil || int64(ref.size+entryBytes) > c.limit {
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	blob, seen := c.blobs[ref]
	switch {
	case !seen:
		c.set(ref, nil)
		return nil, false
	case blob == nil && c.size+int64(ref.size) > c.limit:
		c.refused++
		return nil, c.refused%replaceOnce == 0
	}
	return blob, blob == nil
}

func (c *Cache) add(ref blobRef, blob []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(ref, blob)
}

func (c *Cache) set(ref blobRef, blob []byte) {
	c.drop(ref)
	size := int64(len(blob) + entryBytes)
	for victim := range c.blobs {
		if c.size+size <= c.limit {
			break
		}
		c.drop(victim)
	}
	c.blobs[ref] = blob
	c.size += size
}

func (c *Cache) drop(ref blobRef) {
	if blob, ok := c.blobs[ref]; ok {
		c.size -= int64(len(blob) + entryBytes)
		delete(c.blobs, ref)
	}
}
