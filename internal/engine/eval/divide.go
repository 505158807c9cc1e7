package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// A block is divided until all the cells of each part have one rule. With an assignment to
// February in Lyon, the block of three months and two countries is cut twice:
//
//	January, March    France, Italy    the facts
//	February          Italy            the facts
//	February          France           its parts, as Lyon lies below it
//
// [rules.rule] decides for blocks too. Its locator finds where to cut, and it is then asked again for each part.

// blockRule is a [rule] that is the same for many cells, and so has a tier in place of the member to take apart.
type blockRule struct {
	kind       ruleKind
	assignment *Assignment
	formula    *Formula
	tier       *space.Tier
	signed     bool // unary operators combine that member's children
	factors    bool // and some do more than add or subtract
}

// split returns the member that the rule takes apart in the current cell.
func (r blockRule) split(e *Eval) space.Member {
	implied := e.implied(r.tier.Hierarchy)
	if m := e.cur[r.tier.Hierarchy.Index]; m.Tier == r.tier {
		return m
	}
	return implied
}

// part is some of a block, with the assignments that may reach it.
type part struct {
	subspace sparse.Subspace
	near     bitset.Set
}

// byRule computes something for each part of the block that has one rule, where only some assignments count.
func (b *Block) byRule(assignments bitset.Set, compute func(*Block, blockRule) *sparse.Column) *sparse.Column {
	const mostParts = 1 << 14
	e := b.e
	var pieces []sparse.Piece
	waiting := []part{{b.Subspace, assignments}}
	for parts := 1; len(waiting) > 0; parts++ {
		if parts == mostParts {
			giveUp("the script cuts it into too many parts")
		}
		p := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		mark := e.Mark()
		own := b.enter(p.subspace, b.demand)
		if r, cut := own.rule(p.near); cut.Members == nil {
			pieces = append(pieces, sparse.Piece{Subspace: own.Subspace, Column: compute(own, r)})
		} else {
			rest := sparse.Axis{ID: cut.ID, Members: own.Axes[own.Index(cut.ID)].Members.Minus(cut.Members)}
			waiting = append(waiting, part{own.With(rest), p.near}, part{own.With(cut), slices.Clone(p.near)})
		}
		e.Restore(mark)
	}
	return b.Join(pieces)
}

// rule returns the rule of all the block's cells, or else some members to set apart.
// It takes from near the assignments that it finds to miss them all.
func (b *Block) rule(near bitset.Set) (blockRule, sparse.Axis) {
	e := b.e
	var cut sparse.Axis
	var places map[*Assignment]placement
	locate := func(e *Eval, a *Assignment, f *Formula) placement {
		place, known := places[a]
		if !known && cut.Members == nil {
			reads := e.reads
			place, cut = b.locate(a, f)
			e.reads = reads
			if place.outside && a.Value != nil {
				near.Remove(uint32(a.index))
				return place
			} else if places == nil {
				places = map[*Assignment]placement{}
			}
			places[a] = place
		}
		if !place.split.IsNull() && place.split.Kind != space.SelectionTier {
			place.split = e.implied(place.split.Hierarchy)
		}
		return place
	}
	r, differing := cutBy(b, func() (own blockRule) {
		if cut.Members != nil {
			return own
		}
		r := e.rules.rule(near, locate)
		own = blockRule{kind: r.kind, assignment: r.assignment, formula: r.formula, tier: r.split.Tier}
		if r.kind == byOperators || r.kind == byAssignedParts {
			own.signed = e.rules.isSigned(r.split)
			own.factors = own.signed && r.split.HasFactors()
		}
		return own
	})
	if cut.Members != nil {
		return r, cut
	}
	return r, differing
}

// locate says how all the block's cells lie to an assignment's region, or else returns some members to set apart.
func (b *Block) locate(a *Assignment, f *Formula) (place placement, cut sparse.Axis) {
	mark := b.e.Mark()
	defer b.e.Restore(mark)
	b.enter(b.Subspace, nil)
	for _, s := range a.Region {
		own, ownCut := b.locateSide(s, f)
		switch {
		case own.outside:
			return own, sparse.Axis{}
		case ownCut.Members == nil:
			place = place.and(own)
		case cut.Members == nil:
			cut = ownCut
		}
	}
	if cut.Members != nil {
		return placement{}, cut
	}
	return place, cut
}

func (b *Block) locateSide(s *Side, f *Formula) (placement, sparse.Axis) {
	e := b.e
	var cut sparse.Axis
	uniform := true // once nothing is cut
	for _, h := range s.Set.Hierarchies() {
		axis := b.axisOf(h)
		if b.isImplied(h) {
			uniform = false
			continue
		} else if axis == nil {
			continue
		}
		uniform = uniform && (s.Set.Arity() == 1 || axis.Members.Len() == 1)
		t := e.cur[h.Index].Tier
		on := s.prepared(e).onTier[t].Intersect(axis.Members)
		above := s.prepared(e).aboveTier[t].Intersect(axis.Members)
		if len(on)+len(above) == 0 {
			return placement{outside: true}, sparse.Axis{}
		}
		for _, some := range []olap.Set{on, above} {
			if len(some) > 0 && !slices.Equal(some, axis.Members) {
				cut = sparse.Axis{ID: axis.ID, Members: some}
			}
		}
	}
	if cut.Members != nil {
		return placement{}, cut
	}
	locate := func() placement { return s.locate(e, divisibleUnder(e, f)) }
	if uniform {
		return locate(), cut
	}
	_, cut = cutBy(b, func() placement {
		place := locate()
		place.split.Ordinal = 0
		return place
	})
	if cut.Members != nil {
		return placement{}, cut
	}
	return locate(), cut
}

// isImplied reports whether other hierarchies of h's dimension may tell more of its member than it does itself.
func (b *Block) isImplied(h *space.Hierarchy) bool {
	return h.HasRelatives() && slices.ContainsFunc(h.Dimension.Hierarchies, func(g *space.Hierarchy) bool {
		return g != h && b.e.cur[g.Index].Kind != space.TopTier
	})
}
