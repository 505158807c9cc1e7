package input_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	clean     = "day,city,code,amount\n2024-01-15,Oslo,007,1234.50\n2024-02-03,São Paulo,010,-20.25\n"
	cleanRows = "day:date|city:text|code:text|amount:decimal2\n2024-01-15|Oslo|007|1234.5\n2024-02-03|São Paulo|010|-20.25"
)

func openText(t testing.TB, text string, options definition.Read) *input.Source {
	t.Helper()
	return inputtest.Open(t, filepath.Join(inputtest.Folder(t, "t.csv", text), "t.csv"), input.Config{Options: options})
}

func dumpText(t testing.TB, text string, options definition.Read, fields ...input.Field) string {
	t.Helper()
	return inputtest.Dump(t.Context(), openText(t, text, options), input.Query{Fields: fields})
}

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func utf16(text string) string {
	b := []byte{0xff, 0xfe}
	for _, r := range text {
		b = append(b, byte(r), byte(r>>8))
	}
	return string(b)
}

func respell(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"clean":             clean,
		"semicolons":        respell(",", ";"),
		"tabs":              respell(",", "\t"),
		"bars":              respell(",", "|"),
		"hint":              "sep=;\n" + respell(",", ";"),
		"byte order mark":   "\ufeff" + clean,
		"utf-16":            utf16(clean),
		"gzip":              zipped(clean),
		"crlf":              respell("\n", "\r\n"),
		"cr":                respell("\n", "\r"),
		"no last newline":   strings.TrimSpace(clean),
		"spaces":            respell(",", " , "),
		"all quoted":        `"` + strings.TrimSuffix(respell(",", `","`, "\n", "\"\n\""), `"`),
		"titles":            "Sales report,,,\nPrinted 2024-03-01\n\n" + clean,
		"empty rows":        respell("\n", "\n\n,,,\n"),
		"empty last column": respell("\n", ",\n"),
		"note below":        clean + "\nSource: ledger\n",
		"decimal comma":     respell(",", ";", "1234.50", "1.234,50", "20.25", "20,25"),
		"thousands":         respell("1234.50", `"1,234.50"`),
		"swiss":             respell("1234.50", "1'234.50"),
		"accounting":        respell("1234.50", `"$1,234.50"`, "-20.25", "($20.25)"),
		"euros behind":      respell(",", ";", "1234.50", "1 234,50 €", "-20.25", "20,25- €"),
		"day first":         respell("2024-01-15", "15/01/2024", "2024-02-03", "03/02/2024"),
		"month first":       respell("2024-01-15", "1/15/24", "2024-02-03", "2/3/24"),
		"month names":       respell("2024-01-15", `"January 15, 2024"`, "2024-02-03", "03-Feb-2024"),
		"midnight":          respell("2024-01-15", "2024-01-15T00:00:00Z", "2024-02-03", "2024-02-03 12:00 AM"),
		"units":             respell("amount\n", "amount\n,,,[EUR]\n"),
		"units and dashes":  respell("amount\n", "amount\n,-,-,$\n"),
		"full width":        respell("1234.50", "１２３４．５０"),
		"decomposed":        respell("ã", "a\u0303"),
	} {
		t.Run(name, func(t *testing.T) { inputtest.Expect(t, dumpText(t, text, definition.Read{}), cleanRows) })
	}
}

func TestWhatIsAmbiguousNamesItsSetting(t *testing.T) {
	for _, c := range []struct {
		text, message string
		settled       definition.Read
		want          string
	}{
		{
			"day,n\n03/04/2025,1\n",
			"\"03/04/2025\" is the day: set `read: {dateOrder",
			definition.Read{DateOrder: "mdy"},
			"day:date|n:integer\n2025-03-04|1",
		},
		{
			"k;n\na;1.234\n",
			"\"1.234\" has decimals or thousands: set `read: {decimal",
			definition.Read{Decimal: ","},
			"k:text|n:integer\na|1234",
		},
		{
			"k,n\nS\xe3o,1\n",
			`line 2: column k: "S\xe3o" is not UTF-8`,
			definition.Read{Encoding: "windows-1252"},
			"k:text|n:integer\nSão|1",
		},
		{"k,n\na,1\nTotal,1\n", "line 3 looks like a row of totals", definition.Read{Totals: "skip"}, "k:text|n:integer\na|1"},
		{"k,n\na,1\nb,1\nc,1\n,3\n", "`read: {totals: skip}`", definition.Read{Totals: "keep"}, "k:text|n:integer\na|1\nb|1\nc|1\n∅|3"},
		{"k,j,n\na,x,1\na,y,2\na Total,,3\nb,x,4\nb,Subtotal,4\nc,x,5\nTotal,,12\n", "line 4 looks like a total of the rows next to it",
			definition.Read{Totals: "skipAll"}, "k:text|j:text|n:integer\na|x|1\na|y|2\nb|x|4\nc|x|5"},
		{
			"k;n\nTotal;3,5\na;1\nb;2,5\n",
			"`read: {totals: skipAll}`",
			definition.Read{Totals: "keep"},
			"k:text|n:decimal1\nTotal|3.5\na|1\nb|2.5",
		},
		{"a,1\nb,2\n", "`read: {headerRow: N}`", definition.Read{HeaderRow: -1}, "column1:text|column2:integer\na|1\nb|2"},
	} {
		inputtest.Expect(t, dumpText(t, c.text, definition.Read{}), "error: "+c.message)
		inputtest.Expect(t, dumpText(t, c.text, c.settled), c.want)
	}
}

func TestTheSeparatorIsNoMatterOfChance(t *testing.T) {
	const text = "a\tb\tc;h;i;j;k\nd\te\tf\tg\n"
	for first, i := dumpText(t, text, definition.Read{}), 0; i < 100; i++ {
		inputtest.Expect(t, dumpText(t, text, definition.Read{}), first)
	}
}

func TestAnAccountingDashIsZero(t *testing.T) {
	inputtest.Expect(t, dumpText(t, "k,n,m\na, $-   ,- €\nb,$1.50,2 €\n", definition.Read{}), "k:text|n:decimal2|m:integer\na|0|0\nb|1.5|2")
}

func TestCountsOfDaysNeedTheirDateSystem(t *testing.T) {
	for system, want := range map[int]string{
		0:    "error: `read: {serialDates: 1900}`",
		1900: "day:date\n2024-01-15\n2024-01-15 18:00:00\n2024-02-03",
		1904: "day:date\n2028-01-16\n2028-01-16 18:00:00\n2024-02-03",
	} {
		got := dumpText(t, "day,n\n45306,1\n45306.75,1\n2024-02-03,1\n",
			definition.Read{SerialDates: system}, input.Field{Column: "day", As: input.Timestamp})
		inputtest.Expect(t, got, want)
	}
}

func TestBadValuesNameFileLineAndCause(t *testing.T) {
	for row, message := range map[string]string{
		"c,12x":                  `t.csv, line 5: column n: "12x" is not a number`,
		"c,€3":                   `t.csv, line 5: column n: "€3" is in €, but other values are in $`,
		"c":                      "t.csv, line 5: the header has 2 fields, but this row has 1",
		"c,d,3":                  `t.csv, line 5: the header has 2 fields, but this row has 3: a value with "," in it needs quotes`,
		"\"c,3":                  "t.csv: line 5: a quote is opened and never closed",
		"c,99999999999999999999": "is too large to hold exactly",
	} {
		text := "k,n\n\"a\nb\",$1\n\n" + row + "\nz,$2\n"
		inputtest.Expect(t, dumpText(t, text, definition.Read{}, input.Field{Column: "N", As: input.Number}), "error: "+message)
	}
	inputtest.Expect(t, dumpText(t, clean, definition.Read{}, input.Field{Column: "amout"}),
		`error: t.csv has no column "amout"; did you mean "amount"?`)
}

func TestTypeThatChangesFarDown(t *testing.T) {
	for last, want := range map[string]string{"2.125": "decimal3", "A7": "text", "007": "text", "0.12345678901234": "float"} {
		got := dumpText(t, "k,n\n"+strings.Repeat("a,1\n", 9000)+"b,"+last+"\n", definition.Read{})
		inputtest.Expect(t, got, "k:text|n:"+want+"\n"+strings.Repeat("a|1\n", 9000)+"b|"+last)
	}
	got := dumpText(t, "day,n\n"+strings.Repeat("01/02/2024,1\n", 9000)+"01/13/2024,1\n", definition.Read{})
	inputtest.Expect(t, got, "day:date|n:integer\n"+strings.Repeat("2024-01-02|1\n", 9000)+"2024-01-13|1")
}

// Blocks are cut before they are parsed, so a cut inside quotes would show here.
func TestWorkersAgreeOnQuotedLineBreaks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\n", `"`, ",", "x", "\n7,\"y\",1\n", "é", strings.Repeat("z", 70)}
	var notes []string
	var lines []int64
	text := []byte("id,note,cents\n")
	line := int64(2)
	for id := range 20000 {
		note := "<"
		for range random.IntN(6) {
			note += pieces[random.IntN(len(pieces))]
		}
		notes = append(notes, note+">")
		lines = append(lines, line)
		text = fmt.Appendf(text, "%d,\"%s>\",%d.%02d\n", id, strings.ReplaceAll(note, `"`, `""`), id/100, id%100)
		line += int64(strings.Count(note, "\n")) + 1
	}
	fields := []input.Field{{Column: "id"}, {Column: "note"}, {Column: "cents"}}
	rows, err := openText(t, string(text), definition.Read{}).Read(t.Context(), input.Query{Fields: fields, BatchRows: 777})
	inputtest.Must(t, err)
	var seen sync.Map
	inputtest.Must(t, rows.Each(t.Context(), 4, func(_ int, b *input.Batch) error {
		for row := range b.Rows {
			id := b.Vectors[0].Ints[row]
			if _, twice := seen.LoadOrStore(id, true); twice || string(b.Vectors[1].Text(row)) != notes[id] ||
				b.Vectors[2].Ints[row] != id || b.Line(row) != lines[id] {
				return fmt.Errorf("row %d came as %q at line %d", id, b.Record(row), b.Line(row))
			}
		}
		return b.Err()
	}))
	for id := range int64(len(notes)) {
		if _, ok := seen.Load(id); !ok {
			t.Fatalf("row %d is missing", id)
		}
	}
}

func TestLimitsAndDamage(t *testing.T) {
	big := "k,n\n" + strings.Repeat("a,1\n", 100_000)
	inputtest.Expect(t, dumpText(t, zipped(big), definition.Read{MaxUnpackedBytes: 100_000}), "error: `maxUnpackedBytes`")
	inputtest.Expect(t, dumpText(t, "k,n\na,1\n\""+big, definition.Read{MaxRowBytes: 1000}), "error: line 3: limit exceeded")
	packed := zipped(big)
	inputtest.Expect(t, dumpText(t, packed[:len(packed)-40], definition.Read{}), "error: t.csv: unexpected EOF")
	inputtest.Expect(t, dumpText(t, "", definition.Read{}), "error: t.csv is empty")
	inputtest.Expect(t, dumpText(t, "\x00\x01\x02", definition.Read{}), "error: is not a text file")
	inputtest.Expect(t, dumpText(t, clean, definition.Read{DateOrder: "dym"}), "error: `dateOrder` is \"dym\"")
}

func TestCancellingStopsARead(t *testing.T) {
	s := openText(t, "k,n\n"+strings.Repeat("a,1\n", 10_000), definition.Read{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	rows, err := s.Read(ctx, input.Query{BatchRows: 10})
	inputtest.Must(t, err)
	batches := 0
	err = rows.Each(ctx, 1, func(int, *input.Batch) error {
		batches++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 1 {
		t.Errorf("got %v after %d batches", err, batches)
	}
}

func TestFoldersAndGlobs(t *testing.T) {
	dir := inputtest.Folder(t, "Product List.tsv", "id\tname\n1\tTea\n", "~$lock.csv", "",
		"sales/2024.csv", "id,n\n1,2\n",
		"sales/2025.csv.gz", zipped("N;ID\n2,5;1\n"), "odd/a.csv", "id,n\n1,2\n", "odd/b.csv", "id,m\n1,2\n")
	s := inputtest.Open(t, dir, input.Config{})
	const sales = "id:integer|n:decimal1\n1|2\n1|2.5"
	for name, want := range map[string]string{
		"product_list": "id:integer|name:text\n1|Tea", "sales": sales, "sales/20*": sales,
		"odd": `error: odd/b.csv has no column "n"`, "prodcut list": `error: did you mean "Product List"?`,
		"x*.csv": "error: no file matches",
	} {
		inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: input.Table{Name: name}}), want)
	}
	inputtest.Expect(t, inputtest.Dump(t.Context(), inputtest.Open(t, "s*/2*", input.Config{Dir: dir}), input.Query{}), sales)
}

func TestChangesAreNoticed(t *testing.T) {
	const before = "k,n\na,1\n"
	for after, want := range map[string]input.Change{
		before: input.Unchanged, before + "b,2\n": input.Appended, "k,n\na,2\n": input.Rewritten, "k,n\na,10\nb,2\n": input.Rewritten,
	} {
		path := filepath.Join(inputtest.Folder(t, "t.csv", before), "t.csv")
		rows, err := inputtest.Open(t, path, input.Config{}).Read(t.Context(), input.Query{})
		inputtest.Must(t, err)
		inputtest.Must(t, rows.Each(t.Context(), 1, func(int, *input.Batch) error { return nil }))
		inputtest.Must(t, os.WriteFile(path, []byte(after), 0o644))
		s := inputtest.Open(t, path, input.Config{})
		if got, err := s.Changed(t.Context(), input.Query{}, rows.Fingerprint()); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", after, got, err, want)
		}
		if want == input.Appended {
			inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Since: rows.Fingerprint()}), "k:text|n:integer\nb|2")
		}
	}
}

// FuzzText holds that any bytes give rows or an error, and that the size of a
// batch makes no difference. The setting "nulls" turns the quick way for
// numbers off, which must make none either.
func FuzzText(f *testing.F) {
	for _, seed := range []string{clean, respell(",", ";", "\n", "\r\n"), "T\n\na,b\n\"x\"\"\n\",-1.50\n,\nTotal,3",
		"a\n123456789012.345678\n-0\n", "a,b\n1,2.5\r\n\"\",(3)", "k,j,n\na,x,1\na,y,2\na Total,,3\n,,3\nb,x,4\n"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "t.csv")
	f.Fuzz(func(t *testing.T, text string) {
		inputtest.Must(t, os.WriteFile(path, []byte(text), 0o644))
		got := inputtest.Dump(t.Context(), inputtest.Open(t, path, input.Config{}), input.Query{})
		slow := inputtest.Open(t, path, input.Config{Options: definition.Read{Nulls: []string{text + "?"}}})
		if again := inputtest.Dump(t.Context(), slow, input.Query{BatchRows: 2}); strings.Contains(got, "reading failed") ||
			again != got && !bothRefuse(got, again) {
			t.Errorf("got\n%s\nand then\n%s", got, again)
		}
	})
}

// bothRefuse allows for a subtotal, which comes before the bad values of its own batch.
func bothRefuse(a, b string) bool {
	return strings.HasPrefix(a, "error: ") && strings.HasPrefix(b, "error: ") && strings.Contains(a+b, "total")
}

func BenchmarkFacts(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	text := []byte("day,product,customer,units,amount\n")
	for range 1 << 20 {
		text = fmt.Appendf(text, "%d,%d,%d,%d,%v\n", 20240101+random.IntN(28),
			random.IntN(20000), random.IntN(200000), random.IntN(20), olap.DecimalValue(random.Int64N(50000), 2))
	}
	fields := []input.Field{{Column: "day"}, {Column: "product"}, {Column: "customer"}, {Column: "units"}, {Column: "amount"}}
	rows, err := openText(b, string(text), definition.Read{}).Read(b.Context(), input.Query{Fields: fields})
	inputtest.Must(b, err)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		inputtest.Must(b, rows.Each(b.Context(), 1, func(_ int, batch *input.Batch) error { return batch.Err() }))
	}
}
