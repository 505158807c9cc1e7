package numfmt

import (
	"strings"
	"unicode/utf8"
)

// textFormat is a section with the codes @ & < > and !.
type textFormat struct {
	parts        section
	placeholders int
	fromLeft     bool
	convert      func(string) string
}

func compileText(s section) textFormat {
	f := textFormat{parts: section{}}
	for _, c := range s {
		switch {
		case c.in("<"):
			f.convert = strings.ToLower
		case c.in(">"):
			f.convert = strings.ToUpper
		case c.in("!"):
			f.fromLeft = true
		case c.in("@&"):
			f.placeholders++
			fallthrough
		default:
			f.parts = append(f.parts, c)
		}
	}
	if f.placeholders == 0 {
		f.parts = append(f.parts, code{char: '&'})
		f.placeholders = 1
	}
	return f
}

// show fills the placeholders. The last takes whatever is left, so no text is lost.
func (f textFormat) show(text string) string {
	if f.convert != nil {
		text = f.convert(text)
	}
	left := f.placeholders
	blanks := f.placeholders - utf8.RuneCountInString(text)
	var out strings.Builder
	for _, c := range f.parts {
		if !c.in("@&") {
			out.WriteRune(c.char)
			continue
		}
		left--
		_, size := utf8.DecodeRuneInString(text)
		switch {
		case text == "" || blanks > 0 && !f.fromLeft:
			blanks--
			if c.char == '@' {
				out.WriteByte(' ')
			}
		case left == 0:
			out.WriteString(text)
		default:
			out.WriteString(text[:size])
			text = text[size:]
		}
	}
	return out.String()
}
