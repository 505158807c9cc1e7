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
	size, err := sizeOf(ctx, result)
	if err != nil {
		return err
	}
	return c.held.Add(int64(size))
}

func sizeOf(ctx context.Context, result *olap.Cellset) (size int, err error) {
	for _, axis := range result.Axes {
		members := map[*olap.Member]struct{}{}
		err := cancel.Chunks(ctx, len(axis.Tuples), func(from, to int) {
			for _, tuple := range axis.Tuples[from:to] {
				for _, m := range tuple {
					members[m] = struct{}{}
				}
			}
		})
		if err != nil {
			return 0, err
		}
		size += len(axis.Tuples) * (tupleBytes + pointerBytes*len(axis.Hierarchies))
		size += len(members) * memberBytes * (1 + min(len(axis.Properties), 1))
	}
	for i := range result.Cells {
		size += sizeOfValue(result.Cells[i].Value)
	}
	if result.Table != nil {
		for _, row := range result.Table.Rows {
			for _, v := range row {
				size += sizeOfValue(v)
			}
		}
	}
	return size, ctx.Err()
}

func sizeOfValue(v olap.Value) int {
	if v.Type() == olap.Text {
		return valueBytes + len(v.String())
	}
	return valueBytes
}
