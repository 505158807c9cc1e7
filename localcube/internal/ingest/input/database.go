package input

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// database is the catalog of anything that speaks SQL.
type database struct{ *sqldb.DB }

// ReadAt makes a database read through a snapshot: see [sqldb.DB.ReadAt].
func (s *Source) ReadAt(snapshot *sqldb.Snapshot) {
	if d, ok := s.catalog.(*database); ok {
		d.ReadAt(snapshot)
	}
}

// HasSnapshots reports whether the queries of one [sqldb.Snapshot] see one state of the source.
func (s *Source) HasSnapshots() bool {
	d, ok := s.catalog.(*database)
	return ok && d.HasSnapshots()
}

func (d *database) names(ctx context.Context) ([]string, error) { return d.Tables(ctx) }

func (d *database) relation(ctx context.Context, name string, _ *settings) (relation, error) {
	names, listErr := d.names(ctx)
	found, err := findTable(name, names, d.Name())
	if err == nil {
		return d.open(ctx, d.Dialect.Quote(found), found)
	}
	if name == "" {
		return nil, cmp.Or(listErr, err)
	}
	// It may lie in another schema, or the database may not list its tables.
	parts := strings.Split(name, ".")
	own := parts[len(parts)-1]
	for i, part := range parts {
		parts[i] = d.Dialect.Quote(part)
	}
	t, openErr := d.open(ctx, strings.Join(parts, "."), own)
	if openErr != nil && len(parts) == 1 && listErr == nil {
		return nil, err
	}
	return t, openErr
}

// open describes a table or a query in parentheses.
func (d *database) open(ctx context.Context, from, name string) (*sqlTable, error) {
	t := &sqlTable{database: d, from: from, name: name, alias: name}
	types, err := t.columnTypes(ctx, "*")
	for _, c := range types {
		t.header = append(t.header, sqldb.Declared(d.Dialect, c))
		t.kinds = append(t.kinds, sqldb.KindOf(d.Dialect, c))
	}
	return t, err
}

// sqlTable is a relation that works out expressions and conditions itself.
type sqlTable struct {
	*database
	from        string
	name, alias string
	header      []source.Column
	kinds       []sqldb.Kind // of the header's columns

	dates           sync.Map // from a pick to its *sqldb.DateColumn
	hasDateFunction atomic.Bool
}

func (t *sqlTable) columns() []source.Column { return t.header }

func (t *sqlTable) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.name, t.database.Explain(err))
}

func (t *sqlTable) source() string { return "FROM " + t.from + " " + t.Dialect.Quote(t.alias) }

// describe returns the columns that an item of a select list gives.
func (t *sqlTable) describe(ctx context.Context, item string) ([]source.Column, error) {
	types, err := t.columnTypes(ctx, item)
	columns := make([]source.Column, len(types))
	for i, c := range types {
		columns[i] = sqldb.Declared(t.Dialect, c)
	}
	return columns, err
}

func (t *sqlTable) columnTypes(ctx context.Context, item string) ([]*sql.ColumnType, error) {
	types, err := t.ColumnTypes(ctx, t.Dialect.Select([]string{item}, t.source()+" WHERE 1 = 0", 0))
	return types, t.fail(err)
}

func (t *sqlTable) expression(p pick) string {
	if p.isExpression() {
		return t.Dialect.Embed(p.sql)
	}
	return t.Dialect.Quote(t.alias) + "." + t.Dialect.Quote(t.header[p.column].Name)
}

// rest writes the FROM and WHERE of a query.
func (t *sqlTable) rest(q *Query, more ...string) (string, error) {
	conditions := slices.Clone(more)
	if q.Where != "" {
		conditions = append(conditions, t.Dialect.Embed(q.Where))
	}
	for _, b := range q.Bounds {
		column, ok := findName(b.Column, namesOf(t.header))
		if !ok {
			return "", notFound("table "+t.name, "column", b.Column, namesOf(t.header))
		}
		conditions = append(conditions, t.condition(column, b))
	}
	if len(conditions) == 0 {
		return t.source(), nil
	}
	return t.source() + " WHERE " + strings.Join(conditions, " AND "), nil
}

// condition writes a bound on a column.
func (t *sqlTable) condition(column int, b Bound) string {
	p := pick{column: column}
	of := b.Value.Type()
	if b.Op == IsNull {
		if date := t.comparableDate(p); date != "" { // "" and "n/a" are read as null too
			return date + " IS NULL"
		}
		return t.expression(p) + " IS NULL"
	}
	operator := [...]string{Equal: " = ", Less: " < ", AtMost: " <= ", Greater: " > ", AtLeast: " >= "}[b.Op]
	switch date := t.comparableDate(p); {
	case of == olap.Date && date != "":
		return fmt.Sprint(date, operator, b.Value.Time().UnixMicro())
	case of == olap.Date && t.kinds[column] == sqldb.Instant:
		return t.expression(p) + operator + t.Dialect.Instant(b.Value)
	}
	return t.Dialect.Comparable(t.expression(p), of) + operator + t.Dialect.Comparable(t.Dialect.Literal(b.Value), of)
}

func (t *sqlTable) scan(ctx context.Context, s *scan) error {
	items := []string{"1"}
	if len(s.picks) > 0 {
		items = nil
	}
	for _, p := range s.picks {
		items = append(items, t.Dialect.Raw(t.expression(p)))
	}
	rest, err := t.rest(&s.Query)
	if err != nil {
		return err
	}
	out := rowWriter{scan: s, pattern: &chunk{name: "table " + t.name, unit: "row"}, width: len(s.picks)}
	var number int64
	for row, err := range t.Query(ctx, t.Dialect.Select(items, rest, s.Limit)) {
		if err != nil {
			return fmt.Errorf("table %s, after %d rows: %w", t.name, number, err)
		}
		number++
		if err := out.add(ctx, number, row); err != nil {
			return err
		}
	}
	out.flush()
	return nil
}

// Views lists the names, without their schemas, of a database's views. Their rows
// may be those of any table. Other sources have none.
func (s *Source) Views(ctx context.Context) ([]string, error) {
	if d, ok := s.catalog.(*database); ok {
		return d.Views(ctx)
	}
	return nil, nil
}
