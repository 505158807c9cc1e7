package roles

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/olap"
)

// recheck is how long a snapshot goes by the rules that it last found in force.
// To look on each read would run a database's version queries that often.
const recheck = time.Second

// Revocable is given what [Restrict] or [ForUser] returns, with any cache around it.
// It returns the same, but that a snapshot fails with [olap.ErrVersionGone] once the
// database has other rules for the roles in force. A client that holds on to a
// version thus cannot hold on to the rules that came with it.
func Revocable(view olap.Source) olap.Source { return &revocable{Source: view} }

type revocable struct {
	olap.Source
	latest atomic.Pointer[rulesSeen]
}

// rulesSeen is the rules that were in force at some time.
type rulesSeen struct {
	rules string // see [rulesOf]
	at    time.Time
}

func (r *revocable) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	at := time.Now()
	snapshot, err := r.Source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	rules := rulesOf(snapshot.Version())
	r.latest.Store(&rulesSeen{rules, at})
	return &revocableSnapshot{Snapshot: snapshot, source: r, rules: rules}, nil
}

type revocableSnapshot struct {
	olap.Snapshot
	source *revocable
	rules  string
}

func (s *revocableSnapshot) check(ctx context.Context) error {
	if seen := s.source.latest.Load(); seen.rules == s.rules && time.Since(seen.at) < recheck {
		return nil
	}
	glance := &scope.Scope{Glance: true}
	defer glance.Close()
	current, err := s.source.Snapshot(glance.Enter(scope.Leave(ctx)))
	if errors.Is(err, olap.ErrDenied) {
		return err
	}
	if err != nil {
		// No later version can be read, so there are no later rules to go by. The read reports a context that has ended.
		if seen := s.source.latest.Load(); seen.rules == s.rules {
			return nil
		}
		return err
	}
	defer current.Close()
	if rulesOf(current.Version()) != s.rules {
		return fmt.Errorf("the user's roles have changed, and the %w", olap.ErrVersionGone)
	}
	return nil
}

// Stores implements [keep.Keeper]. There are none once the user may no longer read, so that a statement has to try.
func (s *revocableSnapshot) Stores(ctx context.Context) keep.Stores {
	if s.check(ctx) != nil {
		return keep.Stores{}
	}
	return keep.Of(ctx, s.Snapshot)
}

func (s *revocableSnapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	if err := s.check(ctx); err != nil {
		return olap.Reply{}, err
	}
	return s.Snapshot.Read(ctx, batch)
}

func (s *revocableSnapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		if err := s.check(ctx); err != nil {
			yield(nil, err)
			return
		}
		for chunk, err := range s.Snapshot.Facts(ctx, r) {
			if err == nil {
				err = s.check(ctx)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(chunk, nil) {
				return
			}
		}
	}
}
