package survey

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// MembersOver returns the members of some levels that lie over a row which a filter admits.
func MembersOver(ctx context.Context, origin olap.Snapshot, levels []olap.LevelID, rows olap.Filter) ([]olap.Set, error) {
	var batch olap.Batch
	for _, l := range levels {
		batch.Slices = append(batch.Slices, olap.Request{Group: olap.NoGroup, Grain: []olap.LevelID{l}, Filter: rows})
	}
	reply, err := origin.Read(ctx, batch)
	if err != nil {
		return nil, err
	}
	sets := make([]olap.Set, len(levels))
	for i, slice := range reply.Slices {
		if slice.Rows > 0 {
			members := slice.Members[0]
			end, _ := slices.BinarySearch(members, olap.None)
			sets[i] = olap.SetOf(members[:end]...)
		}
	}
	return sets, nil
}
