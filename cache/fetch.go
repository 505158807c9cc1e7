package cache

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// need is a slice, a page or a search that the cache lacks.
type need struct {
	key    string
	slice  *olap.Request
	page   *olap.PageRequest
	search *olap.Search
	own    *store // the statement's, if no other may have the slice; else nil

	from   *need // the need of the same batch that gives this one, or nil
	recipe *derive.Recipe

	got    *entry
	origin olap.Trace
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
//
// Nor is its slowness. If one caller fetches a page of names along with a huge
// slice, another that needs only the page waits for [detourPatience], and then
// fetches the page itself.
type flights struct {
	mu     sync.Mutex
	flying map[flightKey]*flight
}

// detourPatience is how long a caller waits for a trip that also fetches what it does not need.
const detourPatience = 100 * time.Millisecond

type flightKey struct {
	version, key, measures string
	own                    *store
}

// trip is the flights that one caller makes as one batch.
type trip struct {
	flights int
	worker  turns.Task // the caller's, or nil
	landed  chan struct{}
}

type flight struct {
	key    flightKey
	need   *need
	trip   *trip
	got    *entry // nil if the fetch failed
	origin olap.Trace
}

// seat is a need that another caller's flight will meet.
type seat struct {
	need   *need
	flight *flight
	detour bool // the flight's trip has others, which the caller does not need
}

// board returns the flights that the caller must make and land, and a seat for
// each of the other needs. With direct, it gives no seat on a detour.
func (f *flights) board(worker turns.Task, version string, needs []*need, direct bool) (own []*flight, seats []seat) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.flying == nil {
		f.flying = map[flightKey]*flight{}
	}
	keys := make([]flightKey, len(needs))
	needed := map[*trip]int{}
	for i, n := range needs {
		keys[i] = flightKey{version: version, key: n.key, own: n.own}
		if n.slice != nil {
			keys[i].measures = string(appendIDs(nil, n.slice.Group, n.slice.Measures))
		}
		if theirs := f.flying[keys[i]]; theirs != nil {
			needed[theirs.trip]++
		}
	}
	ours := &trip{worker: worker, landed: make(chan struct{})}
	for i, n := range needs {
		theirs := f.flying[keys[i]]
		detour := theirs != nil && needed[theirs.trip] < theirs.trip.flights
		if theirs != nil && (!detour || !direct) {
			seats = append(seats, seat{n, theirs, detour})
			continue
		}
		f.flying[keys[i]] = &flight{key: keys[i], need: n, trip: ours}
		own = append(own, f.flying[keys[i]])
	}
	ours.flights = len(own)
	return own, seats
}

func (f *flights) land(own []*flight) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fl := range own {
		fl.got, fl.origin = fl.need.got, fl.need.origin
		if f.flying[fl.key] == fl {
			delete(f.flying, fl.key)
		}
	}
	close(own[0].trip.landed)
}

// wait reports whether a seat's flight has brought what is needed. On a server,
// the request that makes the flight has the caller's turns meanwhile.
func (s seat) wait(ctx context.Context, patientUntil time.Time) bool {
	trip := s.flight.trip
	select {
	case <-trip.landed:
		return s.flight.got != nil
	default:
	}
	var impatient <-chan time.Time
	if s.detour {
		impatient = time.After(time.Until(patientUntil))
	}
	defer turns.Suspend(ctx, trip.worker)()
	select {
	case <-trip.landed:
		return s.flight.got != nil
	case <-impatient:
	case <-ctx.Done():
	}
	return false
}

// fetch meets every need that is not derived from another.
func (r *reading) fetch(ctx context.Context) error {
	var open []*need
	for _, n := range r.needs {
		if n.from == nil {
			open = append(open, n)
		}
	}
	for direct := false; len(open) > 0; direct = true {
		own, seats := r.cache.flights.board(turns.TaskOf(ctx), r.Version().ID, open, direct)
		patientUntil := time.Now().Add(detourPatience)
		if len(own) > 0 {
			if err := r.fly(ctx, own); err != nil {
				return err
			}
		} else if r.cache.distant != nil {
			remote.CountRoundTrip(ctx)
		}
		open = open[:0]
		for _, s := range seats {
			n, fl := s.need, s.flight
			if s.wait(ctx, patientUntil) {
				n.got = fl.got
				n.shared = true
				n.origin = olap.Trace{Where: fl.origin.Where, Elapsed: fl.origin.Elapsed}
				continue
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			open = append(open, n)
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
			n.got, n.origin, store = sliceEntry(n.key, *n.slice, shift(&reply.Slices)), shift(&reply.Traces), cmp.Or(n.own, r.slices)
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
