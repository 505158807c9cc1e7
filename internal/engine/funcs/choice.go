package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func choices() []*eval.Func {
	either := shaped(eitherShape)
	return []*eval.Func{
		call("IIf", "condition then else",
			choose((*eval.Args).Scalar, func(*eval.Eval) scalar.Value { return scalar.Pending() }),
			operates(choice), branches, empty(eval.WhenAll(1, 2)),
			doc("Gives one of two values, and does not compute the other. CASE chooses among more.",
				`IIf([Units] > 50, "many", "few")`, "many")),
		call("IIf", "condition member1 member2", choose((*eval.Args).Member, nothing), branches, either,
			doc("Gives one of two members.", "IIf(1 = 2, [Geo].[Lyon], [Geo].[Rome])", "Rome")),
		call("IIf", "condition tuple1 tuple2", choose((*eval.Args).Tuple, nothing), branches, either,
			doc("Gives one of two tuples.", "IIf(1 = 1, ([Geo].[Lyon], [Product].[Tea]), NULL)", "(Lyon, Tea)")),
		call("IIf", "condition set1 set2", choose((*eval.Args).Lazy, nothing), branches, either, light,
			doc("Gives one of two sets.", "IIf(1 = 1, [Geo].[Italy].Children, {})", "{Milan, Rome}")),
		call("IIf", "condition level1 level2", choose((*eval.Args).Level, nothing), branches, either,
			doc("Gives one of two levels.", "IIf(1 = 1, [Geo].[City], [Geo].[Country])", "[Geo].[City]")),
		call("IIf", "condition hierarchy1 hierarchy2", choose((*eval.Args).Hierarchy, measuresHierarchy), branches, either,
			doc("Gives one of two hierarchies.", "IIf(1 = 2, [Geo], [Time])", "[Time]")),
		call("CoalesceEmpty", "value more...", coalesce, operates(coalescence), empty(eval.WhenAll()),
			doc("Gives the first value that is not empty.", "CoalesceEmpty(([Geo].[Oslo], [Units]), 0)", "0")),
		call("NullValue", "", func(a *eval.Args) eval.ScalarExpr { return a.ScalarOr(0, scalar.Empty()) }, empty(eval.WhenAll()),
			doc("Gives the empty value, as NULL does.", "IsEmpty(NullValue())", "true")),
		call("IsError", "value", isError,
			doc("Tests whether computing a value fails.", `IsError(StrToMember("[Geo].[Bern]").Name)`, "true")),
		call("Error", "message?", raise, doc("Fails the cell with a message.", `IsError(Error("no rate"))`, "true")),
		call("Unavailable", "message", unavailable,
			doc("Fails the cell for want of something that is hidden or was not saved, which IsError does not catch. "+
				"A role and a saved copy put it in place of an assignment that they cannot compute.",
				`IIf(1 = 2, Unavailable("no rate"), 3)`, "3")),
		call("Cast", "value NUMERIC|DOUBLE|DECIMAL|INTEGER|STRING|BOOLEAN|DATETIME|DATE", cast, elementwise, empty(eval.WhenAny(0)),
			doc("Converts a value, and is written Cast(value AS type). INTEGER drops the fraction.", `Cast("12.7" AS INTEGER)`, "12")),
	}
}

func nothing[T any](*eval.Eval) (zero T) { return zero }

func measuresHierarchy(e *eval.Eval) *space.Hierarchy { return e.Cube.Hierarchies[0] }

func eitherShape(a *eval.Args) []*space.Hierarchy {
	null := func(i int) bool { return a.Nodes[i].Constant && a.Shape(i) == nil }
	switch {
	case null(1):
		return a.Shape(2)
	case null(2), slices.Equal(a.Shape(1), a.Shape(2)):
		return a.Shape(1)
	}
	return nil
}

func choose[T any, E ~func(*eval.Eval) T](arg func(*eval.Args, int) E, pending E) func(*eval.Args) E {
	return func(a *eval.Args) E {
		decide := condition(a, 0, 1, 2)
		then := arg(a, 1)
		otherwise := arg(a, 2)
		return func(e *eval.Eval) T {
			switch holds, known := decide(e); {
			case !known:
				return pending(e)
			case holds:
				return then(e)
			}
			return otherwise(e)
		}
	}
}

// condition compiles an argument that decides which others are computed. While
// it is not known, those that are safe to try ask for their cells, to save a round.
func condition(a *eval.Args, arg int, guarded ...int) func(*eval.Eval) (holds, known bool) {
	var likely []eval.ScalarExpr
	for _, i := range guarded {
		if n := a.Nodes[i]; !n.Constant && isPlain(n) {
			likely = append(likely, a.Scalar(i))
		}
	}
	value := a.Scalar(arg)
	return func(e *eval.Eval) (holds, known bool) {
		misses := e.Misses()
		v := value(e)
		if e.Misses() == misses {
			return v.Bool(), true
		}
		for _, try := range likely {
			_ = e.Try(func() { try(e) })
		}
		return false, false
	}
}

func choice(a *eval.Args) eval.Operator {
	return func(b *eval.Block) *sparse.Column {
		holds := conditions(b, a, 1, 2)
		return b.Coalesce(b.When(holds, true, a.Column(1)), b.When(holds, false, a.Column(2)))
	}
}

// conditions is [condition] for a block, of the first argument.
func conditions(b *eval.Block, a *eval.Args, guarded ...int) *sparse.Column {
	holds := b.Truths(b.Value(a.Nodes[0]))
	for i := 0; i < len(guarded) && holds.IsPending(); i++ {
		b.Foresee(a.Nodes[guarded[i]])
	}
	return holds
}

// isPlain reports whether n is operators over constants and stored measures, so
// that computing it needlessly can neither recurse nor cost much.
func isPlain(n *eval.Node) bool {
	if measure, alone := n.Measure(); alone {
		return measure.Kind == space.MeasureTier
	}
	return n.Type == eval.Scalar && (n.Constant ||
		n.Func != nil && n.Func.Syntax == eval.Infix && !slices.ContainsFunc(n.Args, func(arg *eval.Node) bool { return !isPlain(arg) }))
}

// each compiles every argument from one on.
func each[E eval.Expr](a *eval.Args, from int, arg func(int) E) []E {
	var exprs []E
	for i := from; i < a.Len(); i++ {
		a.Eval.Check()
		if !a.Has(i) {
			a.Refuse("argument %d is missing", i+1)
		}
		exprs = append(exprs, arg(i))
	}
	return exprs
}

func coalesce(a *eval.Args) eval.ScalarExpr {
	values := each(a, 0, a.Scalar)
	return func(e *eval.Eval) scalar.Value {
		for _, value := range values {
			if v := value(e); !v.IsEmpty() {
				return v
			}
		}
		return scalar.Empty()
	}
}

func coalescence(a *eval.Args) eval.Operator {
	return func(b *eval.Block) *sparse.Column {
		c := b.Value(a.Nodes[0])
		for i := 1; i < a.Len(); i++ {
			c = b.Coalesce(c, b.Guarded(b.Apply(sparse.Test(true), c), true, a.Column(i)))
		}
		return c
	}
}

func isError(a *eval.Args) eval.ScalarExpr {
	value := a.Scalar(0)
	return func(e *eval.Eval) scalar.Value {
		misses := e.Misses()
		fails := e.Fails(func() { value(e) })
		if e.Misses() == misses {
			return scalar.Bool(fails)
		}
		return scalar.Pending()
	}
}

func raise(a *eval.Args) eval.ScalarExpr {
	message := a.ScalarOr(0, scalar.Text("the formula called Error()"))
	return func(e *eval.Eval) scalar.Value {
		fault.Raise("%s", message(e).String())
		return scalar.Empty()
	}
}

func unavailable(a *eval.Args) eval.ScalarExpr {
	message := a.Text(0)
	return func(e *eval.Eval) scalar.Value {
		fault.Missing("%s", message(e))
		return scalar.Empty()
	}
}

func cast(a *eval.Args) eval.ScalarExpr {
	target := a.Flag(1)
	return unary(func(v scalar.Value) scalar.Value {
		if !v.IsPresent() {
			return v
		}
		switch target {
		case "INTEGER":
			return scalar.Round(v.Number(), 0, scalar.Truncate)
		case "STRING":
			return scalar.Text(v.String())
		case "BOOLEAN":
			return scalar.Bool(v.Bool())
		case "DATETIME", "DATE":
			return scalar.Date(v.Time())
		}
		return v.Number()
	})(a)
}
