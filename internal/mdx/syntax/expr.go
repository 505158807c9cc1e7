package syntax

import (
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Node is a part of a syntax tree. Trees are not changed once they are built, so
// any number of goroutines may read one.
type Node interface {
	// Pos returns the text that the node was parsed from.
	Pos() olap.Span
}

// Place is embedded in every node. It is zero in a node that was built by hand.
type Place struct{ Span olap.Span }

// Pos returns the span.
func (p *Place) Pos() olap.Span { return p.Span }

// Expr is a [*Name], [*Access], [*Call], [*Set], [*Tuple], [*Unary], [*Binary],
// [*Case], [*Alias], [*Cast], [*Number], [*String], [*Null] or [*Parameter].
type Expr interface {
	Node
	expr()
}

// Name is one or more segments joined by dots. The parser cannot tell a member
// from a function or a flag, so [Geo].[FR].Children, BDESC and TRUE are all names.
type Name struct {
	Place
	Segments []Segment // never empty
}

// Last returns the last segment.
func (n *Name) Last() Segment { return n.Segments[len(n.Segments)-1] }

// Segment is the text between two dots of a name.
type Segment struct {
	Span olap.Span
	Kind SegmentKind
	Text string   // without brackets or escapes; "" in a Key
	Keys []string // the parts of a Key: &[a]&[b] has two
}

// Is reports whether s is the given word without brackets, in any letter case.
func (s Segment) Is(word string) bool { return s.Kind == Bare && strings.EqualFold(s.Text, word) }

// SegmentKind is how a segment is written.
type SegmentKind uint8

// The kinds of segment.
const (
	Bare      SegmentKind = iota // Geo
	Bracketed                    // [Geo]
	Key                          // &[7]
)

// Access is one segment after an expression that is not a name, as in
// Head(s).Count or s.Item(0).[Paris].
type Access struct {
	Place
	X       Expr
	Segment Segment
}

// Call is Name(Args) or Receiver.Name(Args). A library prefix, as in VBA!Left, is
// dropped. The short form of Item, as in [My Set](0), is a call of Item.
type Call struct {
	Place
	Receiver Expr // nil for a function
	Name     Segment
	Args     []Expr // nil where an argument is omitted; f() has none
}

// Set is a list in braces.
type Set struct {
	Place
	Items []Expr
}

// Tuple is a list in parentheses. With one item it is plain grouping.
type Tuple struct {
	Place
	Items []Expr
}

// Operator is an operator as it is printed.
type Operator string

// The binary operators. Plus and Minus are unary too.
const (
	Or           Operator = "OR"
	Xor          Operator = "XOR"
	And          Operator = "AND"
	Equal        Operator = "="
	NotEqual     Operator = "<>"
	Less         Operator = "<"
	LessEqual    Operator = "<="
	Greater      Operator = ">"
	GreaterEqual Operator = ">="
	In           Operator = "IN"
	NotIn        Operator = "NOT IN"
	Matches      Operator = "MATCHES"
	NotMatches   Operator = "NOT MATCHES"
	Plus         Operator = "+"
	Minus        Operator = "-"
	Concat       Operator = "||"
	Times        Operator = "*"
	Divide       Operator = "/"
	Power        Operator = "^"
	Range        Operator = ":"
	Is           Operator = "IS" // x IS NULL has a [*Null] on its right
)

// The unary operators.
const (
	Not      Operator = "NOT"
	Existing Operator = "EXISTING"
	Distinct Operator = "DISTINCT" // DISTINCT(s), with parentheses, is a [*Call]
	IsEmpty  Operator = "IS EMPTY" // written after its operand
)

// Unary is an operator with one operand.
type Unary struct {
	Place
	Op Operator
	X  Expr
}

// Binary is an operator with two operands. A chain such as a + b + c leans left.
type Binary struct {
	Place
	Op          Operator
	Left, Right Expr
}

// Case is CASE [Operand] WHEN ... THEN ... [ELSE ...] END.
type Case struct {
	Place
	Operand Expr // nil in the searched form
	Whens   []When
	Else    Expr // or nil
}

// When is one branch of a [Case].
type When struct{ When, Then Expr }

// Alias is X AS Name, which names a set in place.
type Alias struct {
	Place
	X    Expr
	Name Segment
}

// Cast is Cast(X AS Type).
type Cast struct {
	Place
	X    Expr
	Type string // in upper case
}

// Number is a numeric literal. It has no sign.
type Number struct {
	Place
	Text string // as written: "12", "12.50", ".5", "1e3"
}

// String is a literal in single or double quotes.
type String struct {
	Place
	Value string
}

// Null is the keyword NULL.
type Null struct{ Place }

// Parameter is @Name.
type Parameter struct {
	Place
	Name string // without the @
}

func (*Name) expr()      {}
func (*Access) expr()    {}
func (*Call) expr()      {}
func (*Set) expr()       {}
func (*Tuple) expr()     {}
func (*Unary) expr()     {}
func (*Binary) expr()    {}
func (*Case) expr()      {}
func (*Alias) expr()     {}
func (*Cast) expr()      {}
func (*Number) expr()    {}
func (*String) expr()    {}
func (*Null) expr()      {}
func (*Parameter) expr() {}
