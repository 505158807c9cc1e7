package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// isSparse reports whether the periods that count for a rule depend on where there are values.
func isSparse(rule olap.TimeRule) bool {
	return rule == olap.FirstNonEmpty || rule == olap.LastNonEmpty || rule == olap.AverageOfChildren
}

func takesLast(rule olap.TimeRule) bool { return rule == olap.LastChild || rule == olap.LastNonEmpty }

// periods returns the members of a time level that the current cell spans.
func (fa *facts) periods(t *space.Tier) space.Set {
	return fa.e.relatives.existing(space.Run(t, olap.Range{Hi: t.Count}), true)
}

// inTurn returns the period that a rule looks at after so many others.
func inTurn(periods space.Set, rule olap.TimeRule, i int) space.Member {
	if takesLast(rule) {
		i = periods.Len() - 1 - i
	}
	return periods.Member(i, 0)
}

// overTime applies a semi-additive measure's rule to the periods of the current cell.
func (fa *facts) overTime(id olap.MeasureID, t *space.Tier) scalar.Value {
	e := fa.e
	def := &e.Cube.Schema.Measures[id]
	misses := e.misses
	v := fa.view(def, t)
	column := slices.Index(v.tiers, t)
	periods := fa.periods(t)
	if e.misses != misses {
		return scalar.Pending()
	} else if column < 0 || periods.Len() == 0 || !v.locate(e) {
		return scalar.Empty()
	}
	total := scalar.Empty()
	count := 0
	for i := range periods.Len() {
		e.Step(1)
		v.ordinals[column] = inTurn(periods, def.OverTime, i).Ordinal
		value := v.read(e, id)
		switch {
		case !isSparse(def.OverTime):
			return value
		case value.IsEmpty():
		case def.OverTime != olap.AverageOfChildren && e.misses == misses:
			return value
		default:
			total = scalar.Add(total, value)
			count++
		}
	}
	return scalar.Divide(total, scalar.Int(count))
}

// overPeriods combines the parts of the current cell of a semi-additive measure.
// Each part's value is that of some periods, and the rule decides among those.
//
// Under lastNonEmpty, shop A has 100 from 5 January and shop B 10 from 5 February.
// Their total is 10, since A has nothing on the later day. It stays 10 if A's value
// is doubled, and becomes 20 if B's is. Under averageOfChildren each part weighs as
// many periods as it has values in.
func (ce *cellEvaluator) overPeriods(parts space.Set, limit int) scalar.Value {
	e := ce.e
	rule := e.cur[0].Measure().OverTime
	total := scalar.Empty()
	var counted olap.Set
	e.eachPart(parts, func(space.Tuple) bool {
		v := ce.partBy(limit)
		if v.IsEmpty() && isSparse(rule) {
			return true
		}
		own := ce.periodsBehind(limit)
		switch {
		case len(own) == 0:
		case rule == olap.AverageOfChildren:
			total = scalar.Add(total, scalar.Multiply(v, scalar.Int(own.Len())))
			counted = counted.Union(own)
		case slices.Equal(own, counted):
			total = scalar.Add(total, v)
		case len(counted) == 0 || takesLast(rule) == (own[0].Lo > counted[0].Lo):
			total = v
			counted = own
		}
		return true
	})
	if rule == olap.AverageOfChildren {
		return scalar.Divide(total, scalar.Int(counted.Len()))
	}
	return total
}

// periodsBehind returns the periods that the current cell's value is taken from.
// A value that was assigned over empty periods holds in all of them.
func (ce *cellEvaluator) periodsBehind(limit int) olap.Set {
	e := ce.e
	def := e.cur[0].Measure()
	t := e.Cube.Tier(def.TimeLevel)
	periods := e.facts.periods(t)
	var behind []uint32
	if isSparse(def.OverTime) && periods.Len() > 1 {
		behind = ce.filledPeriods(periods, limit)
	}
	for i := 0; len(behind) == 0 && i < periods.Len(); i++ {
		if def.OverTime == olap.AverageOfChildren {
			return periods.Ordinals(e)
		}
		behind = append(behind, inTurn(periods, def.OverTime, i).Ordinal)
	}
	return space.Ordinals(e, behind)
}

// filledPeriods returns those of some periods in which the current cell has a
// value: for an average all, and otherwise the one that decides.
func (ce *cellEvaluator) filledPeriods(periods space.Set, limit int) (filled []uint32) {
	e := ce.e
	rule := e.cur[0].Measure().OverTime
	mark := e.Mark()
	misses := e.misses
	tracer := e.tracer
	e.tracer = nil
	for i := range periods.Len() {
		period := inTurn(periods, rule, i)
		e.Place(period)
		v := ce.partBy(limit)
		e.Restore(mark)
		if v.IsPresent() {
			filled = append(filled, period.Ordinal)
		}
		if len(filled) > 0 && rule != olap.AverageOfChildren && e.misses == misses {
			break
		}
	}
	e.tracer = tracer
	return filled
}

// enterPeriod moves to the one period that a semi-additive measure takes its
// value from, if its rule picks one. It reports false if there is none to pick.
func (fa *facts) enterPeriod(measure *olap.Measure) bool {
	e := fa.e
	rule := measure.OverTime
	if rule == olap.Additive || rule == olap.AverageOfChildren || e.Cube.Tier(measure.TimeLevel) == nil {
		return true
	}
	t := e.Cube.Tier(measure.TimeLevel)
	if e.cur[t.Hierarchy.Index].Depth >= t.Depth {
		return true
	}
	periods := fa.periods(t)
	for i := range periods.Len() {
		e.Place(inTurn(periods, rule, i))
		if !isSparse(rule) || fa.stored(e.cur[0]).IsPresent() {
			return true
		}
	}
	return false
}
