package funcs

import (
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// The ends of a ranking, as the sign of its comparison.
const (
	top    = -1
	bottom = 1
)

func extremes() []*eval.Func {
	const cities = "([Geo].[City].Members, "
	return []*eval.Func{
		call("TopCount", "set count value?", byCount(top), sifts(byRank(top)), picksBest,
			doc("Gives the tuples with the largest values, largest first. With no value it is Head.",
				"TopCount"+cities+"2, [Units])", "{Paris, Rome}")),
		call("BottomCount", "set count value?", byCount(bottom), sifts(byRank(bottom)), picksBest,
			doc("Gives the tuples with the smallest values, smallest first. Empty ones count.",
				"BottomCount"+cities+"2, [Units])", "{Oslo, Lyon}")),
		call("TopSum", "set total value", byTotal(top, false),
			doc("Gives the fewest tuples, largest first, whose values reach a total.", "TopSum"+cities+"60, [Units])", "{Paris, Rome}")),
		call("BottomSum", "set total value", byTotal(bottom, false),
			doc("Gives the fewest tuples, smallest first, whose values reach a total.",
				"BottomSum"+cities+"30, [Units])", "{Oslo, Lyon, Milan}")),
		call("TopPercent", "set percent value", byTotal(top, true),
			doc("Gives the fewest tuples, largest first, whose values reach a share of the set's total.",
				"TopPercent"+cities+"40, [Units])", "{Paris}")),
		call("BottomPercent", "set percent value", byTotal(bottom, true),
			doc("Gives the fewest tuples, smallest first, whose values reach a share of the set's total.",
				"BottomPercent"+cities+"10, [Units])", "{Oslo, Lyon}")),
	}
}

func byCount(end int) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		if !a.Has(2) && end == bottom && a.Eval.Cube.Rules.BottomIsTail {
			last := tail(a)
			return func(e *eval.Eval) space.Set {
				s := last(e)
				order := space.Positions(e, s.Len())
				slices.Reverse(order)
				return s.Pick(e, order)
			}
		} else if !a.Has(2) {
			return head(a)
		}
		set := a.Lazy(0)
		count := a.Int(1, 0)
		loop := a.Loop(0, 2)
		return func(e *eval.Eval) space.Set { return extreme(e, loop, set(e), count(e), end) }
	}
}

// entry is a tuple's position and its value.
type entry struct {
	at    int
	value scalar.Value
}

// extreme returns the n tuples at one end of a ranking.
func extreme(e *eval.Eval, loop *eval.Loop, s space.Set, n, end int) space.Set {
	const few = 256
	if n = min(n, s.Len()); n <= 0 {
		return space.EmptySet(s.Hierarchies())
	}
	if n <= few && !e.Exhaustive {
		misses := e.Misses()
		best := bestPresent(e, loop, s, n, end)
		if e.Misses() != misses {
			return space.EmptySet(s.Hierarchies())
		} else if len(best) == n && end*e.Comparer.Sort(best[n-1].value, scalar.Empty()) < 0 {
			order := make([]int, n)
			for i := range order {
				order[i] = best[i].at
			}
			return s.Pick(e, order)
		}
	}
	order, _ := ranking(e, loop, s, end)
	return s.Pick(e, order[:min(n, len(order))])
}

// bestPresent returns, in order, up to n of the best values that are not empty.
func bestPresent(e *eval.Eval, loop *eval.Loop, s space.Set, n, end int) []entry {
	best := leaders{comparer: &e.Comparer, most: n, end: end}
	loop.Scan(e, s, best.add)
	return best.entries
}

// leaders is the best of some values, in order. Of equal ones, the first to come is the better.
type leaders struct {
	comparer  *scalar.Comparer
	most, end int
	entries   []entry
}

func (l *leaders) beats(a, b scalar.Value) bool { return l.end*l.comparer.Sort(a, b) < 0 }

func (l *leaders) add(at int, v scalar.Value) {
	best := l.entries
	if len(best) == l.most && !l.beats(v, best[l.most-1].value) {
		return
	}
	i := sort.Search(len(best), func(i int) bool { return l.beats(v, best[i].value) })
	l.entries = slices.Insert(best, i, entry{at, v})[:min(l.most, len(best)+1)]
}

// byRank is the sieve of [byCount]. It ranks the values that are not empty, and cannot tell of the other cells.
func byRank(end int) func(*eval.Args) func(*eval.Block) eval.Sieve {
	const most = 1 << 12
	return func(a *eval.Args) func(*eval.Block) eval.Sieve {
		if !a.Has(2) {
			return nil
		}
		return func(outer *eval.Block) eval.Sieve {
			count := eval.Same(outer, a.Int(1, 0))
			if count <= 0 || count > most {
				outer.GiveUp("it keeps no tuples, or very many")
			}
			return func(s eval.Sifting) (keep, unsure *sparse.Column) {
				values := s.Kept(a.Column(2))
				if values.IsPending() {
					return values, nil
				}
				return leading(s, values, count, end), s.Apply(sparse.Test(true), values)
			}
		}
	}
}

// leading returns whether each value is among the best of its set.
func leading(s eval.Sifting, values *sparse.Column, count, end int) *sparse.Column {
	groups, sizes, ascends := s.Rivals(values)
	size := s.Beside(groups, sizes)
	// One more than the count shows a tie for the last place.
	best := leaders{comparer: &s.Eval().Comparer, most: count + 1, end: end}
	return groups.Chosen(func(mark func(group, i int)) {
		for group := range groups.Len() {
			best.entries = best.entries[:0]
			for i := range groups.Size(group) {
				s.Step(1)
				best.add(i, groups.At(group, i))
			}
			chosen := best.entries[:min(count, len(best.entries))]
			last := chosen[len(chosen)-1].value
			if !ascends && len(best.entries) > count && !best.beats(last, best.entries[count].value) {
				s.GiveUp("the order of its set breaks a tie")
			} else if !best.beats(last, scalar.Empty()) && size.At(group).Int() != groups.Size(group) {
				s.GiveUp("empty values rank before others")
			}
			for _, e := range chosen {
				mark(group, e.at)
			}
		}
	})
}

// ranking returns the positions of s from one end, and the value at each
// position. Both are nil if the round has misses.
func ranking(e *eval.Eval, loop *eval.Loop, s space.Set, end int) ([]int, []scalar.Value) {
	e.Reserve(sortBytes(s, 1))
	values, ok := loop.Values(e, s)
	if !ok {
		return nil, nil
	}
	order := space.Positions(e, len(values))
	e.Comparer.SortPositions(e.Watcher, order, values, end)
	return order, values
}

// inOrder returns the values at some positions.
func inOrder(order []int, values []scalar.Value) []scalar.Value {
	ranked := make([]scalar.Value, len(order))
	for i, at := range order {
		ranked[i] = values[at]
	}
	return ranked
}

func byTotal(end int, percent bool) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		set := a.Set(0)
		bound := a.Scalar(1)
		loop := a.Loop(0, 2)
		return func(e *eval.Eval) space.Set {
			s := set(e)
			target := bound(e).Number()
			order, values := ranking(e, loop, s, end)
			if target.IsPending() {
				return space.EmptySet(s.Hierarchies())
			}
			ranked := inOrder(order, values)
			for i, v := range ranked {
				ranked[i] = v.Number()
			}
			if percent {
				return s.Pick(e, order[:reachingShare(e, ranked, scalar.Multiply(target, scalar.Decimal(1, 2)))])
			}
			return s.Pick(e, order[:reaching(e, ranked, target, 1)])
		}
	}
}

// reaching returns how many values it takes for their sum to rise to a target,
// or to fall to it if the direction is -1.
func reaching(e *eval.Eval, values []scalar.Value, target scalar.Value, direction int) int {
	n := 0
	sum := scalar.Int(0)
	for ; n < len(values) && direction*scalar.Numbers(sum, target) < 0; n++ {
		e.Check()
		sum = scalar.Add(sum, values[n])
	}
	return n
}

// reachingShare is reaching for a share of the total. If all values are empty, it is a share of their number.
func reachingShare(e *eval.Eval, values []scalar.Value, share scalar.Value) int {
	total := scalar.Empty()
	for _, v := range values {
		e.Check()
		total = scalar.Add(total, v)
	}
	switch {
	case share.Float() <= 0:
		return 0
	case total.IsEmpty():
		count := scalar.Multiply(share, scalar.Int(len(values)))
		return sort.Search(len(values), func(n int) bool { return scalar.Numbers(scalar.Int(n), count) >= 0 })
	case total.Float() == 0:
		return len(values)
	}
	return reaching(e, values, scalar.Multiply(share, total), scalar.Numbers(total, scalar.Int(0)))
}
