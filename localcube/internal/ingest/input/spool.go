package input

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	spoolBlock  = 256 << 10 // the bytes of rows that are handed over at once
	spoolMemory = 4 << 20   // of blocks; later ones go to a file
)

// spool keeps the rows of an iterator that runs once, for any number of passes.
//
// The iterator runs to its end without waiting for a pass. Were it held up after
// a sample, it might keep a lock or a connection that another table needs.
type spool struct {
	mu     sync.Mutex
	news   chan struct{} // is closed, and made anew, when there is another block or the end
	ended  bool
	err    error // that it ended with
	blocks []spooled
	held   int // bytes in memory
	file   *os.File
	filed  int64
}

// spooled is a block in memory, or else its place in the file.
type spooled struct {
	data []byte
	at   int64
	size int
}

// block waits for the block with an index, and returns nil after the last.
func (s *spool) block(ctx context.Context, index int) ([]byte, error) {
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

// add keeps a copy of a block.
func (s *spool) add(data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	block := spooled{at: s.filed, size: len(data)}
	if s.held+len(data) <= spoolMemory {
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

func (s *spool) write(data []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "pivot-rows-"); err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // where the system allows that, so that a crash leaves nothing
	}
	s.filed += int64(len(data))
	_, err = s.file.Write(data)
	return err
}

// end says that there are no more blocks.
func (s *spool) end(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended, s.err = true, err
	close(s.news)
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // it may be gone already
	return err
}

// appendValue writes a value as its type, and then its text with its length, or its scale and bits.
func appendValue(block []byte, v olap.Value) []byte {
	block = append(block, byte(v.Type()))
	var bits int64
	var scale uint8
	switch v.Type() {
	case olap.Empty:
		return block
	case olap.Text:
		text := v.String()
		return append(binary.AppendUvarint(block, uint64(len(text))), text...)
	case olap.Float:
		bits = int64(math.Float64bits(v.Float()))
	case olap.Date:
		bits = v.Time().UnixMicro()
	case olap.Boolean:
		if v.Bool() {
			bits = 1
		}
	default:
		bits, scale = v.Decimal()
	}
	return binary.AppendVarint(append(block, scale), bits)
}

// blockReader reads back what appendValue wrote.
type blockReader struct {
	data []byte
	text string // the same, for texts to share
	at   int
}

func (r *blockReader) value() olap.Value {
	kind := olap.Type(r.data[r.at])
	r.at++
	switch kind {
	case olap.Empty:
		return olap.Value{}
	case olap.Text:
		length, n := binary.Uvarint(r.data[r.at:])
		start := r.at + n
		r.at = start + int(length)
		return olap.TextValue(r.text[start:r.at])
	default:
		scale := r.data[r.at]
		bits, n := binary.Varint(r.data[r.at+1:])
		r.at += 1 + n
		return valueOf(kind, bits, scale)
	}
}
