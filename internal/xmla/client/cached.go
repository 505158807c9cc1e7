package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/footprint"
	"github.com/pivotkit/pivotkit/olap"
)

// provenance says where an entry came from.
type provenance uint8

const (
	fromServer provenance = iota
	fromCache
	recalled // from the cache, while the server is away
)

// fetcher gets an entry from the server.
type fetcher func(context.Context) (*entry, error)

// remember answers from the cache if the version and the session are as they were.
// Otherwise it calls fetch, and keeps what that returns.
func (c *Client) remember(ctx context.Context, v version, subject any, fetch fetcher) (*entry, provenance, error) {
	key := cacheKey{v.id, c.session.changes.Load(), subject}
	kept, fresh := c.cache.get(key, func(kept *entry) bool { return v.away == nil && c.isFresh(kept) })
	if fresh {
		return kept, fromCache, nil
	}
	asked := time.Now()
	e, err := fetch(ctx)
	if kept != nil && c.options.Recall && errors.Is(err, olap.ErrOffline) {
		return kept, recalled, nil
	}
	if err != nil {
		return nil, fromServer, err
	}
	e.asked = asked
	e.version = cmp.Or(e.version, v.id)
	if e.version != v.id { // no older entry may be served after this one
		v.id = e.version
		v.checked = asked
		v.trusted = 0
		v.away = nil
		c.adopt(v)
		key.version = v.id
	}
	if !e.failed {
		c.cache.put(key, e)
	}
	return e, fromServer, nil
}

// isFresh reports whether an entry of the current version may still answer.
func (c *Client) isFresh(kept *entry) bool {
	if kept.expires {
		return time.Since(kept.asked) < cmp.Or(c.options.Expiry, c.options.CheckPeriod)
	}
	return !kept.volatile
}

// requestDigest is the subject of a result or a rowset.
type requestDigest [sha256.Size]byte

// askCached sends a request unless the cache has its answer. The caller
// may change the struct that it gets, but not what is in it.
func (c *Client) askCached(ctx context.Context, r request) (*olap.Cellset, error) {
	current := c.version
	if r.rowset != "" {
		current = c.metadataVersion
	}
	v, err := current(ctx)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if err := r.write(hash); err != nil {
		return nil, err
	}
	e, from, err := c.remember(ctx, v, requestDigest(hash.Sum(nil)), func(ctx context.Context) (*entry, error) {
		result, err := c.ask(ctx, r)
		if err != nil {
			return nil, err
		}
		bytes, err := footprint.Of(ctx, result)
		if err != nil {
			return nil, err
		}
		// Our own server says when a result may change. Another's may read the
		// clock in a formula, or facts in a database, and tell nobody.
		return &entry{
			value: result, bytes: bytes, version: result.Version, volatile: result.Volatile,
			expires: c.maker != Pivotkit && r.rowset == "",
			failed:  slices.ContainsFunc(result.Cells, func(cell olap.Cell) bool { return cell.Err != nil }),
		}, nil
	})
	if err != nil {
		return nil, err
	}
	own := *e.value.(*olap.Cellset)
	own.Version = e.version
	own.Freshness = olap.Freshness{AsOf: e.asked, Offline: from == recalled}
	own.Stats = olap.Stats{SliceRequests: 1}
	if from != fromServer {
		own.Stats.CacheHits = 1
	}
	return &own, nil
}
