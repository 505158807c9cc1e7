package scan

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// result is the cells that have facts, in order.
type result struct {
	plan     *plan
	rows     int
	words    [][]uint32 // each row's number, until members takes them over
	columns  [][]int64  // for each of the plan's accumulators
	distinct [][]int64  // for each of the plan's distinct columns
	members  [][]uint32 // set on first use
}

func (t *totals) finish(ctx context.Context) (_ *result, err error) {
	counts := make([][]int64, len(t.sets))
	for i, set := range t.sets {
		if counts[i], err = set.counts(ctx, t.slots, t.plan.workers()); err != nil {
			return nil, err
		}
	}
	r, _, err := t.listRows(ctx, counts)
	return r, err
}

// listRows takes the distinct counts of each slot. It also returns each row's slot, or nil if that is the row.
func (t *totals) listRows(ctx context.Context, counts [][]int64) (r *result, order []uint32, err error) {
	r = &result{plan: t.plan, distinct: counts}
	switch t.plan.slotting {
	case hashed:
		order, r.words, err = t.sortHashedCells(ctx)
	case dense:
		order, err = t.listFilledCells(ctx, r.distinct)
		r.words = [][]uint32{order}
	case ranked, sorted:
		r.words, err = t.filled.numbers(ctx, t.plan)
	}
	if err != nil {
		return nil, nil, err
	}
	r.rows = len(r.words[0])
	for i := 0; order != nil && i < len(r.distinct); i++ {
		r.distinct[i] = vector.Gather(r.distinct[i], order)
	}
	r.columns, err = t.columns(ctx, r.rows, order)
	return r, order, err
}

// listFilledCells finds the rows of a dense plan.
func (t *totals) listFilledCells(ctx context.Context, distinct [][]int64) ([]uint32, error) {
	presence := t.acc[t.plan.presence:]
	stride := len(t.plan.accumulators)
	if !t.plan.hasPresence {
		presence = distinct[0]
		stride = 1
	}
	filled := bitset.New(t.slots)
	err := inChunks(ctx, t.slots, chunkItems, t.plan.workers(), func(from, to int) {
		for ; from < to; from += 64 {
			filled[from/64] = aboveZero(presence[from*stride:], stride, min(64, to-from))
		}
	})
	if err != nil {
		return nil, err
	}
	return newCellSet(filled).list(ctx, t.plan)
}

// sortHashedCells returns the slot and the number of each row of a hashed plan.
func (t *totals) sortHashedCells(ctx context.Context) (order []uint32, words [][]uint32, err error) {
	if words, err = t.index.words(ctx); err != nil {
		return nil, nil, err
	}
	if order, err = rollup.Order(ctx, words, t.plan.greatestWords()); err != nil {
		return nil, nil, err
	}
	return order, words, ForEach(ctx, len(words), t.plan.workers(), func(_ context.Context, i int) error {
		words[i] = vector.Gather(words[i], order)
		return nil
	})
}

// columns returns each accumulator for all rows, whose slots are in order unless that is nil. It uses the accumulators up.
func (t *totals) columns(ctx context.Context, rows int, order []uint32) ([][]int64, error) {
	stride := len(t.plan.accumulators)
	if order == nil && stride == 1 && cap(t.acc) <= rows+rows/8 { // a cache would not know of more room
		return [][]int64{t.acc}, nil
	}
	defer t.release()
	columns, err := makeColumns(ctx, stride, rows, t.plan.workers(), t.plan.makeValues)
	if err != nil {
		return nil, err
	}
	return columns, inChunks(ctx, rows, chunkItems, t.plan.workers(), func(from, to int) {
		for accumulator, values := range columns {
			into := values[from:to]
			acc := t.acc[accumulator:]
			if order == nil {
				for i := range into {
					into[i] = acc[(from+i)*stride]
				}
				continue
			}
			for i, slot := range order[from:to] {
				into[i] = acc[int(slot)*stride]
			}
		}
	})
}

// column returns one of the plan's accumulators for every row. A sum has its halves joined.
// It fails with errOverflow if that does not fit.
func (r *result) column(acc segment.Accumulator) ([]int64, error) {
	if at, ok := r.plan.find(acc); ok {
		return r.columns[at], nil
	}
	if acc.Op == segment.Count { // the column has no nulls
		return r.column(countFacts)
	}
	low, _ := r.plan.find(segment.Accumulator{Op: segment.SumLow, Column: acc.Column})
	sums := make([]int64, r.rows)
	for i, high := range r.columns[low+1] {
		var fits bool
		if sums[i], fits = joinHalves(r.columns[low][i], high); !fits {
			return nil, errOverflow
		}
	}
	return sums, nil
}

// errOverflow says that a sum does not fit an int64.
var errOverflow = errors.New("a sum overflows")

// joinHalves returns high<<32 + low, where low is unsigned, and whether that fits.
func joinHalves(low, high int64) (int64, bool) {
	high += int64(uint64(low) >> 32)
	return high<<32 | low&math.MaxUint32, high == int64(int32(high))
}

// slice returns some measures whose needs the job had.
func (r *result) slice(ctx context.Context, measures []olap.MeasureID) (s *olap.Slice, err error) {
	if r.members == nil {
		if r.members, err = r.plan.membersIn(ctx, r.words); err != nil {
			return nil, err
		}
	}
	s = &olap.Slice{Rows: r.rows, Members: r.members, Values: make([]olap.Values, len(measures))}
	for i, m := range measures {
		s.Values[i], err = r.values(ctx, m)
		if errors.Is(err, errOverflow) {
			return nil, rollup.Overflow(&r.plan.db.Schema.Measures[m])
		}
		if err = firstError(ctx, err); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (r *result) values(ctx context.Context, m olap.MeasureID) (v olap.Values, err error) {
	measure := &r.plan.db.Schema.Measures[m]
	need := r.plan.db.needOf(m)
	switch {
	case isDistinct(need):
		at := slices.IndexFunc(r.plan.distinct, func(c distinctColumn) bool { return c.column == need.Column })
		return olap.Values{Ints: r.distinct[at]}, nil
	case measure.Aggregator == olap.Count:
		v.Ints, err = r.column(need)
		return v, err
	case measure.Type != olap.Float:
		v.Ints, err = r.column(need)
	case need.Op == segment.Sum:
		v.Floats, err = r.floatSums(ctx, need.Column)
	default:
		var extremes []int64
		extremes, err = r.column(need)
		v.Floats = column.ToFloats(extremes)
	}
	_, nullable := r.plan.find(countOf(need.Column))
	if err != nil || !nullable && measure.Aggregator != olap.Avg {
		return v, err
	}
	counts, err := r.column(countOf(need.Column))
	if err != nil {
		return v, err
	}
	if measure.Aggregator == olap.Avg {
		v.Counts = counts
	}
	if nullable {
		markEmpty(&v, convert(counts, func(n int64) bool { return n == 0 }))
	}
	return v, nil
}

// markEmpty notes the rows that have no value, and leaves zeros in them.
func markEmpty(v *olap.Values, empty []bool) {
	for i, is := range empty {
		if !is {
			continue
		}
		v.Empty = empty
		if v.Floats != nil {
			v.Floats[i] = 0
		} else if v.Ints != nil {
			v.Ints[i] = 0
		}
	}
}

func (r *result) floatSums(ctx context.Context, column int) ([]float64, error) {
	first, digits := r.plan.digits(column)
	plusAt, infinite := r.plan.find(segment.Accumulator{Op: segment.CountPlus, Column: column})
	sums := make([]float64, r.rows)
	err := inChunks(ctx, len(sums), chunkItems, r.plan.workers(), func(from, to int) {
		sum := make([]int64, digits.Len())
		for i := from; i < to; i++ {
			plus := infinite && r.columns[plusAt][i] > 0
			minus := infinite && r.columns[plusAt+1][i] > 0
			switch {
			case plus && minus:
				sums[i] = math.NaN()
			case plus:
				sums[i] = math.Inf(1)
			case minus:
				sums[i] = math.Inf(-1)
			default:
				for digit := range sum {
					sum[digit] = r.columns[first+digit][i]
				}
				sums[i] = floatsum.Round(sum, int(digits.Lo))
			}
		}
	})
	return sums, err
}
