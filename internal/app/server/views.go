package server

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	maxViews = 4096             // over all databases
	viewIdle = 10 * time.Minute // how long one outlasts its last user
)

// views holds the databases as the sets of roles in use see them.
type views struct {
	cacheSize int64 // shared equally among them

	mu      sync.Mutex // guards what follows, and the use of each view
	byKey   map[viewKey]*view
	dropped map[*database]cache.Stats // the sum over the views that are gone
}

type viewKey struct {
	db    *database
	admin bool
	roles string
}

// view is a database under some roles, with a cache that no other view uses.
type view struct {
	olap.Source
	cache *cache.Cache
	users int
	used  time.Time
}

func newViews(cacheSize int64) *views {
	return &views{cacheSize: cacheSize, byKey: map[viewKey]*view{}, dropped: map[*database]cache.Stats{}}
}

// use returns the view with a key, which it makes if there is none, and keeps
// until ctx ends.
func (all *views) use(ctx context.Context, key viewKey, build func() *view) (olap.Source, error) {
	all.mu.Lock()
	v := all.byKey[key]
	all.mu.Unlock()
	if v == nil {
		v = build()
	}
	// Roles that do not work are refused at the door, and leave nothing behind.
	glance := &scope.Scope{Glance: true}
	defer glance.Close()
	snapshot, err := v.Snapshot(glance.Enter(ctx))
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()

	all.mu.Lock()
	defer all.mu.Unlock()
	if first := all.byKey[key]; first != nil {
		v = first
	} else if err := all.addLocked(key, v); err != nil {
		return nil, err
	}
	v.users++
	context.AfterFunc(ctx, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		v.users--
		v.used = time.Now()
	})
	return v, nil
}

func (all *views) addLocked(key viewKey, v *view) error {
	if len(all.byKey) == maxViews && !all.dropLocked(0) {
		return fmt.Errorf("%w: %d different sets of roles are in use", olap.ErrLimit, maxViews)
	}
	all.byKey[key] = v
	all.shareLocked()
	return nil
}

func (all *views) shareLocked() {
	for _, v := range all.byKey {
		v.cache.Resize(max(1, all.cacheSize/int64(len(all.byKey))))
	}
}

// dropIdle gives the room of the views that have gone unused for some time to the others.
func (all *views) dropIdle(idle time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.dropLocked(idle) {
		all.shareLocked()
	}
}

func (all *views) dropLocked(idle time.Duration) (some bool) {
	for key, v := range all.byKey {
		if v.users == 0 && time.Since(v.used) >= idle {
			v.cache.Clear()
			all.dropped[key.db] = addStats(all.dropped[key.db], v.cache.Stats())
			some = true
			delete(all.byKey, key)
		}
	}
	return some
}

func (all *views) clearCaches() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, v := range all.byKey {
		v.cache.Clear()
	}
}

// stats adds up the counters of all the views that a database has had.
func (all *views) stats(db *database) cache.Stats {
	all.mu.Lock()
	defer all.mu.Unlock()
	total := all.dropped[db]
	for key, v := range all.byKey {
		if key.db == db {
			total = addStats(total, v.cache.Stats())
		}
	}
	return total
}

func addStats(a, b cache.Stats) cache.Stats {
	return cache.Stats{
		DirectHits: a.DirectHits + b.DirectHits, FilterHits: a.FilterHits + b.FilterHits, RollUpHits: a.RollUpHits + b.RollUpHits,
		PartialHits: a.PartialHits + b.PartialHits, Misses: a.Misses + b.Misses,
		Evictions: a.Evictions + b.Evictions, Bytes: a.Bytes + b.Bytes, Entries: a.Entries + b.Entries,
	}
}
