package sync

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// A statement keeps its transaction, and so a connection to a database, while its client
// computes. A few of each user's may do so for long.
const (
	briefThought   = time.Second
	longestThought = time.Minute
	mostThinkers   = 16
)

// thinkers counts, by user, the statements that have had no call for over [briefThought].
// The zero value is ready.
type thinkers struct {
	mu     sync.Mutex
	byUser map[string]int
}

// add counts more or fewer, and reports whether there was room.
func (t *thinkers) add(user string, n int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byUser[user]+n > mostThinkers {
		return false
	}
	if t.byUser == nil {
		t.byUser = map[string]int{}
	}
	t.byUser[user] += n
	if t.byUser[user] == 0 {
		delete(t.byUser, user)
	}
	return true
}

// scopes is the server's side of a client's statements.
type scopes struct {
	thinkers *thinkers // of all the handler's connections

	mu      sync.Mutex
	open    map[uint64]*openScope
	closing sync.WaitGroup
}

// openScope is a statement that its client has not ended.
type openScope struct {
	scope    *scope.Scope // nil once it was given up
	lost     error        // why
	user     string
	calls    int
	thought  *time.Timer // runs while there are none
	thinking bool        // it is one of the thinkers
}

// enter gives a call the scope of its statement, or one of its own. It waits for
// nothing, so it can be called in the order of the frames. The caller calls leave.
func (all *scopes) enter(ctx context.Context, call wire.Frame) (_ context.Context, leave func(), _ error) {
	if call.Statement == 0 {
		own := &scope.Scope{Glance: call.Kind == wire.KindCheck}
		return own.Enter(ctx), func() { _ = own.Close() }, nil // it was only read
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.open[call.Statement]
	switch {
	case s == nil && len(all.open) == wire.MaxCalls:
		return ctx, func() {}, fmt.Errorf("%w: the connection has %d statements open", olap.ErrBusy, wire.MaxCalls)
	case s == nil:
		if all.open == nil {
			all.open = map[uint64]*openScope{}
		}
		s = &openScope{scope: &scope.Scope{}, user: remote.UserOf(ctx)}
		s.thought = time.AfterFunc(briefThought, func() { all.think(s) })
		all.open[call.Statement] = s
	case s.scope == nil:
		return ctx, func() {}, s.lost
	}
	s.calls++
	all.wakeLocked(s)
	return s.scope.Enter(ctx), func() { all.leave(s) }, nil
}

func (all *scopes) leave(s *openScope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.calls--
	if s.calls == 0 && s.scope != nil {
		s.thought.Reset(briefThought)
	}
}

// think is called when a statement's time without a call is up.
func (all *scopes) think(s *openScope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case s.calls > 0 || s.scope == nil:
		return
	case s.thinking:
		s.lost = fmt.Errorf("the statement read nothing for %v, and its %w", longestThought, olap.ErrVersionGone)
	case all.thinkers.add(s.user, 1):
		s.thinking = true
		s.thought.Reset(longestThought - briefThought)
		return
	default:
		s.lost = fmt.Errorf("%w: %d other statements of this user keep a connection to the database while they compute",
			olap.ErrBusy, mostThinkers)
	}
	all.closeLocked(s)
}

func (all *scopes) wakeLocked(s *openScope) {
	s.thought.Stop()
	if s.thinking {
		s.thinking = false
		all.thinkers.add(s.user, -1)
	}
}

// end lets go of a statement.
func (all *scopes) end(number uint64) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.open[number]; s != nil {
		all.closeLocked(s)
		delete(all.open, number)
	}
}

// closeLocked does not wait for the database.
func (all *scopes) closeLocked(s *openScope) {
	all.wakeLocked(s)
	if ending := s.scope; ending != nil {
		all.closing.Go(func() { _ = ending.Close() }) // it was only read
	}
	s.scope = nil
}

// close follows the last call, and waits for all transactions to end.
func (all *scopes) close() {
	all.mu.Lock()
	for _, s := range all.open {
		all.closeLocked(s)
	}
	all.mu.Unlock()
	all.closing.Wait()
}
