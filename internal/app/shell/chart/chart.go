// Package chart draws a result with a terminal's characters.
package chart

import (
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/internal/app/shell/style"
)

var palette = []style.Style{style.Cyan, style.Yellow, style.Magenta, style.Green, style.Blue, style.Red}

// drawing is what the parts of one chart share.
type drawing struct {
	categories []string
	paint      style.Painter
	width      int
}

// Draw returns each group of a chart in turn. Lines share a plot only as far as
// colours can tell them apart.
func Draw(chart *series.Chart, paint style.Painter, width int) string {
	d := drawing{chart.Categories, paint, width}
	together := 1
	if paint {
		together = len(palette)
	}
	var plots []string
	for _, group := range chart.Groups {
		title := ""
		if group.Title != "" {
			title = paint.Paint(style.Bold, group.Title) + "\n"
		}
		if !chart.Lines {
			plots = append(plots, title+d.bars(group.Series))
			continue
		}
		for some := range slices.Chunk(group.Series, together) {
			plots = append(plots, title+d.lines(some))
		}
	}
	return strings.Join(plots, "\n")
}

// share returns how far value lies from low to high, from 0 to 1, without overflowing.
func share(value, low, high float64) float64 {
	if high/2 == low/2 {
		return 0
	}
	return (value/2 - low/2) / (high/2 - low/2)
}

func fit(text string, width int) string {
	return runewidth.FillRight(runewidth.Truncate(text, width, "…"), width)
}

func widest(texts []string) int {
	width := 0
	for _, text := range texts {
		width = max(width, render.Width(text))
	}
	return width
}
