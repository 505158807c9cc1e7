package eval

import (
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// overTime is the operator of [facts.overTime].
//
// The last value of a quarter mostly lies in its last days, and a slice of all the days would be 90 times the
// block. So a large block first looks at a few periods. It asks for the others only around the cells that are still empty.
func (b *Block) overTime(def *olap.Measure, t *space.Tier) *sparse.Column {
	const share, fewestRows = 6, 1 << 20
	e := b.e
	if e.cur[t.Hierarchy.Index].Kind == space.SelectionTier || e.facts.reached(def.Group, t) != t {
		giveUp("several periods are selected")
	}
	rule := def.OverTime
	if !isSparse(rule) {
		return b.overTurns(rule, t, func(n int) (from, to int) { return 0, min(n, 1) })
	}
	periods := e.facts.periods(t).Len()
	if rule == olap.AverageOfChildren || !e.Eager && (periods < share || b.Len() < fewestRows/periods) {
		return b.overTurns(rule, t, func(n int) (from, to int) { return 0, n })
	}
	few := func(n int) int { return (n + share - 1) / share }
	first := b.overTurns(rule, t, func(n int) (from, to int) { return 0, few(n) })
	if first.IsPending() {
		return first
	}
	part, some := b.AroundEmpty(first)
	if !some {
		return first
	}
	defer e.Restore(e.Mark())
	return b.Coalesce(first, b.enter(part, b.demand).overTurns(rule, t, func(n int) (from, to int) { return few(n), n }))
}

// overTurns applies a rule to some of each cell's periods. Given their number, turns says which: see [inTurn].
func (b *Block) overTurns(rule olap.TimeRule, t *space.Tier, turns func(n int) (from, to int)) *sparse.Column {
	e := b.e
	m := b.plan(func(m *moves, position int) {
		periods := e.facts.periods(t)
		from, to := turns(periods.Len())
		if takesLast(rule) {
			from, to = periods.Len()-to, periods.Len()-from
		}
		m.linkSet(sparse.Link{From: int32(position)}, periods.Slice(e, from, to), e.placeAll)
	})
	if m == nil {
		return sparse.Pending()
	}
	m.fill((*Block).stored)
	switch {
	case rule == olap.AverageOfChildren:
		return b.Reduce(&m.relation, sparse.Mean)
	case takesLast(rule):
		return b.Reduce(&m.relation, sparse.Last)
	}
	return b.Reduce(&m.relation, sparse.First)
}
