package scan

import (
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// Table is the directory of some facts, or of an aggregation of them. Tables
// of facts are joined by appending their segments.
type Table struct {
	Segments []Segment
	shape    *shape // nil for facts
}

// Segment describes some compressed rows.
type Segment struct {
	Rows   int
	keys   int // how many of the chunks are keys
	chunks []chunk
}

// chunk is one column of a segment.
type chunk struct {
	column.Stats
	float  bool
	digits digitRange // of a float column's finite values
	blob   blobRef    // zero if the bytes are inline
	inline []byte
}

// blobRef names a blob, and tells it from any other that had its id.
type blobRef struct {
	id       int64
	size     int
	checksum uint32
}

// Rows returns the number of rows.
func (t *Table) Rows() int64 {
	var n int64
	for i := range t.Segments {
		n += int64(t.Segments[i].Rows)
	}
	return n
}

// Bytes returns the size of the table's compressed columns.
func (t *Table) Bytes() int64 {
	var n int64
	for s := range t.allSegments() {
		for i, c := range s.chunks {
			if !slices.ContainsFunc(s.chunks[:i], func(earlier chunk) bool { return earlier.blob == c.blob }) {
				n += int64(c.blob.size)
			}
			n += int64(len(c.inline))
		}
	}
	return n
}

// Blobs lists the blobs that t needs, in ascending order.
func (t *Table) Blobs() []int64 {
	var ids []int64
	for s := range t.allSegments() {
		for _, c := range s.chunks {
			if c.blob.size > 0 {
				ids = append(ids, c.blob.id)
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// IDs returns the ids that a key column may hold, and the part of them that an average segment spans.
func (t *Table) IDs(key int) (held olap.Set, spread float64) {
	var ranges []olap.Range
	for _, s := range t.Segments {
		if s.Rows > 0 && key < s.keys {
			ranges = append(ranges, olap.Range{Lo: uint32(s.chunks[key].Min), Hi: uint32(s.chunks[key].Max) + 1})
			spread += float64(s.chunks[key].Span() + 1)
		}
	}
	held = olap.SetOfRanges(ranges...)
	return held, spread / float64(max(1, len(ranges)*held.Len()))
}

// Name returns an aggregation's name, such as "Month x Brand", and "" for facts.
func (t *Table) Name() string {
	if t.shape == nil {
		return ""
	}
	return t.shape.name
}

// allSegments yields the segments of the rows and of an aggregation's keys.
func (t *Table) allSegments() iter.Seq[*Segment] {
	lists := [][]Segment{t.Segments}
	if t.shape != nil {
		for _, key := range t.shape.keys {
			lists = append(lists, key.samples)
		}
	}
	return func(yield func(*Segment) bool) {
		for _, list := range lists {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}
