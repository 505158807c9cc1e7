package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

func texts() []*eval.Func {
	const safe = " CONSTRAINED allows only names, which suits text from a user."
	toMember := compiled[eval.MemberExpr](eval.Member)
	toSet := compiled[eval.SetExpr](eval.Set)
	return []*eval.Func{
		call("StrToMember", "text CONSTRAINED?", toMember, folds(foldText(eval.Member)), shapeless,
			doc("Gives the member that a text of MDX stands for."+safe, `StrToMember("[Geo].[" + "Rome]")`, "Rome")),
		call("Members", "text", toMember, folds(foldText(eval.Member)), shapeless,
			doc("The same as StrToMember.", `Members("[Geo].[Rome]")`, "Rome")),
		call("StrToTuple", "text CONSTRAINED? hierarchy...", compiled[eval.TupleExpr](eval.Tuple), folds(foldText(eval.Tuple)), shapeless,
			doc("Gives the tuple that a text of MDX stands for."+safe, `StrToTuple("([Geo].[Rome], [Product].[Tea])")`, "(Rome, Tea)")),
		call("StrToSet", "text CONSTRAINED? hierarchy...", toSet, shaped(textShape),
			doc("Gives the set that a text of MDX stands for."+safe,
				`StrToSet("{[Geo].[Rome], [Geo].[Oslo]}", CONSTRAINED)`, "{Rome, Oslo}")),
		call("NameToSet", "text", toSet, shaped(textShape),
			doc("Gives the set of the member that a text names.", `NameToSet("[Geo].[Rome]")`, "{Rome}")),
		call("StrToValue", "text CONSTRAINED?", compiled[eval.ScalarExpr](eval.Scalar), folds(foldText(eval.Scalar)),
			doc("Gives the value that a text of MDX stands for. CONSTRAINED allows only a literal.", `StrToValue("[Units] / 4")`, "25")),
		call("MemberToStr", "member", memberName((*space.Reader).UniqueName, true),
			doc("Writes a member as MDX.", "MemberToStr([Geo].[Italy])", "[Geo].[Italy]")),
		call("TupleToStr", "tuple", func(a *eval.Args) eval.ScalarExpr {
			tuple := a.Tuple(0)
			return func(e *eval.Eval) scalar.Value { return scalar.Text(tupleText(e, tuple(e))) }
		}, doc("Writes a tuple as MDX.", "TupleToStr(([Geo].[Italy], [Product].[Tea]))", "([Geo].[Italy], [Product].[Tea])")),
		call("SetToArray", "set more:set...", setToArray(false),
			doc("Lists the cells of a crossjoin. "+
				"Values have no array type, so the list is a text.",
				"SetToArray([Product].[Item].Members)", "{75, 25}")),
		call("SetToArray", "set value", setToArray(true),
			doc("Lists a value at each tuple, likewise.", "SetToArray([Product].[Item].Members, [Units] * 2)", "{150, 50}")),
		call("SetToStr", "set", setToStr,
			doc("Writes a set as MDX.", "SetToStr([Product].[Item].Members)", "{[Product].[Coffee], [Product].[Tea]}")),
	}
}

// bindText binds MDX that a function was given.
func bindText(e *eval.Eval, a *eval.Args, text string, want eval.Type) *eval.Node {
	n := e.Host.Compile(text, want)
	if a.Flagged("CONSTRAINED") && !onlyNames(n) {
		fault.Raise("CONSTRAINED allows only names and literals, and the text %q has more", text)
	}
	return n
}

func onlyNames(n *eval.Node) bool {
	if n.Func != nil && (n.Func.Role == eval.Gathers || n.Func.Spells) {
		return !slices.ContainsFunc(n.Args, func(arg *eval.Node) bool { return !onlyNames(arg) })
	}
	return n.Constant
}

func compiled[E interface {
	~func(*eval.Eval) T
	eval.Expr
}, T any](want eval.Type) func(*eval.Args) E {
	return func(a *eval.Args) E {
		text := a.Text(0)
		return func(e *eval.Eval) (result T) {
			misses := e.Misses()
			source := text(e)
			if e.Misses() != misses {
				fault.Raise("the text is not known yet") // dropped, as it follows a miss
			}
			e.Nest(func() {
				bind := func() *eval.Node { return bindText(e, a, source, want).Single("a text of MDX") }
				var n *eval.Node
				if a.Nodes[0].Constant {
					n = bind()
				} else {
					n = a.Guard(e).Bound(source, bind)
				}
				e.Deepen(n.Stack())
				result = n.Expr.(E)(e)
			})
			return result
		}
	}
}

// foldText binds a constant text at once. If that fails, so will each cell that needs it.
func foldText(want eval.Type) func(*eval.Args) *eval.Node {
	return func(a *eval.Args) (n *eval.Node) {
		if a.Nodes[0].Constant {
			_ = fault.Try(func() { a.Eval.Nest(func() { n = bindText(a.Eval, a, a.Text(0)(a.Eval), want) }) })
		}
		return n
	}
}

func textShape(a *eval.Args) []*space.Hierarchy {
	if n := foldText(eval.Set)(a); n != nil {
		return n.Shape
	}
	return nil
}

// tupleText writes a tuple as MDX.
func tupleText(e *eval.Eval, t space.Tuple) string {
	names := make([]string, len(t))
	for i, m := range t {
		names[i] = e.Reader.UniqueName(m)
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return "(" + strings.Join(names, ", ") + ")"
}

func setToStr(a *eval.Args) eval.ScalarExpr {
	set := a.Set(0)
	return settled(func(e *eval.Eval) scalar.Value {
		var all strings.Builder
		for i, t := range set(e).Tuples() {
			e.Step(len(t))
			if i > 0 {
				all.WriteString(", ")
			}
			all.WriteString(tupleText(e, t))
			e.AdmitText(int64(all.Len()))
		}
		return scalar.Text("{" + all.String() + "}")
	})
}

func setToArray(valued bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		set := a.Lazy(0)
		loop := a.Loop(0, 1)
		if !valued {
			set = crossjoin(a)
		}
		return settled(func(e *eval.Eval) scalar.Value {
			values, _ := loop.Values(e, set(e))
			var all strings.Builder
			for i, v := range values {
				if i > 0 {
					all.WriteString(", ")
				}
				all.WriteString(v.String())
				e.AdmitText(int64(all.Len()))
			}
			return scalar.Text("{" + all.String() + "}")
		})
	}
}
