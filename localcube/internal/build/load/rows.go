package load

import (
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// viewOf makes a column show a vector of its kind, which it may share memory with.
func viewOf(c *rowset.Column, v *input.Vector, rows int) {
	switch c.Type {
	case olap.Text:
		c.Reset(c.Kind)
		for row := range rows {
			c.AddText(v.Text(row))
		}
	case olap.Float:
		c.Reset(c.Kind)
		for _, f := range v.Floats[:rows] {
			c.AddFloat(f)
		}
	default:
		c.Ints = v.Ints[:rows]
	}
	c.Nulls = nil
	if v.Nulls != nil {
		c.Nulls = v.Nulls[:rows]
	}
}

// unmatched lists the probes of a join for which nothing was found.
func unmatched(found []uint32) (probes []uint32) {
	for probe, row := range found {
		if row == olap.None {
			probes = append(probes, uint32(probe))
		}
	}
	return probes
}

// appendRows appends the rows of from that lie between two places.
func appendRows(to, from *segment.Rows, lo, hi int) {
	for i, ids := range from.Keys {
		to.Keys[i] = append(to.Keys[i], ids[lo:hi]...)
	}
	for i := range from.Values {
		to.Values[i].Append(&from.Values[i], lo, hi)
	}
	to.Len += hi - lo
}

// gatherRows makes to hold some rows of from.
func gatherRows(to, from *segment.Rows, rows []uint32) {
	to.Len = len(rows)
	for i, ids := range from.Keys {
		to.Keys[i] = vector.GatherInto(to.Keys[i], ids, rows)
	}
	for i := range from.Values {
		to.Values[i].Gather(&from.Values[i], rows)
	}
}

// newRows returns no facts, in the columns of a layout.
func newRows(layout *mapping.Layout) *segment.Rows {
	return &segment.Rows{Keys: make([][]uint32, len(layout.Keys)), Values: make([]vector.Numbers, len(layout.Values))}
}

// rowBuffers keeps the memory of facts for use again. It is safe for concurrent use.
type rowBuffers struct {
	layout *mapping.Layout
	mu     sync.Mutex
	spare  []*segment.Rows
}

// get returns no facts, in memory that was used before if there is some.
func (b *rowBuffers) get() *segment.Rows {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.spare) == 0 {
		return newRows(b.layout)
	}
	rows := b.spare[len(b.spare)-1]
	b.spare = b.spare[:len(b.spare)-1]
	rows.Len = 0
	for i, ids := range rows.Keys {
		rows.Keys[i] = ids[:0]
	}
	for i, v := range rows.Values {
		rows.Values[i] = vector.Numbers{Ints: v.Ints[:0], Floats: v.Floats[:0]}
	}
	return rows
}

// putBatch takes back the buffer of a batch.
func (b *rowBuffers) putBatch(rows *segment.Rows) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spare = append(b.spare, rows)
}

// putSegment takes back the buffer of a segment. That is large, so it is kept only while there are few.
func (b *rowBuffers) putSegment(rows *segment.Rows) {
	const mostSpare = 4
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.spare) < mostSpare {
		b.spare = append(b.spare, rows)
	}
}
