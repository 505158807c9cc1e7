package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// demand says which cells of a block are needed: those that pass each of a chain of tests.
// A nil demand does not say which are, and one with no test asks for all.
// Most operators compute the others too, since that costs less than sparing them. What goes cell by cell does not.
type demand struct {
	outer *demand // nil for the demand of every cell
	// The test is that a column of truth values has one of them.
	condition func() *sparse.Column
	truth     bool
	block     sparse.Subspace // that the condition is of
	space     sparse.Subspace // that the first test of the chain was made in
}

// everyCell returns the demand for all the cells of a block.
func everyCell() *demand { return &demand{} }

func (d *demand) isEveryCell() bool { return d != nil && d.outer == nil }

// where returns the demand for those of a block's needed cells in which a condition has a truth value.
func (b *Block) where(condition func() *sparse.Column, truth bool) *demand {
	if b.demand == nil {
		return nil
	}
	s := b.Subspace
	if b.demand.outer != nil {
		s = b.demand.space
	}
	return &demand{outer: b.demand, condition: condition, truth: truth, block: b.Subspace, space: s}
}

// aroundNeeded returns some cells of the block that include the needed ones, or nil if no test lists any.
func (b *Block) aroundNeeded() (fewest *sparse.Cells) {
	for d := b.demand; d != nil && d.outer != nil; d = d.outer {
		cells := d.condition().Exceptions(d.truth)
		if cells != nil && (fewest == nil || cells.Len() < fewest.Len()) && b.Agrees(d.block, d.condition().Axes()) {
			fewest = cells
		}
	}
	return fewest
}

// needed lists the cells that a demand with some test asks for.
func (b *Block) needed() *sparse.Cells { return b.Inside(b.demand.space.Present(b.demand.marks())) }

// marks returns a column that is empty in the cells which are not needed.
func (d *demand) marks() *sparse.Column {
	marks := sparse.Constant(scalar.Bool(true))
	for ; d.outer != nil; d = d.outer {
		marks = d.space.Where(marks, d.condition(), d.truth)
	}
	return marks
}

// needsFarFewer reports whether the needed cells are a small part of some number, which is itself large.
func (b *Block) needsFarFewer(cells float64) bool {
	const large, fewer = 1 << 14, 16
	if cells < large || b.demand == nil || b.demand.isEveryCell() {
		return false
	}
	marks := b.demand.marks()
	share := float64(marks.Rows()) / float64(b.demand.space.Along(marks.Axes()).Len())
	return marks.Default.IsEmpty() && !marks.IsView() && fewer*share*float64(b.Len()) < cells
}

// Operands computes the values that an operator combines. It gives up if that would
// pair each row of one with each of another, where only a few pairs are needed.
func (b *Block) Operands(nodes ...*Node) []*sparse.Column {
	columns := make([]*sparse.Column, len(nodes))
	for k, n := range nodes {
		y := b.Value(n)
		for _, x := range columns[:k] {
			apart := !slices.ContainsFunc(x.Axes(), func(axis int) bool { return slices.Contains(y.Axes(), axis) })
			if apart && b.needsFarFewer(float64(x.Rows())*float64(y.Rows())) {
				giveUp("few of its cells are needed")
			}
		}
		columns[k] = y
	}
	return columns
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
		needed = b.where(func() *sparse.Column { return condition }, truth)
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
