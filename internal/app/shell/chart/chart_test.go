package chart

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	"github.com/pivotkit/pivotkit/olap"
)

func profits(lines bool, categories []string, values ...float64) *series.Chart {
	var s series.Series
	for _, value := range values {
		s.Cells = append(s.Cells, olap.Cell{Value: olap.FloatValue(value)})
	}
	return &series.Chart{Lines: lines, Categories: categories, Groups: []series.Group{{Title: "Profit", Series: []series.Series{s}}}}
}

func TestBarsStartAtZero(t *testing.T) {
	data := profits(false, []string{"東京", "Oslo", "Bern", "Rome"}, 8, -2, 0.5, math.Inf(1))
	want := `Profit
東京        8   │████████
Oslo       -2 ██│
Bern      0.5   │▌
Rome Infinity   │
`
	if got := Draw(data, false, 26); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestLineRunsFromCornerToCornerAndBreaksAtAGap(t *testing.T) {
	data := profits(true, []string{"a", "b", "c", "d", "e"}, 0, 1, math.NaN(), 3, 4)
	rows := strings.Split(Draw(data, false, 40), "\n")[1:]
	top := rows[0]
	middle := rows[lineRows/2]
	bottom := rows[lineRows-1]
	if !strings.HasPrefix(top, "4 ┤ ") || render.Width(top) != 39 || middle != "  │" || !strings.HasPrefix(bottom, "0 ┤") ||
		strings.HasPrefix(bottom, "0 ┤ ") {
		t.Errorf("got\n%s", strings.Join(rows, "\n"))
	}
}

func TestAnyNumbersFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64(), 1, 50).Draw(t, "values")
		data := profits(rapid.Bool().Draw(t, "lines"),
			rapid.SliceOfN(rapid.StringMatching(`[a-z東 ]{0,30}`), len(values), len(values)).Draw(t, "names"), values...)
		width := rapid.IntRange(1, 120).Draw(t, "width")
		for line := range strings.SplitSeq(Draw(data, false, width), "\n") {
			if width >= 80 && render.Width(line) > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
	})
}
