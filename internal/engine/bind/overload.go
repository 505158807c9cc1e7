package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// term is an expression whose type may still depend on its use: a * b is a
// product in a formula, and a crossjoin on an axis.
type term struct {
	span olap.Span

	kind eval.Type // of a leaf
	make func() *eval.Node
	word string // a flag, in upper case

	forms []form // of a call
}

// form is a function that a call's arguments fit.
type form struct {
	f    *eval.Func
	args []*term // by parameter; nil where one is omitted
	cost int     // of converting them
}

func leaf(span olap.Span, n *eval.Node) *term {
	return &term{span: span, kind: n.Type, make: func() *eval.Node { return n }}
}

// choose returns the form that gives a type most directly, and what that costs.
// It reports false if there is none.
func (b *Binder) choose(t *term, want eval.Type) (best *form, cost int, ok bool) {
	if t.forms == nil {
		_, cost, ok = b.library.Conversion(t.kind, want)
		return nil, cost, ok
	}
	const lastResort = 1 << 40
	least := 0
	for i := range t.forms {
		f := &t.forms[i]
		_, conversion, converts := b.library.Conversion(f.f.Returns, want)
		rank := conversion + f.cost
		if conversion > 0 && f.f.Role == eval.Branches {
			rank += lastResort
		}
		if converts && (best == nil || rank < least) {
			best = f
			cost = conversion + f.cost
			least = rank
		}
	}
	return best, cost, best != nil
}

// natural returns the type that a term has where nothing asks for another.
func (t *term) natural() eval.Type {
	if t.forms == nil {
		return t.kind
	}
	return slices.MinFunc(t.forms, func(a, b form) int { return a.cost - b.cost }).f.Returns
}

// build compiles a term as a type.
func (b *Binder) build(t *term, want eval.Type) *eval.Node {
	b.e.Check()
	defer b.e.Unwind(b.e.Deepen(termStack))
	form, _, ok := b.choose(t, want)
	if !ok {
		fault.At(t.span, olap.ErrType, "a %s is needed here, and this is a %s%s", want, t.natural(), advice(t.natural(), want))
	}
	defer func(was eval.Reach) { b.reach = was }(b.reach)
	if want == eval.Scalar {
		b.reach = b.reach.OfValues()
	}
	var n *eval.Node
	if form == nil {
		n = t.make()
	} else {
		args := make([]*eval.Node, len(form.args))
		reach := b.reach
		b.reach = reach.Inside(form.f)
		for i, arg := range form.args {
			if arg != nil {
				args[i] = b.build(arg, form.f.Param(i).Type)
			}
		}
		b.reach = reach
		n = b.apply(form.f, args, t.span)
	}
	if n.Type == eval.Null && want != eval.Null {
		return eval.NullNode(want)
	}
	steps, _, _ := b.library.Conversion(n.Type, want)
	for _, step := range steps {
		n = b.apply(step, []*eval.Node{n}, t.span)
	}
	return n
}

func advice(have, want eval.Type) string {
	switch {
	case have == eval.Set && want == eval.Scalar:
		return "; aggregate it, as with Sum(set, value)"
	case have == eval.Set && (want == eval.Member || want == eval.Tuple):
		return "; take one of its tuples with .Item(0)"
	case have == eval.Scalar && want == eval.Set:
		return "; name the calculation with WITH MEMBER [Measures].[Name] AS ..., and use that"
	}
	return ""
}

// apply compiles one call.
func (b *Binder) apply(f *eval.Func, args []*eval.Node, span olap.Span) (n *eval.Node) {
	fault.Pointing(span, func() { n = f.Apply(&eval.Args{Eval: b.e, Nodes: args, Span: span, Reach: b.reach}) })
	b.observeCall(f, args, n)
	return n
}

func (b *Binder) operator(span olap.Span, syntax eval.Syntax, name string, operands ...syntax.Expr) *term {
	forms := b.library.Forms(name, syntax)
	return b.overload(span, forms, b.arguments(forms, operands))
}

func (b *Binder) call(x *syntax.Call) *term {
	name := x.Name.Text
	if x.Receiver != nil {
		receiver := b.term(x.Receiver)
		forms := b.library.Forms(name, eval.Method)
		if forms == nil {
			unknown(x.Name.Span, "there is no method "+name, name, b.library.Names(eval.Method), asIs)
		}
		if len(x.Args) > 0 && !slices.ContainsFunc(forms, func(f *eval.Func) bool { return len(f.Params) > 1 || f.Returns != eval.Set }) {
			// As in member.Children(0), which leaves out Item.
			receiver = b.overload(x.Span, forms, []*term{receiver})
			forms = b.library.Forms("Item", eval.Method)
		}
		return b.overload(x.Span, forms, append([]*term{receiver}, b.arguments(forms, x.Args)...))
	}
	forms := b.functions(name)
	if forms == nil && b.findSet(name) != nil {
		set := &syntax.Name{Place: x.Place, Segments: []syntax.Segment{x.Name}}
		return b.call(&syntax.Call{Place: x.Place, Receiver: set, Name: syntax.Segment{Text: "Item"}, Args: x.Args})
	} else if forms == nil && strings.EqualFold(name, "Predict") {
		fault.At(x.Name.Span, olap.ErrUnsupported, "Predict is not supported, as there are no mining models")
	} else if forms == nil {
		unknown(x.Name.Span, "there is no function "+name, name, b.library.Names(eval.Call), asIs)
	}
	return b.overload(x.Span, forms, b.arguments(forms, x.Args))
}

// functions returns the forms of a name that is called. A method may be called so too.
func (b *Binder) functions(name string) []*eval.Func {
	if f := b.options.Functions[strings.ToUpper(name)]; f != nil {
		return []*eval.Func{f}
	}
	if forms := b.library.Forms(name, eval.Call); forms != nil {
		return forms
	}
	return b.library.Forms(name, eval.Method)
}

func (b *Binder) arguments(forms []*eval.Func, args []syntax.Expr) []*term {
	var flags []string
	for _, f := range forms {
		for _, p := range f.Params {
			flags = append(flags, p.Flags...)
		}
	}
	terms := make([]*term, len(args))
	for i, arg := range args {
		name, ok := arg.(*syntax.Name)
		switch {
		case arg == nil:
		case !ok || flags == nil || i == 0 || len(name.Segments) > 1 || name.Last().Kind != syntax.Bare:
			terms[i] = b.term(arg)
		case slices.ContainsFunc(flags, name.Last().Is):
			word := strings.ToUpper(name.Last().Text)
			terms[i] = leaf(name.Span, &eval.Node{Type: eval.Flag, Text: word})
			terms[i].word = word
		case fault.Try(func() { terms[i] = b.term(arg) }) != nil:
			word := name.Last().Text
			unknown(name.Span, fmt.Sprintf("%s is no name in the cube, and no flag of %s", word, forms[0].Signature()),
				word, slices.Values(flags), asIs)
		}
	}
	return terms
}

// overload returns the term of a call, with each form that its arguments fit.
func (b *Binder) overload(span olap.Span, forms []*eval.Func, args []*term) *term {
	t := &term{span: span}
	for _, f := range forms {
		if aligned, ok := align(f, args); ok {
			if cost, fitting := b.weigh(f, aligned); fitting == len(aligned) {
				t.forms = append(t.forms, form{f, aligned, cost})
			}
		}
	}
	if t.forms == nil {
		b.refuse(span, forms, args)
	}
	return t
}

// align gives each argument its parameter. An optional one is passed over where
// only one of the two is a flag.
func align(f *eval.Func, args []*term) ([]*term, bool) {
	aligned := make([]*term, 0, len(args))
	for _, arg := range args {
		for skipped := 0; ; skipped++ {
			p := f.Param(len(aligned))
			if p == nil || skipped > len(f.Params) {
				return nil, false
			}
			if arg == nil && p.Optional || arg != nil && (arg.word == "" && p.Type != eval.Flag || slices.Contains(p.Flags, arg.word)) {
				break
			} else if !p.Optional {
				return nil, false
			}
			aligned = append(aligned, nil)
		}
		aligned = append(aligned, arg)
	}
	missing := f.Params[min(len(aligned), len(f.Params)):]
	return aligned, !slices.ContainsFunc(missing, func(p eval.Param) bool { return !p.Optional })
}

// weigh returns the cost of converting some aligned arguments, and how many come before the first that cannot be.
func (b *Binder) weigh(f *eval.Func, args []*term) (cost, fitting int) {
	for i, arg := range args {
		b.e.Check()
		if arg == nil {
			continue
		}
		_, c, ok := b.choose(arg, f.Param(i).Type)
		if !ok {
			return 0, i
		}
		cost += c
	}
	return cost, len(args)
}

// refuse says why no form fits, pointing at an argument where the forms agree on one.
func (b *Binder) refuse(span olap.Span, forms []*eval.Func, args []*term) {
	var signatures, wanted []string
	var culprit *term
	var furthest int
	var hint string
	for _, f := range forms {
		if s := f.Signature(); !slices.Contains(signatures, s) {
			signatures = append(signatures, s)
		}
		aligned, ok := align(f, args)
		if !ok {
			continue
		}
		_, i := b.weigh(f, aligned)
		if culprit == nil || i > furthest {
			furthest = i
			culprit = aligned[i]
			wanted = nil
			hint = advice(culprit.natural(), f.Param(i).Type)
		}
		if kind := f.Param(i).Type.String(); i == furthest && !slices.Contains(wanted, kind) {
			wanted = append(wanted, kind)
		}
	}
	usage := strings.Join(signatures, ", or ")
	if culprit == nil {
		fault.At(span, olap.ErrType, "these arguments do not fit %s; write %s", forms[0].Name, usage)
	}
	if hint == "" {
		hint = "; write " + usage
	}
	fault.At(culprit.span, olap.ErrType, "%s needs a %s here, and this is a %s%s",
		forms[0].Name, strings.Join(wanted, " or a "), culprit.natural(), hint)
}
