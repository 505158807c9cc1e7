package render

import (
	"bufio"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	gutter     = len(" | ")
	minColumn  = 8  // a heading is not cut shorter than this to fit the terminal
	minWrapped = 20 // nor is text wrapped narrower than this to save a panel
)

// sheet is a grid with its text made and measured.
type sheet struct {
	*Grid
	texts       []string // by cell
	titleWidths []int
	widths      []int
	aligns      []alignment
}

func writeTable(ctx context.Context, out *bufio.Writer, grid *Grid, result *olap.Cellset, options Options) {
	s := measure(ctx, grid)
	if options.Width > 0 && !s.squeeze(options.Width) && result.Table != nil {
		s = measure(ctx, numbered(ctx, s.Grid))
	}
	if len(s.Titles)+len(s.Columns) == 0 {
		out.WriteString("(no columns)\n")
	} else {
		room := s.fit(options.Width)
		for from := 0; (from == 0 || from < len(s.Columns)) && ctx.Err() == nil; {
			to := s.panelEnd(from, room)
			s.draw(ctx, &panel{out: out, color: options.Color}, from, to)
			from = max(to, 1)
		}
	}
	if len(s.Rows) == 0 {
		out.WriteString("(no rows)\n")
	}
	notes := Notes
	if options.Alone {
		notes = Footnotes
	}
	for _, note := range notes(result) {
		out.WriteString(Visible(note) + "\n")
	}
}

func measure(ctx context.Context, grid *Grid) *sheet {
	s := &sheet{Grid: grid, texts: make([]string, len(grid.Cells))}
	for _, title := range grid.Titles {
		s.titleWidths = append(s.titleWidths, Width(Visible(title)))
	}
	for _, heads := range until(ctx, grid.Rows) {
		for h, head := range heads {
			s.titleWidths[h] = max(s.titleWidths[h], 2*head.Indent+Width(Visible(head.Text)))
		}
	}
	s.widths = make([]int, len(grid.Columns))
	s.aligns = make([]alignment, len(grid.Columns))
	for i, cell := range until(ctx, grid.Cells) {
		s.texts[i] = Visible(cell.Formatted())
		c := i % len(s.widths)
		s.widths[c] = max(s.widths[c], Width(s.texts[i]))
	}
	for c, heads := range until(ctx, grid.Columns) {
		s.widths[c] = max(s.widths[c], Width(Visible(heads[len(heads)-1].Text)))
		if !grid.textual(c) {
			s.aligns[c] = right
		}
	}
	for line := grid.HeaderRows() - 2; line >= 0; line-- {
		for c, b := range s.headerLine(line, 0, len(grid.Columns)) {
			short := Width(b.text) - spanWidth(s.widths[c:c+b.span])
			for i := 0; b.span > 0 && i < short; i++ {
				s.widths[c+i%b.span]++
			}
		}
	}
	return s
}

func spanWidth(widths []int) int {
	total := -gutter
	for _, w := range widths {
		total += w + gutter
	}
	return total
}

// squeeze narrows the widest columns of text, which then wrap, if that makes
// the whole sheet fit a terminal. It reports whether it fits.
func (s *sheet) squeeze(terminal int) bool {
	for limit := terminal; limit >= min(minWrapped, terminal); limit-- {
		widths := slices.Clone(s.widths)
		for c := range widths {
			if s.aligns[c] == left && s.HeaderRows() == 1 {
				widths[c] = min(widths[c], max(limit, Width(s.Columns[c][0].Text)))
			}
		}
		if spanWidth(slices.Concat(s.titleWidths, widths))+len("|  |") <= terminal {
			s.widths = widths
			return true
		}
	}
	return false
}

// numbered gives the rows of a table headings, by which to follow them from panel to panel.
func numbered(ctx context.Context, grid *Grid) *Grid {
	grid.Titles = []string{"#"}
	for r := range until(ctx, grid.Rows) {
		grid.Rows[r] = Heads{{Text: strconv.Itoa(r + 1)}}
	}
	return grid
}

// fit narrows text, but never a number, until each column fits in a terminal
// beside the row headings. It returns the room for columns, or 0 for any.
func (s *sheet) fit(terminal int) int {
	if terminal <= 0 {
		return 0
	}
	inner := terminal - len("|  |")
	room := func() int { return inner - spanWidth(s.titleWidths) - gutter }
	for len(s.titleWidths) > 0 && room() < min(inner/3, spanWidth(s.widths)) {
		widest := 0
		for h, w := range s.titleWidths {
			if w > s.titleWidths[widest] {
				widest = h
			}
		}
		if s.titleWidths[widest] <= minColumn {
			break
		}
		s.titleWidths[widest]--
	}
	for c := range s.widths {
		if s.aligns[c] == left {
			s.widths[c] = min(s.widths[c], max(room(), minColumn))
		}
	}
	return max(room(), 1)
}

// panelEnd returns where the panel that starts at a column ends. It prefers
// not to part the columns under one outer heading.
func (s *sheet) panelEnd(from, room int) int {
	if room == 0 {
		return len(s.Columns)
	}
	to := from
	for used := -gutter; to < len(s.Columns); to++ {
		if used += gutter + s.widths[to]; used > room && to > from {
			break
		}
	}
	for end := to; end > from && to < len(s.Columns); end-- {
		if s.Columns[end].Shared(s.Columns[end-1]) == 0 {
			return end
		}
	}
	return to
}

func (s *sheet) headerLine(line, from, to int) []box {
	boxes := make([]box, to-from)
	start := 0
	for c := from; c < to; c++ {
		if c > from && s.Columns[c].Shared(s.Columns[c-1]) > line {
			boxes[start].span++
			continue
		}
		start = c - from
		boxes[start] = box{Visible(s.Columns[c][line].Text), 1, centre}
		if line == s.HeaderRows()-1 {
			boxes[start].align = s.aligns[c]
		}
	}
	return boxes
}

func (s *sheet) draw(ctx context.Context, p *panel, from, to int) {
	p.widths = append(append(p.widths, s.titleWidths...), s.widths[from:to]...)
	for line := range s.HeaderRows() {
		boxes := make([]box, len(s.Titles))
		for h, title := range s.Titles {
			boxes[h].span = 1
			if line == s.HeaderRows()-1 {
				boxes[h].text = Visible(title)
			}
		}
		p.header = append(p.header, append(boxes, s.headerLine(line, from, to)...))
	}
	p.rule("┌", "┬", "┐", p.header[0])
	for _, boxes := range p.header {
		p.line(boxes, true)
	}
	last := p.header[len(p.header)-1]
	if len(s.Rows) > 0 {
		p.rule("├", "┼", "┤", last)
	}
	var boxes []box
	var above Heads
	for r, heads := range until(ctx, s.Rows) {
		boxes = boxes[:0]
		shared := heads.Shared(above)
		for h, head := range heads {
			boxes = append(boxes, box{span: 1})
			if h >= shared {
				boxes[h].text = strings.Repeat("  ", head.Indent) + Visible(head.Text)
			}
		}
		for c := from; c < to; c++ {
			boxes = append(boxes, box{s.texts[r*len(s.Columns)+c], 1, s.aligns[c]})
		}
		p.row(boxes, len(heads))
		above = heads
	}
	p.rule("└", "┴", "┘", last)
}
