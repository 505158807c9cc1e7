// Package halt is what is left of the engine's former way of cancelling.
package halt

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
)

// Watch is [fault.Watch].
func Watch(ctx context.Context) (*fault.Watcher, func() bool) { return fault.Watch(ctx) }

// Aside calls step.
func Aside[T any](c interface{ Check() }, _ int, step func() T) T {
	c.Check()
	return step()
}

// Append is append.
func Append[S ~[]T, T any](_ any, s S, item T) S { return append(s, item) }
