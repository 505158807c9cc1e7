package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// The first filter of a segment reads every row. The rows that it admits wait until they fill a
// block, so the later steps run as seldom as the filter allows, and fetch many rows at once.

// sieve is the first filter of a segment, and the rows that have passed it.
type sieve struct {
	segmentLookup
	col     *column.Column
	selects bool // the column tests its offsets against set, and the lookup's table is not used
	set     column.OffsetSet

	waiting int
	rows    [2 * blockRows]uint32 // by their place in the segment
	cells   [2 * blockRows]uint32 // what the lookup gives each; unused if it selects
}

// selectsUpTo is the most of a join's entries that a filter may admit, and still be worth running
// before a more selective one, if only its own column can select.
const selectsUpTo = 0.5

// chooseSieve takes the first filter out of the segment's filters.
func (s *scanner) chooseSieve(ctx context.Context) (err error) {
	v := &s.sieve
	first := 0
	v.selects = false
	for i, c := range s.filters {
		if len(c.table) > column.SelectSpan || i > 0 && s.plan.joins[c.join].selectivity > selectsUpTo {
			continue
		}
		col, err := s.Column(ctx, c.column)
		if err != nil {
			return err
		}
		if col.CanSelect() {
			first = i
			v.selects = true
			break
		}
	}
	v.segmentLookup = s.filters[first]
	s.filters = slices.Delete(s.filters, first, first+1)
	if v.selects {
		s.plan.joins[v.join].admitted.CopyRange(v.set[:], v.first, v.first+len(v.table))
		if v.numbers {
			s.numbers = append(s.numbers, v.segmentLookup)
		}
	}
	v.col, err = s.Column(ctx, v.column)
	return err
}

// sift scans the rows of a span through the sieve.
func (s *scanner) sift(ctx context.Context, from, end int) error {
	v := &s.sieve
	v.waiting = 0
	for from < end {
		to := min(from-from%blockRows+blockRows, end)
		s.admit(from, to)
		from = to
		for v.waiting >= blockRows || from == end && v.waiting > 0 {
			if err := s.scanWaiting(ctx, min(v.waiting, blockRows)); err != nil {
				return err
			}
		}
	}
	return nil
}

// admit adds to the waiting rows from at most a block of rows.
func (s *scanner) admit(from, to int) {
	v := &s.sieve
	rows := v.rows[v.waiting:]
	if v.selects {
		v.waiting += len(v.col.Select(rows, from, to, &v.set))
		return
	}
	cells := v.cells[v.waiting:][:to-from]
	column.Fill(cells, s.span[0])
	copy(rows[:to-from], everyRow())
	kept := keepAdmitted(rows, cells, v.col.Offsets(s.offsets[0][:], column.Pick{From: from, Len: to - from}), v.table)
	for i := range rows[:kept] {
		rows[i] += uint32(from)
	}
	v.waiting += kept
}

// scanWaiting scans the first n of the waiting rows.
func (s *scanner) scanWaiting(ctx context.Context, n int) error {
	v := &s.sieve
	rows := column.Pick{Len: s.segment.Rows, Only: v.rows[:n]}
	if first := int(v.rows[0]); int(v.rows[n-1]) == first+n-1 {
		rows = column.Pick{From: first, Len: n}
	}
	if v.selects {
		column.Fill(s.words[0][:n], s.span[0])
	} else {
		copy(s.words[0], v.cells[:n])
		copy(v.cells[:], v.cells[n:v.waiting])
	}
	err := s.scanBlock(ctx, rows)
	v.waiting = copy(v.rows[:], v.rows[n:v.waiting])
	return err
}
