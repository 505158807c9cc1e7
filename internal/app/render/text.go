// Package render writes results and errors for people and for other programs.
package render

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	prettytext "github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	"github.com/pivotkit/pivotkit/olap"
)

// Visible returns text with whatever a terminal would obey written as an escape.
func Visible(text string) string {
	if isPrintableASCII(text) || utf8.ValidString(text) && !strings.ContainsFunc(text, Obeyed) {
		return text
	}
	var shown strings.Builder
	for _, r := range text {
		if Obeyed(r) {
			shown.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Lines is [Visible] for text whose line breaks are meant.
func Lines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Visible(line)
	}
	return strings.Join(lines, "\n")
}

// Obeyed reports whether a terminal would act on a character, in place of showing it.
func Obeyed(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Width returns the number of terminal columns that text takes.
func Width(text string) int {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return runewidth.StringWidth(text)
		}
	}
	return len(text)
}

// Wrap breaks text into lines of at most a width, between words where it can.
// Each keeps the text's indent.
func Wrap(text string, width int) []string {
	if Width(text) <= width {
		return []string{text}
	}
	indent := text[:min(len(text)-len(strings.TrimLeft(text, " ")), max(width, 0)/2)]
	lines := strings.Split(prettytext.WrapSoft(text, max(width-len(indent), 1)), "\n")
	for i, line := range lines {
		lines[i] = indent + strings.TrimRight(line, " ")
	}
	return lines
}

// Error returns err as lines for a terminal. If err points into statement, they
// show the place.
func Error(err error, statement string) string {
	text := "error: " + Lines(err.Error()) + "\n"
	var mistake *olap.Error
	if errors.As(err, &mistake) && statement != "" {
		text += underline(statement, mistake.Span)
	}
	return text
}

// excerptMargin is how many characters of a long line are kept on each side of a mistake.
const excerptMargin = 60

func underline(statement string, span olap.Span) string {
	start := span.Start.Offset
	if span.Start.Line == 0 || start < 0 || start > len(statement) {
		return ""
	}
	before := statement[strings.LastIndexByte(statement[:start], '\n')+1 : start]
	rest, _, _ := strings.Cut(statement[start:], "\n")
	rest = strings.TrimSuffix(rest, "\r")
	length := min(max(span.End.Offset-start, 0), len(rest))
	marked := rest[:length]
	after := rest[length:]

	if runes := []rune(before); len(runes) > excerptMargin {
		before = "…" + string(runes[len(runes)-excerptMargin:])
	}
	show := func(part string) string { return Visible(strings.ReplaceAll(part, "\t", "  ")) }
	clip := func(part string) string { return runewidth.Truncate(show(part), excerptMargin, "…") }
	before = show(before)
	marked = clip(marked)
	after = clip(after)
	return fmt.Sprintf("  %s%s%s\n  %s%s\n", before, marked, after,
		strings.Repeat(" ", Width(before)), strings.Repeat("^", max(Width(marked), 1)))
}
