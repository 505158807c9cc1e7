package soap

import "strings"

// Element is an XML element. Those that [Reader.Children] yields have only a
// name and attributes; [Reader.Tree] adds the rest. Its methods accept nil, so
// a path of look-ups needs one check, at its end.
type Element struct {
	Name     string // without a prefix
	Space    string
	Attrs    []Attr // without declarations of namespaces
	Text     string
	Children []*Element
}

// Attr is an attribute.
type Attr struct {
	Name  string // without a prefix
	Value string
}

// Attr returns the value of the attribute with a name, whatever its prefix, or "".
func (e *Element) Attr(name string) string {
	if e == nil {
		return ""
	}
	for _, a := range e.Attrs {
		if a.Name == name {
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
