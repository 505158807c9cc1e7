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
	r.byKey[n.key] = n
	r.needs = append(r.needs, n)
	return n
}

// sharedFetches lets callers with equal needs share one fetch.
//
// The first caller fetches, under its own context. If it fails or gives up,
// those that waited fetch for themselves, so they do not fail with it.
//
// Nor do they wait for what they do not need. If one caller fetches a page of names
// along with a huge slice, another that needs only the page waits for
// [largerBatchWait], and then fetches the page itself.
type sharedFetches struct {
	mu      sync.Mutex
	running map[fetchKey]*sharedFetch
}

// largerBatchWait is how long a caller waits for a batch that also has what it does not need.
const largerBatchWait = 100 * time.Millisecond

type fetchKey struct {
	version, key, measures string
	own                    *store
}

// sharedBatch is the fetches that one caller sends in one Read.
type sharedBatch struct {
	size int
	task turns.Task // the caller's, or nil
	done chan struct{}
}

type sharedFetch struct {
	key    fetchKey
	need   *need
	batch  *sharedBatch
	got    *entry // nil if the fetch failed
	origin olap.Origin
}

// waiter is a need that another caller's fetch will meet.
type waiter struct {
	need          *need
	fetch         *sharedFetch
	inLargerBatch bool // the fetch's batch has others, which the caller does not need
}

// start returns the fetches that the caller must make and finish, and a waiter for
// each of the other needs. On a retry, no need waits for a larger batch.
func (f *sharedFetches) start(task turns.Task, version string, needs []*need, retry bool) (own []*sharedFetch, waiters []waiter) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running == nil {
		f.running = map[fetchKey]*sharedFetch{}
	}
	keys := make([]fetchKey, len(needs))
	needed := map[*sharedBatch]int{}
	for i, n := range needs {
		keys[i] = fetchKey{version: version, key: n.key, own: n.own}
		if n.slice != nil {
			keys[i].measures = string(appendIDs(nil, n.slice.Group, n.slice.Measures))
		}
		if theirs := f.running[keys[i]]; theirs != nil {
			needed[theirs.batch]++
		}
	}
	ours := &sharedBatch{task: task, done: make(chan struct{})}
	for i, n := range needs {
		theirs := f.running[keys[i]]
		larger := theirs != nil && needed[theirs.batch] < theirs.batch.size
		if theirs != nil && (!larger || !retry) {
			waiters = append(waiters, waiter{n, theirs, larger})
			continue
		}
		f.running[keys[i]] = &sharedFetch{key: keys[i], need: n, batch: ours}
		own = append(own, f.running[keys[i]])
	}
	ours.size = len(own)
	return own, waiters
}

// finish hands what a caller's fetches got, if anything, to those that wait for them.
func (f *sharedFetches) finish(own []*sharedFetch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, fetch := range own {
		fetch.got = fetch.need.got
		fetch.origin = fetch.need.origin
		if f.running[fetch.key] == fetch {
			delete(f.running, fetch.key)
		}
	}
	close(own[0].batch.done)
}

// wait reports whether the fetch has brought what is needed. The deadline counts only
// for a larger batch. On a server, the request that fetches has the caller's turns meanwhile.
func (w waiter) wait(ctx context.Context, deadline time.Time) bool {
	batch := w.fetch.batch
	select {
	case <-batch.done:
		return w.fetch.got != nil
	default:
	}
	var timeout <-chan time.Time
	if w.inLargerBatch {
		timeout = time.After(time.Until(deadline))
	}
	defer turns.Suspend(ctx, batch.task)()
	select {
	case <-batch.done:
		return w.fetch.got != nil
	case <-timeout:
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
	for retry := false; len(open) > 0; retry = true {
		own, waiters := r.cache.fetches.start(turns.TaskOf(ctx), r.Version().ID, open, retry)
		deadline := time.Now().Add(largerBatchWait)
		if len(own) > 0 {
			if err := r.readSource(ctx, own); err != nil {
				return err
			}
		} else if r.cache.distant != nil {
			remote.CountRoundTrip(ctx)
		}
		open = open[:0]
		for _, w := range waiters {
			if w.wait(ctx, deadline) {
				w.need.got = w.fetch.got
				w.need.shared = true
				w.need.origin = olap.Origin{Where: w.fetch.origin.Where, Elapsed: w.fetch.origin.Elapsed}
				continue
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			open = append(open, w.need)
		}
	}
	return nil
}

// readSource asks the source, in one batch, and keeps what it answers.
func (r *reading) readSource(ctx context.Context, own []*sharedFetch) error {
	defer r.cache.fetches.finish(own)
	var batch olap.Batch
	for _, fetch := range own {
		switch n := fetch.need; {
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
	for _, fetch := range own {
		n := fetch.need
		store := r.cache.store
		switch {
		case n.slice != nil:
			n.got = sliceEntry(n.key, *n.slice, shift(&reply.Slices))
			n.origin = shift(&reply.Origins)
			n.origin.Cached = false
			store = cmp.Or(n.own, r.slices)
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
