package fetch

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// The first scans along a level look cells up, and the later ones use an order of the rows.
func TestScanFindsTheCellsAlongEachLevel(t *testing.T) {
	t.Parallel()
	const size = 20
	r := rand.New(rand.NewPCG(1, 2))
	slice := &olap.Slice{Members: make([][]uint32, 3), Values: make([]olap.Values, 1)}
	cells := map[[3]uint32]int64{}
	for n := range uint32(size * size * size) {
		cell := [3]uint32{n / size / size, n / size % size, n % size}
		if r.IntN(3) == 0 {
			for i := range cell {
				if cell[i] == size-1 {
					cell[i] = olap.None
				}
				slice.Members[i] = append(slice.Members[i], cell[i])
			}
			slice.Rows++
			slice.Values[0].Ints = append(slice.Values[0].Ints, int64(n))
			cells[cell] = int64(n)
		}
	}
	all := olap.Set{{Hi: size - 1}}
	table := &Table{parts: []*Part{{watcher: new(fault.Watcher), Slice: slice, covers: []olap.Set{all, all, all},
		measures: []olap.MeasureID{0}, defs: []*olap.Measure{{Type: olap.Integer}}}}}
	for range 300 {
		cell := [3]uint32{r.Uint32N(size - 1), r.Uint32N(size - 1), r.Uint32N(size - 1)}
		along := r.IntN(3)
		lo := r.Uint32N(size / 2)
		run := olap.Range{Lo: lo, Hi: lo + size/2}
		got := map[int]int64{}
		want := map[int]int64{}
		covered := table.Scan(0, cell[:], along, run, func(i int, v scalar.Value) { got[i] = int64(v.Int()) })
		for cell[along] = run.Lo; cell[along] < run.Hi; cell[along]++ {
			if v, ok := cells[cell]; ok {
				want[int(cell[along]-lo)] = v
			}
		}
		if !covered || !maps.Equal(got, want) {
			t.Fatalf("%v along %d from %d: got %v, want %v", cell, along, lo, got, want)
		}
	}
}
