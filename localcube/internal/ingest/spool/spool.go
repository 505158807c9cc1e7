// Package spool keeps rows that can be read from their source only once, for
// any number of passes: the first in memory, and the rest in a temporary file.
package spool

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	blockBytes  = 256 << 10 // the bytes of rows that are handed over at once
	memoryBytes = 4 << 20   // of blocks; later ones go to a file
)

// Spool is rows that one goroutine adds, while any number read them. Adding never waits for a reader.
type Spool struct {
	open []byte // the rows that are in no block yet; only the writer uses it

	mu      sync.Mutex
	news    chan struct{} // is closed, and made anew, when there is another block or the end
	ended   bool
	err     error // that it ended with
	blocks  []storedBlock
	held    int // bytes in memory
	file    *os.File
	written int64
}

// storedBlock is a block in memory, or else its place in the file.
type storedBlock struct {
	data []byte
	at   int64
	size int
}

// New returns a spool with no rows. The caller closes it.
func New() *Spool { return &Spool{news: make(chan struct{})} }

// Add appends a row.
func (s *Spool) Add(row []olap.Value) error {
	s.open = append(s.open, rowMark)
	for _, v := range row {
		s.open = appendValue(s.open, v)
	}
	if len(s.open) < blockBytes {
		return nil
	}
	return s.flush()
}

// block waits for the block with an index, and returns nil after the last.
func (s *Spool) block(ctx context.Context, index int) ([]byte, error) {
	for {
		s.mu.Lock()
		blocks := s.blocks
		file := s.file
		news := s.news
		ended := s.ended
		err := s.err
		s.mu.Unlock()
		switch {
		case index < len(blocks) && blocks[index].data != nil:
			return blocks[index].data, nil
		case index < len(blocks):
			data := make([]byte, blocks[index].size)
			_, err := file.ReadAt(data, blocks[index].at)
			return data, err
		case ended:
			return nil, err
		}
		select {
		case <-news:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// flush hands the open rows over to the readers.
func (s *Spool) flush() error {
	data := s.open
	s.open = s.open[:0]
	if len(data) == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	block := storedBlock{at: s.written, size: len(data)}
	if s.held+len(data) <= memoryBytes {
		block.data = bytes.Clone(data)
		s.held += len(data)
	} else if err := s.write(data); err != nil {
		return fmt.Errorf("keep the rows in a temporary file: %w", err)
	}
	s.blocks = append(s.blocks, block)
	close(s.news)
	s.news = make(chan struct{})
	return nil
}

func (s *Spool) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "pivot-rows-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where the system allows that, so that a crash leaves nothing
	}
	s.written += int64(len(data))
	_, err = s.file.Write(data)
	return err
}

// End says that there are no more rows. If err is not nil, readers end with it.
func (s *Spool) End(err error) {
	if err == nil {
		err = s.flush()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.err = err
	close(s.news)
}

// Close removes the temporary file.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // it may be gone already
	return err
}
