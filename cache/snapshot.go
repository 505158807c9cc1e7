package cache

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/olap"
)

// snapshot reads through the cache. The source's own gives the version, the
// schema and the freshness.
type snapshot struct {
	olap.Snapshot
	cache  *Cache
	pin    *pin
	slices *store      // the cache's, or this snapshot's own
	scope  scope.Scope // for a caller that brings none
	closed atomic.Bool
}

func (s *snapshot) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	return errors.Join(s.scope.Close(), s.pin.drop())
}

func (s *snapshot) usable(ctx context.Context) error {
	if s.closed.Load() {
		return olap.ErrClosed
	}
	return ctx.Err()
}

func (s *snapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	if err := s.usable(ctx); err != nil {
		return func(yield func(*olap.Slice, error) bool) { yield(nil, err) }
	}
	return s.Snapshot.Facts(s.scope.Enter(ctx), r)
}

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	if err := s.usable(ctx); err != nil {
		return olap.Reply{}, err
	}
	ctx = s.scope.Enter(ctx)
	r := reading{
		snapshot:  s,
		statement: scope.Of(ctx),
		epoch:     s.pin.epoch.number,
		schema:    s.Schema(),
		ahead:     s.cache.distant != nil && !s.cache.options.Transient,
	}
	reply, err := r.answer(ctx, batch)
	if r.widened && mayBeForWidening(ctx, err) {
		r = reading{snapshot: s, statement: r.statement, epoch: r.epoch, schema: r.schema}
		return r.answer(ctx, batch)
	}
	return reply, err
}

// answer fills in what has an equal entry, and plans the rest. An equal entry
// proves a request valid, so only the rest is checked.
func (r *reading) answer(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	reply := olap.Reply{
		Slices: make([]*olap.Slice, len(batch.Slices)), Origins: make([]olap.Origin, len(batch.Slices)),
		Pages: make([]*olap.Page, len(batch.Pages)), Found: make([]olap.Set, len(batch.Searches)),
	}
	for i, request := range batch.Slices {
		if err := r.slice(ctx, request, &reply.Slices[i], &reply.Origins[i]); err != nil {
			return olap.Reply{}, err
		}
	}
	for i, request := range batch.Pages {
		if err := cmp.Or(r.page(request, &reply.Pages[i]), ctx.Err()); err != nil {
			return olap.Reply{}, err
		}
	}
	for i, search := range batch.Searches {
		if err := cmp.Or(r.search(search, &reply.Found[i]), ctx.Err()); err != nil {
			return olap.Reply{}, err
		}
	}
	if err := r.finish(ctx); err != nil {
		return olap.Reply{}, err
	}
	return reply, nil
}

// reading is the state of one Read: what must be fetched, and what to do then.
type reading struct {
	*snapshot
	statement *scope.Scope
	epoch     int64
	schema    *olap.Schema
	needs     []*need
	byKey     map[string]*need
	then      []func() error

	ahead, widened bool // whether it may read ahead, and has
}

func (r *reading) slice(ctx context.Context, request olap.Request, slice **olap.Slice, origin *olap.Origin) error {
	key := sliceKey(request)
	e := r.slices.get(r.epoch, key)
	if e == nil && len(r.liveness(request.Group).volatile) > 0 {
		e = r.statementStore().get(r.epoch, key)
	}
	if e != nil && e.has(request.Measures) {
		*slice = derive.Pick(e.slice, e.request.Measures, request.Measures)
		*origin = olap.Origin{Where: "cache", Cached: true}
		r.cache.answers[direct].Add(1)
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := check.Request(r.schema, request); err != nil {
		return err
	}
	compute := r.plan(request, maxParts)
	cache := r.cache
	store := r.storeOf(request)
	epoch := r.epoch
	r.then = append(r.then, func() error {
		a, err := compute(ctx)
		if err != nil {
			return err
		}
		*slice = a.slice
		*origin = a.origin
		cache.answers[a.outcome].Add(1)
		store.put(epoch, *sliceEntry(key, request, a.slice))
		return nil
	})
	return nil
}

func (r *reading) page(request olap.PageRequest, page **olap.Page) error {
	if e := r.cache.store.get(r.epoch, pageKey(request)); e != nil {
		*page = e.page
		return nil
	}
	if err := check.PageRequest(r.schema, request); err != nil {
		return err
	}
	n := r.need(&need{key: pageKey(request), page: &request})
	r.then = append(r.then, func() error {
		*page = n.got.page
		return nil
	})
	if r.small(request.Level) {
		r.wholeLevel(request.Level, request.Field)
	}
	return nil
}

func (r *reading) search(search olap.Search, found *olap.Set) error {
	key := searchKey(search)
	if e := r.cache.store.get(r.epoch, key); e != nil {
		*found = e.found
		return nil
	}
	if err := check.Search(r.schema, search); err != nil {
		return err
	}
	n := r.need(&need{key: key, search: &search})
	r.then = append(r.then, func() error {
		*found = n.got.found
		return nil
	})
	return nil
}

func (r *reading) small(l olap.LevelID) bool {
	return int(r.schema.Levels[l].Count) < r.cache.options.LargeLevel
}

// wholeLevel asks for every page of a field that is not kept.
func (r *reading) wholeLevel(l olap.LevelID, field olap.Field) {
	for page := uint32(0); page*olap.PageSize < r.schema.Levels[l].Count; page++ {
		request := olap.PageRequest{Level: l, Field: field, Page: page}
		if key := pageKey(request); r.cache.store.get(r.epoch, key) == nil {
			r.need(&need{key: key, page: &request})
		}
	}
}

// smallLevels asks for the names of small levels, as many as cost about what
// one more round trip would, and as the cache has ample room for.
func (r *reading) smallLevels() {
	const mostMembers, roomPerMember = 1 << 16, 256
	budget := min(mostMembers, r.cache.store.limit()/roomPerMember)
	for i := range r.schema.Levels {
		l := olap.LevelID(i)
		level := &r.schema.Levels[i]
		if !r.small(l) || int64(level.Count) > budget {
			continue
		}
		budget -= int64(level.Count)
		r.wholeLevel(l, olap.NameField)
		if level.Captions {
			r.wholeLevel(l, olap.CaptionField)
		}
	}
}

func (r *reading) finish(ctx context.Context) error {
	if len(r.needs) > 0 {
		if r.ahead {
			r.readAhead()
		}
		if err := r.subsume(ctx); err != nil {
			return err
		}
		sendNames := r.cache.distant != nil && r.epoch > 0 && !r.pin.epoch.namesSent.Load()
		if sendNames {
			r.smallLevels()
		}
		if err := r.fetch(ctx); err != nil {
			return err
		}
		if sendNames {
			r.pin.epoch.namesSent.Store(true)
		}
	}
	for _, step := range r.then {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
