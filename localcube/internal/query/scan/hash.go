package scan

import (
	"context"
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

// cellIndex gives consecutive slots to cell numbers of any count of words. Its
// first stage numbers pairs of words, and each further one pairs the slot so
// far with the next word. For example, if the first stage has given 0 to the
// words (7, 2), the cell (7, 2, 5) has the slot that the second gives to (0, 5).
type cellIndex struct {
	size   int // words
	stages []hashTable
	keys   [blockRows]uint64
}

func newCellIndex(words int) *cellIndex {
	return &cellIndex{size: words, stages: make([]hashTable, max(1, words-1))}
}

func (x *cellIndex) len() int { return len(x.stages[len(x.stages)-1].keys) }

// find returns, in buf, the slots of at most a block of cells, and adds those that are new.
func (x *cellIndex) find(ctx context.Context, buf []uint32, words [][]uint32) (slots []uint32, err error) {
	major := words[0]
	minors := words[1:]
	if x.size == 1 {
		major = zeros[:len(major)]
		minors = words
	}
	keys := x.keys[:len(major)]
	for stage, minor := range minors {
		for i := range keys {
			keys[i] = uint64(major[i])<<32 | uint64(minor[i])
		}
		if major, err = x.stages[stage].find(ctx, buf, keys); err != nil {
			return nil, err
		}
	}
	return major, nil
}

// words returns the number of each slot's cell.
func (x *cellIndex) words(ctx context.Context) ([][]uint32, error) {
	words := make([][]uint32, len(x.stages)+1)
	major := vector.Sequence(0, x.len())
	for stage := len(x.stages) - 1; stage >= 0; stage-- {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		minor := make([]uint32, len(major))
		keys := x.stages[stage].keys
		for i, slot := range major {
			major[i] = uint32(keys[slot] >> 32)
			minor[i] = uint32(keys[slot])
		}
		words[stage+1] = minor
	}
	words[0] = major
	return words[len(words)-x.size:], nil
}

// hashTable numbers keys as it meets them. It is open-addressed and takes a
// block at a time, so that the misses of the processor's cache overlap.
type hashTable struct {
	keys    []uint64 // by number
	buckets []uint64 // the high half of the hash, and the number plus one; or 0
	touched uint64   // keeps the compiler from dropping the loads that fetch buckets early
}

func hash(key uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	key *= odd
	return (key ^ key>>32) * odd
}

const highHalf = ^uint64(1<<32 - 1)

func (h *hashTable) find(ctx context.Context, buf []uint32, keys []uint64) ([]uint32, error) {
	if need := 2 * (len(h.keys) + len(keys)); need > len(h.buckets) {
		if err := h.grow(ctx, need); err != nil {
			return nil, err
		}
	}
	buckets := h.buckets
	shift := uint(bits.LeadingZeros64(uint64(len(buckets)))+1) & 63
	mask := uint64(len(buckets) - 1)
	var touched uint64
	for _, key := range keys {
		touched += buckets[hash(key)>>shift]
	}
	h.touched = touched
	for i, key := range keys {
		code := hash(key)
		for at := code >> shift; ; at = (at + 1) & mask {
			bucket := buckets[at]
			if bucket == 0 {
				buf[i] = uint32(len(h.keys))
				h.keys = append(h.keys, key)
				buckets[at] = code&highHalf | uint64(len(h.keys))
				break
			}
			if (bucket^code)&highHalf == 0 && h.keys[uint32(bucket)-1] == key {
				buf[i] = uint32(bucket) - 1
				break
			}
		}
	}
	return buf[:len(keys)], nil
}

// grow keeps the order of the buckets, so it reads and writes memory in sequence.
func (h *hashTable) grow(ctx context.Context, need int) error {
	width := max(bits.Len(uint(need)), 4)
	size := 1 << width
	if err := memory.Reserve(ctx, 8*int64(size+size/2)); err != nil {
		return err
	}
	buckets := make([]uint64, size)
	err := cancel.Chunks(ctx, len(h.buckets), func(from, to int) {
		for _, bucket := range h.buckets[from:to] {
			if bucket == 0 {
				continue
			}
			at := bucket >> (64 - width)
			for buckets[at] != 0 {
				at = (at + 1) & (1<<width - 1)
			}
			buckets[at] = bucket
		}
	})
	if err != nil {
		return err
	}
	h.buckets = buckets
	h.keys = append(make([]uint64, 0, size/2), h.keys...)
	return nil
}
