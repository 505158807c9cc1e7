package blobfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	pageSize = 16 << 10
	// MaxBlob is the size of the largest blob.
	MaxBlob = 1<<30 - 1<<27
	// stageBytes is how much a writer gathers for one transaction. Readers wait
	// only while that much is written.
	stageBytes = 8 << 20
)

// WriteOptions tune a [Writer]. The zero value works.
type WriteOptions struct {
	Wait time.Duration // how long to wait for another writer
	// MaxSize, if not zero, is the size at which the file acts as if its disk were full.
	MaxSize int64
	// NoGrace frees a retired version at once unless it is pinned.
	NoGrace bool
}

// Writer changes a cube file, as its only writer. It is safe for concurrent use.
type Writer struct {
	path    string
	fresh   bool // it writes a new file beside path, until Publish
	grace   time.Duration
	lock    *sideLock
	backlog backlog

	mu     sync.Mutex
	conn   *conn
	disk   *flusher // of a new file, until Publish
	head   *Head
	staged int   // bytes in the open transaction, plus one; 0 if there is none
	failed error // the failure that lost staged blobs
}

// Create starts a new cube file, which takes the place of path on [Writer.Publish].
func Create(ctx context.Context, path string, options WriteOptions) (*Writer, error) {
	if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	w, err := newWriter(ctx, path, options)
	if err != nil {
		return nil, err
	}
	w.fresh = true
	w.head = &Head{}
	if w.conn, err = dial(w.path+newSuffix, "rwc"); err == nil {
		err = w.conn.script(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"+
			"PRAGMA application_id = %d; PRAGMA user_version = %d; %s", pageSize, applicationID, Format, strings.Join(tables[:], ";")))
	}
	if err == nil {
		var f *os.File
		if f, err = os.OpenFile(w.path+newSuffix, os.O_RDWR, 0); err == nil {
			w.disk = startFlusher(f)
		}
	}
	return w.opened(options, err)
}

// checkReplaceable fails if path holds anything but a cube file of a known format, which may be a damaged one.
func checkReplaceable(path string) error {
	if err := safefile.CheckNotCompanion(path); err != nil {
		return fmt.Errorf("%w: name another file", err)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil: // writing will say what is wrong, if anything is
		return nil
	case !info.Mode().IsRegular():
		return errors.New("this is a folder or a device: name a file to write")
	case info.Size() == 0:
		return nil
	}
	target, err := Resolve(path)
	if err != nil {
		return err
	}
	r, err := Open(target)
	if err == nil {
		return r.Close()
	}
	if errors.As(err, new(newerFormat)) {
		return fmt.Errorf("%w, or remove the file to start anew", err)
	}
	namedAsCube := strings.EqualFold(filepath.Ext(path), ".cub")
	if errors.Is(err, olap.ErrDamaged) || namedAsCube && !errors.Is(err, errOtherDatabase) {
		return nil
	}
	return errors.New("this is not a cube file, and would be replaced: remove it, or name another file")
}

// Edit opens a cube file for change in place.
func Edit(ctx context.Context, path string, options WriteOptions) (*Writer, error) {
	w, err := newWriter(ctx, path, options)
	if err != nil {
		return nil, err
	}
	return w.opened(options, w.attach())
}

func newWriter(ctx context.Context, path string, options WriteOptions) (*Writer, error) {
	path, err := Resolve(path)
	if err != nil {
		return nil, err
	}
	lock, err := lockForWriting(ctx, path, options.Wait)
	if err != nil {
		return nil, err
	}
	w := &Writer{path: path, lock: lock, grace: grace}
	if options.NoGrace {
		w.grace = 0
	}
	if err := removeIfThere(path + newSuffix); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// attach connects to the existing file, and frees what no one needs.
func (w *Writer) attach() error {
	r, err := Open(w.path)
	if err != nil {
		return err
	}
	w.head = r.head
	if err := r.Close(); err != nil {
		return err
	}
	if w.conn, err = dial(w.path, "rw"); err != nil {
		return err
	}
	// A spill would lock readers out until the transaction ends.
	if err := w.conn.script("PRAGMA cache_spill = OFF; PRAGMA secure_delete = OFF"); err != nil {
		return err
	}
	if w.backlog.lastID, err = w.conn.number("SELECT max(id) FROM blob"); err != nil {
		return explain(err)
	}
	// That read has played back any journal that mattered, and no one else may start one.
	if err := removeIfThere(w.path + journalSuffix); err != nil {
		return err
	}
	for _, r := range idRanges(w.head.blobs) {
		w.backlog.lastID = max(w.backlog.lastID, r.hi-1) // the last blobs may be the missing ones
	}
	return w.sweep()
}

func (w *Writer) opened(options WriteOptions, err error) (*Writer, error) {
	if err == nil && options.MaxSize > 0 {
		err = w.conn.script(fmt.Sprintf("PRAGMA max_page_count = %d", max(1, options.MaxSize/pageSize)))
	}
	if err != nil {
		return nil, errors.Join(explainWrite(err), w.Close())
	}
	return w, nil
}

// Head returns the last committed version. A new file has the zero Head.
func (w *Writer) Head() *Head {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.head
}

// Put stores a copy of data. No reader sees the blob until a commit refers to it.
// If writing it fails, a later call may be the one to say so; the commit fails in any case.
func (w *Writer) Put(data []byte) (Ref, error) {
	id, err := w.PutUnchecked(data)
	return RefOf(id, data), err
}

// RefOf returns the reference to data that is stored under an id.
func RefOf(id int64, data []byte) Ref {
	return Ref{ID: id, Size: uint32(len(data)), Sum: checksum(data)}
}

// PutUnchecked is Put for a caller that keeps a checksum of its own.
func (w *Writer) PutUnchecked(data []byte) (id int64, err error) {
	if len(data) > MaxBlob {
		return 0, fmt.Errorf("a blob of %d bytes is larger than the %d that a cube file holds", len(data), MaxBlob)
	}
	if data == nil {
		data = []byte{} // nil would be NULL
	}
	blob := w.backlog.number(data)
	if !w.mu.TryLock() {
		if w.backlog.keep(blob) {
			return blob.id, nil
		}
		w.mu.Lock()
	}
	defer w.mu.Unlock()
	if err = w.insert(append(w.backlog.take(), blob)); err == nil && w.staged >= stageBytes {
		err = w.flush()
		if w.disk != nil {
			w.disk.notify()
		}
	}
	return blob.id, err
}

func (w *Writer) insert(blobs []newBlob) error {
	for _, b := range blobs {
		if err := w.stage(len(b.data), func() error { return w.conn.exec("INSERT INTO blob VALUES (?, ?)", b.id, b.data) }); err != nil {
			return err
		}
	}
	return w.failed
}

// Blob implements [Blobs], for committed and new blobs alike.
func (w *Writer) Blob(id int64) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.insert(w.backlog.take()); err != nil {
		return nil, err
	}
	return readBlob(w.conn, id)
}

// Commit makes a catalog the current version. Blobs lists all that it refers
// to, directly or not. The others go when no reader needs them, and the new
// ones among them when the writer closes.
func (w *Writer) Commit(catalog []byte, blobs []int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.head
	head := &Head{Format: Format, Generation: old.Generation + 1, Catalog: catalog, blobs: encodeIDs(blobs)}
	head.Checksum = head.sum()
	err := w.transaction(func() error {
		if !w.fresh {
			err := w.conn.exec("INSERT OR REPLACE INTO retired VALUES (?, ?, ?)", old.Generation, time.Now().UnixMilli(), old.blobs)
			if err != nil {
				return err
			}
		}
		if err := w.conn.script(fmt.Sprintf("PRAGMA user_version = %d; DELETE FROM head", Format)); err != nil {
			return err
		}
		return w.conn.exec("INSERT INTO head VALUES (?, ?, ?, ?)", head.Generation, int64(head.Checksum), head.blobs, catalog)
	})
	if err == nil {
		w.head = head
	}
	return err
}

// stage runs a change in the open transaction, which it begins if need be.
func (w *Writer) stage(bytes int, change func() error) error {
	if w.failed == nil && w.staged == 0 {
		w.staged = 1
		w.fail(w.conn.exec("BEGIN IMMEDIATE"))
	}
	if w.failed == nil {
		w.staged += bytes
		w.fail(change())
	}
	return w.failed
}

func (w *Writer) flush() error {
	if w.failed == nil && w.staged > 0 {
		w.staged = 0
		w.fail(w.conn.exec("COMMIT"))
	}
	return w.failed
}

func (w *Writer) transaction(change func() error) error {
	if err := w.insert(w.backlog.take()); err != nil {
		return err
	}
	if err := w.stage(0, change); err != nil {
		return err
	}
	return w.flush()
}

// fail makes an error final, since the blobs staged before it may be lost.
func (w *Writer) fail(err error) {
	if err != nil {
		w.failed = explainWrite(err)
	}
}

func explainWrite(err error) error {
	switch code, _ := codeOf(err); code {
	case sqlite3.ErrFull, sqlite3.ErrIoErr:
		return fmt.Errorf("cannot write the cube file, which keeps its last version; is the disk full? %w", err)
	case sqlite3.ErrReadonly:
		return fmt.Errorf("the cube file is read-only: %w", fs.ErrPermission)
	}
	return explain(err)
}

// Close drops what was not committed or, for a new file, not published. A
// second call does nothing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lock == nil {
		return nil
	}
	var err error
	if w.conn != nil {
		if !w.fresh && w.failed == nil {
			_ = w.sweep() // what it leaves, the next writer frees
		}
		err = w.conn.close()
	}
	if w.disk != nil {
		w.disk.abandon()
	}
	if w.fresh {
		err = errors.Join(err, removeIfThere(w.path+newSuffix))
	}
	w.lock.release()
	w.lock = nil
	w.conn = nil
	w.disk = nil
	w.failed = fs.ErrClosed
	return err
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
