package chart

import (
	"math"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
	"github.com/pivotkit/pivotkit/olap"
)

// bars returns a bar for each cell, from zero, with its value beside it.
func (d drawing) bars(group []series.Series) string {
	paint := d.paint
	width := d.width
	var out strings.Builder
	names := make([]string, len(group))
	values := 0
	for s, one := range group {
		names[s] = one.Name
		for _, cell := range one.Cells {
			values = max(values, render.Width(render.Visible(cell.Formatted())))
		}
	}
	labels := min(widest(d.categories), width/3)
	nameWidth := 0
	if len(group) > 1 {
		nameWidth = min(widest(names), width/4) + 1
	}
	lowest, highest := series.Extremes(group)
	scale := barScale{
		low: min(lowest.Value.Float(), 0), high: max(highest.Value.Float(), 0), width: max(width-labels-nameWidth-values-4, 4),
	}
	for c, category := range d.categories {
		for s, one := range group {
			if s > 0 {
				category = ""
			}
			line := fit(category, labels) + " "
			if nameWidth > 0 {
				line += paint.Paint(style.Dim, fit(names[s], nameWidth-1)) + " "
			}
			value := render.Visible(one.Cells[c].Formatted())
			line += strings.Repeat(" ", values-render.Width(value)) + value + " "
			out.WriteString(line + scale.bar(one.Cells[c], paint, palette[s%len(palette)]) + "\n")
		}
	}
	return out.String()
}

type barScale struct {
	low, high float64
	width     int
}

func (b barScale) bar(cell olap.Cell, paint style.Painter, color style.Style) string {
	zero := share(0, b.low, b.high) * float64(b.width)
	length := 0.0
	if series.Drawable(cell) {
		length = share(cell.Value.Float(), b.low, b.high)*float64(b.width) - zero
	}
	left := int(math.Round(max(-length, 0)))
	eighths := int(math.Round(max(length, 0) * 8))
	right := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return strings.Repeat(" ", int(math.Round(zero))-left) + paint.Paint(color, strings.Repeat("█", left)) +
		paint.Paint(style.Dim, "│") + paint.Paint(color, right)
}
