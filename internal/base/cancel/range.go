package cancel

import (
	"context"
	"iter"
)

const step = chunk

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
