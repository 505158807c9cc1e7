// Package dialect writes SQL as each database wants it, and reads just enough
// of it to find the names in an expression.
package dialect

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Dialect names a kind of SQL.
type Dialect string

// The dialects. Any other is taken for standard SQL.
const (
	SQLite    Dialect = "sqlite"
	Postgres  Dialect = "postgres"
	MySQL     Dialect = "mysql"
	SQLServer Dialect = "sqlserver"
	Trino     Dialect = "trino"
	Standard  Dialect = "generic"
)

// Known lists the dialects that a definition may name.
func Known() []Dialect { return []Dialect{SQLite, Postgres, MySQL, SQLServer, Trino} }

// Of returns the named dialect, or else the one that db's driver is known for.
func Of(db *sql.DB, name string) Dialect {
	if name != "" {
		return Dialect(strings.ToLower(name))
	}
	driver, _, _ := strings.Cut(strings.TrimPrefix(fmt.Sprintf("%T", db.Driver()), "*"), ".")
	switch driver {
	case "sqlite3", "sqlite":
		return SQLite
	case "stdlib", "pq":
		return Postgres
	case "mysql":
		return MySQL
	case "mssql":
		return SQLServer
	case "trino":
		return Trino
	}
	return Standard
}

// Quote makes a name safe to use as one.
func (d Dialect) Quote(name string) string {
	switch d {
	case MySQL, SQLite: // SQLite takes an unknown name in double quotes for a string
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	case SQLServer:
		return "[" + strings.ReplaceAll(name, "]", "]]") + "]"
	default:
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
}

// Literal writes a value so that no setting of the server changes its meaning.
func (d Dialect) Literal(v olap.Value) string {
	switch v.Type() {
	case olap.Empty:
		return "NULL"
	case olap.Text:
		return d.text(v.String())
	case olap.Date:
		return d.date(v.String())
	case olap.Boolean:
		if d == SQLServer {
			return map[bool]string{false: "0", true: "1"}[v.Bool()]
		}
	case olap.Float:
		return strconv.FormatFloat(v.Float(), 'e', -1, 64)
	}
	return v.String()
}

func (d Dialect) text(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	switch {
	case d == MySQL && strings.ContainsAny(s, "\\\x00"):
		return "_utf8mb4 X'" + hex.EncodeToString([]byte(s)) + "'"
	case d == SQLite && strings.Contains(s, "\x00"):
		return "CAST(X'" + hex.EncodeToString([]byte(s)) + "' AS TEXT)"
	case d == Postgres && strings.Contains(s, `\`):
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	case d == SQLServer:
		return "N" + quoted
	}
	return quoted
}

func (d Dialect) date(s string) string {
	switch {
	case d == SQLite:
		return "'" + s + "'"
	case d == SQLServer:
		return "CAST('" + s + "' AS datetime2)"
	case strings.Contains(s, " "):
		return "TIMESTAMP '" + s + "'"
	}
	return "DATE '" + s + "'"
}

// Instant writes a date as a time in UTC, to compare with a column that has a
// zone. A plain literal would be taken in the zone of the session.
func (d Dialect) Instant(date olap.Value) string {
	clock := date.Time().Format("2006-01-02 15:04:05.999999")
	switch d {
	case Trino:
		return "TIMESTAMP '" + clock + " UTC'"
	case SQLServer:
		return "CAST('" + clock + " +00:00' AS datetimeoffset)"
	default:
		return "TIMESTAMP WITH TIME ZONE '" + clock + "+00:00'"
	}
}

// Select writes a statement that returns at most limit rows, or all for a
// limit of 0. The rest starts with FROM.
func (d Dialect) Select(list []string, rest string, limit int64) string {
	columns := strings.Join(list, ", ")
	switch {
	case limit <= 0:
		return "SELECT " + columns + " " + rest
	case d == SQLServer:
		return fmt.Sprintf("SELECT TOP %d %s %s", limit, columns, rest)
	case d == SQLite || d == Postgres || d == MySQL || d == Trino:
		return fmt.Sprintf("SELECT %s %s LIMIT %d", columns, rest, limit)
	}
	return "SELECT " + columns + " " + rest // the reader stops by itself
}

// Tables lists the tables and views of the current schema.
func (d Dialect) Tables(ctx context.Context, db *sql.DB) ([]string, error) {
	rows, err := db.QueryContext(ctx, d.ListTables())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return Names(rows)
}

// Names reads the result of [Dialect.ListTables].
func Names(rows *sql.Rows) ([]string, error) {
	var names []string
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}

// ListTables writes the query behind [Dialect.Tables].
func (d Dialect) ListTables() string {
	const list = "SELECT table_name FROM information_schema.tables WHERE "
	switch d {
	case SQLite:
		return `SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY 1`
	case Postgres:
		return "SELECT DISTINCT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace " +
			"WHERE nspname = ANY (current_schemas(false)) AND relkind IN ('r', 'v', 'm', 'f', 'p') AND NOT relispartition ORDER BY 1"
	case MySQL:
		return list + "table_schema = DATABASE() ORDER BY 1"
	case SQLServer:
		return "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = SCHEMA_NAME() ORDER BY 1"
	default:
		return list + "table_schema = CURRENT_SCHEMA ORDER BY 1"
	}
}

// Embed puts a user's expression or query in parentheses, to be part of a statement.
func (d Dialect) Embed(text string) string { return "(" + d.Statement(text) + ")" }

// Statement returns a user's SQL without comments or a closing semicolon.
func (d Dialect) Statement(text string) string {
	var b strings.Builder
	tokens := d.Tokens(text)
	for len(tokens) > 0 && tokens[len(tokens)-1].Text == ";" {
		tokens = tokens[:len(tokens)-1]
	}
	for i, t := range tokens {
		if i > 0 && t.Spaced {
			b.WriteByte(' ')
		}
		if t.Kind == QuotedName && d == SQLite {
			t.Text = d.Quote(t.Name)
		}
		b.WriteString(t.Text)
	}
	return b.String()
}

// Raw makes a select item come back as it is stored. SQLite's driver would
// otherwise turn a date that it cannot read into the year 1.
func (d Dialect) Raw(expression string) string {
	if d == SQLite {
		return "+" + expression
	}
	return expression
}

// Comparable makes the numbers of an expression compare as numbers. SQLite may keep them as text.
func (d Dialect) Comparable(expression string, t olap.Type) string {
	if d == SQLite && (t == olap.Integer || t == olap.Decimal || t == olap.Float) {
		return "CAST(NULLIF(" + expression + ", '') AS NUMERIC)"
	}
	return expression
}

// CountAll counts rows, however many.
func (d Dialect) CountAll() string {
	if d == SQLServer {
		return "COUNT_BIG(*)"
	}
	return "COUNT(*)"
}
