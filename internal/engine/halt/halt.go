// Package halt ends a statement soon after its context does.
//
// A loop of the engine's own calls [Signal.Check] at every turn. A step that
// cannot, such as a large allocation or a library's sort, goes through [Aside].
package halt

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
)

// Signal tells the loops of one statement that its context has ended. On a
// server it also has them yield.
type Signal struct {
	ctx       context.Context
	attentive atomic.Bool // Check has more to do than return
	raised    atomic.Bool

	// These belong to the statement's goroutine.
	worker turns.Task // or nil
	checks uint
	held   int64 // the bytes that worker was told of
}

// Checker is a [*Signal], or something that embeds one.
type Checker interface {
	Check()
	Context() context.Context
}

// Watch returns the signal of a context. Calling release frees what watches it.
func Watch(ctx context.Context) (s *Signal, release func() bool) {
	s = &Signal{ctx: ctx, worker: turns.TaskOf(ctx)}
	s.attentive.Store(s.worker != nil)
	if ctx.Err() != nil {
		s.Raise()
	}
	return s, context.AfterFunc(ctx, s.Raise)
}

// Context returns the statement's context.
func (s *Signal) Context() context.Context { return s.ctx }

// Raise makes every later Check look at the context.
func (s *Signal) Raise() {
	s.raised.Store(true)
	s.attentive.Store(true)
}

// Check aborts the statement if its context has ended. It costs one load, so
// nobody need guess how many turns of a loop make a millisecond.
func (s *Signal) Check() {
	if s.attentive.Load() {
		s.look()
	}
}

func (s *Signal) look() {
	const checksPerYield = 128 // a yield reads the clock
	s.checks++
	if s.checks%checksPerYield != 0 && !s.raised.Load() {
		return
	}
	if s.ctx.Err() != nil {
		fault.Abort(context.Cause(s.ctx))
	}
}

// Needs tells a server that the statement is about to have so many bytes in all,
// and waits until it may. The server counts the most that it was told.
func (s *Signal) Needs(bytes int64) {
	const step = 64 << 10
	if s.worker == nil || bytes < s.held+step {
		return
	}
	s.worker.Hold(bytes - s.held)
	s.held = bytes
	if s.ctx.Err() != nil {
		fault.Abort(context.Cause(s.ctx))
	}
}

// Aside is [pace.Aside] for a statement, which it aborts if the context ends.
func Aside[T any](c Checker, work int, step func() T) T {
	if work < cancel.Brief {
		return step()
	}
	c.Check()
	result, err := cancel.Aside(c.Context(), work, func() (T, error) { return step(), nil })
	if err != nil {
		fault.Abort(context.Cause(c.Context()))
	}
	c.Check()
	return result
}

// Make is make([]T, n). Clearing a large slice, and the collector's work that
// allocating it earns, can take tenths of a second.
func Make[T any](c Checker, n int) []T {
	if work := workOf[T](n); work >= cancel.Brief {
		return Aside(c, work, func() []T { return make([]T, n) })
	}
	return make([]T, n)
}

// Grow returns s with room for n more elements. A large slice grows by half.
func Grow[S ~[]T, T any](c Checker, s S, n int) S {
	if n <= cap(s)-len(s) {
		return s
	}
	return grown(c, s, n)
}

func grown[S ~[]T, T any](c Checker, s S, n int) S {
	const least, chunk = 8, 1 << 14
	if workOf[T](len(s)+n) < cancel.Brief {
		return append(s, make(S, max(n, least))...)[:len(s)]
	}
	larger := Make[T](c, len(s)+max(n, len(s)/2))[:len(s)]
	for at := 0; at < len(s); at += chunk {
		c.Check()
		copy(larger[at:], s[at:min(at+chunk, len(s))])
	}
	return larger
}

// Append is append(s, item).
func Append[S ~[]T, T any](c Checker, s S, item T) S {
	if len(s) == cap(s) {
		s = grown(c, s, 1)
	}
	return append(s, item)
}

// workOf counts a unit for each cache line of n elements.
func workOf[T any](n int) int {
	var element T
	return n * int(unsafe.Sizeof(element)) / 64
}
