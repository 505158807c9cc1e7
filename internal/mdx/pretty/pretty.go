// Package pretty lays out MDX for reading.
//
// It moves only white space and puts keywords in upper case. It works on the tokens,
// with the syntax tree as a guide, so comments and the spelling of names survive.
package pretty

import (
	"errors"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// DefaultWidth is the length of line to aim for.
const DefaultWidth = 80

// Format lays out any number of statements within width columns, where it can.
// It keeps the text's kind of line ending.
func Format(text string, width int) (string, error) {
	script, err := mdxparse.ParseScript(text)
	if err != nil {
		return "", err
	}
	d := newDocument(text)
	d.markScript(script)
	formatted := d.print(width)
	// A formatter overwrites its input, so it checks its work.
	again, err := mdxparse.ParseScript(formatted)
	if err != nil ||
		!slices.EqualFunc(script, again, func(a, b syntax.Statement) bool { return syntax.Print(a) == syntax.Print(b) }) {
		return "", errors.New("formatting would change the meaning of this text, so it is left as it is")
	}
	return formatted, nil
}

// document is the tokens of a text, with the places where lines may break.
type document struct {
	tokens  []token // the last is the end of the text, there to carry comments
	newline string
}

type token struct {
	lex.Token
	comments []comment // those before it
	lines    int       // the line ends straight before it
	glued    bool      // no space comes before it
	groups   []*group  // those that start at it, outermost first
	breaks   *group    // the group whose lines may break before it, or nil
	indent   int       // the levels, beyond that group's, of a line that it starts
	blank    bool      // an empty line comes before that line
}

type comment struct {
	text  string
	lines int
}

func (c comment) endsLine() bool { return !strings.HasPrefix(c.text, "/*") }

// group is a run of tokens that stays on one line, or breaks at all of its breaks.
type group struct {
	last   int
	broken bool // set ahead where the group must break
	hangs  bool // if it starts a line, its other lines start below it
	base   int  // the indentation that its breaks count from
}

func newDocument(text string) *document {
	d := &document{newline: "\n"}
	if line, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(line, "\r") {
		d.newline = "\r\n"
	}
	var comments []comment
	end := 0
	add := func(t lex.Token, glued bool) {
		if t.Kind == lex.SQL {
			t.Text = strings.TrimSpace(t.Text)
		}
		lines := strings.Count(text[end:t.Start], "\n")
		end = t.End()
		if t.Kind == lex.Comment {
			comments = append(comments, comment{strings.TrimRight(t.Text, " \t"), lines})
			return
		}
		d.tokens = append(d.tokens, token{Token: t, comments: comments, lines: lines, glued: glued})
		comments = nil
	}
	for t := range lex.Tokens(text) {
		if t.Kind != lex.Formula || strings.Contains(t.Text[1:len(t.Text)-1], "'") {
			add(t, false)
			continue
		}
		add(lex.Token{Kind: t.Kind, Start: t.Start, Text: "'"}, false)
		first := len(d.tokens)
		for inner := range lex.Tokens(lex.Unquote(t.Text)) {
			inner.Start += t.Start + 1
			add(inner, len(d.tokens) == first)
		}
		add(lex.Token{Kind: t.Kind, Start: t.End() - 1, Text: "'"}, true)
	}
	add(lex.Token{Start: len(text)}, true)
	return d
}

// at returns the index of the first token that starts at offset or later.
func (d *document) at(offset int) int {
	i, _ := slices.BinarySearchFunc(d.tokens, offset, func(t token, offset int) int { return t.Start - offset })
	return i
}

func (d *document) first(n syntax.Node) int { return d.at(n.Pos().Start.Offset) }
func (d *document) last(n syntax.Node) int  { return d.at(n.Pos().End.Offset) - 1 }

// group adds a group, inside those that already start at its first token.
func (d *document) group(first, last int) *group {
	g := &group{last: last}
	d.tokens[first].groups = append(d.tokens[first].groups, g)
	return g
}

func (d *document) breakBefore(i int, g *group, indent int) {
	d.tokens[i].breaks = g
	d.tokens[i].indent = indent
	d.tokens[i].blank = false
}

// keywordBefore finds the nearest such word before token i, and puts it in upper case.
func (d *document) keywordBefore(i int, word string) int {
	for i--; i > 0 && !d.tokens[i].Is(word); {
		i--
	}
	d.upper(i, i)
	return i
}

func (d *document) upper(first, last int) {
	for i := first; i <= last; i++ {
		if t := &d.tokens[i]; t.Kind == lex.Word || t.Kind == lex.Keyword {
			t.Text = strings.ToUpper(t.Text)
		}
	}
}
