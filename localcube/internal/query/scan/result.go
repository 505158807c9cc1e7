package scan

import (
	"context"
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
	distinct [][]int64  // for each counted column, by slot
	members  [][]uint32 // set on first use
}

func (t *totals) finish(ctx context.Context) (r *result, err error) {
	r = &result{totals: t, distinct: make([][]int64, len(t.sets))}
	for i, set := range t.sets {
		if r.distinct[i], err = set.counts(ctx, t.slots, t.plan.workers()); err != nil {
			return nil, err
		}
	}
	if t.index != nil {
		words := t.index.words(ctx)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if r.order, err = rollup.Order(ctx, words, convert(t.plan.sizes, func(size int) uint32 { return uint32(size - 1) })); err != nil {
			return nil, err
		}
		r.words = convert(words, func(word []uint32) []uint32 { return vector.Gather(word, r.order) })
		return r, ctx.Err()
	}
	witness, stride := t.acc[max(0, t.plan.witness):], len(t.plan.lanes)
	if t.plan.witness < 0 {
		witness, stride = r.distinct[0], 1
	}
	order, n := make([]uint32, t.slots), 0
	for from, to := range cancel.Spans(ctx, len(order)) {
		for slot := from; slot < to; slot++ {
			order[n] = uint32(slot)
			n += int(uint64(-witness[slot*stride]) >> 63)
		}
	}
	r.order, r.words = order[:n], [][]uint32{order[:n]}
	return r, ctx.Err()
}

// lane returns one lane of every row.
func (r *result) lane(ctx context.Context, at int) []int64 {
	values, stride := make([]int64, len(r.order)), len(r.plan.lanes)
	for from, to := range cancel.Spans(ctx, len(values)) {
		into, acc := values[from:to], r.acc[at:]
		for i, slot := range r.order[from:to] {
			into[i] = acc[int(slot)*stride]
		}
	}
	return values
}

// slice returns some measures whose needs the job had.
func (r *result) slice(ctx context.Context, measures []olap.MeasureID) (s *olap.Slice, err error) {
	if r.members == nil {
		r.members = r.plan.membersIn(ctx, r.words)
	}
	s = &olap.Slice{Rows: len(r.order), Members: r.members, Values: make([]olap.Values, len(measures))}
	for i, m := range measures {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if s.Values[i], err = r.values(ctx, m); err != nil {
			return nil, err
		}
	}
	return s, ctx.Err()
}

func (r *result) values(ctx context.Context, m olap.MeasureID) (v olap.Values, err error) {
	p := r.plan
	measure, need := &p.db.Schema.Measures[m], p.db.needOf(m)
	switch float := measure.Type == olap.Float; {
	case need.Op == segment.Distinct:
		at := slices.IndexFunc(p.counted, func(c counted) bool { return c.column == need.Column })
		return olap.Values{Ints: vector.Gather(r.distinct[at], r.order)}, nil
	case need == countFacts:
		return olap.Values{Ints: r.lane(ctx, p.find(segment.CountFacts, 0))}, nil
	case need.Op == segment.Count:
		return olap.Values{Ints: r.counts(ctx, need.Column)}, nil
	case need.Op == segment.Sum && float:
		v.Floats, err = r.floatSums(ctx, need.Column)
	case need.Op == segment.Sum:
		var fits bool
		if v.Ints, fits = r.sums(ctx, need.Column); !fits {
			return v, rollup.Overflow(measure)
		}
	case float:
		v.Floats = cancel.Map(ctx, r.lane(ctx, p.find(need.Op, need.Column)), column.ToFloat)
	default:
		v.Ints = r.lane(ctx, p.find(need.Op, need.Column))
	}
	if err = firstError(ctx, err); err != nil {
		return v, err
	}
	if measure.Aggregator == olap.Avg {
		v.Counts = r.counts(ctx, need.Column)
	}
	if at := p.find(segment.Count, need.Column); at >= 0 {
		markEmpty(ctx, &v, cancel.Map(ctx, r.lane(ctx, at), func(n int64) bool { return n == 0 }))
	}
	return v, nil
}

// markEmpty notes the rows that have no value, and leaves zeros in them.
func markEmpty(ctx context.Context, v *olap.Values, empty []bool) {
	for i := range cancel.Range(ctx, len(empty)) {
		if !empty[i] {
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

// counts returns how many values a column has in each row.
func (r *result) counts(ctx context.Context, column int) []int64 {
	if at := r.plan.find(segment.Count, column); at >= 0 {
		return r.lane(ctx, at)
	}
	return r.lane(ctx, r.plan.find(segment.CountFacts, 0))
}

func (r *result) sums(ctx context.Context, column int) (sums []int64, fits bool) {
	if at := r.plan.find(segment.Sum, column); at >= 0 {
		return r.lane(ctx, at), true
	}
	at := r.plan.find(segment.SumLow, column)
	sums = r.lane(ctx, at)
	highs := r.lane(ctx, at+1)
	for i := range cancel.Range(ctx, len(sums)) {
		if sums[i], fits = joinHalves(sums[i], highs[i]); !fits && ctx.Err() == nil {
			return nil, false
		}
	}
	return sums, true
}

func (r *result) floatSums(ctx context.Context, column int) ([]float64, error) {
	first, digits := r.plan.digits(column)
	infinite := r.plan.find(segment.CountPlus, column)
	sums := make([]float64, len(r.order))
	for i := range cancel.Range(ctx, len(sums)) {
		lanes := r.lanesOf(r.order[i])
		switch plus, minus := infinite >= 0 && lanes[infinite] > 0, infinite >= 0 && lanes[infinite+1] > 0; {
		case plus && minus:
			sums[i] = math.NaN()
		case plus:
			sums[i] = math.Inf(1)
		case minus:
			sums[i] = math.Inf(-1)
		default:
			sums[i] = floatsum.Round(lanes[first:][:digits.Hi-digits.Lo], int(digits.Lo))
		}
	}
	return sums, ctx.Err()
}

// joinHalves returns high<<32 + low, where low is unsigned, and whether that fits.
func joinHalves(low, high int64) (int64, bool) {
	high += int64(uint64(low) >> 32)
	return high<<32 | low&math.MaxUint32, high == int64(int32(high))
}
