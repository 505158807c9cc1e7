package lex

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// measure returns the kind and the size of the token that s starts with.
func (l *Lexer) measure(s string) (kind Kind, size int, closed bool) {
	if s == "" {
		return EOF, 0, true
	}
	switch s[0] {
	case '[':
		size, closed = quotedSize(s, ']')
		return Bracketed, size, closed
	case '"', '\'':
		size, closed = quotedSize(s, s[0])
		return String, size, closed
	case ';':
		return Terminator, 1, true
	case '@':
		if strings.HasPrefix(s, "@[") {
			size, closed = quotedSize(s[1:], ']')
			return Parameter, 1 + size, closed
		}
		if size = wordSize(s[1:]); size > 0 {
			return Parameter, 1 + size, true
		}
	case '.':
		if len(s) > 1 && isDigit(s[1]) && !l.afterOperand() {
			return Number, numberSize(s), true
		}
		return Symbol, 1, true
	case '(', ')', '{', '}', ',', '+', '*', '^', ':', '=', '&', '!':
		return Symbol, 1, true
	case '-', '/', '<', '>', '|':
		return measurePair(s)
	}
	if isDigit(s[0]) {
		return Number, numberSize(s), true
	}
	if size = wordSize(s); size > 0 {
		return Word, size, true
	}
	_, size = utf8.DecodeRuneInString(s)
	return Invalid, size, true
}

// afterOperand tells the dot of [Time].1997 from that of .5.
func (l *Lexer) afterOperand() bool {
	return l.last.End() == l.offset && (l.last.Kind == Bracketed || l.last.Kind == Word || l.last.Is(")"))
}

func measurePair(s string) (kind Kind, size int, closed bool) {
	switch s[:min(2, len(s))] {
	case "--", "//":
		return Comment, lineSize(s), true
	case "/*":
		size, closed = commentSize(s)
		return Comment, size, closed
	case "<>", "<=", ">=", "||":
		return Symbol, 2, true
	}
	if s[0] == '|' {
		return Invalid, 1, true
	}
	return Symbol, 1, true
}

func lineSize(s string) int {
	if end := strings.IndexAny(s, "\r\n"); end >= 0 {
		return end
	}
	return len(s)
}

// quotedSize measures text in which a doubled closer stands for one.
func quotedSize(s string, closer byte) (size int, closed bool) {
	for size = 1; ; size++ {
		next := strings.IndexByte(s[size:], closer)
		if next < 0 {
			return len(s), false
		}
		size += next + 1
		if size == len(s) || s[size] != closer {
			return size, true
		}
	}
}

// commentSize measures a comment that may hold others.
func commentSize(s string) (size int, closed bool) {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			i++
			depth--
			if depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(s), false
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func skipDigits(s string, i int) int {
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	return i
}

func numberSize(s string) int {
	size := skipDigits(s, 0)
	if size < len(s) && s[size] == '.' {
		size = skipDigits(s, size+1)
	}
	if size+1 < len(s) && (s[size] == 'e' || s[size] == 'E') {
		exponent := size + 1
		if s[exponent] == '+' || s[exponent] == '-' {
			exponent++
		}
		if end := skipDigits(s, exponent); end > exponent {
			return end
		}
	}
	return size
}

func wordSize(s string) int {
	for i, r := range s {
		switch {
		case r|0x20 >= 'a' && r|0x20 <= 'z', r == '_', r == '$', r >= '0' && r <= '9':
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit):
		default:
			return i
		}
	}
	return len(s)
}

// sqlSize measures a query up to the first semicolon outside SQL's own quotes and comments.
func sqlSize(s string) int {
	for i := 0; i < len(s); {
		size := 1
		switch rest := s[i:]; {
		case rest[0] == ';':
			return i
		case rest[0] == '\'', rest[0] == '"', rest[0] == '`':
			size, _ = quotedSize(rest, rest[0])
		case rest[0] == '[': // a name in SQL Server, a subscript in PostgreSQL: ]] escapes nothing
			size = sizeThrough(rest, 1, "]")
		case strings.HasPrefix(rest, "--"):
			size = lineSize(rest)
		case strings.HasPrefix(rest, "/*"):
			size = sizeThrough(rest, 2, "*/")
		case strings.HasPrefix(rest, "$$"):
			size = sizeThrough(rest, 2, "$$")
		}
		i += size
	}
	return len(s)
}

func sizeThrough(s string, from int, closer string) int {
	if end := strings.Index(s[from:], closer); end >= 0 {
		return from + end + len(closer)
	}
	return len(s)
}
