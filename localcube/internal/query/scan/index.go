package scan

import (
	"context"
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

// index gives consecutive slots to cell numbers of any count of words. Its
// first stage numbers pairs of words, and each further one pairs the slot so
// far with the next word.
type index struct {
	size   int // words
	stages []hashTable
	keys   [blockRows]uint64
}

func newIndex(words int) *index {
	return &index{size: words, stages: make([]hashTable, max(1, words-1))}
}

func (x *index) len() int { return len(x.stages[len(x.stages)-1].keys) }

// find returns, in buf, the slots of at most a block of cells, and adds those that are new.
func (x *index) find(ctx context.Context, buf []uint32, words [][]uint32) (slots []uint32, err error) {
	major, minors := words[0], words[1:]
	if x.size == 1 {
		major, minors = zeros[:len(major)], words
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
func (x *index) words(ctx context.Context) [][]uint32 {
	words := make([][]uint32, len(x.stages)+1)
	slots := vector.Sequence(0, x.len())
	for stage := len(x.stages) - 1; stage >= 0; stage-- {
		minor := make([]uint32, len(slots))
		keys := x.stages[stage].keys
		for i := range cancel.Range(ctx, len(slots)) {
			key := keys[slots[i]]
			slots[i], minor[i] = uint32(key>>32), uint32(key)
		}
		words[stage+1] = minor
	}
	words[0] = slots
	return words[len(words)-x.size:]
}

// hashTable numbers keys as it meets them. It is open-addressed and takes a
// block at a time, so that the misses of the processor's cache overlap.
type hashTable struct {
	keys    []uint64 // by number
	buckets []uint64 // the high half of the hash, and the number plus one; or 0
	touched uint64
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
				buf[i], h.keys = uint32(len(h.keys)), append(h.keys, key)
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
// If it fails, the table is of no further use.
func (h *hashTable) grow(ctx context.Context, need int) error {
	width := max(bits.Len(uint(need)), 4)
	buckets, err := alloc.Make[uint64](ctx, 1<<width, 1<<width)
	if err != nil {
		return err
	}
	for from, to := range cancel.Spans(ctx, len(h.buckets)) {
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
	}
	keys, err := alloc.Make[uint64](ctx, len(h.keys), len(buckets)/2)
	if err != nil {
		return err
	}
	cancel.Copy(ctx, keys, h.keys)
	h.buckets, h.keys = buckets, keys
	return ctx.Err()
}
