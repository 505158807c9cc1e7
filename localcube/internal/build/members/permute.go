package members

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
)

// Once ctx has ended, these leave zeros where they have not come.

// bucket sorts indexes by their keys, stably. Those of key k start at first[k].
func bucket(ctx context.Context, indexes, keys []uint32, count int) (sorted, first []uint32) {
	first = make([]uint32, count+1)
	for i := range cancel.Range(ctx, len(keys)) {
		first[keys[i]+1]++
	}
	sorted = make([]uint32, len(indexes))
	if ctx.Err() != nil {
		return sorted, first
	}
	for key := range count {
		first[key+1] += first[key]
	}
	next := slices.Clone(first)
	for i := range cancel.Range(ctx, len(indexes)) {
		at := &next[keys[indexes[i]]]
		sorted[*at] = indexes[i]
		*at++
	}
	return sorted, first
}

// invert returns the place of each number in a permutation.
func invert(ctx context.Context, permutation []uint32) []uint32 {
	places := make([]uint32, len(permutation))
	for place := range cancel.Range(ctx, len(permutation)) {
		places[permutation[place]] = uint32(place)
	}
	return places
}
