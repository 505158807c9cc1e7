package process

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// joined is the tables of an origin, and which of their rows belong together.
type joined struct {
	*dimensionTable
	home   map[resolve.Column]int // the table of each column
	sheets []*sheet
	picked [][]uint32 // for each table joined so far, its row in each row of the result
	loose  []int      // the tables that some rows joined only by ignoring case and trailing blanks
}

// readTables reads those columns of some tables that the origin needs.
func (o *dimensionTable) readTables(ctx context.Context, tables []mapping.Table) (j *joined, err error) {
	j = &joined{dimensionTable: o, home: map[resolve.Column]int{}}
	needed := slices.Clone(o.columns)
	columns := make([][]resolve.Column, len(tables))
	for _, join := range o.Joins {
		needed = slices.Concat(needed, join.Via, join.Key)
	}
	for _, c := range needed {
		if _, seen := j.home[c]; !seen {
			if j.home[c], err = homeOf(ctx, c, tables); err != nil {
				return nil, err
			}
			columns[j.home[c]] = append(columns[j.home[c]], c)
		}
	}
	for i, t := range tables {
		s, err := o.readSheet(ctx, t, columns[i], o.BadRows, o.bad)
		if err != nil {
			return nil, err
		}
		j.sheets = append(j.sheets, s)
	}
	return j, nil
}

func homeOf(ctx context.Context, c resolve.Column, tables []mapping.Table) (int, error) {
	if !c.AnyTable {
		return c.Table, nil
	}
	for i, t := range tables {
		if columns, err := t.Source.Columns(ctx, t.Query().Table); err != nil || input.Has(columns, c.Name) {
			return i, err
		}
	}
	names := mapped(tables, func(t mapping.Table) string { return t.Spec.Name })
	return 0, fmt.Errorf("none of the tables %s has a column %q", strings.Join(names, ", "), c.Name)
}

func (j *joined) column(c resolve.Column) *spill.Column {
	s := j.sheets[j.home[c]]
	return s.rows[slices.Index(s.columns, c)]
}

// read returns the columns of all tables.
func (j *joined) read() spill.Rows {
	return slices.Concat(mapped(j.sheets, func(s *sheet) spill.Rows { return s.rows })...)
}

// rows returns the origin's rows. It uses up the sheets.
func (j *joined) rows(ctx context.Context) (spill.Rows, error) {
	kept, err := j.unique(ctx, j.sheets[0], j.Key)
	j.picked = [][]uint32{kept}
	for i := 0; err == nil && i < len(j.Joins); i++ {
		err = j.follow(ctx, i+1)
	}
	rows := make(spill.Rows, len(j.columns))
	for i := 0; err == nil && i < len(rows); i++ {
		rows[i], err = j.result(ctx, j.columns[i])
	}
	slices.DeleteFunc(j.read(), func(c *spill.Column) bool { return slices.Contains(rows, c) }).Drop()
	j.picked = nil
	return rows, err
}

// result returns a column of the joined rows. One that leads to another table is
// spelled as that table's key, so that a level made of it has one member for each.
func (j *joined) result(ctx context.Context, c resolve.Column) (*spill.Column, error) {
	own := j.picked[j.home[c]]
	for _, table := range j.loose {
		join := &j.Joins[table-1]
		part := indexOfColumn(join.Via, c)
		if part < 0 || j.home[join.Via[part]] != j.home[c] || indexOfColumn(j.Key, c) >= 0 {
			continue
		}
		both, err := spill.Rows{j.column(c), j.column(join.Key[part])}.Load(ctx)
		if err != nil {
			return nil, err
		}
		if both[0].Kind != both[1].Kind {
			continue
		}
		respelled := &rowset.Column{Kind: both[0].Kind}
		err = cancel.Chunks(ctx, len(own), func(from, to int) {
			for row := from; row < to; row++ {
				switch other := j.picked[table][row]; {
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
		return j.batch.pool.Keep(ctx, respelled)
	}
	return j.column(c).Pick(ctx, own)
}

// unique returns a table's rows but for those that repeat a key. A row that
// repeats all that is read of another changes nothing, and is no fault.
func (j *joined) unique(ctx context.Context, s *sheet, key []resolve.Column) (kept []uint32, err error) {
	keys, err := pick(s.rows, s.columns, key).Load(ctx)
	if err != nil {
		return nil, err
	}
	groups, err := keys.Group(ctx)
	if err != nil || len(groups.First) == len(groups.Of) {
		return groups.First, err
	}
	differs := make([]bool, len(groups.Of))
	for _, c := range s.rows {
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
	faulty := slices.DeleteFunc(rowset.Count(len(differs)), func(row uint32) bool { return !differs[row] })
	return groups.First, s.report(ctx, faulty, j.bad, func(i int) *badRow {
		cause := fmt.Errorf("%s is also the key of %s", spellKey(key, keys, int(faulty[i])), s.place(groups.First[groups.Of[faulty[i]]]))
		return &badRow{action: j.BadRows.DuplicateKey, setting: "duplicateKey", cause: cause}
	})
}

// follow joins one more table.
func (j *joined) follow(ctx context.Context, table int) error {
	join, s := &j.Joins[table-1], j.sheets[table]
	if slices.ContainsFunc(join.Via, func(c resolve.Column) bool { return j.home[c] >= table }) {
		return fmt.Errorf(`no table before %s has %s: say with "via" which columns lead to it`, join.Table.Name, spellColumns(join.Via))
	}
	if _, err := j.unique(ctx, s, join.Key); err != nil {
		return err
	}
	var via rowset.Rows
	for _, c := range join.Via {
		taken, err := spill.Rows{j.column(c)}.Take(ctx, j.picked[j.home[c]])
		if err != nil {
			return err
		}
		via = append(via, taken...)
	}
	matched, err := match(ctx, pick(s.rows, s.columns, join.Key), via)
	if err != nil {
		return err
	}
	found := matched.Found
	if len(matched.Loose) > 0 {
		j.loose = append(j.loose, table)
	}
	strays, rejected := unmatched(found), make([]bool, len(found))
	err = j.sheets[0].report(ctx, gathered(nil, j.picked[0], strays), j.bad, func(i int) *badRow {
		bad := strayKey(j.BadRows, join.Via, via, int(strays[i]), "table "+join.Table.Name+matched.Ambiguity(int(strays[i])))
		rejected[strays[i]] = bad.action == definition.Reject
		return bad
	})
	if err != nil {
		return err
	}
	kept := slices.DeleteFunc(rowset.Count(len(found)), func(row uint32) bool { return rejected[row] })
	j.picked = mapped(append(j.picked, found), func(picked []uint32) []uint32 { return gathered(nil, picked, kept) })
	return ctx.Err()
}
