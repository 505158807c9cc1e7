package mdxparse

import (
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// parser reads expressions from participle's tokens by precedence climbing. A rule
// for each level of precedence would cost a dozen reflective steps for each operand.
type parser struct{ *lexer.PeekingLexer }

func (p parser) ahead(n int) *lexer.Token {
	ahead := *p.PeekingLexer
	for range n {
		ahead.Next()
	}
	return ahead.Peek()
}

func (p parser) last() *lexer.Token { return &p.Range(p.RawCursor()-1, p.RawCursor())[0] }

// since returns the place from a position through the last token read.
func (p parser) since(from olap.Position) syntax.Place {
	return syntax.Place{Span: olap.Span{Start: from, End: span(p.last()).End}}
}

func (p parser) accept(text string) bool {
	if !is(p.Peek(), text) {
		return false
	}
	p.Next()
	return true
}

func (p parser) expect(text string) {
	if !p.accept(text) {
		p.expected(inPlainWords(text), text)
	}
}

func (p parser) expr() Expr { return p.above(syntax.NoOperator) }

// above reads an expression whose operators bind tighter than floor.
func (p parser) above(floor syntax.Precedence) Expr {
	x := p.prefixed()
	for {
		op := p.infix()
		level := syntax.InfixLevel(op)
		if level <= floor {
			return x
		}
		for range 1 + strings.Count(string(op), " ") {
			p.Next()
		}
		from := x.Pos().Start
		switch op {
		case syntax.IsEmpty:
			x = &syntax.Unary{Place: p.since(from), Op: op, X: x}
		case syntax.As:
			name := p.simpleSegment("a name for the set")
			x = &syntax.Alias{Place: p.since(from), X: x, Name: name}
		default:
			right := p.above(level)
			x = &syntax.Binary{Place: syntax.Place{Span: olap.Span{Start: from, End: right.Pos().End}}, Op: op, Left: x, Right: right}
		}
	}
}

// infix returns what the next tokens would be as an operator.
func (p parser) infix() syntax.Operator {
	t := p.Peek()
	if t.Type != symbolToken && t.Type != keywordToken {
		return ""
	}
	switch op := syntax.Operator(t.Value); {
	case op == syntax.Is && is(p.ahead(1), "EMPTY"):
		return syntax.IsEmpty
	case op == syntax.Is && is(p.ahead(1), "NOT"):
		fail(span(p.ahead(1)), "MDX has no IS NOT; write NOT (a IS b)")
	case op == syntax.Not && is(p.ahead(1), "IN"):
		return syntax.NotIn
	case op == syntax.Not && is(p.ahead(1), "MATCHES"):
		return syntax.NotMatches
	case op == "!" && is(p.ahead(1), "="):
		fail(span(t), "MDX has no !=; write <>")
	case op == "&":
		fail(span(t), "& starts a key, after a dot, as in [City].&[7]; + joins strings")
	case op == syntax.As && p.atCastType():
		return ""
	}
	return syntax.Operator(t.Value)
}

// atCastType reports whether AS is followed by a type and the end of a Cast. An
// alias of the same name has to be in brackets.
func (p parser) atCastType() bool {
	return syntax.IsCastType(p.ahead(1).Value) && is(p.ahead(2), ")")
}

func (p parser) prefixed() Expr {
	t := p.Peek()
	stopIfCancelled(t.Pos.Filename)
	op := syntax.Operator(t.Value)
	if t.Type == wordToken && is(t, "DISTINCT") && !is(p.ahead(1), "(") && startsOperand(p.ahead(1)) {
		op = syntax.Distinct
	} else if t.Type != symbolToken && t.Type != keywordToken || syntax.PrefixLevel(op) == syntax.NoOperator {
		return p.postfix(p.operand())
	}
	p.Next()
	x := p.above(syntax.PrefixLevel(op))
	return &syntax.Unary{Place: p.since(start(t)), Op: op, X: x}
}

func startsOperand(t *lexer.Token) bool {
	switch kind(t) {
	case wordToken, bracketedToken, numberToken, stringToken, parameterToken:
		return true
	default:
		return t.Value == "(" || t.Value == "{" || t.Value == "CASE" || t.Value == "NULL"
	}
}

func startsExpr(t *lexer.Token) bool {
	return startsOperand(t) || syntax.PrefixLevel(syntax.Operator(t.Value)) != syntax.NoOperator
}

func (p parser) operand() Expr {
	t := p.Peek()
	if !startsOperand(t) {
		p.missingOperand()
	}
	switch kind(t) {
	case wordToken, bracketedToken:
		return p.nameOrCall()
	case numberToken:
		return &syntax.Number{Place: syntax.Place{Span: span(p.Next())}, Text: t.Value}
	case stringToken:
		return &syntax.String{Place: syntax.Place{Span: span(p.Next())}, Value: content(t)}
	case parameterToken:
		return &syntax.Parameter{Place: syntax.Place{Span: span(p.Next())}, Name: content(t)}
	}
	switch t.Value {
	case "(":
		items := p.list(")", false)
		return &syntax.Tuple{Place: p.since(start(t)), Items: items}
	case "{":
		items := p.list("}", false)
		return &syntax.Set{Place: p.since(start(t)), Items: items}
	case "CASE":
		return p.caseExpr()
	}
	return &syntax.Null{Place: syntax.Place{Span: span(p.Next())}}
}

func (p parser) missingOperand() {
	switch {
	case is(p.Peek(), "NON"):
		fail(span(p.Peek()), "NON EMPTY goes only at the start of an axis; inside an expression, use NonEmpty(set)")
	case p.RawCursor() > 0:
		p.expected("an expression after " + describe(p.last()))
	}
	p.expected("an expression")
}

// list reads from an opening symbol through its closer. With gaps, an item may be left out.
func (p parser) list(closer string, gaps bool) []Expr {
	open := p.Next()
	if p.accept(closer) {
		return nil
	}
	items := make([]Expr, 0, 2)
	for {
		var item Expr
		if !gaps || !is(p.Peek(), ",") && !is(p.Peek(), closer) {
			item = p.expr()
		}
		if hint := p.ahead(1); gaps && is(p.Peek(), "HINT") && (is(hint, "EAGER") || is(hint, "STRICT") || is(hint, "LAZY")) {
			p.Next() // a hint on a branch of IIf changes no value, and is not kept
			p.Next()
		}
		items = append(items, item)
		if p.accept(closer) {
			return items
		}
		if !p.accept(",") {
			p.unclosed(open, closer)
		}
	}
}

func (p parser) caseExpr() Expr {
	open := p.Next()
	c := &syntax.Case{}
	if !is(p.Peek(), "WHEN") {
		c.Operand = p.expr()
	}
	for p.expect("WHEN"); ; {
		when := p.expr()
		p.expect("THEN")
		c.Whens = append(c.Whens, syntax.When{When: when, Then: p.expr()})
		if !p.accept("WHEN") {
			break
		}
	}
	if p.accept("ELSE") {
		c.Else = p.expr()
	}
	if !p.accept("END") {
		p.expected("the END of the CASE at "+start(open).String(), "END", "WHEN", "ELSE")
	}
	c.Place = p.since(start(open))
	return c
}

func (p parser) cast(from olap.Position) Expr {
	p.Next()
	x := p.expr()
	if alias, ok := x.(*syntax.Alias); ok {
		fail(alias.Name.Span, "expected STRING, NUMERIC, INTEGER, BOOLEAN or DATE, but found %s", alias.Name.Text)
	}
	p.expect("AS")
	typeName := strings.ToUpper(p.Next().Value)
	p.expect(")")
	return &syntax.Cast{Place: p.since(from), X: x, Type: typeName}
}
