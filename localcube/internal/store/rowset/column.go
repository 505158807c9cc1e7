// Package rowset holds tables in memory, a column at a time, and gives
// their distinct rows dense ids.
package rowset

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// Kind is the type of a column.
type Kind struct {
	Type  olap.Type `json:"type"`
	Scale uint8     `json:"scale,omitempty"`
}

// IsNumber reports whether k is Integer, Decimal or Float.
func (k Kind) IsNumber() bool {
	return k.Type == olap.Integer || k.Type == olap.Decimal || k.Type == olap.Float
}

// Widest returns the narrowest kind that holds the values of both k and other.
// The zero Kind holds none.
func (k Kind) Widest(other Kind) Kind {
	switch {
	case k == other || other.Type == olap.Empty:
		return k
	case k.Type == olap.Empty:
		return other
	case !k.IsNumber() || !other.IsNumber():
		return Kind{Type: olap.Text}
	case k.Type == olap.Float || other.Type == olap.Float:
		return Kind{Type: olap.Float}
	}
	return Kind{Type: olap.Decimal, Scale: max(k.Scale, other.Scale)}
}

// Column is values of one kind. A null is stored as 0 or "".
type Column struct {
	Kind
	// Ints holds all but text: decimals times 10^Scale, booleans as 0 and 1,
	// dates as Unix microseconds, floats through [column.FromFloat].
	Ints  []int64
	Nulls []bool // nil if there are none

	texts vector.Texts
}

// Len returns the number of values.
func (c *Column) Len() int { return len(c.Ints) + len(c.texts.Ends) }

// TextBytes returns the length of all texts together.
func (c *Column) TextBytes() int { return len(c.texts.Bytes) }

// Bytes returns the memory that c takes.
func (c *Column) Bytes() int64 {
	return int64(8*(cap(c.Ints)+cap(c.texts.Ends)) + cap(c.texts.Bytes) + cap(c.Nulls))
}

// Reserve makes room for some more rows, and their text.
func (c *Column) Reserve(rows, text int) {
	if c.Type == olap.Text {
		c.texts.Ends = slices.Grow(c.texts.Ends, rows)
		c.texts.Bytes = slices.Grow(c.texts.Bytes, text)
	} else {
		c.Ints = slices.Grow(c.Ints, rows)
	}
}

// IsNull reports whether a row has no value.
func (c *Column) IsNull(row int) bool { return c.Nulls != nil && c.Nulls[row] }

// Text returns a row of a Text column, without copying.
func (c *Column) Text(row int) []byte { return c.texts.At(row) }

// Value returns a row of a column of any kind.
func (c *Column) Value(row int) olap.Value {
	if c.IsNull(row) {
		return olap.Value{}
	}
	if c.Type == olap.Text {
		return olap.TextValue(string(c.Text(row)))
	}
	return c.Kind.Value(c.Ints[row])
}

// Value returns what an entry of [Column.Ints] stands for.
func (k Kind) Value(n int64) olap.Value {
	if k.Type == olap.Float {
		return olap.FloatValue(column.ToFloat(n))
	}
	return vector.Value(k.Type, k.Scale, n)
}

// AppendString appends a row as [olap.Value.String] writes it.
func (c *Column) AppendString(to []byte, row int) []byte {
	switch {
	case c.Type == olap.Text:
		return append(to, c.Text(row)...)
	case c.Type == olap.Integer && !c.IsNull(row):
		return strconv.AppendInt(to, c.Ints[row], 10)
	}
	return append(to, c.Value(row).String()...)
}

// Reset empties c, and keeps its memory.
func (c *Column) Reset(kind Kind) {
	*c = Column{Kind: kind, Ints: c.Ints[:0], texts: vector.Texts{Bytes: c.texts.Bytes[:0], Ends: c.texts.Ends[:0]}}
}

// AddInt appends a value to a column that is not of Text.
func (c *Column) AddInt(n int64) {
	c.Ints = append(vector.Grow(c.Ints, 1), n)
	if c.Nulls != nil {
		c.Nulls = append(c.Nulls, false)
	}
}

// AddFloat appends a value to a column of Float. Minus zero is zero.
func (c *Column) AddFloat(f float64) {
	if f == 0 {
		f = 0
	}
	c.AddInt(column.FromFloat(f))
}

// AddText appends a value to a column of Text.
func (c *Column) AddText(text []byte) {
	c.texts.Add(text)
	if c.Nulls != nil {
		c.Nulls = append(c.Nulls, false)
	}
}

// AddNull appends a missing value.
func (c *Column) AddNull() {
	if c.Nulls == nil {
		c.Nulls = make([]bool, c.Len(), c.Len()+1)
	}
	if c.Type == olap.Text {
		c.AddText(nil)
	} else {
		c.AddInt(0)
	}
	c.Nulls[len(c.Nulls)-1] = true
}

// Add appends a row of a column of the same kind.
func (c *Column) Add(from *Column, row int) {
	switch {
	case from.IsNull(row):
		c.AddNull()
	case c.Type == olap.Text:
		c.AddText(from.Text(row))
	default:
		c.AddInt(from.Ints[row])
	}
}

// Take returns the given rows, in the given order. [olap.None] gives a null.
func (c *Column) Take(rows []uint32) *Column {
	taken := c.roomFor(len(rows))
	taken.gather(c, rows)
	return taken
}

// Gather is [Column.Take] for so many rows that it must heed ctx.
func (c *Column) Gather(ctx context.Context, rows []uint32) (*Column, error) {
	taken := c.roomFor(len(rows))
	if err := cancel.Chunks(ctx, len(rows), func(from, to int) { taken.gather(c, rows[from:to]) }); err != nil {
		return nil, err
	}
	return taken, nil
}

// roomFor returns an empty column that has room for some of c's rows, if they are about average.
func (c *Column) roomFor(rows int) *Column {
	empty := &Column{Kind: c.Kind}
	text := len(c.texts.Bytes)
	if rows != c.Len() {
		text = (text/max(1, c.Len()) + 1) * rows
	}
	empty.Reserve(rows, text)
	return empty
}

func (c *Column) gather(from *Column, rows []uint32) {
	for _, row := range rows {
		if row == olap.None {
			c.AddNull()
		} else {
			c.Add(from, int(row))
		}
	}
}

// Append appends all of a column of the same kind.
func (c *Column) Append(more *Column) {
	c.Nulls = vector.AppendNulls(c.Nulls, c.Len(), more.Nulls, more.Len())
	c.Ints = append(vector.Grow(c.Ints, len(more.Ints)), more.Ints...)
	c.texts.Append(&more.texts)
}

// As returns c in a kind that is at least as wide: see [Kind.Widest].
func (c *Column) As(ctx context.Context, kind Kind) (*Column, error) {
	if kind == c.Kind {
		return c, nil
	}
	wide := &Column{Kind: kind}
	var overflow error
	err := cancel.Chunks(ctx, c.Len(), func(from, to int) {
		if overflow == nil {
			overflow = wide.addWidened(c, from, to)
		}
	})
	if err = cmp.Or(err, overflow); err != nil {
		return nil, err
	}
	return wide, nil
}

// addWidened appends some rows of a column of a narrower kind.
func (c *Column) addWidened(narrow *Column, from, to int) error {
	var text []byte
	for row := from; row < to; row++ {
		switch {
		case narrow.IsNull(row):
			c.AddNull()
		case c.Type == olap.Text:
			text = narrow.AppendString(text[:0], row)
			c.AddText(text)
		case c.Type == olap.Float:
			c.AddFloat(narrow.Value(row).Float())
		default:
			n, ok := rescale(narrow.Ints[row], c.Scale-narrow.Scale)
			if !ok {
				return fmt.Errorf("%w: %v is too large to have %d decimal places", olap.ErrOverflow, narrow.Value(row), c.Scale)
			}
			c.AddInt(n)
		}
	}
	return nil
}

// rescale returns n times 10^digits, and whether that fits.
func rescale(n int64, digits uint8) (int64, bool) {
	for range digits {
		if n*10/10 != n {
			return 0, false
		}
		n *= 10
	}
	return n, true
}

// Compare orders two rows, nulls first and text by its bytes.
func (c *Column) Compare(a, b int) int {
	switch nullA, nullB := c.IsNull(a), c.IsNull(b); {
	case nullA && !nullB:
		return -1
	case nullB && !nullA:
		return 1
	case c.Type == olap.Text:
		return bytes.Compare(c.Text(a), c.Text(b))
	}
	return cmp.Compare(c.Ints[a], c.Ints[b])
}

func (c *Column) equal(row int, other *Column, otherRow int) bool {
	if c.IsNull(row) != other.IsNull(otherRow) {
		return false
	}
	if c.Type == olap.Text {
		return bytes.Equal(c.Text(row), other.Text(otherRow))
	}
	return c.Ints[row] == other.Ints[otherRow]
}
