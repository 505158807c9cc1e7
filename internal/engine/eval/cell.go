package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Cell returns the value of the current cell.
func (e *Eval) Cell() scalar.Value {
	e.reads |= readsContext &^ e.own
	e.RequireNeeded()
	e.Step(1)
	switch measure := e.cur[0]; {
	case e.rules.readsFacts(measure):
		return e.facts.stored(measure)
	case e.tracer != nil:
		return e.tracer.cell(e, func(e *Eval) scalar.Value { return e.byCell.scripted() })
	}
	return e.byCell.scripted()
}

// readsFacts reports whether [rules.rule] is sure to give the current cell, under a measure, to the facts.
func (ru *rules) readsFacts(measure space.Member) bool {
	e := ru.e
	return measure.Kind == space.MeasureTier && e.special == 0 && !ru.ruled[measure.Ordinal] && !e.subset.leftSubset() && e.tracer == nil
}

// reference is a member or a tuple whose cell a formula reads.
type reference struct {
	parts   []*Node
	checked bool // binding has made sure that no hierarchy occurs twice
	// named has the hierarchies whose current member it names. That is where it is already. Moving there
	// would take it out of a subselect, and fail under a multi-select. It only resets finer attributes.
	named   []*space.Hierarchy
	measure space.Member // if it is a stored measure and no more; otherwise null
}

func newReference(n *Node) *reference {
	r := &reference{parts: slices.DeleteFunc(n.Parts(), (*Node).isCurrent), checked: n.Shape != nil}
	for _, part := range n.Parts() {
		if part.isCurrent() && part.Shape[0].HasRelatives() {
			r.named = append(r.named, part.Shape[0])
		}
	}
	if len(r.parts) == 1 && r.named == nil {
		if m, ok := r.parts[0].ConstantMember(); ok && !m.IsNull() && m.Kind == space.MeasureTier {
			r.measure = m
		}
	}
	return r
}

// move goes to the cell, and reports whether there is one.
func (r *reference) move(e *Eval) bool {
	var buffer [4]space.Member
	tuple, ok := e.AppendParts(buffer[:0], r.parts)
	if !ok {
		return false
	} else if !r.checked {
		space.RequireDistinct(tuple.Shape())
	}
	if r.named == nil {
		e.overwrite(tuple)
	} else {
		e.relatives.restate(r.named, tuple)
	}
	return true
}

// byDimension returns references that, one after the other, make the same move while nothing
// is selected. It returns nil unless the parts navigate in several dimensions, each in its own.
func (r *reference) byDimension() (apart []*reference) {
	if !r.checked || r.named != nil {
		return nil
	}
	var dimensions []*space.Dimension
	navigating := 0
	for _, part := range r.parts {
		if len(part.Shape) == 0 || !part.keepsTo(part.Shape[0].Dimension) {
			return nil
		} else if !part.Constant {
			navigating++
		}
		i := slices.Index(dimensions, part.Shape[0].Dimension)
		if i < 0 {
			i = len(apart)
			dimensions = append(dimensions, part.Shape[0].Dimension)
			apart = append(apart, &reference{checked: true})
		}
		apart[i].parts = append(apart[i].parts, part)
	}
	if navigating < 2 {
		return nil
	}
	return apart
}

// keepsTo reports whether an expression is sure to read and give nothing of other dimensions than one.
func (n *Node) keepsTo(d *space.Dimension) bool {
	switch {
	case n == nil || n.Constant && n.Type == Scalar:
		return true
	case n.Shape == nil || n.Type == Set || n.Func == nil && !n.Constant || n.Func != nil && n.Func.Fold != nil:
		return false
	}
	return !slices.ContainsFunc(n.Shape, func(h *space.Hierarchy) bool { return h.Dimension != d }) &&
		!slices.ContainsFunc(n.Args, func(arg *Node) bool { return !arg.keepsTo(d) })
}

// CellAt compiles the value of the cell at a member or a tuple.
func CellAt(n *Node) ScalarExpr {
	r := newReference(n)
	if !r.measure.IsNull() {
		return func(e *Eval) scalar.Value { return e.byCell.measure(r.measure) }
	}
	return func(e *Eval) (v scalar.Value) {
		mark := e.Mark()
		if r.move(e) {
			v = e.Cell()
		}
		e.Restore(mark)
		return v
	}
}

// AppendParts appends the members of some member and tuple expressions, and
// reports whether none of them is null.
func (e *Eval) AppendParts(tuple space.Tuple, parts []*Node) (space.Tuple, bool) {
	for _, part := range parts {
		switch expr := part.Expr.(type) {
		case MemberExpr:
			m := expr(e)
			if m.IsNull() {
				return nil, false
			}
			tuple = append(tuple, m)
		case TupleExpr:
			t := expr(e)
			if t == nil {
				return nil, false
			}
			tuple = append(tuple, t...)
		}
	}
	return tuple, true
}

// measure returns the current cell's value under a stored measure.
func (ce *cellEvaluator) measure(m space.Member) scalar.Value {
	e := ce.e
	if e.rules.readsFacts(m) {
		e.reads |= readsContext &^ (e.own | e.bit(0)&^sharedBit)
		e.RequireNeeded()
		e.Step(1)
		return e.facts.stored(m)
	}
	mark := e.Mark()
	e.Place(m)
	v := e.Cell()
	e.Restore(mark)
	return v
}
