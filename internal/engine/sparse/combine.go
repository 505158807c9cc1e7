package sparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Op is a function of two values, neither of them pending, that depends on nothing else.
type Op struct {
	Func func(a, b scalar.Value) scalar.Value
	// Concurrent says that, unless it is given a text, it gives none and is safe for concurrent use.
	Concurrent bool
	// Logical says that it always gives true or false.
	Logical bool

	// decides, if set, reports whether a value of the i-th operand is sure to leave the other no part in the result.
	decides func(i int, v scalar.Value) bool
	// These, if set, do for a chunk what Func does for each row.
	compute func(out, a, b chunk)
	test    func(out []bool, a, b chunk)
	table   *truthTable
}

// Combine applies an operator to the values of two columns in each cell.
func (s Subspace) Combine(op Op, a, b *Column) *Column {
	if a.IsPending() || b.IsPending() {
		return Pending()
	}
	result := Constant(op.Func(a.Default, b.Default))
	if a.cells != nil || b.cells != nil {
		s = s.Along(unionOf(a.Axes(), b.Axes()))
		result.setRows(s.rowsOf(op, a, b, result.Default), func(cells *Cells) Vector { return s.apply(op, cells, a, b) })
	}
	return result
}

// setRows gives a new constant the values at some cells, if there are any.
func (c *Column) setRows(cells *Cells, values func(*Cells) Vector) {
	if cells.rows > 0 {
		c.cells = cells
		c.values = values(cells)
	}
}

// Apply applies an operator that ignores its second operand.
func (s Subspace) Apply(op Op, a *Column) *Column { return s.Combine(op, a, Constant(scalar.Empty())) }

// rowsOf returns the cells in which an operator may give something other than its default.
// An operand's rows are idle if each gives the default with the other's default, as in
// a product. They then count only where the other has rows too.
func (s Subspace) rowsOf(op Op, a, b *Column, byDefault scalar.Value) *Cells {
	switch {
	case b.cells == nil || a.cells == b.cells:
		return a.cells
	case a.cells == nil:
		return b.cells
	}
	idleA := func() bool { return s.isIdle(op, 0, [2]*Column{a, b}, byDefault) }
	idleB := func() bool { return s.isIdle(op, 1, [2]*Column{a, b}, byDefault) }
	if s.expandedLen(b.cells) < s.expandedLen(a.cells) && idleA() {
		return s.expand(b.cells)
	} else if idleB() {
		return s.expand(a.cells)
	} else if idleA() {
		return s.expand(b.cells)
	}
	return s.union(a.cells, b.cells)
}

// isIdle reports whether an operator gives one result for each row of its i-th operand, with the other's default.
func (s Subspace) isIdle(op Op, i int, operands [2]*Column, want scalar.Value) bool {
	own := operands[i]
	operands[1-i] = Constant(operands[1-i].Default)
	gives := func(v scalar.Value) bool {
		values := [2]scalar.Value{operands[0].Default, operands[1].Default}
		values[i] = v
		return scalar.Identical(op.Func(values[0], values[1]), want)
	}
	switch {
	case op.decides != nil && op.decides(1-i, operands[1-i].Default):
		return true
	case own.IsLogical():
		return (!slices.Contains(own.values.truths, true) || gives(scalar.Bool(true))) &&
			(!slices.Contains(own.values.truths, false) || gives(scalar.Bool(false)))
	}
	for row := range own.cells.rows {
		if row%chunkRows == 0 {
			s.Step(chunkRows)
		}
		if !gives(own.values.At(row)) {
			return false
		}
	}
	return true
}

// apply computes an operator at some cells.
func (s Subspace) apply(op Op, cells *Cells, a, b *Column) Vector {
	s.AdmitRows(cells.rows, 9)
	workers := cores(cells.rows)
	if a.hasText() || b.hasText() || !op.Concurrent {
		workers = 1
		op.compute = nil
		op.test = nil
		op.table = nil
	}
	var out Vector
	if op.Logical {
		out.truths = make([]bool, cells.rows)
	} else {
		out = s.newVector(cells.rows)
	}
	textBytes := 0
	s.eachChunk(cells.rows, workers, func(int) func(lo, hi int) {
		left := s.loader(a, cells)
		right := s.loader(b, cells)
		return func(lo, hi int) {
			if op.table != nil {
				op.table.apply(out.truths[lo:hi], left.loadTruths(lo, hi), right.loadTruths(lo, hi))
				return
			}
			x := left.load(lo, hi)
			y := right.load(lo, hi)
			switch {
			case op.test != nil:
				op.test(out.truths[lo:hi], x, y)
			case op.compute != nil:
				op.compute(chunk{tags: out.tags[lo:hi], bits: out.bits[lo:hi]}, x, y)
			case op.Logical:
				for i := range hi - lo {
					out.truths[lo+i] = op.Func(x.at(i), y.at(i)).Bool()
				}
			default:
				for i := range hi - lo {
					v := op.Func(x.at(i), y.at(i))
					out.Set(lo+i, v)
					if v.Bytes() > 0 {
						textBytes += v.Bytes()
						s.AdmitRows(1, textBytes)
					}
				}
			}
		}
	})
	return out
}

// CombineAll applies a function to the values of any number of columns in each cell. It
// depends on nothing but them, and is called from one goroutine.
func (s Subspace) CombineAll(f func([]scalar.Value) scalar.Value, columns []*Column) *Column {
	if slices.ContainsFunc(columns, (*Column).IsPending) {
		return Pending()
	}
	args := make([]scalar.Value, len(columns))
	var varying []int
	for i, c := range columns {
		args[i] = c.Default
		if c.cells != nil {
			varying = append(varying, i)
		}
	}
	if len(varying) == 0 {
		return Constant(f(args))
	}
	first := varying[0]
	last := varying[len(varying)-1]
	if len(varying) <= 2 {
		return s.Combine(Op{Func: func(a, b scalar.Value) scalar.Value {
			args[first] = a
			args[last] = b
			return f(args)
		}}, columns[first], columns[last])
	}
	result := Constant(f(args))
	cells := columns[first].cells
	for _, i := range varying[1:] {
		if other := columns[i].cells; other != cells {
			cells = s.Along(unionOf(cells.axes, other.axes)).union(cells, other)
		}
	}
	result.setRows(cells, func(cells *Cells) Vector {
		operands := make([]Vector, len(columns))
		for _, i := range varying {
			operands[i] = s.valuesAt(columns[i], cells)
		}
		return s.Tabulate(cells.rows, func(row int) scalar.Value {
			for _, i := range varying {
				args[i] = operands[i].At(row)
			}
			return f(args)
		})
	})
	return result
}

// Tabulate returns the vector of a value for each row.
func (s Subspace) Tabulate(rows int, value func(row int) scalar.Value) Vector {
	s.AdmitRows(rows, 9)
	values := s.newVector(rows)
	textBytes := 0
	for row := range rows {
		s.Step(1)
		v := value(row)
		values.Set(row, v)
		if v.Bytes() > 0 {
			textBytes += v.Bytes()
			s.AdmitRows(1, textBytes)
		}
	}
	return values
}

// Truths returns whether each of a column's values counts as true.
func (s Subspace) Truths(c *Column) *Column {
	if c.values.truths != nil {
		return c
	}
	return s.Apply(Truth(), c)
}

// Where returns a column's values where a condition, a column of truth values, has one of them. Elsewhere it is empty.
func (s Subspace) Where(c, condition *Column, truth bool) *Column {
	switch {
	case c.IsPending() || condition.IsPending():
		return Pending()
	case condition.cells == nil && condition.Default.Bool() == truth || c.cells == nil && c.Default.IsEmpty():
		return c
	case condition.cells == nil:
		return Constant(scalar.Empty())
	}
	op := Op{Concurrent: true, Func: func(v, holds scalar.Value) scalar.Value {
		if holds.Bool() == truth {
			return v
		}
		return scalar.Empty()
	}}
	op.decides = func(i int, v scalar.Value) bool { return i == 0 && v.IsEmpty() || i == 1 && v.Bool() != truth }
	result := Constant(op.Func(c.Default, condition.Default))
	s = s.Along(unionOf(c.Axes(), condition.Axes()))
	result.setRows(s.rowsOf(op, c, condition, result.Default), func(cells *Cells) Vector {
		// Only the tags change, so the bits are shared.
		values := c.values
		if cells != c.cells || c.IsLogical() {
			values = s.gathered(c, cells)
		}
		masked := Vector{tags: make([]scalar.Tag, cells.rows), bits: values.bits, texts: values.texts}
		s.eachChunk(cells.rows, cores(cells.rows), func(int) func(lo, hi int) {
			kept := s.loader(&Column{cells: cells, values: values}, cells)
			holds := s.loader(condition, cells)
			return func(lo, hi int) {
				mask(masked.tags[lo:hi], kept.load(lo, hi).tags, holds.loadTruths(lo, hi), truth)
			}
		})
		return masked
	})
	return result
}

// Coalesce returns the values of a, and those of b where a is empty.
func (s Subspace) Coalesce(a, b *Column) *Column {
	switch {
	case b.cells == nil && b.Default.IsEmpty():
		return a
	case a.cells == nil && a.Default.IsEmpty():
		return b
	}
	return s.Combine(Op{Concurrent: true, compute: coalesce, Func: func(x, y scalar.Value) scalar.Value {
		if x.IsEmpty() {
			return y
		}
		return x
	}}, a, b)
}
