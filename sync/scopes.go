package sync

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/scope"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/sync/internal/wire"
)

// longestThought is how long a statement may keep its transaction while it has no call open.
const longestThought = time.Minute

// scopes is the server's side of a client's statements. The zero value is ready.
type scopes struct {
	mu      sync.Mutex
	open    map[uint64]*openScope
	closing sync.WaitGroup
}

// openScope is a statement that its client has not ended.
type openScope struct {
	scope   *scope.Scope // nil once it was given up
	calls   int
	thought *time.Timer // runs while there are none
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
		s = &openScope{scope: &scope.Scope{}}
		s.thought = time.AfterFunc(longestThought, func() { all.giveUp(s) })
		all.open[call.Statement] = s
	case s.scope == nil:
		return ctx, func() {}, fmt.Errorf("the statement read nothing for %v, and its %w", longestThought, olap.ErrVersionGone)
	}
	s.calls++
	s.thought.Stop()
	return s.scope.Enter(ctx), func() { all.leave(s) }, nil
}

func (all *scopes) leave(s *openScope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	s.calls--
	if s.calls == 0 && s.scope != nil {
		s.thought.Reset(longestThought)
	}
}

func (all *scopes) giveUp(s *openScope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.calls == 0 {
		all.closeLocked(s)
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
	s.thought.Stop()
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
