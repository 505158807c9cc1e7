package process

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// link leads from a key column of a group to an origin.
type link struct {
	*resolve.Link
	group  *group
	column int
	origin *dimensionTable
	name   string // the dimension's

	bridge *catalog.Bridge // or nil
	pairs  spill.Rows      // the bridge's rows, once they are needed
	// spellings is the keys of a dimension that the bridge's column of the facts leads to as well, or nil.
	spellings rowset.Rows
}

func (l *link) key() *mapping.Key { return &l.group.layout.Keys[l.column] }

// targets returns the keys that the facts may hold, for a link to a table.
func (l *link) targets(ctx context.Context) (rowset.Rows, error) {
	if l.Bridge != nil {
		rows, err := l.bridgeRows()
		if err != nil {
			return nil, err
		}
		return rows[:len(l.Bridge.Key)].Load(ctx)
	}
	table, err := l.origin.table()
	if err != nil {
		return nil, err
	}
	return pick(table.Rows, l.origin.columns, l.Key).Load(ctx)
}

// stored returns the row of each key id as it was last bound, if that still
// holds and covers all rows, and otherwise nil. It spares reading the dimension.
func (l *link) stored(ids int) ([]uint32, error) {
	o := l.origin
	ref, ok := o.stored.Bindings[l.key().Name]
	if !ok || !l.key().Checked() || o.reread || l.group.rekeyed {
		return nil, nil
	}
	rows, err := catalog.ReadIndexes(l.group.batch.store, ref, o.stored.Rows)
	if err != nil {
		return nil, fmt.Errorf("dimension %s: %w", o.Name, err)
	}
	bound, seen := 0, make([]bool, o.stored.Rows)
	for _, row := range rows {
		if row != olap.None && !seen[row] {
			seen[row] = true
			bound++
		}
	}
	if bound != o.stored.Rows || len(rows) > ids {
		return nil, nil
	}
	rows = append(rows, slices.Repeat([]uint32{olap.None}, ids-len(rows))...)
	for alias, of := range l.group.spaces[l.key().Name].aliases { // some may be new
		if of != olap.None {
			rows[alias] = rows[of]
		}
	}
	return rows, nil
}

// binding is [link.rowsOf] for all keys of the link's column.
func (l *link) binding(ctx context.Context, keys rowset.Rows) ([]uint32, error) {
	if rows, err := l.stored(keys.Len()); rows != nil || err != nil {
		return rows, err
	}
	return l.rowsOf(ctx, keys)
}

// rowsOf returns the origin's row for each of some keys, or olap.None.
func (l *link) rowsOf(ctx context.Context, keys rowset.Rows) ([]uint32, error) {
	if l.origin.Rows != resolve.FromFacts {
		join, err := l.join(ctx, keys)
		if err != nil {
			return nil, err
		}
		return join.Found, nil
	}
	table, err := l.origin.table()
	if err != nil {
		return nil, err
	}
	rows, err := pick(table.Rows, l.origin.columns, l.key().Columns).Load(ctx)
	if err != nil {
		return nil, err
	}
	return rows.LookUp(ctx, keys)
}

// join leads some keys to the rows of a table or a calendar.
func (l *link) join(ctx context.Context, keys rowset.Rows) (*rowset.Join, error) {
	table, err := l.origin.table()
	if err != nil {
		return nil, err
	}
	if l.origin.Rows == resolve.Calendar {
		return match(ctx, table.Rows[:1], keys)
	}
	return match(ctx, pick(table.Rows, l.origin.columns, l.Key), keys)
}

// describe returns the top of the origin down to a level, with a row for each of some
// keys, and which of them have a member at all. It needs no rows that follow from facts.
func (l *link) describe(ctx context.Context, level *resolve.LevelRef, keys rowset.Rows) (top *members.Table, known []bool, err error) {
	o, dialect := l.origin, l.group.batch.model.Dialect
	switch o.Rows {
	case resolve.Calendar:
		known = make([]bool, keys.Len())
		for row := range known {
			known[row] = !keys.HasNull(row)
		}
		return members.Calendar(o.DimensionTable, dialect, keys[0]).Top(level.Hierarchy, level.Depth), known, nil
	case resolve.FromFacts:
		return members.NewTable(o.DimensionTable, dialect, spill.InMemory(l.padded(keys))).Top(level.Hierarchy,
			level.Depth), slices.Repeat([]bool{true}, keys.Len()), nil
	default:
	}
	found, err := l.rowsOf(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	top = members.NewTable(o.DimensionTable, dialect, o.rows).Top(level.Hierarchy, level.Depth)
	rows, err := top.Rows.Take(ctx, found)
	top.Rows = spill.InMemory(rows)
	return top, mapped(found, func(row uint32) bool { return row != olap.None }), err
}

// padded makes rows of an origin from its facts' keys, with nulls in the columns that coarse facts lack.
func (l *link) padded(keys rowset.Rows) rowset.Rows {
	return mapped(l.origin.columns, func(c resolve.Column) *rowset.Column {
		if i := indexOfColumn(l.key().Columns, c); i >= 0 {
			return keys[i]
		}
		return (&rowset.Column{}).Take(slices.Repeat([]uint32{olap.None}, keys.Len()))
	})
}

// checkGrain refuses coarse facts whose key does not tell the members of their levels apart.
func (l *link) checkGrain(ctx context.Context, trees *members.Trees) error {
	if !l.Coarse || l.origin.Rows != resolve.FromTable {
		return nil
	}
	keys, err := pick(trees.Table.Rows, l.origin.columns, l.Key).Load(ctx)
	if err != nil {
		return err
	}
	first, err := keys.LookUp(ctx, keys)
	if err != nil {
		return err
	}
	for h, levels := range trees.Hierarchies {
		for depth, level := range levels {
			if spec := l.origin.Hierarchies[h]; spec.Parent != nil || !l.group.batch.model.Reaches(l.Link, h, depth) {
				continue
			}
			for row, other := range first {
				if level.Of[row] != level.Of[other] {
					return fmt.Errorf(`%s stands for several members of level %s, so the facts of %s need more columns under "via"`,
						spellKey(l.Key, keys, row), l.origin.Hierarchies[h].Levels[depth].Name, l.group.Name)
				}
			}
		}
	}
	return nil
}
