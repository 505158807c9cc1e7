// Package sqlserver lets a source be a SQL Server database. Import it for its
// effect, and name the database as sqlserver://user@host?database=name.
//
// The URL is that of github.com/microsoft/go-mssqldb, where a path names an
// instance. This package has not been tried against a real server.
package sqlserver

import (
	"database/sql"
	"net/url"

	mssql "github.com/microsoft/go-mssqldb"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

func init() { input.RegisterDriver(dialect.SQLServer, open) }

func open(u url.URL) (*sql.DB, error) {
	u.Scheme = "sqlserver"
	connector, err := mssql.NewConnector(u.String())
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
