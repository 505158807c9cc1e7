// Package bind settles what the names and calls of one statement mean, and
// compiles its expressions. It fails by way of package fault.
package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Options is what a connection decides about binding.
type Options struct {
	IgnoreMissing bool
	Functions     map[string]*eval.Func // the application's own, by upper-case name
	// Lookup evaluates an expression in another cube.
	Lookup func(cube, text string) scalar.Value
}

// Binder binds the expressions of one statement against one cube.
type Binder struct {
	e       *eval.Eval
	options Options
	library *funcs.Library
	place

	members  []*member
	byName   map[string][]*member // by lower-case name, in the order of their definitions
	sets     map[string][]*namedSet
	setOrder []*namedSet
	kpis     []*kpi
	regions  map[*calcs.Scope][]side
	named    []space.Member // the stored measures named so far
	passes   int            // the assignments so far

	compiled      map[compiledText]*eval.Node
	compiledBytes int
	loose         bool // since this was cleared, a short name has found a member that a missing one may have come before

	planning  bool     // the definitions so far are for a plan
	record    *record  // of what is being bound, or nil
	innermost *attempt // the definition that is being bound, or nil

	observed *Observations // or nil
}

// place is where the expression being bound stands.
type place struct {
	scope         eval.Scope // it sees the definitions up to this one
	reach         eval.Reach
	ignoreMissing bool
	aliases       map[string]*eval.Alias
	owner         *calcs.Calculation // whose formula it is, or nil
}

// New returns the binder of an evaluation, with nothing defined.
func New(e *eval.Eval, options Options) *Binder {
	b := &Binder{
		e: e, options: options, library: funcs.Standard(),
		byName: map[string][]*member{}, sets: map[string][]*namedSet{}, regions: map[*calcs.Scope][]side{},
	}
	e.Host = b
	return b
}

// Axis binds a set of the statement's own.
func (b *Binder) Axis(x syntax.Expr) *eval.Node {
	return b.at(b.placeIn(eval.QueryScope, eval.OnAxis), x, eval.Set)
}

// Having binds an axis and the condition that filters it.
func (b *Binder) Having(set, condition syntax.Expr) *eval.Node {
	return b.Axis(call(condition.Pos(), "Filter", set, condition))
}

func (b *Binder) placeIn(scope eval.Scope, reach eval.Reach) place {
	return place{scope: scope, reach: reach, ignoreMissing: b.options.IgnoreMissing && scope == eval.QueryScope && !b.e.Lacks.Names()}
}

func (b *Binder) at(p place, x syntax.Expr, want eval.Type) *eval.Node {
	defer func(was place) { b.place = was }(b.place)
	b.place = p
	return b.build(b.term(x), want)
}

func call(span olap.Span, name string, args ...syntax.Expr) *syntax.Call {
	return &syntax.Call{Place: syntax.Place{Span: span}, Name: syntax.Segment{Span: span, Text: name}, Args: args}
}

// termStack is the bytes of stack that each level of an expression takes to bind.
const termStack = 2304

// term resolves an expression's names, and finds the forms that its calls may take.
func (b *Binder) term(x syntax.Expr) *term {
	b.e.Step(1)
	defer b.e.Unwind(b.e.Deepen(termStack))
	span := x.Pos()
	switch x := x.(type) {
	case *syntax.Name:
		return b.name(x)
	case *syntax.Access:
		return b.access(b.term(x.X), x.Segment, span)
	case *syntax.Call:
		return b.call(x)
	case *syntax.Set:
		return b.operator(span, eval.Brackets, "{}", x.Items...)
	case *syntax.Tuple:
		if len(x.Items) == 1 {
			return b.term(x.Items[0])
		}
		return b.operator(span, eval.Brackets, "()", x.Items...)
	case *syntax.Unary:
		if x.Op == syntax.IsEmpty {
			return b.operator(span, eval.Postfix, string(x.Op), x.X)
		}
		return b.operator(span, eval.Prefix, string(x.Op), x.X)
	case *syntax.Binary:
		return b.chain(x)
	case *syntax.Case:
		return b.term(nestedIIf(x))
	case *syntax.Alias:
		return b.alias(x)
	case *syntax.Cast:
		return b.operator(span, eval.Call, "Cast", x.X, &syntax.Name{
			Place: x.Place, Segments: []syntax.Segment{{Span: span, Text: x.Type}},
		})
	case *syntax.Number:
		v, ok := scalar.ParseNumber(x.Text)
		if !ok {
			fault.At(span, olap.ErrSyntax, "the number %s is out of range", x.Text)
		}
		return leaf(span, eval.Literal(v, x.Text))
	case *syntax.String:
		return leaf(span, eval.Literal(scalar.Text(x.Value), syntax.QuoteString(x.Value)))
	case *syntax.Parameter:
		v, ok := b.e.Parameter(x.Name)
		if !ok {
			unknown(span, fmt.Sprintf("the parameter @%s has no value; pass one with the statement", x.Name),
				x.Name, maps.Keys(b.e.Params), func(name string) string { return "@" + name })
		}
		return leaf(span, eval.Literal(v, "@"+x.Name))
	default:
		return leaf(span, &eval.Node{Type: eval.Null, Constant: true, Text: "NULL"})
	}
}

// chain is term for an operator. It goes along a + b + c in a loop, as growing a
// stack for thousands of terms takes long, and cannot be cancelled.
func (b *Binder) chain(last *syntax.Binary) *term {
	links := make([]*syntax.Binary, 0, 8)
	for x, ok := last, true; ok; x, ok = x.Left.(*syntax.Binary) {
		links = append(links, x)
	}
	t := b.term(links[len(links)-1].Left)
	for _, x := range slices.Backward(links) {
		b.e.Step(1)
		t = b.overload(x.Span, b.library.Forms(string(x.Op), eval.Infix), []*term{t, b.term(x.Right)})
	}
	return t
}

// nestedIIf rewrites CASE.
func nestedIIf(c *syntax.Case) syntax.Expr {
	result := c.Else
	if result == nil {
		result = &syntax.Null{Place: c.Place}
	}
	for i := len(c.Whens) - 1; i >= 0; i-- {
		condition := c.Whens[i].When
		if c.Operand != nil {
			condition = &syntax.Binary{
				Place: syntax.Place{Span: condition.Pos()}, Op: syntax.Equal, Left: c.Operand, Right: condition,
			}
		}
		result = call(c.Span, "IIf", condition, c.Whens[i].Then, result)
	}
	return result
}

func (b *Binder) alias(x *syntax.Alias) *term {
	set := b.term(x.X)
	alias := &eval.Alias{}
	if b.aliases == nil {
		b.aliases = map[string]*eval.Alias{}
	}
	b.aliases[strings.ToLower(x.Name.Text)] = alias
	return &term{span: x.Span, kind: eval.Set, make: func() *eval.Node {
		alias.Node = b.build(set, eval.Set)
		return &eval.Node{Type: eval.Set, Expr: eval.SetExpr(alias.Evaluate), Text: "AS " + x.Name.String(),
			Args: []*eval.Node{alias.Node}, Shape: alias.Node.Shape, Cursor: &alias.Cursor}
	}}
}

func aliasTerm(s syntax.Segment, alias *eval.Alias) *term {
	return &term{span: s.Span, kind: eval.Set, make: func() *eval.Node {
		return &eval.Node{Type: eval.Set, Expr: eval.SetExpr(alias.Get), Text: s.String(), Shape: alias.Node.Shape, Cursor: &alias.Cursor}
	}}
}

// elsewhere runs f, which works on a text other than the statement's. Its error
// names that text, and points at none.
func elsewhere(what func() string, f func()) {
	if err := fault.Try(f); err != nil {
		fault.Throw(&olap.Error{Kind: err.Kind, Message: "in " + what() + ": " + err.Message, Suggestion: err.Suggestion})
	}
}
