package engine

import (
	"sort"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// memberTree is some members of consecutive stored tiers, from the top down. It finds
// a page of them in natural order without writing out those that come before.
//
// The descendants of consecutive members are a range in each tier, so counting them takes
// one subtraction a tier. Take the countries A and B, with the cities a1 a2 a3 and b1 b2:
//
//	position  0  1   2   3   4  5   6
//	member    A  a1  a2  a3  B  b1  b2
//
// To start at position 6, a binary search of the countries passes over A and its cities,
// which are 4. B is one more. The same search of B's cities passes over b1, and b2 is next.
type memberTree []treeTier

// treeTier is the members that a tree has in one tier. Their parents need not be in the tree.
type treeTier struct {
	*space.Tier
	members olap.Set
	before  []int // for each range of members, how many the earlier ranges have; and last, how many all have
}

func newTreeTier(t *space.Tier, members olap.Set) treeTier {
	before := make([]int, len(members)+1)
	for i, r := range members {
		before[i+1] = before[i] + r.Len()
	}
	return treeTier{t, members, before}
}

// rank returns how many of the members have a lower ordinal.
func (t *treeTier) rank(ordinal uint32) int {
	i := sort.Search(len(t.members), func(i int) bool { return t.members[i].Hi > ordinal })
	if i == len(t.members) || ordinal < t.members[i].Lo {
		return t.before[i]
	}
	return t.before[i] + int(ordinal-t.members[i].Lo)
}

// count returns how many members the tree has in a range of its top tier, and below it.
func (tree memberTree) count(r olap.Range) (n int) {
	for depth := range tree {
		if depth > 0 {
			firstChild := tree[depth-1].Stored.FirstChild
			r = olap.Range{Lo: firstChild[r.Lo], Hi: firstChild[r.Hi]}
		}
		n += tree[depth].rank(r.Hi) - tree[depth].rank(r.Lo)
	}
	return n
}

func (tree memberTree) len() (n int) {
	for _, t := range tree {
		n += t.before[len(t.members)]
	}
	return n
}

// appendPage appends the members from position from up to to, which is at most the tree's length.
func (tree memberTree) appendPage(meter space.Meter, members []space.Member, from, to int) []space.Member {
	if from >= to {
		return members
	}
	w := treeWalk{meter: meter, skip: from, wanted: to - from, found: members}
	w.visit(tree, olap.Range{Hi: tree[0].Count})
	return w.found
}

// treeWalk passes over some members of a tree, and collects the next.
type treeWalk struct {
	meter        space.Meter
	skip, wanted int
	found        []space.Member
}

// visit goes through a range of a tree's top tier, and all below it.
func (w *treeWalk) visit(tree memberTree, r olap.Range) {
	top := &tree[0]
	for ; r.Lo < r.Hi && w.wanted > 0; r.Lo++ {
		w.meter.Check()
		if w.skip > 0 || !top.members.Has(r.Lo) {
			r.Lo = w.passOver(tree, r)
		}
		switch {
		case r.Lo == r.Hi:
			return
		case !top.members.Has(r.Lo):
		case w.skip > 0:
			w.skip--
		default:
			w.found = append(w.found, space.Member{Tier: top.Tier, Ordinal: r.Lo})
			w.wanted--
		}
		if len(tree) > 1 {
			w.visit(tree[1:], top.Stored.Children(r.Lo))
		}
	}
}

// passOver skips whole subtrees. It returns the first member of a range under which there is something to collect, or the range's end.
func (w *treeWalk) passOver(tree memberTree, r olap.Range) uint32 {
	first := func(n int) olap.Range { return olap.Range{Lo: r.Lo, Hi: r.Lo + uint32(n)} }
	passed := first(sort.Search(r.Len(), func(i int) bool { return tree.count(first(i+1)) > w.skip }))
	w.skip -= tree.count(passed)
	return passed.Hi
}
