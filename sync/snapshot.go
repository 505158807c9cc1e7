package sync

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// snapshot names its version in each request, and so outlives a connection.
type snapshot struct {
	client *client
	state  *state
	scope  scope.Scope // for a caller that brings none
	closed atomic.Bool
}

func (s *snapshot) Version() *olap.Version { return s.state.version }
func (s *snapshot) Schema() *olap.Schema   { return s.state.schema }

func (s *snapshot) Freshness() olap.Freshness {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	freshness := s.state.freshness
	freshness.Offline = freshness.Offline || s.client.offline != nil
	return freshness
}

func (s *snapshot) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	err := s.scope.Close()
	c := s.client
	id := s.state.version.ID
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readers[id]--; c.readers[id] == 0 {
		delete(c.readers, id)
		c.releaseLocked()
	}
	return err
}

// enter makes calls part of their statement, if they may read facts in a database.
func (s *snapshot) enter(ctx context.Context) context.Context {
	if !hasFactsInDatabase(s.state.version) {
		return ctx
	}
	return s.client.inStatement(s.scope.Enter(ctx))
}

func (s *snapshot) admit(ctx context.Context, invalid error) error {
	switch {
	case s.closed.Load():
		return olap.ErrClosed
	case invalid != nil:
		return invalid
	}
	return ctx.Err()
}

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	var all olap.Reply
	if err := s.admit(ctx, check.Batch(s.Schema(), batch)); err != nil {
		return all, err
	}
	for len(batch.Slices)+len(batch.Pages)+len(batch.Searches) > 0 {
		reply, err := s.read(ctx, olap.Batch{Slices: take(&batch.Slices), Pages: take(&batch.Pages), Searches: take(&batch.Searches)})
		if err != nil {
			return olap.Reply{}, err
		}
		all.Slices = append(all.Slices, reply.Slices...)
		all.Origins = append(all.Origins, reply.Origins...)
		all.Pages = append(all.Pages, reply.Pages...)
		all.Found = append(all.Found, reply.Found...)
	}
	return all, nil
}

// take cuts as many entries off a list as one call may carry.
func take[T any](list *[]T) (head []T) {
	n := min(len(*list), wire.MaxEntries)
	head = (*list)[:n]
	*list = (*list)[n:]
	return head
}

func (s *snapshot) read(ctx context.Context, batch olap.Batch) (reply olap.Reply, err error) {
	if len(batch.Slices) > 0 {
		ctx = s.enter(ctx)
	}
	request := &wire.Read{Version: s.Version().ID, Batch: batch}
	verify := func() error { return check.Reply(ctx, s.Schema(), batch, reply) }
	if err := s.client.call(ctx, wire.KindRead, request, (*wire.Reply)(&reply), verify); err != nil {
		return olap.Reply{}, err
	}
	for i := range reply.Origins {
		reply.Origins[i].Where = "server: " + reply.Origins[i].Where
	}
	return reply, nil
}

func (s *snapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		if err := s.stream(ctx, r, func(chunk *olap.Slice) bool { return yield(chunk, nil) }); err != nil {
			yield(nil, s.client.explain(ctx, err))
		}
	}
}

func (s *snapshot) stream(ctx context.Context, r olap.FactRequest, use func(*olap.Slice) bool) error {
	if err := s.admit(ctx, check.FactRequest(s.Schema(), r)); err != nil {
		return err
	}
	call, err := s.client.start(s.enter(ctx), wire.KindFacts, &wire.Facts{Version: s.Version().ID, Request: r})
	if err != nil {
		return err
	}
	defer call.abandon()
	for {
		frame, err := call.next(ctx)
		if err != nil || frame.Kind == wire.KindResult {
			return err
		}
		chunk := &olap.Slice{}
		if err := call.link.decode(ctx,
			frame, (*wire.Chunk)(chunk), func() error { return check.FactRows(s.Schema(), r, chunk) }); err != nil {
			return err
		}
		call.link.send(wire.Frame{Kind: wire.KindNext, Call: call.id})
		if !use(chunk) {
			return nil
		}
	}
}
