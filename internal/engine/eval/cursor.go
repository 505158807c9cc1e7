package eval

import (
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Cursor is the place that an iteration over a named set or an alias has reached.
type Cursor struct {
	place Local[place] // used only if an expression asks for it
}

type place struct {
	set      space.Set
	position int
	// While the iteration is a block, the position is that of the tuple which a survey of the block is at.
	block *Block
	first space.Tuple // the context that the block starts in
	index *space.Index
}

// Watch makes iterations move the cursor.
func (c *Cursor) Watch(e *Eval) { c.place.In(e) }

// watched returns the place of a cursor, which may be nil, or nil if no expression asks for it.
func (c *Cursor) watched(e *Eval) *place {
	if c == nil {
		return nil
	}
	return c.place.ifUsed(e)
}

// At returns the tuple being visited and its position, or nil outside an iteration.
func (c *Cursor) At(e *Eval) (space.Tuple, int) {
	e.Volatile()
	at := c.place.In(e)
	switch {
	case at.set.Len() == 0:
		return nil, 0
	case at.block == nil:
		return at.set.Tuple(at.position), at.position
	}
	p := e.surveyed
	if p == nil || p.origin != at.block {
		giveUp("it asks where an iteration is, from inside another")
	}
	e.cursorReads++
	tuple := make(space.Tuple, at.set.Arity())
	for k, h := range at.set.Hierarchies() {
		tuple[k] = p.memberOf(h, at)
	}
	position, found := at.index.Find(tuple)
	if !found {
		giveUp("it asks where an iteration is, in a cell that is no part of that")
	}
	return at.set.Tuple(position), position
}

// memberOf returns the member that an iteration's block has at the survey's position, whatever has moved since.
func (p *positions) memberOf(h *space.Hierarchy, at *place) space.Member {
	m := at.first[h.Index]
	if axis := p.axisOf(h); axis != nil {
		m.Ordinal = axis.Members[0].Lo
	}
	for k, along := range p.hierarchies {
		if along == h {
			m.Ordinal = p.ordinals[k][p.position]
		}
	}
	return m
}
