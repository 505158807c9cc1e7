package input

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// Live is a query for a caller that writes the rest of the SQL itself, so that
// the rows can stay in their database. It is safe for concurrent use.
type Live struct {
	Dialect dialect.Dialect
	Fields  []LiveField // one for each of the query's

	table *sqlTable
	query Query
}

// LiveField is a field as its database has it.
type LiveField struct {
	SQL     string
	Native  Native
	Format  typing.Format
	label   string
	nulls   []string
	places  int
	dates   *sqldb.DateColumn // nil but for the dates of SQLite
	instant bool              // it has a zone
}

// Native says in which way a database's own arithmetic and comparisons agree
// with the values that a field is read as.
type Native uint8

// The ways.
const (
	Opaque  Native = iota // in none: the values mean something only once they are read
	Whole                 // integers
	Exact                 // decimals
	Double                // floats
	Single                // floats of 32 bits, which are read as they are spelled
	Letters               // text
	Dates                 // dates and timestamps
	Loose                 // SQLite, where each value has a type of its own
)

// Live prepares a query on a database.
func (s *Source) Live(ctx context.Context, query Query) (*Live, error) {
	if err := s.CanStay(); err != nil {
		return nil, err
	}
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	t := rows.plan.table
	table := t.relation.(*sqlTable)
	l := &Live{Dialect: table.Dialect, table: table, query: query}
	items := []string{"1"}
	for _, o := range rows.plan.outputs[:len(query.Fields)] {
		f := LiveField{
			SQL:    table.expression(o.pick),
			Format: o.format,
			label:  t.label(o.pick),
			nulls:  t.settings.Nulls,
			places: o.places,
			dates:  table.datesOf(o),
		}
		l.Fields = append(l.Fields, f)
		items = append(items, f.SQL)
	}
	types, err := table.columnTypes(ctx, strings.Join(items, ", "))
	if err != nil {
		return nil, err
	}
	for i := range l.Fields {
		l.Fields[i].instant = sqldb.KindOf(l.Dialect, types[i+1]) == sqldb.Instant
		if len(t.settings.Nulls) == 0 && l.Fields[i].Format.Mark != ',' {
			l.Fields[i].Native = nativeOf(l.Dialect, types[i+1])
		}
	}
	return l, nil
}

// Anew returns a source on the same connections that has looked at no table
// yet. It needs no closing, and works for as long as s is open.
func (s *Source) Anew() *Source {
	if d, ok := s.catalog.(*database); ok {
		return newSource(&database{d.Anew()}, s.config)
	}
	return s
}

// CanStay says why facts cannot be left in this source, or returns nil.
func (s *Source) CanStay() error {
	if d, ok := s.catalog.(*database); ok && d.Dialect.Groups() {
		return nil
	}
	return fmt.Errorf("%w: facts can stay only in SQLite, PostgreSQL, MySQL or Trino; for this source use `storage: molap`",
		olap.ErrUnsupported)
}

func nativeOf(d dialect.Dialect, c *sql.ColumnType) Native {
	name := strings.ToUpper(c.DatabaseTypeName())
	switch {
	case d == dialect.SQLite && strings.Contains(name, "INT"):
		return Whole
	case d == dialect.SQLite:
		return Loose
	case name == "OID" || name == "MONEY" || name == "YEAR":
		return Opaque
	}
	switch sqldb.KindOf(d, c) {
	case sqldb.Text, sqldb.Padded:
		plain := strings.HasSuffix(name, "CHAR") || strings.HasSuffix(name, "TEXT") || name == "ENUM"
		if plain && name[0] != '_' { // _TEXT is an array
			return Letters
		}
	case sqldb.Integer:
		return Whole
	case sqldb.Numeric:
		return Exact
	case sqldb.Float:
		return Double
	case sqldb.Single:
		return Single
	case sqldb.Date, sqldb.Instant:
		return Dates
	}
	return Opaque
}

// HasSnapshots is [Source.HasSnapshots].
func (l *Live) HasSnapshots() bool { return l.table.HasSnapshots() }

// From writes FROM and WHERE, with more conditions than the query's own.
func (l *Live) From(conditions []string) (string, error) {
	return l.table.rest(&l.query, conditions...)
}

// Rows yields the result of a statement, in slices that it reuses.
func (l *Live) Rows(ctx context.Context, statement string) iter.Seq2[[]olap.Value, error] {
	return l.table.Query(ctx, statement)
}

// Date writes a field of dates so that it compares with [LiveField.Midnight]. In
// SQLite it is null for some spellings that a read takes.
func (f *LiveField) Date() string {
	if f.dates == nil {
		return f.SQL
	}
	return f.dates.Comparable()
}

// Midnight writes the start, in UTC, of the day of a date in Unix microseconds.
func (f *LiveField) Midnight(d dialect.Dialect, micros int64) string {
	micros = typing.Midnight(micros)
	switch {
	case f.dates != nil && f.dates.HasUnit():
		return fmt.Sprint(micros)
	case f.instant:
		return d.Instant(typing.Date(micros))
	}
	return d.Literal(typing.Date(micros))
}

// Convert gives a value from the database the field's type, as a read would.
func (f *LiveField) Convert(v olap.Value) (olap.Value, error) {
	v = rounding.Denoise(v, f.places)
	if v.Type() == olap.Text {
		text := v.String()
		if f.Format.Type != olap.Text {
			if text = strings.TrimSpace(text); text == "" || typing.IsMissing([]byte(text)) {
				return olap.Value{}, nil
			}
		}
		if isListed(f.nulls, []byte(text)) {
			return olap.Value{}, nil
		}
	}
	converted := v
	ok := true
	if f.dates != nil {
		converted, ok = f.dates.Read(v)
	}
	if ok {
		converted, ok = f.Format.Apply(converted)
	}
	if !ok {
		return converted, fmt.Errorf("%s: %s %w", f.label, typing.Quote(v.String()), f.Format.Explain([]byte(v.String())))
	}
	return converted, nil
}

// Version runs a query whose result changes whenever some facts do, and spells
// that result out.
func (s *Source) Version(ctx context.Context, query string) (string, error) {
	const mostBytes = 1 << 20
	if err := s.CanStay(); err != nil {
		return "", err
	}
	d := s.catalog.(*database)
	var result []byte
	for row, err := range d.Query(ctx, d.Dialect.Statement(query)) {
		if err != nil {
			return "", fmt.Errorf("`versionQuery`: %w", err)
		}
		if result = fmt.Appendf(result, "%q", row); len(result) > mostBytes {
			return "", fmt.Errorf("`versionQuery`: %w: its result is over %d bytes; a count or a latest time is enough",
				olap.ErrLimit, mostBytes)
		}
	}
	return fmt.Sprintf("%016x", xxhash.Sum64(result)), nil
}
