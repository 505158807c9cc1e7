package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// askCached answers from the cache if the version and the session are as they
// were. The caller may change the struct that it gets, but not what is in it.
func (c *Client) askCached(ctx context.Context, r request) (*olap.Cellset, error) {
	v, err := c.version(ctx)
	if err != nil {
		return nil, err
	}
	changes := c.session.changes.Load()
	key, err := keyOf(r, v.id, changes)
	if err != nil {
		return nil, err
	}
	kept, fresh := c.cache.get(key, func(kept *olap.Cellset) bool { return v.away == nil && c.isFresh(r, kept) })
	if fresh {
		return fromCache(kept, false), nil
	}
	asked := time.Now()
	result, err := c.ask(ctx, r)
	if kept != nil && c.options.Recall && errors.Is(err, olap.ErrOffline) {
		return fromCache(kept, true), nil
	}
	if err != nil {
		return nil, err
	}
	result.Version = cmp.Or(result.Version, v.id)
	result.Freshness.AsOf = asked
	result.Stats.SliceRequests = 1
	if result.Version != v.id { // no older result may be served after this one
		v.id = result.Version
		v.checked = asked
		v.trusted = 0
		v.away = nil
		c.adopt(v)
		key, err = keyOf(r, v.id, changes)
	}
	if err == nil && !slices.ContainsFunc(result.Cells, func(cell olap.Cell) bool { return cell.Err != nil }) {
		c.cache.put(key, result)
	}
	own := *result
	return &own, nil
}

func keyOf(r request, version string, sessionChanges int64) (cacheKey, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, version, sessionChanges)
	err := r.write(digest)
	return cacheKey(digest.Sum(nil)), err
}

// isFresh reports whether a result of the current version may still answer. Our own
// server says when it may not. Another's may read the clock in a formula, or
// facts in a database, and tell nobody.
func (c *Client) isFresh(r request, kept *olap.Cellset) bool {
	if c.maker == Pivotkit || r.rowset != "" {
		return !kept.Volatile
	}
	return time.Since(kept.Freshness.AsOf) < cmp.Or(c.options.Expiry, c.options.CheckPeriod)
}

func fromCache(kept *olap.Cellset, offline bool) *olap.Cellset {
	own := *kept
	own.Stats.CacheHits = 1
	own.Freshness.Offline = offline
	return &own
}
