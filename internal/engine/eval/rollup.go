package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// combiner returns the way to get a stored measure over several members from
// its value at each. It reports false where only the facts can tell.
func (ru *rules) combiner(measure space.Member, over []*space.Hierarchy) (func(a, b scalar.Value) scalar.Value, bool) {
	e := ru.e
	def := measure.Measure()
	schema := e.Cube.Schema
	switch def.Aggregator {
	case olap.Min:
		return scalar.Least, true
	case olap.Max:
		return scalar.Greatest, true
	case olap.Avg, olap.DistinctCount:
		return nil, false
	default:
	}
	for _, h := range over {
		if h.IsMeasures() {
			continue
		}
		link := e.facts.linkTo(def, h)
		repeats := (link == nil || link.Levels != nil) && e.facts.repeats(def, h)
		if repeats || link != nil && link.ManyToMany ||
			def.OverTime != olap.Additive && schema.DimensionOf(def.TimeLevel) == h.Stored.Dimension {
			return nil, false
		}
	}
	return scalar.Add, true
}

// rollUp combines a value at each of some tuples that make up the current cell.
func (ce *cellEvaluator) rollUp(parts space.Set, combine func(a, b scalar.Value) scalar.Value, value ScalarExpr) scalar.Value {
	e := ce.e
	total := scalar.Empty()
	e.eachPart(parts, func(space.Tuple) bool {
		total = combine(total, value(e))
		return true
	})
	return total
}

// isFinerThanFacts reports whether some members of a hierarchy may together have facts that none has alone.
func (fa *facts) isFinerThanFacts(def *olap.Measure, h *space.Hierarchy) bool {
	if h.IsMeasures() || fa.e.Cube.Schema.Groups[def.Group].Repeats == olap.AsDialect {
		return false
	}
	link := fa.linkTo(def, h)
	return link != nil && link.Levels != nil
}

// Aggregate returns the loop's value over a set, by the measure's own aggregator.
// A measure that does not add up is computed once, with the whole set selected.
func (l *Loop) Aggregate(e *Eval, s space.Set) (v scalar.Value) {
	if s.Len() == 0 {
		return scalar.Empty()
	} else if l.measure().IsNull() && s.Has(e.Cube.Hierarchies[0]) {
		return l.aggregateMeasures(e, s)
	} else if fold, adds := l.aggregator(e, s.Hierarchies()); adds {
		return l.Fold(e, s, fold.Of)
	}
	mark := e.Mark()
	if e.selections.selectAll(s) {
		v = l.value(e)
	}
	e.Restore(mark)
	return v
}

// selectAll makes a whole set current, and reports whether it has any tuple.
func (se *selections) selectAll(s space.Set) bool {
	members := se.standIns(s)
	se.e.Move(members...)
	return members != nil
}

// measure returns the one that the loop's value names, or null.
func (l *Loop) measure() space.Member {
	m, _ := l.node.Measure()
	return m
}

// aggregator returns the way that the loop's values at the members of some hierarchies make their aggregate, if there is one.
func (l *Loop) aggregator(e *Eval, over []*space.Hierarchy) (fold sparse.Fold, adds bool) {
	measure := l.measure()
	if measure.IsNull() {
		e.reads |= e.bit(0) &^ e.own
		measure = e.cur[0]
	}
	reference := l.node == nil || l.node.Reference() != nil
	if measure.Kind != space.MeasureTier {
		return sparse.Sum, !reference
	}
	// Which periods count for such a measure depends on all the facts under the set.
	def := measure.Measure()
	finer := reference && !grain.IsRate(def) &&
		slices.ContainsFunc(over, func(h *space.Hierarchy) bool { return e.facts.isFinerThanFacts(def, h) })
	if _, ok := e.rules.combiner(measure, over); ok && !isSparse(def.OverTime) && !finer {
		return foldOf(def), true
	}
	return sparse.Sum, !reference && def.Aggregator != olap.DistinctCount
}

// aggregateMeasures is Aggregate over a set that has measures. Each goes by its
// own rule, and their results combine only if they share one.
func (l *Loop) aggregateMeasures(e *Eval, s space.Set) scalar.Value {
	factors := s.Factors()
	at := slices.IndexFunc(factors, func(f space.Set) bool { return f.Has(e.Cube.Hierarchies[0]) })
	factor := factors[at]
	k := slices.Index(factor.Hierarchies(), e.Cube.Hierarchies[0])
	measures := factor.Project(e, []int{k}).Distinct(e)
	combine := e.rules.commonCombiner(measures)
	total := scalar.Empty()
	for measure := range measures.Members() {
		own := factor.Keep(e, func(t space.Tuple) bool { return t[k] == measure })
		rest := slices.Delete(slices.Clone(factors), at, at+1)
		if own.Arity() > 1 {
			rest = append(rest, own.Project(e, slices.Delete(space.Positions(e, own.Arity()), k, k+1)))
		}
		mark := e.Mark()
		e.Move(measure)
		if len(rest) == 0 {
			total = combine(total, l.value(e))
		} else {
			total = combine(total, l.Aggregate(e, space.Cross(rest...)))
		}
		e.Restore(mark)
	}
	return total
}

// commonCombiner returns the way to combine some measures, and fails the cell if they have none.
func (ru *rules) commonCombiner(measures space.Set) func(a, b scalar.Value) scalar.Value {
	e := ru.e
	rule := func(m space.Member) olap.Aggregator {
		if m.Kind != space.MeasureTier || m.Measure().Aggregator == olap.Count {
			return olap.Sum
		}
		return m.Measure().Aggregator
	}
	first := measures.Member(0, 0)
	for m := range measures.Slice(e, 1, measures.Len()).Members() {
		if rule(m) != rule(first) || rule(m) == olap.Avg || rule(m) == olap.DistinctCount {
			fault.Raise("%s and %s have no rule in common to be aggregated by; use Sum to add them",
				e.Reader.UniqueName(first), e.Reader.UniqueName(m))
		}
	}
	if rule(first) == olap.Min || rule(first) == olap.Max {
		combine, _ := ru.combiner(first, nil)
		return combine
	}
	return scalar.Add
}
