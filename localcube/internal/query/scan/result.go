package scan

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// result is the cells that have facts, in order.
type result struct {
	*totals
	order    []uint32   // each row's slot
	words    [][]uint32 // each row's number
	distinct [][]int64  // for each of the plan's distinct columns, the counts by slot
	members  [][]uint32 // set on first use
}

func (t *totals) finish(ctx context.Context) (r *result, err error) {
	r = &result{totals: t, distinct: make([][]int64, len(t.sets))}
	for i, set := range t.sets {
		if r.distinct[i], err = set.counts(ctx, t.slots, t.plan.workers()); err != nil {
			return nil, err
		}
	}
	if t.index == nil {
		r.listFilledCells()
		return r, nil
	}
	if err := r.sortHashedCells(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// listFilledCells finds the rows of a dense plan.
func (r *result) listFilledCells() {
	presence := r.acc[r.plan.presence:]
	stride := len(r.plan.accumulators)
	if !r.plan.hasPresence {
		presence = r.distinct[0]
		stride = 1
	}
	order := make([]uint32, r.slots)
	n := 0
	for slot := range order {
		order[n] = uint32(slot)
		n += int(uint64(-presence[slot*stride]) >> 63) // 1 if it is above zero
	}
	r.order = order[:n]
	r.words = [][]uint32{r.order}
}

// sortHashedCells finds the rows of a plan that is not dense.
func (r *result) sortHashedCells(ctx context.Context) error {
	words, err := r.index.words(ctx)
	if err != nil {
		return err
	}
	greatest := convert(r.plan.sizes, func(size int) uint32 { return uint32(size - 1) })
	if r.order, err = rollup.Order(ctx, words, greatest); err != nil {
		return err
	}
	for _, word := range words {
		if err := ctx.Err(); err != nil {
			return err
		}
		r.words = append(r.words, vector.Gather(word, r.order))
	}
	return nil
}

// column returns one of the plan's accumulators for every row. A sum has its halves joined.
// It fails with errOverflow if that does not fit.
func (r *result) column(ctx context.Context, acc segment.Accumulator) ([]int64, error) {
	if at, ok := r.plan.find(acc); ok {
		return r.columnAt(ctx, at)
	}
	if acc.Op == segment.Count { // the column has no nulls
		return r.column(ctx, countFacts)
	}
	low, _ := r.plan.find(segment.Accumulator{Op: segment.SumLow, Column: acc.Column})
	sums, err := r.columnAt(ctx, low)
	if err != nil {
		return nil, err
	}
	highs, err := r.columnAt(ctx, low+1)
	if err != nil {
		return nil, err
	}
	for i, high := range highs {
		var fits bool
		if sums[i], fits = joinHalves(sums[i], high); !fits {
			return nil, errOverflow
		}
	}
	return sums, nil
}

func (r *result) columnAt(ctx context.Context, accumulator int) ([]int64, error) {
	values := make([]int64, len(r.order))
	stride := len(r.plan.accumulators)
	err := cancel.Chunks(ctx, len(values), func(from, to int) {
		into := values[from:to]
		acc := r.acc[accumulator:]
		for i, slot := range r.order[from:to] {
			into[i] = acc[int(slot)*stride]
		}
	})
	return values, err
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
	s = &olap.Slice{Rows: len(r.order), Members: r.members, Values: make([]olap.Values, len(measures))}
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
		return olap.Values{Ints: vector.Gather(r.distinct[at], r.order)}, nil
	case measure.Aggregator == olap.Count:
		v.Ints, err = r.column(ctx, need)
		return v, err
	case measure.Type != olap.Float:
		v.Ints, err = r.column(ctx, need)
	case need.Op == segment.Sum:
		v.Floats, err = r.floatSums(ctx, need.Column)
	default:
		var extremes []int64
		extremes, err = r.column(ctx, need)
		v.Floats = column.ToFloats(extremes)
	}
	_, nullable := r.plan.find(countOf(need.Column))
	if err != nil || !nullable && measure.Aggregator != olap.Avg {
		return v, err
	}
	counts, err := r.column(ctx, countOf(need.Column))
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
	sums := make([]float64, len(r.order))
	err := cancel.Chunks(ctx, len(sums), func(from, to int) {
		for i := from; i < to; i++ {
			acc := r.accumulatorsOf(r.order[i])
			plus := infinite && acc[plusAt] > 0
			minus := infinite && acc[plusAt+1] > 0
			switch {
			case plus && minus:
				sums[i] = math.NaN()
			case plus:
				sums[i] = math.Inf(1)
			case minus:
				sums[i] = math.Inf(-1)
			default:
				sums[i] = floatsum.Round(acc[first:][:digits.Len()], int(digits.Lo))
			}
		}
	})
	return sums, err
}
