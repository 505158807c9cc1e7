// Package postgres lets a source be a PostgreSQL database. Import it for its
// effect, and name the database as postgres://user@host/database.
//
// What the URL leaves out comes from PGPASSWORD, ~/.pgpass and their kin.
package postgres

import (
	"database/sql"
	"net/url"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
)

func init() { input.RegisterDriver(dialect.Postgres, open) }

func open(u url.URL) (*sql.DB, error) {
	u.Scheme = "postgres"
	config, err := pgx.ParseConfig(u.String())
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = sqldb.ConnectTimeout
	}
	// Statements are seldom repeated, and a kept one fails once its table is altered.
	if !u.Query().Has("default_query_exec_mode") {
		config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	}
	return stdlib.OpenDB(*config), nil
}
