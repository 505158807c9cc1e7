package xmlaserver

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// These are about what each thing keeps alive, in bytes.
const (
	elementBytes = 80 // for each tag or attribute of a request
	memberBytes  = 400
	tupleBytes   = 24
	pointerBytes = 8
	valueBytes   = 48
)

// hold counts a result against the server's budget until its client has read it.
func (c *call) hold(ctx context.Context, result *olap.Cellset) error {
	if c.held.Budget == nil {
		return nil
	}
	return c.held.Add(sizeOf(ctx, result))
}

func sizeOf(ctx context.Context, result *olap.Cellset) int64 {
	n := 0
	for _, axis := range result.Axes {
		n += len(axis.Tuples) * (tupleBytes + pointerBytes*len(axis.Hierarchies))
		members := map[*olap.Member]struct{}{}
		for i := range cancel.Range(ctx, len(axis.Tuples)) {
			for _, m := range axis.Tuples[i] {
				members[m] = struct{}{}
			}
		}
		n += len(members) * memberBytes * (1 + min(len(axis.Properties), 1))
	}
	for i := range cancel.Range(ctx, len(result.Cells)) {
		n += sizeOfValue(result.Cells[i].Value)
	}
	if result.Table != nil {
		for i := range cancel.Range(ctx, len(result.Table.Rows)) {
			for _, v := range result.Table.Rows[i] {
				n += sizeOfValue(v)
			}
		}
	}
	return int64(n)
}

func sizeOfValue(v olap.Value) int {
	if v.Type() == olap.Text {
		return valueBytes + len(v.String())
	}
	return valueBytes
}
