// Package spool keeps rows that can be read from their source only once, for
// any number of passes: the first in memory, and the rest in a temporary file.
package spool

import (
	"bytes"
	"context"
	"os"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	// The rows that are handed over at once have at most about so many cells, and take at most about so many bytes.
	blockCells = 1 << 17
	blockBytes = 2 << 20

	memoryBytes = 4 << 20 // of blocks; later ones go to a file
)

// Spool is rows that one goroutine adds, while any number read them. Adding never waits for a reader.
type Spool struct {
	// Only the writer uses these.
	open    cells.Block // the rows that have not been handed over
	encoded []byte
	held    int // bytes in memory
	file    temporary

	mu     sync.Mutex
	news   chan struct{} // is closed, and made anew, when there is another block or the end
	ended  bool
	err    error // that it ended with
	blocks []storedBlock
}

// storedBlock is a block in memory, or else its place in the file.
type storedBlock struct {
	rows, width int

	data []byte
	file *os.File
	at   int64
	size int
}

// New returns a spool with no rows. The caller closes it.
func New() *Spool { return &Spool{news: make(chan struct{})} }

// Add appends a row.
func (s *Spool) Add(row []olap.Value) error {
	if s.open.Rows*len(row) > blockCells { // it is far longer than those before
		if err := s.flush(); err != nil {
			return err
		}
	}
	s.open.Add(row)
	return s.flushIfFull()
}

// AddWith appends a row of some width, for which fill adds one cell to each column. If that fails, the caller ends the spool.
func (s *Spool) AddWith(width int, fill func([]cells.Column) error) error {
	if s.open.Rows == 0 {
		s.open.Reset(width)
	}
	if err := fill(s.open.Columns); err != nil {
		return err
	}
	s.open.Rows++
	return s.flushIfFull()
}

func (s *Spool) flushIfFull() error {
	const rowsPerCheck = 16
	b := &s.open
	if b.Rows*max(1, len(b.Columns)) < blockCells && (b.Rows%rowsPerCheck != 0 || b.Bytes() < blockBytes) {
		return nil
	}
	return s.flush()
}

// block waits for the block with an index, and returns nil after the last.
func (s *Spool) block(ctx context.Context, index int) (*storedBlock, error) {
	for {
		s.mu.Lock()
		blocks := s.blocks
		news := s.news
		ended := s.ended
		err := s.err
		s.mu.Unlock()
		switch {
		case index < len(blocks):
			return &blocks[index], nil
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
	if s.open.Rows == 0 {
		return nil
	}
	data := s.encoded[:0]
	for i := range s.open.Columns {
		data = appendColumn(data, &s.open.Columns[i])
	}
	s.encoded = data
	block := storedBlock{rows: s.open.Rows, width: len(s.open.Columns), at: s.file.size, size: len(data)}
	s.open.Reset(0)
	if s.held+len(data) <= memoryBytes {
		block.data = bytes.Clone(data)
		s.held += len(data)
	} else {
		if err := s.file.write(data); err != nil {
			return err
		}
		block.file = s.file.File
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks = append(s.blocks, block)
	close(s.news)
	s.news = make(chan struct{})
	return nil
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
func (s *Spool) Close() error { return s.file.remove() }
