package xlsx_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	_ "github.com/pivotkit/pivotkit/localcube/source/xlsx"
)

const first = "Sheet1"

func workbook(t *testing.T, rows ...[]any) *excelize.File {
	book := excelize.NewFile()
	for i, row := range rows {
		inputtest.Must(t, book.SetSheetRow(first, "A"+strconv.Itoa(i+1), &row))
	}
	return book
}

func save(t *testing.T, book *excelize.File) string {
	path := filepath.Join(t.TempDir(), "book.xlsx")
	inputtest.Must(t, book.SaveAs(path))
	return path
}

func dump(t *testing.T, path, table string, options definition.Read) string {
	return inputtest.Dump(t.Context(), inputtest.Open(t, path, input.Config{Options: options}), input.Query{
		Table: input.Table{Name: table},
	})
}

func TestNumberFormatsGiveTypes(t *testing.T) {
	for _, c := range []struct {
		format   excelize.Style
		from1904 bool
		value    any
		want     string
	}{
		{excelize.Style{NumFmt: 14}, false, 45306, "date\n2024-01-15"},
		{excelize.Style{NumFmt: 14}, true, 43844, "date\n2024-01-15"},
		{excelize.Style{NumFmt: 14}, false, 59, "date\n1900-02-28"},
		{excelize.Style{NumFmt: 14}, false, 61, "date\n1900-03-01"},
		{excelize.Style{NumFmt: 22}, false, 45306 + 8.5/24, "date\n2024-01-15 08:30:00"},
		{excelize.Style{CustomNumFmt: new(`[$-407]D. MMMM YYYY;@`)}, false, 45306, "date\n2024-01-15"},
		{excelize.Style{NumFmt: 20}, false, 0.75, "text\n18:00:00"},
		{excelize.Style{CustomNumFmt: new(`[h]:mm`)}, false, 0.75, "decimal2\n0.75"},
		{excelize.Style{CustomNumFmt: new(`[Red]0.0 "days"`)}, false, 2.5, "decimal1\n2.5"},
		{excelize.Style{CustomNumFmt: new("00000")}, false, 501, "text\n00501"},
		{excelize.Style{NumFmt: 9}, false, 0.125, "decimal3\n0.125"},
		{excelize.Style{NumFmt: 1}, false, 0.30000000000000004, "decimal1\n0.3"},
		{excelize.Style{}, false, "007", "text\n007"},
		{excelize.Style{NumFmt: 14}, false, "12", "integer\n12"},
		{excelize.Style{}, false, true, "boolean\ntrue"},
	} {
		book := workbook(t, []any{"v"}, []any{c.value})
		style, err := book.NewStyle(&c.format)
		inputtest.Must(t, err)
		inputtest.Must(t, book.SetCellStyle(first, "A2", "A2", style))
		inputtest.Must(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &c.from1904}))
		inputtest.Expect(t, dump(t, save(t, book), "", definition.Read{}), "v:"+c.want)
	}
}

func TestReportLayout(t *testing.T) {
	path := func() string {
		book := workbook(t, []any{nil, "Sales by city"}, nil, []any{nil, "Land", "City", "Rent"},
			[]any{nil, "NO", "Oslo", 5},
			[]any{nil, nil, "Bergen"}, nil, []any{nil, "FR", "Paris", "1,200.50"}, []any{nil, "Total", nil, 1205.5})
		inputtest.Must(t, book.MergeCell(first, "B1", "D1"))
		inputtest.Must(t, book.MergeCell(first, "B4", "B5"))
		inputtest.Must(t, book.MergeCell(first, "D4", "D5"))
		return save(t, book)
	}()
	inputtest.Expect(t, dump(t, path, "", definition.Read{}), "error: book.xlsx, sheet Sheet1, row 8 looks like a row of totals")
	inputtest.Expect(t, dump(t, path, "", definition.Read{Totals: "skip"}),
		"Land:text|City:text|Rent:decimal2\nNO|Oslo|5\nNO|Bergen|∅\nFR|Paris|1200.5")
}

func TestSubtotalFarFromBothEnds(t *testing.T) {
	west := slices.Repeat([][]any{{"West", "Bergen", 7}}, 300)
	path := save(t, workbook(t, slices.Concat([][]any{{"region", "city", "n"}}, west, [][]any{{"West Total", nil, 2100}}, west)...))
	inputtest.Expect(t, dump(t, path, "", definition.Read{}), "error: sheet Sheet1, row 302 looks like a total of the rows next to it")
	inputtest.Expect(t, dump(t, path, "", definition.Read{Totals: "skipAll"}),
		"region:text|city:text|n:integer"+strings.Repeat("\nWest|Bergen|7", 600))
}

func TestSheetsAreTables(t *testing.T) {
	book := workbook(t, []any{"a"}, []any{1})
	for _, name := range []string{"Empty", "Hidden", "Price list"} {
		_, err := book.NewSheet(name)
		inputtest.Must(t, err)
		if name != "Empty" {
			inputtest.Must(t, book.SetSheetCol(name, "A1", &[]any{"b", 2}))
		}
	}
	inputtest.Must(t, book.SetSheetVisible("Hidden", false))
	path := save(t, book)
	inputtest.Expect(t, dump(t, path, "", definition.Read{}), `error: has the sheets "Sheet1", "Price list": set`)
	inputtest.Expect(t, dump(t, path, "price_list", definition.Read{}), "b:integer\n2")
	inputtest.Expect(t, dump(t, path, "", definition.Read{Sheet: "Hidden"}), "b:integer\n2")
	inputtest.Expect(t, dump(t, path, "", definition.Read{Sheet: "Other"}), `error: there is no sheet "Other"`)
}

func TestNotesAreNotTheTable(t *testing.T) {
	book := workbook(t, []any{"Read me"}, []any{"Ask Ann"})
	_, err := book.NewSheet("Data")
	inputtest.Must(t, err)
	inputtest.Must(t, book.SetSheetRow("Data", "A1", &[]any{"a", "b"}))
	inputtest.Must(t, book.SetSheetRow("Data", "A2", &[]any{1, 2}))
	path := save(t, book)
	inputtest.Expect(t, dump(t, path, "", definition.Read{}), "a:integer|b:integer\n1|2")
	inputtest.Expect(t, dump(t, path, first, definition.Read{}), "Read me:text\nAsk Ann")
}

func TestRefusals(t *testing.T) {
	book := workbook(t, []any{"a", "b"}, []any{1})
	inputtest.Must(t, book.SetCellValue(first, "XFD9", strings.Repeat("x", 9)))
	path := save(t, book)
	inputtest.Expect(t, dump(t, path, "", definition.Read{MaxUnpackedBytes: 1000}), "error: `maxUnpackedBytes`")
	inputtest.Expect(t, dump(t, path, "", definition.Read{MaxUnpackedBytes: 100_000}), "error: `maxUnpackedBytes`")
	inputtest.Must(t, os.Truncate(path, 2000))
	inputtest.Expect(t, dump(t, path, "", definition.Read{}), "error: is cut short")

	book = workbook(t, []any{"a", "b"}, []any{1})
	inputtest.Must(t, book.SetCellFormula(first, "B2", `IF(A2>0,"",1)`))
	inputtest.Expect(t, dump(t, save(t, book), "", definition.Read{}), "a:integer|b:text\n1|∅")
	inputtest.Must(t, book.SetCellFormula(first, "B2", "A2*2"))
	inputtest.Expect(t, dump(t, save(t, book), "", definition.Read{}), "error: cell B2: the formula =A2*2 was saved without its result")
}
