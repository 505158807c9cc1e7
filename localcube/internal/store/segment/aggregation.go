package segment

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Aggregation says what a table of totals holds. Its columns are its keys, then its accumulators.
type Aggregation struct {
	Name string
	Keys []AggregationKey
	// Covers is the counts, sums, minimums and maximums that can be read from it.
	Covers []Accumulator
	// Accumulators is what it stores for them. A Count that is left out equals
	// CountFacts, since its column had no nulls. Any other that is left out is zero.
	Accumulators []Accumulator
}

// AggregationKey stands for a key column of the facts. Ids that agree at the
// levels By share a code, and the table holds the codes. Each code has a sample
// id, which is looked up as a fact's id would be. So an aggregation knows no
// ordinals, and outlives new and renamed members.
//
// For example, if the days 0 to 30 lie in January and 31 to 58 in February, a key by
// month has the codes 0 and 1, and may have the samples 30 and 58. It serves month and year.
type AggregationKey struct {
	Column      int
	HoldsIDs    bool        // it holds the ids themselves, and the rest is not set
	IDs         int         // how many there were
	By          []LevelName // the levels that it was grouped by
	Fingerprint uint64      // of which ids shared a code
	Serves      []LevelName // the levels at which the ids of every code agree
	Samples     []Segment   // one column, with an id for each code
}

// Op is what an accumulator gathers. The numbers up to Max are part of the file format.
type Op uint8

// The ops.
const (
	Count      Op = iota // values that are not null
	Sum                  // integers, which cannot overflow here
	SumLow               // the low halves of integers whose sum might
	SumHigh              // their high halves, in the next accumulator
	SumDigit             // one digit of floats, with the others in the next accumulators: see package floatsum
	CountPlus            // floats that are +Inf or NaN
	CountMinus           // floats that are -Inf or NaN, in the next accumulator
	Min
	Max
	Distinct   // has a set in place of an int64, and is never stored
	CountFacts // has no column
)

// Accumulator is an int64 that each cell keeps about a column of the facts.
type Accumulator struct {
	Op     Op
	Digit  uint8 // of SumDigit
	Column int
}

// LevelName names a level in a way that lasts from one version to the next.
type LevelName struct {
	Dimension string `json:"dimension"`
	Hierarchy string `json:"hierarchy"`
	Depth     int    `json:"depth"`
}

// NameOf returns a level's lasting name.
func NameOf(s *olap.Schema, level olap.LevelID) LevelName {
	h := &s.Hierarchies[s.Levels[level].Hierarchy]
	return LevelName{s.Dimensions[h.Dimension].Name, h.Name, s.Depth(level)}
}

// KeyOn returns the key that stands for a column of the facts.
func (a *Aggregation) KeyOn(column int) (key int, ok bool) {
	for i := range a.Keys {
		if a.Keys[i].Column == column {
			return i, true
		}
	}
	return 0, false
}

// ColumnOf returns the column of the table that holds an accumulator or, for Distinct, the ids to count.
func (a *Aggregation) ColumnOf(acc Accumulator) (column int, ok bool) {
	if acc.Op == Distinct {
		return a.KeyOn(acc.Column)
	}
	if at := slices.Index(a.Accumulators, acc); at >= 0 {
		return len(a.Keys) + at, true
	}
	if acc.Op == Count {
		return a.ColumnOf(Accumulator{Op: CountFacts})
	}
	return 0, false
}
