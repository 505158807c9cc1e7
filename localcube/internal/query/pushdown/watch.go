package pushdown

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// This file runs version queries, and holds a statement to their results.
//
// A statement reads one snapshot of its database, and runs each version query once
// in it. Usually that is as the statement begins, and the results name its version.
// A client of a server names a version that it learnt earlier. If the results are
// no longer those, the version is gone and the statement starts again.

// mostEarly bounds the statements that hold a connection just for having begun.
const mostEarly = 16

// contention is how long a database counts as busy once a statement has missed its version.
const contention = 10 * time.Second

// watched is a partition that has a version query.
type watched struct {
	group  string
	stored *catalog.Partition
	spec   *resolve.Partition
}

// watchedIn lists a version's. The recipe is nil if no partition stays in a database.
func (s *Sources) watchedIn(v *reader.Version) (r *recipe, all []watched, err error) {
	for g, group := range v.Catalog().Groups {
		for _, p := range group.Partitions {
			if !p.Processed || !p.Facts.IsZero() {
				continue
			}
			if r, err = s.recipeOf(v); err != nil {
				return nil, nil, err
			}
			if spec := r.spec(olap.GroupID(g), p.Name); spec.VersionQuery != "" {
				all = append(all, watched{group.Name, p, spec})
			}
		}
	}
	return r, all, nil
}

// Versions implements [reader.Sources].
func (s *Sources) Versions(ctx context.Context, v *reader.Version) (map[*catalog.Partition]string, error) {
	r, all, err := s.watchedIn(v)
	if err != nil || len(all) == 0 {
		return nil, err
	}
	if statement := scope.Of(ctx); statement != nil && !s.beginsEarly(statement) {
		ctx = scope.Leave(ctx)
	}
	ctx, done := visiting(ctx)
	defer done(false)
	return r.versions(ctx, all)
}

// early counts a statement that has begun its transaction.
type early struct {
	statements *atomic.Int64
	place      int64
}

func (e early) Close() error {
	e.statements.Add(-1)
	return nil
}

// beginsEarly reports whether a statement is to begin its transaction before it needs any facts.
func (s *Sources) beginsEarly(statement *scope.Scope) bool {
	if missed := s.missed.Load(); statement.Glance && (missed == nil || time.Since(*missed) > contention) {
		return false
	}
	return scope.Value(statement, &s.early, func() early { return early{&s.early, s.early.Add(1)} }).place <= mostEarly
}

// versionQuery is the key of its result.
type versionQuery struct {
	source *input.Source
	sql    string
}

// versions runs each query once, however many partitions have it.
func (r *recipe) versions(ctx context.Context, all []watched) (map[*catalog.Partition]string, error) {
	results := map[*catalog.Partition]string{}
	asked := map[versionQuery]string{}
	for _, w := range all {
		src, err := r.source(ctx, &w.spec.Table)
		query := versionQuery{src, w.spec.VersionQuery}
		if err == nil && asked[query] == "" {
			asked[query], err = query.run(ctx)
		}
		if err != nil {
			return nil, fmt.Errorf("partition %s/%s: %w", w.group, w.stored.Name, err)
		}
		results[w.stored] = asked[query]
	}
	return results, nil
}

func (q versionQuery) run(ctx context.Context) (string, error) {
	ask := func() (string, error) { return q.source.Version(ctx, q.sql) }
	if !q.source.HasSnapshots() {
		return ask()
	}
	return oncePerStatement(ctx, q, ask)
}

// checkVersion fails if the statement's database is not at a version.
func (s *Sources) checkVersion(ctx context.Context, v *reader.Version) error {
	r, all, err := s.watchedIn(v)
	if err != nil || len(all) == 0 {
		return err
	}
	results, err := r.versions(ctx, all)
	if err != nil {
		return err
	}
	for p, result := range results {
		if result != p.SourceVersion {
			s.missed.Store(new(time.Now()))
			return fmt.Errorf("the result of `versionQuery` has changed, and the %w", olap.ErrVersionGone)
		}
	}
	return nil
}

// answer is what a statement has found out.
type answer[T any] struct {
	mu    sync.Mutex
	known bool
	value T
}

// checkOnce runs a check until it has passed in the context's statement.
func checkOnce[K comparable](ctx context.Context, key K, check func() error) error {
	_, err := oncePerStatement(ctx, key, func() (struct{}, error) { return struct{}{}, check() })
	return err
}

// oncePerStatement keeps what find returns, unless it fails, until the context's statement ends.
func oncePerStatement[K comparable, T any](ctx context.Context, key K, find func() (T, error)) (T, error) {
	statement := scope.Of(ctx)
	if statement == nil {
		return find()
	}
	a := scope.Value(statement, key, func() *answer[T] { return &answer[T]{} })
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known {
		return a.value, nil
	}
	value, err := find()
	a.value = value
	a.known = err == nil
	return value, err
}
