package staging

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Mode says how a cube file is opened.
type Mode uint8

// The modes.
const (
	Edit   Mode = iota
	Create      // a new file, which takes the place of an old one when it is first committed
	DryRun      // only for reading: all that is written goes to the spill file
)

// File is a cube file that is being processed, with a spill file for the blobs
// that are needed only meanwhile.
type File struct {
	path    string
	options blobfile.WriteOptions
	isNew   bool

	writer    *blobfile.Writer // nil in a dry run
	reader    *blobfile.Reader // only in a dry run
	unpin     func()
	temporary spillFile
}

// Open takes a file for writing or, in a dry run, for reading.
func Open(ctx context.Context, path string, mode Mode, options blobfile.WriteOptions) (*File, error) {
	f := &File{path: path, options: options, isNew: mode == Create}
	var err error
	switch mode {
	case Create:
		f.writer, err = catalog.Create(ctx, path, options)
	case Edit:
		f.writer, err = catalog.Edit(ctx, path, options)
	case DryRun:
		err = f.openForReading()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) openForReading() error {
	path, err := blobfile.Resolve(f.path)
	if err != nil {
		return err
	}
	if f.reader, err = blobfile.Open(path); err != nil {
		return err
	}
	f.unpin = blobfile.Pin(path, f.reader.Head().Generation)
	if err := catalog.CheckEditable(f.reader.Head(), f.reader); err != nil { // as a run would be refused
		return errors.Join(err, f.Close())
	}
	return nil
}

// Close lets go of the file, and removes the spill file.
func (f *File) Close() error {
	err := f.temporary.close()
	if f.writer != nil {
		return errors.Join(err, f.writer.Close())
	}
	f.unpin()
	return errors.Join(err, f.reader.Close())
}

// IsNew reports whether the file was created, and has no version yet.
func (f *File) IsNew() bool { return f.isNew }

// Head returns the committed version.
func (f *File) Head() *blobfile.Head {
	if f.writer != nil {
		return f.writer.Head()
	}
	return f.reader.Head()
}

// Blob implements [blobfile.Blobs].
func (f *File) Blob(id int64) ([]byte, error) {
	switch {
	case id >= firstSpilled:
		return f.temporary.read(id - firstSpilled)
	case f.writer != nil:
		return f.writer.Blob(id)
	}
	return f.reader.Blob(id)
}

// IsSpilled reports whether a blob lies in the spill file, and so cannot be committed.
func IsSpilled(ref catalog.Ref) bool { return ref.ID >= firstSpilled }

// Putter returns where to put blobs: in the cube file if they are to last, and otherwise in the spill file.
func (f *File) Putter(lasting bool) segment.Put {
	if lasting && f.writer != nil {
		return f.writer.PutUnchecked
	}
	return f.temporary.put
}

// Put stores a blob that is to last.
func (f *File) Put(data []byte) (catalog.Ref, error) { return putBlob(f.Putter(true), data) }

func (f *File) putTemporary(data []byte) (catalog.Ref, error) { return putBlob(f.temporary.put, data) }

func putBlob(put segment.Put, data []byte) (catalog.Ref, error) {
	id, err := put(data)
	return blobfile.RefOf(id, data), err
}

// PutTable stores a directory of segments.
func PutTable(put segment.Put, table *segment.Table) (catalog.Ref, error) {
	data, err := table.MarshalBinary()
	if err != nil {
		return catalog.Ref{}, err
	}
	return putBlob(put, data)
}

// Replace returns a blob of data, which is old if that holds the same.
func (f *File) Replace(old catalog.Ref, data []byte) (catalog.Ref, error) {
	if old == blobfile.RefOf(old.ID, data) {
		if same, err := old.Read(f); err == nil && bytes.Equal(same, data) {
			return old, nil
		}
	}
	return f.Put(data)
}

// Discard drops the blobs that were put since the last commit.
func (f *File) Discard() error {
	if f.writer == nil {
		return nil
	}
	return f.writer.Discard()
}

// Commit makes a catalog, which refers to some blobs, the file's version. A new
// file then takes its place. If more commits follow, it is opened again there.
func (f *File) Commit(ctx context.Context, encoded []byte, blobs []int64, more bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := f.writer.Commit(encoded, blobs); err != nil || !f.isNew {
		return err
	}
	if err := f.writer.Publish(); err != nil {
		return err
	}
	f.isNew = false
	if !more {
		return nil
	}
	if err := f.writer.Close(); err != nil {
		return err
	}
	edited, err := catalog.Edit(ctx, f.path, f.options)
	if err != nil {
		return err
	}
	f.writer = edited
	if !slices.Equal(edited.Head().Catalog, encoded) {
		return errs.New(olap.ErrBusy, "another writer changed %s before its aggregations were computed", f.path)
	}
	return nil
}
