package blobfile

import (
	"errors"
	"runtime"
	"sync"
)

// spares is further connections to a reader's version, which let a scan read on
// several cores. One is opened when all are busy.
type spares struct {
	mu     sync.Mutex
	idle   []*Reader
	opened int
	ended  bool // the file has moved on, or the reader is closed
}

const mostSpares = 7

// take returns a spare for the caller to put back, or nil.
func (s *spares) take(r *Reader) *Reader {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		spare := s.idle[last]
		s.idle = s.idle[:last]
		return spare
	}
	if s.ended || r.path == "" || s.opened >= min(runtime.GOMAXPROCS(0)-1, mostSpares) {
		return nil
	}
	spare, err := open(r.path)
	if s.ended = err != nil || spare.head.Checksum != r.head.Checksum; !s.ended {
		s.opened++
		return spare
	} else if err == nil {
		_ = spare.Close() // it was only read
	}
	return nil
}

func (s *spares) put(spare *Reader) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		_ = spare.Close() // it was only read
	} else {
		s.idle = append(s.idle, spare)
	}
}

func (s *spares) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, spare := range s.idle {
		err = errors.Join(err, spare.Close())
	}
	s.idle = nil
	s.ended = true
	return err
}
