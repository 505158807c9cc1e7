// Package style holds the shell's colours. It uses only the terminal's own
// palette, which the user has chosen to suit a light or a dark background.
package style

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
)

// Style is the parameters of one SGR sequence, or "" for plain text.
type Style string

// The styles.
const (
	Bold     Style = "1"
	Dim      Style = "2"
	Selected Style = "7"
	Red      Style = "31"
	Green    Style = "32"
	Yellow   Style = "33"
	Blue     Style = "34"
	Magenta  Style = "35"
	Cyan     Style = "36"
	Keyword  Style = "1;34"
)

// Painter applies styles if it is true, and leaves text alone otherwise.
type Painter bool

// Paint returns text in a style. Each line is styled by itself, so that lines can be cut apart.
func (p Painter) Paint(s Style, text string) string {
	if !p || s == "" || text == "" {
		return text
	}
	on := "\x1b[" + string(s) + "m"
	off := "\x1b[0m"
	return on + strings.ReplaceAll(text, "\n", off+"\n"+on) + off
}

// MDX returns statements and commands, finished or not, with their tokens in colour.
func (p Painter) MDX(text string) string {
	if !p {
		return text
	}
	var out strings.Builder
	var lexer lex.Lexer
	var previous lex.Token
	done := 0
	for t := lexer.Next(text); t.Kind != lex.EOF; previous, t = t, lexer.Next(text) {
		if t.Text == `\` {
			name := len(text) - len(strings.TrimLeft(text[t.End():], "abcdefghijklmnopqrstuvwxyz?"))
			return out.String() + text[done:t.Start] + p.Paint(Keyword, text[t.Start:name]) + text[name:]
		}
		out.WriteString(text[done:t.Start])
		done = t.End()
		if t.Kind == lex.Formula {
			out.WriteString("'" + p.MDX(t.Text[1:]))
		} else {
			out.WriteString(p.Paint(styleOf(t, previous, text[done:]), t.Text))
		}
	}
	return out.String() + text[done:]
}

// softKeywords are the words of the grammar that may also be names.
const softKeywords = " AXIS CELL CHAPTERS COLUMNS CREATE CUBE DIMENSION DRILLTHROUGH DROP EMPTY EXPLAIN HAVING MAXROWS" +
	" PAGES PROPERTIES REFRESH RETURN ROWS SCOPE SECTIONS SESSION SUBCUBE THIS VISUAL "

func styleOf(t, previous lex.Token, rest string) Style {
	switch t.Kind {
	case lex.Keyword:
		return Keyword
	case lex.Bracketed:
		return Cyan
	case lex.Number, lex.Parameter:
		return Yellow
	case lex.String:
		return Green
	case lex.Comment:
		return Dim
	case lex.Word:
		if previous.Text == "." || strings.HasPrefix(rest, "(") {
			return Magenta
		}
		if strings.Contains(softKeywords, " "+strings.ToUpper(t.Text)+" ") {
			return Keyword
		}
	}
	return ""
}
