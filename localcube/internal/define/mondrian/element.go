package mondrian

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// maxDepth is far beyond the deepest snowflake.
const maxDepth = 100

// element is a node of the schema. It notes what has been read of it, so that
// whatever the reader does not know is named without being listed anywhere.
// Its methods accept nil, which is an element with nothing in it.
type element struct {
	tag      string
	at       definition.Place
	attrs    []attribute
	children []*element
	text     []byte
	read     bool
}

type attribute struct {
	name, value string
	read        bool
}

func parse(file string, data []byte) (*element, error) {
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(charset string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(charset), "utf-16") { // its byte order mark has been heeded
			return input, nil
		}
		encoding, err := htmlindex.Get(charset)
		if err != nil {
			return nil, err
		}
		return encoding.NewDecoder().Reader(input), nil
	}
	open := []*element{{}}
	for {
		line, _ := decoder.InputPos()
		at := definition.Place{File: file, Line: line}
		top := open[len(open)-1]
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(top.children) > 0 {
			return top.children[0], nil
		} else if err != nil {
			return nil, syntaxError(at, err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if len(open) > maxDepth {
				return nil, &definition.Error{At: at, Message: "elements are nested too deeply"}
			}
			e := newElement(at, token)
			top.children = append(top.children, e)
			open = append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			top.text = append(top.text, token...)
		}
	}
}

func newElement(at definition.Place, start xml.StartElement) *element {
	e := &element{tag: start.Name.Local, at: at}
	for _, a := range start.Attr {
		if a.Name.Space == "" && a.Name.Local != "xmlns" {
			e.attrs = append(e.attrs, attribute{name: a.Name.Local, value: a.Value})
		}
	}
	return e
}

func syntaxError(at definition.Place, err error) error {
	var syntax *xml.SyntaxError
	switch {
	case errors.Is(err, io.EOF):
		return &definition.Error{At: definition.Place{File: at.File}, Message: "there is no <Schema> in this file"}
	case errors.As(err, &syntax):
		at.Line = syntax.Line
		return &definition.Error{At: at, Message: "this is not valid XML: " + syntax.Msg}
	}
	return &definition.Error{At: at, Message: "this is not valid XML: " + err.Error()}
}

// get returns an attribute, or "".
func (e *element) get(name string) string {
	if e == nil {
		return ""
	}
	for i := range e.attrs {
		if a := &e.attrs[i]; a.name == name {
			a.read = true
			return a.value
		}
	}
	return ""
}

// is reports whether an attribute has a value, ignoring case.
func (e *element) is(name, value string) bool { return strings.EqualFold(e.get(name), value) }

// accept passes over attributes that cannot change an answer.
func (e *element) accept(names ...string) {
	for _, name := range names {
		e.get(name)
	}
}

// all returns the children that have one of the tags, in order.
func (e *element) all(tags ...string) []*element {
	if e == nil {
		return nil
	}
	var found []*element
	for _, child := range e.children {
		if slices.Contains(tags, child.tag) {
			child.read = true
			found = append(found, child)
		}
	}
	return found
}

// one returns the first child that has one of the tags, or nil.
func (e *element) one(tags ...string) *element {
	if e == nil {
		return nil
	}
	for _, child := range e.children {
		if slices.Contains(tags, child.tag) {
			child.read = true
			return child
		}
	}
	return nil
}

func (e *element) content() string {
	if e == nil {
		return ""
	}
	return strings.TrimSpace(string(e.text))
}

// settle marks all of an element as dealt with.
func (e *element) settle() {
	if e != nil {
		e.attrs = nil
		e.children = nil
	}
}

// unread calls note for each attribute and element that nothing has asked for.
func (e *element) unread(note func(at definition.Place, tag, what string)) {
	for _, a := range e.attrs {
		if !a.read && a.value != "" {
			note(e.at, "", fmt.Sprintf("%s on <%s>", a.name, e.tag))
		}
	}
	for _, child := range e.children {
		switch name := child.get("name"); {
		case child.read:
			child.unread(note)
		case name != "":
			note(child.at, child.tag, fmt.Sprintf("<%s name=%q>", child.tag, name))
		default:
			note(child.at, child.tag, "<"+child.tag+">")
		}
	}
}
