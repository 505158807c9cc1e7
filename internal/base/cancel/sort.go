package cancel

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
)

// Sort is [slices.SortFunc], but returns ctx's error if that ends first.
func Sort[T any](ctx context.Context, items []T, compare func(a, b T) int) (err error) {
	if len(items) < chunk {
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
	comparisons := 0
	slices.SortFunc(items, func(a, b T) int {
		comparisons++
		if comparisons%chunk == 0 && ctx.Err() != nil {
			panic(ended{}) // the only way out of the library's sort
		}
		return compare(a, b)
	})
	return nil
}

// SortOrdered is [slices.Sort], but returns ctx's error if that ends first. It is
// about twice as fast as [Sort] with [cmp.Compare].
func SortOrdered[T cmp.Ordered](ctx context.Context, items []T) error {
	return quicksort(ctx, items, 2*bits.Len(uint(len(items))))
}

// quicksort partitions items until the parts are small enough for the library to
// sort between two checks. The limit on its depth is for input that defeats its pivots.
func quicksort[T cmp.Ordered](ctx context.Context, items []T, depth int) error {
	switch {
	case len(items) <= chunk:
		slices.Sort(items)
		return nil
	case slices.IsSorted(items):
		return nil
	case depth == 0:
		return Sort(ctx, items, cmp.Compare)
	}
	split := partition(items)
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := quicksort(ctx, items[:split], depth-1); err != nil {
		return err
	}
	return quicksort(ctx, items[split:], depth-1)
}

// Select puts at k the item that sorting would, with none greater before it and none less after it.
func Select[T cmp.Ordered](ctx context.Context, items []T, k int) error {
	const few = 32
	for depth := 2 * bits.Len(uint(len(items))); len(items) > few && depth > 0; depth-- {
		if len(items) > chunk && ctx.Err() != nil {
			return ctx.Err()
		}
		if split := partition(items); k < split {
			items = items[:split]
		} else {
			items = items[split:]
			k -= split
		}
	}
	return SortOrdered(ctx, items)
}

// partition reorders items, by Hoare's method, so that none before split is greater than any from split on.
func partition[T cmp.Ordered](items []T) (split int) {
	var sample [9]T
	for i := range sample {
		sample[i] = items[i*(len(items)/len(sample))]
	}
	slices.Sort(sample[:])
	pivot := sample[len(sample)/2]
	left := 0
	right := len(items) - 1
	for {
		for cmp.Less(items[left], pivot) {
			left++
		}
		for cmp.Less(pivot, items[right]) {
			right--
		}
		if left >= right {
			return left
		}
		items[left], items[right] = items[right], items[left]
		left++
		right--
	}
}
