package export

import (
	"bytes"
	"encoding/xml"
	"errors"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	. "github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func exported(t *testing.T, result *olap.Cellset, format render.Format, kind render.ChartKind) *bytes.Buffer {
	t.Helper()
	var file bytes.Buffer
	if err := Write(t.Context(), &file, result, format, render.Options{Chart: kind}); err != nil {
		t.Fatal(err)
	}
	return &file
}

func TestWorkbook(t *testing.T) {
	result := Counting(Axis("Date/2024,Measures/A", "Date/2024,Measures/B"), Axis("Geo", "Geo/=1+2"))
	result.Cells[0] = olap.Cell{Value: olap.DecimalValue(123450, 2), Style: &olap.Style{FormatString: "Standard"}}
	result.Cells[1] = olap.Cell{}
	result.Slicer = Axis("Channel/Online")
	book := must(excelize.OpenReader(exported(t, result, render.XLSX, "")))
	defer book.Close()

	want := [][]string{{"", "2024"}, {"Geo", "A", "B"}, {"All", "1,234.50"}, {"=1+2", "3", "4"}, nil, {"Filter: Online"}}
	if diff := cmp.Diff(want, must(book.GetRows("Sheet1"))); diff != "" {
		t.Error(diff)
	}
	if raw := must(book.GetCellValue("Sheet1", "B3", excelize.Options{RawCellValue: true})); raw != "1234.5" {
		t.Errorf("the number is stored as %q", raw)
	}
	if formula := must(book.GetCellFormula("Sheet1", "A4")); formula != "" {
		t.Errorf("a name became the formula %q", formula)
	}
	if merged := must(book.GetMergeCells("Sheet1")); len(merged) != 1 || merged[0][0] != "B1:C1" {
		t.Errorf("merged %v", merged)
	}
	if panes := must(book.GetPanes("Sheet1")); !panes.Freeze || panes.TopLeftCell != "B3" {
		t.Errorf("panes %+v", panes)
	}
}

func TestNumberFormat(t *testing.T) {
	for mdx, want := range map[string]string{
		"#,##0.00;(#,##0.00)": "#,##0.00;(#,##0.00)", "Percent": "0.00%", "0.0E+00": "0.0E+00", "Currency": "$#,##0.00",
		"0 kg": `0 \k\g`, `0 "a;b";-0;0;"none"`: `0 "a;b";-0;0`, "Yes/No": "", `0 "open`: "",
	} {
		if got := numberFormat(&olap.Style{FormatString: mdx, Format: numfmt.Compile(mdx, 0).Format}); got != want {
			t.Errorf("%s: got %s, want %s", mdx, got, want)
		}
	}
}

func TestCharts(t *testing.T) {
	result := Counting(Axis("M/<Cost>", "M/Units"), Axis("Geo/A & B", "Geo/C", "Geo/D"))
	result.Cells[2] = olap.Cell{}
	result.Cells[3].Value = olap.FloatValue(math.Inf(1))
	for _, kind := range []render.ChartKind{render.BarChart, render.LineChart} {
		var image struct {
			Texts []string `xml:"g>text"`
		}
		if err := xml.NewDecoder(exported(t, result, render.SVG, kind)).Decode(&image); err != nil {
			t.Fatal(err)
		}
		for _, want := range []string{"<Cost>", "A & B", "|0|", "|6|"} {
			if texts := strings.Join(image.Texts, "|") + "|"; !strings.Contains(texts, want) {
				t.Errorf("%s chart lacks %q in %s", kind, want, texts)
			}
		}
	}
	if image := must(png.DecodeConfig(exported(t, Counting(), render.PNG, ""))); image.Width != 1440 {
		t.Errorf("width %d", image.Width)
	}
}

func TestRefusalKeepsTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.svg")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := File(t.Context(), path, Counting(Axis("G/東京", "G/Oslo")), render.PNG, render.Options{}); err == nil ||
		!strings.Contains(err.Error(), "use svg") {
		t.Errorf("a name that the font lacks gives %v", err)
	}
	var many []string
	for i := range maxSeries + 1 {
		many = append(many, "M/"+strings.Repeat("a", i+1))
	}
	if err := File(t.Context(),
		path, Counting(Axis(many...), Axis(many...)), render.SVG, render.Options{}); !errors.Is(err, olap.ErrLimit) {
		t.Errorf("got %v", err)
	}
	if content := string(must(os.ReadFile(path))); content != "old" {
		t.Errorf("the file now holds %q", content)
	}
}
