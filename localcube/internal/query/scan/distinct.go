package scan

import (
	"context"
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// counted is a column whose distinct values are counted.
type counted struct {
	column int
	least  int64
	width  int // the values' codes are their offsets from least, below this; 0 if they are hashed
	bitmap bool
	nulls  bool
}

const (
	maxWidth      = 1 << 26 // of values that are their own codes
	maxBitmapBits = 1 << 29 // for all cells, in each goroutine
	bitsPerRow    = 256     // above this, pairs are cheaper than a bitmap
	leastPairs    = 6 << 20 // that are gathered before repeats are dropped
)

func (p *plan) planCount(column int, pr profile) counted {
	c := counted{column: column, least: pr.least, nulls: pr.nulls}
	if span := uint64(pr.most) - uint64(pr.least); span < maxWidth {
		c.width = int(span+64) &^ 63
		size := float64(c.width) * float64(p.sizes[0])
		c.bitmap = p.dense && size <= min(maxBitmapBits, bitsPerRow*max(p.admitted, blockRows))
	}
	return c
}

// valueSet is the values seen in each cell: a bitmap, or a list of pairs.
type valueSet struct {
	counted
	bits   bitset
	pairs  pairList
	pages  int // the most that pairs has had
	unique int // how many pairs there were when repeats were last dropped
	codes  hashTable
	slots  [blockRows]uint32
	keys   [blockRows]uint64
}

func newValueSet(ctx context.Context, c counted, slots int) *valueSet {
	s := &valueSet{counted: c}
	if c.bitmap {
		alloc.Count(ctx, int64(slots)*int64(c.width)/8)
		s.bits = newBitset(slots * c.width)
	}
	return s
}

func (s *valueSet) take(ctx context.Context, w *walker, rows column.Pick, slots []uint32, slotCount int) error {
	at := s.column
	if aggregation := w.input.table.Aggregation; aggregation != nil {
		at, _ = aggregation.KeyOn(at) // it was chosen for having it
	}
	c, err := w.Column(ctx, at)
	if err != nil {
		return err
	}
	if c.Nulls > 0 {
		if rows, slots = s.dropNulls(w, c, rows, slots); len(slots) == 0 {
			return nil
		}
	}
	var base uint32
	var codes []uint32
	if s.width > 0 {
		base, codes = uint32(c.Min-s.least), c.Offsets(w.offsets[0][:], rows)
	} else {
		for i, v := range c.Ints(w.ints[:], w.offsets[0][:], rows, 0) {
			s.keys[i] = uint64(v)
		}
		if codes, err = s.codes.find(ctx, w.offsets[0][:], s.keys[:len(slots)]); err != nil {
			return err
		}
	}
	if s.bitmap {
		setBits(s.bits, uint32(s.width), base, slots, codes)
		return nil
	}
	pairs := s.pairs.room(len(codes))
	if len(s.pairs.pages) > s.pages {
		s.pages++
		alloc.Count(ctx, pageBytes)
	}
	for i, code := range codes {
		pairs[i] = pair{slots[i], base + code}
	}
	if s.pairs.len > max(leastPairs, 3*s.unique) {
		err = s.pairs.dropRepeats(ctx, slotCount, s.codeCount())
		s.unique = s.pairs.len
	}
	return err
}

func (s *valueSet) dropNulls(w *walker, c *column.Column, rows column.Pick, slots []uint32) (column.Pick, []uint32) {
	all := w.listed(rows)
	list := w.offsets[1][:]
	kept := 0
	for i, present := range c.Present(w.offsets[0][:], rows) {
		list[kept], s.slots[kept] = all[i], slots[i]
		kept += int(present)
	}
	rows.Only = list[:kept]
	return rows, s.slots[:kept]
}

// codeCount returns a number that all codes lie below.
func (s *valueSet) codeCount() int { return max(s.width, len(s.codes.keys)) }

// absorb adds in another set, whose slots have moved unless moved is nil.
func (s *valueSet) absorb(ctx context.Context, other *valueSet, moved []uint32) error {
	for i, word := range other.bits {
		s.bits[i] |= word
	}
	recoded := make([]uint32, len(other.codes.keys))
	for from := 0; from < len(recoded) && ctx.Err() == nil; from += blockRows {
		if _, err := s.codes.find(ctx, recoded[from:], other.codes.keys[from:min(from+blockRows, len(recoded))]); err != nil {
			return err
		}
	}
	for _, pairs := range other.pairs.pages {
		for i := 0; moved != nil && i < len(pairs); i++ {
			pairs[i].slot = moved[pairs[i].slot]
		}
		for i := 0; s.width == 0 && i < len(pairs); i++ {
			pairs[i].code = recoded[pairs[i].code]
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	s.pairs.pages = append(s.pairs.pages, other.pairs.pages...)
	s.pairs.len += other.pairs.len
	return ctx.Err()
}

// counts returns the number of distinct values in each slot.
func (s *valueSet) counts(ctx context.Context, slots, workers int) ([]int64, error) {
	if !s.bitmap {
		return s.pairs.countDistinct(ctx, slots, s.codeCount(), workers)
	}
	counts, words := make([]int64, slots), s.width/64
	for slot := range counts {
		n := 0
		for _, word := range s.bits[slot*words:][:words] {
			n += bits.OnesCount64(word)
		}
		counts[slot] = int64(n)
	}
	return counts, nil
}
