package sync

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// A version does not hold the facts that stay in a database. So that the calls of one
// statement agree, they carry its number, and the server runs them in one transaction.
//
// That begins at the first read, which fails if a version query then shows another
// version than the statement's. In a database that is written all the time it always
// would. So after such a failure each statement asks for the version itself, in its
// own transaction.

// contention is how long that goes on.
const contention = 10 * time.Second

// statement is the client's side of one. The client's mutex guards it.
type statement struct {
	client  *client
	number  uint64
	link    *link  // that the server knows it on, or nil
	checked *state // what its own check found, or nil
	users   int    // 0 once it has ended
}

// statementsSent is the client's record of them.
type statementsSent struct {
	last   uint64       // number
	open   []*statement // that the server knows
	missed time.Time    // when one last found its version gone
}

func hasFactsInDatabase(v *olap.Version) bool {
	return slices.ContainsFunc(v.Partitions, func(group []olap.Partition) bool {
		return slices.ContainsFunc(group, func(p olap.Partition) bool { return p.InDatabase })
	})
}

func (c *client) contendedLocked() bool {
	return c.offline == nil && c.current != nil && time.Since(c.statements.missed) < contention && hasFactsInDatabase(c.current.version)
}

type statementKey struct{}

// statementOf returns the statement that a context's calls are part of, or nil.
func statementOf(ctx context.Context) *statement {
	s, _ := ctx.Value(statementKey{}).(*statement)
	return s
}

func withoutStatement(ctx context.Context) context.Context {
	return context.WithValue(ctx, statementKey{}, (*statement)(nil))
}

// inStatement makes a context's calls part of the statement of its scope.
func (c *client) inStatement(ctx context.Context) context.Context {
	return context.WithValue(ctx, statementKey{}, scope.Value(scope.Of(ctx), c, func() *statement {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.statements.last++
		return &statement{client: c, number: c.statements.last, users: 1}
	}))
}

// inCheckedStatement is for a call that has no snapshot to tell its statement. While
// the database is busy, it joins the latest whose own check found a version.
func (c *client) inCheckedStatement(ctx context.Context, version string) (_ context.Context, leave func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range slices.Backward(c.statements.open) {
		if s.checked != nil && s.checked.version.ID == version && s.link == c.link && c.contendedLocked() {
			s.users++
			return context.WithValue(ctx, statementKey{}, s), s.leave
		}
	}
	return ctx, func() {}
}

// statementOf returns the [wire.Frame.Statement] of a call that is about to go over
// the link. A transaction ends with its link.
func (l *link) statementOf(ctx context.Context) (uint64, error) {
	s := statementOf(ctx)
	if s == nil {
		return 0, nil
	}
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case s.users == 0:
		return 0, fmt.Errorf("the statement is %w", olap.ErrClosed)
	case s.link == nil:
		s.link = l
		c.statements.open = append(c.statements.open, s)
	case s.link != l:
		return 0, fmt.Errorf("the connection broke during the statement, and its %w", olap.ErrVersionGone)
	}
	return s.number, nil
}

// Close follows the end of the statement's scope.
func (s *statement) Close() error {
	s.leave()
	return nil
}

// leave tells the server once the statement has no more users.
func (s *statement) leave() {
	c := s.client
	c.mu.Lock()
	defer c.mu.Unlock()
	s.users--
	if s.users == 0 && s.link != nil {
		c.statements.open = slices.DeleteFunc(c.statements.open, func(other *statement) bool { return other == s })
		s.link.send(wire.Frame{Kind: wire.KindDone, Call: s.number})
	}
}
