package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// An assignment is computed for a block only where none of its references can lead back (see assign.go).
// Its activation then stands for all the cells. Whatever may be one of them, or comes to the same
// assignment again, leads back to it, and the block as a whole goes cell by cell.

// assigned computes a block by a rule that has an assignment.
func (b *Block) assigned(r blockRule) *sparse.Column {
	// So many assignments cut the parts of a total into blocks of a few cells, which cost more than the cells do one by one.
	const tangled = 16
	a := r.assignment
	var value, holds *sparse.Column
	switch {
	case r.kind == byAssignment:
		value, holds = b.apply(a)
	case b.isSumOfParts(r):
		return b.total(r)
	case b.e.script.near(b.e, b, a.index).Len() > tangled:
		giveUp("many assignments of several grains reach it")
	default:
		holds = b.Truths(b.changes(r))
		value = b.When(holds, true, func(part *Block) *sparse.Column { return part.total(r) })
	}
	return b.Coalesce(value, b.When(holds, false, func(part *Block) *sparse.Column { return part.valueBy(a.index) }))
}

// requireFirst gives up a block that comes to an assignment while that is being computed.
func (b *Block) requireFirst(a *Assignment) {
	for active := b.e.activation; active != nil; active = active.outer {
		if active.assignment == a {
			b.e.leadBack(active)
		}
	}
}

// apply is the operator of [cellEvaluator.apply]. The value is empty where the condition does not hold.
func (b *Block) apply(a *Assignment) (value, holds *sparse.Column) {
	e := b.e
	b.requireFirst(a)
	if e.isStoredCell() {
		b.requireInSubset()
	}
	holds = sparse.Constant(scalar.Bool(true))
	if a.Value == nil {
		return b.earlier(a), holds
	}
	e.subset.requireUnmerged()
	for _, t := range e.subset.merged {
		axis := b.axisOf(t.Hierarchy)
		if axis != nil && e.cur[t.Hierarchy.Index].Tier == t && len(axis.Members.Intersect(t.Stored.Omissions.Merged)) > 0 {
			giveUp("the role hides some of its parts")
		}
	}
	frame := e.frame
	mark := e.Mark()
	e.subset.tighten(a)
	b.enterOnlyPeriods(a.Value)
	own := e.newActivation(a, slices.Clone(e.cur))
	own.block = b
	own.inBlock = true
	e.begin(&a.Rank)
	e.descend(nil, uncountedStack)
	if a.Condition != nil {
		holds = b.Truths(b.Value(a.Condition))
	}
	value = b.When(holds, true, func(part *Block) *sparse.Column { return part.Value(a.Value) })
	e.Restore(mark)
	e.frame = frame
	return value, holds
}

// isOwn reports whether each cell of a block is the one that the activation is computing for it.
func (a *activation) isOwn(b *Block) bool {
	if a.block == nil || a.block.origin != b.origin {
		return false
	}
	for i, m := range b.e.cur {
		if m != a.cell[i] && b.axisOf(m.Hierarchy) == nil {
			return false
		}
	}
	return true
}

// overlapping returns an activation of the chain that may be computing the current cell
// or, unless that is nil, a cell of a block. Given no block, it looks only at those of blocks.
func (a *activation) overlapping(e *Eval, b *Block) *activation {
	for ; a != nil && (b != nil || a.inBlock); a = a.outer {
		apart := func(m space.Member) bool {
			theirs := a.cell[m.Hierarchy.Index]
			if m.Tier != theirs.Tier {
				return !m.Hierarchy.HasRelatives() || m.Kind > space.StoredTier || theirs.Kind > space.StoredTier
			}
			return len(b.ordinalsAt(m).Intersect(a.block.ordinalsAt(theirs))) == 0
		}
		if (b != nil || a.block != nil) && !slices.ContainsFunc(e.cur, apart) {
			return a
		}
	}
	return nil
}

// ordinalsAt returns those that a current member stands for in a block, which may be nil.
func (b *Block) ordinalsAt(m space.Member) olap.Set {
	if b != nil && b.axisOf(m.Hierarchy) != nil {
		return b.axisOf(m.Hierarchy).Members
	}
	return olap.Set{{Lo: m.Ordinal, Hi: m.Ordinal + 1}}
}

// This is the operator of [Eval.This].
func (b *Block) This() *sparse.Column {
	if !b.e.direct {
		return b.Cell()
	}
	return b.earlier(b.e.activation.assignment)
}

// earlier is the operator of [cellEvaluator.earlier].
func (b *Block) earlier(a *Assignment) *sparse.Column {
	e := b.e
	frame := e.frame
	e.rewind(a.index)
	e.Deepen(formulaStack)
	c := b.Value(nil)
	e.frame = frame
	return c
}

// total is the operator of [cellEvaluator.addUp].
func (b *Block) total(r blockRule) *sparse.Column {
	e := b.e
	def := e.cur[0].Measure()
	if def.Aggregator == olap.Avg || def.OverTime != olap.Additive && e.Cube.Tier(def.TimeLevel) != nil {
		giveUp("its parts are weighed, or lie in different periods")
	}
	return b.overParts(r, foldOf(def), func(parts *Block) *sparse.Column { return parts.partsBy(r.assignment.index + 1) })
}

func (b *Block) overParts(r blockRule, fold sparse.Fold, value Operator) *sparse.Column {
	e := b.e
	b.requireFirst(r.assignment)
	defer e.Unwind(e.Deepen(4 * loopStack))
	m := b.parts(r, e.rules.parts)
	if m == nil {
		return sparse.Pending()
	}
	m.fill(value)
	return b.Reduce(&m.relation, fold)
}

// changes is the operator of [cellEvaluator.changeBelow] and [cellEvaluator.changeAt]. Its result is
// empty but in the cells that the rule's assignment changes, or changes a part of.
func (b *Block) changes(r blockRule) *sparse.Column {
	a := r.assignment
	if r.kind == byAssignment {
		value, holds := b.apply(a)
		without := b.When(holds, true, func(part *Block) *sparse.Column { return part.valueBy(a.index) })
		differs := sparse.Op{Concurrent: true, Logical: true, Func: func(x, y scalar.Value) scalar.Value {
			return scalar.Bool(!scalar.Same(x, y))
		}}
		return b.Where(sparse.Constant(scalar.Bool(true)), b.Combine(differs, value, without), true)
	}
	alone := bitset.Set(nil).With(uint32(a.index))
	return b.overParts(r, sparse.Count, func(parts *Block) *sparse.Column {
		return parts.remembered(ofChanges, a.index, func() *sparse.Column {
			return parts.byRule(slices.Clone(alone), func(part *Block, r blockRule) *sparse.Column {
				if r.assignment != a {
					return sparse.Constant(scalar.Empty())
				}
				return part.changes(r)
			})
		})
	})
}

// foldOf returns the way that a measure's parts make its total.
func foldOf(def *olap.Measure) sparse.Fold {
	switch def.Aggregator {
	case olap.Min:
		return sparse.Least
	case olap.Max:
		return sparse.Greatest
	default:
		return sparse.Sum
	}
}

// isSumOfParts reports whether totals that an assignment does not change come to the same when they are added up
// anew, so that it need not be known which it changes. They do where the facts add up exactly, and
// no earlier assignment that reaches the block is of another grain.
func (b *Block) isSumOfParts(r blockRule) bool {
	e := b.e
	a := r.assignment
	def := e.cur[0].Measure()
	if r.tier.Kind == space.SelectionTier || e.facts.linkTo(def, r.tier.Hierarchy) == nil || def.Type == olap.Float || a.grain == "" ||
		e.script.freezes != nil || e.space.subset != 0 || e.subset.restricted || e.subset.merged != nil ||
		e.facts.hasCoarseLink() || e.rules.hasAnyFactors() {
		return false
	}
	for i := range e.script.near(e, b, a.index).All() {
		earlier := e.script.values[i]
		if earlier.grain == a.grain {
			continue
		} else if place, _ := b.locate(earlier, nil); !place.outside {
			return false
		}
	}
	return true
}
