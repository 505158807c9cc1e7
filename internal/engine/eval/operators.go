package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// hasSigns reports whether a measure goes by a hierarchy's unary operators. Only sums do.
func (ru *rules) hasSigns(def *olap.Measure, h *space.Hierarchy) bool {
	return def.Aggregator == olap.Sum && ru.e.facts.reached(def.Group, h.Tiers[0]) != nil
}

// isSigned reports whether unary operators decide the current measure at a current member.
func (ru *rules) isSigned(m space.Member) bool {
	e := ru.e
	h := m.Hierarchy
	def := e.cur[0].Measure()
	if !slices.Contains(ru.operated, h) || !ru.hasSigns(def, h) {
		return false
	}
	e.reads |= e.bit(h.Index) &^ e.own
	switch {
	case m.Kind == space.SelectionTier:
		return true
	case !m.HasOperatorsBelow("-~*/"):
		return false
	}
	// The last value of a sum is not the sum of the last values, so it matters whether a filter leaves any sign.
	return !isSparse(def.OverTime) || ru.hasFactors(m) || ru.signShows(m)
}

// hasFactors reports whether a member that multiplies or divides lies below a
// current one, under a parent that the query's filters leave.
func (ru *rules) hasFactors(m space.Member) bool {
	e := ru.e
	if m.Kind == space.SelectionTier {
		m = m.Hierarchy.Top()
	}
	switch {
	case !m.HasOperatorsBelow("*/"):
		return false
	case e.subselected().Everything() || m.Stored != nil && m.Stored.Omissions.Unreckoned.Has(m.Ordinal):
		return true
	}
	isFactor := func(child space.Member) bool { return child.Operator() == '*' || child.Operator() == '/' }
	return !m.Below().Find(e, isFactor).IsNull() || !e.Existing(m.Below()).Find(e, ru.hasFactors).IsNull()
}

// signShows reports whether the query's filters leave any member below m whose operator is not +.
func (ru *rules) signShows(m space.Member) bool {
	e := ru.e
	return e.subselected().Everything() || !e.Existing(m.Below()).Find(e, func(child space.Member) bool {
		return child.Operator() != '+' || child.HasOperatorsBelow("-~") && ru.signShows(child)
	}).IsNull()
}

// operate computes the current cell at a signed member. Only the first so many assignments count for its parts.
func (ce *cellEvaluator) operate(m space.Member, limit int) scalar.Value {
	e := ce.e
	e.subset.requireInSubset()
	part := func(e *Eval) scalar.Value { return ce.partBy(limit) }
	if m.Kind == space.SelectionTier {
		return ce.expand(m, part)
	}
	if m.Stored != nil && m.Stored.Omissions.Unreckoned.Has(m.Ordinal) {
		fault.Missing("%s is a product or a ratio of its children, and %s one of them", e.Reader.UniqueName(m), leavesOut(m.Hierarchy))
	}
	defer e.Unwind(e.Deepen(loopStack))
	e.tracer.rule(e, space.Member{}, func() string { return "its children, by their unary operators" })
	if limit == 0 {
		return e.RollUpChildren(m, space.Member.Operator, part)
	}
	// A filter empties the facts of a child, but not what is assigned to it.
	kept := space.IndexOf(e, e.rules.parts(m))
	return e.RollUpChildren(m, space.Member.Operator, func(e *Eval) scalar.Value {
		if !kept.Has(space.Tuple{e.cur[m.Hierarchy.Index]}) {
			return scalar.Empty()
		}
		return part(e)
	})
}

// RollUpChildren combines a value at each of m's children, by the child's operator.
func (e *Eval) RollUpChildren(m space.Member, operator func(space.Member) byte, value ScalarExpr) scalar.Value {
	total := scalar.Empty()
	mark := e.Mark()
	for child := range m.Below().Members() {
		e.Place(child)
		switch operator(child) {
		case '+':
			total = scalar.Add(total, value(e))
		case '-':
			total = scalar.Subtract(total, value(e))
		case '*':
			total = scalar.Multiply(total, value(e))
		case '/':
			total = scalar.Divide(total, value(e))
		}
		e.Restore(mark)
	}
	return total
}
