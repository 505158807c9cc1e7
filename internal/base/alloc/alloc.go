// Package alloc is the former way to memory.Reserve.
package alloc

import (
	"context"
	"reflect"

	"github.com/pivotkit/pivotkit/internal/base/memory"
)

// Count is [memory.Reserve].
func Count(ctx context.Context, bytes int64) { _ = memory.Reserve(ctx, bytes) }

// Make reserves an array, and makes it.
func Make[T any](ctx context.Context, length, capacity int) ([]T, error) {
	if err := memory.Reserve(ctx, int64(capacity)*int64(reflect.TypeFor[T]().Size())); err != nil {
		return nil, err
	}
	return make([]T, length, capacity), nil
}
