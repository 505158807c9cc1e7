package funcs

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

func surroundings() []*eval.Func {
	all := []*eval.Func{
		call("Axis", "index", func(a *eval.Args) eval.SetExpr {
			index := a.Int(0, 0)
			return func(e *eval.Eval) space.Set { return e.Axis(index(e)) }
		}, shapeless, light, doc("Gives the tuples on an axis of the query. Columns are axis 0.", "Axis(0).Count", "1")),
		call("ValidMeasure", "tuple", validMeasure, takesSeveral(func(*eval.Args) bool { return true }),
			doc("Gives a cell with the dimensions that its measure is unrelated to moved to their All members, "+
				"and members below its grain moved up to it.",
				"ValidMeasure(([Units], [Geo].[Rome]))", "30")),
		call("LookupCube", "cube text", func(a *eval.Args) eval.ScalarExpr {
			return binary(func(e *eval.Eval, cube, text scalar.Value) scalar.Value {
				return e.Host.Lookup(cube.String(), text.String())
			})(a)
		}, doc("Computes a text of MDX in another cube of the database.", `LookupCube("Shop", "([Geo].[Rome], [Units])")`, "30")),
		call("This", "", func(*eval.Args) eval.ScalarExpr { return (*eval.Eval).This }, empty(eval.AtCurrentCell()),
			operates(func(*eval.Args) eval.Operator { return (*eval.Block).This }),
			doc("In an assignment, gives the cell as the earlier assignments left it.", "Sum({[Revenue]}, This)", "200")),
		call("CalculationCurrentPass", "", func(*eval.Args) eval.ScalarExpr {
			return func(e *eval.Eval) scalar.Value { return scalar.Int(e.Pass()) }
		}, doc("Gives the number of assignments in force.", "CalculationCurrentPass()", "0")),
		call("CalculationPassValue", "value pass ABSOLUTE|RELATIVE? ALL?", passValue,
			doc("Computes a value with only the assignments up to a pass. Pass 0 is the facts.",
				"CalculationPassValue([Units], 0)", "100")),
		call("UserName", "", func(a *eval.Args) eval.ScalarExpr { return a.ScalarOr(0, scalar.Text(a.Eval.User)) }, circumstantial,
			doc("Gives the connection's user.", "UserName()", "guest")),
		call("CustomData", "", func(a *eval.Args) eval.ScalarExpr {
			if a.Eval.CustomData == "" {
				return a.ScalarOr(0, scalar.Empty())
			}
			return a.ScalarOr(0, scalar.Text(a.Eval.CustomData))
		}, circumstantial, doc("Gives the connection's CustomData, or an empty value.", "IsEmpty(CustomData())", "true")),
		call("Parameter", "name NUMERIC|STRING default description?", parameter((*eval.Args).Scalar), folds(foldParameter), circumstantial,
			doc("Gives the value passed under a name, or a default.", `Parameter("rate", NUMERIC, 1.5)`, "1.5")),
		call("Parameter", "name hierarchy default:member description?",
			parameter((*eval.Args).Member), folds(foldParameter), circumstantial,
			doc("Gives the member whose name is passed under a name, or a default.", `Parameter("place", [Geo], [Geo].[Rome])`, "Rome")),
		call("Parameter", "name hierarchy default:set description?", parameter((*eval.Args).Lazy), folds(foldParameter), circumstantial,
			doc("Gives the set whose MDX is passed under a name, or a default.", `Parameter("places", [Geo], {[Geo].[Rome]})`, "{Rome}")),
		call("ParamRef", "name", parameterReference[eval.ScalarExpr](eval.Scalar), branches,
			doc("Gives a value that Parameter declares elsewhere in the statement.",
				`Parameter("rate", NUMERIC, 2) * ParamRef("rate")`, "4")),
		call("ParamRef", "name", parameterReference[eval.MemberExpr](eval.Member), branches, shapeless,
			doc("Gives a member that Parameter declares elsewhere.",
				`{Parameter("place", [Geo], [Geo].[Rome]), ParamRef("place").Parent}`, "{Rome, Italy}")),
		call("CurrentDateString", "format", func(a *eval.Args) eval.ScalarExpr {
			return func(e *eval.Eval) scalar.Value { return scalar.Text(today(e, a.Text(0)(e))) }
		}, circumstantial, doc("Writes today's date by a format string.", `Len(CurrentDateString("yyyy"))`, "4")),
		call("CurrentDateMember", "hierarchy format EXACT|BEFORE|AFTER?", currentDateMember, circumstantial,
			doc("Gives the member whose name is today's date written by a format string. BEFORE and AFTER settle for the nearest.",
				`CurrentDateMember([Time], "\[Ti\me\]\.\[yyyy\]", BEFORE)`, "2025")),
	}
	for _, part := range []struct{ name, about, want string }{
		{"Value", "value", "100"}, {"Goal", "goal", "80"}, {"Status", "status, from -1 to 1", "1"},
		{"Trend", "trend, from -1 to 1", "0"}, {"Weight", "weight", "2"},
	} {
		all = append(all, call("KPI"+part.name, "name", kpi(part.name), folds(foldKPI(part.name)), shapeless,
			doc("Gives the measure that computes a KPI's "+part.about+".", "KPI"+part.name+`("Volume").Value`, part.want)))
	}
	return append(all, call("KPICurrentTimeMember", "name", kpi("CurrentTimeMember"), shapeless,
		doc("Gives the member that a KPI takes as the present.", `KPICurrentTimeMember("Volume")`, "2025")))
}

func validMeasure(a *eval.Args) eval.ScalarExpr {
	tuple := a.Tuple(0)
	return func(e *eval.Eval) scalar.Value {
		t := tuple(e)
		if t == nil {
			return scalar.Empty()
		}
		defer e.Restore(e.Mark())
		e.Move(t...)
		if m := e.Current(measuresHierarchy(e)); m.Kind == space.MeasureTier {
			e.MoveToGrain(m.Measure())
		}
		return e.Cell()
	}
}

func passValue(a *eval.Args) eval.ScalarExpr {
	value := a.Scalar(0)
	pass := a.Int(1, 0)
	relative := a.Flagged("RELATIVE")
	return func(e *eval.Eval) scalar.Value {
		n := pass(e)
		if relative {
			n += e.Pass()
		}
		return e.AtPass(n, value)
	}
}

func kpi(part string) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		name := a.Text(0)
		return func(e *eval.Eval) space.Member { return e.Host.KPI(name(e), part) }
	}
}

func foldKPI(part string) func(*eval.Args) *eval.Node {
	return func(a *eval.Args) *eval.Node {
		if !a.Nodes[0].Constant {
			return nil
		}
		return eval.MemberNode(measuresHierarchy(a.Eval), kpi(part)(a)(a.Eval))
	}
}

// parameter compiles the default, which foldParameter always comes before.
func parameter[E eval.Expr](arg func(*eval.Args, int) E) func(*eval.Args) E {
	return func(a *eval.Args) E { return arg(a, 2) }
}

func foldParameter(a *eval.Args) *eval.Node {
	if !a.Nodes[0].Constant {
		a.Refuse("the name of a parameter must be a literal text")
	}
	e := a.Eval
	n := a.Nodes[2]
	name := a.Text(0)(e)
	switch v, passed := e.Parameter(name); {
	case !passed:
	case n.Type != eval.Scalar:
		e.Nest(func() { n = e.Host.Compile(v.String(), n.Type) })
		if !onlyNames(n) {
			a.Refuse("the parameter %q may only name members", name)
		}
	case a.Flagged("NUMERIC"):
		n = eval.Literal(v.Number(), "@"+name)
	default:
		n = eval.Literal(scalar.Text(v.String()), "@"+name)
	}
	if n.Type != eval.Scalar {
		space.CommonShape(a.Shape(1), n.Shape)
	}
	e.Declared[strings.ToLower(name)] = n
	return n
}

func parameterReference[E interface {
	~func(*eval.Eval) T
	eval.Expr
}, T any](want eval.Type) func(*eval.Args) E {
	return func(a *eval.Args) E {
		name := a.Text(0)
		return func(e *eval.Eval) (result T) {
			n := e.Declared[strings.ToLower(name(e))]
			if v, passed := e.Parameter(name(e)); n == nil && passed {
				n = eval.Literal(v, "")
			}
			if n != nil && n.Type == eval.Member && want == eval.Scalar {
				n = &eval.Node{Expr: eval.CellAt(n)}
			}
			if n == nil || n.Type != want {
				fault.Raise("the statement declares no %s parameter %q; declare it with Parameter", want, name(e))
			}
			e.Nest(func() {
				e.Deepen(n.Stack())
				result = n.Expr.(E)(e)
			})
			return result
		}
	}
}

func today(e *eval.Eval, layout string) string {
	return numfmt.Compile(layout, e.Language).Format(scalar.Date(e.Clock()).Export())
}
