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
// three rows give the cells Oslo, Oslo and Lyon, and the repeat is dropped. The sink gets the
// fact in two rounds: first with all other facts of the block, and then with those that have a second cell.
type fanOut struct {
	entries []uint32 // of the combination in hand, on each join
	members []uint32 // scratch for the tree
	cell    []uint32 // of the combination in hand
	cells   []uint32 // the numbers found for a block, end to end
	found   []int    // where the distinct ones start, fact after fact
	next    []int    // for each fact, its first in found that is not yet passed on
	ends    []int
	tried   int
}

// crossBridges passes a block on in rounds, in each of which a fact is picked at most once.
func (s *scanner) crossBridges(ctx context.Context, b block) error {
	f := &s.fan
	p := s.plan
	if f.entries == nil {
		f.entries = make([]uint32, len(p.joins))
		f.cell = make([]uint32, len(p.sizes))
		f.members = make([]uint32, len(p.filter.Levels()))
	}
	for at, j := range p.joins {
		if j.bridge != nil || p.residual != nil {
			if _, err := s.entries(ctx, at, b.Pick); err != nil {
				return err
			}
		}
	}
	const mostWaiting = 64 * blockRows // cells that are gathered before any is passed on
	facts := slices.Clone(s.listed(b.Pick))
	first := 0
	numbers := convert(b.words, slices.Clone)
	for i := range facts {
		for word := range f.cell {
			f.cell[word] = numbers[word][i]
		}
		start := len(f.found)
		if err := s.combine(ctx, i, 0); err != nil {
			return err
		}
		f.dropRepeats(start)
		f.next = append(f.next, start)
		f.ends = append(f.ends, len(f.found))
		if i+1 == len(facts) || len(f.cells) > mostWaiting {
			if err := s.passOn(ctx, b.Pick, facts[first:i+1]); err != nil {
				return err
			}
			first = i + 1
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
	rows := []uint32{uint32(j.size - 1)}
	if start := j.bridge.Start; int(key)+1 < len(start) && start[key] < start[key+1] {
		rows = j.bridge.Rows[start[key]:start[key+1]]
	}
	for _, row := range rows {
		if int(row) >= j.size {
			return segment.ErrUnknownKey
		}
		if j.verdicts != nil && j.verdicts[row]&rejected != 0 {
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

func (f *fanOut) dropRepeats(start int) {
	if len(f.found)-start < 2 {
		return
	}
	compare := func(a, b int) int { return slices.Compare(f.cells[a:a+len(f.cell)], f.cells[b:b+len(f.cell)]) }
	slices.SortFunc(f.found[start:], compare)
	distinct := slices.CompactFunc(f.found[start:], func(a, b int) bool { return compare(a, b) == 0 })
	f.found = f.found[:start+len(distinct)]
}

func (s *scanner) passOn(ctx context.Context, rows column.Pick, facts []uint32) error {
	f := &s.fan
	for again := false; len(facts) > 0; again = true {
		n := 0
		for i, row := range facts {
			if f.next[i] == f.ends[i] {
				continue
			}
			for word, number := range f.cells[f.found[f.next[i]]:][:len(f.cell)] {
				s.words[word][n] = number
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
		for word := range s.picked {
			s.picked[word] = s.words[word][:n]
		}
		rows.Only = facts
		if err := s.sink.take(ctx, s, block{Pick: rows, words: s.picked, again: again}); err != nil {
			return err
		}
	}
	f.cells = f.cells[:0]
	f.found = f.found[:0]
	f.next = f.next[:0]
	f.ends = f.ends[:0]
	return ctx.Err()
}
