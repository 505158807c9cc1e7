package blobfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/olap"
)

// Blobs is where blobs are read from. It is safe for concurrent use.
type Blobs interface {
	// Blob returns a blob's bytes, unchecked: see [Ref.Read].
	Blob(id int64) ([]byte, error)
}

// Reader reads the version that was current when it was opened. It is safe for
// concurrent use.
type Reader struct {
	path string // absolute, or "" for bytes
	head *Head

	mu   sync.Mutex
	conn *conn // nil once closed

	reading atomic.Int32 // the calls of Blob that use conn, or wait for it
	spares  spares
}

// Open opens the cube file at an absolute path, without write access.
func Open(path string) (*Reader, error) {
	info, err := os.Stat(path)
	if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
		return nil, pathError.Err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%w: this is a folder or a device, not a cube file", olap.ErrUnsupported)
	}
	if err := safefile.CheckNotCompanion(path); err != nil {
		return nil, fmt.Errorf("%w: %w", olap.ErrUnsupported, err)
	}
	r, err := open(path)
	if needsRollback(err) && rollBack(path) == nil {
		r, err = open(path)
	}
	if needsRollback(err) {
		return nil, fmt.Errorf("a write to the file was interrupted: open it once with write access, which undoes that: %w", err)
	}
	return r, err
}

func open(path string) (*Reader, error) {
	c, err := dial(path, "ro")
	if code, _ := codeOf(err); code == sqlite3.ErrNotADB {
		return nil, explainOtherFile(path)
	} else if err != nil {
		return nil, explain(err)
	}
	return newReader(path, c)
}

// OpenBytes reads a copy of a cube file's content.
func OpenBytes(data []byte) (*Reader, error) {
	if !strings.HasPrefix(string(data[:min(len(data), 16)]), "SQLite format 3\x00") {
		return nil, explainHeader(data)
	}
	c, err := dialURI("file::memory:?_mutex=no")
	if err != nil {
		return nil, err
	}
	if err := c.db.Deserialize(data, "main"); err != nil {
		return nil, errors.Join(Damaged("%v", err), c.close())
	}
	return newReader("", c)
}

func newReader(path string, c *conn) (*Reader, error) {
	r := &Reader{path: path, conn: c}
	err := checkFormat(c)
	if err == nil {
		r.head, err = readHead(c)
	}
	if err == nil {
		// Blobs are read once and cached above, so SQLite need only keep the b-tree's inner pages.
		err = explain(c.script("PRAGMA cache_size = 16"))
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return r, nil
}

// needsRollback reports that a killed writer left a journal, which a read-only connection cannot play back.
func needsRollback(err error) bool {
	_, extended := codeOf(err)
	return extended == sqlite3.ErrReadonlyRollback
}

func rollBack(path string) error {
	c, err := dial(path, "rw")
	if err != nil {
		return err
	}
	_, err = c.number("SELECT count(*) FROM sqlite_schema")
	return errors.Join(err, c.close())
}

// Head returns the reader's version.
func (r *Reader) Head() *Head { return r.head }

// Current reports whether the reader's version is still the file's newest.
func (r *Reader) Current() bool {
	var sum int64
	err := r.use(func(c *conn) (err error) {
		sum, err = c.number("SELECT checksum FROM head")
		return err
	})
	return err == nil && sum == int64(r.head.Checksum)
}

// Blob implements [Blobs].
func (r *Reader) Blob(id int64) ([]byte, error) { return r.BlobInto(id, nil) }

// BlobInto is Blob, but uses buf if the blob has just that length.
func (r *Reader) BlobInto(id int64, buf []byte) (data []byte, err error) {
	if r.reading.Load() > 0 {
		if spare := r.spares.take(r); spare != nil {
			defer r.spares.put(spare)
			return spare.BlobInto(id, buf)
		}
	}
	r.reading.Add(1)
	defer r.reading.Add(-1)
	err = r.use(func(c *conn) (err error) {
		data = buf
		if !readDirectly(c, id, buf) {
			data, err = readBlob(c, id)
		}
		return err
	})
	return data, err
}

// Check runs SQLite's own check of the file's pages.
func (r *Reader) Check() error {
	return r.use(func(c *conn) error {
		rows, err := c.query("PRAGMA quick_check(1)")
		if err != nil {
			return explain(err)
		}
		if len(rows) > 0 && rows[0][0] != "ok" {
			return Damaged("%s", strings.Join(strings.Fields(fmt.Sprint(rows[0][0])), " "))
		}
		return nil
	})
}

func (r *Reader) use(f func(*conn) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return olap.ErrClosed
	}
	err := f(r.conn)
	if needsRollback(err) && rollBack(r.path) == nil {
		err = f(r.conn)
	}
	return err
}

// Close closes the reader. A second call does nothing.
func (r *Reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil {
		return nil
	}
	c := r.conn
	r.conn = nil
	return errors.Join(r.spares.close(), c.close())
}
