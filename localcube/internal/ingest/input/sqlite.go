package input

import (
	"context"
	"database/sql"
	"database/sql/driver"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// openSQLite opens a database from which SQL can reach no other file.
func openSQLite(uri string) *sql.DB { return sql.OpenDB(confined(uri)) }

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
		return conn.RegisterFunc(stepFunction, checkStep, true)
	}}
}
