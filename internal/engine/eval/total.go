package eval

import (
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// A cell above an assignment's region is a total. It is taken apart one level of
// one hierarchy at a time, until the parts lie inside the region or outside it.
// With days doubled, a year is its quarters, each quarter its months, and each
// month its days. The parts are computed with this assignment and the earlier
// ones only, so it applies once.
//
// A total is added up anew only if the assignment changes a cell below it.
// Otherwise it stays what it was, which may be an earlier assignment's value.

// firstSplit returns the member to take apart first, for a cell that lies above a region at another.
func (ru *rules) firstSplit(a *Assignment, above space.Member) space.Member {
	e := ru.e
	def := e.cur[0].Measure()
	// A ratio, or the last value of each account, comes from the totals of the children.
	for _, h := range ru.operated {
		m := e.cur[h.Index]
		if ru.isSigned(m) && (isSparse(def.OverTime) || ru.hasFactors(m)) && a.Region.reachesBelow(e, m) {
			return m
		}
	}
	if above.Kind == space.SelectionTier {
		return above
	}
	above = ru.onTheWay(a, above)
	if ru.reachesParts(def, above) {
		return above
	}
	// Below its grain a measure has only assigned values, and those replace no more facts than they lie under.
	if e.facts.linkTo(def, above.Hierarchy) == nil {
		return above
	}
	kept := e.facts.grainOf(def, above.Hierarchy)
	if m := e.implied(kept.Hierarchy); m.Depth < kept.Depth {
		return m
	}
	return above
}

// onTheWay returns the member to take apart so as not to pass over a coarser
// attribute. The All member of months is made of the calendar's years, as the
// calendar's own is, and of any coarser members that an earlier assignment names.
func (ru *rules) onTheWay(a *Assignment, above space.Member) space.Member {
	e := ru.e
	h := above.Hierarchy
	if !h.HasRelatives() {
		return above
	}
	if level, ok := grain.Way(e.Cube.Schema, h.ID); ok {
		above = coarser(above, e.implied(e.Cube.Tier(level).Hierarchy))
	}
	for _, earlier := range slices.Backward(e.script.values[:a.index]) {
		for _, g := range h.Dimension.Hierarchies {
			if earlier.Region.names(g) && !earlier.Region.excludes(e) && earlier.Region.reachesBelow(e, e.implied(g)) {
				above = coarser(above, e.implied(g))
			}
		}
	}
	return above
}

// partsOf returns the attribute of a member's children.
func partsOf(m space.Member) int { return m.Hierarchy.Tiers[m.Depth+1].Stored.Attribute }

// coarser returns other, if its children are made of m's, and otherwise m.
func coarser(m, other space.Member) space.Member {
	if other.Kind > space.StoredTier || other.Depth+1 >= len(other.Hierarchy.Tiers) {
		return m
	}
	if partsOf(other) != partsOf(m) && m.Hierarchy.Dimension.Determines(partsOf(m), partsOf(other)) {
		return other
	}
	return m
}

func (fa *facts) linkTo(def *olap.Measure, h *space.Hierarchy) *olap.Link {
	return fa.e.Cube.Schema.Groups[def.Group].Link(h.Stored.Dimension)
}

// reachesParts reports whether a measure's facts know of the members that one is made of.
func (ru *rules) reachesParts(def *olap.Measure, m space.Member) bool {
	e := ru.e
	unreached := func(t *space.Tier) bool { return t.Stored != nil && !e.Cube.Schema.Reaches(def.Group, t.StoredID) }
	if m.Kind != space.SelectionTier {
		return !unreached(m.Hierarchy.Tiers[m.Depth+1])
	}
	return e.selections.inForce(m.Selection, nil).Find(e, func(m space.Member) bool { return unreached(m.Tier) }).IsNull()
}

// addsUp reports whether the current measure, at a current member, follows from its values at that one's parts.
func (ru *rules) addsUp(m space.Member) bool {
	e := ru.e
	def := e.cur[0].Measure()
	hierarchies := m.Hierarchy.Shape()
	if m.Kind == space.SelectionTier {
		hierarchies = e.selections.inForce(m.Selection, nil).Hierarchies()
	}
	if slices.ContainsFunc(hierarchies, func(h *space.Hierarchy) bool { return !grain.AddsUp(e.Cube.Schema, def, h.Stored.Dimension) }) {
		return false
	}
	repeats := e.Cube.RuleOf(def).BelowGrain
	return !repeats || grain.IsRate(def) || ru.reachesParts(def, m)
}

// parts returns the tuples that a current member is made of, as far as the query's filters leave them.
func (ru *rules) parts(m space.Member) space.Set {
	e := ru.e
	if m.Kind == space.SelectionTier {
		return e.selections.withoutOverlaps(e.selections.inForce(m.Selection, nil).Distinct(e))
	}
	children := e.Existing(m.Below())
	if children.Len() > 0 && children.Member(0, 0).IsIdle() {
		return children.Slice(e, 1, children.Len())
	}
	return children
}

// eachPart makes each of some tuples current in turn, for as long as visit asks for more.
func (e *Eval) eachPart(parts space.Set, visit func(space.Tuple) (more bool)) {
	mark := e.Mark()
	for _, tuple := range parts.Tuples() {
		for _, m := range tuple {
			e.Place(m)
		}
		more := visit(tuple)
		e.Restore(mark)
		if !more {
			return
		}
	}
}

// total computes the current cell from its parts, and reports whether the rule's assignment changes any.
func (ce *cellEvaluator) total(r rule) (v scalar.Value, holds bool) {
	e := ce.e
	defer e.Unwind(e.Deepen(loopStack))
	misses := e.misses
	tracer := e.tracer
	e.tracer = nil
	found := ce.changeBelow(r)
	e.tracer = tracer
	switch {
	case found.sure || e.misses != misses: // while that is not known, ask for what the total would need
	case found.doubt != nil:
		fault.Throw(found.doubt)
	default:
		return v, false
	}
	e.tracer.rule(e, space.Member{}, func() string {
		return "its parts in " + r.split.Hierarchy.UniqueName + ", some of which are assigned"
	})
	v = r.assignment.totals.Get(e, func(e *Eval) scalar.Value { return ce.addUp(r.split, r.assignment.index+1) })
	if e.misses != misses {
		return scalar.Pending(), true
	}
	return v, true
}

// change says whether an assignment gives some cell another value than it would have.
type change struct {
	sure  bool
	doubt *olap.Error // why that cannot be told of a cell, under a role or in a saved copy
}

// changeBelow looks for a change among the parts of the current cell.
func (ce *cellEvaluator) changeBelow(r rule) change {
	e := ce.e
	a := r.assignment
	ce.leadBackFromTotal(a)
	e.subset.requireInSubset()
	return a.changes.Get(e, func(e *Eval) (found change) {
		defer e.Unwind(e.Deepen(loopStack))
		e.reads |= readsContext
		misses := e.misses
		signed := r.split.Kind != space.SelectionTier && e.rules.isSigned(r.split)
		e.eachPart(e.rules.parts(r.split), func(part space.Tuple) bool {
			if signed && part[0].Operator() == '~' {
				return true
			}
			if own := ce.changeAt(a); own.sure || found.doubt == nil {
				found = own
			}
			return !found.sure && e.misses == misses
		})
		return found
	})
}

// changeAt looks for a change in the current cell, or below it.
func (ce *cellEvaluator) changeAt(a *Assignment) change {
	e := ce.e
	e.Step(1)
	if exactly(e, a, nil).outside {
		return change{}
	}
	switch r := e.rules.ruleHere(a.index + 1); {
	case r.assignment != a:
		return change{}
	case r.kind == byAssignedParts:
		return ce.changeBelow(r)
	}
	misses := e.misses
	assigned, holds := ce.apply(a)
	if !holds {
		return change{}
	}
	var without scalar.Value
	err := e.Try(func() { without = ce.valueBy(a.index) })
	switch {
	case e.misses != misses:
		return change{}
	case err != nil && errors.Is(err, olap.ErrMissing):
		return change{doubt: err}
	}
	return change{sure: err != nil || !scalar.Same(assigned, without)}
}

// addUp combines the parts of a current member by the measure's own function.
// Only the first so many assignments count for them.
func (ce *cellEvaluator) addUp(m space.Member, limit int) scalar.Value {
	e := ce.e
	e.reads |= readsContext &^ e.own
	def := e.cur[0].Measure()
	switch {
	case e.rules.isSigned(m):
		return ce.operate(m, limit)
	case def.Aggregator == olap.Avg:
		return ce.average(e.rules.parts(m), limit)
	case def.OverTime != olap.Additive && e.Cube.Tier(def.TimeLevel) != nil:
		return ce.overPeriods(e.rules.parts(m), limit)
	}
	combine, _ := e.rules.combiner(e.cur[0], nil)
	return ce.rollUp(e.rules.parts(m), combine, func(e *Eval) scalar.Value { return ce.partBy(limit) })
}

// average weighs each part by its number of facts. One that has a value and no fact counts as one.
func (ce *cellEvaluator) average(parts space.Set, limit int) scalar.Value {
	e := ce.e
	sum := scalar.Empty()
	facts := scalar.Empty()
	e.eachPart(parts, func(space.Tuple) bool {
		v := ce.partBy(limit)
		if !v.IsEmpty() {
			weight := e.facts.factCount()
			sum = scalar.Add(sum, scalar.Multiply(v, weight))
			facts = scalar.Add(facts, weight)
		}
		return true
	})
	return scalar.Divide(sum, facts)
}

// factCount returns how many values the current cell's average is of, and at least 1.
func (fa *facts) factCount() scalar.Value {
	e := fa.e
	defer e.Restore(e.Mark())
	measure := e.cur[0]
	fa.coarsen(measure.Measure().Group)
	v := fa.view(measure.Measure(), nil)
	if !v.locate(e) {
		return scalar.Int(1)
	}
	count, known := v.table.Count(measure.MeasureID(), v.ordinals)
	if !known {
		e.misses++
		return scalar.Pending()
	}
	return scalar.Int(max(count, 1))
}
