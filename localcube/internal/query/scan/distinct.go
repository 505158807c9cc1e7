package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// distinctColumn is a column whose distinct values are counted. Each value has a code.
//
// Customers 0 to 199,999 by 75 cells take a bitmap of 15 million bits, with a bit for each cell and
// customer. By 20,000 cells it would take 4 billion, so each row adds a pair of slot and code to a list.
// In the end the list is sorted by slot, and one small bitmap counts the codes of one slot after another.
type distinctColumn struct {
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

func (p *plan) planDistinct(column int, pr profile) distinctColumn {
	c := distinctColumn{column: column, least: pr.least, nulls: pr.nulls}
	if span := uint64(pr.most) - uint64(pr.least); span < maxWidth {
		c.width = int(span+64) &^ 63
	}
	return p.withBitmapIfSmall(c)
}

func (p *plan) withBitmapIfSmall(c distinctColumn) distinctColumn {
	size := float64(c.width) * float64(p.sizes[0])
	c.bitmap = c.width > 0 && p.slotting == dense && !p.listsValues && size <= min(maxBitmapBits, bitsPerRow*max(p.admitted, blockRows))
	return c
}

// valueSet is the values seen in each cell: a bitmap, or a list of pairs.
type valueSet struct {
	distinctColumn
	bits   bitset.Set
	pairs  pairList
	pages  int // the most that pairs has had
	unique int // how many pairs there were when repeats were last dropped
	codes  hashTable
	slots  [blockRows]uint32
	keys   [blockRows]uint64
}

func newValueSet(ctx context.Context, c distinctColumn, slots int) (*valueSet, error) {
	v := &valueSet{distinctColumn: c}
	if c.bitmap {
		if err := memory.Reserve(ctx, int64(slots)*int64(c.width)/8); err != nil {
			return nil, err
		}
		v.bits = bitset.New(slots * c.width)
	}
	return v, nil
}

func (v *valueSet) take(ctx context.Context, s *scanner, rows column.Pick, slots []uint32, slotCount int) error {
	at := v.column
	if aggregation := s.input.table.Aggregation; aggregation != nil {
		at, _ = aggregation.KeyOn(at) // it was chosen for having it
	}
	c, err := s.Column(ctx, at)
	if err != nil {
		return err
	}
	if c.Nulls > 0 {
		rows, slots = v.dropNulls(s, c, rows, slots)
		if len(slots) == 0 {
			return nil
		}
	}
	var base uint32
	var codes []uint32
	if v.width > 0 {
		base = uint32(c.Min - v.least)
		codes = c.Offsets(s.offsets[0][:], rows)
	} else {
		for i, value := range c.Ints(s.ints[:], s.offsets[0][:], rows, 0) {
			v.keys[i] = uint64(value)
		}
		if codes, err = v.codes.find(ctx, s.offsets[0][:], v.keys[:len(slots)]); err != nil {
			return err
		}
	}
	if v.bitmap {
		setBits(v.bits, uint32(v.width), base, slots, codes)
		return nil
	}
	pairs := v.pairs.room(len(codes))
	if len(v.pairs.pages) > v.pages {
		v.pages++
		if err := memory.Reserve(ctx, pageBytes); err != nil {
			return err
		}
	}
	for i, code := range codes {
		pairs[i] = pair{slots[i], base + code}
	}
	if v.pairs.len > max(leastPairs, 3*v.unique) {
		err = v.pairs.dropRepeats(ctx, slotCount, v.codeCount())
		v.unique = v.pairs.len
	}
	return err
}

func (v *valueSet) dropNulls(s *scanner, c *column.Column, rows column.Pick, slots []uint32) (column.Pick, []uint32) {
	all := s.listed(rows)
	list := s.offsets[1][:]
	kept := 0
	for i, present := range c.Present(s.offsets[0][:], rows) {
		list[kept] = all[i]
		v.slots[kept] = slots[i]
		kept += int(present)
	}
	rows.Only = list[:kept]
	return rows, v.slots[:kept]
}

// codeCount returns a number that all codes lie below.
func (v *valueSet) codeCount() int { return max(v.width, len(v.codes.keys)) }

// merge adds in another set, whose slots have moved unless moved is nil.
func (v *valueSet) merge(ctx context.Context, other *valueSet, moved []uint32) error {
	v.bits = v.bits.Union(other.bits)
	recoded := make([]uint32, len(other.codes.keys))
	for from := 0; from < len(recoded); from += blockRows {
		_, err := v.codes.find(ctx, recoded[from:], other.codes.keys[from:min(from+blockRows, len(recoded))])
		if err = firstError(ctx, err); err != nil {
			return err
		}
	}
	for _, pairs := range other.pairs.pages {
		for i := 0; moved != nil && i < len(pairs); i++ {
			pairs[i].slot = moved[pairs[i].slot]
		}
		for i := 0; v.width == 0 && i < len(pairs); i++ {
			pairs[i].code = recoded[pairs[i].code]
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	v.pairs.pages = append(v.pairs.pages, other.pairs.pages...)
	v.pairs.len += other.pairs.len
	return ctx.Err()
}

// counts returns the number of distinct values in each slot.
func (v *valueSet) counts(ctx context.Context, slots, workers int) ([]int64, error) {
	if !v.bitmap {
		return v.pairs.countDistinct(ctx, slots, v.codeCount(), workers)
	}
	counts := make([]int64, slots)
	words := v.width / 64
	for slot := range counts {
		counts[slot] = int64(v.bits[slot*words:][:words].Len())
	}
	return counts, nil
}
