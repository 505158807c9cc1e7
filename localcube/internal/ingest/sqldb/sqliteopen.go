package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
)

// OpenFile opens an SQLite database to read it. The caller closes its Pool.
func OpenFile(ctx context.Context, path string) (*DB, error) {
	d := &DB{Pool: sql.OpenDB(sourceFile(path)), Dialect: dialect.SQLite, where: path}
	return d.ping(ctx)
}

// OpenTemporary opens an SQLite database of our own, from which SQL can reach no other file. The caller closes its Pool.
func OpenTemporary(uri string) *DB {
	return &DB{Pool: sql.OpenDB(confined(uri)), Dialect: dialect.SQLite, temporary: true}
}

// confined is a [driver.Connector] for a URI.
type confined string

func (c confined) Connect(context.Context) (driver.Conn, error) { return c.Driver().Open(string(c)) }

func (confined) Driver() driver.Driver { return confinedDriver() }

// sourceFile is a [driver.Connector] like [confined] for the path of a database that is only read.
type sourceFile string

func (path sourceFile) Connect(context.Context) (driver.Conn, error) {
	return safefile.Dial(path.Driver(), string(path))
}

func (sourceFile) Driver() driver.Driver { return confinedDriver() }

func confinedDriver() driver.Driver {
	return &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		conn.SetLimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
		return conn.RegisterFunc(rounding.StepFunction, rounding.CheckStep, true)
	}}
}
