package render

import (
	"bufio"
	"strings"

	"github.com/mattn/go-runewidth"
)

// box is the text of one table cell.
type box struct {
	text  string
	span  int // columns covered; 0 where the box to the left covers this one
	align alignment
}

type alignment uint8

const (
	left alignment = iota
	right
	centre
)

// panel draws the row headings and a run of columns.
type panel struct {
	out    *bufio.Writer
	color  bool
	header [][]box
	widths []int // of the row headings, then of the columns
}

const (
	bold  = "\x1b[1m"
	dim   = "\x1b[2m"
	plain = "\x1b[0m"
)

func (p *panel) style(code string) {
	if p.color {
		p.out.WriteString(code)
	}
}

func (p *panel) border(text string) {
	p.style(dim)
	p.out.WriteString(text)
	p.style(plain)
}

func (p *panel) rule(start, joint, end string, boxes []box) {
	var dashes []string
	for c, b := range boxes {
		if b.span > 0 {
			dashes = append(dashes, strings.Repeat("─", spanWidth(p.widths[c:c+b.span])+2))
		}
	}
	p.border(start + strings.Join(dashes, joint) + end)
	p.out.WriteByte('\n')
}

// row draws one box for each column, on as many lines as the text after the headings needs.
func (p *panel) row(boxes []box, headings int) {
	var rest map[int][]string
	for c := headings; c < len(boxes); c++ {
		if Width(boxes[c].text) > p.widths[c] {
			if rest == nil {
				rest = map[int][]string{}
			}
			lines := Wrap(boxes[c].text, p.widths[c])
			boxes[c].text = lines[0]
			rest[c] = lines[1:]
		}
	}
	for more := true; more; {
		p.line(boxes, false)
		more = false
		for c := range boxes {
			boxes[c].text = ""
			if len(rest[c]) > 0 {
				boxes[c].text = rest[c][0]
				rest[c] = rest[c][1:]
				more = true
			}
		}
	}
}

func (p *panel) line(boxes []box, heading bool) {
	for c, b := range boxes {
		if b.span == 0 {
			continue
		}
		width := spanWidth(p.widths[c : c+b.span])
		if spare := width - Width(b.text); spare < 0 {
			b.text = runewidth.Truncate(b.text, width, "…")
		} else if b.align == centre {
			b.text = strings.Repeat(" ", spare/2) + b.text
		}
		p.border("│")
		if heading {
			p.style(bold)
		}
		p.out.WriteByte(' ')
		writePadded(p.out, b.text, width, b.align == right)
		p.out.WriteByte(' ')
		if heading {
			p.style(plain)
		}
	}
	p.border("│")
	p.out.WriteByte('\n')
}

func writePadded(out *bufio.Writer, text string, width int, alignRight bool) {
	padding := strings.Repeat(" ", max(width-Width(text), 0))
	if alignRight {
		text, padding = padding, text
	}
	out.WriteString(text)
	out.WriteString(padding)
}
