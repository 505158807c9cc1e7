package funcs

import (
	"slices"
	"sort"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func orders() []*eval.Func {
	const cities, direction = "[Geo].[City].Members", " ASC|DESC|BASC|BDESC"
	return []*eval.Func{
		call("Order", "set value"+direction+"? more..."+direction+"...", order, sorts,
			doc("Sorts a set by one value or several. ASC, the default, and DESC sort only among siblings; "+
				"BASC and BDESC ignore the hierarchy. Ties keep their order.",
				"Order("+cities+", [Units], BDESC)", "{Paris, Rome, Milan, Lyon, Oslo}")),
		call("Hierarchize", "set PRE|POST?", hierarchize, opens,
			doc("Sorts a set into natural order. POST puts children before their parent.",
				"Hierarchize({[Geo].[Rome], [Geo].[Italy], [Geo].[Lyon]})", "{Lyon, Italy, Rome}")),
		call("Rank", "tuple set", rankByPlace, light, counts,
			doc("Gives a tuple's place in a set, where the first is at 1, or 0 if it has none.", "Rank([Geo].[Milan], "+cities+")", "3")),
		call("Rank", "tuple set value", rankByValue, operates(ranks), light, counts,
			doc("Gives 1 more than the number of tuples that have a larger value. Ties share a rank.",
				"Rank([Geo].[Rome], "+cities+", [Units])", "2")),
	}
}

func hierarchize(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	post := a.Flagged("POST")
	return func(e *eval.Eval) space.Set {
		s := set(e)
		if slices.ContainsFunc(s.Factors(), func(f space.Set) bool { return s.IsCross() && f.Distinct(e).Len() < f.Len() }) {
			e.Admit(s)
		}
		return s.Hierarchize(e, post)
	}
}

type sortKey struct {
	loop *eval.Loop
	flat bool
	sign int
}

func order(a *eval.Args) eval.SetExpr {
	var keys []sortKey
	for i := 1; i < a.Len(); i += 2 {
		flag := a.Flag(i + 1)
		key := sortKey{loop: a.Loop(0, i), flat: strings.HasPrefix(flag, "B"), sign: 1}
		if strings.HasSuffix(flag, "DESC") {
			key.sign = -1
		}
		keys = append(keys, key)
	}
	set := a.Lazy(0)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		misses := e.Misses()
		if thin := a.Nodes[0].Thin; thin != nil && a.Nodes[0].Cursor == nil {
			s = thin(s)
		}
		e.Admit(s)
		if s.Len() < 2 {
			return s
		}
		e.Reserve(sortBytes(s, len(keys)))
		values := make([][]scalar.Value, len(keys))
		for k, key := range keys {
			values[k] = key.values(e, s)
		}
		if e.Misses() != misses {
			return space.EmptySet(s.Hierarchies())
		}
		order := space.Positions(e, s.Len())
		for k, key := range slices.Backward(keys) {
			if !key.flat {
				key.sign = 1 // the ranks have taken it in
			}
			e.Comparer.SortPositions(e.Watcher, order, values[k], key.sign)
		}
		return s.Pick(e, order)
	}
}

// sortBytes estimates the memory that sorting a set by some values takes.
func sortBytes(s space.Set, keys int) int64 { return int64(s.Len()) * int64(40+24*keys+16*s.Arity()) }

// values returns what each tuple of s is sorted by, unless the round has misses.
func (k sortKey) values(e *eval.Eval, s space.Set) []scalar.Value {
	if !k.flat {
		return k.treeRanks(e, s)
	}
	values, _ := k.loop.Values(e, s)
	return values
}

func rankByPlace(a *eval.Args) eval.ScalarExpr {
	tuple := a.Tuple(0)
	find := finder(a, 1)
	return func(e *eval.Eval) scalar.Value {
		t := tuple(e)
		if t == nil {
			return scalar.Empty()
		}
		if position, found := find(e, t); found {
			return scalar.Int(position + 1)
		}
		return scalar.Int(0)
	}
}

func rankByValue(a *eval.Args) eval.ScalarExpr {
	tuple := a.Tuple(0)
	set := a.Set(1)
	value := a.Scalar(2)
	loop := a.Loop(1, 2)
	memo := &eval.Memo[[]scalar.Value]{Size: func(values []scalar.Value) int { return 32 * len(values) }}
	descending := func(e *eval.Eval) []scalar.Value {
		order, values := ranking(e, loop, set(e), top)
		return inOrder(order, values)
	}
	return func(e *eval.Eval) scalar.Value {
		misses := e.Misses()
		t := tuple(e)
		if t == nil {
			return scalar.Empty()
		}
		values := memo.Get(e, descending)
		mark := e.Mark()
		e.Move(t...)
		own := value(e)
		e.Restore(mark)
		if e.Misses() != misses {
			return scalar.Pending()
		}
		return scalar.Int(1 + sort.Search(len(values), func(i int) bool { return e.Comparer.Sort(values[i], own) <= 0 }))
	}
}

// ranks is the operator of [rankByValue]. It sorts the values of each set once, and looks each cell's own value up in them.
func ranks(a *eval.Args) eval.Operator {
	tuple := a.Tuple(0)
	toTuple := func(e *eval.Eval) bool {
		t := tuple(e)
		e.Move(t...)
		return t != nil
	}
	return func(b *eval.Block) *sparse.Column {
		columns := b.AtEach(toTuple, a.Column(2), func(*eval.Block) *sparse.Column { return sparse.Constant(scalar.Bool(true)) })
		own := columns[0]
		it, ok := b.IterateWhole(a.Nodes[1])
		if !ok {
			return sparse.Pending()
		}
		relation := it.Values(a.Column(2))
		if own.IsPending() || relation.IsPending() {
			return sparse.Pending()
		}
		groups := b.Group(relation)
		sorted := descendingGroups(b.Eval(), groups)
		comparer := &b.Eval().Comparer
		numbers := it.Shared(b.Each(groups, func(group int) scalar.Value { return scalar.Int(group) }))
		rank := b.CombineAll(func(args []scalar.Value) scalar.Value {
			var values []scalar.Value
			if args[1].IsPresent() {
				values = sorted[args[1].Int()]
			}
			larger := sort.Search(len(values), func(i int) bool { return comparer.Sort(values[i], args[0]) <= 0 })
			if comparer.Sort(scalar.Empty(), args[0]) > 0 {
				larger += args[2].Int() - len(values)
			}
			return scalar.Int(1 + larger)
		}, []*sparse.Column{own, numbers, it.Sizes()})
		return b.Where(rank, b.Truths(columns[1]), true) // the null tuple has no rank
	}
}

// descendingGroups returns the values of each group, largest first.
func descendingGroups(e *eval.Eval, groups *sparse.Groups) [][]scalar.Value {
	sorted := make([][]scalar.Value, groups.Len())
	var values []scalar.Value
	for group := range sorted {
		values = values[:0]
		for i := range groups.Size(group) {
			values = append(values, groups.At(group, i))
		}
		order := space.Positions(e, len(values))
		e.Comparer.SortPositions(e.Watcher, order, values, top)
		sorted[group] = inOrder(order, values)
	}
	return sorted
}
