package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/orisano/gosax"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

// partReader gives the bytes of a part, until a context ends.
type partReader struct {
	io.ReadCloser
	ctx context.Context
}

func (r partReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.ReadCloser.Read(p)
}

// markup is a pass over the XML of a part. Once something has failed it is at its end, and err says why.
// Its tokens come from gosax, since encoding/xml allocates each, and takes three times as long over a sheet.
type markup struct {
	part   *zip.File
	file   partReader
	text   io.Reader // the file in UTF-8
	tokens *gosax.Reader
	open   vector.Texts // the names of the elements that have not ended
	err    error

	// These are of the element that was last entered, and are valid until the next token.
	name       []byte // with no prefix
	attributes []gosax.Attribute
}

const bufferBytes = 64 << 10

var declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

func openMarkup(ctx context.Context, part *zip.File) (*markup, error) {
	file, err := part.Open()
	if err != nil {
		return nil, damaged(part, err)
	}
	m := &markup{part: part, file: partReader{file, ctx}}
	buffered := bufio.NewReader(m.file)
	m.text = buffered
	head, err := buffered.Peek(200)
	if err != nil && !errors.Is(err, io.EOF) {
		m.fail(err)
	}
	if found := declaredEncoding.FindSubmatch(head); found != nil && !strings.EqualFold(string(found[1]), "utf-8") {
		if encoding, err := htmlindex.Get(string(found[1])); err != nil {
			m.fail(err)
		} else {
			m.text = encoding.NewDecoder().Reader(buffered)
		}
	}
	m.tokens = gosax.NewReaderSize(m.text, bufferBytes)
	m.tokens.EmitSelfClosingTag = true
	return m, nil
}

func (m *markup) close() { _ = m.file.Close() } // it was only read

func (m *markup) fail(err error) {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	m.err = cmp.Or(m.err, m.file.ctx.Err(), damaged(m.part, err))
}

// finish reads the rest, since the part's checksum is checked at its end.
func (m *markup) finish() error {
	if m.err == nil {
		if _, err := io.Copy(io.Discard, m.file); err != nil {
			m.fail(err)
		}
	}
	return m.err
}

// decodePart reads a small part whole. One that is absent leaves the value as it is.
func decodePart(ctx context.Context, part *zip.File, into any) error {
	if part == nil {
		return nil
	}
	m, err := openMarkup(ctx, part)
	if err != nil {
		return err
	}
	defer m.close()
	decoder := xml.NewDecoder(m.text)
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		m.fail(err)
	}
	return m.finish()
}

// depth returns the number of open elements.
func (m *markup) depth() int { return len(m.open.Ends) }

// next takes one token.
func (m *markup) next() gosax.Event {
	event, err := m.tokens.Event()
	switch kind := event.Type(); {
	case err != nil:
		m.fail(err)
	case kind == gosax.EventEOF:
		m.fail(io.EOF)
	case kind == gosax.EventStart:
		m.enter(event.Bytes)
	case kind == gosax.EventEnd:
		m.leave(event.Bytes)
	}
	return event
}

func (m *markup) enter(tag []byte) {
	name, rest := gosax.Name(tag)
	m.open.Add(name)
	m.name = name[bytes.IndexByte(name, ':')+1:]
	m.attributes = m.attributes[:0]
	for len(rest) > 0 {
		attribute, after, err := gosax.NextAttribute(rest)
		if err != nil {
			m.fail(err)
		} else if quoted := attribute.Value; len(quoted) >= 2 {
			m.attributes = append(m.attributes, gosax.Attribute{Key: attribute.Key, Value: quoted[1 : len(quoted)-1]})
		}
		rest = after
	}
}

func (m *markup) leave(tag []byte) {
	last := m.depth() - 1
	if name, _ := gosax.Name(tag); last < 0 || !bytes.Equal(name, m.open.At(last)) {
		m.fail(fmt.Errorf("</%s> ends no element", name))
		return
	}
	m.open.Bytes = m.open.Bytes[:m.open.Start(last)]
	m.open.Ends = m.open.Ends[:last]
}

// child enters the next child of the open element at some depth, and reports whether there is one.
// It passes over what is left of the child before. The root is the child of depth 0.
func (m *markup) child(depth int) bool {
	for m.err == nil && m.depth() >= depth {
		if m.next().Type() == gosax.EventStart && m.depth() == depth+1 {
			return m.err == nil
		}
	}
	return false
}

// is reports whether the element has some name.
func (m *markup) is(name string) bool { return string(m.name) == name }

// attribute returns one of the element's, or nil. It is for those that hold a number or a code, and so no entities.
func (m *markup) attribute(name string) []byte {
	for i := range m.attributes {
		if string(m.attributes[i].Key) == name {
			return m.attributes[i].Value
		}
	}
	return nil
}

// appendText reads the element to its end.
func (m *markup) appendText(to []byte) []byte {
	for depth := m.depth(); m.err == nil && m.depth() >= depth; {
		switch event := m.next(); event.Type() {
		case gosax.EventText:
			text, err := gosax.Unescape(event.Bytes)
			if err != nil {
				m.fail(err)
			}
			to = append(to, text...)
		case gosax.EventCData:
			text := bytes.TrimSuffix(bytes.TrimPrefix(event.Bytes, []byte("<![CDATA[")), []byte("]]>"))
			to = append(to, lineEnds.Replace(string(text))...)
		}
	}
	return to
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
