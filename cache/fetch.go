package cache

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// need is a slice, a page or a search that the cache lacks.
type need struct {
	key    string
	slice  *olap.Request
	page   *olap.PageRequest
	search *olap.Search

	from   *need // the need of the same batch that gives this one, or nil
	recipe *derive.Recipe

	got    *entry
	origin olap.Origin
	shared bool // another caller fetched it
}

// need notes n, or returns the equal need that was noted before.
func (r *reading) need(n *need) *need {
	if earlier := r.byKey[n.key]; earlier != nil {
		return earlier
	}
	if r.byKey == nil {
		r.byKey = map[string]*need{}
	}
	r.byKey[n.key], r.needs = n, append(r.needs, n)
	return n
}

// flights lets callers with equal needs share one fetch.
//
// The first caller fetches, under its own context. If it fails or gives up,
// those that waited start again, so its fate is never theirs.
type flights struct {
	mu     sync.Mutex
	flying map[flightKey]*flight
}

type flightKey struct{ version, key, measures string }

type flight struct {
	key    flightKey
	need   *need
	landed chan struct{}
	got    *entry // nil if the fetch failed
	origin olap.Origin
}

// board returns the flights that the caller must make and land, and for each
// of the other needs the flight to wait for.
func (f *flights) board(version string, needs []*need) (own []*flight, others map[*need]*flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.flying == nil {
		f.flying = map[flightKey]*flight{}
	}
	others = map[*need]*flight{}
	landed := make(chan struct{})
	for _, n := range needs {
		key := flightKey{version: version, key: n.key}
		if n.slice != nil {
			key.measures = string(appendIDs(nil, n.slice.Group, n.slice.Measures))
		}
		if theirs := f.flying[key]; theirs != nil {
			others[n] = theirs
			continue
		}
		f.flying[key] = &flight{key: key, need: n, landed: landed}
		own = append(own, f.flying[key])
	}
	return own, others
}

func (f *flights) land(own []*flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fl := range own {
		fl.got, fl.origin = fl.need.got, fl.need.origin
		delete(f.flying, fl.key)
	}
	close(own[0].landed)
}

// fetch meets every need that is not derived from another.
func (r *reading) fetch(ctx context.Context) error {
	var open []*need
	for _, n := range r.needs {
		if n.from == nil {
			open = append(open, n)
		}
	}
	for len(open) > 0 {
		own, others := r.cache.flights.board(r.Version().ID, open)
		if len(own) > 0 {
			if err := r.fly(ctx, own); err != nil {
				return err
			}
		} else if r.cache.distant != nil {
			remote.CountRoundTrip(ctx)
		}
		open = open[:0]
		for n, fl := range others {
			select {
			case <-fl.landed:
			case <-ctx.Done():
				return ctx.Err()
			}
			if fl.got == nil {
				open = append(open, n)
				continue
			}
			n.got, n.shared, n.origin = fl.got, true, olap.Origin{Where: fl.origin.Where, Elapsed: fl.origin.Elapsed}
		}
	}
	return nil
}

// fly asks the source, in one batch, and keeps what it answers.
func (r *reading) fly(ctx context.Context, own []*flight) error {
	defer r.cache.flights.land(own)
	var batch olap.Batch
	for _, fl := range own {
		switch n := fl.need; {
		case n.slice != nil:
			batch.Slices = append(batch.Slices, *n.slice)
		case n.page != nil:
			batch.Pages = append(batch.Pages, *n.page)
		default:
			batch.Searches = append(batch.Searches, *n.search)
		}
	}
	reply, err := r.Snapshot.Read(ctx, batch)
	if err != nil {
		return err
	}
	for _, fl := range own {
		n, store := fl.need, r.cache.store
		switch {
		case n.slice != nil:
			n.got, n.origin, store = sliceEntry(n.key, *n.slice, shift(&reply.Slices)), shift(&reply.Origins), r.slices
			n.origin.Cached = false
		case n.page != nil:
			n.got = &entry{key: n.key, level: n.page.Level, page: shift(&reply.Pages)}
		default:
			n.got = &entry{key: n.key, level: n.search.Level, found: shift(&reply.Found)}
		}
		store.put(r.epoch, *n.got)
	}
	return nil
}

// shift takes the first item off a list.
func shift[T any](list *[]T) T {
	first := (*list)[0]
	*list = (*list)[1:]
	return first
}
