package derive

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Pick returns the slice with only some of its measures. It copies no column.
func Pick(s *olap.Slice, have, want []olap.MeasureID) *olap.Slice {
	if len(have) == len(want) {
		return s
	}
	picked := &olap.Slice{Rows: s.Rows, Members: s.Members, Values: make([]olap.Values, len(want))}
	for i, m := range want {
		picked.Values[i] = s.Values[slices.Index(have, m)]
	}
	return picked
}

// Join puts together two answers that differ in their measures alone.
func Join(a *olap.Slice, inA []olap.MeasureID, b *olap.Slice, inB []olap.MeasureID) (*olap.Slice, []olap.MeasureID) {
	measures := Union(inA, inB)
	joined := &olap.Slice{Rows: a.Rows, Members: a.Members, Values: make([]olap.Values, len(measures))}
	for i, m := range measures {
		if at := slices.Index(inA, m); at >= 0 {
			joined.Values[i] = a.Values[at]
		} else {
			joined.Values[i] = b.Values[slices.Index(inB, m)]
		}
	}
	return joined, measures
}

// Union returns the measures that are in a or b, in ascending order.
func Union(a, b []olap.MeasureID) []olap.MeasureID {
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}
