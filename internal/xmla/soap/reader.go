package soap

import (
	"bytes"
	"errors"
	"io"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// maxDepth is how deeply elements may nest.
const maxDepth = 64

// Reader reads a document from the top down, holding only what is asked for.
// It refuses document types, so no entity is ever defined or fetched.
type Reader struct {
	scanner    scanner
	open       []openElement
	namespaces map[string]string // by prefix; "" is the default
	hidden     []binding         // what the declarations in open elements have replaced
	texts      []byte            // of the open elements that keep theirs, end to end

	names [1024]*qualifiedName // those met lately, by a hash
	spare []*Element

	elements, maxElements int // in the tree that is being read

	// Interrupted says that an Exception element was met, with which a server
	// marks a result that failed part-way and yet is well-formed.
	Interrupted bool
}

type openElement struct {
	name    *qualifiedName
	isEmpty bool
	hidden  int // the length of Reader.hidden before it
}

type binding struct{ prefix, namespace string }

// qualifiedName is a name as it is written, and its parts.
type qualifiedName struct{ whole, prefix, local string }

// NewReader reads UTF-8, or UTF-16 that starts with a byte-order mark. No tree
// may have more than maxElements, attributes included.
func NewReader(r io.Reader, maxElements int) *Reader {
	return &Reader{
		scanner:    scanner{in: transform.NewReader(r, unicode.BOMOverride(transform.Nop))},
		namespaces: map[string]string{}, maxElements: maxElements,
	}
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
	r.elements = 1 + len(e.Attrs) + r.declarations()
	return r.tree(e)
}

func (r *Reader) tree(e *Element) (err error) {
	e.Text, err = r.content(func(child *Element) error {
		r.elements += 1 + len(child.Attrs) + r.declarations()
		if r.elements > r.maxElements {
			return errs.New(olap.ErrLimit, "the XML has more than %d elements and attributes", r.maxElements)
		}
		e.Children = append(e.Children, child)
		return r.tree(child)
	}, true)
	return err
}

// declarations counts the namespaces that the element which was opened last declares.
func (r *Reader) declarations() int { return len(r.hidden) - r.open[len(r.open)-1].hidden }

// Recycle lets the reader use a tree's elements again. The caller may keep their texts, but not them.
func (r *Reader) Recycle(e *Element) {
	for _, child := range e.Children {
		r.Recycle(child)
	}
	r.spare = append(r.spare, e)
}

func (r *Reader) content(visit func(*Element) error, keepText bool) (string, error) {
	depth := len(r.open)
	if depth > 0 && r.open[depth-1].isEmpty {
		r.leave()
		return "", nil
	}
	start := len(r.texts)
	for {
		kind, err := r.scanner.next()
		switch {
		case err != nil:
			return "", err
		case kind == startTag:
			if err := r.enter(visit); err != nil || depth == 0 {
				return "", err
			}
		case kind == charData:
			if keepText {
				r.texts = append(r.texts, r.scanner.text...)
			}
		case depth == 0:
			return "", errors.New("there is no XML element")
		case kind == endOfInput || string(r.scanner.name) != r.open[depth-1].name.whole:
			return "", r.scanner.errorf("the element %.40s is not closed", r.open[depth-1].name.whole)
		default:
			text := string(r.texts[start:])
			r.texts = r.texts[:start]
			r.leave()
			return text, nil
		}
	}
}

func (r *Reader) enter(visit func(*Element) error) error {
	if len(r.open) == maxDepth {
		return errs.New(olap.ErrLimit, "XML elements are nested more than %d deep", maxDepth)
	}
	name := r.nameOf(r.scanner.name)
	r.open = append(r.open, openElement{name, r.scanner.isEmpty, len(r.hidden)})
	depth := len(r.open)
	e := r.newElement()
	for _, attr := range r.scanner.attrs {
		switch own := r.nameOf(attr.name); {
		case own.whole == "xmlns":
			r.declare("", string(attr.value))
		case own.prefix == "xmlns":
			r.declare(own.local, string(attr.value))
		default:
			e.Attrs = append(e.Attrs, Attr{own.local, string(attr.value)})
		}
	}
	e.Name = name.local
	e.Space = r.namespaces[name.prefix]
	if e.Name == "Exception" && e.Space == ExceptionSpace {
		r.Interrupted = true
	}
	if err := visit(e); err != nil || len(r.open) < depth {
		return err
	}
	return r.Children(func(*Element) error { return nil })
}

func (r *Reader) declare(prefix, namespace string) {
	r.hidden = append(r.hidden, binding{prefix, r.namespaces[prefix]})
	r.namespaces[prefix] = namespace
}

func (r *Reader) leave() {
	for range r.declarations() {
		last := r.hidden[len(r.hidden)-1]
		r.hidden = r.hidden[:len(r.hidden)-1]
		if last.namespace == "" {
			delete(r.namespaces, last.prefix)
		} else {
			r.namespaces[last.prefix] = last.namespace
		}
	}
	r.open = r.open[:len(r.open)-1]
}

func (r *Reader) newElement() *Element {
	if len(r.spare) == 0 {
		return &Element{}
	}
	e := r.spare[len(r.spare)-1]
	r.spare = r.spare[:len(r.spare)-1]
	e.Text = ""
	e.Attrs = e.Attrs[:0]
	e.Children = e.Children[:0]
	return e
}

// nameOf takes a name apart. A document repeats a few names, so most need no memory.
func (r *Reader) nameOf(written []byte) *qualifiedName {
	slot := &r.names[xxhash.Sum64(written)%uint64(len(r.names))]
	if *slot == nil || (*slot).whole != string(written) {
		name := &qualifiedName{whole: string(written)}
		name.local = name.whole
		if colon := bytes.IndexByte(written, ':'); colon > 0 && colon < len(written)-1 {
			name.prefix = name.whole[:colon]
			name.local = name.whole[colon+1:]
		}
		*slot = name
	}
	return *slot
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
