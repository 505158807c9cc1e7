package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	// Padding is how many bytes may be read past the end of a block, so that a
	// parser can load whole words.
	Padding = 16

	firstRead = 4 << 10 // reads grow from this, so that a small file needs little memory
	readSize  = 256 << 10
	blockSize = 8 << 20  // a block ends here, however few records it has
	tailSize  = 16 << 10 // the last block has at least this much, if the input does
)

// ErrOpenQuote says that the input ends inside a field.
var ErrOpenQuote = errors.New("a quote is opened and never closed")

// Splitter cuts a stream into blocks of whole records, which can then be parsed
// in any order.
type Splitter struct {
	Syntax
	Reader    io.Reader
	Line      int64 // the number of the next block's first line
	MaxRecord int   // in bytes
	// Tail is shown the last lines of the input, and says how many of them to keep.
	Tail func(lines []Line) int

	rest  []byte
	read  int // how much the last fill asked for
	ended bool
}

// Next returns up to the given number of records, in buffer if they fit, and
// io.EOF after the last. A block ends with a newline.
func (s *Splitter) Next(buffer []byte, records int) ([]byte, error) {
	data := append(buffer[:0], s.rest...)
	at := 0
	count := 0
	lines := 0
	for {
		safe := len(data)
		if !s.ended {
			safe = max(at, safe-tailSize)
		}
		end, moreRecords, moreLines := s.advance(data[:safe], at, records-count)
		at = end
		count += moreRecords
		lines += moreLines
		if count == records || at >= blockSize || s.ended && at > 0 {
			break
		}
		if s.ended && len(data) == 0 {
			return data, io.EOF
		}
		var err error
		if data, err = s.fill(data, at, s.Line+int64(lines)); err != nil {
			return data, err
		}
	}
	s.rest = append(s.rest[:0], data[at:]...)
	s.Line += int64(lines)
	return slices.Grow(data[:at], Padding), nil
}

// advance passes over up to limit whole records.
func (s *Splitter) advance(data []byte, at, limit int) (end, records, lines int) {
	newline := []byte{s.Newline}
	if fresh := data[at:]; bytes.IndexByte(fresh, '"') < 0 {
		if n := bytes.Count(fresh, newline); n <= limit {
			return at + bytes.LastIndexByte(fresh, s.Newline) + 1, n, n
		}
	}
	for end = at; records < limit; records++ {
		next, whole := s.recordEnd(data, end)
		if !whole {
			break
		}
		end = next
	}
	return end, records, bytes.Count(data[at:end], newline)
}

// fill reads more, given that the record at data[at], on that line, is not whole yet.
func (s *Splitter) fill(data []byte, at int, line int64) ([]byte, error) {
	if s.ended {
		return data, fmt.Errorf("line %d: %w", line, ErrOpenQuote)
	}
	if len(data)-at > s.MaxRecord+tailSize {
		return data, fmt.Errorf("line %d: %w: the row is longer than %d bytes; look for a quote that is not closed, or raise `maxRowBytes`",
			line, olap.ErrLimit, s.MaxRecord)
	}
	s.read = min(max(4*s.read, firstRead), readSize)
	size := max(s.read, len(data)-at) // doubling keeps the rescans of a long record linear
	if cap(data)-len(data) < size+Padding {
		data = slices.Grow(data, max(size+Padding, len(data)))
	}
	for goal := len(data) + size; len(data) < goal; {
		n, err := s.Reader.Read(data[len(data):goal])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			return s.finish(data, at, line), nil
		} else if err != nil {
			return data, err
		}
	}
	return data, nil
}

// finish ends the last line, and lets Tail cut off what is not data.
func (s *Splitter) finish(data []byte, at int, line int64) []byte {
	s.ended = true
	data = data[:at+len(bytes.TrimRight(data[at:], "\x1a"))]
	if len(data) > at && data[len(data)-1] != s.Newline {
		data = append(data, s.Newline)
	}
	at, _, skipped := s.advance(data[:max(at, len(data)-tailSize/2)], at, len(data))
	lines := s.Lines(data[at:], len(data))
	if len(lines) == 0 || at+lines[len(lines)-1].End < len(data) {
		return data // an open quote, which Next will report
	}
	for i := range lines {
		lines[i].Number += line + int64(skipped) - 1
	}
	if kept := s.Tail(lines); kept < len(lines) {
		return data[:at+lines[kept].Start]
	}
	return data
}
