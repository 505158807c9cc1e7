package xlsx_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

// written saves a workbook, unpacked, whose one sheet has some XML. Style 1 is a date's.
func written(t *testing.T, sheet, texts string) string {
	const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, part := range [][2]string{
		{"_rels/.rels", `<Relationships><Relationship Id="a" Type="` + relationships + `/officeDocument"` +
			` Target="/xl/workbook.xml"/></Relationships>`},
		{"xl/workbook.xml", `<workbook xmlns:r="` + relationships + `"><sheets><sheet name="S" sheetId="1" r:id="b"/></sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", `<Relationships><Relationship Id="b" Target="worksheets/one.xml"/></Relationships>`},
		{"xl/styles.xml", `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>`},
		{"xl/SharedStrings.xml", "<sst>" + texts + "</sst>"},
		{"xl/worksheets/one.xml", sheet},
	} {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: part[0], Method: zip.Store})
		inputtest.Must(t, err)
		_, err = w.Write([]byte(part[1]))
		inputtest.Must(t, err)
	}
	inputtest.Must(t, archive.Close())
	path := filepath.Join(t.TempDir(), "book.xlsx")
	inputtest.Must(t, os.WriteFile(path, data.Bytes(), 0o644))
	return path
}

const header = `<row><c t="str"><v>a</v></c><c t="str"><v>b</v></c></row>`

func sheetOf(rows, after string) string {
	return "<worksheet><sheetData>" + header + rows + "</sheetData>" + after + "</worksheet>"
}

func TestWaysToWriteACell(t *testing.T) {
	const texts = `<si><t>x &amp; y</t></si><si><r><rPr><b/></rPr><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></si>` +
		`<si><t>a_x000D_b_x005F_x0041_</t></si><si><t/></si>`
	for cell, want := range map[string]string{
		`<c t="s"><v>0</v></c>`:                                "text\n1|x & y",
		`<c t="s"><v>1</v></c>`:                                "text\n1|東京",
		`<c t="s"><v>2</v></c>`:                                "text\n1|a\rb_x0041_",
		`<c t="s"><v>3</v></c>`:                                "text\n1|∅",
		`<c t="s"><v>4</v></c>`:                                "error: cell B2: the workbook is damaged: it has no shared text 4",
		`<c t="inlineStr"><is><t><![CDATA[<&>]]></t></is></c>`: "text\n1|<&>",

		"<x:c r = 'B2' s='1'>\n <x:v>45306</x:v><!-- <v>1</v> -->\n</x:c>": "date\n1|2024-01-15",

		`<c s="2"><v>1</v></c>`:                   "error: it has no style 2",
		`<c t="d"><v>2024-01-15T08:30:00</v></c>`: "date\n1|2024-01-15 08:30:00",
		`<c t="b"><v>0</v></c>`:                   "boolean\n1|false",
		`<c t="e"><f>1/0</f><v>#DIV/0!</v></c>`:   "text\n1|#DIV/0!",
		`<c><f>A2/4</f><v>2.5E-1</v></c>`:         "decimal2\n1|0.25",
		`<c><f t="shared" si="0"/><v>7</v></c>`:   "integer\n1|7",
		`<c><f>A2&gt;0</f><v/></c>`:               "error: cell B2: the formula =A2>0 was saved without its result",
		`<c><f t="shared" si="0"/></c>`:           "error: cell B2: the formula was saved without its result",
		`<c><v>1</c>`:                             "error: one.xml is damaged: </c> ends no element",
		`<c r="XFE2"><v>1</v></c>`:                "error: row 2 has too many columns",
		`</row><row r="2"><c r="B2"><v>1</v></c>`: "error: row 2 follows row 2",
	} {
		if !strings.HasPrefix(want, "error") {
			want = "a:integer|b:" + want
		}
		inputtest.Expect(t, dump(t, written(t, sheetOf("<row><c><v>1</v></c>"+cell+"</row>", ""), texts), "", definition.Read{}), want)
	}
}

func TestStylesOfRowsAndColumns(t *testing.T) {
	const days = `<c><v>45306</v></c><c><v>45307</v></c></row>`
	byColumn := strings.Replace(sheetOf("<row>"+days, ""), "<sheetData>", `<cols><col min="2" max="9" style="1"/></cols><sheetData>`, 1)
	inputtest.Expect(t, dump(t, written(t, byColumn, ""), "", definition.Read{}), "a:integer|b:date\n45306|2024-01-16")
	byRow := sheetOf(`<row s="1">`+days, "")
	inputtest.Expect(t, dump(t, written(t, byRow, ""), "", definition.Read{}), "a:date|b:date\n2024-01-15|2024-01-16")
}

func TestAnotherEncoding(t *testing.T) {
	sheet := `<?xml version="1.0" encoding="ISO-8859-1"?>` + sheetOf("<row><c t=\"str\"><v>\xc5re</v></c><c><v>1</v></c></row>", "")
	inputtest.Expect(t, dump(t, written(t, sheet, ""), "", definition.Read{}), "a:text|b:integer\nÅre|1")
}

// large has labels that are merged over three rows, gaps between its rows, and a column of formulas whose results are "".
func large(t *testing.T) (path, want string) {
	var rows, texts, merges, lines strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&texts, "<si><t>label &lt;%d&gt;</t></si>", i)
		fmt.Fprintf(&merges, `<mergeCell ref="A%d:A%d"/>`, 4*i+2, 4*i+4)
		fmt.Fprintf(&rows, `<row r="%d"><c t="s"><v>%d</v></c><c><f>ROW()</f><v>%[1]d</v></c>`, 4*i+2, i)
		rows.WriteString(`<c t="str"><f>B2&amp;""</f><v/></c></row>`)
		fmt.Fprintf(&rows, `<row r="%d"><c r="B%[1]d"><v>%[1]d</v></c></row><row><c r="B%d"><v>0</v></c></row>`, 4*i+4, 4*i+5)
		fmt.Fprintf(&lines, "\nlabel <%d>|%d\nlabel <%[1]d>|%[3]d\n∅|0", i, 4*i+2, 4*i+4)
	}
	sheet := sheetOf(rows.String(), "<mergeCells>"+merges.String()+"</mergeCells>")
	return written(t, sheet, texts.String()), "a:text|b:integer" + lines.String()
}

func TestALargeSheet(t *testing.T) {
	path, want := large(t)
	keep := definition.Read{Totals: "keep"}
	inputtest.Expect(t, dump(t, path, "", keep), want)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := inputtest.Open(t, path, input.Config{}).Columns(ctx, input.Table{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gives %v", err)
	}

	data, err := os.ReadFile(path)
	inputtest.Must(t, err)
	for _, change := range [][2]string{{"&lt;77&gt;", "&lt;78&gt;"}, {"<v>402</v>", "<v>403</v>"}} {
		inputtest.Must(t, os.WriteFile(path, bytes.Replace(data, []byte(change[0]), []byte(change[1]), 1), 0o644))
		inputtest.Expect(t, dump(t, path, "", keep), "error: is damaged: zip: checksum error")
	}
}

func TestASheetThatBreaksOff(t *testing.T) {
	whole := sheetOf("<row><c><v>1</v></c><c><v>2</v></c></row>", "")
	for size := range len(whole) {
		inputtest.Expect(t, dump(t, written(t, whole[:size], ""), "", definition.Read{}), "error: one.xml is damaged")
	}
}
