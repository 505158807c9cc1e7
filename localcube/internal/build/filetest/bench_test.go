package filetest

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// These benchmarks build one cube from the same rows, out of each kind of source.

const (
	benchRows = 2_000_000
	sheetRows = 500_000
)

type orderLine struct {
	Week     int32  `parquet:"week,dict"`
	Region   string `parquet:"region,dict"`
	City     string `parquet:"city,dict"`
	Product  int32  `parquet:"product,dict"`
	Customer int32  `parquet:"customer"`
	Channel  string `parquet:"channel,dict"`
	Units    int32  `parquet:"units,dict"`
	Price    int64  `parquet:"price,decimal(2:18)"`
	Revenue  int64  `parquet:"revenue,decimal(2:18)"`
	Cost     int64  `parquet:"cost,decimal(2:18)"`
}

var lineColumns = strings.Fields("week region city product customer channel units price revenue cost")

func orderLines(count int) []orderLine {
	random := rand.New(rand.NewPCG(1, 2))
	var names []string
	for i := range 300 {
		names = append(names, fmt.Sprint("Place ", i))
	}
	rows := make([]orderLine, count)
	for i := range rows {
		city := random.IntN(len(names))
		s := orderLine{
			Week: int32(i * 150 / count), Region: names[city%12], City: names[city],
			Channel: []string{"Web", "Shop", "Phone"}[random.IntN(3)],
			Product: random.Int32N(5000), Customer: random.Int32N(100_000), Units: 1 + random.Int32N(20), Price: 100 + random.Int64N(9900),
		}
		s.Revenue = s.Price * int64(s.Units)
		s.Cost = s.Revenue * 7 / 10
		rows[i] = s
	}
	return rows
}

// values returns a line in the memory of another, with its amounts as floats.
func (s *orderLine) values(row []any) []any {
	return append(row[:0], s.Week, s.Region, s.City, s.Product, s.Customer, s.Channel, s.Units,
		float64(s.Price)/100, float64(s.Revenue)/100, float64(s.Cost)/100)
}

const salesCube = `
tables: [{name: sales, columns: [{name: computed, sql: %q}]}]
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Week, levels: [{name: Week}]}
      - {name: Place, levels: [{name: Region}, {name: City}]}
      - {name: Product, levels: [{name: Product}]}
      - {name: Customer, levels: [{name: Customer}]}
      - {name: Channel, levels: [{name: Channel}]}
    measures: [{name: Units, sum: units}, {name: Price, max: price}, {name: Revenue, sum: %s}, {name: Cost, sum: cost}]
`

// benchBuild takes the revenue from some SQL, unless that is "".
func benchBuild(b *testing.B, location, revenue string, options localcube.BuildOptions) {
	yaml := fmt.Sprintf(salesCube, revenue, "computed")
	if revenue == "" {
		yaml = fmt.Sprintf(salesCube, "0", "revenue")
	}
	def, err := localcube.ParseDefinition("sales.yaml", []byte(yaml))
	inputtest.Must(b, err)
	def.Source = location
	for b.Loop() {
		report, err := localcube.Build(b.Context(), def, filepath.Join(b.TempDir(), "sales.cub"), options)
		inputtest.Must(b, err)
		b.ReportMetric(float64(report.Read)/report.Elapsed.Seconds(), "rows/s")
	}
}

func BenchmarkFromText(b *testing.B) {
	path := filepath.Join(b.TempDir(), "sales.csv")
	file, err := os.Create(path)
	inputtest.Must(b, err)
	text := bufio.NewWriter(file)
	fmt.Fprintln(text, strings.Join(lineColumns, ","))
	for _, s := range orderLines(benchRows) {
		fmt.Fprintf(text, "%d,%s,%s,%d,%d,%s,%d,%.2f,%.2f,%.2f\n", s.values(nil)...)
	}
	inputtest.Must(b, text.Flush())
	inputtest.Must(b, file.Close())
	b.Run("plain", func(b *testing.B) { benchBuild(b, path, "", localcube.BuildOptions{}) })
	b.Run("computed", func(b *testing.B) { benchBuild(b, path, "units * price", localcube.BuildOptions{}) })
	b.Run("computed by SQLite", func(b *testing.B) { benchBuild(b, path, "sign(units) * units * price", localcube.BuildOptions{}) })
}

func BenchmarkFromParquet(b *testing.B) {
	path := filepath.Join(b.TempDir(), "sales.parquet")
	rows := orderLines(benchRows)
	inputtest.Must(b, parquet.WriteFile(path, rows, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1<<17)))
	benchBuild(b, path, "", localcube.BuildOptions{})
}

func BenchmarkFromGoRows(b *testing.B) {
	rows := orderLines(benchRows)
	table := source.Table{Rows: func(yield func([]any, error) bool) {
		var row []any
		for i := range rows {
			if row = rows[i].values(row); !yield(row, nil) {
				return
			}
		}
	}}
	for _, name := range lineColumns {
		table.Columns = append(table.Columns, source.Column{Name: name})
	}
	for i := len(lineColumns) - 3; i < len(lineColumns); i++ {
		table.Columns[i].Type = olap.Decimal
		table.Columns[i].Scale = 2
	}
	benchBuild(b, "", "", localcube.BuildOptions{Source: source.Tables{"sales": table}})
}

func BenchmarkFromWorkbook(b *testing.B) {
	book := excelize.NewFile()
	sheet, err := book.NewStreamWriter("Sheet1")
	inputtest.Must(b, err)
	var row []any
	for _, name := range lineColumns {
		row = append(row, name)
	}
	inputtest.Must(b, sheet.SetRow("A1", row))
	for i, s := range orderLines(sheetRows) {
		inputtest.Must(b, sheet.SetRow(fmt.Sprint("A", i+2), s.values(row)))
	}
	path := filepath.Join(b.TempDir(), "sales.xlsx")
	inputtest.Must(b, sheet.Flush())
	inputtest.Must(b, book.SaveAs(path))
	inputtest.Must(b, book.Close())
	benchBuild(b, path, "", localcube.BuildOptions{})
}
