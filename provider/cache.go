package provider

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/cache"
)

// Preheat runs queries and keeps only what they bring into the cache, so that
// they, and others that need less, cost no round trip later.
func (c *Conn) Preheat(ctx context.Context, queries ...string) error {
	for i, mdx := range queries {
		_, err := c.measure(ctx, mdx, nil, func(ctx context.Context, b backend, s *statement) (*Cellset, error) {
			s.onClient = true
			return c.dispatch(ctx, b, s)
		})
		if err != nil {
			return fmt.Errorf("preheat query %d: %w", i+1, err)
		}
	}
	return nil
}

// Counters returns the client cache's counters.
func (c *Conn) Counters() cache.Stats {
	if server, ok := c.primary.(*foreign); ok {
		return server.counters()
	}
	if c.db.main.cache == nil {
		return cache.Stats{}
	}
	return c.db.main.cache.Stats()
}

// ClearCache empties the client cache.
func (c *Conn) ClearCache() {
	if server, ok := c.primary.(*foreign); ok {
		server.clearCache()
	}
	for _, o := range c.db.origins() {
		if o.cache != nil {
			o.cache.Clear()
		}
	}
}
