package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Cell returns the value of the current cell.
func (e *Eval) Cell() scalar.Value {
	e.reads |= readsContext &^ e.own
	e.Step(1)
	switch measure := e.cur[0]; {
	case e.readsFacts() && measure.Kind == space.MeasureTier:
		return e.stored(measure)
	case e.tracer != nil:
		return e.tracer.cell(e, (*Eval).scripted)
	}
	return e.scripted()
}

// readsFacts reports whether [Eval.rule] is sure to give the current cell, under any stored measure, to the facts.
func (e *Eval) readsFacts() bool { return e.plain && e.special == 0 && !e.leftSubset() }

// CellAt compiles the value of the cell at a member or a tuple.
func CellAt(reference *Node) ScalarExpr {
	// A current member is where it is already. Moving there would take it out of
	// a subselect, and fail under a multi-select. It only resets finer attributes.
	var named []*space.Hierarchy
	for _, part := range reference.Parts() {
		if part.isCurrent() && part.Shape[0].HasRelatives() {
			named = append(named, part.Shape[0])
		}
	}
	parts := slices.DeleteFunc(reference.Parts(), (*Node).isCurrent)
	if len(parts) == 1 && named == nil {
		if m, ok := parts[0].ConstantMember(); ok && !m.IsNull() && m.Kind == space.MeasureTier {
			return func(e *Eval) scalar.Value { return e.measure(m) }
		}
	}
	checked := reference.Shape != nil
	return func(e *Eval) scalar.Value {
		var buffer [4]space.Member
		tuple, ok := e.AppendParts(buffer[:0], parts)
		if !ok {
			return scalar.Empty()
		} else if !checked {
			space.RequireDistinct(tuple.Shape())
		}
		mark := e.Mark()
		if named == nil {
			e.overwrite(tuple)
		} else {
			e.restate(named, tuple)
		}
		v := e.Cell()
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
func (e *Eval) measure(m space.Member) scalar.Value {
	if e.readsFacts() {
		e.reads |= readsContext &^ (e.own | e.bit(0)&^sharedBit)
		e.Step(1)
		return e.stored(m)
	}
	mark := e.Mark()
	e.Place(m)
	v := e.Cell()
	e.Restore(mark)
	return v
}
