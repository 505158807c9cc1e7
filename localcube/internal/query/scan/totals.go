package scan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// totals is what one goroutine has gathered. A cell's slot is its number in a
// dense plan, and otherwise what the index gives it.
type totals struct {
	plan  *plan
	acc   []int64 // the lanes of each slot
	slots int
	index *index
	sets  []*valueSet // for each of the plan's counted columns
	found [blockRows]uint32
}

var errManyCells = fmt.Errorf("%w: a slice would have", olap.ErrLimit)

var zeros [blockRows]uint32

func newTotals(ctx context.Context, p *plan) (*totals, error) {
	t := &totals{plan: p}
	if p.dense {
		if err := t.extend(ctx, p.sizes[0]); err != nil {
			return nil, err
		}
	} else {
		t.index = newIndex(len(p.sizes))
	}
	for _, c := range p.counted {
		t.sets = append(t.sets, newValueSet(ctx, c, t.slots))
	}
	return t, nil
}

// extend makes room for n slots in all.
func (t *totals) extend(ctx context.Context, n int) error {
	lanes, had := t.plan.lanes, len(t.acc)
	if size := n * len(lanes); size > cap(t.acc) {
		acc, err := alloc.Make[int64](ctx, had, max(size, 2*had))
		if err != nil {
			return err
		}
		cancel.Copy(ctx, acc, t.acc)
		t.acc = acc
	}
	t.acc, t.slots = t.acc[:n*len(lanes)], n
	for i, l := range lanes {
		if initial := neutral(l.Op); initial != 0 {
			for slot := range cancel.Range(ctx, (len(t.acc)-had)/len(lanes)) {
				t.acc[had+slot*len(lanes)+i] = initial
			}
		}
	}
	return nil
}

// slotsOf returns the slots of at most a block of cells.
func (t *totals) slotsOf(ctx context.Context, words [][]uint32) ([]uint32, error) {
	if t.index == nil {
		return words[0], nil
	}
	slots, err := t.index.find(ctx, t.found[:], words)
	if err != nil {
		return nil, err
	}
	if limit := t.plan.mostCells(); t.index.len() > limit {
		return nil, fmt.Errorf("%w more than %d rows; ask for fewer members", errManyCells, limit)
	}
	return slots, t.extend(ctx, t.index.len())
}

func (t *totals) takeTotals(ctx context.Context, w *walker, cell []uint32) bool {
	s := w.segment
	if len(t.sets) > 0 || slices.ContainsFunc(w.input.feeds, func(f feed) bool {
		return f.op == segment.SumLow || f.op == segment.SumDigit || f.op == segment.CountPlus
	}) {
		return false
	}
	slots, err := t.slotsOf(ctx, convert(cell, func(word uint32) []uint32 { return []uint32{word} }))
	if err != nil {
		return false // reading the rows will fail too
	}
	lanes := t.lanesOf(slots[0])
	for _, f := range w.input.feeds {
		var stats column.Stats
		if f.op != segment.CountFacts {
			stats = s.Chunks[f.column].Stats
		}
		at := &lanes[f.lane]
		switch {
		case stats.Nulls == s.Rows:
		case f.op == segment.Count || f.op == segment.CountFacts:
			*at += int64(s.Rows - stats.Nulls)
		case f.op == segment.Sum:
			*at += stats.Sum
		case f.op == segment.Min:
			*at = min(*at, stats.Min)
		default:
			*at = max(*at, stats.Max)
		}
	}
	return true
}

func (t *totals) lanesOf(slot uint32) []int64 {
	stride := len(t.plan.lanes)
	return t.acc[int(slot)*stride:][:stride]
}

func (t *totals) take(ctx context.Context, w *walker, b block) error {
	slots, err := t.slotsOf(ctx, b.words)
	if err != nil {
		return err
	}
	var room [fusedLanes]addend
	addends := room[:0]
	for _, f := range w.input.feeds {
		a := addend{lane: f.lane, base: 1, offsets: zeros[:len(slots)]}
		if everyRow := f.op == segment.CountFacts || f.op == segment.Count && w.segment.Chunks[f.column].Nulls == 0; !everyRow {
			c, err := w.Column(ctx, f.column)
			if err != nil {
				return err
			}
			buf := w.offsets[len(addends)][:]
			switch {
			case f.op == segment.Count:
				a.base, a.offsets = 0, c.Present(buf, b.Pick)
			case f.op == segment.Sum && c.Narrow() && c.Nulls == 0:
				a.base, a.offsets = c.Min, c.Offsets(buf, b.Pick)
			default:
				if err := t.takeInts(f, slots, c.Ints(w.ints[:], buf, b.Pick, neutral(f.op))); err != nil {
					return err
				}
				continue
			}
		}
		if b.oneCell {
			t.lanesOf(slots[0])[a.lane] += a.base*int64(len(slots)) + sumOffsets(a.offsets)
		} else if addends = append(addends, a); len(addends) == fusedLanes {
			addOffsets(t.acc, len(t.plan.lanes), slots, addends)
			addends = addends[:0]
		}
	}
	addOffsets(t.acc, len(t.plan.lanes), slots, addends)
	for _, set := range t.sets {
		if err := set.take(ctx, w, b.Pick, slots, t.slots); err != nil {
			return err
		}
	}
	return nil
}

func (t *totals) takeInts(f feed, slots []uint32, values []int64) error {
	acc, stride := t.acc[f.lane:], len(t.plan.lanes)
	switch f.op {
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
				lanes := acc[int(slots[i])*stride:]
				lanes[0], lanes[1] = lanes[0]+oneIf(!math.IsInf(x, -1)), lanes[1]+oneIf(!math.IsInf(x, 1))
			}
		}
	default:
		_, digits := t.plan.digits(f.column)
		for i, v := range values {
			sums := acc[int(slots[i])*stride:][:digits.Hi-digits.Lo]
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

// absorb adds in what another goroutine has gathered, and uses it up.
func (t *totals) absorb(ctx context.Context, other *totals) error {
	var moved []uint32 // for each of the other's slots, ours; nil if they are the same
	if t.index != nil {
		words := other.index.words(ctx)
		moved = make([]uint32, 0, other.slots)
		for from := 0; from < other.slots; from += blockRows {
			slots, err := t.slotsOf(ctx, convert(words, func(w []uint32) []uint32 { return w[from:min(from+blockRows, len(w))] }))
			if err = firstError(ctx, err); err != nil {
				return err
			}
			moved = append(moved, slots...)
		}
	}
	for from := 0; from < other.slots; from += blockRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		t.absorbLanes(other, moved, from, min(from+blockRows, other.slots))
	}
	for i, set := range t.sets {
		if err := set.absorb(ctx, other.sets[i], moved); err != nil {
			return err
		}
	}
	return nil
}

func (t *totals) absorbLanes(other *totals, moved []uint32, from, to int) {
	stride := len(t.plan.lanes)
	for i, l := range t.plan.lanes {
		for slot := from; slot < to; slot++ {
			ours := slot
			if moved != nil {
				ours = int(moved[slot])
			}
			at, v := &t.acc[ours*stride+i], other.acc[slot*stride+i]
			switch l.Op {
			case segment.Min:
				*at = min(*at, v)
			case segment.Max:
				*at = max(*at, v)
			default:
				*at += v
			}
		}
	}
}

// firstError returns err or, failing that, the context's.
func firstError(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return ctx.Err()
}
