package funcs

import (
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func aggregates() []*eval.Func {
	const cities = "([Geo].[City].Members"
	overSet := empty(eval.OverSet())
	add := func(total, v scalar.Value) scalar.Value { return scalar.Add(total, v.Number()) }
	return []*eval.Func{
		call("Sum", "set value?", fold(add), reduces(sparse.Sum), overSet,
			doc("Adds up a value, or the cell, over a set.", "Sum([Geo].[Italy].Children, [Units])", "50")),
		call("Min", "set value?", fold(scalar.Least), reduces(sparse.Least), overSet,
			doc("Gives the smallest value that is not empty.", "Min"+cities+", [Units])", "10")),
		call("Max", "set value?", fold(scalar.Greatest), reduces(sparse.Greatest), overSet,
			doc("Gives the largest value that is not empty.", "Max"+cities+", [Units])", "40")),
		call("Avg", "set value?", average, reduces(sparse.Mean), overSet,
			doc("Gives the mean of the values that are not empty.", "Avg"+cities+", [Units])", "25")),
		call("Aggregate", "set value?", func(a *eval.Args) eval.ScalarExpr {
			set := a.Lazy(0)
			loop := a.Loop(0, 1)
			return func(e *eval.Eval) scalar.Value { return loop.Aggregate(e, set(e)) }
		}, operates(eval.Aggregation), overSet, func(f *eval.Func) { f.Role = eval.Aggregates },
			doc("Combines a measure over a set by the measure's own rule. A distinct count is counted again from the facts.",
				"Aggregate([Geo].[Italy].Children, [Price])", "2")),
		call("Count", "set INCLUDEEMPTY|EXCLUDEEMPTY?", count, operates(counting),
			doc("Counts the tuples of a set. EXCLUDEEMPTY skips those whose cell is empty.", "Count"+cities+", EXCLUDEEMPTY)", "4")),
		method("Count", "set", count, operates(counting), light,
			doc("Counts the tuples of a set.", "[Geo].[City].Members.Count", "5")),
		method("Count", "tuple", func(a *eval.Args) eval.ScalarExpr {
			tuple := a.Tuple(0)
			return func(e *eval.Eval) scalar.Value { return scalar.Int(len(tuple(e))) }
		}, doc("Counts the members of a tuple.", "([Geo].[Rome], [Product].[Tea]).Count", "2")),
		call("DistinctCount", "set", func(a *eval.Args) eval.ScalarExpr { return countPresent(a, distinct(a)) },
			doc("Counts the different tuples of a set whose cell is not empty.",
				"DistinctCount({[Geo].[Rome], [Geo].[Rome], [Geo].[Oslo]})", "1")),
		method("Value", "tuple", cellAt, readsCell,
			doc("Gives the cell at a member or a tuple.", "([Geo].[Rome], [Revenue]).Value", "60")),
		call("RollupChildren", "member operator", rollupChildren,
			doc("Combines a member's children, each by a unary operator: one of + - * / ~.",
				`RollupChildren([Geo].[Italy], IIf([Geo] IS [Geo].[Milan], "-", "+"))`, "10")),
	}
}

func fold(combine func(total, v scalar.Value) scalar.Value) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		set := a.Lazy(0)
		loop := a.Loop(0, 1)
		return settled(func(e *eval.Eval) scalar.Value { return loop.Fold(e, set(e), combine) })
	}
}

// reduces gives a function of a set and a value its operator.
func reduces(fold sparse.Fold) trait {
	return operates(func(a *eval.Args) eval.Operator {
		return iterating(a, func(it *eval.Iteration) *sparse.Column {
			return it.Fold(func(b *eval.Block) *sparse.Column {
				c := a.Column(1)(b)
				if c.IsLogical() && fold <= sparse.Mean {
					return b.Apply(sparse.Op{Concurrent: true, Func: func(v, _ scalar.Value) scalar.Value { return v.Number() }}, c)
				}
				return c
			}, fold)
		})
	})
}

// iterating returns the operator that computes something from the iteration of the first argument.
func iterating(a *eval.Args, compute func(*eval.Iteration) *sparse.Column) eval.Operator {
	return func(b *eval.Block) *sparse.Column {
		if it, ok := b.Iterate(a.Nodes[0]); ok {
			return compute(it)
		}
		return sparse.Pending()
	}
}

// settled makes a value pending if anything that it rests on is, such as its set.
func settled(value eval.ScalarExpr) eval.ScalarExpr {
	return func(e *eval.Eval) scalar.Value {
		misses := e.Misses()
		v := value(e)
		if e.Misses() == misses {
			return v
		}
		return scalar.Pending()
	}
}

func average(a *eval.Args) eval.ScalarExpr {
	set := a.Lazy(0)
	loop := a.Loop(0, 1)
	return settled(func(e *eval.Eval) scalar.Value {
		total := scalar.Empty()
		n := 0
		loop.Present(e, set(e), func(v scalar.Value) {
			total = scalar.Add(total, v.Number())
			n++
		})
		return scalar.Divide(total, scalar.Int(n))
	})
}

func count(a *eval.Args) eval.ScalarExpr {
	set := a.Lazy(0)
	if a.Flagged("EXCLUDEEMPTY") {
		return countPresent(a, set)
	}
	return settled(func(e *eval.Eval) scalar.Value { return scalar.Int(set(e).Len()) })
}

// counting returns nil where the count reads no cells, since it is then found once for each set.
func counting(a *eval.Args) eval.Operator {
	counted := func(*eval.Block) *sparse.Column { return sparse.Constant(scalar.Bool(true)) }
	if a.Flagged("EXCLUDEEMPTY") {
		counted = a.Column(1)
	} else if !a.Nodes[0].Sifts() {
		return nil
	}
	return iterating(a, func(it *eval.Iteration) *sparse.Column {
		return it.Coalesce(it.Fold(counted, sparse.Count), sparse.Constant(scalar.Int(0)))
	})
}

func countPresent(a *eval.Args, set eval.SetExpr) eval.ScalarExpr {
	loop := a.Loop(0, 1)
	return settled(func(e *eval.Eval) scalar.Value {
		n := 0
		loop.Present(e, set(e), func(scalar.Value) { n++ })
		return scalar.Int(n)
	})
}

func rollupChildren(a *eval.Args) eval.ScalarExpr {
	member := a.Member(0)
	operator := a.Text(1)
	return func(e *eval.Eval) scalar.Value {
		m := member(e)
		if m.IsNull() {
			return scalar.Empty()
		}
		a.Guard(e).Below(m, m.Depth+1)
		return e.RollUpChildren(m, func(child space.Member) byte {
			defer e.Restore(e.Mark())
			e.Move(child)
			switch op := operator(e); op {
			case "":
			case "+", "-", "*", "/", "~":
				return op[0]
			default:
				fault.Raise("%q is no unary operator; use one of + - * / ~", op)
			}
			return '+'
		}, (*eval.Eval).Cell)
	}
}
