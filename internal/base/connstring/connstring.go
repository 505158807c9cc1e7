// Package connstring reads and writes the key=value lists of OLE DB, and the
// locations of sources that they name.
package connstring

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pair is one key with its value.
type Pair struct{ Key, Value string }

// Parse splits a connection string. Keys come as written, in order, repeats
// included. An error gives a position and no text, which might be a password's.
//
// Braces are part of a value, unless they enclose all of one that holds ";".
func Parse(text string) ([]Pair, error) { return parse(text, false) }

// ParseODBC is [Parse] for ODBC's strings too, where braces are quotes and "}}" stands for "}".
func ParseODBC(text string) ([]Pair, error) { return parse(text, true) }

func parse(text string, odbc bool) ([]Pair, error) {
	var pairs []Pair
	rest := text
	fail := func(problem string) ([]Pair, error) {
		at := utf8.RuneCountInString(text[:len(text)-len(rest)]) + 1
		return pairs, fmt.Errorf("connection string, character %d: %s", at, problem)
	}
	for {
		rest = strings.TrimLeftFunc(rest, func(r rune) bool { return r == ';' || unicode.IsSpace(r) })
		if rest == "" {
			return pairs, nil
		}
		key, after, ok := cutKey(rest)
		if !ok {
			return fail(`expected key=value; put a value that holds ";" in quotes`)
		}
		rest = strings.TrimLeftFunc(after, unicode.IsSpace)
		value, after, problem := cutValue(rest, odbc)
		rest = after
		if problem != "" {
			return fail(problem)
		}
		pairs = append(pairs, Pair{key, value})
	}
}

// cutValue reads a value, up to its ";". With a problem, rest starts where that is.
func cutValue(text string, odbc bool) (value, rest, problem string) {
	if text != "" && isQuote(text[0]) {
		return cutQuoted(text, text[:1])
	}
	if strings.HasPrefix(text, "{") {
		value, rest, problem = cutQuoted(text, "}")
		if problem == "" && (odbc || strings.Contains(value, ";")) {
			return value, rest, ""
		}
	}
	value, rest, _ = strings.Cut(text, ";")
	return strings.TrimSpace(value), rest, ""
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// cutKey reads up to the first "=" that is not doubled.
func cutKey(text string) (key, rest string, ok bool) {
	for i := 0; i < len(text) && text[i] != ';'; i++ {
		if strings.HasPrefix(text[i:], "==") {
			i++
		} else if text[i] == '=' {
			key = strings.ReplaceAll(strings.TrimSpace(text[:i]), "==", "=")
			return key, text[i+1:], key != ""
		}
	}
	return "", "", false
}

// cutQuoted reads a value from after its opening quote to the first closing one that is not doubled.
func cutQuoted(text, closing string) (value, rest, problem string) {
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], closing+closing) {
			i++
			continue
		}
		if text[i] != closing[0] {
			continue
		}
		rest = strings.TrimLeftFunc(text[i+1:], unicode.IsSpace)
		if rest != "" && rest[0] != ';' {
			return "", rest, `expected ";" after the closing quote; double a quote that is part of the value`
		}
		return strings.ReplaceAll(text[1:i], closing+closing, closing), rest, ""
	}
	return "", text, "the quote is never closed"
}

// Format writes what [Parse] reads.
func Format(pairs []Pair) string {
	parts := make([]string, len(pairs))
	for i, pair := range pairs {
		value := pair.Value
		if value != "" && (strings.Contains(value, ";") || value != strings.TrimSpace(value) || strings.ContainsAny(value[:1], `"'={`)) {
			value = `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
		}
		parts[i] = strings.ReplaceAll(pair.Key, "=", "==") + "=" + value
	}
	return strings.Join(parts, ";")
}
