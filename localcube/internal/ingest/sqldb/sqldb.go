// Package sqldb runs queries on a database, so that all of a build's or a
// statement's see one state of it, and any of them can be cancelled.
//
//   - A [Snapshot] has a transaction for each database that is read through it.
//   - A transaction is the sessions that see the same state. Each kind of database has its own
//     way to that: see postgres.go, mysql.go and sqlite.go, and begin.go for the rest.
//   - A session is a connection in a transaction. It runs one query at a time.
//   - A cursor is the open result of a query. It gives rows as [olap.Value]: see [Kind].
package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// DB is a pool of connections to one database. It is safe for concurrent use.
type DB struct {
	Pool    *sql.DB
	Dialect dialect.Dialect

	where   string // its location without any password, or "" if the pool is not ours
	secrets []string
	// temporary says that its file is removed after use, so no query may outlive its caller.
	temporary bool
	snapshot  *Snapshot // that all queries read, or nil

	mu     sync.Mutex
	tables []string
}

// ConnectTimeout is how long a server has to accept a connection, unless its URL says otherwise.
const ConnectTimeout = 15 * time.Second

// Connect opens the database at a URL with a driver, and checks that it answers. The caller closes its Pool.
func Connect(ctx context.Context, in dialect.Dialect, location string, open func(url.URL) (*sql.DB, error)) (*DB, error) {
	d := &DB{Dialect: in, where: connstring.Redact(location)}
	u, err := url.Parse(strings.TrimPrefix(location, "jdbc:"))
	if err != nil || strings.Contains(u.Path+u.Fragment, "@") { // the parser's message would quote the password
		return nil, fmt.Errorf("%s is not a valid URL; in a password, write / as %%2F, # as %%23, ? as %%3F and %% as %%25", d.where)
	}
	d.secrets = connstring.Secrets(u)
	if d.Pool, err = open(*u); err != nil {
		return nil, d.Explain(err)
	}
	return d.ping(ctx)
}

// ping returns d if its database answers, and otherwise closes its pool.
func (d *DB) ping(ctx context.Context) (*DB, error) {
	err := d.Explain(d.Pool.PingContext(ctx))
	if err == nil {
		return d, nil
	}
	if len(d.secrets) == 0 && strings.Contains(err.Error(), "password") {
		const advice = "the URL has no password, and no cube file keeps one: give it in the source's URL, or in PGPASSWORD or MYSQL_PWD"
		err = fmt.Errorf("%w; %s", err, advice)
	}
	return nil, errors.Join(err, d.Pool.Close())
}

// Borrow reads through an application's own pool.
func Borrow(pool *sql.DB, in dialect.Dialect) *DB { return &DB{Pool: pool, Dialect: in} }

// borrowed reports whether the connections are an application's own. It may
// have few of them, and need them back as they were.
func (d *DB) borrowed() bool { return d.where == "" }

// Anew returns a database on the same pool that has no snapshot, and has listed no tables.
func (d *DB) Anew() *DB {
	return &DB{Pool: d.Pool, Dialect: d.Dialect, where: d.where, secrets: d.secrets}
}

// Name is what messages call the database.
func (d *DB) Name() string { return cmp.Or(d.where, "the database") }

// driverError is a driver's error without any password. It does not unwrap,
// since the error inside may hold one.
type driverError struct {
	message string
	cause   error
}

func (e *driverError) Error() string        { return e.message }
func (e *driverError) Is(target error) bool { return errors.Is(e.cause, target) }

// Explain returns a driver's error with the name of the database, and without any password.
func (d *DB) Explain(err error) error {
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

// Tables lists the tables and views of the current schema, as they were when it was first called.
func (d *DB) Tables(ctx context.Context) (_ []string, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.tables == nil {
		d.tables, err = inspect(ctx, d, d.Dialect.ListTables(), dialect.Names)
	}
	return d.tables, d.Explain(err)
}

// Views lists the names, without their schemas, of the views.
func (d *DB) Views(ctx context.Context) (names []string, err error) {
	var query string
	switch d.Dialect {
	case dialect.SQLite:
		query = "SELECT name FROM sqlite_master WHERE type = 'view'"
	case dialect.Postgres: // a partition, or a table that inherits, shares its rows as a view does
		query = "SELECT CAST(relname AS text) FROM pg_class WHERE relkind IN ('v', 'm', 'p') OR relkind = 'r' AND relhassubclass"
	case dialect.MySQL, dialect.SQLServer, dialect.Trino:
		query = "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE = 'VIEW'"
	default:
		return nil, nil
	}
	for row, err := range d.Query(ctx, query) {
		if err != nil {
			return nil, err
		}
		names = append(names, row[0].String())
	}
	return names, nil
}

// ColumnTypes describes the result of a statement that gives no rows. Its errors are the driver's: see [DB.Explain].
func (d *DB) ColumnTypes(ctx context.Context, statement string) ([]*sql.ColumnType, error) {
	return inspect(ctx, d, statement, (*sql.Rows).ColumnTypes)
}
