package footprint

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func member(i int, properties bool) *olap.Member {
	m := &olap.Member{UniqueName: fmt.Sprint("[Customer].[Customer ", i, "]"), Name: fmt.Sprint("Customer ", i)}
	if properties {
		m.Properties = map[string]olap.Value{"City": olap.TextValue(fmt.Sprint("City ", i))}
	}
	return m
}

func TestAnEstimateIsWithinTwiceTheHeapsCount(t *testing.T) {
	const n = 20_000
	crossed := []*olap.Member{member(1, false), member(2, false)}
	for name, grow := range map[string]func(r *olap.Cellset, i int){
		"members":    func(r *olap.Cellset, i int) { r.Axes[0].Tuples[i] = olap.Tuple{member(i, false)} },
		"properties": func(r *olap.Cellset, i int) { r.Axes[0].Tuples[i] = olap.Tuple{member(i, true)} },
		"crossjoin": func(r *olap.Cellset, _ int) {
			r.Axes[0].Tuples = append(r.Axes[0].Tuples, olap.Tuple{crossed[0], crossed[1]})
		},
		"texts": func(r *olap.Cellset, i int) { r.Cells[i].Value = olap.TextValue(strings.Repeat("x", 500)) },
		"table": func(r *olap.Cellset, _ int) { r.Table.Rows = append(r.Table.Rows, make([]olap.Value, 10)) },
	} {
		before := liveBytes()
		result := &olap.Cellset{Axes: []olap.Axis{{Tuples: make([]olap.Tuple, n)}}, Cells: make([]olap.Cell, n), Table: &olap.Table{}}
		for i := range n {
			grow(result, i)
		}
		want := liveBytes() - before
		if got, err := Of(t.Context(), result); err != nil || got < want/2 || got > 2*want {
			t.Errorf("%s: got %d and %v, and the heap has %d", name, got, err, want)
		}
	}
}
