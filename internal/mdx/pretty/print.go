package pretty

import (
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
)

const (
	indentation = "  "
	deepest     = 40 // levels; deeper ones would make the output quadratic in the nesting
)

// printer writes a document from left to right, breaking each group that does not fit.
type printer struct {
	*document
	out    strings.Builder
	width  int
	column int
	indent int // of the line being written

	// For each token, as if all were on one line:
	ends   []int // the column past it
	forced []int // how many line ends, up to it, cannot be avoided
	tails  []int // the last token before the next break
}

func (d *document) print(width int) string {
	p := &printer{document: d, width: width}
	p.measure()
	for i := range d.tokens {
		p.token(i)
	}
	return p.out.String()
}

func (p *printer) measure() {
	n := len(p.tokens)
	p.ends = make([]int, n)
	p.forced = make([]int, n)
	p.tails = make([]int, n)
	end := 0
	forced := 0
	for i, t := range p.tokens {
		for _, c := range t.comments {
			end += 1 + runewidth.StringWidth(c.text)
			if c.endsLine() || c.lines > 0 {
				forced++
			}
		}
		if !t.glued {
			end++
		}
		if t.breaks != nil && t.breaks.broken {
			forced++
		}
		end += runewidth.StringWidth(t.Text)
		p.ends[i] = end
		p.forced[i] = forced
	}
	p.tails[n-1] = n - 1
	for i := n - 2; i >= 0; i-- {
		p.tails[i] = p.tails[i+1]
		if p.tokens[i+1].breaks != nil {
			p.tails[i] = i
		}
	}
}

func (p *printer) token(i int) {
	t := p.tokens[i]
	indent := p.indent + 1
	breaks := t.breaks != nil && t.breaks.broken
	if breaks {
		indent = max(0, t.breaks.base+t.indent)
	}
	if i == 0 {
		indent = 0
	}
	blank := i > 0 && breaks && t.blank
	for _, c := range t.comments {
		if c.lines > 0 {
			p.endLine(indent, blank || c.lines > 1)
			blank = false
		}
		p.write(c.text, true)
		breaks = breaks || c.endsLine()
	}
	if t.Kind == lex.Terminator && i > 0 && p.tokens[i-1].Kind == lex.SQL && t.lines > 0 {
		breaks = true
		indent = 0 // the query may end in a comment
	}
	if breaks {
		p.endLine(indent, blank || len(t.comments) > 0 && t.lines > 1 && t.Kind != lex.EOF)
	}
	startsLine := p.column == 0
	p.write(t.Text, !t.glued || len(t.comments) > 0 && t.Kind != lex.Symbol)
	for _, g := range t.groups {
		g.base = p.indent
		if g.hangs && startsLine {
			g.base--
		}
		g.broken = g.broken || p.forced[g.last] > p.forced[i] || p.column+p.ends[p.tails[g.last]]-p.ends[i] > p.width
	}
}

func (p *printer) endLine(indent int, blank bool) {
	if p.out.Len() > 0 {
		p.out.WriteString(p.newline)
		if blank {
			p.out.WriteString(p.newline)
		}
	}
	p.column = 0
	p.indent = indent
}

func (p *printer) write(text string, spaced bool) {
	switch {
	case text == "":
	case p.column == 0:
		text = strings.Repeat(indentation, min(p.indent, deepest)) + text
	case spaced:
		text = " " + text
	}
	p.out.WriteString(text)
	p.column += max(runewidth.StringWidth(text), min(1, len(text)))
}
