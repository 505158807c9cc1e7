package input

import (
	"context"
	"encoding/json"
	"hash"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/sqlitefile"
)

// Fingerprint identifies the content of the files that a read saw. It is text
// to store, and "" where the rows did not come from files.
type Fingerprint string

// Change is what has become of some files.
type Change uint8

// The changes.
const (
	Unknown   Change = iota // there is no fingerprint to go by
	Unchanged               // the same content
	Appended                // the same, and more lines or files: see [Query.Since]
	Rewritten
)

// fileMark is one file's part of a fingerprint.
type fileMark struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Sum      uint64 `json:"sum,string"`
	Modified int64  `json:"modified,omitempty"`
	// NextLine is the number of the line that would follow. It is 0 if more
	// bytes would change the meaning of these.
	NextLine int64 `json:"nextLine,omitempty"`
}

// settled is how old a file's time must be to vouch for its content: one that
// is written twice within a tick of the file system's clock keeps its time.
const settled = 2 * time.Second

func fingerprintOf(marks []fileMark) Fingerprint {
	if len(marks) == 0 {
		return ""
	}
	text, _ := json.Marshal(marks) // plain data
	return Fingerprint(text)
}

func (f Fingerprint) marks() map[string]fileMark {
	var marks []fileMark
	if json.Unmarshal([]byte(f), &marks) != nil {
		return nil
	}
	byName := map[string]fileMark{}
	for _, m := range marks {
		byName[m.Name] = m
	}
	return byName
}

// summer counts and hashes what is read through it.
type summer struct {
	io.Reader
	hash     hash.Hash64
	size     int64
	last     byte
	modified int64
}

func newSummer(r io.Reader, info fs.FileInfo) *summer {
	s := &summer{Reader: r, hash: xxhash.New()}
	if time.Since(info.ModTime()) > settled {
		s.modified = info.ModTime().UnixNano()
	}
	return s
}

func (s *summer) Read(p []byte) (int, error) {
	n, err := s.Reader.Read(p)
	if n > 0 {
		_, _ = s.hash.Write(p[:n]) // never fails
		s.size, s.last = s.size+int64(n), p[n-1]
	}
	return n, err
}

func (s *summer) mark() fileMark {
	return fileMark{Size: s.size, Sum: s.hash.Sum64(), Modified: s.modified}
}

// skip reads n bytes, or up to the end.
func skip(ctx context.Context, r io.Reader, n int64) error {
	buffer := make([]byte, 256<<10)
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

// markFile hashes the first size bytes of a file.
func markFile(ctx context.Context, path string, size int64) (fileMark, error) {
	f, info, err := openFile(path)
	if err != nil {
		return fileMark{}, err
	}
	defer f.Close()
	sum := newSummer(f, info)
	err = skip(ctx, sum, size)
	return sum.mark(), err
}

func openFile(path string) (*os.File, fs.FileInfo, error) {
	f, err := sqlitefile.OpenOther(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := f.Stat()
	if err != nil {
		_ = f.Close()
		return nil, nil, err
	}
	return f, info, nil
}

// Changed compares the files of a query with those that an earlier read saw.
// It reads only those whose size or time differs.
func (s *Source) Changed(ctx context.Context, query Query, old Fingerprint) (Change, error) {
	earlier := old.marks()
	if len(earlier) == 0 {
		return Unknown, nil
	}
	t, err := s.table(ctx, query.Table)
	if err != nil {
		return Unknown, err
	}
	files, ok := t.relation.(*fileSet)
	if !ok {
		return Unknown, nil
	}
	names, err := files.chosen(query.File)
	if err != nil {
		return Unknown, err
	}
	change := Unchanged
	for _, name := range names {
		one := Appended
		if mark, seen := earlier[name]; seen {
			if one, err = mark.compare(ctx, files.folder.path(name)); err != nil {
				return Unknown, err
			}
		}
		delete(earlier, name)
		change = max(change, one)
	}
	if len(earlier) > 0 {
		return Rewritten, nil
	}
	return change, nil
}

func (m fileMark) compare(ctx context.Context, path string) (Change, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Unknown, err
	case info.Size() == m.Size && info.ModTime().UnixNano() == m.Modified:
		return Unchanged, nil
	case info.Size() < m.Size || info.Size() > m.Size && m.NextLine == 0:
		return Rewritten, nil
	}
	now, err := markFile(ctx, path, m.Size)
	switch {
	case err != nil:
		return Unknown, err
	case now.Sum != m.Sum:
		return Rewritten, nil
	case info.Size() > m.Size:
		return Appended, nil
	}
	return Unchanged, nil
}
