package server_test

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// meter is a task and an account that never wait, and count what they are told.
type meter struct {
	turns.Task
	yields, held atomic.Int64
}

func (m *meter) Yield()       { m.yields.Add(1) }
func (m *meter) Refund(int64) {}

func (m *meter) Reserve(_ context.Context, bytes int64) error {
	m.held.Add(bytes)
	return nil
}

// A scan that did neither could keep a worker, and take memory that the server does not know of.
func TestADistinctCountYieldsAndTellsOfItsMemory(t *testing.T) {
	const facts, definition = 100_000, `
name: Visits
source: .
cubes:
  - name: Visits
    from: visits
    dimensions: [{name: Shop, levels: [{name: Shop, column: shop}]}]
    measures: [{name: Near, distinctCount: near}, {name: Far, distinctCount: far}]
`
	rows := bytes.NewBufferString("shop,near,far\n")
	for i := range facts {
		fmt.Fprintf(rows, "%d,%d,%d\n", i%1000, i%1999, i*1009)
	}
	f := newFolder(t, definition)
	f.write("visits.csv", rows.String())
	f.build()
	file, err := localcube.Open(f.cube, localcube.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for measure, least := range []int64{1000 * 1999 / 8, 4 * facts} { // a bitmap, and a list
		var m meter
		ctx := turns.WithTask(memory.WithAccount(t.Context(), &m), &m)
		batch := olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{olap.MeasureID(measure)}, Grain: []olap.LevelID{0}}}}
		snap := olaptest.Pin(t, file)
		if _, err := snap.Read(ctx, batch); err != nil || m.yields.Load() < 10 || m.held.Load() < least {
			t.Errorf("measure %d yields %d times, and holds %d bytes: %v", measure, m.yields.Load(), m.held.Load(), err)
		}
		snap.Close()
	}
}
