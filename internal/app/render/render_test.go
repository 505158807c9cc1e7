package render_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pivotkit/pivotkit/internal/app/render"
	. "github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func written(t rapid.TB, result *olap.Cellset, format render.Format, width int) string {
	var out strings.Builder
	if err := render.Write(context.Background(), &out, result, format, render.Options{Width: width}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func nested() *olap.Cellset {
	return Counting(
		Axis("Date/2024,Measures/Units", "Date/2024,Measures/Cost", "Date/The year of 2025,Measures/Units"),
		Axis("Geo", "Geo/日本", "Geo/日本/To\x1b[2Jkyo"))
}

func TestWrite(t *testing.T) {
	failed := Counting(Axis("Measures/A", "Measures/B"))
	failed.Cells[1] = olap.Cell{Err: &olap.Error{Message: "no such level"}}
	failed.Freshness = olap.Freshness{Offline: true, AsOf: time.Date(2025, 3, 4, 5, 6, 7, 0, time.Local), Covers: "[Geo].[France]"}
	formulas := Counting(Axis("Measures/@Sum"), Axis("X/=1+2", "X/-5", "X/ +A1", "X/a \"b\"|*"))
	formulas.Cells[0].Value = olap.TextValue("=cmd")
	formulas.Cells[1].Value = olap.DecimalValue(-1250,
		2)
	formulas.Cells[2].Value = olap.Value{}

	sized := Axis("Geo/a", "Geo/b")
	sized.Properties = []string{"Size", "Absent"}
	sized.Tuples[1][0].Properties = map[string]olap.Value{"Size": olap.IntValue(9)}
	facts := &olap.Cellset{Table: &olap.Table{
		Columns: []olap.Column{{Name: "Note", Type: olap.Text}, {Name: "Amount", Type: olap.Decimal}},
		Rows: [][]olap.Value{
			{olap.TextValue("a note too long for the terminal"), olap.DecimalValue(2900, 2)},
			{olap.TextValue("b"), olap.DecimalValue(1350, 2)}, {olap.TextValue("c"), olap.DecimalValue(1, 2)},
		},
	}}

	for _, c := range []struct {
		name   string
		result *olap.Cellset
		format render.Format
		width  int
		want   string
	}{
		{"nested headings", nested(), render.Table, 0, `
┌──────────────────┬──────────────┬──────────────────┐
│                  │     2024     │ The year of 2025 │
│ Geo              │ Units │ Cost │            Units │
├──────────────────┼───────┼──────┼──────────────────┤
│ All              │     1 │    2 │                3 │
│   日本           │     4 │    5 │                6 │
│     To\x1b[2Jkyo │     7 │    8 │                9 │
└──────────────────┴───────┴──────┴──────────────────┘
`},
		{"three axes", Counting(Axis("Measures/N"), Axis("Geo/a", "Geo/b"), Axis("Date/x", "Date/y")), render.Table, 0, `
┌─────────┬─────────┬───┐
│ Level 1 │ Level 1 │ N │
├─────────┼─────────┼───┤
│ x       │ a       │ 1 │
│         │ b       │ 2 │
│ y       │ a       │ 3 │
│         │ b       │ 4 │
└─────────┴─────────┴───┘
`},
		{"panels", Counting(Axis("Measures/First", "Measures/Second"), Axis("Geo/a")), render.Table, 22, `
┌─────────┬───────┐
│ Level 1 │ First │
├─────────┼───────┤
│ a       │     1 │
└─────────┴───────┘
┌─────────┬────────┐
│ Level 1 │ Second │
├─────────┼────────┤
│ a       │      2 │
└─────────┴────────┘
`},
		{"properties", Counting(Axis("Date/x,Measures/N"), sized), render.CSV, 0, "\nLevel 1,Size,x / N\na,,1\nb,9,2\n"},
		{"text wraps and points line up", facts, render.Table, 34, `
┌───────────────────────┬────────┐
│ Note                  │ Amount │
├───────────────────────┼────────┤
│ a note too long for   │  29.00 │
│ the terminal          │        │
│ b                     │  13.50 │
│ c                     │   0.01 │
└───────────────────────┴────────┘
`},
		{"rows in panels are numbered", facts, render.Table, 28, `
┌───┬──────────────────────┐
│ # │ Note                 │
├───┼──────────────────────┤
│ 1 │ a note too long for  │
│   │ the terminal         │
│ 2 │ b                    │
│ 3 │ c                    │
└───┴──────────────────────┘
┌───┬────────┐
│ # │ Amount │
├───┼────────┤
│ 1 │  29.00 │
│ 2 │  13.50 │
│ 3 │   0.01 │
└───┴────────┘
`},
		{"notes", failed, render.Table, 0, `
┌───┬──────┐
│ A │    B │
├───┼──────┤
│ 1 │ #ERR │
└───┴──────┘
offline, as of 2025-03-04 05:06:07; covers [Geo].[France]
#ERR: no such level
`},
		{"no rows", Counting(Axis("Measures/N"), Axis()), render.Table, 0, "\n┌───┐\n│ N │\n└───┘\n(no rows)\n"},
		{"no columns", Counting(Axis()), render.Table, 0, "\n(no columns)\n"},
		{"no axes", Counting(), render.CSV, 0, "\nValue\n1\n"},
		{"no data", &olap.Cellset{}, render.Table, 0, "\n"},
		{"no data as JSON", &olap.Cellset{}, render.JSON, 0, "\n{\"ok\":true}\n"},
		{"formulas stay text", formulas, render.CSV, 0, `
Level 1,'@Sum
'=1+2,'=cmd
-5,-12.5
' +A1,
"a ""b""|*",4
`},
		{"markup stays text", formulas, render.Markdown, 0, `
| Level 1   |  @Sum |
| --------- | ----: |
| =1+2      |  =cmd |
| -5        | -12.5 |
|  +A1      |       |
| a "b"\|\* |     4 |
`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if diff := cmp.Diff(c.want[1:], written(t, c.result, c.format, c.width)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyJSONTakesAnyWidth(t *testing.T) {
	wide := Counting(olap.Axis{Tuples: slices.Repeat(Axis("M/a").Tuples, 100_001)})
	if err := render.Write(t.Context(), io.Discard, wide, render.CSV, render.Options{}); !errors.Is(err, olap.ErrLimit) {
		t.Errorf("csv: %v", err)
	}
	if err := render.Write(t.Context(), io.Discard, wide, render.JSON, render.Options{}); err != nil {
		t.Errorf("json: %v", err)
	}
}

func TestJSONKeepsEveryValue(t *testing.T) {
	result := Counting(Axis("X/a\"\n", "X/b", "X/c", "X/d", "X/e", "X/f"))
	result.Cells = []olap.Cell{
		{}, {Value: olap.DecimalValue(math.MaxInt64, 2)}, {Value: olap.FloatValue(math.Inf(-1))},
		{Value: olap.FloatValue(math.NaN())}, {Value: olap.BoolValue(true)}, {Err: &olap.Error{Message: "bad"}},
	}
	text := written(t, result, render.JSON, 0)
	var got struct{ Cells []map[string]json.RawMessage }
	if err := json.Unmarshal([]byte(text), &got); err != nil || strings.Count(text, "\n") != 1 {
		t.Fatalf("not one line of JSON: %v\n%s", err, text)
	}
	var values []string
	for _, cell := range got.Cells {
		values = append(values, string(cell["value"])+string(cell["error"]))
	}
	if diff := cmp.Diff([]string{"null", "92233720368547758.07", `"-Infinity"`, `"NaN"`, "true", `null"bad"`}, values); diff != "" {
		t.Error(diff)
	}
}

func TestAnyGridIsRectangularAndLosesNoCell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var axes []olap.Axis
		for range rapid.IntRange(0, 3).Draw(t, "axes") {
			member := `[AB](/(x|語語語|ü\t|a long long name)){0,2}`
			tuple := rapid.StringMatching(member + strings.Repeat(","+member, rapid.IntRange(0, 2).Draw(t, "nesting")))
			axes = append(axes, Axis(rapid.SliceOfN(tuple, 0, 4).Draw(t, "tuples")...))
		}
		result := Counting(axes...)
		text := written(t, result, render.Table, rapid.IntRange(0, 90).Draw(t, "width"))
		width := 0
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); strings.HasPrefix(line, "┌") {
				width = render.Width(line)
			} else if line[0] != '(' && render.Width(line) != width {
				t.Fatalf("ragged:\n%s", text)
			}
		}
		for _, cell := range result.Cells {
			if !strings.Contains(text, " "+cell.Formatted()+" │") {
				t.Fatalf("%s is missing:\n%s", cell.Formatted(), text)
			}
		}
		if text := written(t, result, render.JSON, 0); !json.Valid([]byte(text)) {
			t.Fatal(text)
		}
		written(t, result, render.Markdown, 0)
		written(t, result, render.CSV, 0)
	})
}

func TestErrorPointsAtTheText(t *testing.T) {
	statement := "SELECT\r\n\t[語].[Olso] ON 0\r\nFROM x"
	at := strings.Index(statement, "[Olso]")
	err := &olap.Error{Message: "no member", Suggestion: "[Oslo]", Span: olap.Span{
		Start: olap.Position{Offset: at, Line: 2, Column: 6}, End: olap.Position{Offset: at + 6},
	}}
	want := "error: 2:6: no member; did you mean [Oslo]?\n    [語].[Olso] ON 0\n         ^^^^^^\n"
	if diff := cmp.Diff(want, render.Error(err, statement)); diff != "" {
		t.Error(diff)
	}
	if got := render.Error(err, "short"); strings.Contains(got, "^") {
		t.Errorf("a place past the text's end is shown: %s", got)
	}
}

func BenchmarkMillionCells(b *testing.B) {
	var rows []string
	for i := range 100_000 {
		rows = append(rows, fmt.Sprintf("Geo/Country %d/City %d", i/100, i))
	}
	result := Counting(Axis(strings.Fields("M/a M/b M/c M/d M/e M/f M/g M/h M/i M/j")...), Axis(rows...))
	for i := range result.Cells {
		result.Cells[i].Value = olap.DecimalValue(int64(i)*37, 2)
	}
	for _, format := range []render.Format{render.CSV, render.JSON, render.Table} {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				if err := render.Write(b.Context(), io.Discard, result, format, render.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestCancelledWritingStops(t *testing.T) {
	rows := make([]string, 20_000)
	for i := range rows {
		rows[i] = fmt.Sprint("Geo/City ", i)
	}
	result := Counting(Axis("M/a"), Axis(rows...))
	for _, format := range []render.Format{render.CSV, render.JSON, render.Table, render.Markdown} {
		ctx, cancel := context.WithCancel(t.Context())
		out := &cancelling{cancel: cancel}
		if err := render.Write(ctx, out, result, format, render.Options{}); !errors.Is(err, context.Canceled) || out.writes != 1 {
			t.Errorf("%s: got %v after %d writes", format, err, out.writes)
		}
	}
}

// cancelling ends a context when it is first written to.
type cancelling struct {
	cancel context.CancelFunc
	writes int
}

func (c *cancelling) Write(p []byte) (int, error) {
	c.writes++
	c.cancel()
	return len(p), nil
}
