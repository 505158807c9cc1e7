package safefile

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/mattn/go-sqlite3"
)

// Dial connects to a database, to read it. That works in a folder that cannot be written, too.
//
// A database in WAL mode is shared through its -shm file, which SQLite makes on
// opening. Where it cannot, no program has the database open, so it is read
// without locks, with all that its -wal file holds. Nothing then keeps a writer
// from starting, so a query fails if either file has changed by its end, and the
// pool's next connection tries the usual way again.
func Dial(sqlite driver.Driver, path string) (driver.Conn, error) {
	conn, err := sqlite.Open(URI(path, "mode=ro&_busy_timeout=10000"))
	failure, _ := errors.AsType[sqlite3.Error](err)
	if failure.Code != sqlite3.ErrCantOpen && failure.ExtendedCode != readonlyDirectory {
		return conn, err
	}
	target, linkErr := filepath.EvalSymlinks(path)
	if linkErr != nil {
		return nil, err
	}
	if _, shared := os.Stat(target + "-shm"); shared == nil {
		return nil, fmt.Errorf("%w: its -shm and -wal files must be readable too", err)
	}
	return dialUnlocked(sqlite, target)
}

var readonlyDirectory = sqlite3.ErrReadonly.Extend(6)

func dialUnlocked(sqlite driver.Driver, path string) (driver.Conn, error) {
	seen, err := stampsOf(path)
	if err != nil {
		return nil, err
	}
	parameters := "mode=ro&immutable=1" // which ignores any log
	if seen.log.Size > 0 {
		// In exclusive mode SQLite indexes the log in memory, and needs no -shm file.
		parameters = "mode=ro&_locking_mode=EXCLUSIVE&vfs=unix-none"
		if runtime.GOOS == "windows" {
			parameters = "mode=ro&_locking_mode=EXCLUSIVE&vfs=win32-none"
		}
	}
	conn, err := sqlite.Open(URI(path, parameters))
	if err != nil {
		return nil, err
	}
	db, ok := conn.(*sqlite3.SQLiteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("unexpected SQLite connection %T", conn), conn.Close())
	}
	return &unlocked{SQLiteConn: db, path: path, seen: seen}, nil
}

// stamps are those of a database and of its write-ahead log, which is zero if there is none.
type stamps struct{ database, log Stamp }

func stampsOf(path string) (stamps, error) {
	database, err := StampOf(path)
	if err != nil {
		return stamps{}, err
	}
	log, err := StampOf(path + "-wal")
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return stamps{database, log}, err
}

// unlocked is a connection that is good for as long as no one writes.
type unlocked struct {
	*sqlite3.SQLiteConn
	path string
	seen stamps
}

var errWritten = errors.New("the database changed while it was read, and cannot be locked in a folder that is read-only: try again")

func (c *unlocked) isCurrent() bool {
	now, err := stampsOf(c.path)
	return err == nil && now == c.seen
}

// ResetSession implements [driver.SessionResetter].
func (c *unlocked) ResetSession(context.Context) error {
	if !c.isCurrent() {
		return driver.ErrBadConn
	}
	return nil
}

// QueryContext implements [driver.QueryerContext].
func (c *unlocked) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !c.isCurrent() {
		return nil, errWritten
	}
	rows, err := c.SQLiteConn.QueryContext(ctx, query, args)
	if own, ok := rows.(*sqlite3.SQLiteRows); ok && err == nil {
		return &unlockedRows{SQLiteRows: own, conn: c}, nil
	}
	return rows, err
}

type unlockedRows struct {
	*sqlite3.SQLiteRows
	conn    *unlocked
	started bool
}

// Next checks the files at the end, and after the first row, which is all that a reader of a count takes.
func (r *unlockedRows) Next(values []driver.Value) error {
	err := r.SQLiteRows.Next(values)
	if (err != nil || !r.started) && !r.conn.isCurrent() {
		return errWritten
	}
	r.started = true
	return err
}
