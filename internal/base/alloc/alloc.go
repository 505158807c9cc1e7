// Package alloc makes the arrays that grow with a request, and may take gigabytes.
package alloc

import (
	"context"
	"reflect"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// large is the bytes from which an array takes a millisecond to clear.
const large = 4 << 20

// Guard calls allocate, or says why so many bytes cannot be had.
type Guard func(bytes int64, allocate func()) error

type guardKey struct{}

// WithGuard returns a context under which large arrays are made through guard.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// Count tells a server of memory that a request is about to take, and waits until it may.
func Count(ctx context.Context, bytes int64) {
	const least = 128 << 10
	if bytes < least {
		return
	}
	if worker := turns.TaskOf(ctx); worker != nil {
		worker.Hold(bytes)
	}
}

// Make is the built-in make, but that it may be refused, and returns when ctx ends.
//
// Clearing a large array can take tenths of a second, and nothing interrupts it.
// A goroutine does that. It is not waited for, since it touches nothing else.
func Make[T any](ctx context.Context, length, capacity int) ([]T, error) {
	bytes := int64(capacity) * int64(reflect.TypeFor[T]().Size())
	Count(ctx, bytes)
	if bytes < large {
		return make([]T, length, capacity), nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var made []T
	done := make(chan error, 1)
	go func() {
		allocate := func() { made = make([]T, length, capacity) }
		if guard, ok := ctx.Value(guardKey{}).(Guard); ok {
			done <- guard(bytes, allocate)
			return
		}
		allocate()
		done <- nil
	}()
	select {
	case err := <-done:
		return made, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Reserve is Make without the array.
func Reserve(ctx context.Context, bytes int64) error {
	Count(ctx, bytes)
	if bytes < large {
		return nil
	}
	if guard, ok := ctx.Value(guardKey{}).(Guard); ok && ctx.Err() == nil {
		return guard(bytes, func() {})
	}
	return ctx.Err()
}
