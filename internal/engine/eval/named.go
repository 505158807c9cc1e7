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
	// Computed, if set, is told of the value once that is known.
	Computed func(space.Set)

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
	if n.known && n.Computed != nil {
		n.Computed(n.value)
	}
	return n.value
}

// Known returns the set's tuples, if they have been computed.
func (n *NamedSet) Known() (space.Set, bool) { return n.value, n.known }

// Know gives the set its tuples.
func (n *NamedSet) Know(value space.Set) {
	n.value = value
	n.known = true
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
	n.Know(s)
	e.epoch++
	return stale
}

// Alias is a set that AS names in place. It has the value of its last evaluation.
type Alias struct {
	Node   *Node
	Cursor Cursor

	last Local[evaluation]
}

type evaluation struct {
	value space.Set
	round int // counted from 1
	known bool
}

// Evaluate computes the set where it is written.
func (a *Alias) Evaluate(e *Eval) space.Set {
	misses := e.misses
	was := e.Deepen(callStack + a.Node.stack)
	value := a.Node.Expr.(SetExpr)(e)
	e.Unwind(was)
	*a.last.In(e) = evaluation{value: value, round: e.round + 1, known: e.misses == misses}
	e.epoch++
	e.Volatile()
	return value
}

// Get returns the set where it is named.
func (a *Alias) Get(e *Eval) space.Set {
	e.reads |= readsEpoch
	last := a.last.In(e)
	switch {
	case last.known:
	case last.round == e.round+1:
		e.misses++
	default:
		return a.Evaluate(e)
	}
	return last.value
}
