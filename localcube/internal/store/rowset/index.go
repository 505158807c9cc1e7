package rowset

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// index finds rows that it does not hold, and whose number is known beforehand.
// An entry has the top half of a row's hash and the row plus one, or is zero.
type index []uint64

func newIndex(rows int) index { return make(index, rows+rows/2+1) }

// find returns the row that was entered with a hash and is the one sought.
// Failing that it returns olap.None, and the free slot.
func (x index) find(hash uint64, sought func(row int) bool) (row uint32, slot int) {
	for slot = int(uint64(uint32(hash)) * uint64(len(x)) >> 32); x[slot] != 0; {
		if row := uint32(x[slot]) - 1; x[slot]>>32 == hash>>32 && sought(int(row)) {
			return row, slot
		}
		slot++
		if slot == len(x) {
			slot = 0
		}
	}
	return olap.None, slot
}

// enter returns the first row that was entered and equals this one.
func (x index) enter(row int, hash uint64, equals func(other int) bool) uint32 {
	first, slot := x.find(hash, equals)
	if first == olap.None {
		first = uint32(row)
		x[slot] = hash>>32<<32 | uint64(row+1)
	}
	return first
}

// Groups numbers the distinct ones of some rows, in order of appearance.
type Groups struct {
	Of    []uint32 // each row's group
	First []uint32 // each group's first row
}

// numbered makes groups of n rows, given the first row that equals each.
func numbered(ctx context.Context, n int, first func(row int) uint32) (Groups, error) {
	of := make([]uint32, n)
	var count uint32
	err := cancel.Chunks(ctx, n, func(from, to int) {
		for row := from; row < to; row++ {
			if earlier := first(row); int(earlier) != row {
				of[row] = of[earlier]
			} else {
				of[row] = count
				count++
			}
		}
	})
	if err != nil {
		return Groups{}, err
	}
	firsts := make([]uint32, 0, count)
	for row, group := range of {
		if int(group) == len(firsts) {
			firsts = append(firsts, uint32(row))
		}
	}
	return Groups{of, firsts}, nil
}

// GroupBy finds the groups of n rows that the caller hashes and compares.
func GroupBy(ctx context.Context, n int, hash func(row int) uint64, equal func(a, b int) bool) (Groups, error) {
	x := newIndex(n)
	return numbered(ctx, n, func(row int) uint32 {
		return x.enter(row, hash(row), func(other int) bool { return equal(row, other) })
	})
}

// Group finds the groups of equal rows. A null equals a null.
func (r Rows) Group(ctx context.Context) (Groups, error) {
	if first, least := r.firstByNumber(); first != nil {
		return numbered(ctx, r.Len(), func(row int) uint32 { return first[r[0].Ints[row]-least] })
	}
	return GroupBy(ctx, r.Len(), r.Hash, func(a, b int) bool { return r.equal(a, r, b) })
}

// firstByNumber returns the first row that has each number from least on, or
// olap.None. It returns nil unless r is one column of close numbers.
func (r Rows) firstByNumber() (first []uint32, least int64) {
	if len(r) != 1 || len(r[0].Ints) == 0 || r[0].Nulls != nil {
		return nil, 0
	}
	numbers := r[0].Ints
	least = slices.Min(numbers)
	span := uint64(slices.Max(numbers) - least)
	if span >= 4*uint64(len(numbers)) {
		return nil, 0
	}
	first = slices.Repeat([]uint32{olap.None}, int(span+1))
	for row, n := range slices.Backward(numbers) {
		first[n-least] = uint32(row)
	}
	return first, least
}

// LookUp returns, for each of some probes, the first row that equals it, or
// olap.None. A null equals a null. The probes may be of other kinds.
func (r Rows) LookUp(ctx context.Context, probes Rows) ([]uint32, error) {
	kinds := Widest(r.Kinds(), probes.Kinds())
	r, err := r.As(ctx, kinds)
	if err != nil {
		return nil, err
	}
	if probes, err = probes.As(ctx, kinds); err != nil {
		return nil, err
	}
	found := make([]uint32, probes.Len())
	if first, least := r.firstByNumber(); first != nil && probes[0].Nulls == nil {
		findDirect(first, least, probes[0].Ints, found)
		return found, nil
	}
	x := newIndex(r.Len())
	err = cancel.Chunks(ctx, r.Len(), func(from, to int) {
		for row := from; row < to; row++ {
			x.enter(row, r.Hash(row), func(other int) bool { return r.equal(row, r, other) })
		}
	})
	if err != nil {
		return nil, err
	}
	err = cancel.Chunks(ctx, len(found), func(from, to int) {
		for row := from; row < to; row++ {
			found[row], _ = x.find(probes.Hash(row), func(other int) bool { return r.equal(other, probes, row) })
		}
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}
