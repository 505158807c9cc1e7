// Package column compresses one column of one segment of a table.
//
// Every value is an int64: key ids, scaled decimals, dates, and floats through
// [FromFloat]. A column is its [Stats], which the table's directory keeps, and
// some bytes, which hold each value's offset from the least one.
package column

import (
	"math"
	"math/bits"
)

// MaxRows is the most rows that a segment holds.
const MaxRows = 1 << 16

// Stats is what is known of a column without reading it. Nulls count in Nulls alone.
type Stats struct {
	Min, Max int64
	Sum      int64 // wraps around: see [Stats.Magnitude]
	Nulls    int
}

// Magnitude returns the greatest absolute value. Sum is exact if this times
// the number of rows fits an int64.
func (s Stats) Magnitude() uint64 { return max(abs(s.Min), abs(s.Max)) }

// Span returns the greatest offset.
func (s Stats) Span() uint64 { return uint64(s.Max) - uint64(s.Min) }

// Narrow reports whether every offset fits 32 bits.
func (s Stats) Narrow() bool { return s.Span() <= math.MaxUint32 }

func (s Stats) width() int { return bits.Len64(s.Span()) }

func abs(v int64) uint64 {
	if v < 0 {
		return -uint64(v)
	}
	return uint64(v)
}

// FromFloat returns an integer that sorts as f does, with NaN last.
func FromFloat(f float64) int64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	v := int64(math.Float64bits(f))
	return v ^ int64(uint64(v>>63)>>1)
}

// ToFloat undoes [FromFloat].
func ToFloat(v int64) float64 {
	return math.Float64frombits(uint64(v ^ int64(uint64(v>>63)>>1)))
}

// ToFloats is [ToFloat] for a list.
func ToFloats(values []int64) []float64 {
	floats := make([]float64, len(values))
	for i, v := range values {
		floats[i] = ToFloat(v)
	}
	return floats
}
