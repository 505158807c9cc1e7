package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// trait sets what is special about a form.
type trait func(*eval.Func)

// form declares a function. Its result's type is that of what compile returns.
func form[T eval.Expr](syntax eval.Syntax, name, params string, compile func(*eval.Args) T, traits ...trait) *eval.Func {
	f := &eval.Func{Name: name, Syntax: syntax, Params: parseParams(params), Compile: func(a *eval.Args) eval.Expr { return compile(a) }}
	var result T
	switch eval.Expr(result).(type) {
	case eval.MemberExpr:
		f.Returns = eval.Member
	case eval.TupleExpr:
		f.Returns = eval.Tuple
	case eval.SetExpr:
		f.Returns = eval.Set
	case eval.LevelExpr:
		f.Returns = eval.Level
	case eval.HierarchyExpr:
		f.Returns = eval.Hierarchy
	case eval.DimensionExpr:
		f.Returns = eval.Dimension
	}
	for _, apply := range traits {
		apply(f)
	}
	return f
}

func call[T eval.Expr](name, params string, compile func(*eval.Args) T, traits ...trait) *eval.Func {
	return form(eval.Call, name, params, compile, traits...)
}

func method[T eval.Expr](name, params string, compile func(*eval.Args) T, traits ...trait) *eval.Func {
	return form(eval.Method, name, params, compile, traits...)
}

func infix[T eval.Expr](name, params string, compile func(*eval.Args) T, traits ...trait) *eval.Func {
	return form(eval.Infix, name, params, compile, traits...)
}

// parseParams reads a list such as "set count? by:level ASC|DESC? more:set...".
// A parameter is of the type after its colon, or else of the type that it is
// named for, or else a value. Upper-case words are flags. A "?" marks one that
// may be omitted, and "..." one that may also repeat.
func parseParams(list string) []eval.Param {
	var params []eval.Param
	for word := range strings.FieldsSeq(list) {
		var p eval.Param
		word, p.Repeats = strings.CutSuffix(word, "...")
		word, p.Optional = strings.CutSuffix(word, "?")
		p.Optional = p.Optional || p.Repeats
		name, kind, typed := strings.Cut(word, ":")
		p.Name = name
		if !typed {
			kind = strings.TrimRight(name, "123")
		}
		if word == strings.ToUpper(word) && word != eval.Null.String() {
			p.Type = eval.Flag
			p.Flags = strings.Split(word, "|")
		}
		for t := range eval.TypeCount {
			if t.String() == kind {
				p.Type = t
			}
		}
		params = append(params, p)
	}
	return params
}

// doc gives a form its sentence, and an example with its result.
func doc(text, example, want string) trait {
	return func(f *eval.Func) {
		f.Doc = text
		f.Example = eval.Example{MDX: example, Want: want}
	}
}

func empty(rule eval.Emptiness) trait { return func(f *eval.Func) { f.Empty = rule } }
func returns(t eval.Type) trait       { return func(f *eval.Func) { f.Returns = t } }
func gathers(f *eval.Func)            { f.Role = eval.Gathers }
func expands(f *eval.Func)            { f.Expands = true }
func branches(f *eval.Func)           { f.Role = eval.Branches }
func crosses(f *eval.Func)            { f.Role = eval.Crosses }
func unites(f *eval.Func)             { f.Role = eval.Unites }
func sorts(f *eval.Func)              { f.Role = eval.Sorts }
func picksBest(f *eval.Func)          { f.Role = eval.Ranks }
func counts(f *eval.Func)             { f.Counts = true }
func quotes(f *eval.Func)             { f.Quotes = true }
func subtracts(f *eval.Func)          { f.Role = eval.Subtracts }
func spells(f *eval.Func)             { f.Spells = true }
func opens(f *eval.Func)              { f.Opens = true }
func light(f *eval.Func)              { f.Light = true }
func keepsExisting(f *eval.Func)      { f.Role = eval.Exists }
func circumstantial(f *eval.Func)     { f.Circumstantial = true }

func operates(operator func(*eval.Args) eval.Operator) trait {
	return func(f *eval.Func) { f.Operator = operator }
}

// elementwise marks a form that needs each of its arguments, which are values, and depends on nothing else.
func elementwise(f *eval.Func) { f.Operator = f.Elementwise }

func sifts(sieve func(*eval.Args) func(*eval.Block) eval.Sieve) trait {
	return func(f *eval.Func) { f.Sieve = sieve }
}

func aside(f *eval.Func) { f.Heading = eval.Aside }
func along(f *eval.Func) { f.Heading = eval.Along }
func down(f *eval.Func)  { f.Heading = eval.Down }

func spreads(how eval.Spread) trait { return func(f *eval.Func) { f.Spread = how } }

func takesSeveral(when func(*eval.Args) bool) trait { return func(f *eval.Func) { f.Several = when } }

func folds(fold func(*eval.Args) *eval.Node) trait { return func(f *eval.Func) { f.Fold = fold } }

func shaped(shape func(*eval.Args) []*space.Hierarchy) trait {
	return func(f *eval.Func) { f.Shape = shape }
}

// shapeless marks a form whose hierarchies only evaluation can tell.
func shapeless(f *eval.Func) { f.Shape = func(*eval.Args) []*space.Hierarchy { return nil } }

func shapeOf(i int) trait {
	return shaped(func(a *eval.Args) []*space.Hierarchy { return a.Shape(i) })
}

// alike marks a form whose arguments must have the same hierarchies as its result.
func alike(f *eval.Func) {
	f.Shape = func(a *eval.Args) (shape []*space.Hierarchy) {
		for i := range a.Len() {
			shape = space.CommonShape(shape, a.Shape(i))
		}
		return shape
	}
}

// joined marks a form whose result has the hierarchies of each argument in turn.
func joined(f *eval.Func) {
	f.Shape = func(a *eval.Args) (shape []*space.Hierarchy) {
		known := true
		for i := range a.Len() {
			shape = append(shape, a.Shape(i)...)
			known = known && a.Shape(i) != nil
		}
		space.RequireDistinct(shape)
		if !known {
			return nil
		}
		return slices.Clip(shape)
	}
}
