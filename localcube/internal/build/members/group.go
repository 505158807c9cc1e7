package members

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// grouping is the members of a level before they are in order.
type grouping struct {
	of    []uint32 // each row's member
	rows  []uint32 // each member's row
	order order
}

// under sorts the members by their parents, of which there are count, and siblings by their order.
func (g *grouping) under(ctx context.Context, parents []uint32, count int) ([]uint32, error) {
	keys := [][]uint32{parents}
	greatest := []uint32{greatestOf(count)}
	for _, r := range g.order {
		keys = append(keys, vector.Gather(r.of, g.rows))
		greatest = append(greatest, greatestOf(r.count))
		if r.count == len(r.of) { // it leaves no ties
			break
		}
	}
	return rollup.Order(ctx, keys, greatest)
}

// greatestOf returns the last of some ids, which count from 0.
func greatestOf(count int) uint32 { return uint32(max(count-1, 0)) }

// group finds the distinct keys under each member above. Of a member's rows,
// the least describes it, so that the order of the source does not matter.
func (trees *Trees) group(ctx context.Context, spec *resolve.Level, above []uint32) (*grouping, error) {
	t := trees.Table
	a := &t.Dimension.Attributes[spec.Attribute]
	order, err := t.order(ctx, slices.Concat(a.Sort, a.Key))
	if err != nil {
		return nil, err
	}
	key, err := t.order(ctx, a.Key)
	if err != nil {
		return nil, err
	}
	groups, err := distinctUnder(ctx, key, above)
	if err != nil {
		return nil, err
	}
	g := &grouping{of: groups.Of, rows: groups.First, order: order}
	if len(g.rows) == len(g.of) {
		return g, nil
	}
	if err := trees.warnOfNames(ctx, spec, g); err != nil {
		return nil, err
	}
	beaten := make([]bool, len(g.of))
	if err := g.choose(ctx, beaten, order.compare); err != nil {
		return nil, err
	}
	for _, name := range details(a, spec) {
		c, err := t.column(name).Load(ctx)
		if err != nil {
			return nil, err
		}
		if err := g.choose(ctx, beaten, c.Compare); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// choose gives each member the least of its rows that are not beaten yet, and marks the greater ones.
func (g *grouping) choose(ctx context.Context, beaten []bool, compare func(a, b int) int) error {
	differ := false
	err := cancel.Chunks(ctx, len(g.of), func(from, to int) {
		for row := from; row < to; row++ {
			if beaten[row] {
				continue
			}
			chosen := &g.rows[g.of[row]]
			by := compare(row, int(*chosen))
			differ = differ || by != 0
			if by < 0 {
				*chosen = uint32(row)
			}
		}
	})
	if err != nil || !differ {
		return err
	}
	return cancel.Chunks(ctx, len(g.of), func(from, to int) {
		for row := from; row < to; row++ {
			beaten[row] = beaten[row] || compare(row, int(g.rows[g.of[row]])) > 0
		}
	})
}

// warnOfNames tells of the first key that has two names.
func (trees *Trees) warnOfNames(ctx context.Context, spec *resolve.Level, g *grouping) error {
	t := trees.Table
	a := &t.Dimension.Attributes[spec.Attribute]
	if slices.Contains(a.Key, nameColumn(a)) {
		return nil
	}
	names, err := t.Names(ctx, spec.Attribute)
	if err != nil {
		return err
	}
	warned := false
	return each(ctx, len(g.of), func(row int) error {
		first := int(g.rows[g.of[row]])
		if warned || names.column.Compare(row, first) == 0 {
			return nil
		}
		warned = true
		key, err := t.Select(a.Key...).Take(ctx, []uint32{uint32(row)})
		if err != nil {
			return err
		}
		trees.Warnings = append(trees.Warnings,
			fmt.Sprintf("dimension %s, level %s: the key %s has the names %q and %q; one of them is used",
				t.Dimension.Name, spec.Name, key.Describe(0), names.Of(first), names.Of(row)))
		return nil
	})
}

// distinctUnder numbers the distinct keys under each member above, in order of
// appearance. A key of one column needs no hashing if each value has one parent.
func distinctUnder(ctx context.Context, key order, above []uint32) (rowset.Groups, error) {
	if len(key) == 1 {
		byRank := slices.Repeat([]uint32{olap.None}, key[0].count)
		g := rowset.Groups{Of: make([]uint32, 0, len(above)), First: make([]uint32, 0, key[0].count)}
		for row := range above {
			member := &byRank[key[0].of[row]]
			if *member == olap.None {
				*member = uint32(len(g.First))
				g.First = append(g.First, uint32(row))
			} else if above[g.First[*member]] != above[row] {
				break
			}
			g.Of = append(g.Of, *member)
		}
		if len(g.Of) == len(above) {
			return g, nil
		}
	}
	return rowset.GroupBy(ctx, len(above), func(row int) uint64 {
		hash := vector.Mix(0, uint64(above[row]))
		for _, r := range key {
			hash = vector.Mix(hash, uint64(r.of[row]))
		}
		return hash
	}, func(a, b int) bool { return above[a] == above[b] && key.compare(a, b) == 0 })
}

// details returns the columns that describe a level's members, beyond their key and order.
func details(a *resolve.Attribute, spec *resolve.Level) []resolve.Column {
	columns := []resolve.Column{a.Label, a.Captions, a.Operator, spec.Hide}
	for _, p := range a.Properties {
		columns = append(columns, p.Column)
	}
	return slices.DeleteFunc(columns, func(c resolve.Column) bool {
		return c.IsZero() || slices.Contains(a.Key, c) || slices.Contains(a.Sort, c)
	})
}
