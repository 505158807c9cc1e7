package spool

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

const (
	textMemoryBytes = 8 << 20 // of texts; later ones go to a file
	tailBytes       = 256 << 10
	windowBytes     = 4 << 10
)

// Texts is a list of texts that can be read in any order. The first are in memory, and each of the
// rest takes only 8 bytes there. The zero Texts has none. The caller closes it.
type Texts struct {
	ends []int64 // of each text, as if all lay end to end
	// They lie in head, then in file, then in tail. No text is in two of them.
	head []byte
	file temporary
	tail []byte
	// window has the bytes of the file that were last read, from windowAt on.
	window   []byte
	windowAt int64
}

// Len returns the number of texts.
func (t *Texts) Len() int { return len(t.ends) }

func (t *Texts) start(index int) int64 {
	if index == 0 {
		return 0
	}
	return t.ends[index-1]
}

// Add appends a copy of a text.
func (t *Texts) Add(text []byte) error {
	end := t.start(t.Len()) + int64(len(text))
	t.ends = append(t.ends, end)
	if end <= textMemoryBytes {
		t.head = append(vector.Grow(t.head, len(text)), text...)
		return nil
	}
	t.tail = append(t.tail, text...)
	if len(t.tail) < tailBytes {
		return nil
	}
	err := t.file.write(t.tail)
	t.tail = t.tail[:0]
	return err
}

// At returns a text, which is valid until the next call.
func (t *Texts) At(index int) ([]byte, error) {
	from := t.start(index)
	size := t.ends[index] - from
	if t.ends[index] <= int64(len(t.head)) {
		return t.head[from:][:size], nil
	}
	from -= int64(len(t.head))
	if from >= t.file.size {
		return t.tail[from-t.file.size:][:size], nil
	}
	if from < t.windowAt || from+size > t.windowAt+int64(len(t.window)) {
		length := int(min(max(size, windowBytes), t.file.size-from))
		t.window = slices.Grow(t.window[:0], length)[:length]
		t.windowAt = from
		if _, err := t.file.ReadAt(t.window, from); err != nil {
			return nil, fmt.Errorf("read texts from a temporary file: %w", err)
		}
	}
	return t.window[from-t.windowAt:][:size], nil
}

// Close removes the temporary file.
func (t *Texts) Close() error { return t.file.remove() }
