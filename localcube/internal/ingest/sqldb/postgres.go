package sqldb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// PostgreSQL exports a snapshot, which any number of connections import.

const (
	postgresBegin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	// Floats are to be spelled in full. After each query the transaction goes back to
	// the savepoint, which forgives a failure and lets go of the query's locks. With
	// those held, one of our connections could queue behind an ALTER that waits for another.
	postgresPrepare = "SET LOCAL extra_float_digits = 3; SET LOCAL idle_in_transaction_session_timeout = 0; SAVEPOINT pivot"
	postgresRewind  = "ROLLBACK TO SAVEPOINT pivot"
	postgresExport  = "SELECT extract(epoch FROM pg_postmaster_start_time())::text || ' ' || current_database(), pg_export_snapshot()"
	// postgresReplaced names a table that the last query read, and that is not the one
	// that the snapshot had. A truncated table looks empty to every older snapshot.
	postgresReplaced = `SELECT o.object_names[2]
FROM (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation >= 16384 OFFSET 0) l
CROSS JOIN LATERAL pg_identify_object_as_address('pg_class'::regclass, l.relation, 0) o
LEFT JOIN pg_class c ON c.oid = l.relation
WHERE o.type IN ('table', 'materialized view')
AND (c.oid IS NULL OR c.relname <> o.object_names[2] OR c.relfilenode <> COALESCE(pg_relation_filenode(l.relation), 0))`
	// busyPoolWait is how long to wait for one more connection of a pool that has a limit.
	busyPoolWait = time.Second
)

func beginPostgres(ctx, lifetime context.Context, d *DB, s *session, others []*transaction) (*transaction, error) {
	s.undo = []string{"ROLLBACK"}
	if err := s.exec(ctx, postgresBegin); err != nil {
		return nil, err
	}
	t := newTransaction(lifetime, d, s)
	if s.conn.QueryRowContext(ctx, postgresExport).Scan(&t.identity, &t.exported) != nil {
		return t, s.exec(ctx, "ROLLBACK", postgresBegin) // other servers speak the protocol, and export nothing
	}
	t.join = t.joinPostgres
	for _, other := range others {
		if other.identity == t.identity {
			t.exported = other.exported
			return t, s.exec(ctx, "ROLLBACK", t.importSQL())
		}
	}
	return t, s.exec(ctx, postgresPrepare)
}

func (t *transaction) importSQL() string {
	return postgresBegin + "; SET TRANSACTION SNAPSHOT " + dialect.Postgres.Literal(olap.TextValue(t.exported)) + "; " + postgresPrepare
}

var errPoolFull = errors.New("the pool has no free connection")

func (t *transaction) joinPostgres(ctx context.Context) (*session, error) {
	timeout := ConnectTimeout
	if pool := t.database.Pool.Stats(); pool.MaxOpenConnections > 0 {
		if pool.InUse >= pool.MaxOpenConnections {
			return nil, errPoolFull
		}
		timeout = busyPoolWait
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, err := newSession(ctx, t.database.Pool)
	if err != nil {
		return nil, err
	}
	s.undo = []string{"ROLLBACK"}
	if err := s.exec(ctx, t.importSQL()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// settle readies a session for its next query. If the last one gave rows, it fails
// where they were not those of the snapshot.
func (t *transaction) settle(s *session, gaveRows bool) error {
	if t.exported == "" {
		return nil
	}
	var replaced error
	var table string
	if gaveRows && s.conn.QueryRowContext(t.lifetime, postgresReplaced).Scan(&table) == nil {
		replaced = fmt.Errorf("table %s was truncated or replaced during the read, so its %w; try again", table, olap.ErrVersionGone)
	}
	if err := s.exec(t.lifetime, postgresRewind); err != nil {
		return err
	}
	return t.spoil(replaced)
}
