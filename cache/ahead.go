package cache

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/olap"
)

// Over a slow link a miss fetches more than it needs: as much as is guessed to
// take about as long as the round trip that it may save.
const (
	slowLink        = 10 * time.Millisecond
	valuesPerSecond = 1.5e6 // that a link carries, at about 3 bytes each
	factsPerSecond  = 250e6 // that a server scans
	mostValues      = 1 << 18
	roomPerValue    = 256 // the bytes of cache that there must be for each
	mostWidened     = 4   // requests of one batch
	unknownFacts    = 1e6 // stands for a number of facts that a role withholds
)

// readAhead adds wider needs, from which those of the batch can be derived.
func (r *reading) readAhead() {
	latency := r.cache.distant.Latency()
	if latency < slowLink {
		return
	}
	values := min(latency.Seconds()*valuesPerSecond, mostValues, float64(r.slices.limit()/roomPerValue))
	var wanted, widened []olap.Request
	for _, n := range r.needs {
		if n.slice != nil && n.slice.Group != olap.NoGroup {
			wanted = append(wanted, *n.slice)
		}
	}
	cells := func(want olap.Request) float64 { return derive.Facts{Schema: r.schema, Group: want.Group}.Cells(want) }
	slices.SortStableFunc(wanted, func(a, b olap.Request) int { return cmp.Compare(cells(b), cells(a)) })
	for _, want := range wanted {
		facts := derive.Facts{Schema: r.schema, Group: want.Group}
		rows, stored := countFacts(r.Version().Partitions[want.Group])
		if len(widened) == mostWidened || !stored || rows > latency.Seconds()*factsPerSecond ||
			slices.ContainsFunc(widened, func(wide olap.Request) bool { return facts.Gives(wide, want) }) {
			continue
		}
		wide := facts.Widen(want, rows, values)
		n := r.need(&need{key: sliceKey(wide), slice: &wide})
		n.slice.Measures = derive.Union(n.slice.Measures, wide.Measures)
		widened = append(widened, wide)
	}
	r.widened = len(widened) > 0
}

// countFacts adds up a group's rows, and reports whether all are in the cube file.
func countFacts(partitions []olap.Partition) (rows float64, stored bool) {
	for _, p := range partitions {
		switch {
		case p.InDatabase:
			return 0, false
		case p.RowsHidden:
			rows = unknownFacts
		default:
			rows += float64(p.Rows)
		}
	}
	return rows, true
}

// mayBeForWidening reports whether a narrower request might not meet a failure,
// such as an overflow in a measure that nobody asked for.
func mayBeForWidening(ctx context.Context, err error) bool {
	unrelated := errors.Is(err, olap.ErrOffline) || errors.Is(err, olap.ErrVersionGone) || errors.Is(err, olap.ErrBusy)
	return err != nil && ctx.Err() == nil && !unrelated
}
