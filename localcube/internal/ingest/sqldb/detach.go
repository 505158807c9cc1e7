package sqldb

import (
	"context"
	"iter"
	"sync"
)

// detach yields what items does, up to its first error, but ends with ctx's error as soon as ctx has ended.
// The caller's loop body runs on the sequence's goroutine, and is waited for. A panic of either is the caller's.
//
// After a cancellation that goroutine is not waited for, because the driver's call that it is in cannot be interrupted:
//
//   - SQLite takes tenths of a second to drop a large sort.
//   - A server's driver cancels by closing the connection, which would end the snapshot for all
//     other queries. Another connection asks the server to stop, and that may be refused.
//
// The goroutine ends when the call returns, which on a server is at the end of the snapshot at the latest.
func detach[T any](ctx context.Context, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		loop := &relay[T]{yield: yield}
		finished := make(chan any, 1) // with the sequence's panic, if any
		go func() {
			defer func() { finished <- recover() }()
			items(loop.pass)
		}()
		select {
		case panicked := <-finished:
			if panicked != nil {
				panic(panicked)
			}
		case <-ctx.Done():
			var none T
			loop.pass(none, ctx.Err())
		}
		if loop.panicked != nil {
			panic(loop.panicked)
		}
	}
}

// relay lets two goroutines feed one loop.
type relay[T any] struct {
	mu       sync.Mutex
	yield    func(T, error) bool // nil once the loop is over
	panicked any
}

func (r *relay[T]) pass(item T, err error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	yield := r.yield
	if yield == nil {
		return false
	}
	r.yield = nil
	defer func() { r.panicked = recover() }()
	if yield(item, err) && err == nil {
		r.yield = yield
	}
	return r.yield != nil
}
