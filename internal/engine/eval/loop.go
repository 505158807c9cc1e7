package eval

import (
	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Cursor is the place that an iteration over a named set or an alias has reached.
type Cursor struct {
	Watched bool // an expression asks for it

	set      space.Set
	position int
}

// At returns the tuple being visited and its position, or nil outside an iteration.
func (c *Cursor) At(e *Eval) (space.Tuple, int) {
	e.Volatile()
	if c.set.Len() == 0 {
		return nil, 0
	}
	return c.set.Tuple(c.position), c.position
}

// Loop evaluates one expression at each tuple of a set.
type Loop struct {
	cursor *Cursor
	node   *Node // nil for the current cell
	value  ScalarExpr

	sweep    *sweep // nil if the value allows none
	examined bool   // sweep is set
	running  running
	kept     paged.List[int] // scratch
}

// LoopOver returns the loop of a value, or with nil of the current cell.
func LoopOver(value *Node) *Loop { return (&Args{Nodes: []*Node{{}, value}}).Loop(0, 1) }

func (l *Loop) watched() bool { return l.cursor != nil && l.cursor.Watched }

// Each makes each tuple current in turn, and calls visit with its position. It
// may stop early in a round that has misses.
func (l *Loop) Each(e *Eval, s space.Set, visit func(i int)) {
	const sample, large = 32, 1024
	e.AdmitSize(s.Len(), 0)
	watched := l.watched()
	if watched {
		defer func(was Cursor) { *l.cursor = was }(*l.cursor)
		l.cursor.set = s
	}
	mark := e.Mark()
	misses := e.misses
	missing := !e.Exhaustive && s.Len() > large
	var buffer [4]space.Member
	for i := range s.Len() {
		if watched {
			l.cursor.position = i
		}
		e.Step(1)
		e.Move(s.AppendTuple(buffer[:0], i)...)
		visit(i)
		e.Restore(mark)
		if missing {
			missing = e.misses != misses
			misses = e.misses
			if missing && i == sample && e.extrapolate(s) {
				return
			}
		}
	}
}

// extrapolate assumes that what the first members of a run need, the others need too.
func (e *Eval) extrapolate(s space.Set) bool {
	t, r, ok := s.AsRun()
	if !ok || t.Stored == nil {
		return false
	}
	for _, other := range t.Hierarchy.Tiers {
		related := olap.Set{r}
		if other.Depth < t.Depth {
			related = e.Cube.Schema.Ancestors(t.StoredID, related, other.StoredID)
		} else {
			related = e.Cube.Schema.Descendants(t.StoredID, related, other.StoredID)
		}
		if len(related) > 0 {
			e.Store.Widen(other.StoredID, olap.Range{Lo: related[0].Lo, Hi: related[len(related)-1].Hi})
		}
	}
	return true
}

// Scan calls visit, in order, with each position where the value is not empty.
// It reports false if the round has misses, and then may have skipped any.
func (l *Loop) Scan(e *Eval, s space.Set, visit func(i int, v scalar.Value)) bool {
	return l.scan(e, s, scalar.Value.IsPresent, visit)
}

// scan is Scan for the values that are wanted, none of which is empty.
func (l *Loop) scan(e *Eval, s space.Set, wanted func(scalar.Value) bool, visit func(i int, v scalar.Value)) bool {
	misses := e.misses
	if from, ok := l.swept(e, s, wanted, visit); !ok {
		l.Each(e, s, func(i int) {
			if v := l.value(e); wanted(v) && i >= from {
				visit(i, v)
			}
		})
	}
	return e.misses == misses
}

// Keep returns the tuples whose value is wanted, which an empty one must not be.
// It returns none if the round has misses.
func (l *Loop) Keep(e *Eval, s space.Set, wanted func(scalar.Value) bool) space.Set {
	kept := l.kept
	kept.Reset()
	l.kept = paged.List[int]{} // a formula that reads itself comes back to this loop
	complete := l.scan(e, s, wanted, func(i int, _ scalar.Value) { kept.Append(i) })
	l.kept = kept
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
	if !e.Exhaustive && e.tracer == nil && !l.watched() && l.running.serves(s) {
		return l.running.fold(e, l, s, combine)
	}
	total := scalar.Empty()
	if !l.Present(e, s, func(v scalar.Value) { total = combine(total, v) }) {
		return scalar.Pending()
	}
	return total
}

// Present calls visit with each value that is not empty. It reports false if the
// round has misses. Over a crossjoin it costs what the facts do, where it can.
func (l *Loop) Present(e *Eval, s space.Set, visit func(scalar.Value)) bool {
	const large = 1024
	misses := e.misses
	if s.IsCross() && s.Len() > large {
		s = l.Candidates(e, s)
	}
	return l.Scan(e, s, func(_ int, v scalar.Value) { visit(v) }) && e.misses == misses
}

// Candidates returns s without tuples where the value is sure to be empty, as
// far as finding them pays.
func (l *Loop) Candidates(e *Eval, s space.Set) space.Set {
	if l.watched() || l.Sweeps(e, s) {
		return s
	}
	return e.candidates(s, nil, l.node, false)
}
