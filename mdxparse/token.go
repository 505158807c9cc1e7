package mdxparse

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// A token's Value is its text as written, but for a keyword, which is in upper case.
const (
	wordToken       = lexer.TokenType(lex.Word)
	keywordToken    = lexer.TokenType(lex.Keyword)
	bracketedToken  = lexer.TokenType(lex.Bracketed)
	numberToken     = lexer.TokenType(lex.Number)
	stringToken     = lexer.TokenType(lex.String)
	quoteToken      = lexer.TokenType(lex.Formula) // either end of a formula in quotes
	parameterToken  = lexer.TokenType(lex.Parameter)
	symbolToken     = lexer.TokenType(lex.Symbol)
	sqlToken        = lexer.TokenType(lex.SQL)
	terminatorToken = lexer.TokenType(lex.Terminator)

	// doubled marks a token of a formula in quotes whose own single quotes are doubled.
	doubled lexer.TokenType = 1 << 8
)

// tokenTypes is the [lexer.Definition] that names the types for the grammars.
type tokenTypes struct{}

func (tokenTypes) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Word": wordToken, "SQL": sqlToken, "Terminator": terminatorToken}
}

func (tokenTypes) Lex(_ string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	return newTokenizer(string(text), "", Limits{}.withDefaults()), err
}

// tokenizer feeds participle. It drops comments, opens formulas in quotes and
// enforces the limits, so the recursive code after it needs no state.
type tokenizer struct {
	text    string
	key     string // see watch
	lex     lex.Lexer
	at      olap.Position // the start of the latest token
	formula quotedFormula
	budget
}

// quotedFormula is the formula being read, if end is not 0.
type quotedFormula struct {
	text         string // without its quotes and escapes
	lex          lex.Lexer
	inner, outer int // one place, in text and in the statement
	end          int // the closing quote
}

func newTokenizer(text, key string, limits Limits) *tokenizer {
	return &tokenizer{text: text, key: key, at: olap.Position{Line: 1, Column: 1}, budget: budget{left: limits, limits: limits}}
}

// Next returns the next token.
func (z *tokenizer) Next() (lexer.Token, error) {
	if len(z.text) > z.limits.Size {
		return lexer.Token{}, lex.TooLong(z.limits.Size)
	}
	const tokensPerCheck = 1024
	if z.left.Tokens%tokensPerCheck == 0 {
		stopIfCancelled(z.key)
	}
	t, flags := z.scan()
	for t.Kind == lex.Comment && !t.Unclosed {
		t, flags = z.scan()
	}
	if t.Kind == lex.EOF {
		// A missing ending is shown just after the last token, not on a later blank line.
		t.Start = max(z.at.Offset, len(strings.TrimRight(z.text, " \t\r\n")))
	}
	z.at = lex.Advance(z.at, z.text[z.at.Offset:t.Start])
	token := lexer.Token{
		Type: lexer.TokenType(t.Kind) | flags, Value: t.Text,
		Pos: lexer.Position{Filename: z.key, Offset: z.at.Offset, Line: z.at.Line, Column: z.at.Column},
	}
	switch {
	case t.Kind == lex.EOF:
		return lexer.EOFToken(token.Pos), nil
	case t.Unclosed || t.Kind == lex.Invalid:
		return token, malformed(t, z.at)
	case t.Kind == lex.Keyword:
		token.Value = lex.Reserved(t.Text)
	}
	if excess := z.spend(&token); excess != "" {
		return token, &olap.Error{Kind: olap.ErrLimit, Span: span(&token), Message: excess}
	}
	return token, nil
}

// scan returns a token with its place and text in the statement.
func (z *tokenizer) scan() (t lex.Token, flags lexer.TokenType) {
	f := &z.formula
	if f.end == 0 {
		if t = z.lex.Next(z.text); t.Kind == lex.Formula && !t.Unclosed {
			*f = quotedFormula{text: lex.Unquote(t.Text), outer: t.Start + 1, end: t.End() - 1}
			t.Text = "'"
		}
		return t, 0
	}
	switch t = f.lex.Next(f.text); t.Kind {
	case lex.EOF:
		t = lex.Token{Kind: lex.Formula, Start: f.end, Text: "'"}
		f.end = 0
		return t, 0
	case lex.Formula:
		t.Kind = lex.String
	}
	start := f.locate(t.Start)
	end := f.locate(t.End())
	if end-start > len(t.Text) {
		flags = doubled
	}
	t.Start = start
	t.Text = z.text[start:end]
	return t, flags
}

// locate turns a later offset in the formula into one in the statement.
func (f *quotedFormula) locate(inner int) int {
	f.outer += inner - f.inner + strings.Count(f.text[f.inner:inner], "'")
	f.inner = inner
	return f.outer
}

func start(t *lexer.Token) olap.Position {
	return olap.Position{Offset: t.Pos.Offset, Line: t.Pos.Line, Column: t.Pos.Column}
}

func span(t *lexer.Token) olap.Span {
	return olap.Span{Start: start(t), End: lex.Advance(start(t), t.Value)}
}

// place returns the place of a run of tokens, which is not empty.
func place(tokens []lexer.Token) syntax.Place {
	return syntax.Place{Span: olap.Span{Start: start(&tokens[0]), End: span(&tokens[len(tokens)-1]).End}}
}

func kind(t *lexer.Token) lexer.TokenType { return t.Type &^ doubled }

// is reports whether t is the given symbol or, in any letter case, word.
func is(t *lexer.Token, text string) bool {
	return len(t.Value) == len(text) && strings.EqualFold(t.Value, text)
}

// content returns what a name, string or parameter stands for.
func content(t *lexer.Token) string {
	text := t.Value
	if t.Type&doubled != 0 {
		text = strings.ReplaceAll(text, "''", "'")
	}
	if kind(t) == parameterToken {
		text = text[1:]
	}
	if text[0] == '[' || kind(t) == stringToken {
		return lex.Unquote(text)
	}
	return text
}

// budget counts what is left of the limits.
type budget struct {
	left, limits Limits
	afterEnd     bool // the last token was END
	chained      bool // a dot or a parenthesis here would make the tree taller
}

// spend counts t, and names the limit if that passes it.
func (b *budget) spend(t *lexer.Token) string {
	b.left.Tokens--
	switch kind(t) {
	case symbolToken, keywordToken:
		b.spendSymbol(t.Value)
	case wordToken:
		switch {
		case is(t, "DISTINCT"):
			b.left.Terms--
		case b.afterEnd && is(t, "IF"), !b.afterEnd && is(t, "SCOPE"):
			b.left.Nesting--
		}
	case stringToken, numberToken, parameterToken:
		b.chained = true
	}
	b.afterEnd = t.Value == "END"
	switch {
	case b.left.Tokens < 0:
		return fmt.Sprintf("the statement has more than %d tokens; shorten it, or raise Max Tokens", b.limits.Tokens)
	case b.left.Nesting < 0:
		return fmt.Sprintf("the statement is nested more than %d deep; flatten it, or raise Max Nesting", b.limits.Nesting)
	case b.left.Terms < 0:
		return fmt.Sprintf("the statement has more than %d operators; shorten it, or raise Max Terms", b.limits.Terms)
	}
	return ""
}

func (b *budget) spendSymbol(text string) {
	if b.chained && (text == "." || text == "(") {
		b.left.Terms--
	}
	switch text {
	case ".", "&":
	case "(", "{", "CASE":
		b.left.Nesting--
		b.chained = false
	case ")", "}", "END":
		b.left.Nesting = min(b.left.Nesting+1, b.limits.Nesting)
		b.chained = true
	case "NULL":
		b.chained = true
	default:
		if op := syntax.Operator(text); syntax.InfixLevel(op) != syntax.NoOperator || syntax.PrefixLevel(op) != syntax.NoOperator {
			b.left.Terms--
		}
		b.chained = false
	}
}
