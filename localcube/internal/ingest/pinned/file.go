// Package pinned lets all the passes of a build read one version of each file,
// while other programs append to the file or replace it. It copies and locks
// nothing: a pass that has read anything else fails with a [ChangedError].
package pinned

import (
	"bytes"
	"context"
	"os"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// File is the one version of a file that all the passes of a build must see: its
// first size bytes, as they were when the table was opened.
//
// A file that has been at rest is known by its stamp, which costs no reading. One
// that has just been written is known by a hash, taken before any pass. A pass
// hashes what it reads, so it then succeeds if the file has only grown meanwhile.
type File struct {
	set        *Set
	Path, Name string
	Stamp      safefile.Stamp
	Size       int64
	// Vouched says that the file is this version for as long as it has the stamp.
	Vouched bool
	// mayGrow says that more bytes would leave the meaning of these alone.
	mayGrow bool

	mu      sync.Mutex
	sums    map[int64]uint64 // of the first so many bytes
	checked bool             // it is known to be no database
}

// ChangedError says that a file is no longer the version that was pinned. See [ChangedError.Restart].
type ChangedError struct{ file *File }

func (e ChangedError) Error() string {
	return e.file.Name + " changed while it was read: " +
		"try again when it is complete, or have it written under another name and then renamed"
}

// Restart drops the versions of all files, and reports whether the work may start again.
func (e ChangedError) Restart(ctx context.Context) bool { return e.file.set.restart(ctx) }

// Check returns a [ChangedError] if the file is no longer known to be the version. CutShort
// says that a pass found the version's last row unfinished, so that more bytes belong to it.
func (f *File) Check(ctx context.Context, cutShort bool) error {
	torn := f.grown(f.now()) && (!f.mayGrow || cutShort)
	if torn || !f.isIntact(ctx) && ctx.Err() == nil {
		return ChangedError{f}
	}
	return nil
}

// Sum returns the hash of the version, if that is known.
func (f *File) Sum() (uint64, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sum, ok := f.sums[f.Size]
	return sum, ok
}

// now returns the file's stamp, which is zero if it is gone.
func (f *File) now() safefile.Stamp {
	stamp, _ := safefile.StampOf(f.Path)
	return stamp
}

// grown reports whether the same file is now longer than the version.
func (f *File) grown(now safefile.Stamp) bool { return now.Inode == f.Stamp.Inode && now.Size > f.Size }

// Open opens the file, of which the caller reads size bytes.
func (f *File) Open() (*os.File, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.now() != f.Stamp {
		if _, hashed := f.sums[f.Size]; f.Vouched && !hashed {
			return nil, ChangedError{f}
		}
		f.checked = false
	}
	if !f.checked {
		if err := safefile.CheckOther(f.Path); err != nil {
			return nil, err
		}
		f.checked = true
	}
	file, err := os.Open(f.Path)
	if os.IsNotExist(err) {
		return nil, ChangedError{f}
	}
	return file, err
}

// Finish ends a pass over the whole file, and returns its hash. It fails unless that has read the version.
func (f *File) Finish(read *Reader) (uint64, error) {
	now := f.now()
	sum, hashed := f.Sum()
	switch {
	case read.Size != f.Size, hashed && read.hash.Sum64() != sum, !hashed && now != f.Stamp, f.grown(now) && !f.mayGrow:
		return 0, ChangedError{f}
	case f.grown(now):
		f.set.Warn("%s grew while it was read: a refresh will add its latest lines", f.Name)
	}
	f.remember(f.Size, read.hash.Sum64())
	return read.hash.Sum64(), nil
}

func (f *File) remember(size int64, sum uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sums == nil {
		f.sums = map[int64]uint64{}
	}
	f.sums[size] = sum
}

// scan hashes the first bytes of the file as it is now.
func (f *File) scan(ctx context.Context, size int64) (*Reader, error) {
	file, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	read := NewReader(file, size)
	return read, Skip(ctx, read, size)
}

// Reread is a pass that only hashes.
func (f *File) Reread(ctx context.Context) (uint64, error) {
	read, err := f.scan(ctx, f.Size)
	if err != nil {
		return 0, err
	}
	return f.Finish(read)
}

// SumOf returns the hash of the first bytes of the version.
func (f *File) SumOf(ctx context.Context, size int64) (uint64, error) {
	f.mu.Lock()
	sum, ok := f.sums[size]
	f.mu.Unlock()
	if ok {
		return sum, nil
	}
	read, err := f.scan(ctx, size)
	if err != nil {
		return 0, err
	}
	if _, hashed := f.Sum(); read.Size != size || f.Vouched && !hashed && f.now() != f.Stamp {
		return 0, ChangedError{f}
	}
	f.remember(size, read.hash.Sum64())
	return read.hash.Sum64(), nil
}

// isIntact reports whether the file is known to start with the version still.
func (f *File) isIntact(ctx context.Context) bool {
	if f.Vouched && f.now() == f.Stamp {
		return true
	}
	sum, hashed := f.Sum()
	if !hashed {
		return false
	}
	read, err := f.scan(ctx, f.Size)
	return err == nil && read.Size == f.Size && read.hash.Sum64() == sum
}

const (
	// GzipMagic starts a compressed file.
	GzipMagic = "\x1f\x8b"
	tailBytes = 64 << 10 // are searched for the end of the last line
)

// wholeLines returns how many of a text's bytes are lines that have ended. It
// is 0 for a compressed file, and where the last line is too long to tell.
func wholeLines(file *os.File, size int64) int64 {
	magic := make([]byte, len(GzipMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) == GzipMagic {
		return 0
	}
	start := max(0, size-tailBytes)
	tail := make([]byte, size-start)
	if _, err := file.ReadAt(tail, start); err != nil {
		return 0
	}
	end := bytes.LastIndexByte(tail, '\n') + 1
	if end == 0 {
		end = bytes.LastIndexByte(tail, '\r') + 1
	}
	if end == 0 {
		return 0
	}
	if end < len(tail) && tail[end] == 0 && (start+int64(end))%2 == 1 { // the rest of the character, in UTF-16
		end++
	}
	return start + int64(end)
}
