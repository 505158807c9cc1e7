package segment

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/olap"
)

// A directory is its fields in the order that the code functions visit them, and
// then a CRC-32C. Numbers are signed varints; lists and bytes follow their length.

func checksum(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", olap.ErrDamaged, fmt.Sprintf(format, args...))
}

// MarshalBinary returns what [ParseTable] reads.
func (t *Table) MarshalBinary() ([]byte, error) {
	var c coder
	codeTable(&c, t)
	return binary.LittleEndian.AppendUint32(c.data, checksum(c.data)), nil
}

// ParseTable reads a directory, and keeps data.
func ParseTable(data []byte) (*Table, error) {
	end := len(data) - crc32.Size
	if end < 0 || checksum(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, damaged("a table's directory fails its checksum")
	}
	t := &Table{}
	c := coder{reading: true, data: data[:end]}
	codeTable(&c, t)
	if c.failed || len(c.data) > 0 || !t.valid() {
		return nil, damaged("a table's directory cannot be read")
	}
	return t, nil
}

// maxBlob is more than any column takes.
const maxBlob = 9 * MaxRows

func (t *Table) valid() bool {
	for s := range t.allSegments() {
		if s.Rows < 0 || s.Rows > MaxRows || s.keys < 0 || s.keys > len(s.Chunks) {
			return false
		}
		for i := range s.Chunks {
			if !s.Chunks[i].valid(s.Rows) {
				return false
			}
		}
	}
	return t.Aggregation == nil || t.Aggregation.valid()
}

func (c *Chunk) valid(rows int) bool {
	return c.Min <= c.Max &&
		0 <= c.Nulls && c.Nulls <= rows &&
		0 <= c.blob.size && c.blob.size <= maxBlob &&
		c.Digits.Lo <= c.Digits.Hi && c.Digits.Hi <= floatsum.MaxDigits
}

func (a *Aggregation) valid() bool {
	return a.Name != "" &&
		!slices.ContainsFunc(a.Keys, func(k AggregationKey) bool { return k.Column < 0 || k.IDs < 0 }) &&
		!slices.ContainsFunc(a.Accumulators, func(acc Accumulator) bool { return acc.Digit >= floatsum.MaxDigits })
}

func codeTable(c *coder, t *Table) {
	codeList(c, &t.Segments, codeSegment)
	aggregated := t.Aggregation != nil
	c.flag(&aggregated)
	if aggregated {
		if c.reading {
			t.Aggregation = &Aggregation{}
		}
		codeAggregation(c, t.Aggregation)
	}
}

func codeSegment(c *coder, s *Segment) {
	codeNumber(c, &s.Rows)
	codeNumber(c, &s.keys)
	codeList(c, &s.Chunks, codeChunk)
}

func codeChunk(c *coder, k *Chunk) {
	codeNumber(c, &k.Min)
	codeNumber(c, &k.Max)
	codeNumber(c, &k.Sum)
	codeNumber(c, &k.Nulls)
	c.flag(&k.Float)
	if k.Float {
		codeNumber(c, &k.Digits.Lo)
		codeNumber(c, &k.Digits.Hi)
	}
	codeNumber(c, &k.blob.size)
	if k.blob.size == 0 {
		c.bytes(&k.inline)
		return
	}
	codeNumber(c, &k.blob.id)
	codeNumber(c, &k.blob.checksum)
}

func codeAggregation(c *coder, a *Aggregation) {
	c.text(&a.Name)
	codeList(c, &a.Keys, codeKey)
	codeList(c, &a.Covers, codeAccumulator)
	codeList(c, &a.Accumulators, codeAccumulator)
}

func codeKey(c *coder, k *AggregationKey) {
	codeNumber(c, &k.Column)
	c.flag(&k.HoldsIDs)
	if k.HoldsIDs {
		return
	}
	codeNumber(c, &k.IDs)
	codeNumber(c, &k.Fingerprint)
	codeList(c, &k.By, codeLevelName)
	codeList(c, &k.Serves, codeLevelName)
	codeList(c, &k.Samples, codeSegment)
}

func codeAccumulator(c *coder, acc *Accumulator) {
	storedCountFacts := Accumulator{Op: Count, Column: storedEveryFact}
	stored := *acc
	if stored.Op == CountFacts {
		stored = storedCountFacts
	}
	codeNumber(c, &stored.Op)
	codeNumber(c, &stored.Column)
	codeNumber(c, &stored.Digit)
	switch {
	case !c.reading:
	case stored == storedCountFacts:
		*acc = Accumulator{Op: CountFacts}
	case stored.Op > Max || stored.Column < 0:
		c.failed = true
	default:
		*acc = stored
	}
}

func codeLevelName(c *coder, n *LevelName) {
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
	*field = T(v)
	c.data = c.data[n:]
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

func codeList[T any](c *coder, list *[]T, code func(*coder, *T)) {
	n := c.length(len(*list))
	if c.reading {
		const trusted = 256 // beyond this the list grows only as its items prove to be there
		*list = make([]T, 0, min(n, trusted))
	}
	for i := 0; i < n && !c.failed; i++ {
		if c.reading {
			*list = append(*list, *new(T))
		}
		code(c, &(*list)[i])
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
		*field = c.data[:n:n]
		c.data = c.data[n:]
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
