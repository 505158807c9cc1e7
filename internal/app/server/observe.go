package server

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/olap"
)

// reader reads a batch from a snapshot, and does something besides.
type reader func(context.Context, olap.Snapshot, olap.Batch) (olap.Reply, error)

// intercept returns a source whose snapshots leave their reading to read.
func intercept(source olap.Source, read reader) olap.Source { return &interceptedSource{source, read} }

type interceptedSource struct {
	olap.Source
	read reader
}

func (s *interceptedSource) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	snapshot, err := s.Source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return &interceptedSnapshot{snapshot, s.read}, nil
}

type interceptedSnapshot struct {
	olap.Snapshot
	read reader
}

// Stores implements [keep.Keeper].
func (s *interceptedSnapshot) Stores(ctx context.Context) keep.Stores {
	return keep.Of(ctx, s.Snapshot)
}

func (s *interceptedSnapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	return s.read(ctx, s.Snapshot, batch)
}

// readAndRefund is a reader that gives back the memory which the scan has reserved.
// Its arrays are garbage by then, and whoever keeps the slices counts those.
func readAndRefund(ctx context.Context, from olap.Snapshot, batch olap.Batch) (olap.Reply, error) {
	ctx, refund := memory.Temporary(ctx)
	defer refund()
	return from.Read(ctx, batch)
}

// observe returns a source that tells of each slice request that it has answered.
func observe(source olap.Source, tell func(context.Context, *olap.Schema, olap.Request, olap.Origin)) olap.Source {
	return intercept(source, func(ctx context.Context, from olap.Snapshot, batch olap.Batch) (olap.Reply, error) {
		reply, err := from.Read(ctx, batch)
		if err == nil {
			for i, request := range batch.Slices {
				tell(ctx, from.Schema(), request, reply.Origins[i])
			}
		}
		return reply, err
	})
}
