package reader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// DefaultCacheSize is the memory that an open file may keep of what it has read.
const DefaultCacheSize = 512 << 20

// Options tune a [File]. The zero value works.
type Options struct {
	CacheSize int64
	Sources   Sources // or nil; the file closes it
}

// File is an open cube file, as an [olap.Source].
type File struct {
	name    string // for messages
	path    string // absolute, or "" for bytes
	options Options

	mu      sync.Mutex
	current *openVersion // nil once closed
	users   int          // the open snapshots, of all versions
	seen    safefile.Stamp
	trusted bool // seen was already settled when the version was last checked
}

// openVersion is a version with the connection that it is read through.
type openVersion struct {
	*Version
	reader   *blobfile.Reader
	target   string                      // the file's path with links followed, where writers look for pins
	complete lazy[*Version]              // with its catch-all partitions
	live     atomic.Pointer[liveVersion] // the last that was asked for

	// These are guarded by the file's mutex.
	users int
	timer *time.Timer // pins the version if its users take long
	unpin func()
}

// Open opens the cube file at a path.
func Open(path string, options Options) (*File, error) {
	f := &File{name: path, options: options}
	var err error
	if f.path, err = filepath.Abs(path); err == nil {
		stamp, _ := safefile.StampOf(f.path) // opening reports the error
		err = f.reopen(stamp)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, advise(err))
	}
	return f, nil
}

// OpenBytes opens a copy of a cube file's content.
func OpenBytes(data []byte, options Options) (*File, error) {
	f := &File{name: "the cube", options: options}
	r, err := blobfile.OpenBytes(data)
	if err == nil {
		err = f.install(r, "")
	}
	if err != nil {
		return nil, fmt.Errorf("open cube: %w", err)
	}
	return f, nil
}

func advise(err error) error {
	if errors.Is(err, olap.ErrDamaged) {
		return fmt.Errorf("%w; pivot verify says what to do", err)
	}
	return err
}

// reopen reads the newest version, of a file that had a stamp just before.
func (f *File) reopen(stamp safefile.Stamp) error {
	now := time.Now()
	target, err := blobfile.Resolve(f.path)
	if err != nil {
		return err
	}
	r, err := blobfile.Open(target)
	if err != nil {
		return err
	}
	old := f.current
	sameFile := old != nil && stamp.Inode == f.seen.Inode
	if sameFile && r.Head().Checksum == old.reader.Head().Checksum && old.reader.Current() {
		err = r.Close() // a writer is adding blobs, and has not committed yet
	} else {
		err = f.install(r, target)
	}
	if err == nil {
		f.seen = stamp
		f.trusted = stamp.Settled(now)
	}
	return err
}

func (f *File) install(r *blobfile.Reader, target string) error {
	c, err := readCatalog(r)
	if err != nil {
		return errors.Join(err, r.Close())
	}
	old := f.current
	var before *Version
	var shared *Shared
	if old != nil && old.catalog.Database == c.Database {
		before = old.Version
		shared = old.shared
	} else {
		size := cmp.Or(f.options.CacheSize, DefaultCacheSize)
		shared = &Shared{Segments: segment.NewCache(size - size/4), Sources: f.options.Sources, pages: newPageCache(size / 4)}
	}
	v, err := newVersion(c, r, shared, before)
	if err != nil {
		return errors.Join(err, r.Close())
	}
	f.current = &openVersion{Version: v, reader: r, target: target}
	if old != nil && old.users == 0 {
		return old.reader.Close()
	}
	return nil
}

// update moves to the file's newest version. A file that is no longer there
// goes on being read, as any open file does.
func (f *File) update() error {
	if f.path == "" {
		return nil
	}
	now := time.Now()
	stamp, err := safefile.StampOf(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if stamp == f.seen && (f.trusted || f.current.reader.Current()) {
		f.trusted = f.trusted || stamp.Settled(now)
		return nil
	}
	return f.reopen(stamp)
}

// Snapshot implements [olap.Source].
func (f *File) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	s, err := f.Pin(ctx)
	if err != nil {
		return nil, err
	}
	if s.live, err = f.live(s.scope.Enter(ctx), s.open); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Pin is Snapshot with the result's own type. It runs no version query.
func (f *File) Pin(ctx context.Context) (*Snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.current == nil {
		return nil, fmt.Errorf("%s is %w", f.name, olap.ErrClosed)
	}
	if err := f.update(); err != nil {
		return nil, fmt.Errorf("open %s: %w", f.name, advise(err))
	}
	e := f.current
	f.users++
	e.users++
	if e.users == 1 && f.path != "" {
		f.pinLater(e)
	}
	return &Snapshot{open: e, live: e.Version, file: f, scope: scope.Scope{Glance: true}}, nil
}

func (f *File) pinLater(e *openVersion) {
	if e.timer != nil {
		e.timer.Reset(blobfile.PinAfter)
		return
	}
	e.timer = time.AfterFunc(blobfile.PinAfter, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if e.users > 0 && e.unpin == nil {
			e.unpin = blobfile.Pin(e.target, e.reader.Head().Generation)
		}
	})
}

func (f *File) release(e *openVersion) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.users--
	e.users--
	if e.users > 0 {
		return nil
	}
	if e.timer != nil {
		e.timer.Stop()
	}
	if e.unpin != nil {
		e.unpin()
		e.unpin = nil
	}
	if e != f.current {
		return errors.Join(e.reader.Close(), f.closeSources())
	}
	return nil
}

// Close implements [olap.Source]. Open snapshots go on working until they are closed.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := f.current
	f.current = nil
	if e != nil && e.users == 0 {
		return errors.Join(e.reader.Close(), f.closeSources())
	}
	return nil
}
