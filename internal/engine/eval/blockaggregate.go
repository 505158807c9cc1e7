package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Aggregation is the operator of [Loop.Aggregate].
func Aggregation(a *Args) Operator {
	set := a.Nodes[0]
	if set.Shape == nil || slices.ContainsFunc(set.Shape, (*space.Hierarchy).IsMeasures) {
		return nil
	}
	l := a.Loop(0, 1)
	value := a.Column(1)
	return func(b *Block) *sparse.Column {
		fold, adds := l.aggregator(b.e, set.Shape)
		if adds || l.mayAddRuns(b.e, set) {
			it, ok := b.Iterate(set)
			if !ok {
				return sparse.Pending()
			} else if !adds {
				fold, adds = l.runAggregator(it)
			}
			if adds {
				return it.Fold(value, fold)
			}
		}
		return b.At(func(e *Eval) bool { return e.selections.selectAll(a.Lazy(0)(e)) }, value)
	}
}

// mayAddRuns reports whether a set that must be selected, by its hierarchies, may come to a sum all the same.
func (l *Loop) mayAddRuns(e *Eval, set *Node) bool {
	if _, alone := l.node.Measure(); l.node != nil && !alone || set.Sifts() || l.watched(e) {
		return false
	}
	_, adds := l.aggregator(e, nil)
	return adds
}

// runAggregator is [Loop.aggregator] for sets like {[View].[Actual]} * Ytd(). A measure that repeats at each
// view is not added up over views, so such a set is selected, and each selection needs a slice of its
// own. But where only a run of periods varies, the selection's value is the sum of theirs.
func (l *Loop) runAggregator(it *Iteration) (fold sparse.Fold, adds bool) {
	e := it.e
	if !it.Ascends || len(it.long) != 1 {
		return fold, false
	}
	fold, adds = l.aggregator(e, it.long)
	for _, d := range it.destinations {
		it.within(d, func(inner *Block) {
			if measure := l.measure(); !measure.IsNull() {
				e.Place(measure)
			}
			adds = adds && inner.splitsFirst(it.long[0])
		})
	}
	return fold, adds
}

// splitsFirst reports whether any rule would take a selection of the block's members of h apart before all else.
// An assignment does if it is to those members or to some below them, and not to their parents.
func (b *Block) splitsFirst(h *space.Hierarchy) bool {
	e := b.e
	own := e.cur[h.Index]
	if !e.isStoredCell() || own.Kind != space.StoredTier || e.script.freezes != nil || e.rules.hasAnyFactors() || e.facts.hasCoarseLink() {
		return false
	}
	for i := range e.script.near(e, b, e.assignments()).All() {
		a := e.script.values[i]
		if place, _ := b.locate(a, nil); place.outside {
			continue
		}
		reachesDown := func(s *Side) bool {
			k := slices.Index(s.Set.Hierarchies(), h)
			return k >= 0 && s.Set.Member(0, k).Stored != nil && s.Set.Member(0, k).Depth >= own.Depth
		}
		if a.grain == "" || h.HasRelatives() || len(e.Selected(nil)) > 0 || !slices.ContainsFunc(a.Region, reachesDown) {
			return false
		}
	}
	return true
}

// hasAnyFactors reports whether any member of the cube multiplies or divides.
func (ru *rules) hasAnyFactors() bool {
	return slices.ContainsFunc(ru.operated, func(h *space.Hierarchy) bool { return h.Top().HasOperatorsBelow("*/") })
}

// hasCoarseLink reports whether the current measure's facts are coarser than some dimension.
func (fa *facts) hasCoarseLink() bool {
	e := fa.e
	group := &e.Cube.Schema.Groups[e.cur[0].Measure().Group]
	return slices.ContainsFunc(group.Links, func(link olap.Link) bool { return link.Levels != nil })
}
