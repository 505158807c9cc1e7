package pushdown

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/scope"
)

// visit is a statement's time in its databases: its transactions, and what it has
// learnt in them. A busy server stops slow queries and starts them again later. If
// such a statement has no facts yet, its visit ends, so that it waits without a connection.
type visit struct {
	mu       sync.Mutex
	scope    *scope.Scope
	readers  int
	hasFacts bool
	closed   bool
}

type visitKey struct{}

// visiting returns the context for a statement's SQL. The caller calls done with
// whether it has passed on any facts.
func visiting(ctx context.Context) (_ context.Context, done func(gaveFacts bool)) {
	statement := scope.Of(ctx)
	if statement == nil {
		return ctx, func(bool) {}
	}
	v := scope.Value(statement, visitKey{}, func() *visit { return &visit{scope: &scope.Scope{}} })
	v.mu.Lock()
	defer v.mu.Unlock()
	v.readers++
	return v.scope.Enter(scope.Leave(ctx)), func(gaveFacts bool) { v.leave(gaveFacts, ctx.Err() != nil) }
}

func (v *visit) leave(gaveFacts, stopped bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.readers--
	v.hasFacts = v.hasFacts || gaveFacts
	if stopped && v.readers == 0 && !v.hasFacts && !v.closed {
		_ = v.scope.Close() // it was only read
		v.scope = &scope.Scope{}
	}
}

// Close follows the end of the statement.
func (v *visit) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	return v.scope.Close()
}
