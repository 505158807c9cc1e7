package chart

import (
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
)

const lineRows = 12

// lines returns a line chart in Braille dots, with a gap at each empty cell.
func (d drawing) lines(group []series.Series) string {
	paint := d.paint
	width := d.width
	lowest, highest := series.Extremes(group)
	var ticks [lineRows]string
	ticks[0] = render.Visible(highest.Formatted())
	ticks[lineRows-1] = render.Visible(lowest.Formatted())
	margin := widest(ticks[:])
	c := newCanvas(max(width-margin-3, 8))
	legend := make([]string, len(group))
	for s, one := range group {
		color := palette[s%len(palette)]
		c.plot(one, lowest.Value.Float(), highest.Value.Float(), color)
		legend[s] = paint.Paint(color, "━━ ") + paint.Paint(style.Bold, one.Name)
	}
	var out strings.Builder
	indent := strings.Repeat(" ", margin+1)
	if group[0].Name != "" {
		out.WriteString(indent + " " + strings.Join(legend, "   ") + "\n")
	}
	for row, tick := range ticks {
		axis := "│"
		if tick != "" {
			axis = "┤"
		}
		out.WriteString(indent[render.Width(tick)+1:] + tick + " " + paint.Paint(style.Dim, axis) + c.row(row, paint) + "\n")
	}
	rule, labels := d.categoryAxis(c)
	out.WriteString(indent + paint.Paint(style.Dim, "└"+rule) + "\n" + indent + " " + labels + "\n")
	return out.String()
}

// categoryAxis marks and names evenly spaced categories, as many as fit.
func (d drawing) categoryAxis(c *canvas) (rule, labels string) {
	marks := slices.Repeat([]string{"─"}, c.width)
	count := len(d.categories)
	room := min(widest(d.categories), c.width/2)
	step := max(((room+2)*(count-1)+c.width-2)/(c.width-1), 1)
	for i := 0; i < count; i += step {
		name := strings.TrimSpace(fit(strings.TrimSpace(d.categories[i]), room))
		column := c.x(i, count) / 2
		if gap := column - render.Width(labels); gap >= 0 && column+render.Width(name) <= c.width {
			labels += strings.Repeat(" ", gap) + name
			marks[column] = "┬"
		}
	}
	return strings.Join(marks, ""), labels
}

// canvas has two by four dots in each character.
type canvas struct {
	width  int
	dots   []rune
	colors []style.Style
}

func newCanvas(width int) *canvas {
	return &canvas{width, make([]rune, width*lineRows), make([]style.Style, width*lineRows)}
}

func (c *canvas) x(category, count int) int { return category * (2*c.width - 1) / max(count-1, 1) }

func (c *canvas) plot(one series.Series, low, high float64, color style.Style) {
	var fromX, fromY int
	for i, cell := range one.Cells {
		if !series.Drawable(cell) {
			continue
		}
		x := c.x(i, len(one.Cells))
		y := int(math.Round((1 - share(cell.Value.Float(), low, high)) * (4*lineRows - 1)))
		if i == 0 || !series.Drawable(one.Cells[i-1]) {
			fromX = x
			fromY = y
		}
		steps := max(x-fromX, y-fromY, fromY-y, 1)
		for step := range steps + 1 {
			along := float64(step) / float64(steps)
			c.dot(fromX+int(math.Round(along*float64(x-fromX))), fromY+int(math.Round(along*float64(y-fromY))), color)
		}
		fromX = x
		fromY = y
	}
}

func (c *canvas) dot(x, y int, color style.Style) {
	bits := [2][4]rune{{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}}
	at := y/4*c.width + x/2
	c.dots[at] |= bits[x%2][y%4]
	c.colors[at] = color
}

func (c *canvas) row(row int, paint style.Painter) string {
	var out strings.Builder
	for at := row * c.width; at < (row+1)*c.width; at++ {
		if c.dots[at] == 0 {
			out.WriteByte(' ')
		} else {
			out.WriteString(paint.Paint(c.colors[at], string(0x2800+c.dots[at])))
		}
	}
	return strings.TrimRight(out.String(), " ")
}
