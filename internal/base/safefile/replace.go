package safefile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// Draft is the next content of a file, in a hidden file beside it. A device or
// a pipe, which has no content to lose, is written directly.
type Draft struct {
	file   *os.File
	path   string // as the caller named it
	target string // what file is renamed to; "" if it is the target, or is done with
}

// StartDraft begins a draft, which the caller must [Draft.Close]. A file that is
// replaced keeps its permissions, and a link to it stays a link. A database is refused.
func StartDraft(path string) (*Draft, error) { return start(path, 0o666) }

func start(path string, perm fs.FileMode) (*Draft, error) {
	d := &Draft{path: path, target: path}
	if err := CheckOther(path); err != nil {
		return nil, fmt.Errorf("%w, and would be lost: remove it, or name another file", err)
	}
	old, err := os.Stat(path)
	if err == nil { // opening it also tells whether it may be written
		if d.file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
			return nil, err
		}
		if !old.Mode().IsRegular() {
			return &Draft{file: d.file, path: path}, nil
		}
		d.target, err = filepath.EvalSymlinks(path)
		if err = errors.Join(err, d.file.Close()); err != nil {
			return nil, err
		}
		perm = old.Mode().Perm()
	} else if to, err := os.Readlink(path); err == nil {
		return nil, fmt.Errorf("write %s: it is a link to %s, which cannot be found; make that file, or remove the link", path, to)
	}
	name := filepath.Join(filepath.Dir(d.target), ".pivot-"+rand.Text())
	if d.file, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm); err != nil {
		return nil, d.named(err)
	}
	if old != nil {
		_ = d.file.Chmod(perm) // whatever the umask; not every file system has permissions
	}
	return d, nil
}

// named speaks of the caller's file in place of the hidden one.
func (d *Draft) named(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("write %s: %w", d.path, failure.Err)
	}
	return err
}

// Write adds to the draft.
func (d *Draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	return n, d.named(err)
}

// Commit puts the draft in the place of the file.
func (d *Draft) Commit() error {
	if d.target == "" {
		return d.file.Close()
	}
	err := errors.Join(d.file.Sync(), d.file.Close())
	if err == nil {
		err = os.Rename(d.file.Name(), d.target)
	}
	if err != nil {
		return d.named(err)
	}
	folder := filepath.Dir(d.target)
	d.target = ""
	return SyncFolder(folder)
}

// SyncFolder makes the names in a folder durable. Until then, a loss of power can
// undo a rename. It does nothing where the system cannot sync that folder.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	folder, err := os.Open(path)
	if err == nil {
		err = errors.Join(folder.Sync(), folder.Close())
	}
	if err == nil || errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return fmt.Errorf("the new file is in place, but may not outlast a loss of power: %w", err)
}

// Close drops a draft that was not committed.
func (d *Draft) Close() {
	_ = d.file.Close()
	if d.target != "" {
		_ = os.Remove(d.file.Name()) // the caller has a better error to report
	}
}

// ReplaceWith gives a file the content that write makes, unless that fails.
func ReplaceWith(path string, write func(io.Writer) error) error { return file(path, 0o666, write) }

// Replace gives a file some content, unless that fails. A new file gets perm, as with [os.WriteFile].
func Replace(path string, content []byte, perm fs.FileMode) error {
	return file(path, perm, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func file(path string, perm fs.FileMode, write func(io.Writer) error) error {
	draft, err := start(path, perm)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Commit()
}
