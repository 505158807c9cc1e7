package olaptest

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/olap"
)

// Source serves a [Database], and counts what is asked of it.
type Source struct {
	// Before, if set before the first use, runs ahead of each Read, and of each
	// chunk of Facts with an empty batch. It may block, or fail the call.
	Before func(context.Context, olap.Batch) error

	Reads  atomic.Int64 // the calls to Read
	Slices atomic.Int64 // the slice requests in them
	Open   atomic.Int64 // the snapshots that are not closed yet

	db atomic.Pointer[Database]
}

// NewSource returns a source whose current version is db.
func NewSource(db *Database) *Source {
	s := &Source{}
	s.Set(db)
	return s
}

// Set makes db the current version.
func (s *Source) Set(db *Database) { s.db.Store(db) }

// Current returns the current version.
func (s *Source) Current() *Database { return s.db.Load() }

// Snapshot pins the current version.
func (s *Source) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.Open.Add(1)
	return &snapshot{source: s, db: s.Current()}, nil
}

// Close does nothing.
func (s *Source) Close() error { return nil }

type snapshot struct {
	source *Source
	db     *Database
	closed atomic.Bool
}

func (s *snapshot) Version() *olap.Version    { return s.db.Version }
func (s *snapshot) Schema() *olap.Schema      { return s.db.Schema }
func (s *snapshot) Freshness() olap.Freshness { return olap.Freshness{AsOf: s.db.Version.Time} }

func (s *snapshot) Close() error {
	if !s.closed.Swap(true) {
		s.source.Open.Add(-1)
	}
	return nil
}

func (s *snapshot) admit(ctx context.Context, batch olap.Batch, invalid error) error {
	switch {
	case s.closed.Load():
		return olap.ErrClosed
	case invalid != nil:
		return invalid
	case s.source.Before != nil && ctx.Err() == nil:
		return s.source.Before(ctx, batch)
	}
	return ctx.Err()
}

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	s.source.Reads.Add(1)
	s.source.Slices.Add(int64(len(batch.Slices)))
	if err := s.admit(ctx, batch, check.Batch(s.db.Schema, batch)); err != nil {
		return olap.Reply{}, err
	}
	var reply olap.Reply
	for _, r := range batch.Slices {
		slice, err := s.db.Slice(r)
		if err != nil {
			return olap.Reply{}, err
		}
		reply.Slices = append(reply.Slices, slice)
		reply.Origins = append(reply.Origins, olap.Origin{Where: "memory", RowsRead: int64(len(s.db.factsOf(r)))})
	}
	for _, p := range batch.Pages {
		reply.Pages = append(reply.Pages, s.db.Page(p))
	}
	for _, q := range batch.Searches {
		reply.Found = append(reply.Found, s.db.Search(q))
	}
	return reply, nil
}

func (s *snapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	const chunkRows = 64
	return func(yield func(*olap.Slice, error) bool) {
		if err := s.admit(ctx, olap.Batch{}, check.FactRequest(s.db.Schema, r)); err != nil {
			yield(nil, err)
			return
		}
		for _, chunk := range s.db.FactRows(r, chunkRows) {
			if err := s.admit(ctx, olap.Batch{}, nil); err != nil {
				yield(nil, err)
				return
			}
			if !yield(chunk, nil) {
				return
			}
		}
	}
}
