package cache

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/olap"
)

// entry is a slice, a page or the result of a search. Only the store changes
// one, and only its place in a bucket.
type entry struct {
	key string

	request olap.Request
	slice   *olap.Slice

	level olap.LevelID
	page  *olap.Page
	found olap.Set

	item      any // see package keep
	itemBytes int64
	itemBasis keep.Basis

	since  int64 // the epoch that it was stored in
	bytes  int64
	bucket *bucket
	place  int // in bucket.entries
}

// sliceEntry copies what the request's owner may go on to change.
func sliceEntry(key string, r olap.Request, s *olap.Slice) *entry {
	r.Grain = slices.Clone(r.Grain)
	r.Measures = slices.Clone(r.Measures)
	return &entry{key: key, request: r, slice: s}
}

// has reports whether a slice entry holds all of the measures, in their order.
func (e *entry) has(measures []olap.MeasureID) bool {
	for _, m := range e.request.Measures {
		if len(measures) > 0 && measures[0] == m {
			measures = measures[1:]
		}
	}
	return len(measures) == 0
}

// size estimates the memory that the entry keeps alive. Columns that entries
// share count once for each.
func (e *entry) size() int64 {
	const overhead, perColumn, perValues, perTerm, perRange = 400, 24, 120, 32, 8
	n := overhead + len(e.key) + perRange*cap(e.found)
	if p := e.page; p != nil {
		n += len(p.Text) + 4*cap(p.Ends) + perRange*cap(p.Nulls)
	}
	if e.slice == nil {
		return int64(n) + e.itemBytes
	}
	for _, column := range e.slice.Members {
		n += perColumn + 4*cap(column)
	}
	for _, v := range e.slice.Values {
		n += perValues + 8*(cap(v.Ints)+cap(v.Floats)+cap(v.Counts)) + cap(v.Empty)
	}
	for _, p := range e.request.Filter.Products() {
		for _, t := range p {
			n += perTerm + perRange*cap(t.Members)
		}
	}
	return int64(n)
}

// sliceKey leaves out the measures: requests that differ in nothing else have
// the same rows, and share an entry.
func sliceKey(r olap.Request) string {
	var buffer [128]byte
	return string(r.Filter.AppendKey(appendIDs(append(buffer[:0], 's'), r.Group, r.Grain)))
}

func appendIDs[ID ~int32](key []byte, g olap.GroupID, ids []ID) []byte {
	key = binary.AppendUvarint(binary.AppendVarint(key, int64(g)), uint64(len(ids)))
	for _, id := range ids {
		key = binary.AppendVarint(key, int64(id))
	}
	return key
}

func pageKey(p olap.PageRequest) string {
	return numbersKey('p', "", int64(p.Level), int64(p.Field), int64(p.Page))
}

func searchKey(q olap.Search) string {
	return numbersKey('q', q.Text, int64(q.Level), int64(q.Field), int64(q.Within.Lo), int64(q.Within.Hi), int64(q.Match), int64(q.Limit))
}

func numbersKey(kind byte, text string, numbers ...int64) string {
	var buffer [64]byte
	key := append(buffer[:0], kind)
	for _, n := range numbers {
		key = binary.AppendVarint(key, n)
	}
	return string(append(key, text...))
}
