package scan

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// A directory is its fields in the order that the code methods visit them, and
// then a CRC-32C. Numbers are signed varints; lists and bytes follow their length.

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", olap.ErrDamaged, fmt.Sprintf(format, args...))
}

// MarshalBinary returns what [ParseTable] reads.
func (t *Table) MarshalBinary() ([]byte, error) {
	var c coder
	t.code(&c)
	return binary.LittleEndian.AppendUint32(c.data, checksum(c.data)), nil
}

// ParseTable reads a directory, and keeps data.
func ParseTable(data []byte) (*Table, error) {
	end := len(data) - crc32.Size
	if end < 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, damaged("a table's directory fails its checksum")
	}
	t, c := &Table{}, coder{reading: true, data: data[:end]}
	t.code(&c)
	if c.failed || len(c.data) > 0 || !t.sound() {
		return nil, damaged("a table's directory cannot be read")
	}
	return t, nil
}

// maxBlob is more than any column takes.
const maxBlob = 9 * SegmentRows

func (t *Table) sound() bool {
	for s := range t.allSegments() {
		if s.Rows < 0 || s.Rows > SegmentRows || s.keys < 0 || s.keys > len(s.chunks) {
			return false
		}
		if slices.ContainsFunc(s.chunks, func(c chunk) bool {
			return c.Min > c.Max || c.Nulls < 0 || c.Nulls > s.Rows || c.blob.size < 0 || c.blob.size > maxBlob ||
				c.digits.lo > c.digits.hi || c.digits.hi > maxDigits
		}) {
			return false
		}
	}
	return t.shape == nil || t.shape.sound()
}

func (s *shape) sound() bool {
	return s.name != "" &&
		!slices.ContainsFunc(s.keys, func(k shapeKey) bool { return k.column < 0 || k.ids < 0 }) &&
		!slices.ContainsFunc(s.lanes, func(l lane) bool { return l.op > opMax || l.digit >= maxDigits })
}

func (t *Table) code(c *coder) {
	codeList(c, &t.Segments, (*Segment).code)
	aggregation := t.shape != nil
	c.flag(&aggregation)
	if aggregation {
		if c.reading {
			t.shape = &shape{}
		}
		t.shape.code(c)
	}
}

func (s *Segment) code(c *coder) {
	codeNumber(c, &s.Rows)
	codeNumber(c, &s.keys)
	codeList(c, &s.chunks, (*chunk).code)
}

func (k *chunk) code(c *coder) {
	codeNumber(c, &k.Min)
	codeNumber(c, &k.Max)
	codeNumber(c, &k.Sum)
	codeNumber(c, &k.Nulls)
	c.flag(&k.float)
	if k.float {
		codeNumber(c, &k.digits.lo)
		codeNumber(c, &k.digits.hi)
	}
	codeNumber(c, &k.blob.size)
	if k.blob.size == 0 {
		c.bytes(&k.inline)
		return
	}
	codeNumber(c, &k.blob.id)
	codeNumber(c, &k.blob.checksum)
}

func (s *shape) code(c *coder) {
	c.text(&s.name)
	codeList(c, &s.keys, (*shapeKey).code)
	codeList(c, &s.covers, (*lane).code)
	codeList(c, &s.lanes, (*lane).code)
}

func (k *shapeKey) code(c *coder) {
	codeNumber(c, &k.column)
	c.flag(&k.whole)
	if k.whole {
		return
	}
	codeNumber(c, &k.ids)
	codeNumber(c, &k.fingerprint)
	codeList(c, &k.by, (*LevelName).code)
	codeList(c, &k.serves, (*LevelName).code)
	codeList(c, &k.samples, (*Segment).code)
}

func (l *lane) code(c *coder) {
	codeNumber(c, &l.op)
	codeNumber(c, &l.column)
	codeNumber(c, &l.digit)
}

func (n *LevelName) code(c *coder) {
	c.text(&n.Dimension)
	c.text(&n.Hierarchy)
	codeNumber(c, &n.Depth)
}

// coder reads or writes fields, so that one description serves both ways.
type coder struct {
	reading bool
	failed  bool
	data    []byte
}

func codeNumber[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *coder, field *T) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*field))
		return
	}
	v, n := binary.Varint(c.data)
	if n <= 0 || int64(T(v)) != v {
		c.failed = true
		return
	}
	*field, c.data = T(v), c.data[n:]
}

// length codes a count of things that each take a byte or more.
func (c *coder) length(n int) int {
	codeNumber(c, &n)
	if c.reading && (c.failed || n < 0 || n > len(c.data)) {
		c.failed = true
		return 0
	}
	return n
}

func codeList[T any](c *coder, list *[]T, code func(*T, *coder)) {
	n := c.length(len(*list))
	if c.reading {
		const trusted = 256 // beyond this the list grows only as its items prove to be there
		*list = make([]T, 0, min(n, trusted))
	}
	for i := 0; i < n && !c.failed; i++ {
		if c.reading {
			*list = append(*list, *new(T))
		}
		code(&(*list)[i], c)
	}
}

func (c *coder) flag(field *bool) {
	var n uint8
	if *field {
		n = 1
	}
	codeNumber(c, &n)
	if c.reading {
		*field = n != 0
	}
}

func (c *coder) bytes(field *[]byte) {
	n := c.length(len(*field))
	if c.reading {
		*field, c.data = c.data[:n:n], c.data[n:]
	} else {
		c.data = append(c.data, *field...)
	}
}

func (c *coder) text(field *string) {
	data := []byte(*field)
	c.bytes(&data)
	if c.reading {
		*field = string(data)
	}
}
