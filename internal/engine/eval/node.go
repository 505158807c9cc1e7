package eval

import (
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Type is what an expression yields.
type Type uint8

// The types.
const (
	Scalar Type = iota
	Member
	Tuple
	Set
	Level
	Hierarchy
	Dimension
	LevelList     // hierarchy.Levels, which can only be counted
	HierarchyList // Dimensions, likewise
	Flag          // a bare word such as BDESC
	Null          // the literal, which converts to most types
	TypeCount
)

// String names the type for people.
func (t Type) String() string {
	return [...]string{"value", "member", "tuple", "set", "level", "hierarchy", "dimension", "levels", "dimensions", "flag", "NULL"}[t]
}

// Expr is a compiled expression: one of the function types below.
type Expr interface{ expr() }

// The compiled forms, by [Type].
type (
	// ScalarExpr yields a value.
	ScalarExpr func(*Eval) scalar.Value
	// MemberExpr yields a member, which may be null.
	MemberExpr func(*Eval) space.Member
	// TupleExpr yields a tuple, which may be null. The caller must not change it.
	TupleExpr func(*Eval) space.Tuple
	// SetExpr yields a set.
	SetExpr func(*Eval) space.Set
	// LevelExpr yields a level, or nil for that of the null member.
	LevelExpr func(*Eval) *space.Level
	// HierarchyExpr yields a hierarchy. It also serves the two list types.
	HierarchyExpr func(*Eval) *space.Hierarchy
	// DimensionExpr yields a dimension.
	DimensionExpr func(*Eval) *space.Dimension
)

func (ScalarExpr) expr()    {}
func (MemberExpr) expr()    {}
func (TupleExpr) expr()     {}
func (SetExpr) expr()       {}
func (LevelExpr) expr()     {}
func (HierarchyExpr) expr() {}
func (DimensionExpr) expr() {}

// Node is a bound expression. It never changes, but for Thin, which only those of an axis have.
type Node struct {
	Type Type
	Expr Expr // nil for a flag
	Span olap.Span

	Func *Func   // nil for a leaf
	Args []*Node // nil where an argument is omitted
	Text string  // how a leaf reads, unless it is a member; a flag in upper case

	// Shape is the hierarchies of a member, tuple, set, level or hierarchy, or
	// nil if only evaluation can tell.
	Shape []*space.Hierarchy
	// Constant says that Expr ignores the context, and cannot fail or be pending.
	Constant bool
	// Loose says that the text which this was compiled from has a short name, and
	// that a member which a role or a saved subset leaves out may have it too.
	Loose bool
	// Named is the formula of the named set that this stands for, or nil.
	Named *Node
	// Cursor follows iterations over a named set or an alias.
	Cursor *Cursor
	// Thin, if set, drops from tuples like this set's some that NON EMPTY is sure
	// to drop. Where the set is drilled, so it is with all that lie below them.
	Thin func(space.Set) space.Set

	call      *Args              // nil for a leaf
	operator  Operator           // or nil
	stack     int                // the bytes that Expr takes without accounting for them
	departure *departure         // how it navigates from a current period, or nil
	timelines []*space.Hierarchy // those that it, or any part of it, does that in
	several   bool               // a member or a tuple may have a stand-in for several periods
}

// Literal returns the leaf for a value.
func Literal(v scalar.Value, text string) *Node {
	return &Node{Type: Scalar, Constant: true, Text: text, Expr: ScalarExpr(func(*Eval) scalar.Value { return v })}
}

// MemberNode returns the leaf for a member of h, which may be null.
func MemberNode(h *space.Hierarchy, m space.Member) *Node {
	return &Node{Type: Member, Constant: true, Shape: h.Shape(), Expr: MemberExpr(func(*Eval) space.Member { return m })}
}

// LevelNode returns the leaf for a level.
func LevelNode(l *space.Level) *Node {
	return &Node{
		Type:     Level,
		Constant: true,
		Text:     l.UniqueName,
		Shape:    l.Hierarchy.Shape(),
		Expr:     LevelExpr(func(*Eval) *space.Level { return l }),
	}
}

// HierarchyNode returns the leaf for a hierarchy.
func HierarchyNode(h *space.Hierarchy) *Node {
	return &Node{
		Type:     Hierarchy,
		Constant: true,
		Text:     h.UniqueName,
		Shape:    h.Shape(),
		Expr:     HierarchyExpr(func(*Eval) *space.Hierarchy { return h }),
	}
}

// DimensionNode returns the leaf for a dimension.
func DimensionNode(d *space.Dimension) *Node {
	return &Node{Type: Dimension, Constant: true, Text: d.UniqueName, Expr: DimensionExpr(func(*Eval) *space.Dimension { return d })}
}

// NullNode returns the literal NULL as a value, a member, a tuple, a set or a level.
func NullNode(t Type) *Node {
	n := &Node{Type: t, Constant: true, Text: "NULL"}
	switch t {
	case Member:
		n.Expr = MemberExpr(func(*Eval) space.Member { return space.Member{} })
	case Tuple:
		n.Expr = TupleExpr(func(*Eval) space.Tuple { return nil })
	case Set:
		n.Expr = SetExpr(func(*Eval) space.Set { return space.Set{} })
	case Level:
		n.Expr = LevelExpr(func(*Eval) *space.Level { return nil })
	default:
		n.Expr = ScalarExpr(func(*Eval) scalar.Value { return scalar.Empty() })
	}
	return n
}

// Measures yields the measures that n names, from left to right. With sameUnit
// it yields only those that n is a sum of, or a choice among.
func (n *Node) Measures(sameUnit bool) iter.Seq[space.Member] {
	return func(yield func(space.Member) bool) { n.eachMeasure(sameUnit, yield) }
}

func (n *Node) eachMeasure(sameUnit bool, yield func(space.Member) bool) bool {
	if m, ok := n.ConstantMember(); ok {
		return m.IsNull() || !m.Hierarchy.IsMeasures() || yield(m)
	}
	for i, arg := range n.Args {
		counts := !sameUnit || n.Is(Gathers) || n.Func != nil && n.Func.Empty.carries(i)
		if arg != nil && counts && !arg.eachMeasure(sameUnit, yield) {
			return false
		}
	}
	return true
}

// ConstantMember returns the member that n names outright.
func (n *Node) ConstantMember() (space.Member, bool) {
	if n.Type != Member || !n.Constant {
		return space.Member{}, false
	}
	return n.Expr.(MemberExpr)(nil), true
}

// Parts returns the expressions that n merely puts together, as parentheses,
// braces and conversions do, or else n itself.
func (n *Node) Parts() []*Node { return n.appendParts(nil) }

func (n *Node) appendParts(parts []*Node) []*Node {
	if !n.Is(Gathers) {
		return append(parts, n)
	}
	for _, arg := range n.Args {
		parts = arg.appendParts(parts)
	}
	return parts
}

// Is reports whether n is a call of a function that has one of some roles.
func (n *Node) Is(roles ...Role) bool { return n.Func != nil && slices.Contains(roles, n.Func.Role) }

// Flagged reports whether any argument of a call is this flag.
func (n *Node) Flagged(word string) bool { return (&Args{Nodes: n.Args}).Flagged(word) }

// isCurrent reports whether n is a plain hierarchy.CurrentMember.
func (n *Node) isCurrent() bool { return n.Is(Current) && n.Shape != nil }

// isThis reports whether n is THIS, and nothing more.
func (n *Node) isThis() bool { return n.Func != nil && n.Func.Empty.kind == atCurrentCell }

// Reference returns the member or tuple whose cell n is the value of, or nil.
func (n *Node) Reference() *Node {
	if n.Func != nil && n.Func.Empty.kind == atCell {
		return n.Args[0]
	}
	return nil
}

// Measure returns the measure that n reads, if it is a reference that names one.
func (n *Node) Measure() (measure space.Member, alone bool) {
	if n == nil || n.Reference() == nil {
		return space.Member{}, false
	}
	parts := n.Reference().Parts()
	for _, part := range parts {
		if m, ok := part.ConstantMember(); ok && !m.IsNull() && m.Hierarchy.IsMeasures() {
			return m, len(parts) == 1
		}
	}
	return space.Member{}, false
}

// Requires returns a value that is not empty wherever the condition n has a given truth, or nil.
func (n *Node) Requires(e *Eval, truth bool) *Node {
	if n == nil || n.Func == nil || n.Func.Requires == nil {
		return nil
	}
	return n.Func.Requires(e, n.Args, truth)
}
