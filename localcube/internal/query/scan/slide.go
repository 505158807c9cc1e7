package scan

import (
	"context"
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// byPeriod is the result of the scan for a series of windows. The last level of its grain is
// their level, so the rows of each cell of the windows' grain come together, by period.
type byPeriod struct {
	*result
	periods []uint32  // of each row
	starts  []int     // the first row of each cell, and lastly the number of rows
	slots   []uint32  // of each row; nil if that is the row
	values  []*bySlot // for each of the plan's distinct columns
	codes   []int     // and a number that its codes lie below
}

// slide returns the result of each of some windows, whose starts and ends ascend. It uses the totals up.
func (t *totals) slide(ctx context.Context, windows []window) (_ []*result, err error) {
	b := &byPeriod{}
	if b.result, b.slots, err = t.listRows(ctx, nil); err != nil {
		return nil, err
	}
	b.slots = slices.Clone(b.slots) // they may be the cells' numbers, which are used up next
	if b.members, err = t.plan.membersIn(ctx, b.words); err != nil {
		return nil, err
	}
	last := len(b.members) - 1
	b.periods = b.members[last]
	b.members = b.members[:last]
	for row := range b.rows {
		if row == 0 || slices.ContainsFunc(b.members, func(level []uint32) bool { return level[row] != level[row-1] }) {
			b.starts = append(b.starts, row)
		}
	}
	b.starts = append(b.starts, b.rows)
	for _, set := range t.sets {
		values, err := set.pairs.sort(ctx, t.slots, t.plan.workers())
		if err != nil {
			return nil, err
		}
		defer values.release()
		b.values = append(b.values, values)
		b.codes = append(b.codes, set.codeCount())
	}
	results := make([]*result, len(windows))
	workers := min(t.plan.scanWorkers(len(windows)), 1+len(windows)/manyWindows)
	return results, inParallel(ctx, workers, func(ctx context.Context, worker int) error {
		from := len(windows) * worker / workers
		to := len(windows) * (worker + 1) / workers
		return b.slideOver(ctx, windows[from:to], results[from:to])
	})
}

// slideOver sets the result of each of some windows.
func (b *byPeriod) slideOver(ctx context.Context, windows []window, results []*result) error {
	s, err := newSlider(ctx, b)
	if err != nil {
		return err
	}
	firstRows := make([][]uint32, len(windows)) // for each window and cell, a row that has the cell's members
	for i := range results {
		results[i] = &result{
			plan:     b.plan,
			columns:  slices.Repeat([][]int64{{}}, len(s.acc)),
			distinct: slices.Repeat([][]int64{{}}, len(s.distinct)),
		}
	}
	for cell, first := range b.starts[:len(b.starts)-1] {
		end := b.starts[cell+1]
		s.from = first
		s.to = first
		for w := 0; w < len(windows) && s.from < end; w++ {
			if next := b.periods[s.from]; windows[w].Hi <= next { // skip the windows that have none of the cell's periods
				w += sort.Search(len(windows)-w, func(i int) bool { return windows[w+i].Hi > next }) - 1
				continue
			}
			s.moveTo(windows[w], end)
			if s.from < s.to {
				s.appendTo(results[w])
				firstRows[w] = append(firstRows[w], uint32(first))
			}
			if err := s.checkWork(ctx); err != nil {
				return err
			}
		}
		if end < b.rows {
			s.dropUpTo(s.to)
		}
	}
	for i, r := range results {
		r.members = convert(b.members, func(level []uint32) []uint32 { return vector.Gather(level, firstRows[i]) })
		if err := firstError(ctx, b.plan.checkCells(r.rows)); err != nil {
			return err
		}
	}
	return nil
}

// slider keeps the totals of some consecutive rows of a byPeriod. A row is added once and dropped
// once, however many windows it lies in.
//
// Say that January has the customers A and B, February B, and March C. The window of January and February
// has met A once and B twice, so it counts 2. For the next, January is dropped, which leaves B
// once, and March is added. That counts 2 as well.
type slider struct {
	*byPeriod
	from, to int
	acc      []int64
	stale    bool       // rows were dropped since the minimums and maximums in acc were worked out
	met      [][]uint32 // for each distinct column and code, how often the rows have it
	distinct []int64    // how many of those are not 0
	work     int        // values handled since the context was checked
	unpaid   int64      // bytes of results that are not yet reserved
}

func newSlider(ctx context.Context, b *byPeriod) (*slider, error) {
	s := &slider{byPeriod: b, acc: convert(b.plan.accumulators, func(acc segment.Accumulator) int64 { return neutral(acc.Op) })}
	s.distinct = make([]int64, len(b.codes))
	for _, codes := range b.codes {
		if err := memory.Reserve(ctx, 4*int64(codes)); err != nil {
			return nil, err
		}
		s.met = append(s.met, make([]uint32, codes))
	}
	return s, nil
}

// moveTo takes the rows of a window, out of those before end.
func (s *slider) moveTo(w window, end int) {
	from := s.from
	for from < end && s.periods[from] < w.Lo {
		from++
	}
	s.dropUpTo(min(from, s.to))
	s.from = from
	for s.to = max(s.to, from); s.to < end && s.periods[s.to] < w.Hi; s.to++ {
		s.add(s.to)
	}
}

func (s *slider) valuesOf(column, row int) []uint32 {
	if s.slots != nil {
		row = int(s.slots[row])
	}
	codes := s.values[column].of(row)
	s.work += len(codes)
	return codes
}

func (s *slider) add(row int) {
	for i, acc := range s.plan.accumulators {
		s.acc[i] = combined(acc.Op, s.acc[i], s.columns[i][row])
	}
	for column, met := range s.met {
		var fresh int64
		for _, code := range s.valuesOf(column, row) {
			fresh += oneIf(met[code] == 0)
			met[code]++
		}
		s.distinct[column] += fresh
	}
}

func (s *slider) dropUpTo(end int) {
	for ; s.from < end; s.from++ {
		s.stale = true
		for i := range s.acc {
			s.acc[i] -= s.columns[i][s.from]
		}
		for column, met := range s.met {
			var gone int64
			for _, code := range s.valuesOf(column, s.from) {
				met[code]--
				gone += oneIf(met[code] == 0)
			}
			s.distinct[column] -= gone
		}
	}
}

// appendTo adds the totals in hand to a result, as a row.
func (s *slider) appendTo(r *result) {
	for i, acc := range s.plan.accumulators {
		if s.stale && isExtreme(acc) {
			s.acc[i] = neutral(acc.Op)
			for _, v := range s.columns[i][s.from:s.to] {
				s.acc[i] = combined(acc.Op, s.acc[i], v)
			}
			s.work += s.to - s.from
		}
		r.columns[i] = append(r.columns[i], s.acc[i])
	}
	s.stale = false
	for i, n := range s.distinct {
		r.distinct[i] = append(r.distinct[i], n)
	}
	r.rows++
	s.unpaid += int64(8*(len(s.acc)+len(s.distinct)) + 4*len(s.plan.grain))
}

// checkWork checks the context, and reserves the memory of the results, once in a while.
func (s *slider) checkWork(ctx context.Context) error {
	s.work++
	if s.work < chunkItems {
		return nil
	}
	s.work = 0
	if s.unpaid < memory.Smallest {
		return ctx.Err()
	}
	bytes := s.unpaid
	s.unpaid = 0
	return firstError(ctx, memory.Reserve(ctx, bytes))
}
