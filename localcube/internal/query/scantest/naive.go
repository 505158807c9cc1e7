package scantest

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Cell is a combination of members; those past the levels in question are 0.
type Cell [16]uint32

// Fact is a row of a segment.
type Fact struct {
	rows *segment.Rows
	at   int
}

// EachFact visits the admitted facts, with the distinct cells that each lies in.
func (w *World) EachFact(levels []olap.LevelID, filter olap.Filter, visit func(Fact, []Cell)) {
	var dimensions []olap.DimensionID
	for _, level := range slices.Concat(levels, filter.Levels()) {
		if d := w.DB.Schema.DimensionOf(level); !slices.Contains(dimensions, d) {
			dimensions = append(dimensions, d)
		}
	}
	ids := make([]int, len(w.DB.Schema.Dimensions))
	var cells []Cell
	var join func(f Fact, left []olap.DimensionID)
	join = func(f Fact, left []olap.DimensionID) {
		if len(left) > 0 {
			for _, ids[left[0]] = range w.rowsOf(f, left[0]) {
				join(f, left[1:])
			}
		} else if cell, ok := w.cellOf(ids, levels, filter); ok && !slices.Contains(cells, cell) {
			cells = append(cells, cell)
		}
	}
	for _, rows := range slices.Concat(w.Partitions...) {
		for at := range rows.Len {
			cells = cells[:0]
			join(Fact{rows, at}, dimensions)
			visit(Fact{rows, at}, cells)
		}
	}
}

// rowsOf returns a fact's rows of a dimension, or -1 for none.
func (w *World) rowsOf(f Fact, d olap.DimensionID) (rows []int) {
	key := int(f.rows.Keys[w.DB.Groups[0].Keys[d]][f.at])
	b := w.Bridges[d]
	if b == nil {
		return []int{key}
	}
	if key+1 >= len(b.Start) || b.Start[key] == b.Start[key+1] {
		return []int{-1}
	}
	for _, row := range b.Rows[b.Start[key]:b.Start[key+1]] {
		rows = append(rows, int(row))
	}
	return rows
}

func (w *World) cellOf(ids []int, levels []olap.LevelID, filter olap.Filter) (cell Cell, admitted bool) {
	member := func(level olap.LevelID) uint32 {
		if id := ids[w.DB.Schema.DimensionOf(level)]; id >= 0 {
			return w.Members[level][id]
		}
		return scan.Absent
	}
	for i, level := range levels {
		cell[i] = member(level)
	}
	return cell, slices.ContainsFunc(filter.Products(), func(p olap.Product) bool {
		return !slices.ContainsFunc(p, func(t olap.Term) bool { return !t.Members.Has(member(t.Level)) })
	})
}

// Value returns what a fact holds for a measure: an integer or a float, unless it is null.
func (w *World) Value(f Fact, m olap.MeasureID) (n int64, x float64, null bool) {
	input := w.DB.Groups[0].Inputs[m]
	column := input.Column
	switch {
	case input.EveryFact:
		return 1, 0, false
	case column < len(f.rows.Keys):
		return int64(f.rows.Keys[column][f.at]), 0, false
	}
	v := f.rows.Values[column-len(f.rows.Keys)]
	if v.Floats != nil {
		return 0, v.Floats[f.at], v.Nulls[f.at]
	}
	return v.Ints[f.at], 0, v.Nulls[f.at]
}

// Answer looks at every fact in turn.
func (w *World) Answer(r olap.Request) (*olap.Slice, error) {
	facts := map[Cell][]Fact{}
	add := func(f Fact, cells []Cell) {
		for _, cell := range cells {
			if !slices.Contains(cell[:], scan.Absent) {
				facts[cell] = append(facts[cell], f)
			}
		}
	}
	if r.Group != olap.NoGroup {
		w.EachFact(r.Grain, r.Filter, add)
	} else {
		for id := range w.Members[r.Grain[0]] {
			if cell, ok := w.cellOf(slices.Repeat([]int{id}, len(w.DB.Schema.Dimensions)), r.Grain, r.Filter); ok {
				add(Fact{}, []Cell{cell})
			}
		}
	}
	s := &olap.Slice{Rows: len(facts), Members: make([][]uint32, len(r.Grain)), Values: make([]olap.Values, len(r.Measures))}
	for _, cell := range slices.SortedFunc(maps.Keys(facts), func(a, b Cell) int { return slices.Compare(a[:], b[:]) }) {
		for i := range s.Members {
			s.Members[i] = append(s.Members[i], cell[i])
		}
		for i, m := range r.Measures {
			if err := w.appendValue(&s.Values[i], m, facts[cell]); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

func (w *World) appendValue(v *olap.Values, m olap.MeasureID, facts []Fact) (err error) {
	var ints []int64
	var floats []float64
	for _, f := range facts {
		if n, x, null := w.Value(f, m); !null {
			ints = append(ints, n)
			floats = append(floats, x)
		}
	}
	slices.Sort(ints)
	slices.Sort(floats) // NaN comes first, but ranks last
	numbers := slices.DeleteFunc(slices.Clone(floats), math.IsNaN)
	floats = append(numbers, floats[:len(floats)-len(numbers)]...)
	measure := w.DB.Schema.Measures[m]
	empty := false
	var n int64
	var x float64
	switch how := measure.Aggregator; {
	case how == olap.Count:
		n = int64(len(ints))
	case how == olap.DistinctCount:
		n = int64(len(slices.Compact(ints)))
	case len(ints) == 0:
		empty = true
	case how == olap.Min:
		n = ints[0]
		x = floats[0]
	case how == olap.Max:
		n = ints[len(ints)-1]
		x = floats[len(ints)-1]
	case measure.Type == olap.Float:
		x = ExactSum(floats)
	default:
		var sum, term big.Int
		for _, n := range ints {
			sum.Add(&sum, term.SetInt64(n))
		}
		n = sum.Int64()
		if !sum.IsInt64() {
			err = olap.ErrOverflow
		}
	}
	v.Empty = append(v.Empty, empty)
	if measure.Type == olap.Float {
		v.Floats = append(v.Floats, x)
	} else {
		v.Ints = append(v.Ints, n)
	}
	if measure.Aggregator == olap.Avg {
		v.Counts = append(v.Counts, int64(len(ints)))
	}
	return err
}

// ExactSum returns the float that is nearest to the true sum.
func ExactSum(floats []float64) float64 {
	sum := new(big.Float).SetPrec(2200)
	special := 0.0
	for _, x := range floats {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			special += x
		} else {
			sum.Add(sum, big.NewFloat(x))
		}
	}
	if special != 0 {
		return special
	}
	x, _ := sum.Float64()
	return x
}

// Diff describes the first difference between two slices, or is "". Floats may differ by a relative tolerance.
func Diff(got, want *olap.Slice, tolerance float64) string {
	if got.Rows != want.Rows || !slices.EqualFunc(got.Members, want.Members, slices.Equal) || len(got.Values) != len(want.Values) {
		return fmt.Sprintf("got %d rows, want %d, or other members", got.Rows, want.Rows)
	}
	alike := func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance*math.Abs(b)
	}
	for i, g := range got.Values {
		v := want.Values[i]
		same := slices.Equal(g.Ints, v.Ints) && slices.Equal(g.Counts, v.Counts) && slices.EqualFunc(g.Floats, v.Floats, alike)
		for row := range got.Rows {
			same = same && g.IsEmpty(row) == v.IsEmpty(row)
		}
		if !same {
			return fmt.Sprintf("measure %d:\n got %.400s\nwant %.400s", i, fmt.Sprint(g), fmt.Sprint(v))
		}
	}
	return ""
}
