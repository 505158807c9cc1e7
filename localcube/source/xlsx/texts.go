package xlsx

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/spool"
)

// sharedTexts is the workbook's list of texts, which cells name by index. It is read only as far as they do.
type sharedTexts struct {
	part    *zip.File // or nil
	markup  *markup   // nil until a text is wanted
	read    spool.Texts
	scratch []byte
}

// at returns a text, which is valid until the next call.
func (s *sharedTexts) at(ctx context.Context, index int) (_ []byte, err error) {
	if s.markup == nil && s.part != nil {
		if s.markup, err = openMarkup(ctx, s.part); err != nil {
			return nil, err
		}
		s.markup.child(0)
	}
	for m := s.markup; m != nil && index >= s.read.Len() && m.child(1); {
		if m.is("si") {
			s.scratch = readRuns(m, s.scratch)
			if err := s.read.Add(s.scratch); err != nil {
				return nil, err
			}
		}
	}
	switch {
	case s.markup != nil && s.markup.err != nil:
		return nil, s.markup.err
	case index < 0 || index >= s.read.Len():
		return nil, fmt.Errorf("the workbook is damaged: it has no shared text %d", index)
	}
	return s.read.At(index)
}

// verify checks that the texts were not damaged.
func (s *sharedTexts) verify() error {
	if s.markup == nil {
		return nil
	}
	return s.markup.finish()
}

func (s *sharedTexts) close() {
	if s.markup != nil {
		s.markup.close()
	}
	_ = s.read.Close() // it holds nothing to keep
}

// readRuns returns the text of the element, in the memory of a buffer. It may come in runs
// of different fonts, and with a guide to its pronunciation, which is left out.
func readRuns(m *markup, buffer []byte) []byte {
	text := buffer[:0]
	for depth := m.depth(); m.child(depth); {
		switch string(m.name) {
		case "t":
			text = m.appendText(text)
		case "r":
			for m.child(depth + 1) {
				if m.is("t") {
					text = m.appendText(text)
				}
			}
		}
	}
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes.ReplaceAllFunc(text, unescape)
}

// escapes matches the way to write a character that XML cannot hold: _x000D_ is a carriage return.
var escapes = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func unescape(escape []byte) []byte {
	code, _ := strconv.ParseUint(string(escape[2:6]), 16, 16) // it has matched
	if !utf8.ValidRune(rune(code)) {
		return nil
	}
	return utf8.AppendRune(nil, rune(code))
}
