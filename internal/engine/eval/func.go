package eval

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Func declares one form of a function or an operator. Binding, help, the
// reference and the schema rowsets all read it.
type Func struct {
	Name    string
	Syntax  Syntax
	Params  []Param // a method's first is its receiver
	Returns Type
	Doc     string
	Example Example
	Compile func(*Args) Expr

	// Operator compiles a call for all the cells of a block. Without one, or if it returns nil, the call goes cell by cell.
	Operator func(*Args) Operator
	// Sieve compiles, for an [Iteration], a call that keeps some tuples of its first argument. It may return nil.
	Sieve func(*Args) func(outer *Block) Sieve

	// Fold returns the node that a call comes to where binding can tell, or nil.
	Fold func(*Args) *Node
	// Shape gives the hierarchies of the result where they are not those of the
	// first argument that is no value.
	Shape func(*Args) []*space.Hierarchy
	// Empty says when the result is sure to be empty, which lets NON EMPTY skip cells.
	Empty Emptiness
	// Requires returns a value that cannot be empty if the result has a given truth, or nil.
	// It lets Filter skip cells where it has no operator.
	Requires func(e *Eval, args []*Node, truth bool) *Node
	// Spread marks a function that navigates from a member, and says how it goes about several periods.
	Spread  Spread
	Heading Heading
	// Several reports whether a call can take a stand-in for several periods, as a cell reference can.
	Several func(*Args) bool
	Role    Role
	// Spells says that a call on names or literals is as harmless as they are, so
	// that CONSTRAINED allows it. One that gathers need not say so.
	Spells bool
	// Expands says that the result has members that no set argument has.
	Expands bool
	// Light says that a call costs less than remembering its result would.
	Light bool
	// Counts says that the result is in the unit of no measure that the arguments name.
	Counts bool
	// Quotes says that the result is text to Analysis Services, whatever its type
	// here, so that + joins it to another text.
	Quotes bool
	// Opens says that the result is the first argument's tuples, in any order,
	// and perhaps tuples that lie below them.
	Opens bool
	// Circumstantial says that the result depends on who asks, or when, or with which parameters.
	Circumstantial bool
}

// Role says what a function's result is, where the engine needs to know that.
type Role uint8

// The roles. Most functions have none.
const (
	Gathers    Role = iota + 1 // the arguments' members, put together
	Crosses                    // the crossjoin of the arguments
	Unites                     // the set arguments end to end, without duplicates unless ALL is given
	Subtracts                  // the first set less the second, likewise
	Sorts                      // the first set in an order that keeps any two tuples as they are if others are dropped
	Ranks                      // those tuples of the first set that have the largest values, or the smallest
	Branches                   // one of the arguments, so that a conversion applies to those and not to it
	Current                    // the current member of the argument
	Default                    // its default member
	Exists                     // what of a set lies within the query's filters: EXISTING
	Aggregates                 // Aggregate itself: a member defined by it is a multi-select
)

// Syntax is how a function is written.
type Syntax uint8

// The syntaxes.
const (
	Call     Syntax = iota // Name(a, b); with no arguments the parentheses are optional
	Method                 // a.Name or a.Name(b)
	Infix                  // a Name b
	Prefix                 // Name a
	Postfix                // a Name
	Brackets               // Name is the opening and the closing bracket
)

// Example is an expression on the test fixture's Shop cube, and what it gives.
// A set, tuple or member is shown by the names of its members.
type Example struct{ MDX, Want string }

// Param describes an argument.
type Param struct {
	Name     string
	Type     Type
	Optional bool
	Flags    []string // the words that a Flag may be
	// Repeats marks the parameters at the end that may occur again, as a group.
	Repeats bool
}

// Signature shows how f is written, such as "Head(set [, count])".
func (f *Func) Signature() string {
	params := f.Params
	switch f.Syntax {
	case Infix:
		return params[0].Name + " " + f.Name + " " + params[1].Name
	case Prefix:
		return f.Name + " " + params[0].Name
	case Postfix:
		return params[0].Name + " " + f.Name
	case Brackets:
		return f.Name[:1] + paramList(params) + f.Name[1:]
	case Method:
		if len(params) == 1 {
			return params[0].Name + "." + f.Name
		}
		return params[0].Name + "." + f.Name + "(" + paramList(params[1:]) + ")"
	default:
		return f.Name + "(" + paramList(params) + ")"
	}
}

func paramList(params []Param) string {
	var list strings.Builder
	for i, p := range params {
		text := p.Name
		if p.Type == Flag {
			text = strings.Join(p.Flags, " | ")
		}
		if i > 0 {
			text = ", " + text
		}
		if p.Optional {
			text = " [" + text + "]"
		}
		list.WriteString(text)
	}
	if len(params) > 0 && params[len(params)-1].Repeats {
		list.WriteString(", ...")
	}
	return strings.TrimSpace(list.String())
}

// Emptiness is a rule by which a function's result is empty without computing it.
// The zero rule promises nothing.
type Emptiness struct {
	kind emptyKind
	args []int
}

type emptyKind uint8

const (
	unknown emptyKind = iota
	atCell
	atCurrentCell
	whenAll
	whenAny
	overSet
)

// AtCell is the rule of a reference to the cell at the first argument.
func AtCell() Emptiness { return Emptiness{kind: atCell} }

// WhenAll is the rule of a result that is empty if these arguments all are.
// With none listed, it means every argument.
func WhenAll(args ...int) Emptiness { return Emptiness{whenAll, args} }

// WhenAny is the rule of a result that is empty if one of these arguments is.
func WhenAny(args ...int) Emptiness { return Emptiness{whenAny, args} }

// AtCurrentCell says that the result is the current cell.
func AtCurrentCell() Emptiness { return Emptiness{kind: atCurrentCell} }

// OverSet is the rule of a result that is empty if the second argument, or else
// the cell, is empty at every tuple of the first.
func OverSet() Emptiness { return Emptiness{kind: overSet} }

// carries reports whether the result is in the unit of the i-th argument.
func (r Emptiness) carries(i int) bool {
	return r.kind == atCell || r.kind == overSet && i == 1 || r.kind == whenAll && (r.args == nil || slices.Contains(r.args, i))
}
