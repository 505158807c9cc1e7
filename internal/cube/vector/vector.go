// Package vector has the parts that columns in memory are made of, and the
// plain passes over them.
//
// Three kinds of column use them, and stay apart because each has a rule that the others cannot keep:
//
//   - [Numbers] is a measure on its way from a source's batch to a segment. Floats are floats, to be added up.
//   - The Column of localcube's rowset holds keys and attributes. Floats are integers that sort
//     alike, so that one loop hashes, compares and stores every type but text.
//   - [olap.Values] is a measure in an answer. It is public, and adds the divisors of averages.
package vector

import (
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Numbers is a column of values that are not text.
type Numbers struct {
	Ints   []int64   // see [Value]
	Floats []float64 // in place of Ints
	Nulls  []bool    // nil if there are none
}

// Len returns the number of rows.
func (n *Numbers) Len() int { return max(len(n.Ints), len(n.Floats)) }

// IsNull reports whether a row has no value.
func (n *Numbers) IsNull(row int) bool { return n.Nulls != nil && n.Nulls[row] }

// Append appends the rows of another column from lo up to hi.
func (n *Numbers) Append(from *Numbers, lo, hi int) {
	var nulls []bool
	if from.Nulls != nil {
		nulls = from.Nulls[lo:hi]
	}
	n.Nulls = AppendNulls(n.Nulls, n.Len(), nulls, hi-lo)
	if from.Floats != nil {
		n.Floats = append(n.Floats, from.Floats[lo:hi]...)
	} else {
		n.Ints = append(n.Ints, from.Ints[lo:hi]...)
	}
}

// Gather makes n hold some rows of a column, in the memory that n has.
// That column may be n itself if the rows ascend.
func (n *Numbers) Gather(from *Numbers, rows []uint32) {
	n.Ints = GatherInto(n.Ints, from.Ints, rows)
	n.Floats = GatherInto(n.Floats, from.Floats, rows)
	n.Nulls = GatherInto(n.Nulls, from.Nulls, rows)
}

// AppendNulls joins the null marks of two columns of the given lengths. Nil stands for no nulls, in the result too.
func AppendNulls(nulls []bool, rows int, more []bool, moreRows int) []bool {
	if nulls == nil && more == nil {
		return nil
	}
	nulls = append(nulls, make([]bool, rows-len(nulls))...)
	if more == nil {
		return append(nulls, make([]bool, moreRows)...)
	}
	return append(nulls, more...)
}

// NilIfNone returns null marks, or nil if none is set.
func NilIfNone(nulls []bool) []bool {
	if slices.Contains(nulls, true) {
		return nulls
	}
	return nil
}

// Value returns what an integer stands for in a column of some type other than Float or Text:
// a decimal times 10^scale, a boolean as 0 or 1, a date as Unix microseconds, or itself.
func Value(t olap.Type, scale uint8, n int64) olap.Value {
	switch t {
	case olap.Decimal:
		return olap.DecimalValue(n, scale)
	case olap.Boolean:
		return olap.BoolValue(n != 0)
	case olap.Date:
		return olap.DateValue(time.UnixMicro(n).UTC())
	default:
		return olap.IntValue(n)
	}
}

// Texts is a column of texts, which lie end to end.
type Texts struct {
	Bytes []byte
	Ends  []int // where each row ends in Bytes
}

// Start returns where a row starts in Bytes.
func (t *Texts) Start(row int) int {
	if row == 0 {
		return 0
	}
	return t.Ends[row-1]
}

// At returns a row, without copying.
func (t *Texts) At(row int) []byte { return t.Bytes[t.Start(row):t.Ends[row]] }

// Add appends a row.
func (t *Texts) Add(text []byte) {
	t.Bytes = append(Grow(t.Bytes, len(text)), text...)
	t.Ends = append(Grow(t.Ends, 1), len(t.Bytes))
}

// Append appends all rows of another column.
func (t *Texts) Append(more *Texts) {
	t.Ends = Grow(t.Ends, len(more.Ends))
	for _, end := range more.Ends {
		t.Ends = append(t.Ends, len(t.Bytes)+end)
	}
	t.Bytes = append(Grow(t.Bytes, len(more.Bytes)), more.Bytes...)
}

// Grow returns a slice that has room for more items, and doubles one that is full.
// The built-in append grows a long slice by a quarter, and so copies it five times over.
func Grow[T any](items []T, more int) []T {
	if len(items)+more <= cap(items) {
		return items
	}
	return append(make([]T, 0, 2*len(items)+more), items...) // slices.Grow would write to all of the new room
}
