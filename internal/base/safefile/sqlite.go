package safefile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mattn/go-sqlite3"
)

// smallestPage divides the size of every database.
const smallestPage = 512

// URI returns the name under which SQLite opens a path with some parameters.
func URI(path, parameters string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return uriOf(filepath.ToSlash(path), parameters)
}

// uriOf takes an absolute path with forward slashes. The authority is always
// written, and empty, or SQLite would take the server of //server/share for one.
func uriOf(path, parameters string) string {
	if !strings.HasPrefix(path, "/") { // it starts with a drive
		path = "/" + path
	}
	escape := strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23")
	return "file://" + escape.Replace(path) + "?" + parameters
}

// IsDatabase reports whether SQLite takes a file for a database, even a damaged
// one. It waits for no lock, and makes no file.
func IsDatabase(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() < smallestPage || CheckNotCompanion(path) != nil {
		return false
	}
	conn, err := (&sqlite3.SQLiteDriver{}).Open(URI(path, "mode=ro&immutable=1"))
	if err == nil {
		defer conn.Close()
		if db, ok := conn.(*sqlite3.SQLiteConn); ok {
			_, err = db.Exec("PRAGMA schema_version", nil)
		}
	}
	failure, _ := errors.AsType[sqlite3.Error](err)
	return failure.Code != sqlite3.ErrNotADB && failure.Code != sqlite3.ErrCantOpen
}

// CheckNotCompanion fails for the files that SQLite keeps beside a database.
// Not even SQLite may be asked about those: it guards the locks on app.db-shm
// only when it has opened that for app.db.
func CheckNotCompanion(path string) error {
	target := path
	if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeSymlink != 0 {
		target, _ = filepath.EvalSymlinks(path) // a link to nothing is no companion
	}
	for _, suffix := range []string{"-shm", "-wal", "-journal"} {
		database, ok := strings.CutSuffix(target, suffix)
		if !ok {
			continue
		}
		if info, err := os.Stat(database); err == nil && info.Mode().IsRegular() {
			return fmt.Errorf("%s is a part of the SQLite database %s", path, filepath.Base(database))
		}
	}
	return nil
}

// CheckOther fails unless a file is safe to open directly.
func CheckOther(path string) error {
	// Few other files are whole pages, which spares a pattern's thousands a connection each.
	if info, err := os.Stat(path); err == nil && info.Size()%smallestPage == 0 && IsDatabase(path) {
		return fmt.Errorf("%s is a SQLite database or a cube file", path)
	}
	return CheckNotCompanion(path)
}

// OpenOther is [os.Open] for a file that is not meant to be a database.
func OpenOther(path string) (*os.File, error) {
	if err := CheckOther(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

// ReadOther is [os.ReadFile] for a file that is not meant to be a database.
func ReadOther(path string) ([]byte, error) {
	file, err := OpenOther(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
