// Package cancel lets long loops notice that their context has ended. A loop that
// is cut short leaves its work unfinished: the caller returns the context's error.
// On a server, the same looks at the context let requests take turns: see [Worker].
package cancel

import (
	"context"
	"iter"
	"slices"
)

// step is how many elements are handled between looks at the context.
const step = 1 << 14

// Range yields the numbers from 0 up to n, until ctx ends.
func Range(ctx context.Context, n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if i%step == step-1 && ctx.Err() != nil || !yield(i) {
				return
			}
		}
	}
}

// Spans cuts the numbers from 0 up to n into stretches, and yields where each
// starts and ends, until ctx ends. It is for loops too tight for [Range].
func Spans(ctx context.Context, n int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; from < n; from += step {
			if from > 0 && ctx.Err() != nil || !yield(from, min(from+step, n)) {
				return
			}
		}
	}
}

// Sort is [slices.SortFunc], but for ending early when ctx does.
func Sort[T any](ctx context.Context, items []T, compare func(a, b T) int) (err error) {
	if len(items) < step {
		slices.SortFunc(items, compare)
		return nil
	}
	type ended struct{}
	defer func() {
		if cause := recover(); cause == (ended{}) {
			err = ctx.Err()
		} else if cause != nil {
			panic(cause)
		}
	}()
	steps := 0
	slices.SortFunc(items, func(a, b T) int {
		if steps++; steps%step == 0 && ctx.Err() != nil {
			panic(ended{})
		}
		return compare(a, b)
	})
	return nil
}
