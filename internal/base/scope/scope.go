// Package scope holds what must last for exactly one statement: its transaction
// in a database, and the slices of facts that may change at any time.
//
// A snapshot is usually one statement's, and has a scope of its own. A server
// and an isolated connection run many statements on one snapshot, so they pass
// each statement's scope in the context, through any sources that lie between.
package scope

import (
	"context"
	"errors"
	"io"
	"sync"
)

// Scope is the lifetime of one statement. The zero value is ready, and it is
// safe for concurrent use.
type Scope struct {
	// Glance says that the caller may only want to know which version is current,
	// so that a source need not keep its facts at that version before they are read.
	Glance bool

	mu     sync.Mutex
	values map[any]any
	closed bool
}

type contextKey struct{}

// Enter returns a context that has the scope, unless ctx has one already: the
// outermost caller knows best where its statement ends.
func (s *Scope) Enter(ctx context.Context) context.Context {
	if Of(ctx) != nil {
		return ctx
	}
	return context.WithValue(ctx, contextKey{}, s)
}

// Leave returns a context that has no scope.
func Leave(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, (*Scope)(nil))
}

// Of returns the scope of a context, or nil.
func Of(ctx context.Context) *Scope {
	s, _ := ctx.Value(contextKey{}).(*Scope)
	return s
}

// Value returns what a scope holds under a key, and creates it the first time.
// A value that is an [io.Closer] is closed with the scope.
func Value[K comparable, V any](s *Scope, key K, create func() V) V {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, ok := s.values[key]; ok {
		return v.(V)
	}
	v := create()
	if s.closed {
		_ = closeValue(v) // it holds nothing yet
		return v
	}
	if s.values == nil {
		s.values = map[any]any{}
	}
	s.values[key] = v
	return v
}

// Close ends the statement. A second call does nothing.
func (s *Scope) Close() (err error) {
	s.mu.Lock()
	values := s.values
	s.values = nil
	s.closed = true
	s.mu.Unlock()
	for _, v := range values {
		err = errors.Join(err, closeValue(v))
	}
	return err
}

func closeValue(v any) error {
	if closer, ok := v.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
