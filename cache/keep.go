package cache

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/cube/keep"
)

// Stores implements [keep.Keeper].
func (s *snapshot) Stores(ctx context.Context) (stores keep.Stores) {
	if s.usable(ctx) != nil || s.pin.epoch.number == 0 {
		return stores
	}
	stores.Plans = itemStore{snapshot: s}
	if !s.cache.options.Transient {
		stores.Results = itemStore{snapshot: s, counts: true}
	}
	return stores
}

// itemStore keeps items among the cache's entries.
type itemStore struct {
	*snapshot
	counts bool // its hits
}

// itemKey starts as the key of no slice, page or search does.
func itemKey(key string) string { return "item " + key }

func (s itemStore) Get(key string) any {
	e := s.cache.store.get(s.pin.epoch.number, itemKey(key))
	if e == nil {
		return nil
	} else if s.counts {
		s.cache.answers[direct].Add(1)
	}
	return e.item
}

func (s itemStore) Put(key string, item any, bytes int64, basis keep.Basis) {
	s.cache.store.put(s.pin.epoch.number, entry{key: itemKey(key), item: item, itemBytes: bytes, itemBasis: basis})
}
