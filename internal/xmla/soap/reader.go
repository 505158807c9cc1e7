package soap

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// maxDepth is how deeply elements may nest.
const maxDepth = 64

// Element is an XML element. Those that [Reader.Children] yields have only a
// name and attributes; [Reader.Tree] adds the rest. Its methods accept nil, so
// a path of look-ups needs one check, at its end.
type Element struct {
	Name     string // without a prefix
	Space    string
	Attrs    []xml.Attr
	Text     string
	Children []*Element
}

// Attr returns the value of the attribute with a name, whatever its prefix, or "".
func (e *Element) Attr(name string) string {
	if e == nil {
		return ""
	}
	for _, a := range e.Attrs {
		if a.Name.Local == name && a.Name.Space != "xmlns" {
			return a.Value
		}
	}
	return ""
}

// Child follows a path of names, taking the first match of each. It returns nil
// if there is none.
func (e *Element) Child(path ...string) *Element {
	if len(path) == 0 {
		return e
	}
	for _, c := range e.All() {
		if c.Name == path[0] {
			return c.Child(path[1:]...)
		}
	}
	return nil
}

// All returns the children.
func (e *Element) All() []*Element {
	if e == nil {
		return nil
	}
	return e.Children
}

// Value returns the text at the end of a path, without surrounding blanks.
func (e *Element) Value(path ...string) string {
	if c := e.Child(path...); c != nil {
		return strings.TrimSpace(c.Text)
	}
	return ""
}

// Reader reads a document from the top down, holding only what is asked for.
// It refuses document types, so no entity is ever defined or fetched.
type Reader struct {
	decoder *xml.Decoder
	depth   int

	elements, maxElements int // in the tree that is being read

	// Interrupted says that an Exception element was met, with which a server
	// marks a result that failed part-way and yet is well-formed.
	Interrupted bool
}

// NewReader reads UTF-8, or UTF-16 that starts with a byte-order mark. No tree
// may have more than maxElements, attributes included.
func NewReader(r io.Reader, maxElements int) *Reader {
	decoder := xml.NewDecoder(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.EqualFold(label, "utf-16") || strings.EqualFold(label, "us-ascii") {
			return input, nil
		}
		return nil, errors.New("send UTF-8")
	}
	return &Reader{decoder: decoder, maxElements: maxElements}
}

// Children calls visit for each child of the element that was opened last, and
// reads up to that element's end. Before any element is open it visits the
// root. Visit may read the child with any method; what it leaves is skipped.
func (r *Reader) Children(visit func(*Element) error) error {
	_, err := r.content(visit, false)
	return err
}

// Tree fills in the text and descendants of e, the element that was opened last.
func (r *Reader) Tree(e *Element) error {
	r.elements = 1 + len(e.Attrs)
	return r.tree(e)
}

func (r *Reader) tree(e *Element) (err error) {
	e.Text, err = r.content(func(child *Element) error {
		r.elements += 1 + len(child.Attrs)
		if r.elements > r.maxElements {
			return &olap.Error{Kind: olap.ErrLimit, Message: fmt.Sprintf("the XML has more than %d elements and attributes", r.maxElements)}
		}
		e.Children = append(e.Children, child)
		return r.tree(child)
	}, true)
	return err
}

func (r *Reader) content(visit func(*Element) error, keepText bool) (string, error) {
	var text strings.Builder
	for depth := r.depth; ; {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			err = errors.New("there is no XML element")
		}
		if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			if err := r.enter(token, visit); err != nil || depth == 0 {
				return "", err
			}
		case xml.EndElement:
			r.depth--
			return text.String(), nil
		case xml.CharData:
			if keepText {
				text.Write(token)
			}
		case xml.Directive:
			return "", errors.New("a document type declaration is not allowed")
		}
	}
}

func (r *Reader) enter(start xml.StartElement, visit func(*Element) error) error {
	r.depth++
	depth := r.depth
	if depth > maxDepth {
		return errs.New(olap.ErrLimit, "XML elements are nested more than %d deep", maxDepth)
	}
	if start.Name.Local == "Exception" && start.Name.Space == ExceptionSpace {
		r.Interrupted = true
	}
	if err := visit(&Element{Name: start.Name.Local, Space: start.Name.Space, Attrs: start.Attr}); err != nil {
		return err
	}
	if r.depth == depth {
		return r.Children(func(*Element) error { return nil })
	}
	return nil
}

// Parse reads a whole document of at most maxElements, and returns its root.
func Parse(input io.Reader, maxElements int) (root *Element, err error) {
	r := NewReader(input, maxElements)
	err = r.Children(func(e *Element) error {
		root = e
		return r.Tree(e)
	})
	return root, err
}
