package eval

import (
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// demand says which cells of a block are needed: those that pass each of a chain of tests.
// An operator computes the others too, since that costs less than sparing them. What goes cell by cell does not.
type demand struct {
	outer *demand // nil for the demand of every cell
	// keep empties a column where the test fails.
	keep  func(*sparse.Column) *sparse.Column
	space sparse.Subspace // that the test was made in
}

// everyCell returns the demand for all the cells of a block.
func everyCell() *demand { return &demand{} }

func (d *demand) isEveryCell() bool { return d != nil && d.outer == nil }

// where returns the demand for those of a block's needed cells in which a condition has a truth value.
func (b *Block) where(condition *sparse.Column, truth bool) *demand {
	if b.demand == nil {
		return nil
	}
	s := b.Subspace
	if b.demand.outer != nil {
		s = b.demand.space
	}
	return &demand{outer: b.demand, space: s, keep: func(c *sparse.Column) *sparse.Column { return s.Where(c, condition, truth) }}
}

// needed lists the cells that a demand with some test asks for.
func (b *Block) needed() *sparse.Cells {
	marks := sparse.Constant(scalar.Bool(true))
	for d := b.demand; d.outer != nil; d = d.outer {
		marks = d.keep(marks)
	}
	return b.Inside(b.demand.space.Present(marks))
}

// When computes a value for the cells in which a condition, a column of truth values, has one of them.
// The result is empty in the others.
func (b *Block) When(condition *sparse.Column, truth bool, value Operator) *sparse.Column {
	return b.Where(b.Guarded(condition, truth, value), condition, truth)
}

// Guarded is When for a caller that takes no notice of the other cells, where the result may be anything.
func (b *Block) Guarded(condition *sparse.Column, truth bool, value Operator) *sparse.Column {
	if condition.IsPending() {
		return condition
	}
	part, all, some := b.Narrowed(condition, truth)
	if !some {
		return sparse.Constant(scalar.Empty())
	}
	needed := b.demand
	if !all {
		needed = b.where(condition, truth)
	}
	mark := b.e.Mark()
	c := value(b.enter(part, needed))
	b.e.Restore(mark)
	return c
}

// Foresee asks for the slices that an expression would need, while the condition that
// guards it is pending. That saves a round. It goes through no set, as that could cost much.
func (b *Block) Foresee(n *Node) {
	e := b.e
	if n.Constant {
		return
	}
	was := e.foreseeing
	e.foreseeing = true
	_, _ = b.enter(b.Subspace, nil).operate(n)
	e.foreseeing = was
}
