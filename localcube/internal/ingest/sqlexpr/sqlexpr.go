// Package sqlexpr computes the commonest expressions of SQLite's dialect without SQLite, to the same bit.
//
// It is never the judge of what SQL means. [Compile] refuses what it does not know, and SQLite then runs that
// expression. A single row may be left undecided, and SQLite then computes that row. With the integer column n,
//
//	ABS(n) * 2
//
// gives 6 for -3, and NULL for NULL. The least integer is undecided, and it is SQLite that reports the overflow.
// So is any row that would need a conversion between text and a number.
//
// The caller has SQLite check the syntax, which this package takes on trust.
package sqlexpr

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Operand is the values of a column. SQLite sees a decimal as a real, a boolean as an integer, and a date as text.
type Operand struct {
	vector.Numbers
	Texts vector.Texts
}

// Expression is compiled SQL. One goroutine at a time may use it.
type Expression struct {
	root     node
	operands []Operand

	// The rest is of the current row.
	undecided bool
	texts     [][]byte // what values of the class text point to
	scratch   []byte   // the memory of computed texts
}

// node computes a part of an expression for a row.
type node func(row int) value

// Compile reads an expression over some columns, and reports whether it knows all of it.
func Compile(sql string, columns []source.Column) (*Expression, bool) {
	p := &parser{Expression: &Expression{}, tokens: dialect.SQLite.Tokens(sql), columns: columns}
	p.root = p.expression()
	return p.Expression, !p.refused && p.at == len(p.tokens)
}

// Compute appends a result for each of some rows, and marks those that it leaves undecided. There is an operand for each column.
func (e *Expression) Compute(results *cells.Column, operands []Operand, from, to int, undecided []bool) {
	e.operands = operands
	for row := from; row < to; row++ {
		v := e.root(row)
		if e.undecided {
			undecided[row] = true
			e.undecided = false
		}
		if v.class == cells.Text {
			cells.AddText(results, e.bytes(v))
		} else {
			results.AddBits(v.class, v.bits)
		}
		if len(e.texts) > 0 {
			e.texts = e.texts[:0]
			e.scratch = e.scratch[:0]
		}
	}
}

// value is NULL, an integer, a finite real or a text. The zero value is NULL.
type value struct {
	class cells.Kind
	bits  int64 // the integer, the bits of the real, or an index into the expression's texts
}

func integer(n int64) value   { return value{cells.Integer, n} }
func realOf(f float64) value  { return value{cells.Float, int64(math.Float64bits(f))} }
func (v value) isNull() bool  { return v.class == cells.Empty }
func (v value) isText() bool  { return v.class == cells.Text }
func (v value) isWhole() bool { return v.class == cells.Integer }

func truthOf(b bool) value {
	if b {
		return integer(1)
	}
	return integer(0)
}

// float returns a number as a real.
func (v value) float() float64 {
	if v.isWhole() {
		return float64(v.bits)
	}
	return math.Float64frombits(uint64(v.bits))
}

// text returns a value that lasts for the current row.
func (e *Expression) text(b []byte) value {
	e.texts = append(e.texts, b)
	return value{cells.Text, int64(len(e.texts) - 1)}
}

func (e *Expression) bytes(v value) []byte { return e.texts[v.bits] }

// giveUp leaves the current row undecided. Its result only lets the computation come to an end.
func (e *Expression) giveUp() value {
	e.undecided = true
	return value{}
}

// column reads an operand.
func (e *Expression) column(index int, c source.Column) node {
	switch c.Type {
	case olap.Integer, olap.Boolean:
		return func(row int) value {
			if o := &e.operands[index]; !o.IsNull(row) {
				return integer(o.Ints[row])
			}
			return value{}
		}
	case olap.Decimal:
		power := math.Pow10(int(c.Scale))
		return func(row int) value {
			if o := &e.operands[index]; !o.IsNull(row) {
				return realOf(float64(o.Ints[row]) / power)
			}
			return value{}
		}
	case olap.Float:
		return func(row int) value {
			if o := &e.operands[index]; !o.IsNull(row) {
				return realOf(o.Floats[row])
			}
			return value{}
		}
	case olap.Date:
		return e.dateColumn(index)
	default:
		return func(row int) value {
			if o := &e.operands[index]; !o.IsNull(row) {
				return e.text(o.Texts.At(row))
			}
			return value{}
		}
	}
}

// dateColumn spells a date once for a run of rows that have it.
func (e *Expression) dateColumn(index int) node {
	var last int64
	var spelled []byte
	return func(row int) value {
		o := &e.operands[index]
		if o.IsNull(row) {
			return value{}
		}
		if spelled == nil || o.Ints[row] != last {
			last = o.Ints[row]
			spelled = append(spelled[:0], vector.Value(olap.Date, 0, last).String()...)
		}
		return e.text(spelled)
	}
}
