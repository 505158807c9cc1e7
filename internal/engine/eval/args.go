package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Args is the bound arguments of a call, each of its parameter's type.
type Args struct {
	Eval  *Eval // the one that binds the call. What is compiled must not use it later.
	Nodes []*Node
	Span  olap.Span
	Reach Reach // of the sets where the call stands
}

// Len returns the number of arguments, counting omitted ones before the last.
func (a *Args) Len() int { return len(a.Nodes) }

// Has reports whether the i-th argument is given.
func (a *Args) Has(i int) bool { return i < len(a.Nodes) && a.Nodes[i] != nil }

// Refuse fails the binding, pointing at the call.
func (a *Args) Refuse(format string, args ...any) { fault.At(a.Span, olap.ErrType, format, args...) }

// Shape returns the hierarchies of an argument, or nil.
func (a *Args) Shape(i int) []*space.Hierarchy {
	if !a.Has(i) {
		return nil
	}
	return a.Nodes[i].Shape
}

// Scalar returns a value argument. An omitted one is the current cell's value.
func (a *Args) Scalar(i int) ScalarExpr {
	if !a.Has(i) {
		return (*Eval).Cell
	}
	return a.Nodes[i].Expr.(ScalarExpr)
}

// ScalarOr returns a value argument, or a constant if it is omitted.
func (a *Args) ScalarOr(i int, omitted scalar.Value) ScalarExpr {
	if !a.Has(i) {
		return func(*Eval) scalar.Value { return omitted }
	}
	return a.Scalar(i)
}

// Int returns a whole-number argument, or a constant if it is omitted.
func (a *Args) Int(i, omitted int) func(*Eval) int {
	value := a.ScalarOr(i, scalar.Int(omitted))
	return func(e *Eval) int { return value(e).Int() }
}

// Text returns a text argument, which is "" if it is omitted.
func (a *Args) Text(i int) func(*Eval) string {
	value := a.ScalarOr(i, scalar.Empty())
	return func(e *Eval) string { return value(e).String() }
}

// Flag returns a flag argument, or "" if it is omitted.
func (a *Args) Flag(i int) string {
	if !a.Has(i) || a.Nodes[i].Type != Flag {
		return ""
	}
	return a.Nodes[i].Text
}

// Flagged reports whether any argument is this flag.
func (a *Args) Flagged(word string) bool {
	return slices.ContainsFunc(a.Nodes, func(n *Node) bool { return n != nil && n.Type == Flag && n.Text == word })
}

// Member returns a member argument.
func (a *Args) Member(i int) MemberExpr { return a.Nodes[i].Expr.(MemberExpr) }

// Tuple returns a tuple argument.
func (a *Args) Tuple(i int) TupleExpr { return a.Nodes[i].Expr.(TupleExpr) }

// Level returns a level argument.
func (a *Args) Level(i int) LevelExpr { return a.Nodes[i].Expr.(LevelExpr) }

// Hierarchy returns a hierarchy argument.
func (a *Args) Hierarchy(i int) HierarchyExpr { return a.Nodes[i].Expr.(HierarchyExpr) }

// Dimension returns a dimension argument.
func (a *Args) Dimension(i int) DimensionExpr { return a.Nodes[i].Expr.(DimensionExpr) }

// Set returns a set argument that is small enough to be written out.
func (a *Args) Set(i int) SetExpr {
	set := a.Lazy(i)
	return func(e *Eval) space.Set { return e.Admit(set(e)) }
}

// Lazy returns a set argument, which may be a crossjoin of any size.
func (a *Args) Lazy(i int) SetExpr { return a.Nodes[i].Expr.(SetExpr) }

// Column returns the operator of a value argument. An omitted one is the current cell's value.
func (a *Args) Column(i int) Operator {
	var n *Node
	if a.Has(i) && a.Nodes[i].Type == Scalar {
		n = a.Nodes[i]
	}
	return func(b *Block) *sparse.Column { return b.Value(n) }
}

// Loop returns the iteration of a value argument over a set argument.
func (a *Args) Loop(set, value int) *Loop {
	l := &Loop{cursor: a.Nodes[set].Cursor, value: (*Eval).Cell}
	if a.Has(value) && a.Nodes[value].Type == Scalar {
		l.node = a.Nodes[value]
		l.value = a.Scalar(value)
	}
	return l
}
