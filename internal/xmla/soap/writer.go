package soap

import (
	"bytes"
	"encoding/xml"
	"io"
)

// Writer writes XML as it comes. Attributes are given as name, value, name,
// value. Names must be legal already: see [EncodeName]. A failed write is
// reported by Flush.
type Writer struct {
	out     io.Writer
	err     error // the first of out
	pending []byte
	open    []string
}

// NewWriter starts a document.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, pending: append(make([]byte, 0, 1<<10), `<?xml version="1.0" encoding="utf-8"?>`...)}
}

// Open starts an element.
func (w *Writer) Open(name string, attrs ...string) {
	w.keep(append(appendTag(w.pending, name, attrs), '>'))
	w.open = append(w.open, name)
}

// Close ends the element that was opened last.
func (w *Writer) Close() {
	last := len(w.open) - 1
	w.keep(appendEndTag(w.pending, w.open[last]))
	w.open = w.open[:last]
}

// Depth returns the number of open elements.
func (w *Writer) Depth() int { return len(w.open) }

// CloseTo ends elements until depth are open.
func (w *Writer) CloseTo(depth int) {
	for len(w.open) > depth {
		w.Close()
	}
}

// Empty writes an element with no content.
func (w *Writer) Empty(name string, attrs ...string) {
	w.keep(append(appendTag(w.pending, name, attrs), "/>"...))
}

// Leaf writes an element that holds text. Characters that XML cannot carry
// become U+FFFD.
func (w *Writer) Leaf(name, text string, attrs ...string) {
	start := append(appendTag(w.pending, name, attrs), '>')
	w.keep(appendEndTag(appendEscaped(start, text), name))
}

// Flush ends the open elements and writes what is buffered.
func (w *Writer) Flush() error {
	w.CloseTo(0)
	w.send()
	return w.err
}

// keep takes what is pending, with more appended, and sends it once there is enough.
func (w *Writer) keep(pending []byte) {
	const enough = 16 << 10
	w.pending = pending
	if len(pending) >= enough {
		w.send()
	}
}

func (w *Writer) send() {
	if w.err == nil {
		_, w.err = w.out.Write(w.pending)
	}
	w.pending = w.pending[:0]
}

// appendTag leaves the tag unfinished.
func appendTag(b []byte, name string, attrs []string) []byte {
	b = append(append(b, '<'), name...)
	for i := 0; i+1 < len(attrs); i += 2 {
		b = append(append(append(b, ' '), attrs[i]...), `="`...)
		b = append(appendEscaped(b, attrs[i+1]), '"')
	}
	return b
}

func appendEndTag(b []byte, name string) []byte {
	return append(append(append(b, "</"...), name...), '>')
}

func appendEscaped(b []byte, text string) []byte {
	for i := range len(text) {
		if classes[text[i]]&writtenAsItIs == 0 {
			escaped := bytes.NewBuffer(b)
			_ = xml.EscapeText(escaped, []byte(text)) // a Buffer takes all
			return escaped.Bytes()
		}
	}
	return append(b, text...)
}
