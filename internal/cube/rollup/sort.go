package rollup

import (
	"context"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

const (
	digitBits = 11 // so that a pass's counters stay in the first-level cache
	digits    = 1 << digitBits
	keyShift  = 32 // an item has a key above a row
)

// Sort puts some rows in the ascending order of their keys, and leaves rows with equal keys
// in the order that they have. Row r has the key keys[c][r] in column c, and the first column is the
// most significant. A key above greatest[c] counts as greatest[c], so that olap.None can sort last.
//
// It is a radix sort that starts at the last column, and at the lowest digit of each. With
// keys {{1, 0, 1, 0}, {2, 9, 1, 3}}, the second column puts the rows 0 1 2 3 in the order 2 0 3 1,
// and the first then makes that 3 1 2 0. It needs 16 bytes for each row.
func Sort(ctx context.Context, rows []uint32, keys [][]uint32, greatest []uint32) error {
	n := len(rows)
	if err := memory.Reserve(ctx, 16*int64(n)); err != nil {
		return err
	}
	items := make([]uint64, n)
	for i, row := range rows {
		items[i] = uint64(row)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	spare := make([]uint64, n)
	for c, column := range slices.Backward(keys) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if greatest[c] == 0 || setKeys(items, column, greatest[c]) {
			continue
		}
		for shift := 0; shift < bits.Len32(greatest[c]); shift += digitBits {
			if err := ctx.Err(); err != nil {
				return err
			}
			sortByDigit(spare, items, uint(keyShift+shift))
			items, spare = spare, items
		}
	}
	for i, item := range items {
		rows[i] = uint32(item)
	}
	return nil
}

// Order returns all the rows of some columns, of which there is at least one, as [Sort] orders them.
func Order(ctx context.Context, keys [][]uint32, greatest []uint32) ([]uint32, error) {
	rows := vector.Sequence(0, len(keys[0]))
	if err := Sort(ctx, rows, keys, greatest); err != nil {
		return nil, err
	}
	return rows, nil
}

// Starts returns where the run of each key starts once some keys, all below count, are sorted.
// A last entry is where the last run ends.
func Starts(keys []uint32, count int) []uint32 {
	starts := make([]uint32, count+1)
	for _, key := range keys {
		starts[key+1]++
	}
	for key := range count {
		starts[key+1] += starts[key]
	}
	return starts
}

// setKeys gives each item its row's key in a column, and reports whether the items are in that order already.
func setKeys(items []uint64, column []uint32, greatest uint32) (sorted bool) {
	var previous, descents uint64
	for i, item := range items {
		row := uint32(item)
		key := uint64(min(column[row], greatest))
		items[i] = key<<keyShift | uint64(row)
		descents |= key - previous // sets the top bit if the key is less
		previous = key
	}
	return descents>>63 == 0
}

// sortByDigit is a stable counting sort by one digit of each item.
func sortByDigit(sorted, items []uint64, shift uint) {
	var starts [digits]uint32
	for _, item := range items {
		starts[item>>(shift&63)%digits]++
	}
	var total uint32
	for digit, n := range &starts {
		starts[digit] = total
		total += n
	}
	for _, item := range items {
		at := &starts[item>>(shift&63)%digits]
		sorted[*at] = item
		*at++
	}
}
