package rollup

import (
	"context"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
)

const (
	radixBits = 11
	lowHalf   = 1<<32 - 1
)

// Order returns the places of rows in the ascending order of their keys, of which
// there is at least one column. It is stable. Keys of a column that pass its
// greatest count as that.
func Order(ctx context.Context, keys [][]uint32, greatest []uint32) ([]uint32, error) {
	n := len(keys[0])
	both, err := alloc.Make[uint64](ctx, 2*n, 2*n)
	if err != nil {
		return nil, err
	}
	items, spare := both[:n], both[n:] // each a key, and a place
	for c, column := range slices.Backward(keys) {
		first, most := c == len(keys)-1, greatest[c]
		for from, to := range cancel.Spans(ctx, n) {
			for i := from; i < to; i++ {
				place := items[i] & lowHalf
				if first {
					place = uint64(i)
				}
				items[i] = uint64(min(column[place], most))<<32 | place
			}
		}
		for shift := 0; shift < bits.Len32(most) && ctx.Err() == nil; shift += radixBits {
			radixPass(ctx, spare, items, uint(32+shift))
			items, spare = spare, items
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	order := make([]uint32, n)
	for from, to := range cancel.Spans(ctx, n) {
		for i := from; i < to; i++ {
			order[i] = uint32(items[i])
		}
	}
	return order, ctx.Err()
}

// radixPass sorts stably by radixBits of each item.
func radixPass(ctx context.Context, sorted, items []uint64, shift uint) {
	var starts [1 << radixBits]uint32
	for from, to := range cancel.Spans(ctx, len(items)) {
		for _, item := range items[from:to] {
			starts[item>>(shift&63)%(1<<radixBits)]++
		}
	}
	var total uint32
	for i, n := range starts {
		starts[i], total = total, total+n
	}
	for from, to := range cancel.Spans(ctx, len(items)) {
		scatter(sorted, items[from:to], &starts, shift)
	}
}

func scatter(sorted, items []uint64, starts *[1 << radixBits]uint32, shift uint) {
	for _, item := range items {
		at := &starts[item>>(shift&63)%(1<<radixBits)]
		sorted[*at] = item
		*at++
	}
}
