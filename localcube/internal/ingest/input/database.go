package input

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// database is the catalog of anything that speaks SQL.
type database struct {
	db      *sql.DB
	dialect dialect.Dialect
	where   string // for messages
	secrets []string
	// temporary says that its file is removed after use, so no query may outlive its caller.
	temporary bool
	snapshot  *Snapshot // that all queries read, or nil

	mu     sync.Mutex
	tables []string
}

// driverError is a driver's error without any password. It does not unwrap,
// since the error inside may hold one.
type driverError struct {
	message string
	cause   error
}

func (e *driverError) Error() string        { return e.message }
func (e *driverError) Is(target error) bool { return errors.Is(e.cause, target) }

func (d *database) fail(err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	for _, secret := range d.secrets {
		message = strings.ReplaceAll(message, secret, "xxxxx")
	}
	message = strings.Join(slices.Compact(strings.Split(message, "\n\t")), " ") // a line for each attempt to connect
	if d.where != "" {
		message = d.where + ": " + message
	}
	return &driverError{message, err}
}

func (d *database) names(ctx context.Context) (_ []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables == nil {
		d.tables, err = inspect(ctx, d, d.dialect.ListTables(), dialect.Names)
	}
	return d.tables, d.fail(err)
}

func (d *database) relation(ctx context.Context, name string, _ *settings) (relation, error) {
	names, listErr := d.names(ctx)
	found, err := findTable(name, names, cmp.Or(d.where, "the database"))
	if err == nil {
		return d.open(ctx, d.dialect.Quote(found), found)
	}
	if name == "" {
		return nil, cmp.Or(listErr, err)
	}
	// It may lie in another schema, or the database may not list its tables.
	parts := strings.Split(name, ".")
	own := parts[len(parts)-1]
	for i, part := range parts {
		parts[i] = d.dialect.Quote(part)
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
		t.header = append(t.header, declaredColumn(d.dialect, c))
		t.kinds = append(t.kinds, kindOfColumn(d.dialect, c))
	}
	return t, err
}

// sqlTable is a relation that works out expressions and conditions itself.
type sqlTable struct {
	*database
	from        string
	name, alias string
	header      []source.Column
	kinds       []sqlKind // of the header's columns

	dates           sync.Map // from a pick to its *dateColumn
	hasDateFunction atomic.Bool
}

func (t *sqlTable) columns() []source.Column { return t.header }

func (t *sqlTable) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.name, t.database.fail(err))
}

func (t *sqlTable) source() string { return "FROM " + t.from + " " + t.dialect.Quote(t.alias) }

// describe returns the columns that an item of a select list gives.
func (t *sqlTable) describe(ctx context.Context, item string) ([]source.Column, error) {
	types, err := t.columnTypes(ctx, item)
	columns := make([]source.Column, len(types))
	for i, c := range types {
		columns[i] = declaredColumn(t.dialect, c)
	}
	return columns, err
}

func (t *sqlTable) columnTypes(ctx context.Context, item string) ([]*sql.ColumnType, error) {
	types, err := inspect(ctx, t.database, t.dialect.Select([]string{item}, t.source()+" WHERE 1 = 0", 0), (*sql.Rows).ColumnTypes)
	return types, t.fail(err)
}

func (t *sqlTable) expression(p pick) string {
	if p.column < 0 {
		return t.dialect.Embed(p.sql)
	}
	return t.dialect.Quote(t.alias) + "." + t.dialect.Quote(t.header[p.column].Name)
}

// rest writes the FROM and WHERE of a query.
func (t *sqlTable) rest(q *Query, more ...string) (string, error) {
	conditions := slices.Clone(more)
	if q.Where != "" {
		conditions = append(conditions, t.dialect.Embed(q.Where))
	}
	for _, b := range q.Bounds {
		column := findName(b.Column, namesOf(t.header))
		if column < 0 {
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
	p, of := pick{column: column}, b.Value.Type()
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
	case of == olap.Date && t.kinds[column] == sqlInstant:
		return t.expression(p) + operator + t.dialect.Instant(b.Value)
	}
	return t.dialect.Comparable(t.expression(p), of) + operator + t.dialect.Comparable(t.dialect.Literal(b.Value), of)
}

func (t *sqlTable) scan(ctx context.Context, s *scan) error {
	items := []string{"1"}
	if len(s.picks) > 0 {
		items = nil
	}
	for _, p := range s.picks {
		items = append(items, t.dialect.Raw(t.expression(p)))
	}
	rest, err := t.rest(&s.Query)
	if err != nil {
		return err
	}
	out := rowWriter{scan: s, pattern: &chunk{name: "table " + t.name, unit: "row", width: len(s.picks)}}
	var number int64
	for row, err := range t.query(ctx, t.dialect.Select(items, rest, s.Limit)) {
		if err != nil {
			return fmt.Errorf("table %s, after %d rows: %w", t.name, number, err)
		}
		number++
		cells, err := out.add(ctx, number)
		if err != nil {
			return err
		}
		copy(cells, row)
	}
	out.flush()
	return nil
}
