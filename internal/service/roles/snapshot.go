package roles

import (
	"context"
	"fmt"
	"iter"

	"github.com/pivotkit/pivotkit/olap"
)

// snapshot is a subset's, without what would tell of the rest.
type snapshot struct {
	olap.Snapshot
	view *view
	from *olap.Version // the origin's
}

func (s *snapshot) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	reply, err := s.Snapshot.Read(ctx, batch)
	// The origin's account would name hidden levels and count hidden rows.
	for i, origin := range reply.Origins {
		reply.Origins[i] = olap.Origin{Where: "cube, under a role", Elapsed: origin.Elapsed}
	}
	return reply, err
}

func (s *snapshot) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	if r.Partition == "" || r.Group < 0 || int(r.Group) >= len(s.view.Groups) {
		return s.Snapshot.Facts(ctx, r)
	}
	for _, p := range s.from.Partitions[s.view.Groups[r.Group].From] {
		if s.view.partitionName(r.Group, p) == r.Partition {
			r.Partition = p.Name
			return s.Snapshot.Facts(ctx, r)
		}
	}
	return func(yield func(*olap.Slice, error) bool) {
		yield(nil, fmt.Errorf("%w: there is no partition %q", olap.ErrBadRequest, r.Partition))
	}
}
