package pinned

import (
	"context"
	"hash"
	"io"
	"os"

	"github.com/cespare/xxhash/v2"
)

// Reader counts and hashes what is read through it.
type Reader struct {
	file io.Reader
	hash hash.Hash64
	Size int64
	Last byte
}

// NewReader reads the first bytes of a file that is at its start.
func NewReader(file *os.File, size int64) *Reader {
	return &Reader{file: io.LimitReader(file, size), hash: xxhash.New()}
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.file.Read(p)
	if n > 0 {
		_, _ = r.hash.Write(p[:n]) // never fails
		r.Size += int64(n)
		r.Last = p[n-1]
	}
	return n, err
}

// Skip reads n bytes, or up to the end.
func Skip(ctx context.Context, r io.Reader, n int64) error {
	buffer := make([]byte, max(0, min(n, 256<<10)))
	for n > 0 && ctx.Err() == nil {
		read, err := r.Read(buffer[:min(n, int64(len(buffer)))])
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return err
		}
		n -= int64(read)
	}
	return ctx.Err()
}
