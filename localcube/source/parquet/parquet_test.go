package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	_ "github.com/pivotkit/pivotkit/localcube/source/parquet"
)

func dump(t *testing.T, path string, options definition.Read) string {
	return inputtest.Dump(t.Context(), inputtest.Open(t, path, input.Config{Options: options}), input.Query{})
}

func TestTypesAsDuckDBWritesThem(t *testing.T) {
	inputtest.Expect(t, dump(t, "testdata/types.parquet", definition.Read{}),
		"yes:boolean|tiny:integer|unsigned:integer|huge:text|single:float|nan:float|small:decimal2|money:decimal4|wide:decimal2|"+
			"day:date|millis:date|nanos:date|zoned:date|clock:text|code:text|bytes:text|id:text|address.city:text\n"+
			"true|-128|4294967295|18446744073709551615|1.1|∅|-12.34|12345678901234.5678|-1.25|"+
			"1969-12-31|2024-01-15 08:30:00.123|2024-01-15 08:30:00.123456|2023-12-31 "+
			"23:00:00|08:30:00|007|00ff|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|Oslo\n"+
			strings.Repeat("∅|", 17)+"∅")
}

func TestRowGroupsAndPages(t *testing.T) {
	type row struct {
		N    int64
		Name string
		At   deprecated.Int96
	}
	var rows []row
	want := []string{"N:integer|Name:text|At:date"}
	for n := range int64(7000) {
		rows = append(rows, row{n, fmt.Sprint("name ", n), deprecated.Int96{1e9, 0, 2460325}})
		want = append(want, fmt.Sprintf("%d|name %[1]d|2024-01-15 00:00:01", n))
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	inputtest.Must(t, parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(2500), parquet.PageBufferSize(1000)))
	inputtest.Expect(t, dump(t, path, definition.Read{}), strings.Join(want, "\n"))
	inputtest.Expect(t, dump(t, path, definition.Read{MaxUnpackedBytes: 1000}), "error: `maxUnpackedBytes`")

	data, err := os.ReadFile(path)
	inputtest.Must(t, err)
	data[500] ^= 0xff
	inputtest.Must(t, os.WriteFile(path, data, 0o644))
	inputtest.Expect(t, dump(t, path, definition.Read{}), "error: column N: ")
	inputtest.Must(t, os.Truncate(path, 5000))
	inputtest.Expect(t, dump(t, path, definition.Read{}), "error: t.parquet: it is not a Parquet file, or is damaged")
}

// Batches, pages and row groups all end at different rows here.
func TestNullsInArraysAndDictionaries(t *testing.T) {
	type row struct {
		N     *int32   `parquet:"n,optional"`
		Code  *int64   `parquet:"code,optional,dict"`
		Name  *string  `parquet:"name,optional,dict"`
		Note  *string  `parquet:"note,optional"`
		Share *float64 `parquet:"share,optional,dict"`
		Yes   *bool    `parquet:"yes,optional"`
		Wide  [16]byte `parquet:"wide,decimal(2:38)"`
	}
	var rows []row
	want := []string{"n:integer|code:integer|name:text|note:text|share:float|yes:boolean|wide:decimal2"}
	for n := range 5000 {
		r := row{Wide: [16]byte(bytes.Repeat([]byte{0xff}, 16))}
		line := "∅|∅|∅|∅|∅|∅|-0.01"
		if n%7 != 0 && n/600 != 2 {
			r = row{
				new(int32(-n)), new(int64(n % 9)), new(fmt.Sprint("a", n%5)), new(fmt.Sprint("b", n)),
				new(0.5), new(n%2 == 0), [16]byte{15: 200},
			}
			line = fmt.Sprintf("%d|%d|a%d|b%d|0.5|%t|2", -n, n%9, n%5, n, n%2 == 0)
			if n%11 == 0 {
				r.Share = new(math.NaN())
				line = strings.Replace(line, "0.5", "∅", 1)
			}
		}
		rows = append(rows, r)
		want = append(want, line)
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	inputtest.Must(t, parquet.WriteFile(path, rows, parquet.MaxRowsPerRowGroup(2100), parquet.PageBufferSize(1000)))
	got := inputtest.Dump(t.Context(), inputtest.Open(t, path, input.Config{}), input.Query{BatchRows: 333})
	inputtest.Expect(t, got, strings.Join(want, "\n"))
}
