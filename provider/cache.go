package provider

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/service/run"
)

// Preheat runs queries and keeps only what they bring into the cache, so that
// they, and others that need less, cost no round trip later.
func (c *Conn) Preheat(ctx context.Context, queries ...string) error {
	for i, mdx := range queries {
		_, err := c.measure(ctx, mdx, nil, func(ctx context.Context, b backend, s *run.Statement) (*Cellset, error) {
			s.OnClient = true
			return c.execute(ctx, b, s)
		})
		if err != nil {
			return fmt.Errorf("preheat query %d: %w", i+1, err)
		}
	}
	return nil
}

// Counters returns the client cache's counters.
func (c *Conn) Counters() cache.Stats {
	if c.db.xmla != nil {
		return c.db.xmla.Stats()
	}
	if c.db.main.cache == nil {
		return cache.Stats{}
	}
	return c.db.main.cache.Stats()
}

// ClearCache empties the client cache.
func (c *Conn) ClearCache() {
	if c.db.xmla != nil {
		c.db.xmla.ClearCache()
	}
	for _, source := range c.db.sources() {
		if source.cache != nil {
			source.cache.Clear()
		}
	}
}
