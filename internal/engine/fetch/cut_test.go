package fetch

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

type testMeter struct{ *fault.Watcher }

func (testMeter) Ints(n int) []int64 { return make([]int64, n) }
func (testMeter) Step(int)           {}
func (testMeter) AdmitRows(int, int) {}

// The first cuts bisect or test rows, and later ones use an order of the rows.
func TestAColumnHasTheCellsOfItsBox(t *testing.T) {
	t.Parallel()
	sizes := [3]uint32{5, 200, 30}
	r := rand.New(rand.NewPCG(1, 2))
	slice := &olap.Slice{Members: make([][]uint32, 3), Values: make([]olap.Values, 1)}
	cells := map[[3]uint32]int{}
	for n := range sizes[0] * sizes[1] * sizes[2] {
		cell := [3]uint32{n / sizes[2] / sizes[1], n / sizes[2] % sizes[1], n % sizes[2]}
		if r.IntN(3) > 0 {
			continue
		}
		for i := range cell {
			if cell[i] == sizes[i]-1 {
				cell[i] = olap.None
			}
			slice.Members[i] = append(slice.Members[i], cell[i])
		}
		slice.Rows++
		slice.Values[0].Ints = append(slice.Values[0].Ints, int64(n+1))
		cells[cell] = int(n + 1)
	}
	watcher, release := fault.Watch(context.Background())
	defer release()
	schema := &olap.Schema{
		Levels: make([]olap.Level, 3), Hierarchies: []olap.Hierarchy{{ParentChild: true}}, Groups: make([]olap.MeasureGroup, 1),
	}
	part := &Part{watcher: watcher, Slice: slice, measures: []olap.MeasureID{0}, defs: []*olap.Measure{{Type: olap.Integer}}}
	for _, size := range sizes {
		part.covers = append(part.covers, olap.Set{{Hi: size - 1}})
	}
	table := &Table{store: NewStore(watcher, schema), grain: []olap.LevelID{0, 1, 2}, parts: []*Part{part}}
	for range 400 {
		s := sparse.Subspace{Meter: testMeter{watcher}}
		box := make([]olap.Set, 3)
		varies := make([]bool, 3)
		for i, size := range sizes {
			pick := func() uint32 { return r.Uint32N(size - 1) }
			choices := []olap.Set{olap.SetOf(pick()), olap.SetOf(pick(), pick(), pick()), {{Lo: pick(), Hi: size - 1}}, part.covers[i]}
			box[i] = choices[r.IntN(len(choices))]
			varies[i] = box[i].Len() > 1
			if varies[i] {
				s.Axes = append(s.Axes, sparse.Axis{ID: i, Members: box[i]})
			}
		}
		c := table.Column(s, 0, box, varies)
		reader := s.Reader(c)
		rows := 0
		for cell, want := range cells {
			if !box[0].Has(cell[0]) || !box[1].Has(cell[1]) || !box[2].Has(cell[2]) {
				continue
			}
			rows++
			if got := reader.Value(reader.Part(0, cell[0]) + reader.Part(1, cell[1]) + reader.Part(2, cell[2])); got.Int() != want {
				t.Fatalf("%v in %v: got %v, want %v", cell, box, got, want)
			}
		}
		if got := s.Present(c).Len(); got != rows {
			t.Fatalf("%v has %d rows, want %d", box, got, rows)
		}
	}
	sorted := false
	for _, order := range part.crosswise {
		sorted = sorted || order.rows != nil
	}
	if !sorted {
		t.Error("no cut used an order of the rows")
	}
}
