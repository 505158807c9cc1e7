// Package localcube builds, processes and reads cube files.
//
// [Build] makes a file from a [Definition], [Refresh] brings it up to date with
// its sources, and [Process] does so object by object. [Open] gives the file as
// an [olap.Source]; to ask it questions in MDX, use package provider.
package localcube

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/query/pushdown"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/olap"
)

// OpenOptions tune a [File]. The zero value works.
type OpenOptions struct {
	// AllowSources lets ROLAP and HOLAP partitions contact the database that
	// the file names, and run its SQL. Set it only for a file that you trust.
	AllowSources bool
	// Location replaces the database's URL in the file, which has no password.
	Location string
	// CacheSize is the most bytes to keep of what was read. Zero stands for 512 MiB.
	CacheSize int64
}

// File is an open cube file. It needs no write access, follows the file when
// that is processed or replaced, and is safe for concurrent use.
type File struct{ file *reader.File }

// Open opens the cube file at a path.
func Open(path string, o OpenOptions) (*File, error) {
	file, err := reader.Open(path, o.reader())
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

// OpenBytes opens a copy of a cube file's content, such as go:embed gives.
func OpenBytes(data []byte, o OpenOptions) (*File, error) {
	file, err := reader.OpenBytes(data, o.reader())
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

func (o OpenOptions) reader() reader.Options {
	options := reader.Options{CacheSize: o.CacheSize}
	if o.AllowSources {
		options.Sources = &pushdown.Sources{Location: o.Location}
	}
	return options
}

// Snapshot pins the file's newest version.
func (f *File) Snapshot(ctx context.Context) (olap.Snapshot, error) { return f.file.Snapshot(ctx) }

// Close closes the file. Open snapshots go on working until they are closed.
func (f *File) Close() error { return f.file.Close() }
