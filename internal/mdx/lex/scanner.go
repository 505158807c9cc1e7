package lex

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Scanner cuts a stream into statements without parsing them. It hands each over
// as soon as its semicolon has been read; the last needs none. A SCOPE is one
// statement through its END SCOPE, and GO on a line of its own is a semicolon.
type Scanner struct {
	reader  io.Reader
	limit   int
	chunk   []byte
	buffer  strings.Builder
	settled int // the buffer is cut into tokens up to here: its last semicolon, or the end of the stream
	ended   bool
	err     error

	cut  Splitter
	from olap.Position // where the unread part of the buffer lies in the stream
	used int           // how much of the buffer has been handed over

	text  string
	start olap.Position
}

// DefaultSize is the most bytes that a statement may have, unless another limit is set.
const DefaultSize = 16 << 20

// TooLong is the refusal of a statement that has more bytes than a limit.
func TooLong(limit int) error {
	return errs.New(olap.ErrLimit, "the statement is longer than %d bytes; shorten it, or raise Max Statement Size", limit)
}

// NewScanner returns a scanner of r that stops at a statement of more than size bytes, or with 0 of [DefaultSize].
func NewScanner(r io.Reader, size int) *Scanner {
	return &Scanner{reader: r, limit: cmp.Or(size, DefaultSize), from: olap.Position{Line: 1, Column: 1}}
}

// Text returns the statement that Scan found, from its first token to its last.
func (s *Scanner) Text() string { return s.text }

// Start returns the place of Text in the stream.
func (s *Scanner) Start() olap.Position { return s.start }

// Err returns what stopped Scan, unless that was the end of the stream.
func (s *Scanner) Err() error { return s.err }

// Scan moves to the next statement, and reports whether there is one.
func (s *Scanner) Scan() bool {
	for s.err == nil {
		text := s.buffer.String()[s.used:s.settled]
		piece, found := s.cut.Next(text, s.ended)
		switch {
		case piece.End-piece.Start > s.limit, !found && s.buffer.Len()-s.used > s.limit:
			s.err = TooLong(s.limit)
		case found:
			s.text = text[piece.Start:piece.End]
			s.start = Advance(s.from, text[:piece.Start])
			s.from = Advance(s.from, text[:piece.Next])
			s.used += piece.Next
			if s.text != "" {
				return true
			}
		case s.ended:
			return false
		default:
			s.read()
		}
	}
	return false
}

// read fills the buffer until a statement may have ended.
func (s *Scanner) read() {
	if s.used > 0 {
		rest := s.buffer.String()[s.used:]
		s.buffer.Reset()
		s.buffer.WriteString(rest)
		s.settled -= s.used
		s.used = 0
	}
	if s.chunk == nil {
		s.chunk = make([]byte, 32<<10)
	}
	for before := s.settled; s.settled == before && !s.ended && s.err == nil; {
		n, err := s.reader.Read(s.chunk)
		if last := bytes.LastIndexByte(s.chunk[:n], ';'); last >= 0 {
			s.settled = s.buffer.Len() + last + 1
		}
		s.buffer.Write(s.chunk[:n])
		switch {
		case errors.Is(err, io.EOF):
			s.settled = s.buffer.Len()
			s.ended = true
		case err != nil:
			s.err = err
		case s.buffer.Len() > s.limit:
			return
		}
	}
}
