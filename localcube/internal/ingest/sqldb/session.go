package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// session is a connection in a transaction.
type session struct {
	conn *sql.Conn
	tx   *sql.Tx // set where the driver, and not our SQL, began the transaction
	// undo are the statements that end the transaction and restore the connection's settings.
	undo []string
	// disposable says that nothing restores them, so the connection is not to be used again.
	disposable bool
	// schema is the MySQL database that it was moved to from its home, or "".
	schema, home string

	identified bool
	backend    backend
}

func newSession(ctx context.Context, db *sql.DB) (*session, error) {
	conn, err := db.Conn(ctx)
	return &session{conn: conn}, err
}

// querier is a pool, a connection or a driver's transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

func (s *session) querier() querier {
	if s.tx != nil {
		return s.tx
	}
	return s.conn
}

func (s *session) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// close returns the connection to its pool as it was, or else closes it. Nothing
// was written, so no failure here can lose anything.
func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	if s.tx != nil {
		_ = s.tx.Rollback()
	}
	if s.exec(ctx, s.undo...) != nil || s.disposable {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	_ = s.conn.Close()
}
