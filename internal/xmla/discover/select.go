package discover

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// Select answers SELECT ... FROM $SYSTEM.x about one database.
func Select(ctx context.Context, db *Database, stmt *syntax.SystemSelect, params map[string]olap.Value) (*olap.Table, error) {
	open := func(context.Context, string) (*Database, error) { return db, nil }
	return (&Server{Catalogs: []string{db.Name}, Catalog: db.Name, Open: open}).Select(ctx, stmt, params)
}

// Select answers SELECT ... FROM $SYSTEM.x. Text is compared ignoring case.
func (s *Server) Select(ctx context.Context, stmt *syntax.SystemSelect, params map[string]olap.Value) (*olap.Table, error) {
	t, err := lookup(stmt.Table.Text)
	if err != nil {
		err.Span = stmt.Table.Span
		return nil, err
	}
	b := &binder{table: t, params: params, restrictions: Restrictions{}}
	keep := b.where(stmt.Where)
	order := b.order(stmt.OrderBy)
	picked, columns := b.columns(stmt.Columns)
	if b.err != nil {
		return nil, b.err
	}
	result, failed := Discover(ctx, s, t.name, b.restrictions)
	if failed != nil {
		return nil, failed
	}
	rows := kept(ctx, result.Rows, keep)
	if len(stmt.OrderBy) > 0 {
		var all [][]olap.Value
		for row := range rows {
			all = append(all, slices.Clone(row))
		}
		slices.SortStableFunc(all, order)
		rows = slices.Values(all)
	}
	table := &olap.Table{Columns: columns, Rows: project(rows, picked, stmt.Distinct, stmt.Top)}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return table, nil
}

// kept yields the rows that pass a test, until ctx ends.
func kept(ctx context.Context, rows iter.Seq[[]olap.Value], keep func([]olap.Value) bool) iter.Seq[[]olap.Value] {
	return func(yield func([]olap.Value) bool) {
		for row := range rows {
			if ctx.Err() != nil || keep(row) && !yield(row) {
				return
			}
		}
	}
}

// project copies some columns of the first top rows, or of all if top is nil.
func project(rows iter.Seq[[]olap.Value], picked []int, distinct bool, top *int) (projected [][]olap.Value) {
	seen := map[string]bool{}
	for row := range rows {
		if top != nil && len(projected) == *top {
			break
		}
		short := make([]olap.Value, len(picked))
		for i, column := range picked {
			short[i] = row[column]
		}
		if distinct {
			key := fmt.Sprintf("%q", short)
			if seen[key] {
				continue
			}
			seen[key] = true
		}
		projected = append(projected, short)
	}
	return projected
}

// binder resolves a statement's names. It keeps the first mistake and carries on.
type binder struct {
	table        *table
	params       map[string]olap.Value
	restrictions Restrictions // the conditions that can narrow the rows before they are made
	err          *olap.Error
}

func (b *binder) fail(at syntax.Node, err *olap.Error) {
	if b.err == nil {
		err.Span = at.Pos()
		b.err = err
	}
}

func (b *binder) column(e syntax.Expr) int {
	name, ok := e.(*syntax.Name)
	if !ok {
		b.fail(e, &olap.Error{Kind: olap.ErrSyntax, Message: "expected the name of a column"})
		return 0
	}
	text := name.Last().Text
	i := b.table.column(text)
	if i < 0 {
		b.fail(e, unknown(text, b.table.columnNames(), "%s has no column %s", b.table.name, text))
	}
	return max(i, 0)
}

func (b *binder) columns(list []syntax.Expr) (picked []int, columns []olap.Column) {
	add := func(i int, alias string) {
		c := b.table.columns[i]
		if alias == "" {
			alias = c.Name
		}
		picked = append(picked, i)
		columns = append(columns, olap.Column{Name: alias, Type: soap.TypeOf(c.Type)})
	}
	for _, e := range list {
		if alias, ok := e.(*syntax.Alias); ok {
			add(b.column(alias.X), alias.Name.Text)
		} else {
			add(b.column(e), "")
		}
	}
	if len(list) == 0 {
		for i := range b.table.columns {
			add(i, "")
		}
	}
	return picked, columns
}

func (b *binder) order(keys []syntax.OrderKey) func(x, y []olap.Value) int {
	columns := make([]int, len(keys))
	for i, key := range keys {
		columns[i] = b.column(key.Column)
	}
	return func(x, y []olap.Value) int {
		for i, column := range columns {
			if order := compare(x[column], y[column]); order != 0 && keys[i].Descending {
				return -order
			} else if order != 0 {
				return order
			}
		}
		return 0
	}
}
