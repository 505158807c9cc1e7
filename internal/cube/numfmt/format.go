// Package numfmt shows values as MDX's FORMAT_STRING and LANGUAGE ask.
//
// Numbers are rounded in decimal, halves away from zero, so a decimal is exact and
// the float 1.005 shows as 1.01. Any string is a format: what is not a code is
// shown as it stands.
package numfmt

import (
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Format is a compiled format string. It is safe for concurrent use.
type Format struct {
	locale *locale
	// One of numbers, date and text is set, or none for the general format. A
	// format such as yyyymm01 is both: dates take it one way, and numbers the other.
	numbers *numberFormat
	date    *dateFormat
	text    textFormat
	empty   string
	// numbersOnly leaves a date in the general format, and does not show its serial number.
	numbersOnly bool
	// Mondrian's |#,##0|style=red carries hints for the client around the format.
	prefix, suffix string
}

// Compile prepares a format string for a Windows locale id. An id that is not known
// borrows from another region of its language, or else from US English.
func Compile(formatString string, language int) *Format {
	f := &Format{locale: localeOf(language)}
	if inner, ok := strings.CutPrefix(formatString, "|"); ok {
		if inner, hints, ok := strings.Cut(inner, "|"); ok && !strings.Contains(hints, ";") {
			f.prefix = "|"
			formatString = inner
			f.suffix = "|" + hints
		}
	}
	sections := split(f.locale.expand(formatString))
	emptySection := 3
	switch first := sections[0]; {
	case len(sections) == 1 && len(first) == 0:
	case first.has("0#"):
		f.numbers = compileNumbers(sections)
		if isDateFormat(first) && !first.has("#") {
			f.date = compileDate(first, f.locale)
		}
	case first.has("@&<>!"):
		f.text = compileText(first)
		emptySection = 1
	case isDateFormat(first):
		f.date = compileDate(first, f.locale)
	default:
		f.numbers = compileNumbers(sections)
	}
	if emptySection < len(sections) {
		f.empty = f.showEmpty(sections[emptySection])
	}
	return f
}

// Grouped returns Mondrian's general format, which shows a number with groups of
// thousands and up to three digits after the point.
func Grouped(language int) *Format {
	f := Compile("#,##0.###", language)
	f.numbers.positive.optionalPoint = true
	f.numbersOnly = true
	return f
}

// showEmpty gives the section for empty values, whose placeholders show a zero.
func (f *Format) showEmpty(s section) string {
	if f.numbers != nil {
		return string(compileNumber(s).append(nil, &decimal{}, f.locale))
	}
	return compileText(s).show("")
}

// Format returns v as text. A value that the format is not meant for, such as a
// string under a number format, is shown in the general format.
func (f *Format) Format(v olap.Value) string {
	if v.IsEmpty() {
		return f.empty
	}
	if f.prefix == "" {
		return f.show(v)
	}
	return f.prefix + f.show(v) + f.suffix
}

func (f *Format) show(v olap.Value) string {
	switch kind := v.Type(); {
	case f.text.parts != nil:
		if v == olap.TextValue("") && f.empty != "" {
			return f.empty
		}
		return f.text.show(f.general(v))
	case kind == olap.Float && (math.IsInf(v.Float(), 0) || math.IsNaN(v.Float())):
	case f.date != nil && (f.numbers == nil || kind == olap.Date):
		if t, ok := timeOf(v); ok {
			return f.date.show(t)
		}
	case f.numbers == nil:
	case v.IsNumber():
		return f.numbers.show(v, f.locale)
	case kind == olap.Date && !f.numbersOnly:
		return f.numbers.show(olap.FloatValue(serialOf(v.Time())), f.locale)
	case kind == olap.Boolean && !f.numbers.positive.hasDigits():
		if v.Bool() {
			return f.numbers.show(olap.IntValue(1), f.locale)
		}
		return f.numbers.show(olap.IntValue(0), f.locale)
	}
	return f.general(v)
}

func (f *Format) general(v olap.Value) string {
	if v.Type() == olap.Float {
		v = olap.FloatValue(withoutNoise(v.Float()))
	}
	if !v.IsNumber() {
		return v.String()
	}
	return strings.Replace(v.String(), ".", f.locale.point, 1)
}

// code is a character of a format string.
type code struct {
	char    rune
	literal bool // it was quoted or escaped
}

func (c code) in(chars string) bool { return !c.literal && strings.ContainsRune(chars, c.char) }

// section is the text between two semicolons.
type section []code

func (s section) has(chars string) bool {
	return slices.ContainsFunc(s, func(c code) bool { return c.in(chars) })
}

// split resolves quotes and escapes, and returns at least one section.
func split(text string) []section {
	var sections []section
	var current section
	var quoted, escaped bool
	for _, char := range text {
		switch {
		case escaped, quoted && char != '"':
			current = append(current, code{char, true})
			escaped = false
		case char == '"':
			if quoted && len(current) == 0 {
				current = section{} // "" is a section that shows nothing, not a missing one
			}
			quoted = !quoted
		case char == '\\':
			escaped = true
		case char == ';':
			sections = append(sections, current)
			current = nil
		default:
			current = append(current, code{char: char})
		}
	}
	return append(sections, current)
}
