package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// fanOut joins facts to the rows of many-to-many dimensions. A fact goes once
// to each cell that some admitted combination of its rows lies in.
type fanOut struct {
	entries []uint32 // of the combination in hand, on each axis
	members []uint32 // scratch for the tree
	cell    []uint32 // of the combination in hand
	cells   []uint32 // the numbers found for a block, end to end
	found   []int    // where the distinct ones start, fact after fact
	next    []int    // for each fact, its first in found that is not yet handed on
	ends    []int
	tried   int
}

// crossBridges hands a block on in rounds, in each of which a fact is picked at most once.
func (w *walker) crossBridges(ctx context.Context, b block) error {
	f, p := &w.fan, w.plan
	if f.entries == nil {
		f.entries = make([]uint32, len(p.axes))
		f.cell = make([]uint32, len(p.sizes))
		f.members = make([]uint32, len(p.filter.Levels()))
	}
	for axis, a := range p.axes {
		if a.bridge != nil || p.residual != nil {
			if _, err := w.entries(ctx, axis, b.Pick); err != nil {
				return err
			}
		}
	}
	const patience = 64 * blockRows // cells that are gathered before any is handed on
	facts, first := slices.Clone(w.listed(b.Pick)), 0
	numbers := convert(b.words, slices.Clone)
	for i := range facts {
		for word := range f.cell {
			f.cell[word] = numbers[word][i]
		}
		start := len(f.found)
		if err := w.combine(ctx, i, 0); err != nil {
			return err
		}
		f.dropRepeats(start)
		f.next, f.ends = append(f.next, start), append(f.ends, len(f.found))
		if i+1 == len(facts) || len(f.cells) > patience {
			if err := w.handOn(ctx, b.Pick, facts[first:i+1]); err != nil {
				return err
			}
			first = i + 1
		}
	}
	return nil
}

// combine tries each entry that a fact has on an axis, with those on the axes after it.
func (w *walker) combine(ctx context.Context, fact, axis int) error {
	f, p := &w.fan, w.plan
	if axis == len(p.axes) {
		if p.residual == nil || p.residual.admits(f.entries, f.members) {
			f.found = append(f.found, len(f.cells))
			f.cells = append(f.cells, f.cell...)
		}
		if f.tried++; f.tried%narrowSpan == 0 {
			return ctx.Err()
		}
		return nil
	}
	a, key := p.axes[axis], w.keys[axis][fact]
	if a.bridge == nil {
		f.entries[axis] = key
		return w.combine(ctx, fact, axis+1)
	}
	rows := []uint32{uint32(a.size - 1)}
	if start := a.bridge.Start; int(key)+1 < len(start) && start[key] < start[key+1] {
		rows = a.bridge.Rows[start[key]:start[key+1]]
	}
	for _, row := range rows {
		if int(row) >= a.size {
			return segment.ErrUnknownKey
		}
		if a.verdicts != nil && a.verdicts[row]&rejected != 0 {
			continue
		}
		f.entries[axis] = row
		w.shift(axis, row, 1)
		err := w.combine(ctx, fact, axis+1)
		w.shift(axis, row, ^uint32(0))
		if err != nil {
			return err
		}
	}
	return nil
}

// shift adds a multiple of an entry's look-ups to the cell in hand.
func (w *walker) shift(axis int, entry, times uint32) {
	for _, s := range w.plan.steps {
		if s.axis == axis {
			w.fan.cell[s.word] += s.table[entry] * times
		}
	}
}

func (f *fanOut) dropRepeats(start int) {
	if len(f.found)-start < 2 {
		return
	}
	compare := func(a, b int) int { return slices.Compare(f.cells[a:a+len(f.cell)], f.cells[b:b+len(f.cell)]) }
	slices.SortFunc(f.found[start:], compare)
	f.found = f.found[:start+len(slices.CompactFunc(f.found[start:], func(a, b int) bool { return compare(a, b) == 0 }))]
}

func (w *walker) handOn(ctx context.Context, rows column.Pick, facts []uint32) error {
	f := &w.fan
	for again := false; len(facts) > 0; again = true {
		n := 0
		for i, row := range facts {
			if f.next[i] == f.ends[i] {
				continue
			}
			for word, number := range f.cells[f.found[f.next[i]]:][:len(f.cell)] {
				w.words[word][n] = number
			}
			facts[n] = row
			f.next[n] = f.next[i] + 1
			f.ends[n] = f.ends[i]
			n++
		}
		facts = facts[:n]
		if n == 0 {
			break
		}
		for word := range w.picked {
			w.picked[word] = w.words[word][:n]
		}
		rows.Only = facts
		if err := w.sink.take(ctx, w, block{Pick: rows, words: w.picked, again: again}); err != nil {
			return err
		}
	}
	f.cells = f.cells[:0]
	f.found = f.found[:0]
	f.next = f.next[:0]
	f.ends = f.ends[:0]
	return ctx.Err()
}
