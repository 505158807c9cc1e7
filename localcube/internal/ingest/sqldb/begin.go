package sqldb

import (
	"context"
	"database/sql"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// begin starts a transaction that lasts for a lifetime. If one of the others is on
// the same database, it reads the state that that one does.
func begin(ctx, lifetime context.Context, d *DB, others []*transaction) (access, error) {
	if d.Dialect == dialect.SQLite {
		t, err := beginSQLite(ctx, lifetime, d, others)
		return access{transaction: t}, err
	}
	s, err := newSession(ctx, d.Pool)
	if err != nil {
		return access{}, err
	}
	var a access
	switch d.Dialect {
	case dialect.Postgres:
		a.transaction, err = beginPostgres(ctx, lifetime, d, s, others)
	case dialect.MySQL:
		a, err = beginMySQL(ctx, lifetime, d, s, others)
	default:
		a.transaction, err = beginByDriver(ctx, lifetime, d, s)
	}
	if err != nil || a.transaction == nil || a.database != d {
		s.close()
	}
	return a, err
}

// Any other database is asked for a snapshot through its driver.

// beginByDriver returns nil if the database has none to give.
func beginByDriver(ctx, lifetime context.Context, d *DB, s *session) (*transaction, error) {
	levels := []sql.IsolationLevel{sql.LevelSnapshot, sql.LevelRepeatableRead, sql.LevelDefault}
	if d.Dialect == dialect.SQLServer {
		// Its other levels would lock the tables against writers, or promise nothing.
		var state int
		err := s.conn.QueryRowContext(ctx, "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()").Scan(&state)
		if err != nil || state != 1 {
			return nil, ctx.Err()
		}
		levels = levels[:1]
		s.disposable = true // a connection keeps its level
	}
	var err error
	for _, level := range levels {
		// The transaction ends with its session, and not with a context.
		if s.tx, err = s.conn.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{Isolation: level}); err == nil {
			return newTransaction(lifetime, d, s), nil
		}
	}
	if d.Dialect == dialect.SQLServer {
		return nil, err
	}
	return nil, ctx.Err()
}
