package staging

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
)

// firstSpilled is the first id of the blobs that lie in a [spillFile].
const firstSpilled = 1 << 48

// spillFile keeps blobs in a temporary file.
type spillFile struct {
	mu   sync.Mutex
	file *os.File
	ends []int64
}

func (s *spillFile) put(data []byte) (id int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "pivot-spill-"); err != nil {
			return 0, explainSpill(err)
		}
		_ = os.Remove(s.file.Name()) // where the system allows it, not even a kill leaves it behind
		s.ends = []int64{0}
	}
	start := s.ends[len(s.ends)-1]
	if _, err := s.file.WriteAt(data, start); err != nil {
		return 0, explainSpill(err)
	}
	s.ends = append(s.ends, start+int64(len(data)))
	return firstSpilled + int64(len(s.ends)-2), nil
}

func (s *spillFile) read(index int64) ([]byte, error) {
	s.mu.Lock()
	file := s.file
	ends := s.ends
	s.mu.Unlock()
	if index+1 >= int64(len(ends)) {
		return nil, blobfile.Damaged("blob %d is missing", index+firstSpilled)
	}
	data := make([]byte, ends[index+1]-ends[index])
	_, err := file.ReadAt(data, ends[index])
	return data, err
}

func (s *spillFile) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	if failed := os.Remove(s.file.Name()); !errors.Is(failed, os.ErrNotExist) {
		err = errors.Join(err, failed)
	}
	return err
}

// explainSpill names the folder, and what to do about it.
func explainSpill(err error) error {
	if cause := errors.Unwrap(err); cause != nil { // the file's own name means nothing to a user
		err = cause
	}
	return fmt.Errorf("cannot write a temporary file in %s: %w; make room there, or name another folder in TMPDIR (on Windows, TMP)",
		os.TempDir(), err)
}
