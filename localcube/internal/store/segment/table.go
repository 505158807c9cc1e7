// Package segment is the stored form of facts and of their aggregations. It knows nothing of queries.
//
// A [Table] is a list of segments. A [Segment] has at most [MaxRows] rows, and one compressed [Chunk]
// for each column: first the keys, then the values. [Seal] compresses [Rows] into a segment, and
// [Unseal] gives them back. The bytes of a chunk are a blob of the file. Its statistics are in the
// table's directory ([Table.MarshalBinary]), so a scan can skip a segment without reading it.
package segment

import (
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/olap"
)

// MaxRows is the most rows that a segment holds.
const MaxRows = column.MaxRows

// Table is the directory of some facts, or of an aggregation of them. Tables
// of facts are joined by appending their segments.
type Table struct {
	Segments    []Segment
	Aggregation *Aggregation // nil for facts
}

// Segment describes some compressed rows.
type Segment struct {
	Rows   int
	Chunks []Chunk
	keys   int // how many of the chunks are keys
}

// Chunk is one column of a segment.
type Chunk struct {
	column.Stats
	Float  bool
	Digits floatsum.Digits // of a float column's finite values
	blob   blobRef         // zero if the bytes are inline
	inline []byte
}

// blobRef names a blob, and tells it from any other that had its id.
type blobRef struct {
	id       int64
	size     int
	checksum uint32
}

// BlobBytes returns the size of the chunk's blob, or 0 if its bytes are in the directory.
func (c *Chunk) BlobBytes() int { return c.blob.size }

// KeyRange returns the least and the greatest id in a key column, or an empty range if there is no such column.
func (s *Segment) KeyRange(column int) (least, greatest int64) {
	if column >= s.keys {
		return 1, 0
	}
	return s.Chunks[column].Min, s.Chunks[column].Max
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
		for i, c := range s.Chunks {
			if !slices.ContainsFunc(s.Chunks[:i], func(earlier Chunk) bool { return earlier.blob == c.blob }) {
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
		for _, c := range s.Chunks {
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
			ranges = append(ranges, olap.Range{Lo: uint32(s.Chunks[key].Min), Hi: uint32(s.Chunks[key].Max) + 1})
			spread += float64(s.Chunks[key].Span() + 1)
		}
	}
	held = olap.SetOfRanges(ranges...)
	return held, spread / float64(max(1, len(ranges)*held.Len()))
}

// Name returns an aggregation's name, such as "Month x Brand", and "" for facts.
func (t *Table) Name() string {
	if t.Aggregation == nil {
		return ""
	}
	return t.Aggregation.Name
}

// HoldsIDs reports whether the table has the very ids of a key column of the facts.
func (t *Table) HoldsIDs(column int) bool {
	if t.Aggregation == nil {
		return true
	}
	at, ok := t.Aggregation.KeyOn(column)
	return ok && t.Aggregation.Keys[at].HoldsIDs
}

// allSegments yields the segments of the rows and of an aggregation's keys.
func (t *Table) allSegments() iter.Seq[*Segment] {
	lists := [][]Segment{t.Segments}
	if t.Aggregation != nil {
		for _, key := range t.Aggregation.Keys {
			lists = append(lists, key.Samples)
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
