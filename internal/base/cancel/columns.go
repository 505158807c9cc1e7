package cancel

import "context"

// Pick returns the items at some places.
func Pick[T any](ctx context.Context, items []T, places []uint32) []T {
	picked := make([]T, len(places))
	for from, to := range Spans(ctx, len(places)) {
		into := picked[from:to]
		for i, place := range places[from:to] {
			into[i] = items[place]
		}
	}
	return picked
}

// Map returns what f makes of each item.
func Map[T, U any](ctx context.Context, items []T, f func(T) U) []U {
	made := make([]U, len(items))
	for i := range Range(ctx, len(items)) {
		made[i] = f(items[i])
	}
	return made
}

// Keep drops, in place, the items that are not wanted.
func Keep[T any](ctx context.Context, items []T, wanted func(T) bool) []T {
	kept := items[:0]
	for i := range Range(ctx, len(items)) {
		if wanted(items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// Copy is the built-in copy, for a destination that is long enough.
func Copy[T any](ctx context.Context, into, items []T) {
	for from, to := range Spans(ctx, len(items)) {
		copy(into[from:to], items[from:to])
	}
}

// Count returns the numbers from first up to end.
func Count(ctx context.Context, first, end int) []uint32 {
	numbers := make([]uint32, max(end-first, 0))
	for from, to := range Spans(ctx, len(numbers)) {
		for i := from; i < to; i++ {
			numbers[i] = uint32(first + i)
		}
	}
	return numbers
}
