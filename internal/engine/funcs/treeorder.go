package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// forest is the members that some tuples have at one place, with their ancestors.
// Tuples that start alike share a tree. Branches are known by their numbers.
type forest struct {
	roots    int                // the first branches, which have no member
	branches paged.List[branch] // the others
	children []int              // those of branch b lie from starts[b] up to starts[b+1]
	starts   []int
}

type branch struct {
	member  space.Member
	parent  int32
	example int32 // a tuple that lies at or below it
}

func (f *forest) size() int              { return f.roots + f.branches.Len() }
func (f *forest) branch(b int) *branch   { return f.branches.At(b - f.roots) }
func (f *forest) childrenOf(b int) []int { return f.children[f.starts[b]:f.starts[b+1]] }

// treeRanks orders the tuples hierarchy by hierarchy, with each parent before
// its children, and siblings by their values. It returns nil if the round has misses.
func (k sortKey) treeRanks(e *eval.Eval, s space.Set) []scalar.Value {
	const branchBytes = 200 // with what finding and weighing one takes
	e.Reserve(int64(s.Len()) * branchBytes)
	// The rank that a tuple has by its first members is the root of its next one's tree.
	ranks := make([]int, s.Len())
	roots := 1
	misses := e.Misses()
	for place := range s.Arity() {
		f := growForest(e, s, place, roots, ranks)
		if place == s.Arity()-1 || !e.Cube.Rules.SortLastHierarchy {
			k.sortChildren(e, s, place, f)
		}
		preorder := f.preorder(e)
		for i, b := range ranks {
			ranks[i] = preorder[b]
		}
		roots = f.size()
		e.CheckAfter(len(ranks))
	}
	if e.Misses() != misses {
		return nil
	}
	values := make([]scalar.Value, s.Len())
	for i, rank := range ranks {
		e.Check()
		values[i] = scalar.Int(rank)
	}
	return values
}

// growForest moves each tuple's end from its root to its member at a place. It
// leaves children in natural order.
func growForest(e *eval.Eval, s space.Set, place, roots int, ends []int) *forest {
	type spot struct{ root, branch int }
	f := &forest{roots: roots}
	latest := map[uint64]spot{} // by member; one tree is finished before the next
	var reach func(root int, m space.Member, i int) int
	sprout := func(root int, m space.Member, i int) int {
		parent := reach(root, m.Parent(), i)
		f.branches.Append(branch{m, int32(parent), int32(i)})
		return f.size() - 1
	}
	reach = func(root int, m space.Member, i int) int {
		if m.IsNull() {
			return root
		}
		at, ok := latest[m.Base().Key()]
		if !ok || at.root != root {
			at = spot{root, sprout(root, m, i)}
			latest[m.Base().Key()] = at
		}
		return at.branch
	}
	_, _, distinct := s.AsRun() // and none is another's ancestor
	byRoot, _ := grouped(0, len(ends), roots, func(i int) int { return ends[i] })
	for _, i := range byRoot {
		e.Step(1)
		if distinct {
			ends[i] = sprout(ends[i], s.Member(i, place), i)
		} else {
			ends[i] = reach(ends[i], s.Member(i, place), i)
		}
	}
	f.children, f.starts = grouped(roots, f.size(), f.size(), func(b int) int { return int(f.branch(b).parent) })
	for b := 0; b < f.size() && !distinct; b++ {
		e.Check()
		slices.SortFunc(f.childrenOf(b), func(x, y int) int {
			e.Check()
			return space.Compare(f.branch(x).member, f.branch(y).member, false)
		})
	}
	return f
}

// grouped sorts the numbers from lo up to hi by their groups, and says where each group starts.
func grouped(lo, hi, groups int, groupOf func(int) int) (sorted, starts []int) {
	sorted = make([]int, hi-lo)
	starts = make([]int, groups+1)
	for i := lo; i < hi; i++ {
		starts[groupOf(i)]++
	}
	for g := range groups {
		starts[g+1] += starts[g]
	}
	for i := hi - 1; i >= lo; i-- {
		start := &starts[groupOf(i)]
		*start--
		sorted[*start] = i
	}
	return sorted, starts
}

// forks yields each list of several children.
func (f *forest) forks(yield func([]int) bool) {
	for b := range f.size() {
		if children := f.childrenOf(b); len(children) > 1 && !yield(children) {
			return
		}
	}
}

// sortChildren sorts each list of children by their values.
func (k sortKey) sortChildren(e *eval.Eval, s space.Set, place int, f *forest) {
	var siblings space.Builder
	tuple := make(space.Tuple, place+1)
	for children := range f.forks {
		for _, b := range children {
			e.Check()
			for before := range place {
				tuple[before] = s.Member(int(f.branch(b).example), before)
			}
			tuple[place] = f.branch(b).member
			siblings.Add(tuple)
		}
	}
	values, ok := k.loop.Values(e, siblings.Set(s.Hierarchies()[:place+1]))
	if !ok {
		return
	}
	for children := range f.forks {
		order := space.Positions(e, len(children))
		if k.sign < 0 && s.Arity() > 1 && !e.Cube.Rules.TiesAscend {
			slices.Reverse(order)
		}
		e.Comparer.SortPositions(e.Watcher, order, values[:len(order)], k.sign)
		for i, position := range order {
			order[i] = children[position]
		}
		values = values[copy(children, order):]
	}
}

// preorder returns the place of each branch when parents come before their children.
func (f *forest) preorder(e *eval.Eval) []int {
	places := make([]int, f.size())
	next := 0
	var number func(b int)
	number = func(b int) {
		e.Check()
		places[b] = next
		next++
		for _, child := range f.childrenOf(b) {
			number(child)
		}
	}
	for root := range f.roots {
		number(root)
	}
	return places
}
