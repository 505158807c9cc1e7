// Package lex cuts MDX into tokens. It accepts any text, finished or not, so
// the parser, the statement splitter, the formatter and the shell all agree on
// where a name, a string, a comment or a statement ends.
package lex

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/olap"
)

// Kind is what a token is.
type Kind uint8

// The kinds of token.
const (
	EOF        Kind = iota
	Word            // Geo, Children, $SYSTEM; a reserved word too, straight after a dot
	Keyword         // a reserved word
	Bracketed       // [Geo]
	Number          // 1.5e3
	String          // "a" or 'a'
	Formula         // the text in single quotes after AS, FOR or CONDITION =
	Parameter       // @name
	Symbol          // an operator or punctuation
	Comment         // to the end of the line, or between /* and */
	SQL             // the query that ends an INSERT INTO
	Terminator      // a semicolon, or GO on a line of its own
	Invalid         // a character that MDX does not use
)

// Token is a piece of text. White space lies between tokens.
type Token struct {
	Kind     Kind
	Unclosed bool // the text ended before the closing bracket, quote or */
	Start    int  // in bytes
	Text     string
}

// End returns the offset just past t.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether t is the given symbol or, in any letter case, word.
func (t Token) Is(text string) bool {
	return len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// Lexer is a place in a text. Its zero value is the start, and a copy can resume
// from the same place when more of the text has arrived.
type Lexer struct {
	offset       int
	last, before Token // the two latest tokens that are not comments
	insert       bool  // the statement began with INSERT
	depth        int   // of parentheses and braces
}

// Tokens returns the tokens of text, comments included, without the EOF.
func Tokens(text string) iter.Seq[Token] {
	return func(yield func(Token) bool) {
		var l Lexer
		for t := l.Next(text); t.Kind != EOF && yield(t); {
			t = l.Next(text)
		}
	}
}

// Next returns the next token of text.
func (l *Lexer) Next(text string) Token {
	start := skipSpace(text, l.offset)
	l.offset = start
	kind, size, closed := l.measure(text[start:])
	t := Token{Kind: kind, Unclosed: !closed, Start: start, Text: text[start : start+size]}
	switch {
	case kind == Word && !l.last.Is(".") && !l.last.Is("&"):
		l.classify(&t, text)
	case kind == String && t.Text[0] == '\'' && l.expectsFormula() && !continuesExpression(text, t.End()):
		t.Kind = Formula
	}
	l.offset = t.End()
	if t.Kind != Comment {
		l.remember(t)
	}
	return t
}

func (l *Lexer) remember(t Token) {
	switch t.Kind {
	case Terminator:
		*l = Lexer{offset: l.offset}
		return
	case Symbol:
		switch t.Text[0] {
		case '(', '{':
			l.depth++
		case ')', '}':
			l.depth--
		}
	case Word:
		l.insert = l.insert || l.last.Kind == EOF && t.Is("INSERT")
	}
	l.before = l.last
	l.last = t
}

func (l *Lexer) classify(t *Token, text string) {
	switch {
	case l.insert && l.depth == 0 && (t.Is("SELECT") || t.Is("WITH")):
		t.Kind = SQL
		t.Text = text[t.Start : t.Start+sqlSize(text[t.Start:])]
	case Reserved(t.Text) != "":
		t.Kind = Keyword
	case t.Is("GO") && l.depth == 0 && l.mayEnd() && aloneOnLine(text, *t):
		t.Kind = Terminator
	}
}

// mayEnd reports whether a statement could stop after the last token.
func (l *Lexer) mayEnd() bool {
	if l.last.Kind == Symbol {
		return l.last.Is(")") || l.last.Is("}")
	}
	return l.last.Kind != Keyword
}

func aloneOnLine(text string, t Token) bool {
	before := strings.TrimRight(text[:t.Start], " \t")
	after := strings.TrimLeft(text[t.End():], " \t\r")
	return (before == "" || before[len(before)-1] == '\n') && (after == "" || after[0] == '\n')
}

func (l *Lexer) expectsFormula() bool {
	return l.last.Is("AS") || l.last.Is("FOR") || l.last.Is("=") && l.before.Is("CONDITION")
}

// continuesExpression tells AS 'Total: ' + Name from a formula in quotes.
func continuesExpression(text string, offset int) bool {
	offset = skipSpace(text, offset)
	return offset < len(text) && strings.IndexByte("+|=<>", text[offset]) >= 0
}

// Reserved returns word in upper case if it cannot start a name, and "" otherwise.
func Reserved(word string) string {
	for _, reserved := range reservedWords[min(len(word), len(reservedWords)-1)] {
		if word[0]&^0x20 == reserved[0] && strings.EqualFold(word, reserved) {
			return reserved
		}
	}
	return ""
}

// reservedWords is indexed by length.
var reservedWords = [...][]string{
	2: {"AS", "IN", "IS", "ON", "OR"},
	3: {"AND", "END", "NON", "NOT", "SET", "XOR"},
	4: {"CASE", "ELSE", "FROM", "NULL", "THEN", "WHEN", "WITH"},
	5: {"WHERE"},
	6: {"MEMBER", "SELECT"},
	7: {"MATCHES"},
	8: {"EXISTING"},
	9: nil,
}

func skipSpace(text string, i int) int {
	for i < len(text) {
		c := text[i]
		if c == ' ' || c >= '\t' && c <= '\r' {
			i++
			continue
		}
		if c < utf8.RuneSelf {
			break
		}
		// A byte-order mark and a zero-width space come along with pasted text.
		r, size := utf8.DecodeRuneInString(text[i:])
		if !unicode.IsSpace(r) && r != '\uFEFF' && r != '\u200B' {
			break
		}
		i += size
	}
	return i
}

// Advance returns the position after text, which starts at p.
func Advance(p olap.Position, text string) olap.Position {
	p.Offset += len(text)
	for i := range len(text) {
		if c := text[i]; c == '\n' {
			p.Line++
			p.Column = 1
		} else if utf8.RuneStart(c) {
			p.Column++
		}
	}
	return p
}

// Unquote returns what a closed Bracketed, String or Formula token stands for.
func Unquote(text string) string {
	inner := text[1 : len(text)-1]
	closer := text[len(text)-1:]
	if !strings.Contains(inner, closer) {
		return inner
	}
	return strings.ReplaceAll(inner, closer+closer, closer)
}
