package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// Sieve returns the truth values that say which cells of a destination a set keeps. It is given a way to
// compute a value in those that the sieves before it keep. It may also return cells that it cannot tell of.
type Sieve func(s Sifting) (keep, unsure *sparse.Column)

// Sifting is a destination of an iteration, after some of its sieves.
type Sifting struct {
	*Block
	iteration   *Iteration
	destination *destination
	keep        *sparse.Column
	unsure      *sparse.Column // nil until a sieve has ranked the tuples, and so changed their order
	// heeded, unless it is nil, is the only cells where the next sieve's result counts. It must still fail if it does in any other.
	heeded *sparse.Cells
}

// Sifts reports whether a set keeps tuples of another by their cells.
func (n *Node) Sifts() bool {
	n = n.unwrapped()
	return n.Func != nil && n.Func.Sieve != nil && n.Func.Sieve(n.call) != nil
}

// Ranks reports whether a set sifts by comparing its tuples, and not by testing each alone.
func (n *Node) Ranks() bool {
	for n.Sifts() && !n.unwrapped().Is(Ranks) {
		n = n.unwrapped().Args[0]
	}
	return n.Sifts()
}

// unsifted returns the set that an expression keeps some tuples of.
func (n *Node) unsifted() *Node {
	for n.Sifts() {
		n = n.unwrapped().Args[0]
	}
	return n
}

// sievesOf takes a set apart into the one inside it, and the sieves that make it of that, in order.
func (b *Block) sievesOf(set *Node) (inside *Node, sieves []Sieve) {
	for set.Sifts() {
		b.requireUnwatched(set)
		set = set.unwrapped()
		sieves = slices.Insert(sieves, 0, set.Func.Sieve(set.call)(b))
		set = set.Args[0]
	}
	return set, sieves
}

// through returns the sifting after some more sieves.
func (s Sifting) through(sieves []Sieve) Sifting {
	for _, sieve := range sieves {
		s.keep, s.unsure = sieve(s)
		if s.keep.IsPending() {
			break
		}
	}
	return s
}

// Kept computes a value in the cells that the sieves so far keep. It is empty in the others.
func (s Sifting) Kept(value Operator) *sparse.Column {
	switch {
	case s.keep == nil:
		return value(s.Block)
	case s.unsure == nil || s.keep.IsPending():
		return s.When(s.keep, true, value)
	}
	c := value(s.enter(s.Subspace, nil))
	if doubtful := s.Where(c, s.unsure, true); !doubtful.IsPending() && s.Present(doubtful).Len() > 0 {
		giveUp("its set may have tuples that were ranked by an empty value")
	}
	return s.Where(c, s.keep, true)
}

// Test is a sieve that keeps the cells where a value counts as true.
func (s Sifting) Test(condition Operator) (keep, unsure *sparse.Column) {
	if s.unsure != nil {
		giveUp("its set filters a ranking")
	}
	truths := func(b *Block) *sparse.Column { return b.Truths(condition(b)) }
	if s.keep == nil {
		return truths(s.Block), nil
	}
	both := sparse.Logic(func(kept, holds bool) bool { return kept && holds })
	return s.Combine(both, s.keep, s.Guarded(s.keep, true, truths)), nil
}

// Rivals groups a destination's values by the cell that they go into, for a sieve that ranks them.
// It also returns the size of each cell's set, which is empty once a sieve has changed that.
func (s Sifting) Rivals(values *sparse.Column) (groups *sparse.Groups, sizes *sparse.Column, ascends bool) {
	it := s.iteration
	d := s.destination
	d.Column = values
	if len(it.destinations) > 1 || it.relation.Extends != nil || !d.IsPartition() {
		giveUp("its sets overlap, or span levels")
	}
	sizes = sparse.Constant(scalar.Empty())
	if s.keep == nil {
		sizes = it.Sizes()
	}
	return it.Group(&it.relation), sizes, it.Ascends && s.unsure == nil
}

// Membership returns the sieve that keeps the tuples of one set which another has, or those which it lacks.
// Both must sift the same run of members, as the buyers of a month and those of the months before it do. Neither may rank.
func (b *Block) Membership(set, other *Node, has bool) Sieve {
	other, sieves := b.sievesOf(other)
	b.requireUnwatched(other)
	first := set.unsifted().Expr.(SetExpr)
	second := other.Expr.(SetExpr)
	b.survey(func(p *positions) {
		p.each(func(int) {
			if !isSameRun(first(b.e), second(b.e)) {
				giveUp("its sets are not taken from the same members")
			}
		})
	})
	combined := sparse.Logic(func(kept, inOther bool) bool { return kept && inOther == has })
	return func(s Sifting) (keep, unsure *sparse.Column) {
		fresh := s
		fresh.keep = nil
		fresh.heeded = nil
		if s.keep == nil {
			s.keep = sparse.Constant(scalar.Bool(true))
		} else if len(sieves) == 1 {
			fresh.heeded = s.keep.Exceptions(true)
		}
		return s.Combine(combined, s.keep, fresh.through(sieves).keep), nil
	}
}

func isSameRun(a, b space.Set) bool {
	tier, members, isRun := a.AsRun()
	otherTier, otherMembers, _ := b.AsRun()
	return slices.Equal(a.Hierarchies(), b.Hierarchies()) &&
		(a.Len()+b.Len() == 0 || isRun && tier.Kind == space.StoredTier && tier == otherTier && members == otherMembers)
}
