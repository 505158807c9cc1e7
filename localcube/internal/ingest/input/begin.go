package input

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// This file has each database's way to a snapshot.

// begin starts a transaction that lasts for a lifetime. If one of the others is on
// the same database, it reads the state that that one does.
func begin(ctx, lifetime context.Context, d *database, others []*transaction) (access, error) {
	if d.dialect == dialect.SQLite {
		t, err := beginSQLite(ctx, lifetime, d, others)
		return access{transaction: t}, err
	}
	s, err := newSession(ctx, d.db)
	if err != nil {
		return access{}, err
	}
	var a access
	switch d.dialect {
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

func newSession(ctx context.Context, db *sql.DB) (*session, error) {
	conn, err := db.Conn(ctx)
	return &session{conn: conn}, err
}

// borrowed reports whether the connections are an application's own. It may
// have few of them, and need them back as they were.
func (d *database) borrowed() bool { return d.where == "" }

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
	// crowded is how long to wait for one more connection of a pool that has a limit.
	crowded = time.Second
)

func beginPostgres(ctx, lifetime context.Context, d *database, s *session, others []*transaction) (*transaction, error) {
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
	patience := ConnectTimeout
	if pool := t.database.db.Stats(); pool.MaxOpenConnections > 0 {
		if pool.InUse >= pool.MaxOpenConnections {
			return nil, errPoolFull
		}
		patience = crowded
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s, err := newSession(ctx, t.database.db)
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

// MySQL and MariaDB have no way to share a snapshot, so one connection does all
// the reading, for all the databases of a server.

func beginMySQL(ctx, lifetime context.Context, d *database, s *session, others []*transaction) (access, error) {
	if d.borrowed() { // ours are in UTC from the start
		if err := s.exec(ctx, "SET @pivot_zone = @@session.time_zone, time_zone = '+00:00'"); err != nil {
			return access{}, err
		}
		s.undo = []string{"SET time_zone = @pivot_zone, @pivot_zone = NULL"}
	}
	for _, other := range others {
		if schema, same := sameMySQL(ctx, d, s, other.database); same {
			return access{other, schema}, nil
		}
	}
	s.undo = append([]string{"ROLLBACK"}, s.undo...)
	err := s.exec(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
	return access{transaction: newTransaction(lifetime, d, s)}, err
}

// sameMySQL reports whether another's connections can stand in for a session of d,
// and returns the database that they then must use. Names prove nothing, so the
// session takes a lock, which only a connection to the same server sees.
func sameMySQL(ctx context.Context, d *database, s *session, other *database) (schema string, same bool) {
	if d.borrowed() || other.borrowed() {
		return "", false
	}
	const settings = "CONCAT_WS(' ', CURRENT_USER(), @@session.time_zone, @@session.sql_mode, " +
		"@@session.collation_connection, DATABASE() IS NULL)"
	lock := "'pivot " + rand.Text() + "'"
	var ours, theirs string
	var taken, seen bool
	err := s.conn.QueryRowContext(ctx, "SELECT GET_LOCK("+lock+", 0), COALESCE(DATABASE(), ''), "+settings).Scan(&taken, &schema, &ours)
	if err != nil {
		return "", false
	}
	err = other.db.QueryRowContext(ctx, "SELECT IS_USED_LOCK("+lock+") IS NOT NULL, "+settings).Scan(&seen, &theirs)
	err = errors.Join(err, s.exec(ctx, "DO RELEASE_LOCK("+lock+")"))
	return schema, err == nil && taken && seen && ours == theirs
}

// use moves a session to a MySQL database, or for "" back to its own.
func (s *session) use(ctx context.Context, schema string) error {
	if schema == s.schema {
		return nil
	}
	if s.home == "" {
		if err := s.conn.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&s.home); err != nil {
			return err
		}
		s.undo = append(s.undo, "USE "+dialect.MySQL.Quote(s.home))
	}
	if err := s.exec(ctx, "USE "+dialect.MySQL.Quote(choose(schema == "", s.home, schema))); err != nil {
		return err
	}
	s.schema = schema
	return nil
}

// SQLite gives each connection the state of its first read. A later connection has
// the same one if nothing was committed in between, which a witness can tell.

const sqliteFirstRead = "SELECT count(*) FROM sqlite_master"

func beginSQLite(ctx, lifetime context.Context, d *database, others []*transaction) (*transaction, error) {
	for _, other := range others {
		if !d.borrowed() && safefile.IsAmong(d.where, other.database.where) {
			return other, nil
		}
	}
	var w *witness
	if !d.borrowed() { // each of an application's connections may be to a database of its own, in memory
		var err error
		if w, err = newWitness(ctx, d.db); err != nil {
			return nil, err
		}
	}
	s, err := newSession(ctx, d.db)
	if err == nil {
		err = s.beginSQLite(ctx)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	t := newTransaction(lifetime, d, s)
	t.hasDateFunction = s.addDateFunction(ctx)
	if w != nil {
		t.witness, t.join = w, t.joinSQLite
	}
	return t, nil
}

// beginSQLite closes the session if it fails. Since closing a connection may lose
// a database in memory, what it runs cannot be interrupted half-way.
func (s *session) beginSQLite(ctx context.Context) error {
	err := s.exec(context.WithoutCancel(ctx), "BEGIN")
	if err == nil {
		s.undo = append([]string{"ROLLBACK"}, s.undo...)
		err = s.conn.QueryRowContext(ctx, sqliteFirstRead).Scan(new(int))
	}
	if err != nil {
		s.close()
	}
	return err
}

// impatient makes a session fail at once where it would wait for a writer, since
// that writer may be waiting for our own transaction.
func (s *session) impatient(ctx context.Context) error {
	var timeout int
	if err := s.conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&timeout); err != nil || timeout == 0 {
		return err
	}
	s.undo = append(s.undo, fmt.Sprint("PRAGMA busy_timeout = ", timeout))
	return s.exec(ctx, "PRAGMA busy_timeout = 0")
}

var errUnlike = errors.New("the connection may not read as the others do")

func (t *transaction) joinSQLite(ctx context.Context) (*session, error) {
	s, err := newSession(ctx, t.database.db)
	if err != nil {
		return nil, err
	}
	if err := s.impatient(ctx); err != nil {
		s.close()
		return nil, err
	}
	if err := s.beginSQLite(ctx); err != nil {
		return nil, err
	}
	if !t.witness.sawNoCommit(ctx) || t.hasDateFunction && !s.addDateFunction(ctx) {
		s.close()
		return nil, errUnlike
	}
	return s, nil
}

// witness is an SQLite connection that knows whether others have committed since it was opened.
type witness struct {
	mu      sync.Mutex
	session *session // nil once closed
	version int64
}

func newWitness(ctx context.Context, db *sql.DB) (*witness, error) {
	s, err := newSession(ctx, db)
	if err != nil {
		return nil, err
	}
	w := &witness{session: s}
	if w.version, err = s.dataVersion(ctx); err != nil {
		s.close()
		return nil, err
	}
	return w, nil
}

func (s *session) dataVersion(ctx context.Context) (version int64, err error) {
	err = s.conn.QueryRowContext(ctx, "PRAGMA data_version").Scan(&version)
	return version, err
}

func (w *witness) sawNoCommit(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session == nil || w.session.impatient(ctx) != nil {
		return false
	}
	version, err := w.session.dataVersion(ctx)
	return err == nil && version == w.version
}

// close does nothing to a nil witness, or the second time.
func (w *witness) close() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session != nil {
		w.session.close()
		w.session = nil
	}
}

// Any other database is asked for a snapshot through its driver.

// beginByDriver returns nil if the database has none to give.
func beginByDriver(ctx, lifetime context.Context, d *database, s *session) (*transaction, error) {
	levels := []sql.IsolationLevel{sql.LevelSnapshot, sql.LevelRepeatableRead, sql.LevelDefault}
	if d.dialect == dialect.SQLServer {
		// Its other levels would lock the tables against writers, or promise nothing.
		var state int
		err := s.conn.QueryRowContext(ctx, "SELECT snapshot_isolation_state FROM sys.databases WHERE name = DB_NAME()").Scan(&state)
		if err != nil || state != 1 {
			return nil, ctx.Err()
		}
		levels, s.disposable = levels[:1], true // a connection keeps its level
	}
	var err error
	for _, level := range levels {
		// The transaction ends with its session, and not with a context.
		if s.tx, err = s.conn.BeginTx(context.WithoutCancel(ctx), &sql.TxOptions{Isolation: level}); err == nil {
			return newTransaction(lifetime, d, s), nil
		}
	}
	if d.dialect == dialect.SQLServer {
		return nil, err
	}
	return nil, ctx.Err()
}
