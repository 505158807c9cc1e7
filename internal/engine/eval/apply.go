package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Param returns the parameter of the i-th argument, or nil if there is none.
func (f *Func) Param(i int) *Param {
	if i < len(f.Params) {
		return &f.Params[i]
	}
	first := slices.IndexFunc(f.Params, func(p Param) bool { return p.Repeats })
	if first < 0 {
		return nil
	}
	return &f.Params[first+(i-first)%(len(f.Params)-first)]
}

// Apply compiles a call.
func (f *Func) Apply(a *Args) *Node {
	if f.Fold != nil {
		if n := f.Fold(a); n != nil {
			return n
		}
	}
	reach := a.Reach
	n := &Node{Type: f.Returns, Func: f, Args: a.Nodes, Span: a.Span, call: a}
	n.several = f.fitArguments(a)
	switch shaped := slices.IndexFunc(a.Nodes, func(arg *Node) bool { return arg != nil && arg.Type != Scalar && arg.Type != Flag }); {
	case f.Returns == Scalar:
	case f.Shape != nil:
		n.Shape = f.Shape(a)
	case shaped >= 0:
		n.Shape = a.Nodes[shaped].Shape
	}
	n.Expr = f.Compile(a)
	if f.Operator != nil {
		n.operator = f.Operator(a)
	}
	a.Eval = nil // the node may outlive it
	n.overTicks(reach)
	takesSet := slices.ContainsFunc(a.Nodes, func(arg *Node) bool { return arg != nil && arg.Type == Set })
	if f.Returns == Set && (!takesSet || f.Role == Gathers || f.Expands) {
		n.Expr = Visible(n.Expr.(SetExpr), reach)
	}
	if takesSet && f.Returns == Scalar && reach == InValue {
		n.Expr = asFormula(n.Expr.(ScalarExpr))
	}
	if (takesSet || f.Returns == Set) && !f.Light && (f.Role != Gathers || len(a.Nodes) > 8) {
		n.Expr = Remembered(n.Expr)
	}
	n.countStack(takesSet)
	return n
}

// Visible returns a set without the tuples that the query's filters hide.
func Visible(set SetExpr, reach Reach) SetExpr {
	return func(e *Eval) space.Set { return e.Visible(set(e), reach) }
}

// asFormula makes a value that iterates inside an axis's expression overwrite
// the context, as it would in a calculated member.
func asFormula(value ScalarExpr) ScalarExpr {
	return func(e *Eval) scalar.Value {
		was := e.inFormula
		e.inFormula = true
		v := value(e)
		e.inFormula = was
		return v
	}
}
