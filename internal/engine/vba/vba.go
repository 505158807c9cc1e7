// Package vba is the functions that MDX borrows from Visual Basic and Excel.
// They take values and give a value, and know nothing of cubes.
package vba

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Functions returns the library. A name with two forms occurs twice.
func Functions() []*eval.Func {
	var funcs []*eval.Func
	numbers := slices.Concat(rounding(), mathematics())
	others := slices.Concat(texts(), searches(), conversions(), formats(), dates(), intervals(), annuities(), depreciation())
	for _, f := range append(numbers, others...) {
		funcs = append(funcs, f.declare())
	}
	return funcs
}

// function is the short form of an [eval.Func] whose arguments are all values.
type function struct {
	signature     string // such as "Mid(text, start, length?)"; a question mark means optional
	doc           string
	example, want string
	empty         emptiness
	body          func(*call) scalar.Value
}

// emptiness says which arguments make the result empty if they are.
type emptiness uint8

const (
	ifFirst    emptiness = iota
	ifSecond             // for a function whose first argument is a setting
	ifRequired           // any that is not optional
	sameUnit             // the first, whose unit the result keeps
	never
)

const maxArgs = 6

func (f function) declare() *eval.Func {
	name, list, _ := strings.Cut(strings.TrimSuffix(f.signature, ")"), "(")
	declared := &eval.Func{Name: name, Returns: eval.Scalar, Doc: f.doc, Example: eval.Example{MDX: f.example, Want: f.want}}
	declared.Circumstantial = slices.Contains(clocks, name)
	var strict []int
	for i, param := range strings.Fields(strings.ReplaceAll(list, ",", "")) {
		param, optional := strings.CutSuffix(param, "?")
		declared.Params = append(declared.Params, eval.Param{Name: param, Type: eval.Scalar, Optional: optional})
		if i == 0 && (f.empty == ifFirst || f.empty == sameUnit) || i == 1 && f.empty == ifSecond || !optional && f.empty == ifRequired {
			strict = append(strict, i)
		}
	}
	if f.empty == sameUnit {
		declared.Empty = eval.WhenAll(strict...)
	} else if strict != nil {
		declared.Empty = eval.WhenAny(strict...)
	}
	declared.Compile = func(a *eval.Args) eval.Expr { return compile(declared, a, strict, f.body) }
	if len(declared.Params) > 0 {
		declared.Operator = declared.Elementwise
	}
	return declared
}

// compile evaluates every argument before it looks at one, so that a single
// round of fetching serves them all.
func compile(f *eval.Func, a *eval.Args, strict []int, body func(*call) scalar.Value) eval.ScalarExpr {
	exprs := make([]eval.ScalarExpr, a.Len())
	for i := range exprs {
		exprs[i] = a.ScalarOr(i, scalar.Empty())
	}
	return func(e *eval.Eval) scalar.Value {
		var args [maxArgs]scalar.Value // not c's own: an argument may come back to this very call
		pending := false
		size := 0
		for i, expr := range exprs {
			args[i] = expr(e)
			pending = pending || args[i].IsPending()
			size += args[i].Bytes()
		}
		e.CheckAfter(1 + size)
		if pending {
			return scalar.Pending()
		}
		for _, i := range strict {
			if args[i].IsEmpty() {
				return scalar.Empty()
			}
		}
		c := latestCall.In(e)
		c.fn = f
		c.eval = e
		c.args = args
		return body(c)
	}
}

// latestCall spares each call an allocation. None is made inside another, as the arguments are computed before.
var latestCall eval.Local[call]

// call is a function with its arguments. An omitted one is empty.
type call struct {
	fn   *eval.Func
	eval *eval.Eval
	args [maxArgs]scalar.Value

	formats map[string]*numfmt.Format // those that the evaluation has used lately
}

func (c *call) text(i int) string   { return c.args[i].String() }
func (c *call) float(i int) float64 { return c.args[i].Float() }

// intOr returns a whole-number argument, or omitted if it is empty.
func (c *call) intOr(i, omitted int) int {
	if c.args[i].IsEmpty() {
		return omitted
	}
	return c.args[i].Int()
}

// atLeast is intOr for an argument that has a lower bound.
func (c *call) atLeast(i, omitted, least int) int {
	n := c.intOr(i, omitted)
	if n < least {
		c.refuse(i, "%d or more", least)
	}
	return n
}

// between is intOr for an argument that has both bounds.
func (c *call) between(i, omitted, least, most int) int {
	n := c.intOr(i, omitted)
	if n < least || n > most {
		c.refuse(i, "from %d to %d", least, most)
	}
	return n
}

// refuse fails the cell, saying what the i-th argument must be.
func (c *call) refuse(i int, must string, args ...any) {
	got := c.text(i)
	if c.args[i].IsEmpty() {
		got = "empty"
	} else if c.args[i].Kind() == scalar.KindText {
		got = `"` + got + `"`
	}
	fault.Raise("%s: %s is %s, and must be "+must, append([]any{c.fn.Name, c.fn.Params[i].Name, got}, args...)...)
}
