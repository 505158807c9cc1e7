package dialect

import "strings"

// Token is a piece of SQL. Comments and spaces are not tokens.
type Token struct {
	Kind   Kind
	Text   string // as written
	Name   string // of a Word or a QuotedName, without quotes
	Spaced bool   // a space or a comment comes before it
}

// Kind is what a token is.
type Kind uint8

// The kinds.
const (
	Symbol Kind = iota // one character
	Word
	QuotedName
	String
	Number
)

// Is reports whether t is one of the keywords, which are in upper case.
func (t Token) Is(keywords ...string) bool {
	for _, k := range keywords {
		if t.Kind == Word && strings.EqualFold(t.Text, k) {
			return true
		}
	}
	return false
}

// Tokens takes SQL apart. Joined again, with a space where one was, they mean the same.
func (d Dialect) Tokens(text string) []Token {
	var tokens []Token
	spaced := false
	for text != "" {
		size := d.blank(text)
		if size > 0 {
			text = text[size:]
			spaced = true
			continue
		}
		afterE := d == Postgres && !spaced && len(tokens) > 0 && tokens[len(tokens)-1].Is("E")
		t := d.token(text, d == MySQL || afterE)
		t.Spaced = spaced
		tokens = append(tokens, t)
		text = text[len(t.Text):]
		spaced = false
	}
	return tokens
}

// blank returns the length of the space or comment that text starts with.
func (d Dialect) blank(text string) int {
	switch {
	case text[0] <= ' ':
		return 1
	case d == MySQL && strings.HasPrefix(text, "--") && len(text) > 2 && text[2] > ' ':
		return 0
	case strings.HasPrefix(text, "--") || d == MySQL && text[0] == '#':
		return through(text, 1, "\n")
	case strings.HasPrefix(text, "/*"):
		return through(text, 2, "*/")
	}
	return 0
}

func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func (d Dialect) token(text string, backslashes bool) Token {
	switch c := text[0]; {
	case c == '\'' || c == '"' && d == MySQL:
		return Token{Kind: String, Text: quoted(text, c, backslashes)}
	case c == '"' || c == '`' || c == '[' && (d == SQLite || d == SQLServer):
		if c == '[' {
			c = ']'
		}
		whole := quoted(text, c, false)
		end := string(c)
		return Token{Kind: QuotedName, Text: whole, Name: strings.ReplaceAll(strings.TrimSuffix(whole[1:], end), end+end, end)}
	case c == '$' && d == Postgres:
		if tag := span(text[1:], isWordByte); strings.HasPrefix(text[1+len(tag):], "$") {
			return Token{Kind: String, Text: text[:through(text, len(tag)+2, "$"+tag+"$")]}
		}
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		return Token{Kind: Number, Text: span(text, func(c byte) bool { return c == '.' || isWordByte(c) })}
	case isWordByte(c):
		word := span(text, isWordByte)
		return Token{Kind: Word, Text: word, Name: word}
	}
	return Token{Kind: Symbol, Text: text[:1]}
}

// quoted returns text up to the quote that closes its first character.
func quoted(text string, end byte, backslashes bool) string {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashes, text[i] == end && i+1 < len(text) && text[i+1] == end:
			i++
		case text[i] == end:
			return text[:i+1]
		}
	}
	return text
}

func span(text string, in func(byte) bool) string {
	for i := range len(text) {
		if !in(text[i]) {
			return text[:i]
		}
	}
	return text
}

func isDigit(c byte) bool    { return c-'0' <= 9 }
func isWordByte(c byte) bool { return c|0x20-'a' < 26 || isDigit(c) || c == '_' || c >= 0x80 }
