package syntax

import (
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
)

// Quote puts a name in brackets, so that any text can be a segment.
func Quote(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// QuoteString returns the literal for s.
func QuoteString(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

// Print returns a node as text that parses to the same meaning, on one line and
// without comments. It adds the parentheses and brackets that a tree built by hand needs.
func Print(node Node) string {
	var p printer
	p.node(node)
	return p.String()
}

// String returns the name as MDX.
func (n *Name) String() string { return Print(n) }

// String returns the segment as MDX.
func (s Segment) String() string {
	switch {
	case s.Kind == Key:
		return "&" + strings.Join(texts(s.Keys, Quote), "&")
	case s.Kind == Bare && isWord(s.Text):
		return s.Text
	}
	return Quote(s.Text)
}

func isWord(text string) bool {
	var l lex.Lexer
	t := l.Next(text)
	return t.Text == text && (t.Kind == lex.Word || t.Kind == lex.Keyword || t.Kind == lex.Terminator && unicode.IsLetter(rune(text[0])))
}

// leading returns a segment that no dot precedes, and so cannot be a reserved word.
func leading(s Segment) string {
	if s.Kind == Bare && lex.Reserved(s.Text) != "" || s.Is("GO") {
		return Quote(s.Text)
	}
	return s.String()
}

type printer struct{ strings.Builder }

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) writeIf(condition bool, texts ...string) {
	if condition {
		p.write(texts...)
	}
}

// list writes items with commas between them. A nil item leaves a gap.
func list[T Node](p *printer, open string, items []T, closer string) {
	p.write(open)
	for i, item := range items {
		p.writeIf(i > 0, ", ")
		p.node(item)
	}
	p.write(closer)
}

// expr writes x where only operators of at least the level least may be bare,
// and an operator of the level next follows.
func (p *printer) expr(x Expr, least, next Precedence) {
	if needsParentheses(x, least, next) {
		list(p, "(", []Expr{x}, ")")
		return
	}
	switch x := x.(type) {
	case *Binary:
		level := InfixLevel(x.Op)
		p.expr(x.Left, level, level)
		p.write(" ", string(x.Op), " ")
		if right, ok := x.Right.(*Unary); ok && x.Op == Is && right.Op == Not {
			list(p, "(", []Expr{right}, ")") // the parser refuses IS NOT
			return
		}
		p.expr(x.Right, level+1, next)
	case *Unary:
		p.unary(x, next)
	case *Alias:
		p.expr(x.X, AliasLevel, AliasLevel)
		name := x.Name
		if IsCastType(name.Text) {
			name.Kind = Bracketed
		}
		p.write(" AS ", leading(name))
	default:
		p.operand(x)
	}
}

func needsParentheses(x Expr, least, next Precedence) bool {
	switch x := x.(type) {
	case *Binary:
		return InfixLevel(x.Op) < least
	case *Alias:
		return AliasLevel < least
	case *Unary:
		if x.Op == IsEmpty {
			return CompareLevel < least
		}
		return next > PrefixLevel(x.Op) // it would take the next operator into its operand
	case *Number:
		return next == PostfixLevel // it would take the dot
	}
	return false
}

func (p *printer) unary(x *Unary, next Precedence) {
	switch x.Op {
	case IsEmpty:
		p.expr(x.X, CompareLevel, CompareLevel)
		p.write(" IS EMPTY")
	case Distinct:
		list(p, "Distinct(", []Expr{x.X}, ")")
	default:
		_, twice := x.X.(*Unary) // two minus signs would start a comment
		p.write(string(x.Op))
		p.writeIf(twice || x.Op == Not || x.Op == Existing, " ")
		p.expr(x.X, PrefixLevel(x.Op)+1, next)
	}
}

func (p *printer) operand(x Expr) {
	switch x := x.(type) {
	case *Name:
		p.write(leading(x.Segments[0]))
		for _, s := range x.Segments[1:] {
			p.write(".", s.String())
		}
	case *Access:
		p.expr(x.X, PostfixLevel, PostfixLevel)
		p.write(".", x.Segment.String())
	case *Call:
		if x.Receiver != nil {
			p.expr(x.Receiver, PostfixLevel, PostfixLevel)
			p.write(".")
		}
		list(p, x.Name.String()+"(", x.Args, ")")
	case *Set:
		list(p, "{", x.Items, "}")
	case *Tuple:
		list(p, "(", x.Items, ")")
	case *Case:
		p.caseExpr(x)
	case *Cast:
		list(p, "Cast(", []Expr{x.X}, " AS "+x.Type+")")
	case *Number:
		p.write(x.Text)
	case *String:
		p.write(QuoteString(x.Value))
	case *Null:
		p.write("NULL")
	case *Parameter:
		p.write("@", Segment{Text: x.Name}.String())
	}
}

func (p *printer) caseExpr(x *Case) {
	p.write("CASE")
	p.clause(" ", x.Operand)
	for _, branch := range x.Whens {
		p.clause(" WHEN ", branch.When)
		p.clause(" THEN ", branch.Then)
	}
	p.clause(" ELSE ", x.Else)
	p.write(" END")
}

// clause writes x after its keywords, unless it is nil.
func (p *printer) clause(keywords string, x Expr) {
	if x != nil {
		p.write(keywords)
		p.node(x)
	}
}
