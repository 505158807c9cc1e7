package series_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/series"
	. "github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func arranged(t *testing.T, result *olap.Cellset, kind render.ChartKind) string {
	t.Helper()
	chart, err := series.New(t.Context(), gridOf(t, result), series.Options{Kind: kind, MaxBars: 30})
	if err != nil {
		return err.Error()
	}
	text := fmt.Sprint(chart.Categories)
	for _, group := range chart.Groups {
		text += " " + group.Title + ":"
		for _, s := range group.Series {
			var values []string
			for _, cell := range s.Cells {
				values = append(values, cell.Value.String())
			}
			text += " " + s.Name + fmt.Sprint(values)
		}
	}
	return text
}

func TestArrangement(t *testing.T) {
	measures := Axis("Measures/A", "Measures/B")
	places := Axis("Geo/x", "Geo/y")
	shares := Counting(measures, places)
	shares.Cells[1].Style = &olap.Style{FormatString: "0%"}
	for _, c := range []struct {
		name   string
		result *olap.Cellset
		kind   render.ChartKind
		want   string
	}{
		{"measures alike share a scale", Counting(measures, places), "", "[x y] : A[1 3] B[2 4]"},
		{"a share has its own", shares, "", "[x y] A: [1 3] B: [2 4]"},
		{"measures on rows", Counting(places, measures), "", "[x y] : A[1 2] B[3 4]"},
		{"measures alone", Counting(measures), "", "[A B] : [1 2]"},
		{"measures of one row", Counting(measures, Axis("Geo/x")), "", "[A B] x: [1 2]"},
		{"namesakes stay apart", Counting(Axis("Measures/A"), Axis("Date/24/Q1", "Date/25/Q1")), "", "[Q1 Q1] A: [1 2]"},
		{
			"lines follow the longer edge", Counting(Axis("D/a,Measures/A", "D/b,Measures/A", "D/c,Measures/A"), places),
			render.LineChart, "[a b c] A: x[1 2 3] y[4 5 6]",
		},
		{"no rows", Counting(measures, Axis()), "", "the result has no numbers to chart"},
	} {
		if got := arranged(t, c.result, c.kind); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestMonthsOnColumnsBecomeLines(t *testing.T) {
	var months []string
	for i := range 24 {
		months = append(months, "Date/"+strings.Repeat("m", i+1))
	}
	chart, err := series.New(t.Context(), gridOf(t, Counting(Axis(months...), Axis("Geo/x", "Geo/y"))), series.Options{MaxBars: 30})
	if err != nil || !chart.Lines || len(chart.Categories) != 24 || len(chart.Groups[0].Series) != 2 {
		t.Errorf("got %+v, %v", chart, err)
	}
}

func gridOf(t *testing.T, result *olap.Cellset) *render.Grid {
	grid, err := render.NewGrid(t.Context(), result)
	if err != nil {
		t.Fatal(err)
	}
	return grid
}
