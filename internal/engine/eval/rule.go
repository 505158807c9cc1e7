package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// rules decides how cells get their values, for blocks and for single cells alike.
type rules struct {
	e        *Eval
	operated []*space.Hierarchy // those with unary operators
	ruled    []bool             // by stored measure: its cells at stored members may be more than its facts
}

// cellEvaluator computes one cell by its rule. It serves what has no operator, and tests check the operators against it.
type cellEvaluator struct{ e *Eval }

// rule is a way for the current cell to get its value.
type rule struct {
	kind       ruleKind
	assignment *Assignment  // of byAssignment and byAssignedParts
	formula    *Formula     // of byFormula
	split      space.Member // what is taken apart, for byAssignedParts, bySelection and byOperators
}

type ruleKind uint8

const (
	byAssignment    ruleKind = iota // the cell lies in the assignment's region
	byAssignedParts                 // it adds up cells that do
	byFormula                       // it has a calculated member
	bySelection                     // it adds up selected measures or calculated members
	byOperators                     // it combines children by their unary operators
	byFacts
	byNothing // the cube has no measure
)

// locator says how the current cell lies to an assignment's region. The formula,
// if it is not nil, is that of the cell's prevailing calculated member.
type locator func(*Eval, *Assignment, *Formula) placement

// rule decides which rule gives the current cell its value, where only some
// assignments count. Cells, blocks and pruning all ask it.
//
// The latest assignment comes first. One may turn out not to hold: its condition
// is false, or it changes none of a total's parts. The caller then asks again,
// with the earlier ones alone.
func (ru *rules) rule(assignments bitset.Set, locate locator) rule {
	e := ru.e
	f := ru.prevailing(nil)
	measure := e.cur[0]
	if f == nil && (measure.Kind == space.SelectionTier || e.special > 0) {
		at := slices.IndexFunc(e.cur, func(m space.Member) bool { return specialCount(m) > 0 })
		return rule{kind: bySelection, split: e.cur[at]}
	}
	for i := range assignments.Backward() {
		a := e.script.values[i]
		if !a.beats(f) {
			continue
		}
		place := locate(e, a, f)
		if place.inside() || !place.outside && e.calendar.coversTicks(a, f) {
			return rule{kind: byAssignment, assignment: a}
		}
		if place.outside || f != nil || measure.Kind != space.MeasureTier {
			continue
		}
		split := ru.firstSplit(a, place.split)
		if ru.addsUp(split) && !ru.frozenBefore(a, locate) {
			return rule{kind: byAssignedParts, assignment: a, split: split}
		}
	}
	switch {
	case f != nil:
		return rule{kind: byFormula, formula: f}
	case measure.Kind != space.MeasureTier:
		return rule{kind: byNothing}
	}
	for _, h := range ru.operated {
		if ru.isSigned(e.cur[h.Index]) {
			return rule{kind: byOperators, split: e.cur[h.Index]}
		}
	}
	return rule{kind: byFacts}
}

// exactly is the locator of the current cell alone.
func exactly(e *Eval, a *Assignment, f *Formula) placement {
	return a.Region.locate(e, divisibleUnder(e, f))
}

// divisibleUnder returns the test that [Region.locate] takes, for a cell that has a formula or nil.
func divisibleUnder(e *Eval, f *Formula) func(standIn space.Member) bool {
	return func(standIn space.Member) bool {
		return f == nil && e.cur[0].Kind == space.MeasureTier && e.rules.addsUp(standIn)
	}
}

// ruleHere returns the rule of the current cell, where only the first so many assignments count.
func (ru *rules) ruleHere(limit int) rule {
	return ru.rule(ru.e.script.near(ru.e, nil, limit), exactly)
}

// frozenBefore reports whether a FREEZE that comes before an assignment has pinned the current cell.
func (ru *rules) frozenBefore(a *Assignment, locate locator) bool {
	e := ru.e
	return slices.ContainsFunc(e.script.freezes, func(freeze *Assignment) bool {
		return freeze.index < a.index && locate(e, freeze, nil).inside()
	})
}

// valueBy computes the current cell by the first rule that holds, where only the
// first so many assignments count.
func (ce *cellEvaluator) valueBy(limit int) scalar.Value {
	for {
		r := ce.e.rules.ruleHere(limit)
		if v, holds := ce.follow(r); holds {
			return v
		}
		limit = r.assignment.index
	}
}

// follow computes the current cell by a rule, and reports whether that holds.
func (ce *cellEvaluator) follow(r rule) (v scalar.Value, holds bool) {
	e := ce.e
	switch r.kind {
	case byAssignment:
		if e.isStoredCell() {
			e.subset.requireInSubset() // a later assignment may change parts of it that are missing here
		}
		return ce.apply(r.assignment)
	case byAssignedParts:
		return ce.total(r)
	case byFormula:
		return ce.calculate(r.formula), true
	case bySelection:
		return ce.expand(r.split, (*Eval).Cell), true
	case byOperators:
		return ce.operate(r.split, 0), true
	case byFacts:
		mark := e.Mark()
		e.subset.requireInSubset()
		e.facts.coarsen(e.cur[0].Measure().Group)
		v = e.facts.stored(e.cur[0])
		e.Restore(mark)
		return v, true
	default:
		return scalar.Empty(), true
	}
}

// partBy is valueBy for one of the cells that another is made of.
func (ce *cellEvaluator) partBy(limit int) scalar.Value {
	e := ce.e
	e.Step(1)
	if e.tracer != nil {
		return e.tracer.cell(e, func(e *Eval) scalar.Value { return ce.valueBy(limit) })
	}
	return ce.valueBy(limit)
}
