// Package suggest finds what someone probably meant to type.
package suggest

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// longest bounds the cost of one comparison, which is quadratic.
const longest = 256

// Nearest returns the candidate most like name, ignoring letter case, or "" when
// none is close. Of equally close ones the first wins. Pass names without their
// brackets, which would make short names look alike.
func Nearest(name string, candidates iter.Seq[string]) string {
	name = strings.ToLower(name)
	size := utf8.RuneCountInString(name)
	if size == 0 || size > longest {
		return ""
	}
	// A third of the letters may be wrong. One more is the score of a name that
	// merely starts a candidate or is started by it, which any near miss beats.
	allowed := min((size+1)/3, 4)
	best := ""
	bestScore := allowed + 2
	for candidate := range candidates {
		if score := distance(name, strings.ToLower(candidate), allowed); score < bestScore {
			best = candidate
			bestScore = score
		}
		if bestScore == 0 {
			break
		}
	}
	return best
}

func distance(a, b string, allowed int) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	if swapped(a, b) {
		return 1
	}
	shorter := utf8.RuneCountInString(a)
	longer := utf8.RuneCountInString(b)
	if longer-shorter <= allowed {
		if edits := levenshtein.ComputeDistance(a, b); edits <= allowed {
			return edits
		}
	}
	if shorter >= 4 && longer <= 3*shorter && strings.HasPrefix(b, a) {
		return allowed + 1
	}
	return allowed + 2
}

// swapped reports whether two neighbouring letters changed places: one slip of the
// fingers, but two edits to Levenshtein.
func swapped(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range len(a) - 1 {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
