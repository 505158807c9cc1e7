package mdxparse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
)

// fail ends the parse with a syntax error.
func fail(at olap.Span, format string, args ...any) {
	panic(&olap.Error{Kind: olap.ErrSyntax, Span: at, Message: fmt.Sprintf(format, args...)})
}

// unsupported ends the parse at a token that starts something which pivotkit does not do.
func unsupported(t *lexer.Token, message string) {
	panic(&olap.Error{Kind: olap.ErrUnsupported, Span: span(t), Message: message})
}

// expected ends the parse at the next token, which may be one of words, misspelt.
func (p parser) expected(what string, words ...string) { unexpected(p.Peek(), what, words) }

func unexpected(t *lexer.Token, what string, words []string) {
	err := &olap.Error{Kind: olap.ErrSyntax, Span: span(t), Message: "expected " + what + ", but found " + describe(t)}
	if nearest := suggest.Nearest(t.Value, slices.Values(words)); t.Type == wordToken && !is(t, nearest) {
		err.Suggestion = nearest
	}
	panic(err)
}

// unclosed ends the parse where the list that open began should go on or stop.
func (p parser) unclosed(open *lexer.Token, closer string) {
	p.expected(fmt.Sprintf("a comma or the %s that closes the %s at %s", closer, open.Value, start(open)))
}

func describe(t *lexer.Token) string {
	const longest = 40
	switch {
	case t.EOF():
		return "the end of the text"
	case t.Type == quoteToken:
		return "a single quote"
	case t.Type == symbolToken, t.Value == ";":
		return `"` + t.Value + `"`
	}
	line, _, cut := strings.Cut(t.Value, "\n")
	if cut || utf8.RuneCountInString(line) > longest {
		return fmt.Sprintf("%.*s...", longest, line)
	}
	return line
}

// malformed explains a token that is unclosed or invalid.
func malformed(t lex.Token, at olap.Position) error {
	r, size := utf8.DecodeRuneInString(t.Text)
	message := fmt.Sprintf("%q has no meaning here; a name that holds it needs [brackets]", r)
	switch {
	case t.Kind == lex.Comment:
		message = "this comment has no closing */"
		size = 2
	case t.Kind == lex.Bracketed, t.Kind == lex.Parameter:
		message = "this name has no closing ]"
	case t.Kind == lex.Formula:
		message = "this formula has no closing '"
	case t.Kind == lex.String:
		message = "this string has no closing " + string(r)
	case r == utf8.RuneError && size == 1:
		message = "the text is not UTF-8; save it in that encoding"
	case strings.ContainsRune("“”„‘’", r):
		message = fmt.Sprintf(`%c is a typographic quote; write " or '`, r)
	case r == ']':
		message = "this ] closes nothing; inside a name, write it ]]"
	}
	return &olap.Error{Kind: olap.ErrSyntax, Span: olap.Span{Start: at, End: lex.Advance(at, t.Text[:size])}, Message: message}
}

// explain ends the parse with participle's error, put in plain words. Its message
// ends with the rest of the rule in EBNF, of which the first symbol is what was due.
func (p parser) explain(err error) {
	var mismatch *participle.UnexpectedTokenError
	if !errors.As(err, &mismatch) {
		fail(span(p.Peek()), "%v", err)
	}
	message := mismatch.Message()
	_, rule, _ := strings.Cut(message[max(0, strings.LastIndex(message, " (expected ")):], " (expected ")
	symbol := strings.TrimLeft(rule, "(")
	if quoted, ok := strings.CutPrefix(symbol, `"`); ok {
		symbol, _, _ = strings.Cut(quoted, `"`)
	} else if end := strings.IndexAny(symbol, " )?*+"); end >= 0 {
		symbol = symbol[:end]
	}
	what := inPlainWords(symbol)
	switch {
	case symbol == "FROM" && p.anotherAxisAt(&mismatch.Unexpected):
		what = "a comma before the next axis"
	case symbol == "MEMBER" && is(p.last(), "CREATE"):
		what = inPlainWords("creationRule")
	}
	words := strings.FieldsFunc(what, func(r rune) bool { return r < 'A' || r > 'Z' })
	unexpected(&mismatch.Unexpected, what, words)
}

// anotherAxisAt reports whether ON comes before any FROM, from t onwards.
func (p parser) anotherAxisAt(t *lexer.Token) bool {
	ahead := *p.PeekingLexer
	for next := ahead.Next(); !next.EOF() && next.Value != "FROM"; next = ahead.Next() {
		if next.Value == "ON" {
			return startsExpr(t) || t.Value == "NON"
		}
	}
	return false
}

func inPlainWords(symbol string) string {
	switch strings.ToLower(symbol) {
	case "":
		return "a statement"
	case "exprleaf", "targetleaf", "assignrule":
		return "an expression"
	case "nameleaf", "identifierleaf", "orderrule", "dimensionrule", "hierarchyrule", "levelrule", "measurerule", "globaldimensionrule":
		return "a name"
	case "stringleaf":
		return "a string in quotes"
	case "countleaf":
		return "a whole number"
	case "<word>":
		return "a word"
	case "<sql>":
		return "the SELECT that gives the rows"
	case "<terminator>":
		return "a semicolon"
	case "on":
		return "ON and an axis, as in ON COLUMNS"
	case "axisleaf":
		return "COLUMNS, ROWS, PAGES, SECTIONS, CHAPTERS or an axis number"
	case "axisrule":
		return "a set for the next axis"
	case "sourcerule":
		return "a cube's name, or a subselect in parentheses"
	case "selectrule", "subcuberule", "queryrule":
		return "SELECT"
	case "definitionrule", "member":
		return "MEMBER, SET, CELL CALCULATION or CACHE"
	case "creationrule":
		return "MEMBER, SET, SUBCUBE, CELL CALCULATION, CACHE, CUBE or GLOBAL CUBE"
	case "objectrule":
		return "MEMBER, SET, SUBCUBE or CELL CALCULATION"
	case "propertyrule":
		return `a property, as in FORMAT_STRING = "0.0"`
	case "cubeitemrule":
		return "DIMENSION, HIERARCHY, LEVEL, MEASURE or COMMAND"
	case "globalpartrule":
		return "MEASURE or DIMENSION"
	case "globalitemrule":
		return "LEVEL, MEMBER or DEFAULT_MEMBER"
	case "(", ")", "=", ".", "*":
		return `"` + symbol + `"`
	}
	return symbol
}
