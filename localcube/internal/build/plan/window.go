package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/olap"
)

// heldBases lists, in their order, all base partitions but those that were dropped or have left the window.
func heldBases(ctx context.Context, g *staging.Group) (bases []string, err error) {
	keys := map[string]uint32{}
	for f := range g.Fragments() {
		keys[f.Base] = f.Key
	}
	switch {
	case g.Listed():
		for _, listed := range g.Partitions {
			bases = append(bases, listed.Name)
		}
	case g.By != nil && len(keys) > 0:
		if bases, err = window(ctx, g, keys); err != nil {
			return nil, err
		}
	default:
		bases = slices.Sorted(maps.Keys(keys))
	}
	return slices.DeleteFunc(bases, func(base string) bool { return g.Ledger.Dropped[base] }), nil
}

// window puts base partitions in the order of their members, given a key id of each, and leaves out the early ones.
func window(ctx context.Context, g *staging.Group, keys map[string]uint32) ([]string, error) {
	bases := slices.Sorted(maps.Keys(keys))
	ids := make([]uint32, len(bases))
	for i, base := range bases {
		ids[i] = keys[base]
	}
	l := g.ByLink()
	dictionary, err := g.Dictionary(ctx, l.Column)
	if err != nil {
		return nil, err
	}
	top, known, err := l.Describe(ctx, g.By, dictionary.Keys().Take(ids))
	if err != nil {
		return nil, err
	}
	trees, err := members.Build(ctx, top, definition.Reject)
	if err != nil {
		return nil, err
	}
	rank := trees.Hierarchies[0][g.By.Depth].Of
	withMember := len(bases)
	for row, ok := range known {
		if !ok { // Unknown comes last, and takes no place in the window
			rank[row] = olap.None
			withMember--
		}
	}
	order := vector.Sequence(0, len(bases))
	slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(rank[a], rank[b]) })
	if g.Keep > 0 {
		order = order[max(0, withMember-g.Keep):]
	}
	return vector.Gather(bases, order), nil
}
