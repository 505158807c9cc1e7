package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// What has no operator is computed cell by cell, but only along the axes that it turns out to read.
// In a block of months and products, [Time].CurrentMember.Name is first computed for one cell.
// That reads [Time], so it is computed again for each month. That reads nothing more, and so
// the names are a column with the one axis of months.
//
// Navigation goes the same way. So the rules for roles, saved subsets and selected periods
// are the cell evaluator's alone, and hold for blocks without being written twice.

// positions is the cells of some of a block's axes.
type positions struct {
	*Block
	along       sparse.Subspace
	cells       *sparse.Cells
	hierarchies []*space.Hierarchy
	ordinals    [][]uint32
	position    int        // the one being visited
	others      uint64     // the bits of the block's other axes
	enclosing   *enclosing // or nil
}

func (b *Block) positionsOf(along sparse.Subspace, cells *sparse.Cells) *positions {
	p := &positions{Block: b, along: along, cells: cells}
	for _, axis := range b.Axes {
		h := b.hierarchy(axis.ID)
		if along.Index(axis.ID) < 0 {
			p.others |= b.e.bit(h.Index)
			continue
		}
		p.hierarchies = append(p.hierarchies, h)
		p.ordinals = append(p.ordinals, cells.Ordinals(axis.ID))
	}
	if b.e.isWorthEnclosing(cells.Len()) {
		var tiers []*space.Tier
		for _, h := range p.hierarchies {
			tiers = append(tiers, b.e.cur[h.Index].Tier)
		}
		p.enclosing = &enclosing{tuples: cells.Len(), arity: len(tiers), member: func(position, k int) space.Member {
			return space.Member{Tier: tiers[k], Ordinal: p.ordinals[k][position]}
		}}
	}
	return p
}

// visit does some work with a position current. It reports false if any work so far has read another axis.
func (p *positions) visit(position int, work func()) bool {
	e := p.e
	frame := e.frame
	mark := e.Mark()
	for k, h := range p.hierarchies {
		p.place(h, p.ordinals[k][position])
	}
	p.position = position
	e.surveyed = p
	p.enclosing.visit(e, position)
	volatile := e.volatile
	cursorReads := e.cursorReads
	e.Step(1)
	work()
	e.Restore(mark)
	frame.shifting = e.shifting
	e.frame = frame
	if e.volatile-volatile != e.cursorReads-cursorReads {
		giveUp("it depends on the order in which cells are computed")
	} else if e.cursorReads != cursorReads {
		e.reads |= readsContext
	}
	return e.reads&p.others == 0
}

// each visits all the positions, unless the work reads another axis.
func (p *positions) each(work func(position int)) bool {
	position := 0
	at := func() { work(position) }
	for ; position < p.cells.Len(); position++ {
		if !p.visit(position, at) {
			return false
		}
	}
	return true
}

// survey calls try with the positions of more and more axes, until what it does there reads no others.
// Unless every cell is needed, the work may not read cells.
func (b *Block) survey(try func(*positions)) {
	const mostGuesses = 1 << 20
	e := b.e
	guessing := e.guessing
	e.guessing = !b.demand.isEveryCell()
	var axes []int
	for {
		along := b.Along(axes)
		if e.guessing && len(axes) > 1 && (along.Len() > mostGuesses || b.needsFarFewer(float64(along.Len()))) {
			e.RequireNeeded()
		}
		p := b.positionsOf(along, along.All())
		_, read := watch(e, func(*Eval) bool {
			try(p)
			return true
		})
		if read&p.others == 0 {
			e.guessing = guessing
			return
		}
		for _, axis := range b.Axes {
			if read&e.bit(b.hierarchy(axis.ID).Index) != 0 && !slices.Contains(axes, axis.ID) {
				axes = append(axes, axis.ID)
			}
		}
	}
}

// tabulate computes a value cell by cell.
func (b *Block) tabulate(value ScalarExpr) (c *sparse.Column) {
	e := b.e
	misses := e.misses
	table := func(p *positions) {
		var v scalar.Value
		compute := func() { v = value(e) }
		complete := true
		c = sparse.New(p.cells, b.Tabulate(p.cells.Len(), func(position int) scalar.Value {
			complete = complete && p.visit(position, compute)
			return v
		}))
	}
	guess := func() *sparse.Column {
		b.survey(table)
		return c
	}
	if b.demand == nil || b.demand.isEveryCell() {
		b.survey(table)
	} else if _, failure := b.attempt(guess); failure != nil {
		e.partial++
		table(b.positionsOf(b.Subspace, b.needed()))
	}
	if e.misses != misses {
		return sparse.Pending()
	}
	return c
}

// Same returns a result that must be the same for all the cells of a block.
func Same[T any](b *Block, compute func(*Eval) T) (result T) {
	b.survey(func(p *positions) {
		if len(p.hierarchies) > 0 {
			giveUp("an argument differs from cell to cell")
		}
		p.each(func(int) { result = compute(b.e) })
	})
	return result
}

// cutBy returns some members of one axis that have to be set apart before a
// result is the same for all the cells of a block. If it is the same, there are none.
func cutBy[T comparable](b *Block, compute func() T) (first T, cut sparse.Axis) {
	b.survey(func(p *positions) {
		var alike []uint32
		differs := false
		p.each(func(position int) {
			result := compute()
			if position == 0 {
				first = result
			}
			differs = differs || result != first
			if result == first && len(p.ordinals) == 1 {
				alike = append(alike, p.ordinals[0][position])
			}
		})
		switch {
		case !differs:
			cut = sparse.Axis{}
		case len(p.ordinals) == 1:
			cut = sparse.Axis{ID: p.along.Axes[0].ID, Members: space.Ordinals(b.e, alike)}
		default:
			cut = p.along.Half()
		}
	})
	return first, cut
}
