package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// A sweep computes a value along a run of members without moving to each. It
// serves operators over cell references: each reference is read from a slice's
// rows into a column, and the operators then run down the columns.
type sweep struct {
	value   ScalarExpr // reads the columns at position; nil if the value is the only reference
	columns []*column

	position int
	busy     bool // a formula that reads itself has come back to it
}

// column is a reference's value at some members of the run.
type column struct {
	node   *Node // nil for the current cell
	parts  []*Node
	values []scalar.Value
}

// newSweep returns the sweep of a value, or with nil of the current cell. It
// returns nil if the value has other things in it than operators and references.
func newSweep(e *Eval, n *Node) *sweep {
	s := &sweep{}
	if n == nil {
		s.columns = []*column{{}}
		return s
	}
	rewritten := s.rewrite(e, n)
	if rewritten == nil {
		return nil
	} else if n.Reference() == nil {
		s.value = rewritten.Expr.(ScalarExpr)
	}
	return s
}

// rewrite compiles n again with columns in place of its references, or returns nil.
func (s *sweep) rewrite(e *Eval, n *Node) *Node {
	const mostColumns = 64
	switch {
	case n.Constant && n.Type == Scalar || n.Type == Flag:
		return n
	case n.Reference() != nil && n.Reference().Shape != nil && len(s.columns) < mostColumns:
		// A current member changes nothing, unless naming it resets other attributes.
		c := &column{node: n, parts: slices.DeleteFunc(n.Reference().Parts(), func(part *Node) bool {
			return part.isCurrent() && !part.Shape[0].HasRelatives()
		})}
		s.columns = append(s.columns, c)
		return &Node{Type: Scalar, Expr: ScalarExpr(func(*Eval) scalar.Value { return c.values[s.position] })}
	case n.Type != Scalar || n.Func == nil || !n.Func.isPure():
		return nil
	}
	args := make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		if arg == nil {
			continue
		} else if args[i] = s.rewrite(e, arg); args[i] == nil {
			return nil
		}
	}
	return &Node{Type: Scalar, Expr: n.Func.Compile(&Args{Eval: e, Nodes: args, Span: n.Span})}
}

// isPure reports whether a function of values depends on nothing but them.
func (f *Func) isPure() bool {
	return f.Pure || f.Syntax == Infix || f.Syntax == Prefix || f.Syntax == Postfix || f.Empty.kind == whenAll || f.Empty.kind == whenAny
}

// standsApart reports whether a member expression is sure not to read or move a dimension.
func standsApart(n *Node, d *space.Dimension) bool {
	switch {
	case n == nil || n.Constant && n.Type == Scalar:
		return true
	case n.Shape == nil || n.Type == Set || n.Func == nil && !n.Constant || n.Func != nil && n.Func.Fold != nil:
		return false
	}
	return !slices.ContainsFunc(n.Shape, func(h *space.Hierarchy) bool { return h.Dimension == d }) &&
		!slices.ContainsFunc(n.Args, func(arg *Node) bool { return !standsApart(arg, d) })
}

// scan calls visit with each value along a run that is wanted, unless the
// round has misses. The run's first member is current. It reports false, having
// visited nothing, if the cells need to be computed one by one.
func (s *sweep) scan(e *Eval, t *space.Tier, r olap.Range, wanted func(scalar.Value) bool, visit func(i int, v scalar.Value)) bool {
	const chunk = 2048 // members whose columns fit the processor's cache
	if s == nil || s.busy {
		return false
	}
	if s.value == nil {
		return s.read(e, s.columns[0], t, r, func(i int, v scalar.Value) {
			if wanted(v) {
				visit(i, v)
			}
		})
	}
	misses := e.misses
	sparse := s.skipsEmpty(e, wanted)
	compute := func(i int) {
		if v := s.value(e); wanted(v) {
			visit(i, v)
		}
	}
	if sparse && len(s.columns) == 1 {
		c := s.columns[0]
		return s.read(e, c, t, r, func(i int, v scalar.Value) {
			c.values[0] = v
			compute(i)
		})
	}
	for lo := r.Lo; lo < r.Hi; lo += chunk {
		part := olap.Range{Lo: lo, Hi: min(r.Hi, lo+chunk)}
		var filled [chunk]bool
		for _, c := range s.columns {
			c.values = slices.Grow(c.values[:0], part.Len())[:part.Len()]
			clear(c.values)
			// What allows a read is the same for every chunk, so only the first can refuse.
			if !s.read(e, c, t, part, func(i int, v scalar.Value) {
				c.values[i] = v
				filled[i] = true
			}) {
				return false
			}
		}
		e.Step(part.Len())
		for s.position = 0; s.position < part.Len() && e.misses == misses; s.position++ {
			if filled[s.position] || !sparse {
				e.Check()
				compute(int(lo-r.Lo) + s.position)
			}
		}
	}
	return true
}

// skipsEmpty reports whether the value is unwanted where all references are
// empty. It leaves each column with one value, which is current.
func (s *sweep) skipsEmpty(e *Eval, wanted func(scalar.Value) bool) (skips bool) {
	s.position = 0
	for _, c := range s.columns {
		c.values = append(c.values[:0], scalar.Empty())
	}
	_ = fault.Try(func() { skips = !wanted(s.value(e)) }) // a failure is met again, if there is such a member
	return skips
}

// read is scan for one reference.
func (s *sweep) read(e *Eval, c *column, t *space.Tier, r olap.Range, visit func(i int, v scalar.Value)) bool {
	s.busy = true
	defer func() { s.busy = false }()
	return c.readSlice(e, t, r, visit) || c.readOnce(e, t, r, visit)
}

// readOnce serves a reference that turns out to be the same all along the run, such as a total.
func (c *column) readOnce(e *Eval, t *space.Tier, r olap.Range, visit func(i int, v scalar.Value)) bool {
	if c.node == nil {
		return false
	}
	v, read := watch(e, c.node.Expr.(ScalarExpr))
	if read&(e.bit(t.Hierarchy.Index)|readsVolatile) != 0 {
		return false
	}
	e.Step(r.Len())
	for i := 0; i < r.Len() && v.IsPresent(); i++ {
		e.Check()
		visit(i, v)
	}
	return true
}

// readSlice serves a stored measure, or a formula that can be swept in turn.
func (c *column) readSlice(e *Eval, t *space.Tier, r olap.Range, visit func(i int, v scalar.Value)) bool {
	if slices.ContainsFunc(c.parts, func(part *Node) bool { return part.isCurrent() || !standsApart(part, t.Hierarchy.Dimension) }) {
		return false
	}
	var buffer [4]space.Member
	tuple, ok := e.AppendParts(buffer[:0], c.parts)
	if !ok {
		return true
	}
	frame := e.frame
	mark := e.Mark()
	defer func() {
		e.Restore(mark)
		e.frame = frame
	}()
	e.overwrite(tuple)
	if e.special > 0 || e.leftSubset() {
		return false
	}
	switch measure, rule := e.cur[0], e.rule(e.assignments(), anywhere); {
	case rule.kind == byFormula:
		f := rule.formula.bound()
		if f.loop == nil {
			f.loop = LoopOver(f.Body)
		}
		e.reads |= e.bit(0) &^ e.own
		e.enter(f)
		e.Deepen(loopStack)
		return f.loop.sweeping(e).scan(e, t, r, scalar.Value.IsPresent, visit)
	case rule.kind != byFacts || measure.Measure().OverTime != olap.Additive:
		return false
	default:
		v := e.view(measure.Measure(), nil)
		along := slices.Index(v.tiers, t)
		if along < 0 || !v.locate(e) {
			return false
		}
		e.reads |= readsContext &^ e.own
		e.Step(r.Len())
		if !v.table.Scan(measure.MeasureID(), v.ordinals, along, r, visit) {
			e.misses++
		}
		return true
	}
}

func (l *Loop) sweeping(e *Eval) *sweep {
	if !l.examined {
		l.sweep = newSweep(e, l.node)
		l.examined = true
	}
	return l.sweep
}

// Sweeps reports whether the loop is likely to pass over s in one sweep.
func (l *Loop) Sweeps(e *Eval, s space.Set) bool {
	t, r := l.runOf(e, s)
	return t != nil && r.Len() == s.Len()
}

// runOf returns the run that s goes through again and again, with its other
// members standing still. The tier is nil if there is none to sweep.
func (l *Loop) runOf(e *Eval, s space.Set) (*space.Tier, olap.Range) {
	const few = 8
	if s.IsCross() {
		for _, s = range slices.Backward(s.Factors()) {
			if s.Len() > 1 {
				break
			}
		}
	}
	t, r, ok := s.AsRun()
	if !ok || t.Stored == nil || r.Len() < few || !e.plain || e.space.tied || e.Exhaustive || l.watched() || l.sweeping(e) == nil {
		return nil, r
	}
	return t, r
}

// swept is scan by sweeps. If it reports false, it has visited the positions before from.
func (l *Loop) swept(e *Eval, s space.Set, wanted func(scalar.Value) bool, visit func(i int, v scalar.Value)) (from int, ok bool) {
	t, r := l.runOf(e, s)
	if t == nil {
		return 0, false
	}
	e.AdmitSize(s.Len(), 0)
	first := 0
	mark := e.Mark()
	shifted := func(i int, v scalar.Value) {
		visit(first+i, v)
		from = first + i + 1
	}
	// A column may fail at a member where a condition would have passed it over.
	err := e.Try(func() {
		var buffer [4]space.Member
		for ok = true; ok && first < s.Len(); first += r.Len() {
			e.Move(s.AppendTuple(buffer[:0], first)...)
			ok = l.sweep.scan(e, t, r, wanted, shifted)
			e.Restore(mark)
		}
	})
	return from, ok && err == nil
}
