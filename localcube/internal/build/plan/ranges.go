package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// keyRange is the keys from one up to, but without, another.
type keyRange struct{ from, to int64 }

// keyRanges is the base partitions that a database can pick by comparing one column.
type keyRanges struct {
	column string
	kind   rowset.Kind
	of     map[string]keyRange
}

func (k *keyRanges) has(base string) bool {
	_, ok := k.of[base]
	return ok
}

func (k *keyRanges) bound(op input.Op, key int64) input.Bound {
	return input.Bound{Column: k.column, Op: op, Value: k.kind.Value(key)}
}

func (k *keyRanges) within(base string) []input.Bound {
	return []input.Bound{k.bound(input.AtLeast, k.of[base].from), k.bound(input.Less, k.of[base].to)}
}

// filters returns those that admit the rows of some base partitions, or nil if it takes all rows to find them.
func (k *keyRanges) filters(bases []string) (filters [][]input.Bound) {
	for _, base := range bases {
		if !k.has(base) {
			return nil
		}
		filters = append(filters, k.within(base))
	}
	return filters
}

// outside returns filters that admit, between them, every row but those of some base partitions.
func (k *keyRanges) outside(bases []string) [][]input.Bound {
	if len(bases) == 0 {
		return [][]input.Bound{nil}
	}
	var ranges []keyRange
	for _, base := range bases {
		ranges = append(ranges, k.of[base])
	}
	slices.SortFunc(ranges, func(a, b keyRange) int { return cmp.Compare(a.from, b.from) })
	filters := [][]input.Bound{{{Column: k.column, Op: input.IsNull}}, {k.bound(input.Less, ranges[0].from)}}
	for i, r := range ranges {
		if i == len(ranges)-1 {
			filters = append(filters, []input.Bound{k.bound(input.AtLeast, r.to)})
		} else if r.to < ranges[i+1].from {
			filters = append(filters, []input.Bound{k.bound(input.AtLeast, r.to), k.bound(input.Less, ranges[i+1].from)})
		}
	}
	return filters
}

// findKeyRanges finds the base partitions whose keys are a run of whole numbers or of
// days, such that a row of the source is in the run exactly if it belongs to the partition.
func findKeyRanges(ctx context.Context, g *staging.Group, s *factSource) (*keyRanges, error) {
	if s.base != "" || s.Source.DB() == nil {
		return &keyRanges{}, nil
	}
	if _, err := g.Seed(ctx); err != nil { // a partition may have gained keys
		return nil, err
	}
	l := g.ByLink()
	dictionary, err := g.Dictionary(ctx, l.Column)
	if err != nil {
		return nil, err
	}
	keys := dictionary.Keys()[0]
	k := &keyRanges{column: s.Field(l.FactKey().Columns[0], input.Any).Column, kind: keys.Kind}
	step := int64(1)
	if keys.Type == olap.Date {
		step = typing.Day
	}
	oneColumn := len(dictionary.Keys()) == 1 && k.column != ""
	discrete := keys.Type == olap.Integer || keys.Type == olap.Date && l.To.Rows != resolve.FromFacts
	if !oneColumn || !discrete || slices.ContainsFunc(keys.Ints, func(key int64) bool { return key%step != 0 || key+step < key }) {
		return k, nil
	}
	k.of, err = keyRuns(ctx, g, keys, step)
	return k, err
}

// keyRuns returns the range of each base partition whose keys, some step apart, no other's come between.
func keyRuns(ctx context.Context, g *staging.Group, keys *rowset.Column, step int64) (map[string]keyRange, error) {
	partitioner, err := g.NewPartitioner(ctx)
	if err != nil {
		return nil, err
	}
	ids := slices.DeleteFunc(vector.Sequence(0, keys.Len()), func(id uint32) bool { return keys.IsNull(int(id)) })
	if err := cancel.Sort(ctx, ids, func(a, b uint32) int { return keys.Compare(int(a), int(b)) }); err != nil {
		return nil, err
	}
	gapsAreUnknown := g.BadRows.UnknownKey == definition.Unknown // the rows between two keys belong to Unknown
	runs := map[string]keyRange{}
	broken := map[string]bool{members.UnknownName: true}
	err = cancel.Chunks(ctx, len(ids), func(from, to int) {
		for i := from; i < to; i++ {
			base := partitioner.BaseOf(ids[i])
			key := keys.Ints[ids[i]]
			r, seen := runs[base]
			if !seen {
				r.from = key
			} else if partitioner.BaseOf(ids[i-1]) != base || r.to != key && gapsAreUnknown {
				broken[base] = true
			}
			runs[base] = keyRange{r.from, key + step}
		}
	})
	if err != nil {
		return nil, err
	}
	// A short week may go on in a year that has no keys yet.
	d := partitioner.Link.To
	weeks := d.Rows == resolve.Calendar && d.Attributes[d.Hierarchies[g.By.Hierarchy].Levels[g.By.Depth].Attribute].Period == olap.Weeks
	maps.DeleteFunc(runs, func(base string, r keyRange) bool { return broken[base] || weeks && r.to-r.from < 7*step })
	return runs, nil
}
