package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// A signed total comes down to the members that have no sign below them, each added or subtracted.
// Say that Profit is Sales - Costs, and Costs is Goods + Rent - Refunds. Then Sales and Refunds are added,
// and Goods and Rent subtracted. So two slices at the grain of Profit give it, each filtered to one of
// those lists. They have far fewer rows than a slice at the grain of the leaves.

// terms is the members that some signed totals add, or those that they subtract.
type terms map[*space.Tier][]uint32

// signedTotal computes a block whose rule is the unary operators of a tier. It returns nil where that is better done from the children.
func (b *Block) signedTotal(t *space.Tier) *sparse.Column {
	const fewestRows, fewestTerms = 1 << 18, 4 // that the leaves would have; for each member
	e := b.e
	def := e.cur[0].Measure()
	if t.Kind > space.StoredTier || !b.signsAddUp(def, t.Hierarchy) {
		return nil
	}
	members := b.ordinalsAt(e.cur[t.Hierarchy.Index])
	added := terms{}
	subtracted := terms{}
	count := 0
	for ordinal := range members.All() {
		m := space.Member{Tier: t, Ordinal: ordinal}
		if m.HasOperatorsBelow("*/") {
			return nil
		}
		count += collectTerms(e, m, added, subtracted)
	}
	if each := count / members.Len(); !e.Eager && (each < fewestTerms || b.Len() < fewestRows/each) {
		return nil
	}
	plus := e.facts.newView(def, nil, nil, added.filter(e))
	minus := e.facts.newView(def, nil, nil, subtracted.filter(e))
	if plus.across != nil {
		return nil
	}
	e.reads |= readsContext &^ e.own
	return b.Combine(sparse.Addition(scalar.Subtract, -1), b.read(plus), b.read(minus))
}

// signsAddUp reports whether the cells under a block's members of h are plain sums of facts, that add up exactly.
func (b *Block) signsAddUp(def *olap.Measure, h *space.Hierarchy) bool {
	e := b.e
	link := e.facts.linkTo(def, h)
	alsoSigned := func(other *space.Hierarchy) bool { return other != h && e.rules.hasSigns(def, other) }
	return def.Type != olap.Float && def.OverTime == olap.Additive && link != nil && !link.ManyToMany &&
		!e.facts.hasCoarseLink() && !e.subset.leftSubset() && !slices.ContainsFunc(e.rules.operated, alsoSigned)
}

// collectTerms adds those of a member's total, and returns their number.
func collectTerms(e *Eval, m space.Member, added, subtracted terms) (count int) {
	defer e.Unwind(e.Deepen(loopStack))
	for child := range m.Below().Members() {
		e.Step(1)
		same := added
		opposite := subtracted
		if child.Operator() == '-' {
			same, opposite = opposite, same
		}
		switch {
		case child.Operator() == '~':
		case child.HasOperatorsBelow("-~"):
			count += collectTerms(e, child, same, opposite)
		default:
			same[child.Tier] = append(same[child.Tier], child.Ordinal)
			count++
		}
	}
	return count
}

// filter admits the facts under the terms.
func (all terms) filter(e *Eval) olap.Filter {
	var products []olap.Product
	for t, ordinals := range all {
		products = append(products, olap.Product{{Level: t.StoredID, Members: space.Ordinals(e, ordinals)}})
	}
	return olap.AnyOf(products...)
}
