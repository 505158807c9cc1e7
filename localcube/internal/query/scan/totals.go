package scan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// totals is what one goroutine has gathered.
type totals struct {
	plan   *plan
	acc    []int64 // the accumulators of each slot
	room   int     // how much of its array has been cleared
	slots  int
	index  *cellIndex  // gives the slots of a hashed plan
	filled ranking     // gives those of a ranked or sorted one
	hashed int         // the rows of the trial so far: see sorted.go
	sets   []*valueSet // for each of the plan's distinct columns
	found  [blockRows]uint32
}

var errManyCells = fmt.Errorf("%w: a slice would have", olap.ErrLimit)

// cachedAccumulators is about how many stay in the caches of a core. More are fetched ahead of their use.
const cachedAccumulators = 1 << 19

var zeros [blockRows]uint32

func newTotals(ctx context.Context, p *plan, filled ranking) (*totals, error) {
	t := &totals{plan: p, filled: filled}
	slots := 0
	switch p.slotting {
	case hashed:
		t.index = newCellIndex(len(p.sizes))
	case dense:
		slots = p.sizes[0]
	case ranked, sorted:
		slots = filled.count()
	}
	if err := t.extend(ctx, slots); err != nil {
		return nil, err
	}
	for _, c := range p.distinct {
		set, err := newValueSet(ctx, c, t.slots)
		if err != nil {
			return nil, err
		}
		t.sets = append(t.sets, set)
	}
	return t, nil
}

// extend makes room for n slots in all.
func (t *totals) extend(ctx context.Context, n int) error {
	stride := len(t.plan.accumulators)
	had := len(t.acc)
	if n*stride > t.room {
		room := max(n*stride, 2*had)
		if err := memory.Reserve(ctx, 8*int64(room)); err != nil {
			return err
		}
		longer := t.plan.makeAccumulators(room)
		copy(longer, t.acc)
		t.release()
		t.acc = longer
		t.room = room
	}
	t.acc = t.acc[:n*stride]
	t.slots = n
	for i, acc := range t.plan.accumulators {
		initial := neutral(acc.Op)
		if initial == 0 {
			continue
		}
		for at := had + i; at < len(t.acc); at += stride {
			t.acc[at] = initial
		}
	}
	return nil
}

// release lets other scans reuse the array of the accumulators.
func (t *totals) release() {
	if t.plan.memory == 0 {
		valueArrays.Put(t.acc)
	}
	t.acc = nil
}

// slotsOf returns the slots of at most a block of cells.
func (t *totals) slotsOf(ctx context.Context, words [][]uint32) ([]uint32, error) {
	switch t.plan.slotting {
	case dense:
		return words[0], nil
	case ranked, sorted:
		return t.filled.ranks(t.found[:], words[0]), nil
	}
	slots, err := t.index.find(ctx, t.found[:], words)
	if err != nil {
		return nil, err
	}
	if err := t.plan.checkCells(t.index.len()); err != nil {
		return nil, err
	}
	return slots, t.extend(ctx, t.index.len())
}

func (t *totals) accumulatorsOf(slot uint32) []int64 {
	stride := len(t.plan.accumulators)
	return t.acc[int(slot)*stride:][:stride]
}

func (t *totals) takeWhole(ctx context.Context, s *scanner, cell []uint32) (taken bool, err error) {
	needsRows := func(u update) bool {
		return u.op == segment.SumLow || u.op == segment.SumDigit || u.op == segment.CountPlus
	}
	if len(t.sets) > 0 || slices.ContainsFunc(s.input.updates, needsRows) {
		return false, nil
	}
	slots, err := t.slotsOf(ctx, convert(cell, func(word uint32) []uint32 { return []uint32{word} }))
	if err != nil {
		return false, err
	}
	accumulators := t.accumulatorsOf(slots[0])
	rows := s.segment.Rows
	for _, u := range s.input.updates {
		at := &accumulators[u.accumulator]
		if u.op == segment.CountFacts {
			*at += int64(rows)
			continue
		}
		switch stats := s.segment.Chunks[u.column].Stats; {
		case stats.Nulls == rows:
		case u.op == segment.Count:
			*at += int64(rows - stats.Nulls)
		case u.op == segment.Sum:
			*at += stats.Sum
		case u.op == segment.Min:
			*at = min(*at, stats.Min)
		default:
			*at = max(*at, stats.Max)
		}
	}
	return true, nil
}

// take adds a block. Counts and plain sums, which most measures are, go through
// one loop for up to fusedAddends of them. The others each have their own.
func (t *totals) take(ctx context.Context, s *scanner, b block) error {
	slots, err := t.slotsOf(ctx, b.words)
	if err != nil {
		return err
	}
	if t.plan.maySort && t.hashed < trialRows {
		t.hashed += len(slots)
		if t.hashed >= trialRows && t.plan.repeatsLittle(t.hashed, t.slots) {
			return errFewRepeats
		}
	}
	stride := len(t.plan.accumulators)
	if len(t.acc) > cachedAccumulators {
		prefetch(t.acc, stride, slots)
	}
	var room [fusedAddends]addend
	addends := room[:0]
	for _, u := range s.input.updates {
		a := addend{accumulator: u.accumulator, base: 1, offsets: zeros[:len(slots)]}
		countsEveryRow := u.op == segment.CountFacts || u.op == segment.Count && s.segment.Chunks[u.column].Nulls == 0
		if !countsEveryRow {
			c, err := s.Column(ctx, u.column)
			if err != nil {
				return err
			}
			buf := s.offsets[len(addends)][:]
			switch {
			case u.op == segment.Count:
				a.base = 0
				a.offsets = c.Present(buf, b.Pick)
			case u.op == segment.Sum && c.Narrow() && c.Nulls == 0:
				a.base = c.Min
				a.offsets = c.Offsets(buf, b.Pick)
			default:
				if err := t.takeInts(u, slots, c.Ints(s.ints[:], buf, b.Pick, neutral(u.op))); err != nil {
					return err
				}
				continue
			}
		}
		if b.oneCell {
			t.accumulatorsOf(slots[0])[a.accumulator] += a.base*int64(len(slots)) + sumOffsets(a.offsets)
			continue
		}
		addends = append(addends, a)
		if len(addends) == fusedAddends {
			addOffsets(t.acc, stride, slots, addends)
			addends = addends[:0]
		}
	}
	addOffsets(t.acc, stride, slots, addends)
	for _, set := range t.sets {
		if err := set.take(ctx, s, b.Pick, slots, t.slots); err != nil {
			return err
		}
	}
	return nil
}

func (t *totals) takeInts(u update, slots []uint32, values []int64) error {
	acc := t.acc[u.accumulator:]
	stride := len(t.plan.accumulators)
	switch u.op {
	case segment.Sum:
		addInts(acc, stride, slots, values)
	case segment.SumLow:
		addHalves(acc, stride, slots, values)
	case segment.Min:
		keepLeast(acc, stride, slots, values)
	case segment.Max:
		keepMost(acc, stride, slots, values)
	case segment.CountPlus:
		for i, v := range values {
			if x := column.ToFloat(v); !floatsum.Finite(x) {
				counts := acc[int(slots[i])*stride:]
				counts[0] += oneIf(!math.IsInf(x, -1))
				counts[1] += oneIf(!math.IsInf(x, 1))
			}
		}
	default:
		_, digits := t.plan.digits(u.column)
		for i, v := range values {
			sums := acc[int(slots[i])*stride:][:digits.Len()]
			if x := column.ToFloat(v); floatsum.Finite(x) && !floatsum.Add(sums, int(digits.Lo), x) {
				return damaged("a float lies outside its column's range")
			}
		}
	}
	return nil
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// merge adds in what another goroutine has gathered, and uses it up.
func (t *totals) merge(ctx context.Context, other *totals) error {
	defer other.release()
	moved, err := t.slotsFor(ctx, other)
	if err != nil {
		return err
	}
	err = inChunks(ctx, other.slots, chunkItems, t.plan.workers(), func(from, to int) {
		for ; from < to; from += blockRows { // a block stays in the cache for all accumulators
			t.mergeSlots(other, moved, from, min(from+blockRows, to))
		}
	})
	if err != nil {
		return err
	}
	for i, set := range t.sets {
		if err := set.merge(ctx, other.sets[i], moved); err != nil {
			return err
		}
	}
	return nil
}

// slotsFor returns our slot for each of another's, or nil if they are the same.
func (t *totals) slotsFor(ctx context.Context, other *totals) ([]uint32, error) {
	if t.index == nil {
		return nil, nil
	}
	words, err := other.index.words(ctx)
	if err != nil {
		return nil, err
	}
	moved := make([]uint32, 0, other.slots)
	for from := 0; from < other.slots; from += blockRows {
		slots, err := t.slotsOf(ctx, convert(words, func(w []uint32) []uint32 { return w[from:min(from+blockRows, len(w))] }))
		if err = firstError(ctx, err); err != nil {
			return nil, err
		}
		moved = append(moved, slots...)
	}
	return moved, nil
}

func (t *totals) mergeSlots(other *totals, moved []uint32, from, to int) {
	stride := len(t.plan.accumulators)
	if moved == nil && !slices.ContainsFunc(t.plan.accumulators, isExtreme) {
		ours := t.acc[from*stride : to*stride]
		for i, v := range other.acc[from*stride:][:len(ours)] {
			ours[i] += v
		}
		return
	}
	for i, acc := range t.plan.accumulators {
		for slot := from; slot < to; slot++ {
			ours := slot
			if moved != nil {
				ours = int(moved[slot])
			}
			at := &t.acc[ours*stride+i]
			*at = combined(acc.Op, *at, other.acc[slot*stride+i])
		}
	}
}
