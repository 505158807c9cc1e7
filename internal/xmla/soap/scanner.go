package soap

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// tokenKind says what a scanner has come to.
type tokenKind uint8

const (
	startTag tokenKind = iota
	endTag
	charData
	endOfInput
)

// scanner cuts UTF-8 XML into tokens. It stands in for [encoding/xml], which reads a byte at a
// time and allocates for each token, and so takes several times as long over a large result.
// A fuzz test holds the two to the same answers. It knows nothing of nesting or namespaces.
//
// A tag cannot hold a "<". So once the buffer reaches the next one, it holds a whole tag
// and the text after it, and neither needs to look out for the buffer's end.
type scanner struct {
	in      io.Reader
	drained bool
	buffer  []byte
	at      int // what comes before it in buffer has been read
	dropped int // the bytes before buffer, for messages
	textEnd int // where the text ends that follows a tag, if it lies past at

	// These describe the last token, until the next.
	name    []byte // of a tag, with its prefix
	attrs   []rawAttr
	isEmpty bool   // the start tag ends its element too
	text    []byte // with references replaced

	decoded []byte // room for the texts of a token that differ from how they are written
}

type rawAttr struct{ name, value []byte }

func (s *scanner) errorf(format string, args ...any) error {
	return fmt.Errorf("XML syntax error at byte %d: %s", s.dropped+s.at, fmt.Sprintf(format, args...))
}

// fill reads more, and keeps what has not been read. It may move that.
func (s *scanner) fill() error {
	const firstSize, usualSize = 2 << 10, 64 << 10
	if s.at > 0 {
		s.dropped += s.at
		s.buffer = s.buffer[:copy(s.buffer, s.buffer[s.at:])]
		s.at = 0
		s.textEnd = 0
	}
	n := len(s.buffer)
	s.buffer = slices.Grow(s.buffer, max(min(s.dropped, usualSize), firstSize))
	read, err := s.in.Read(s.buffer[n:cap(s.buffer)])
	s.buffer = s.buffer[:n+read]
	if errors.Is(err, io.EOF) {
		s.drained = true
		return nil
	}
	return err
}

// until returns what has not been read, up to a delimiter that starts no sooner
// than from. If there is none, it returns all the rest.
func (s *scanner) until(delimiter string, from int) (before []byte, found bool, err error) {
	for {
		rest := s.buffer[s.at:]
		if from < len(rest) {
			if i := bytes.Index(rest[from:], []byte(delimiter)); i >= 0 {
				return rest[:from+i], true, nil
			}
			from = max(from, len(rest)-len(delimiter)+1)
		}
		if s.drained {
			return rest, false, nil
		}
		if err := s.fill(); err != nil {
			return nil, false, err
		}
	}
}

// next reads a token. It passes over comments and processing instructions.
func (s *scanner) next() (tokenKind, error) {
	s.decoded = s.decoded[:0]
	if s.at < s.textEnd {
		return charData, s.charData(s.buffer[s.at:s.textEnd])
	}
	for {
		piece, _, err := s.until("<", 1)
		switch {
		case err != nil || len(piece) == 0:
			return endOfInput, err
		case piece[0] != '<':
			return charData, s.charData(piece)
		case len(piece) == 1:
			return endOfInput, s.errorf("a tag has no name")
		case piece[1] == '/':
			return endTag, s.endTag(piece)
		case piece[1] == '?':
			err = s.instruction()
		case piece[1] != '!':
			return startTag, s.startTag(piece)
		case bytes.HasPrefix(piece, []byte("<![CDATA[")):
			return charData, s.section()
		case bytes.HasPrefix(piece, []byte("<!--")):
			err = s.comment()
		default:
			err = errors.New("a document type declaration is not allowed")
		}
		if err != nil {
			return endOfInput, err
		}
	}
}

func (s *scanner) charData(written []byte) (err error) {
	s.text = written
	if !isPlain(written) {
		if bytes.Contains(written, []byte("]]>")) {
			return s.errorf("]]> ends no CDATA section")
		}
		s.text, err = s.decode(written, true)
	}
	s.at += len(written)
	return err
}

// enclosed reads a construct that starts here, and returns its content.
func (s *scanner) enclosed(start, end string) ([]byte, error) {
	before, found, err := s.until(end, len(start))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, s.errorf("%s has no %s", start, end)
	}
	s.at += len(before) + len(end)
	return before[len(start):], nil
}

func (s *scanner) section() error {
	content, err := s.enclosed("<![CDATA[", "]]>")
	if err == nil {
		s.text, err = s.decode(content, false)
	}
	return err
}

func (s *scanner) comment() error {
	_, err := s.enclosed("<!--", "-->")
	return err
}

var declaredEncoding = regexp.MustCompile(`^xml\s(?s:.*?)encoding\s*=\s*["']([^"']*)`)

// instruction refuses a declaration of another encoding. UTF-16 has been converted by now.
func (s *scanner) instruction() error {
	content, err := s.enclosed("<?", "?>")
	if match := declaredEncoding.FindSubmatch(content); match != nil &&
		!slices.Contains([]string{"", "utf-8", "utf-16", "us-ascii"}, strings.ToLower(string(match[1]))) {
		return fmt.Errorf("the encoding %q is not supported: send UTF-8", match[1])
	}
	return err
}

// endTag and startTag take a piece that runs from a tag's "<" to the next.
func (s *scanner) endTag(piece []byte) error {
	var rest []byte
	s.name, rest = cutName(piece[len("</"):])
	return s.finishTag(piece, skipSpace(rest))
}

func (s *scanner) startTag(piece []byte) (err error) {
	var rest []byte
	s.name, rest = cutName(piece[len("<"):])
	s.attrs = s.attrs[:0]
	for rest = skipSpace(rest); len(rest) > 0 && rest[0] != '>' && rest[0] != '/'; rest = skipSpace(rest) {
		if rest, err = s.attribute(rest); err != nil {
			return err
		}
	}
	s.isEmpty = len(rest) > 0 && rest[0] == '/'
	if s.isEmpty {
		rest = rest[1:]
	}
	return s.finishTag(piece, rest)
}

func (s *scanner) finishTag(piece, rest []byte) error {
	if len(s.name) == 0 || len(rest) == 0 || rest[0] != '>' {
		return s.errorf("the tag %.40q is malformed or cut off", piece)
	}
	s.textEnd = s.at + len(piece)
	s.at = s.textEnd - len(rest) + len(">")
	return nil
}

// attribute reads the name="value" at the start of some bytes, and returns those after it.
func (s *scanner) attribute(written []byte) (rest []byte, err error) {
	name, rest := cutName(written)
	rest, assigned := bytes.CutPrefix(skipSpace(rest), []byte("="))
	rest = skipSpace(rest)
	if len(name) == 0 || !assigned || len(rest) == 0 || rest[0] != '"' && rest[0] != '\'' {
		return nil, s.errorf(`expected name="value" at %.40q`, written)
	}
	value, rest, closed := bytes.Cut(rest[1:], rest[:1])
	if !closed {
		return nil, s.errorf("the value of %.40s has a < or no end", name)
	}
	if !isPlain(value) {
		value, err = s.decode(value, true)
	}
	s.attrs = append(s.attrs, rawAttr{name, value})
	return rest, err
}

// cutName returns the name at the start of some bytes, if there is one. Any character beyond ASCII passes for a letter.
func cutName(written []byte) (name, rest []byte) {
	n := 0
	if len(written) > 0 && classes[written[0]]&startsName != 0 {
		for n < len(written) && classes[written[n]]&inName != 0 {
			n++
		}
	}
	return written[:n], written[n:]
}

func skipSpace(written []byte) []byte {
	for len(written) > 0 && classes[written[0]]&space != 0 {
		written = written[1:]
	}
	return written
}
