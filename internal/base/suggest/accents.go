package suggest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold returns text without its accents and its letter case, for a search to compare.
func Fold(text string) string {
	return strings.ToLower(strings.ToUpper(string(AppendUnaccented(nil, text))))
}

// AppendUnaccented appends text as someone types it whose keyboard has no accents.
func AppendUnaccented(to []byte, text string) []byte {
	for i, r := range text {
		if r < utf8.RuneSelf {
			to = append(to, byte(r))
			continue
		}
		parts := norm.NFD.PropertiesString(text[i:]).Decomposition()
		if parts == nil {
			to = appendLetter(to, r)
		}
		for _, part := range string(parts) {
			to = appendLetter(to, part)
		}
	}
	return to
}

func appendLetter(to []byte, r rune) []byte {
	switch {
	case r < utf8.RuneSelf:
		return append(to, byte(r))
	case unicode.Is(unicode.Mn, r):
		return to
	}
	return utf8.AppendRune(to, unstroked(r))
}

// unstroked drops a stroke, which Unicode does not count as an accent.
func unstroked(r rune) rune {
	const stroked, plain = "øØłŁđĐħĦ", "oOlLdDhH"
	for i, letter := range stroked {
		if letter == r {
			return rune(plain[i/2]) // each stroked letter takes two bytes
		}
	}
	return r
}
