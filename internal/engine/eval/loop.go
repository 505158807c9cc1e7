package eval

import (
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Loop evaluates one expression at each tuple of a set.
type Loop struct {
	cursor *Cursor
	node   *Node // nil for the current cell
	value  ScalarExpr

	tries Local[tries]
}

// tries is how a loop's operator has fared since it first gave up.
type tries struct{ succeeded, failed int }

// skips reports whether the next try is to be left out, and then counts it as failed. Where many
// fail, few are made, since the work may be done twice at each level of a recursion.
func (t *tries) skips() bool {
	const patience, share = 4, 8
	if t.failed <= patience || share*t.failed < t.succeeded || bits.OnesCount(uint(t.failed)) == 1 {
		return false
	}
	t.failed++
	return true
}

// LoopOver returns the loop of a value, or with nil of the current cell.
func LoopOver(value *Node) *Loop { return (&Args{Nodes: []*Node{{}, value}}).Loop(0, 1) }

func (l *Loop) watched(e *Eval) bool { return l.cursor.watched(e) != nil }

// Each makes each tuple current in turn, and calls visit with its position.
func (l *Loop) Each(e *Eval, s space.Set, visit func(i int)) {
	e.AdmitSize(s.Len(), 0)
	at := l.cursor.watched(e)
	if at != nil {
		defer func(was place) { *at = was }(*at)
		*at = place{set: s}
	}
	outer := e.enclosing
	var own *enclosing
	if e.isWorthEnclosing(s.Len()) {
		own = &enclosing{tuples: s.Len(), arity: s.Arity(), member: new(s).Member} // a copy, so that s stays off the heap
	}
	mark := e.Mark()
	var buffer [4]space.Member
	for i := range s.Len() {
		if at != nil {
			at.position = i
		}
		own.visit(e, i)
		e.Step(1)
		e.Move(s.AppendTuple(buffer[:0], i)...)
		visit(i)
		e.Restore(mark)
	}
	e.enclosing = outer
}

// wanted says which values a scan visits.
type wanted uint8

const (
	wherePresent wanted = iota
	whereTrue
)

func (w wanted) holds(v scalar.Value) bool {
	if w == whereTrue {
		return v.Bool()
	}
	return v.IsPresent()
}

// Scan calls visit, in order, with each position where the value is not empty. It reports false if the
// round has misses, and then may have skipped any. Over a crossjoin it costs what the facts do, where it can.
func (l *Loop) Scan(e *Eval, s space.Set, visit func(i int, v scalar.Value)) bool {
	return l.scan(e, s, wherePresent, visit)
}

// scan is Scan for the values that are wanted. Where operators cannot compute
// them for a large set, it looks for the tuples that may have one, and tries again with those.
func (l *Loop) scan(e *Eval, s space.Set, wanted wanted, visit func(i int, v scalar.Value)) bool {
	const large = 1024
	e.RequireNeeded()
	misses := e.misses
	prunes := (s.Len() > large || e.Eager) && (s.IsCross() || l.node == nil) && !l.watched(e)
	required := l.node
	if prunes && wanted == whereTrue {
		required = l.node.Requires(e, true)
		prunes = required != nil
	}
	if !prunes {
		l.scanEach(e, s, wanted, visit)
	} else if !l.scanBlocks(e, s, wanted, false, visit) {
		l.scanCandidates(e, s, e.pruner.candidates(s, nil, required, inLoop), wanted, visit)
	}
	return e.misses == misses
}

func (l *Loop) scanCandidates(e *Eval, s space.Set, found *hits, wanted wanted, visit func(i int, v scalar.Value)) {
	if found == nil {
		l.scanEach(e, s, wanted, visit)
		return
	}
	positions := found.positions()
	l.scanEach(e, found.pick(), wanted, func(i int, v scalar.Value) { visit(positions[i], v) })
}

// scanEach is scan where the value is needed at every tuple.
func (l *Loop) scanEach(e *Eval, s space.Set, wanted wanted, visit func(i int, v scalar.Value)) {
	if !s.IsCross() {
		e.AdmitSize(s.Len(), 0)
	}
	if l.scanWide(e, s, wanted, visit) || l.scanBlocks(e, s, wanted, true, visit) {
		return
	}
	l.Each(e, s, func(i int) {
		if v := l.value(e); wanted.holds(v) {
			visit(i, v)
		}
	})
}

func (l *Loop) mayOperate(e *Eval) bool {
	return !e.Exhaustive && e.tracer == nil && (l.node == nil || l.node.Constant || l.node.operator != nil)
}

// scanBlocks is scan by operators. It reports false, having visited nothing, if they cannot do it.
func (l *Loop) scanBlocks(e *Eval, s space.Set, wanted wanted, needed bool, visit func(i int, v scalar.Value)) bool {
	if s.Len() < e.fewestCells() || !l.mayOperate(e) {
		return false
	}
	record := l.tries.ifUsed(e)
	if needed && record != nil && record.skips() {
		return false
	}
	misses := e.misses
	all := l.blocks(e, s, wanted, needed)
	switch {
	case all != nil && record != nil:
		record.succeeded++
	case all == nil && e.misses == misses && needed:
		l.tries.In(e).failed++
	}
	if all != nil {
		all.scan(e, s, visit)
	}
	return all != nil || e.misses != misses
}

// Filter returns the tuples whose value counts as true. It returns none if the round has misses.
func (l *Loop) Filter(e *Eval, s space.Set) space.Set { return l.keep(e, s, whereTrue) }

func (l *Loop) keep(e *Eval, s space.Set, wanted wanted) space.Set {
	var kept paged.List[int]
	complete := l.scan(e, s, wanted, func(i int, _ scalar.Value) { kept.Append(i) })
	if !complete {
		return space.EmptySet(s.Hierarchies())
	} else if kept.Len() == s.Len() {
		return s
	}
	return s.Pick(e, kept.Pages()...)
}

// Values returns the value at each tuple. It reports false if the round has misses.
func (l *Loop) Values(e *Eval, s space.Set) ([]scalar.Value, bool) {
	e.AdmitSize(s.Len(), 2)
	var values []scalar.Value
	var texts int64
	ok := l.Scan(e, s, func(i int, v scalar.Value) {
		if v.Bytes() > 0 {
			texts += int64(v.Bytes())
			e.Reserve(texts)
		}
		if values == nil {
			values = make([]scalar.Value, s.Len())
		}
		values[i] = v
	})
	if ok && values == nil {
		values = make([]scalar.Value, s.Len())
	}
	return values, ok
}

// Fold combines the values that are not empty.
func (l *Loop) Fold(e *Eval, s space.Set, combine func(a, b scalar.Value) scalar.Value) scalar.Value {
	total := scalar.Empty()
	if !l.Present(e, s, func(v scalar.Value) { total = combine(total, v) }) {
		return scalar.Pending()
	}
	return total
}

// Present is Scan for a visit that needs no positions.
func (l *Loop) Present(e *Eval, s space.Set, visit func(scalar.Value)) bool {
	return l.Scan(e, s, func(_ int, v scalar.Value) { visit(v) })
}
