package rollup

import (
	"context"
	"fmt"
	"math"
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Overflow is the error of a sum that does not fit 64 bits.
func Overflow(m *olap.Measure) error {
	return fmt.Errorf("%w: the sum of [%s] needs more than 18 digits; give it fewer decimal places, or make it a float",
		olap.ErrOverflow, m.Name)
}

// combine aggregates runs of rows: run i is rows[starts[i]:starts[i+1]].
func combine(ctx context.Context, m *olap.Measure, v *olap.Values, rows, starts []uint32) (olap.Values, error) {
	out := olap.Values{Empty: make([]bool, len(starts))}
	if len(v.Floats) > 0 {
		out.Floats = make([]float64, len(starts))
	} else {
		out.Ints = make([]int64, len(starts))
	}
	if m.Aggregator == olap.Avg {
		out.Counts = make([]int64, len(starts))
	}
	t := total{how: m.Aggregator}
	run := 0
	fits := true
	err := cancel.Chunks(ctx, len(rows), func(from, to int) {
		for i := from; i < to; i++ {
			if row := int(rows[i]); !v.IsEmpty(row) {
				t.add(v, row)
			}
			if i+1 < len(rows) && (run+1 == len(starts) || i+1 < int(starts[run+1])) {
				continue
			}
			fits = t.store(&out, run) && fits
			t = total{how: m.Aggregator}
			run++
		}
	})
	if err != nil {
		return olap.Values{}, err
	}
	if !fits {
		return olap.Values{}, Overflow(m)
	}
	out.Empty = vector.NilIfNone(out.Empty)
	return out, nil
}

// total is the rows of one cell, as far as they have been seen.
type total struct {
	how    olap.Aggregator
	filled bool
	count  int64
	// An integer has 128 bits, so that only a total that does not fit overflows,
	// whatever the order of the rows.
	low, high int64
	// A float carries its rounding error along, so that a roll-up adds next to
	// none to that of its parts.
	float, lost float64
}

func (t *total) add(v *olap.Values, row int) {
	if len(v.Floats) > 0 {
		t.addFloat(v.Floats[row])
	} else {
		t.addInt(v.Ints[row])
	}
	t.filled = true
	if t.how == olap.Avg {
		t.count += v.Counts[row]
	}
}

func (t *total) addInt(x int64) {
	switch {
	case t.how != olap.Min && t.how != olap.Max:
		low, carry := bits.Add64(uint64(t.low), uint64(x), 0)
		t.low = int64(low)
		t.high += x>>63 + int64(carry)
	case !t.filled || x < t.low == (t.how == olap.Min):
		t.low = x
		t.high = x >> 63
	}
}

func (t *total) addFloat(x float64) {
	switch {
	case !t.filled, t.how == olap.Min && (x < t.float || math.IsNaN(t.float)): // NaN is the greatest, as in a scan
		t.float = x
	case t.how == olap.Max:
		t.float = max(t.float, x)
	case t.how != olap.Min:
		next := t.float + x
		taken := next - t.float
		t.lost += (t.float - (next - taken)) + (x - taken)
		t.float = next
	}
}

// store fills a row, and reports whether the total fits.
func (t *total) store(out *olap.Values, row int) bool {
	out.Empty[row] = !t.filled
	if out.Counts != nil {
		out.Counts[row] = t.count
	}
	switch {
	case out.Floats == nil:
		out.Ints[row] = t.low
	case math.IsInf(t.float, 0) || math.IsNaN(t.lost):
		out.Floats[row] = t.float
	default:
		out.Floats[row] = t.float + t.lost
	}
	return t.high == t.low>>63
}
