// Package cells holds rows as a source gave them, column by column, before the columns have types.
//
// Each cell has a kind of its own, since a sheet or a program may put anything
// anywhere. But most columns are of one kind, and those can be copied whole.
package cells

import (
	"bytes"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Kind is the type of a cell, with the scale of a decimal.
type Kind = byte

// The kinds, but for those of decimals.
const (
	Empty   = Kind(olap.Empty)
	Text    = Kind(olap.Text)
	Integer = Kind(olap.Integer)
	Float   = Kind(olap.Float)
	Boolean = Kind(olap.Boolean)
	Date    = Kind(olap.Date)

	firstDecimal = Date + 1
)

// KindOf returns the kind of the values of a type. Only decimals have a scale.
func KindOf(t olap.Type, scale uint8) Kind {
	if t == olap.Decimal {
		return firstDecimal + min(scale, math.MaxUint8-firstDecimal)
	}
	return Kind(t)
}

// Column is some cells. The zero Column has none.
type Column struct {
	Kinds []Kind
	// Bits has a float's bits, the index of a text in Texts, 0 for an empty cell, and otherwise what [vector.Value] takes.
	Bits  []int64
	Texts vector.Texts
}

// Len returns the number of cells.
func (c *Column) Len() int { return len(c.Kinds) }

// Reset drops the cells, and keeps their memory.
func (c *Column) Reset() {
	c.Kinds = c.Kinds[:0]
	c.Bits = c.Bits[:0]
	c.Texts.Bytes = c.Texts.Bytes[:0]
	c.Texts.Ends = c.Texts.Ends[:0]
}

// Text returns a cell of the kind Text, without copying.
func (c *Column) Text(row int) []byte { return c.Texts.At(int(c.Bits[row])) }

// Value returns a cell of any kind.
func (c *Column) Value(row int) olap.Value {
	switch kind := c.Kinds[row]; {
	case kind == Empty:
		return olap.Value{}
	case kind == Text:
		return olap.TextValue(string(c.Text(row)))
	case kind == Float:
		return olap.FloatValue(math.Float64frombits(uint64(c.Bits[row])))
	case kind >= firstDecimal:
		return olap.DecimalValue(c.Bits[row], kind-firstDecimal)
	default:
		return vector.Value(olap.Type(kind), 0, c.Bits[row])
	}
}

// IsAll reports whether every cell is of one kind.
func (c *Column) IsAll(kind Kind) bool { return bytes.Count(c.Kinds, []byte{kind}) == c.Len() }

// AddBits appends a cell that is not text.
func (c *Column) AddBits(kind Kind, bits int64) {
	c.Kinds = append(c.Kinds, kind)
	c.Bits = append(c.Bits, bits)
}

// AddText appends a copy of a text.
func AddText[T string | []byte](c *Column, text T) {
	c.AddBits(Text, int64(len(c.Texts.Ends)))
	c.Texts.Bytes = append(vector.Grow(c.Texts.Bytes, len(text)), text...)
	c.Texts.Ends = append(c.Texts.Ends, len(c.Texts.Bytes))
}

// Add appends any value.
func (c *Column) Add(v olap.Value) {
	switch v.Type() {
	case olap.Empty:
		c.AddBits(Empty, 0)
	case olap.Text:
		AddText(c, v.String())
	case olap.Integer, olap.Decimal:
		unscaled, scale := v.Decimal()
		c.AddBits(KindOf(v.Type(), scale), unscaled)
	case olap.Float:
		c.AddBits(Float, int64(math.Float64bits(v.Float())))
	case olap.Date:
		c.AddBits(Date, v.Time().UnixMicro())
	case olap.Boolean:
		var bit int64
		if v.Bool() {
			bit = 1
		}
		c.AddBits(Boolean, bit)
	}
}

// Set replaces a cell.
func (c *Column) Set(row int, v olap.Value) {
	last := c.Len()
	c.Add(v)
	c.Kinds[row] = c.Kinds[last]
	c.Bits[row] = c.Bits[last]
	c.Kinds = c.Kinds[:last]
	c.Bits = c.Bits[:last]
}

// AddFrom appends a cell of another column.
func (c *Column) AddFrom(other *Column, row int) {
	if other.Kinds[row] == Text {
		AddText(c, other.Text(row))
	} else {
		c.AddBits(other.Kinds[row], other.Bits[row])
	}
}

// Extend appends n cells of one kind, and returns their bits, all of which the caller sets.
func (c *Column) Extend(kind Kind, n int) []int64 {
	start := c.Len()
	c.Kinds = slices.Grow(c.Kinds, n)[:start+n]
	c.Bits = slices.Grow(c.Bits, n)[:start+n]
	if added := c.Kinds[start:]; len(added) > 0 {
		added[0] = kind
		for done := 1; done < n; done *= 2 {
			copy(added[done:], added[:done])
		}
	}
	return c.Bits[start:]
}

// Block is some rows. The zero Block has none, and no columns.
type Block struct {
	Rows    int
	Columns []Column
}

// Reset makes a block of no rows and some columns, in the memory that it has.
func (b *Block) Reset(width int) {
	b.Rows = 0
	b.Columns = b.Columns[:0]
	b.widen(width)
}

// widen adds empty columns.
func (b *Block) widen(width int) {
	old := len(b.Columns)
	b.Columns = slices.Grow(b.Columns, width-old)[:width]
	for i := old; i < width; i++ {
		b.Columns[i].Reset()
		clear(b.Columns[i].Extend(Empty, b.Rows))
	}
}

// Add appends a row. The block is as wide as its longest row, and the others end in empty cells.
func (b *Block) Add(row []olap.Value) {
	if len(row) > len(b.Columns) {
		b.widen(len(row))
	}
	for i, v := range row {
		b.Columns[i].Add(v)
	}
	for i := len(row); i < len(b.Columns); i++ {
		b.Columns[i].AddBits(Empty, 0)
	}
	b.Rows++
}

// Row returns a row, in the memory of another.
func (b *Block) Row(values []olap.Value, row int) []olap.Value {
	values = values[:0]
	for i := range b.Columns {
		values = append(values, b.Columns[i].Value(row))
	}
	return values
}

// Bytes returns about how much memory the cells take.
func (b *Block) Bytes() int {
	const perCell = 9
	size := perCell * b.Rows * len(b.Columns)
	for i := range b.Columns {
		size += len(b.Columns[i].Texts.Bytes)
	}
	return size
}
