package mdxparse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// The statements are participle grammars. A type named ...Rule is a production,
// and its tree method gives the public node. A type named ...Leaf is read by the
// expression parser. inPlainWords says what each is called in an error.

// build makes a grammar that commits to a branch at its first token. It never
// backtracks, which keeps the time linear and the errors exact.
func build[Rule any]() *participle.Parser[Rule] {
	return participle.MustBuild[Rule](participle.Lexer(tokenTypes{}), participle.CaseInsensitive("Word"), participle.UseLookahead(0))
}

func run[Rule any](p parser, grammar *participle.Parser[Rule]) *Rule {
	rule, err := grammar.ParseFromLexer(p.PeekingLexer, participle.AllowTrailing(true))
	if err != nil {
		p.explain(err)
	}
	return rule
}

// each converts every item, and gives nil for none.
func each[From, To any](items []From, convert func(From) To) []To {
	result := slices.Grow([]To(nil), len(items))
	for _, item := range items {
		result = append(result, convert(item))
	}
	return result
}

type exprLeaf struct{ expr Expr }

func (l exprLeaf) tree() Expr { return l.expr }

func (l *exprLeaf) Parse(tokens *lexer.PeekingLexer) error {
	if !startsExpr(tokens.Peek()) {
		return participle.NextMatch
	}
	l.expr = parser{tokens}.expr()
	return nil
}

// formulaLeaf is an expression that may be in single quotes.
type formulaLeaf struct{ expr Expr }

func (l *formulaLeaf) Parse(tokens *lexer.PeekingLexer) error {
	p := parser{tokens}
	if p.Peek().Type != quoteToken {
		l.expr = p.expr()
		return nil
	}
	p.Next()
	if p.Peek().Type == quoteToken {
		fail(p.since(start(p.last())).Span, `single quotes here hold a formula, and this one is empty; a string goes in double quotes`)
	}
	l.expr = p.expr()
	if p.Peek().Type != quoteToken {
		p.expected("an operator or the quote that ends the formula")
	}
	p.Next()
	return nil
}

// regionLeaf is a formula that stops at AS.
type regionLeaf struct{ formulaLeaf }

func (l *regionLeaf) Parse(tokens *lexer.PeekingLexer) error {
	if tokens.Peek().Type == quoteToken {
		return l.formulaLeaf.Parse(tokens)
	}
	l.expr = parser{tokens}.above(syntax.AliasLevel)
	return nil
}

// identifierLeaf is one segment: bare, in brackets or in double quotes.
type identifierLeaf struct{ segment syntax.Segment }

func (l identifierLeaf) text() string { return l.segment.Text }

func (l *identifierLeaf) Parse(tokens *lexer.PeekingLexer) error {
	t := tokens.Peek()
	stopIfCancelled(t.Pos.Filename)
	switch {
	case t.Type == wordToken, t.Type == bracketedToken:
		l.segment = parser{tokens}.simpleSegment("a name")
	case t.Type == stringToken && t.Value[0] == '"':
		l.segment = syntax.Segment{Span: span(tokens.Next()), Kind: syntax.Bracketed, Text: content(t)}
	default:
		return participle.NextMatch
	}
	return nil
}

type nameLeaf struct{ name *syntax.Name }

func (l nameLeaf) tree() *syntax.Name { return l.name }

func (l *nameLeaf) Parse(tokens *lexer.PeekingLexer) error {
	var part identifierLeaf
	if err := part.Parse(tokens); err != nil {
		return err
	}
	var room [4]syntax.Segment
	segments := append(room[:0], part.segment)
	for p := (parser{tokens}); p.accept("."); segments = append(segments, part.segment) {
		if part.Parse(tokens) != nil {
			part.segment = p.segment()
		}
	}
	l.name = nameOf(segments)
	return nil
}

type stringLeaf struct{ text string }

func (l *stringLeaf) Parse(tokens *lexer.PeekingLexer) error {
	if tokens.Peek().Type != stringToken {
		return participle.NextMatch
	}
	l.text = content(tokens.Next())
	return nil
}

type countLeaf struct{ n int }

func (l *countLeaf) Parse(tokens *lexer.PeekingLexer) error {
	n, err := strconv.ParseInt(tokens.Peek().Value, 10, 32)
	if err != nil {
		return participle.NextMatch
	}
	tokens.Next()
	l.n = int(n)
	return nil
}

const lastAxis = 127

// axisLeaf is what follows ON.
type axisLeaf struct{ n int }

func (l *axisLeaf) Parse(tokens *lexer.PeekingLexer) error {
	p := parser{tokens}
	if l.n = slices.IndexFunc(syntax.AxisNames, p.accept); l.n >= 0 {
		return nil
	}
	wrapped := p.accept("AXIS")
	if wrapped {
		p.expect("(")
	} else if p.Peek().Type != numberToken {
		return participle.NextMatch
	}
	var count countLeaf
	t := p.Peek()
	if count.Parse(tokens) != nil {
		unexpected(t, "an axis number from 0 to "+strconv.Itoa(lastAxis), nil)
	} else if count.n > lastAxis {
		panic(&olap.Error{Kind: olap.ErrLimit, Span: span(t),
			Message: fmt.Sprintf("a query has at most %d axes, numbered from 0; cross some of the sets with *", lastAxis+1)})
	}
	if wrapped {
		p.expect(")")
	}
	l.n = count.n
	return nil
}

// statementLeaf is a statement inside another.
type statementLeaf struct{ statement Statement }

func (l statementLeaf) tree() Statement { return l.statement }

func (l *statementLeaf) Parse(tokens *lexer.PeekingLexer) error {
	if t := tokens.Peek(); t.EOF() || is(t, "END") {
		return participle.NextMatch
	}
	l.statement = parser{tokens}.statement()
	return nil
}

func upper(words []string) []string { return each(words, strings.ToUpper) }
