package blobfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// Publish puts a new file, once committed, in the place of the old one. It
// ends the writer's work, but for [Writer.Close].
func (w *Writer) Publish() error { return w.publish(os.Rename) }

func (w *Writer) publish(rename func(from, to string) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.shrink(); err != nil {
		return err
	}
	err := w.conn.close()
	w.conn = nil
	w.failed = fs.ErrClosed
	if err == nil {
		err = w.prepareToReplace()
	}
	if err != nil {
		return err
	}
	if err = rename(w.path+newSuffix, w.path); err == nil {
		return safefile.SyncFolder(filepath.Dir(w.path))
	}
	if copyErr := w.copyOver(); copyErr != nil {
		return errors.Join(err, copyErr)
	}
	return nil
}

// shrink drops the blobs that the version does not need, and gives their
// space back where that is worth writing the file again.
func (w *Writer) shrink() error {
	if err := w.transaction(func() error { return w.deleteAllBut(idRanges(w.head.blobs)) }); err != nil {
		return err
	}
	wasteful, err := w.conn.number("SELECT 8 * freelist_count > page_count FROM pragma_freelist_count, pragma_page_count")
	if err == nil && wasteful == 1 {
		err = w.conn.script("VACUUM")
	}
	return explainWrite(err)
}

// prepareToReplace makes the new file durable, gives it the permissions of the
// old one, and sees to it that no journal of the old one is played into it.
func (w *Writer) prepareToReplace() error {
	if old, err := os.Stat(w.path); err == nil {
		_ = os.Chmod(w.path+newSuffix, old.Mode().Perm()) // not every file system has permissions
	}
	err := w.disk.finish()
	w.disk = nil
	if err != nil {
		return fmt.Errorf("cannot write the cube file; is the disk full? %w", err)
	}
	if _, err := os.Stat(w.path + journalSuffix); err == nil {
		_ = rollBack(w.path) // fails if the old file is gone or damaged, and then it does not matter
	}
	return removeIfThere(w.path + journalSuffix)
}

// copyOver gives the old file the new one's content in one transaction, for
// systems that cannot rename over an open file. Its readers find their version gone.
func (w *Writer) copyOver() (err error) {
	from, err := dial(w.path+newSuffix, "ro")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.close()) }()
	to, err := dial(w.path, "rw")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.close()) }()
	backup, err := to.db.Backup("main", from.db, "main")
	if err != nil {
		return explainWrite(err)
	}
	done, err := backup.Step(-1)
	if err = errors.Join(err, backup.Finish()); err == nil && !done {
		return errors.New("another program keeps the file locked")
	}
	return explainWrite(err)
}
