package eval

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// Valued returns the tuples of s where the current cell is not empty.
func (e *Eval) Valued(s space.Set) space.Set {
	if e.pruner.overCell == nil {
		e.pruner.overCell = LoopOver(nil)
	}
	return e.pruner.overCell.keep(e, s, wherePresent)
}

// NonEmpty returns the tuples of s where the cell has a value at some tuple of against.
func (e *Eval) NonEmpty(s, against space.Set) space.Set {
	e.RequireNeeded()
	misses := e.misses
	if against.Len() == 1 && !slices.ContainsFunc(s.Hierarchies(), func(h *space.Hierarchy) bool {
		return slices.ContainsFunc(against.Hierarchies(), func(g *space.Hierarchy) bool { return g.Dimension == h.Dimension })
	}) && !e.Exhaustive {
		defer e.Restore(e.Mark())
		e.Move(against.Tuple(0)...)
		return e.Valued(s)
	}
	var kept paged.List[int]
	some := &Loop{node: &Node{Type: Scalar, call: &Args{}, operator: func(b *Block) *sparse.Column { return b.someAt(against) }}}
	if some.scanBlocks(e, s, wherePresent, false, func(i int, _ scalar.Value) { kept.Append(i) }) {
		return s.Pick(e, kept.Pages()...)
	}
	if shared := slices.ContainsFunc(s.Hierarchies(), against.Has); !shared {
		s = e.pruner.candidates(s, []space.Set{against}, nil, inLoop).of(s)
	}
	var tuple space.Tuple
	loop := Loop{}
	loop.Each(e, s, func(i int) {
		mark := e.Mark()
		for j := range against.Len() {
			tuple = against.AppendTuple(tuple[:0], j)
			e.Move(tuple...)
			v := e.Cell()
			e.Restore(mark)
			if v.IsPresent() {
				kept.Append(i)
				return
			}
		}
	})
	if e.misses != misses {
		return space.EmptySet(s.Hierarchies())
	}
	return s.Pick(e, kept.Pages()...)
}

// someAt returns a column that is empty where the cell is at every tuple of a set.
func (b *Block) someAt(s space.Set) *sparse.Column {
	cell := func(b *Block) *sparse.Column { return b.Value(nil) }
	if s.Len() == 1 {
		return b.At(func(e *Eval) bool {
			e.Move(s.Tuple(0)...)
			return true
		}, cell)
	} else if it, ok := b.iterateOver(func(*Eval) space.Set { return s }); ok {
		return it.Fold(cell, sparse.Count)
	}
	return sparse.Pending()
}

// PresenceAt returns the sieve that keeps the tuples which have a value at some tuple of another set.
//
// That set is computed where the iteration starts. If it differs from cell to cell, as the earlier months do, it
// is computed where the iteration leads instead, which gives the same unless it reads what the iteration moves.
func (b *Block) PresenceAt(against *Node) Sieve {
	set := against.Expr.(SetExpr)
	var last space.Set
	var varies bool
	var longest int
	_, read := watch(b.e, func(e *Eval) bool {
		b.survey(func(p *positions) {
			varies = len(p.hierarchies) > 0
			p.each(func(int) {
				last = set(e)
				longest = max(longest, last.Len())
			})
		})
		return true
	})
	value := func(inner *Block, heeded *sparse.Cells) *sparse.Column {
		cell := func(b *Block) *sparse.Column { return b.Value(nil) }
		switch {
		case !varies:
			return inner.someAt(last)
		case longest <= 1:
			return inner.At(func(e *Eval) bool { return e.selections.selectAll(set(e)) }, cell)
		}
		if it, ok := inner.IterateWhole(against); ok {
			return it.foldAt(cell, sparse.Count, cmp.Or(heeded, inner.aroundNeeded()))
		}
		return sparse.Pending()
	}
	lifted := b.e.lifted
	return func(s Sifting) (keep, unsure *sparse.Column) {
		if varies && (read&readsEpoch != 0 || s.e.lifted != lifted || s.destination.disturbs(s.e, read)) {
			giveUp("its second set depends on what the first one moves")
		}
		return s.Test(func(inner *Block) *sparse.Column { return inner.Apply(sparse.Test(false), value(inner, s.heeded)) })
	}
}
