package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// snowflake is the tables of a dimension, and which of their rows belong together.
type snowflake struct {
	dimension *staging.Dimension
	pool      *spill.Pool
	tables    []*table
	tableOf   map[resolve.Column]int
	picked    [][]uint32 // for each table joined so far, its row in each row of the result
	loose     []int      // the tables that some rows joined only by ignoring case and trailing blanks
}

// readSnowflake reads those columns of a dimension's open tables that it needs.
func (l *Loader) readSnowflake(ctx context.Context, d *staging.Dimension, opened []mapping.Table) (*snowflake, error) {
	s := &snowflake{dimension: d, pool: l.Version.Pool, tableOf: map[resolve.Column]int{}}
	needed := slices.Clone(d.Needed)
	for _, join := range d.Joins {
		needed = slices.Concat(needed, join.Via, join.Key)
	}
	columns := make([][]resolve.Column, len(opened))
	for _, c := range needed {
		if _, seen := s.tableOf[c]; seen {
			continue
		}
		at, err := findColumn(ctx, c, opened)
		if err != nil {
			return nil, err
		}
		s.tableOf[c] = at
		columns[at] = append(columns[at], c)
	}
	for i, from := range opened {
		t, err := l.readTable(ctx, d, from, columns[i], badRows{d.Title(), d.BadRows})
		if err != nil {
			return nil, err
		}
		s.tables = append(s.tables, t)
	}
	return s, nil
}

// findColumn returns which of some tables has a column.
func findColumn(ctx context.Context, c resolve.Column, tables []mapping.Table) (int, error) {
	if !c.AnyTable {
		return c.Table, nil
	}
	var names []string
	for i, t := range tables {
		if columns, err := t.Source.Columns(ctx, t.Query().Table); err != nil || input.Has(columns, c.Name) {
			return i, err
		}
		names = append(names, t.Spec.Name)
	}
	return 0, fmt.Errorf("none of the tables %s has a column %q", strings.Join(names, ", "), c.Name)
}

func (s *snowflake) column(c resolve.Column) *spill.Column {
	t := s.tables[s.tableOf[c]]
	return t.rows[slices.Index(t.columns, c)]
}

// allColumns returns the columns of all tables.
func (s *snowflake) allColumns() (all spill.Rows) {
	for _, t := range s.tables {
		all = append(all, t.rows...)
	}
	return all
}

func (s *snowflake) fingerprints() (all []string) {
	for _, t := range s.tables {
		all = append(all, t.fingerprint)
	}
	return all
}

// join returns the dimension's rows. It uses up the tables.
func (s *snowflake) join(ctx context.Context) (spill.Rows, error) {
	d := s.dimension
	rows := make(spill.Rows, len(d.Needed))
	defer func() {
		slices.DeleteFunc(s.allColumns(), func(c *spill.Column) bool { return slices.Contains(rows, c) }).Drop()
		s.picked = nil
	}()
	kept, err := s.unique(ctx, s.tables[0], d.Key)
	if err != nil {
		return nil, err
	}
	s.picked = [][]uint32{kept}
	for i := range d.Joins {
		if err := s.joinTable(ctx, i+1); err != nil {
			return nil, err
		}
	}
	for i, c := range d.Needed {
		if rows[i], err = s.result(ctx, c); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// result returns a column of the joined rows. One that leads to another table is
// spelled as that table's key, so that a level made of it has one member for each.
func (s *snowflake) result(ctx context.Context, c resolve.Column) (*spill.Column, error) {
	own := s.picked[s.tableOf[c]]
	for _, at := range s.loose {
		join := &s.dimension.Joins[at-1]
		via := staging.IndexOfColumn(join.Via, c)
		if via < 0 || s.tableOf[join.Via[via]] != s.tableOf[c] || staging.IndexOfColumn(s.dimension.Key, c) >= 0 {
			continue
		}
		both, err := spill.Rows{s.column(c), s.column(join.Key[via])}.Load(ctx)
		if err != nil {
			return nil, err
		}
		if both[0].Kind != both[1].Kind {
			continue
		}
		respelled := &rowset.Column{Kind: both[0].Kind}
		err = cancel.Chunks(ctx, len(own), func(from, to int) {
			for row := from; row < to; row++ {
				switch other := s.picked[at][row]; {
				case other != olap.None:
					respelled.Add(both[1], int(other))
				case own[row] != olap.None:
					respelled.Add(both[0], int(own[row]))
				default:
					respelled.AddNull()
				}
			}
		})
		if err != nil {
			return nil, err
		}
		return s.pool.Keep(ctx, respelled)
	}
	return s.column(c).Pick(ctx, own)
}

// unique returns a table's rows but for those that repeat a key. A row that
// repeats all that is read of another changes nothing, and is not a bad row.
func (s *snowflake) unique(ctx context.Context, t *table, key []resolve.Column) (kept []uint32, err error) {
	keys, err := t.pick(ctx, key)
	if err != nil {
		return nil, err
	}
	groups, err := keys.Group(ctx)
	if err != nil || len(groups.First) == len(groups.Of) {
		return groups.First, err
	}
	differs := make([]bool, len(groups.Of))
	for _, c := range t.rows {
		values, err := c.Load(ctx)
		if err != nil {
			return nil, err
		}
		err = cancel.Chunks(ctx, c.Len, func(from, to int) {
			for row := from; row < to; row++ {
				differs[row] = differs[row] || values.Compare(row, int(groups.First[groups.Of[row]])) != 0
			}
		})
		if err != nil {
			return nil, err
		}
	}
	bad := slices.DeleteFunc(vector.Sequence(0, len(differs)), func(row uint32) bool { return !differs[row] })
	return groups.First, t.rejectRows(ctx, bad, func(i int) *report.BadRow {
		cause := fmt.Errorf("%s is also the key of %s", report.Key(key, keys, int(bad[i])), t.place(groups.First[groups.Of[bad[i]]]))
		return &report.BadRow{Action: s.dimension.BadRows.DuplicateKey, Setting: "duplicateKey", Cause: cause}
	})
}

// joinTable joins one more table to those before it.
func (s *snowflake) joinTable(ctx context.Context, at int) error {
	join := &s.dimension.Joins[at-1]
	if slices.ContainsFunc(join.Via, func(c resolve.Column) bool { return s.tableOf[c] >= at }) {
		return fmt.Errorf(`no table before %s has %s: say with "via" which columns lead to it`, join.Table.Name, report.Columns(join.Via))
	}
	if _, err := s.unique(ctx, s.tables[at], join.Key); err != nil {
		return err
	}
	var via rowset.Rows
	for _, c := range join.Via {
		taken, err := spill.Rows{s.column(c)}.Take(ctx, s.picked[s.tableOf[c]])
		if err != nil {
			return err
		}
		via = append(via, taken...)
	}
	keys, err := s.tables[at].pick(ctx, join.Key)
	if err != nil {
		return err
	}
	matched, err := keys.Join(ctx, via)
	if err != nil {
		return err
	}
	if len(matched.Loose) > 0 {
		s.loose = append(s.loose, at)
	}
	unknown := unmatched(matched.Found)
	rejected := make([]bool, len(matched.Found))
	err = s.tables[0].rejectRows(ctx, vector.Gather(s.picked[0], unknown), func(i int) *report.BadRow {
		row := int(unknown[i])
		bad := report.UnknownKey(s.dimension.BadRows, join.Via, via, row, "table "+join.Table.Name+matched.Ambiguity(row))
		rejected[row] = bad.Action == definition.Reject
		return bad
	})
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(vector.Sequence(0, len(rejected)), func(row uint32) bool { return rejected[row] })
	s.picked = append(s.picked, matched.Found)
	for i, picked := range s.picked {
		s.picked[i] = vector.Gather(picked, kept)
	}
	return ctx.Err()
}
