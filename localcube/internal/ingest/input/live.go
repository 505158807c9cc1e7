package input

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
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
	dates   *dateColumn // nil but for the dates of SQLite
	instant bool        // it has a zone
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
	l := &Live{Dialect: table.dialect, table: table, query: query}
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
		l.Fields, items = append(l.Fields, f), append(items, f.SQL)
	}
	types, err := table.columnTypes(ctx, strings.Join(items, ", "))
	if err != nil {
		return nil, err
	}
	for i := range l.Fields {
		l.Fields[i].instant = kindOfColumn(l.Dialect, types[i+1]) == sqlInstant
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
		return newSource(&database{db: d.db, dialect: d.dialect, where: d.where, secrets: d.secrets}, s.config)
	}
	return s
}

// CanStay says why facts cannot be left in this source, or returns nil.
func (s *Source) CanStay() error {
	if d, ok := s.catalog.(*database); ok && d.dialect.Groups() {
		return nil
	}
	return fmt.Errorf("%w: facts can stay only in SQLite, PostgreSQL, MySQL or Trino; for this source use `storage: molap`",
		olap.ErrUnsupported)
}

func nativeOf(d dialect.Dialect, c *sql.ColumnType) Native {
	name := strings.ToUpper(c.DatabaseTypeName())
	kind := kindOfColumn(d, c)
	switch {
	case d == dialect.SQLite:
		return choose(strings.Contains(name, "INT"), Whole, Loose)
	case name == "OID" || name == "MONEY" || name == "YEAR":
		return Opaque
	case kind == sqlText || kind == sqlPadded:
		plain := strings.HasSuffix(name, "CHAR") || strings.HasSuffix(name, "TEXT") || name == "ENUM"
		return choose(plain && name[0] != '_', Letters, Opaque) // _TEXT is an array
	}
	return map[sqlKind]Native{sqlInteger: Whole, sqlNumeric: Exact, sqlFloat: Double, sqlSingle: Single,
		sqlDate: Dates, sqlInstant: Dates}[kind]
}

// HasSnapshots is [Source.HasSnapshots].
func (l *Live) HasSnapshots() bool { return l.table.hasSnapshots() }

// From writes FROM and WHERE, with more conditions than the query's own.
func (l *Live) From(conditions []string) (string, error) {
	return l.table.rest(&l.query, conditions...)
}

// Rows yields the result of a statement, in slices that it reuses.
func (l *Live) Rows(ctx context.Context, statement string) iter.Seq2[[]olap.Value, error] {
	return l.table.query(ctx, statement)
}

// Date writes a field of dates so that it compares with [LiveField.Midnight]. In
// SQLite it is null for some spellings that a read takes.
func (f *LiveField) Date() string {
	switch {
	case f.dates == nil:
		return f.SQL
	case f.dates.unit == calendarDigits:
		return f.dates.day()
	}
	return f.dates.micros()
}

// Midnight writes the start, in UTC, of the day of a date in Unix microseconds.
func (f *LiveField) Midnight(d dialect.Dialect, micros int64) string {
	micros = typing.Midnight(micros)
	switch {
	case f.dates != nil && f.dates.unit != calendarDigits:
		return fmt.Sprint(micros)
	case f.instant:
		return d.Instant(valueOf(olap.Date, micros, 0))
	}
	return d.Literal(valueOf(olap.Date, micros, 0))
}

// Convert gives a value from the database the field's type, as a read would.
func (f *LiveField) Convert(v olap.Value) (olap.Value, error) {
	v = denoise(v, f.places)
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
	converted, ok := v, true
	if f.dates != nil {
		converted, ok = f.dates.read(v)
	}
	if ok {
		converted, ok = convert(converted, f.Format)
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
	for row, err := range d.query(ctx, d.dialect.Statement(query)) {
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
