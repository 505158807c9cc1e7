package process

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// keyRange is the keys from one up to, but without, another.
type keyRange struct{ from, to int64 }

// keyRanges is the parts that a database can pick by comparing one column.
type keyRanges struct {
	column string
	kind   rowset.Kind
	of     map[string]keyRange
}

func (k *keyRanges) bound(op input.Op, key int64) input.Bound {
	return input.Bound{Column: k.column, Op: op, Value: k.kind.Value(key)}
}

func (k *keyRanges) within(part string) []input.Bound {
	return []input.Bound{k.bound(input.AtLeast, k.of[part].from), k.bound(input.Less, k.of[part].to)}
}

// outside returns filters that admit, between them, every row but those of some parts.
func (k *keyRanges) outside(parts []string) [][]input.Bound {
	if len(parts) == 0 {
		return [][]input.Bound{nil}
	}
	ranges := mapped(parts, func(part string) keyRange { return k.of[part] })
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

// keyRanges finds the parts whose keys are a run of whole numbers or of days,
// such that a row is in the run exactly if it belongs to the part.
func (g *group) keyRanges(ctx context.Context, f *feed) (*keyRanges, error) {
	k := &keyRanges{of: map[string]keyRange{}}
	if f.part != "" || f.table.Source.DB() == nil {
		return k, nil
	}
	if _, err := g.seed(ctx); err != nil { // a part may have gained keys
		return nil, err
	}
	l := g.byLink()
	space, err := g.space(ctx, l.column)
	if err != nil {
		return nil, err
	}
	keys, step := space.rows()[0], int64(1)
	k.column = f.table.Field(l.key().Columns[0], input.Any).Column
	k.kind = keys.Kind
	if keys.Type == olap.Date {
		step = typing.Day
	}
	if len(space.rows()) > 1 || k.column == "" ||
		keys.Type != olap.Integer && (keys.Type != olap.Date || l.origin.Rows == resolve.FromFacts) ||
		slices.ContainsFunc(keys.Ints, func(key int64) bool { return key%step != 0 || key+step < key }) {
		return k, nil
	}
	d, err := g.newDivider(ctx)
	if err != nil {
		return nil, err
	}
	k.of, err = g.runs(ctx, d, keys, step)
	return k, err
}

// runs returns the range of each part whose keys, some step apart, no other part's come between.
func (g *group) runs(ctx context.Context, d *divider, keys *rowset.Column, step int64) (map[string]keyRange, error) {
	ids := slices.DeleteFunc(rowset.Count(keys.Len()), func(id uint32) bool { return keys.IsNull(int(id)) })
	if err := cancel.Sort(ctx, ids, func(a, b uint32) int { return keys.Compare(int(a), int(b)) }); err != nil {
		return nil, err
	}
	o := d.link.origin
	weeks := o.Rows == resolve.Calendar && o.Attributes[o.Hierarchies[g.By.Hierarchy].Levels[g.By.Depth].Attribute].Period == olap.Weeks
	runs := map[string]keyRange{}
	broken := map[string]bool{members.UnknownName: true}
	err := cancel.Chunks(ctx, len(ids), func(from, to int) {
		for i := from; i < to; i++ {
			id := ids[i]
			part, key := d.names[d.of[id]], keys.Ints[id]
			r, seen := runs[part]
			if !seen {
				r.from = key
			} else if d.of[ids[i-1]] != d.of[id] || r.to != key && g.BadRows.UnknownKey == definition.Unknown { // a gap's rows are Unknown's
				broken[part] = true
			}
			runs[part] = keyRange{r.from, key + step}
		}
	})
	if err != nil {
		return nil, err
	}
	// A short week may go on in a year that has no keys yet.
	maps.DeleteFunc(runs, func(part string, r keyRange) bool { return broken[part] || weeks && r.to-r.from < 7*step })
	return runs, nil
}

// rangesOf returns filters that admit the rows of some parts, or nil if it takes all rows to find them.
func (g *group) rangesOf(ctx context.Context, f *feed, parts []string) (filters [][]input.Bound, err error) {
	k, err := g.keyRanges(ctx, f)
	if err != nil {
		return nil, err
	}
	for _, part := range parts {
		if _, ok := k.of[part]; !ok {
			return nil, nil
		}
		filters = append(filters, k.within(part))
	}
	return filters, nil
}
