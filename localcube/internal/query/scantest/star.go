package scantest

import (
	"fmt"
	"math/rand/v2"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// The levels of a [Star].
const (
	Year olap.LevelID = iota
	Month
	Day
	Family
	Brand
	Item
	Region
	Shop
	Town
	Buyer
)

// The measures of a [Star].
const (
	Lines olap.MeasureID = iota
	Units
	Amount
	Cost
	Buyers
	Weight
	Dearest
)

// Star returns a world for benchmarks: a shop's sales, in the order of their dates.
func Star(facts int) *World {
	w := &World{Rand: rand.New(rand.NewPCG(1, 1)), Partitions: [][]*segment.Rows{nil}}
	s := &olap.Schema{Groups: []olap.MeasureGroup{{Name: "Sales"}}}
	group := scan.NewGroup()
	group.Coded[Buyers] = true
	group.Inputs = map[olap.MeasureID]segment.Input{
		Lines: {EveryFact: true}, Units: {Column: 4}, Amount: {Column: 5}, Cost: {Column: 6},
		Buyers: {Column: 3}, Weight: {Column: 7}, Dearest: {Column: 5},
	}
	s.Measures = []olap.Measure{
		Lines: {Aggregator: olap.Count}, Buyers: {Aggregator: olap.DistinctCount}, Weight: {Type: olap.Float},
		Dearest: {Aggregator: olap.Max},
	}
	for d, counts := range [][]uint32{{3, 36, 1080}, {5, 500, 20_000}, {25, 500}, {1000, 200_000}} {
		w.addEvenDimension(s, counts)
		group.Keys[olap.DimensionID(d)] = d
	}
	table := &segment.Table{}
	for from := 0; from < facts; from += segment.MaxRows {
		rows := w.sales(from, min(from+segment.MaxRows, facts), facts)
		w.Partitions[0] = append(w.Partitions[0], rows)
		table.Segments = append(table.Segments, must(segment.Seal(rows, w.Put)))
	}
	group.Partitions = []scan.Partition{{Facts: table}}
	w.DB = &scan.DB{Schema: s, Groups: []scan.Group{group}, Store: w, Cache: segment.NewCache(1 << 30)}
	return w
}

// addEvenDimension gives all members of a level as many children. The first dimension is time.
func (w *World) addEvenDimension(s *olap.Schema, counts []uint32) {
	d := len(s.Dimensions)
	ids := int(counts[len(counts)-1])
	h := olap.Hierarchy{Dimension: olap.DimensionID(d)}
	places := w.Rand.Perm(ids)
	for depth, count := range counts {
		level := olap.Level{Label: olap.Label{Name: fmt.Sprint("L", len(s.Levels))}, Hierarchy: olap.HierarchyID(d), Count: count}
		for i := uint32(0); i <= count && depth+1 < len(counts); i++ {
			level.FirstChild = append(level.FirstChild, i*(counts[depth+1]/count))
		}
		members := make([]uint32, ids)
		for id, place := range places {
			if d == 0 {
				place = id
			}
			members[id] = uint32(place / (ids / int(count)))
		}
		h.Levels = append(h.Levels, olap.LevelID(len(s.Levels)))
		s.Levels = append(s.Levels, level)
		w.Members = append(w.Members, members)
	}
	s.Hierarchies = append(s.Hierarchies, h)
	w.ids = append(w.ids, ids)
	s.Dimensions = append(s.Dimensions, olap.Dimension{
		Label: olap.Label{Name: fmt.Sprint("D", d)}, Time: d == 0, Hierarchies: []olap.HierarchyID{olap.HierarchyID(d)},
	})
	s.Groups[0].Links = append(s.Groups[0].Links, olap.Link{Dimension: olap.DimensionID(d)})
}

func (w *World) sales(from, to, facts int) *segment.Rows {
	n := to - from
	rows := &segment.Rows{Len: n}
	for d, ids := range w.ids {
		keys := make([]uint32, n)
		for i := range keys {
			keys[i] = w.Rand.Uint32N(uint32(ids))
			if d == 0 {
				keys[i] = uint32(int64(from+i) * int64(ids) / int64(facts))
			}
		}
		rows.Keys = append(rows.Keys, keys)
	}
	nulls := make([]bool, n)
	weights := make([]float64, n)
	for _, most := range []int64{12, 60_000, 40_000} {
		ints := make([]int64, n)
		for i := range ints {
			ints[i] = 1 + w.Rand.Int64N(most)
			weights[i] = float64(ints[i]) / 7
		}
		rows.Values = append(rows.Values, vector.Numbers{Ints: ints, Nulls: nulls})
	}
	rows.Values = append(rows.Values, vector.Numbers{Floats: weights, Nulls: nulls})
	return rows
}
