// Package blobfile keeps checksummed blobs and one catalog in a SQLite file.
//
// A blob never changes. A writer adds blobs that nothing refers to yet, and
// then replaces the catalog in one small transaction, so a reader holds no lock
// between two reads and sees the old version or the new one. The blobs of an
// old version stay until no reader needs them: see [Pin].
//
// Nothing here opens a published cube file but through SQLite, because closing
// any descriptor of a file drops all the POSIX locks that the process has on it:
// see package sqlitefile.
package blobfile

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// busyMillis is how long a statement waits for another process's transaction.
const busyMillis = "30000"

// conn is a SQLite connection that keeps its statements prepared. It is not
// safe for concurrent use. It bypasses database/sql, whose pool would open a
// replaced file in place of the one that a version lives in.
type conn struct {
	db         *sqlite3.SQLiteConn
	statements map[string]*sqlite3.SQLiteStmt
}

// dial opens an absolute path in one of SQLite's modes: ro, rw or rwc.
func dial(path, mode string) (*conn, error) {
	return dialURI(safefile.URI(path, "mode="+mode+"&_mutex=no&_sync=FULL&_busy_timeout="+busyMillis))
}

func dialURI(uri string) (*conn, error) {
	opened, err := (&sqlite3.SQLiteDriver{}).Open(uri)
	if err != nil {
		return nil, err
	}
	db, ok := opened.(*sqlite3.SQLiteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("unexpected SQLite connection %T", opened), opened.Close())
	}
	return &conn{db: db, statements: map[string]*sqlite3.SQLiteStmt{}}, nil
}

func (c *conn) prepare(query string) (*sqlite3.SQLiteStmt, error) {
	if s := c.statements[query]; s != nil {
		return s, nil
	}
	prepared, err := c.db.Prepare(query)
	if err != nil {
		return nil, err
	}
	s, ok := prepared.(*sqlite3.SQLiteStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("unexpected SQLite statement %T", prepared), prepared.Close())
	}
	c.statements[query] = s
	return s, nil
}

// script runs statements that take no arguments.
func (c *conn) script(statements string) error {
	_, err := c.db.Exec(statements, nil)
	return err
}

func (c *conn) exec(query string, args ...driver.Value) error {
	s, err := c.prepare(query)
	if err == nil {
		_, err = s.Exec(args)
	}
	return err
}

// query returns every row of a result.
func (c *conn) query(query string, args ...driver.Value) (result [][]driver.Value, err error) {
	s, err := c.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := s.Query(args)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // repeats the error of Next
	for width := len(rows.Columns()); ; {
		row := make([]driver.Value, width)
		if err := rows.Next(row); errors.Is(err, io.EOF) {
			return result, nil
		} else if err != nil {
			return nil, err
		}
		result = append(result, row)
	}
}

// number returns the integer that a query yields, or 0 if it yields none.
func (c *conn) number(query string) (int64, error) {
	rows, err := c.query(query)
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	n, _ := rows[0][0].(int64)
	return n, nil
}

func (c *conn) close() error {
	for _, s := range c.statements {
		_ = s.Close() // repeats the statement's last error
	}
	c.statements = nil
	return c.db.Close()
}

// codeOf returns SQLite's primary and extended codes for err, or zeros.
func codeOf(err error) (sqlite3.ErrNo, sqlite3.ErrNoExtended) {
	var e sqlite3.Error
	if errors.As(err, &e) {
		return e.Code, e.ExtendedCode
	}
	return 0, 0
}
