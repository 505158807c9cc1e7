package blobfile

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// The files that lie beside a cube file while it is in use. What a killed
// process leaves of them, the next writer removes.
const (
	lockSuffix    = "-lock"
	newSuffix     = "-new"
	readerSuffix  = "-reader-"
	journalSuffix = "-journal"
)

// PinAfter is how long a reader may use a version before it must [Pin] it.
const PinAfter = time.Second

// grace is how long a retired version is kept for readers that have not pinned it yet.
const grace = 3 * PinAfter

// Resolve returns the one absolute name of a file, which need not exist.
func Resolve(path string) (string, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Abs(path)
}

// sideLock is a file whose lock the system lets go of when its process ends.
type sideLock struct{ lock *flock.Flock }

// tryLock returns nil if another holds the lock.
func tryLock(path string) (*sideLock, error) {
	for {
		lock := flock.New(path, flock.SetPermissions(0o666))
		if ok, err := lock.TryLock(); !ok {
			return nil, err
		}
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Close())
		}
		// The last holder may have removed the file that we opened.
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return &sideLock{lock}, nil
		}
		if err := lock.Close(); err != nil {
			return nil, err
		}
	}
}

// release removes the file while it is still locked where the system allows
// that, and afterwards where it does not. One that stays does no harm.
func (s *sideLock) release() {
	err := os.Remove(s.lock.Path())
	_ = s.lock.Close()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		_ = os.Remove(s.lock.Path())
	}
}

// lockForWriting waits for the right to change the file at path.
func lockForWriting(ctx context.Context, path string, wait time.Duration) (*sideLock, error) {
	for deadline := time.Now().Add(wait); ; {
		lock, err := tryLock(path + lockSuffix)
		if pathError := (*fs.PathError)(nil); errors.As(err, &pathError) {
			return nil, fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), pathError.Err)
		}
		if lock != nil || err != nil {
			return lock, err
		}
		if !time.Now().Before(deadline) {
			return nil, errs.New(olap.ErrBusy,
				"another program is building or processing this file; try again when it is done, or wait longer")
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Pin tells writers, in any process, to keep the blobs of a generation until
// release is called. Where the folder cannot be written it does nothing, and a
// reader that outlasts its version finds it gone.
func Pin(path string, generation int64) (release func()) {
	lock, _ := tryLock(fmt.Sprintf("%s%s%d-%s", path, readerSuffix, generation, rand.Text()[:8]))
	if lock == nil {
		return func() {}
	}
	return lock.release
}

// pinned returns the generations that readers hold, and removes the pins of dead ones.
func pinned(path string) (map[int64]bool, error) {
	folder := filepath.Dir(path)
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	held := map[int64]bool{}
	for _, entry := range entries {
		rest, isPin := strings.CutPrefix(entry.Name(), filepath.Base(path)+readerSuffix)
		number, _, _ := strings.Cut(rest, "-")
		generation, err := strconv.ParseInt(number, 10, 64)
		if !isPin || err != nil {
			continue
		}
		if lock, _ := tryLock(filepath.Join(folder, entry.Name())); lock != nil {
			lock.release()
		} else {
			held[generation] = true
		}
	}
	return held, nil
}
