package sparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Vector is a value for each of some rows. It never changes once a column has it.
type Vector struct {
	tag  scalar.Tag   // of every row, if tags is nil
	tags []scalar.Tag // or nil
	bits []int64      // for a text, its place in texts

	texts  []scalar.Value
	truths []bool // in place of all the above, where each row is true or false
}

// newVector returns a vector of empty values.
func (s Subspace) newVector(rows int) Vector {
	return Vector{tags: make([]scalar.Tag, rows), bits: s.Ints(rows)}
}

// VectorOf returns a vector of values that have one tag, and shares their bits. Empty may be nil.
func VectorOf(tag scalar.Tag, bits []int64, empty []bool) Vector {
	v := Vector{tag: tag, bits: bits}
	if empty != nil {
		v.tags = make([]scalar.Tag, len(bits))
		for i, isEmpty := range empty {
			if !isEmpty {
				v.tags[i] = tag
			}
		}
	}
	return v
}

// Set gives a row of a new vector its value. Several goroutines may call it at once, but not with a text.
func (v *Vector) Set(row int, value scalar.Value) {
	v.tags[row], v.bits[row] = value.Split()
	if value.Kind() == scalar.KindText {
		v.bits[row] = int64(len(v.texts))
		v.texts = append(v.texts, value)
	}
}

// At returns a row's value.
func (v *Vector) At(row int) scalar.Value {
	tag := v.tag
	if v.truths != nil {
		return scalar.Bool(v.truths[row])
	} else if v.tags != nil {
		tag = v.tags[row]
	}
	if tag == scalar.TextTag {
		return v.texts[v.bits[row]]
	}
	return scalar.Join(tag, v.bits[row])
}

// Pick returns some rows.
func (v *Vector) Pick(rows []int32) Vector {
	if v.truths != nil {
		return Vector{truths: Gather(v.truths, rows)}
	}
	picked := Vector{tag: v.tag, bits: Gather(v.bits, rows), texts: v.texts}
	if v.tags != nil {
		picked.tags = Gather(v.tags, rows)
	}
	return picked
}

// present counts the rows that are not empty, of a vector that has tags.
func (v *Vector) present() (count int) {
	for _, tag := range v.tags {
		count += int(bit(tag != scalar.EmptyTag))
	}
	return count
}

// presentRows lists those rows, given their number.
func (v *Vector) presentRows(count int) []int32 {
	rows := make([]int32, count+1)
	next := 0
	for row, tag := range v.tags {
		rows[next] = int32(row)
		next += int(bit(tag != scalar.EmptyTag))
	}
	return rows[:count]
}

func (v *Vector) has(tag scalar.Tag) bool {
	return v.tags == nil && v.tag == tag || slices.Contains(v.tags, tag)
}

// chunk is the values of a few rows, each with its tag.
type chunk struct {
	tags  []scalar.Tag
	bits  []int64
	texts []scalar.Value
}

func (c *chunk) at(i int) scalar.Value {
	if c.tags[i] == scalar.TextTag {
		return c.texts[c.bits[i]]
	}
	return scalar.Join(c.tags[i], c.bits[i])
}

// loader reads a column's values at the rows of some cells, a chunk at a time. Each goroutine needs its own.
type loader struct {
	values  *Vector
	cells   *Cells
	finder  finder // unless the cells are the column's own, or it is a constant
	aligned bool

	scratch    chunk
	truths     []bool // scratch too, once needed
	numbers    []uint64
	absentTag  scalar.Tag
	absentBits int64
}

// loader prepares to read a column at some cells, which are its own or have all its axes and are no view.
func (s Subspace) loader(c *Column, cells *Cells) *loader {
	size := min(cells.rows, chunkRows)
	l := &loader{values: &c.values, cells: cells, aligned: cells == c.cells}
	l.scratch = chunk{tags: make([]scalar.Tag, size), bits: make([]int64, size), texts: c.values.texts}
	l.absentTag, l.absentBits = c.Default.Split()
	if l.absentTag == scalar.TextTag {
		l.absentBits = int64(len(c.values.texts))
		l.scratch.texts = append(slices.Clip(c.values.texts), c.Default)
	}
	switch {
	case c.cells == nil:
		fill(l.scratch.tags, l.absentTag)
		fill(l.scratch.bits, l.absentBits)
	case !l.aligned:
		l.finder = s.finder(c.cells)
		l.numbers = make([]uint64, size)
	case c.values.truths != nil:
		fill(l.scratch.tags, scalar.BoolTag)
	default:
		fill(l.scratch.tags, c.values.tag)
	}
	return l
}

func fill[T any](items []T, item T) {
	for i := range items {
		items[i] = item
	}
}

// load returns the values of some rows. They are valid until the next call.
func (l *loader) load(lo, hi int) chunk {
	v := l.values
	c := chunk{l.scratch.tags[:hi-lo], l.scratch.bits[:hi-lo], l.scratch.texts}
	switch {
	case l.numbers != nil:
		l.find(c, lo)
	case !l.aligned:
	case v.truths != nil:
		for i, truth := range v.truths[lo:hi] {
			c.bits[i] = bit(truth)
		}
	case v.tags != nil:
		c.tags = v.tags[lo:hi]
		c.bits = v.bits[lo:hi]
	default:
		c.bits = v.bits[lo:hi]
	}
	return c
}

// loadTruths is load for a column whose values are truth values, or empty.
func (l *loader) loadTruths(lo, hi int) []bool {
	if l.aligned && l.values.truths != nil {
		return l.values.truths[lo:hi]
	} else if l.truths == nil {
		l.truths = make([]bool, len(l.scratch.tags))
	}
	truths := l.truths[:hi-lo]
	for i, bits := range l.load(lo, hi).bits {
		truths[i] = bits != 0
	}
	return truths
}

func (l *loader) find(c chunk, lo int) {
	v := l.values
	numbers := l.numbers[:len(c.tags)]
	l.finder.number(numbers, l.cells, lo)
	for i, number := range numbers {
		switch row := l.finder.row(number); {
		case row == absent:
			c.tags[i] = l.absentTag
			c.bits[i] = l.absentBits
		case v.truths != nil:
			c.tags[i] = scalar.BoolTag
			c.bits[i] = bit(v.truths[row])
		case v.tags != nil:
			c.tags[i] = v.tags[row]
			c.bits[i] = v.bits[row]
		default:
			c.tags[i] = v.tag
			c.bits[i] = v.bits[row]
		}
	}
}

func bit(truth bool) int64 {
	if truth {
		return 1
	}
	return 0
}
