package eval

import "sync/atomic"

// A bound expression never changes, so statements share those of a cube's script, and may run them at the same time.
// What one would change lies in a [Local], and what is only made late in a [Shared].

// Local is a value of which each evaluation has its own. It starts as the zero value. It must not be copied once it is used.
type Local[T any] struct {
	address byte // tells it from the others
}

// In returns an evaluation's value.
func (l *Local[T]) In(e *Eval) *T {
	own := l.ifUsed(e)
	if own == nil {
		own = new(T)
		if e.locals == nil {
			e.locals = map[*byte]any{}
		}
		e.locals[&l.address] = own
	}
	return own
}

// ifUsed returns an evaluation's value, or nil if nothing has asked for it.
func (l *Local[T]) ifUsed(e *Eval) *T {
	own, _ := e.locals[&l.address].(*T)
	return own
}

// Shared is a value that the first statement to need it makes for all. Two may
// make it at the same time, so that neither waits for the other, or fails with it.
type Shared[T any] struct{ value atomic.Pointer[T] }

// Get returns the value, or nil if it has not been made.
func (s *Shared[T]) Get() *T { return s.value.Load() }

// Set gives the value, which must mean what any earlier one does, and never change.
func (s *Shared[T]) Set(value *T) { s.value.Store(value) }
