package editor

import (
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/app/render"
)

// A name may hold a character that a terminal would obey. In the buffer it is
// moved to the last private-use plane, where it takes one column and means nothing.
const disarmed = 0x100000

func obeyed(r rune) bool {
	return r != '\n' && r != '\t' && render.Obeyed(r)
}

func disarm(text string) string {
	return strings.Map(func(r rune) rune {
		if obeyed(r) {
			return r + disarmed
		}
		return r
	}, text)
}

func rearm(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= disarmed && obeyed(r-disarmed) {
			return r - disarmed
		}
		return r
	}, text)
}

// picture shows disarmed characters as symbols such as ␛.
func picture(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r < disarmed || !obeyed(r-disarmed):
			return r
		case r-disarmed < ' ':
			return '␀' + r - disarmed
		}
		return unicode.ReplacementChar
	}, text)
}
