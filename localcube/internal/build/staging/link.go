package staging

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

// Link leads from a key column of a group to a dimension table.
type Link struct {
	*resolve.Link
	Name   string // the dimension's
	Group  *Group
	Column int
	To     *Dimension

	StoredBridge *catalog.Bridge // nil without a bridge
	bridgeRows   spill.Rows      // once they are needed
	// Spellings is the keys of a dimension that the bridge's column of the facts leads to as
	// well, or nil. They say which spellings are one key, and which are several.
	Spellings rowset.Rows
}

// FactKey describes the link's column of the facts.
func (l *Link) FactKey() *mapping.Key { return &l.Group.Layout.Keys[l.Column] }

// Keys returns the keys of the link's column, by id. Its dictionary must be open, as it is in an assembled group.
func (l *Link) Keys() rowset.Rows { return l.Group.dictionaries[l.FactKey().Name].Keys() }

// BridgeColumns returns the columns of the bridge: those that the facts hold, then those that lead to a member.
func (l *Link) BridgeColumns() []resolve.Column { return slices.Concat(l.Bridge.Key, l.Bridge.Member) }

// BridgeRows returns the rows that were last set, or else the stored ones.
func (l *Link) BridgeRows() (spill.Rows, error) {
	if l.bridgeRows == nil {
		rows, err := l.Group.version.Pool.Open(l.StoredBridge.Input.Rows, len(l.BridgeColumns()))
		if err != nil {
			return nil, err
		}
		l.bridgeRows = rows
	}
	return l.bridgeRows, nil
}

// SetBridgeRows replaces the bridge's rows. With nil it frees their memory.
func (l *Link) SetBridgeRows(rows spill.Rows) {
	l.bridgeRows.Drop()
	l.bridgeRows = rows
}

// Targets returns the keys that the facts may hold, for a link to a table.
func (l *Link) Targets(ctx context.Context) (rowset.Rows, error) {
	if l.Bridge != nil {
		rows, err := l.BridgeRows()
		if err != nil {
			return nil, err
		}
		return rows[:len(l.Bridge.Key)].Load(ctx)
	}
	table, err := l.To.Open()
	if err != nil {
		return nil, err
	}
	return Pick(table.Rows, l.To.Needed, l.Key).Load(ctx)
}

// Seed gives the keys of the dimensions' tables their ids, in the order of
// their members, and returns those keys by key column.
func (g *Group) Seed(ctx context.Context) ([]rowset.Rows, error) {
	targets := make([]rowset.Rows, len(g.Layout.Keys))
	for _, l := range g.Links {
		if l.To.Rows != resolve.FromTable || targets[l.Column] != nil {
			continue
		}
		d, err := g.Dictionary(ctx, l.Column)
		if err != nil {
			return nil, err
		}
		bound, err := l.storedBinding()
		if err != nil {
			return nil, err
		}
		if len(bound) > 0 { // they all have their ids
			targets[l.Column] = d.Keys()
			continue
		}
		if targets[l.Column], err = l.Targets(ctx); err != nil {
			return nil, err
		}
		if err := d.seed(ctx, targets[l.Column]); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// storedBinding returns the row of each key id as it was last bound, if that still
// holds and covers all rows, and otherwise nil. It spares reading the dimension.
func (l *Link) storedBinding() ([]uint32, error) {
	stored := l.To.Stored
	ref, ok := stored.Bindings[l.FactKey().Name]
	if !ok || !l.FactKey().Checked() || l.To.Changed || l.Group.Rekeyed {
		return nil, nil
	}
	rows, err := catalog.ReadIndexes(l.Group.version.File, ref, stored.Rows)
	if err != nil {
		return nil, fmt.Errorf("dimension %s: %w", l.To.Name, err)
	}
	bound := 0
	seen := make([]bool, stored.Rows)
	for _, row := range rows {
		if row != olap.None && !seen[row] {
			seen[row] = true
			bound++
		}
	}
	d := l.Group.dictionaries[l.FactKey().Name]
	if bound != stored.Rows || len(rows) > d.Len() {
		return nil, nil
	}
	rows = append(rows, slices.Repeat([]uint32{olap.None}, d.Len()-len(rows))...)
	for alias, of := range d.aliases { // some may be new
		if of != olap.None {
			rows[alias] = rows[of]
		}
	}
	return rows, nil
}

// Binding is [Link.RowsOf] for all of [Link.Keys].
func (l *Link) Binding(ctx context.Context) ([]uint32, error) {
	if rows, err := l.storedBinding(); rows != nil || err != nil {
		return rows, err
	}
	return l.RowsOf(ctx, l.Keys())
}

// RowsOf returns the dimension's row for each of some keys, or olap.None.
func (l *Link) RowsOf(ctx context.Context, keys rowset.Rows) ([]uint32, error) {
	if l.To.Rows != resolve.FromFacts {
		join, err := l.Join(ctx, keys)
		if err != nil {
			return nil, err
		}
		return join.Found, nil
	}
	table, err := l.To.Open()
	if err != nil {
		return nil, err
	}
	rows, err := Pick(table.Rows, l.To.Needed, l.FactKey().Columns).Load(ctx)
	if err != nil {
		return nil, err
	}
	return rows.LookUp(ctx, keys)
}

// Join leads some keys to the rows of a table or a calendar.
func (l *Link) Join(ctx context.Context, keys rowset.Rows) (*rowset.Join, error) {
	table, err := l.To.Open()
	if err != nil {
		return nil, err
	}
	own := table.Rows[:1]
	if l.To.Rows != resolve.Calendar {
		own = Pick(table.Rows, l.To.Needed, l.Key)
	}
	loaded, err := own.Load(ctx)
	if err != nil {
		return nil, err
	}
	return loaded.Join(ctx, keys)
}

// Describe returns the top of the dimension down to a level, with a row for each of some
// keys, and which of them have a member at all. It needs no rows that follow from facts.
func (l *Link) Describe(ctx context.Context, level *resolve.LevelRef, keys rowset.Rows) (top *members.Table, known []bool, err error) {
	d := l.To
	known = make([]bool, keys.Len())
	if d.Rows != resolve.FromTable {
		for row := range known {
			known[row] = d.Rows == resolve.FromFacts || !keys.HasNull(row)
		}
		if d.Rows == resolve.Calendar {
			top = members.Calendar(d.DimensionTable, d.version.Model.Dialect, keys[0])
		} else {
			top = d.TableOf(spill.InMemory(l.Padded(keys)))
		}
		return top.Top(level.Hierarchy, level.Depth), known, nil
	}
	found, err := l.RowsOf(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	for i, row := range found {
		known[i] = row != olap.None
	}
	top = d.TableOf(d.rows).Top(level.Hierarchy, level.Depth)
	rows, err := top.Rows.Take(ctx, found)
	if err != nil {
		return nil, nil, err
	}
	top.Rows = spill.InMemory(rows)
	return top, known, nil
}

// Padded makes rows of a dimension from its facts' keys, with nulls in the columns that coarse facts lack.
func (l *Link) Padded(keys rowset.Rows) rowset.Rows {
	rows := make(rowset.Rows, len(l.To.Needed))
	for i, c := range l.To.Needed {
		if at := IndexOfColumn(l.FactKey().Columns, c); at >= 0 {
			rows[i] = keys[at]
		} else {
			rows[i] = (&rowset.Column{}).Take(slices.Repeat([]uint32{olap.None}, keys.Len()))
		}
	}
	return rows
}
