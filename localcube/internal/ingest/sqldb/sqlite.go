package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// SQLite gives each connection the state of its first read. A later connection has
// the same one if nothing was committed in between, which a commitWatcher can tell.

const sqliteFirstRead = "SELECT count(*) FROM sqlite_master"

func beginSQLite(ctx, lifetime context.Context, d *DB, others []*transaction) (*transaction, error) {
	for _, other := range others {
		if !d.borrowed() && safefile.IsAmong(d.where, other.database.where) {
			return other, nil
		}
	}
	var w *commitWatcher
	if !d.borrowed() { // each of an application's connections may be to a database of its own, in memory
		var err error
		if w, err = newCommitWatcher(ctx, d.Pool); err != nil {
			return nil, err
		}
	}
	s, err := newSession(ctx, d.Pool)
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
		t.commitWatcher = w
		t.join = t.joinSQLite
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

// neverWait makes a session fail at once where it would wait for a writer, since
// that writer may be waiting for our own transaction.
func (s *session) neverWait(ctx context.Context) error {
	var timeout int
	if err := s.conn.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&timeout); err != nil || timeout == 0 {
		return err
	}
	s.undo = append(s.undo, fmt.Sprint("PRAGMA busy_timeout = ", timeout))
	return s.exec(ctx, "PRAGMA busy_timeout = 0")
}

var errOtherState = errors.New("the connection may not read as the others do")

func (t *transaction) joinSQLite(ctx context.Context) (*session, error) {
	s, err := newSession(ctx, t.database.Pool)
	if err != nil {
		return nil, err
	}
	if err := s.neverWait(ctx); err != nil {
		s.close()
		return nil, err
	}
	if err := s.beginSQLite(ctx); err != nil {
		return nil, err
	}
	if !t.commitWatcher.sawNoCommit(ctx) || t.hasDateFunction && !s.addDateFunction(ctx) {
		s.close()
		return nil, errOtherState
	}
	return s, nil
}

// commitWatcher is an SQLite connection that knows whether others have committed since it was opened.
type commitWatcher struct {
	mu      sync.Mutex
	session *session // nil once closed
	version int64
}

func newCommitWatcher(ctx context.Context, db *sql.DB) (*commitWatcher, error) {
	s, err := newSession(ctx, db)
	if err != nil {
		return nil, err
	}
	w := &commitWatcher{session: s}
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

func (w *commitWatcher) sawNoCommit(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.session == nil || w.session.neverWait(ctx) != nil {
		return false
	}
	version, err := w.session.dataVersion(ctx)
	return err == nil && version == w.version
}

// close does nothing to a nil commitWatcher, or the second time.
func (w *commitWatcher) close() {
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
