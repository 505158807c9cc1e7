package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// fanOut joins facts to the rows of many-to-many dimensions. A fact goes once
// to each cell that some admitted combination of its rows lies in.
//
// Say that a fact's account has the holders Ann and Bob in Oslo, and Cy in Lyon. By city, its
// three rows give the cells Oslo, Oslo and Lyon, and the repeat is dropped. The sink gets a block
// that picks the fact twice. Most plans have worked this out for each account: see [crossing].
type fanOut struct {
	entries []uint32 // of the combination in hand, on each join
	members []uint32 // scratch for the tree
	cell    []uint32 // of the combination in hand
	cells   []uint32 // the numbers found for a fact, end to end
	found   []int    // where each starts
	tried   int

	spans []partSpan // of the facts in hand, in a crossing
	steps []partStep // the first parts of each

	// The block that is being filled.
	rows   []uint32
	words  [][]uint32
	picked [][]uint32
	len    int
	last   int // the row that the block before it ended with, plus one
}

func (f *fanOut) prepare(p *plan) {
	f.entries = make([]uint32, len(p.joins))
	f.cell = make([]uint32, len(p.sizes))
	f.members = make([]uint32, len(p.filter.Levels()))
	f.rows = make([]uint32, blockRows)
	f.words = convert(p.sizes, func(int) []uint32 { return make([]uint32, blockRows) })
	f.spans = make([]partSpan, blockRows)
	f.steps = make([]partStep, blockRows)
	f.picked = make([][]uint32, len(p.sizes))
}

// crossBridges passes a block on with each fact picked once for each of its cells.
func (s *scanner) crossBridges(ctx context.Context, b block) error {
	f := &s.fan
	p := s.plan
	if f.rows == nil {
		f.prepare(p)
	}
	for at, j := range p.joins {
		if j.bridge != nil || p.residual != nil {
			if _, err := s.entries(ctx, at, b.Pick); err != nil {
				return err
			}
		}
	}
	f.last = 0
	cross := s.combineEach
	if p.crossing != nil {
		cross = s.lookUpEach
	}
	if err := cross(ctx, b); err != nil {
		return err
	}
	return s.passOn(ctx, b.Pick)
}

// combineEach tries all combinations of each fact's rows.
func (s *scanner) combineEach(ctx context.Context, b block) error {
	f := &s.fan
	for i, row := range s.listed(b.Pick) {
		for word := range f.cell {
			f.cell[word] = b.words[word][i]
		}
		f.cells = f.cells[:0]
		f.found = f.found[:0]
		if err := s.combine(ctx, i, 0); err != nil {
			return err
		}
		f.dropRepeats()
		for _, start := range f.found {
			f.rows[f.len] = row
			for word, numbers := range f.words {
				numbers[f.len] = f.cells[start+word]
			}
			f.len++
			if f.len < blockRows {
				continue
			}
			if err := s.passOn(ctx, b.Pick); err != nil {
				return err
			}
		}
	}
	return nil
}

// combine tries each entry that a fact has on a join, with those on the joins after it.
func (s *scanner) combine(ctx context.Context, fact, at int) error {
	f := &s.fan
	p := s.plan
	if at == len(p.joins) {
		if p.residual == nil || p.residual.admits(f.entries, f.members) {
			f.found = append(f.found, len(f.cells))
			f.cells = append(f.cells, f.cell...)
		}
		f.tried++
		if f.tried%narrowSpan == 0 {
			return ctx.Err()
		}
		return nil
	}
	j := p.joins[at]
	key := s.keys[at][fact]
	if j.bridge == nil {
		f.entries[at] = key
		return s.combine(ctx, fact, at+1)
	}
	for _, row := range j.rowsOf(int(key)) {
		if int(row) >= j.size {
			return segment.ErrUnknownKey
		}
		if !j.admits(row) {
			continue
		}
		f.entries[at] = row
		s.addToCell(at, row)
		err := s.combine(ctx, fact, at+1)
		s.takeFromCell(at, row)
		if err != nil {
			return err
		}
	}
	return nil
}

// rowsOf returns the entries that a bridge leads to from an id. It has at least one.
func (j *join) rowsOf(id int) []uint32 {
	if start := j.bridge.Start; id+1 < len(start) && start[id] < start[id+1] {
		return j.bridge.Rows[start[id]:start[id+1]]
	}
	return j.noRow
}

// addToCell adds the lookups of a join's entry to the cell in hand.
func (s *scanner) addToCell(at int, entry uint32) {
	for _, l := range s.plan.lookups {
		if l.join == at {
			s.fan.cell[l.word] += l.table[entry]
		}
	}
}

// takeFromCell undoes addToCell.
func (s *scanner) takeFromCell(at int, entry uint32) {
	for _, l := range s.plan.lookups {
		if l.join == at {
			s.fan.cell[l.word] -= l.table[entry]
		}
	}
}

func (f *fanOut) dropRepeats() {
	if len(f.found) < 2 {
		return
	}
	compare := func(a, b int) int { return slices.Compare(f.cells[a:a+len(f.cell)], f.cells[b:b+len(f.cell)]) }
	slices.SortFunc(f.found, compare)
	f.found = slices.CompactFunc(f.found, func(a, b int) bool { return compare(a, b) == 0 })
}

// passOn gives the sink the block that was filled from some rows, and empties it.
func (s *scanner) passOn(ctx context.Context, rows column.Pick) error {
	f := &s.fan
	n := f.len
	if n == 0 {
		return nil
	}
	for word, numbers := range f.words {
		f.picked[word] = numbers[:n]
	}
	rows.Only = f.rows[:n]
	b := block{Pick: rows, words: f.picked, again: int(f.rows[0])+1 == f.last}
	f.last = int(f.rows[n-1]) + 1
	f.len = 0
	return firstError(ctx, s.sink.take(ctx, s, b))
}
