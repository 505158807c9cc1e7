package input

import (
	"bytes"
	"context"
	"hash"
	"io"
	"os"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
)

// pin is the one version of a file that all the passes of a build must see: its
// first size bytes, as they were when the table was opened.
//
// A file that has been at rest is known by its stamp, which costs no reading. One
// that has just been written is known by a hash, taken before any pass. A pass
// hashes what it reads, so it then succeeds if the file has only grown meanwhile.
type pin struct {
	set        *pins
	path, name string
	stamp      safefile.Stamp
	size       int64
	// vouched says that the file is this version for as long as it has the stamp.
	vouched bool
	// mayGrow says that more bytes would leave the meaning of these alone.
	mayGrow bool

	mu      sync.Mutex
	sums    map[int64]uint64 // of the first so many bytes
	checked bool             // it is known to be no database
}

// changedError says that a file is no longer the version that was pinned. See [Again].
type changedError struct{ *pin }

func (e changedError) Error() string {
	return e.name + " changed while it was read: try again when it is complete, or have it written under another name and then renamed"
}

// sum returns the hash of the version, if that is known.
func (p *pin) sum() (uint64, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sum, ok := p.sums[p.size]
	return sum, ok
}

// now returns the file's stamp, which is zero if it is gone.
func (p *pin) now() safefile.Stamp {
	stamp, _ := safefile.StampOf(p.path)
	return stamp
}

// grown reports whether the same file is now longer than the version.
func (p *pin) grown(now safefile.Stamp) bool { return now.Inode == p.stamp.Inode && now.Size > p.size }

// open opens the file, of which the caller reads size bytes.
func (p *pin) open() (*os.File, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.now() != p.stamp {
		if _, hashed := p.sums[p.size]; p.vouched && !hashed {
			return nil, changedError{p}
		}
		p.checked = false
	}
	if !p.checked {
		if err := safefile.CheckOther(p.path); err != nil {
			return nil, err
		}
		p.checked = true
	}
	file, err := os.Open(p.path)
	if os.IsNotExist(err) {
		return nil, changedError{p}
	}
	return file, err
}

// finish ends a pass over the whole file. It fails unless that has read the version.
func (p *pin) finish(read *summer) (fileMark, error) {
	now := p.now()
	sum, hashed := p.sum()
	switch {
	case read.size != p.size, hashed && read.hash.Sum64() != sum, !hashed && now != p.stamp, p.grown(now) && !p.mayGrow:
		return fileMark{}, changedError{p}
	case p.grown(now):
		p.set.warn("%s grew while it was read: a refresh will add its latest lines", p.name)
	}
	p.remember(p.size, read.hash.Sum64())
	return p.mark(read.hash.Sum64()), nil
}

func (p *pin) remember(size int64, sum uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sums == nil {
		p.sums = map[int64]uint64{}
	}
	p.sums[size] = sum
}

// scan hashes the first bytes of the file as it is now.
func (p *pin) scan(ctx context.Context, size int64) (*summer, error) {
	file, err := p.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	read := newSummer(file, size)
	return read, skip(ctx, read, size)
}

// reread is a pass that only hashes.
func (p *pin) reread(ctx context.Context) (fileMark, error) {
	read, err := p.scan(ctx, p.size)
	if err != nil {
		return fileMark{}, err
	}
	return p.finish(read)
}

// sumOf returns the hash of the first bytes of the version.
func (p *pin) sumOf(ctx context.Context, size int64) (uint64, error) {
	p.mu.Lock()
	sum, ok := p.sums[size]
	p.mu.Unlock()
	if ok {
		return sum, nil
	}
	read, err := p.scan(ctx, size)
	if err != nil {
		return 0, err
	}
	if _, hashed := p.sum(); read.size != size || p.vouched && !hashed && p.now() != p.stamp {
		return 0, changedError{p}
	}
	p.remember(size, read.hash.Sum64())
	return read.hash.Sum64(), nil
}

// isIntact reports whether the file is known to start with the version still.
func (p *pin) isIntact(ctx context.Context) bool {
	if p.vouched && p.now() == p.stamp {
		return true
	}
	sum, hashed := p.sum()
	if !hashed {
		return false
	}
	read, err := p.scan(ctx, p.size)
	return err == nil && read.size == p.size && read.hash.Sum64() == sum
}

// wholeLines returns how many of a text's bytes are lines that have ended. It
// is 0 for a compressed file, and where the last line is too long to tell.
func wholeLines(file *os.File, size int64) int64 {
	magic := make([]byte, len(gzipMagic))
	if _, err := file.ReadAt(magic, 0); err != nil || string(magic) == gzipMagic {
		return 0
	}
	start := max(0, size-headBytes)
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

// summer counts and hashes what is read through it.
type summer struct {
	io.Reader
	hash hash.Hash64
	size int64
	last byte
}

// newSummer reads the first bytes of a file that is at its start.
func newSummer(file *os.File, size int64) *summer {
	return &summer{Reader: io.LimitReader(file, size), hash: xxhash.New()}
}

func (s *summer) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if n > 0 {
		_, _ = s.hash.Write(p[:n]) // never fails
		s.size, s.last = s.size+int64(n), p[n-1]
	}
	return n, err
}

// skip reads n bytes, or up to the end.
func skip(ctx context.Context, r io.Reader, n int64) error {
	buffer := make([]byte, max(0, min(n, 256<<10)))
	for n > 0 && ctx.Err() == nil {
		read, err := r.Read(buffer[:min(n, int64(len(buffer)))])
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		n -= int64(read)
	}
	return ctx.Err()
}
