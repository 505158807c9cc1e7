package members

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/suggest"
	"github.com/pivotkit/pivotkit/olap"
)

// appendFolded appends text in one case, so that texts come out equal if
// [strings.EqualFold] finds them so.
func appendFolded(to, text []byte) []byte {
	for len(text) > 0 {
		if c := text[0]; c < utf8.RuneSelf {
			if 'a' <= c && c <= 'z' {
				c -= 'a' - 'A'
			}
			to, text = append(to, c), text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		to, text = utf8.AppendRune(to, least), text[size:]
	}
	return to
}

// Matcher returns the test of a search, for one goroutine.
func Matcher(match olap.Match, text string) func(string) bool {
	if match == olap.Equals {
		return func(s string) bool { return strings.EqualFold(s, text) }
	}
	test := bytes.Contains
	if match == olap.StartsWith {
		test = bytes.HasPrefix
	}
	wanted := appendFolded(nil, suggest.AppendUnaccented(nil, text))
	var plain, folded []byte
	return func(s string) bool {
		plain = suggest.AppendUnaccented(plain[:0], s)
		folded = appendFolded(folded[:0], plain)
		return test(folded, wanted)
	}
}
