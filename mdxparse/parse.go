package mdxparse

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
)

// Limits bound one text. Past any of them, parsing stops with [olap.ErrLimit].
// A zero field means its default.
type Limits struct {
	Size    int // bytes; 16 MiB
	Tokens  int // names, numbers and symbols; 2,000,000
	Nesting int // parentheses, braces, CASE and SCOPE inside one another; 5,000
	Terms   int // operators and chained methods, which bound the tree's height; 100,000
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Size:    cmp.Or(l.Size, lex.DefaultSize),
		Tokens:  cmp.Or(l.Tokens, 2_000_000),
		Nesting: cmp.Or(l.Nesting, 5_000),
		Terms:   cmp.Or(l.Terms, 100_000),
	}
}

// Parse reads one statement, with or without its semicolon.
func Parse(text string) (Statement, error) { return Limits{}.Parse(text) }

// Parse is [Parse] within these limits.
func (l Limits) Parse(text string) (Statement, error) {
	return l.ParseContext(context.Background(), text)
}

// ParseContext is [Limits.Parse], but stops soon after ctx ends, and returns its cause.
// A text near the limits can take seconds.
func (l Limits) ParseContext(ctx context.Context, text string) (Statement, error) {
	return parse(ctx, l, text, func(p parser) Statement {
		p.skipTerminators()
		s := p.statement()
		p.endStatement()
		if !p.Peek().EOF() {
			fail(span(p.Peek()), "a second statement starts here; send one at a time")
		}
		return s
	})
}

// ParseExpr reads one expression, within the default limits.
func ParseExpr(text string) (Expr, error) { return ParseExprContext(context.Background(), text) }

// ParseExprContext is [ParseExpr], but stops soon after ctx ends, and returns its cause.
func ParseExprContext(ctx context.Context, text string) (Expr, error) {
	return parse(ctx, Limits{}, text, func(p parser) Expr {
		x := p.expr()
		if !p.Peek().EOF() {
			p.expected("an operator or the end of the expression")
		}
		return x
	})
}

// ParseScript reads any number of statements, separated by semicolons, within the default limits.
func ParseScript(text string) ([]Statement, error) {
	return parse(context.Background(), Limits{}, text, func(p parser) []Statement {
		var script []Statement
		for p.skipTerminators(); !p.Peek().EOF(); p.endStatement() {
			script = append(script, p.statement())
		}
		return script
	})
}

// parse runs read over the tokens of text. The parser never backtracks, so its
// first error is final: it is raised as a panic, and caught here.
func parse[T any](ctx context.Context, limits Limits, text string, read func(parser) T) (result T, err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *olap.Error:
			err = failure
		case cancelled:
			err = failure.cause
		default:
			panic(failure)
		}
	}()
	key, release := watch(ctx, text)
	defer release()
	tokens, err := lexer.Upgrade(newTokenizer(text, key, limits.withDefaults()))
	if err != nil {
		return result, err
	}
	return read(parser{tokens}), nil
}

func (p parser) skipTerminators() {
	for p.Peek().Type == terminatorToken {
		p.Next()
	}
}

func (p parser) endStatement() {
	if t := p.Peek(); t.Type != terminatorToken && !t.EOF() {
		p.expected("the end of the statement", "WHERE", "CELL")
	}
	p.skipTerminators()
}

var statementWords = []string{
	"SELECT", "WITH", "DRILLTHROUGH", "EXPLAIN", "CREATE", "DROP", "REFRESH", "INSERT", "CALCULATE", "SCOPE", "FREEZE",
}

// statement picks a grammar by the first words, so that a program pays to build
// only the grammars that it uses.
func (p parser) statement() Statement {
	stopIfCancelled(p.Peek().Pos.Filename)
	first := strings.ToUpper(p.Peek().Value)
	switch first {
	case "SELECT", "WITH":
		if p.selectsFromSystem() {
			return run(p, systemGrammar()).tree()
		}
		return run(p, selectGrammar()).tree()
	case "CREATE":
		if is(p.ahead(1), "SESSION") && is(p.ahead(2), "CUBE") {
			unsupported(p.Peek(),
				"CREATE SESSION CUBE is not supported: narrow a cube with CREATE SUBCUBE, and group members with CREATE MEMBER")
		} else if is(p.ahead(1), "CUBE") || is(p.ahead(1), "GLOBAL") {
			return run(p, cubeGrammar()).tree()
		}
		return run(p, commandGrammar()).tree()
	case "INSERT":
		return run(p, cubeGrammar()).tree()
	case "DRILLTHROUGH", "EXPLAIN", "DROP", "REFRESH":
		return run(p, commandGrammar()).tree()
	case "UPDATE", "ALTER", "CALL", "BEGIN", "COMMIT", "ROLLBACK":
		unsupported(p.Peek(), first+" statements are not supported")
	case "CALCULATE", "SCOPE", "FREEZE", "IF":
	default:
		if !p.atAssignment() {
			p.expected("a statement, such as SELECT ... FROM [cube]", statementWords...)
		}
	}
	return run(p, scriptGrammar()).tree()
}

func (p parser) selectsFromSystem() bool {
	ahead := *p.PeekingLexer
	for t := ahead.Next(); !t.EOF() && t.Type != terminatorToken; t = ahead.Next() {
		if t.Type == keywordToken && t.Value == "FROM" {
			return is(ahead.Peek(), "$SYSTEM") || is(ahead.Peek(), "[$SYSTEM]")
		}
	}
	return false
}

func (p parser) atAssignment() bool {
	t := p.Peek()
	if t.Type != wordToken {
		return t.Type == bracketedToken || is(t, "(") || is(t, "{")
	}
	next := p.ahead(1)
	return is(next, "=") || is(next, ".") || is(next, "(") && suggest.Nearest(t.Value, slices.Values(statementWords)) == ""
}
