package eval

import (
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// NamedSet is a set that is computed once for a statement, at the slicer.
type NamedSet struct {
	Name   string
	Node   *Node
	Static bool // it ignores the slicer and the subselects
	Cursor Cursor

	value     space.Set
	known     bool
	round     int // the round in which value is provisional, counted from 1
	computing bool
	read      bool
}

// Get returns the set's tuples.
func (n *NamedSet) Get(e *Eval) space.Set {
	switch {
	case n.known:
		return n.value
	case n.round == e.round+1:
		e.misses++
		return n.value
	case n.computing:
		e.Volatile()
		fault.Raise("the set %s depends on itself", n.Name)
	}
	n.computing = true
	defer func() { n.computing = false }()
	space := e.space
	misses := e.misses
	if n.Static {
		space = e.initial
	}
	e.within(space, func() {
		e.tracer = nil
		e.Deepen(formulaStack + n.Node.stack)
		n.value = n.Node.Expr.(SetExpr)(e)
	})
	n.known = e.misses == misses
	n.round = e.round + 1
	return n.value
}

// Axis returns the tuples of one of the query's axes, for a formula.
func (e *Eval) Axis(i int) space.Set {
	if i < 0 || i >= len(e.Axes) {
		fault.Raise("the query has no axis %d", i)
	}
	e.reads |= readsEpoch
	e.Axes[i].read = true
	return e.Axes[i].Get(e)
}

// Narrow replaces the tuples of an axis, and reports whether a formula has read the old ones.
func (e *Eval) Narrow(axis int, s space.Set) (stale bool) {
	n := e.Axes[axis]
	stale = n.read && n.value.Len() != s.Len()
	n.value = s
	n.known = true
	e.epoch++
	return stale
}

// Alias is a set that AS names in place. It has the value of its last evaluation.
type Alias struct {
	Node   *Node
	Cursor Cursor

	value space.Set
	round int // in which it was last evaluated, counted from 1
	known bool
}

// Evaluate computes the set where it is written.
func (a *Alias) Evaluate(e *Eval) space.Set {
	misses := e.misses
	was := e.Deepen(callStack + a.Node.stack)
	a.value = a.Node.Expr.(SetExpr)(e)
	e.Unwind(was)
	a.round = e.round + 1
	a.known = e.misses == misses
	e.epoch++
	e.Volatile()
	return a.value
}

// Get returns the set where it is named.
func (a *Alias) Get(e *Eval) space.Set {
	e.reads |= readsEpoch
	switch {
	case a.known:
	case a.round == e.round+1:
		e.misses++
	default:
		return a.Evaluate(e)
	}
	return a.value
}
