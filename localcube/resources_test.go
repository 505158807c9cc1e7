package localcube_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

func TestFactsThatSpillFillTheSameSegments(t *testing.T) {
	var sales strings.Builder
	const rows = 240_000
	for i := range rows {
		fmt.Fprintf(&sales, "2024-%02d-01,%d,%s\n", []int{1, 1, 3, 4}[i%4], 1+i%3, strings.Repeat("1", min(1, i%5)))
	}
	f := newStar(t, sales.String()+"2024-04-01,3,0.125\n")
	yaml := star("partitions: {by: Date.Month}")
	sizes := func() (all []int64) {
		for _, p := range f.info().Partitions {
			all = append(all, p.Rows, p.Bytes)
		}
		return all
	}
	f.build(yaml)
	want := sizes()
	var last localcube.Progress
	f.resources = localcube.Resources{Memory: 1 << 20, Progress: func(p localcube.Progress) { last = p }}
	report := f.build(yaml)
	f.equal("rows", []int64{report.Loaded, last.Rows}, []int64{rows + 1, rows + 1})
	f.equal("sizes", sizes(), want)
	f.equal("cells", f.cells("Quarter", "Category"), "Q1 2024/Cake=48000 Q1 2024/Tea=96000 Q2 2024/Cake=16000.125 Q2 2024/Tea=32000")
}

const snowflake = `
badRows: {unknownKey: unknown, duplicateKey: reject, rejects: rejects.csv}
cubes:
  - name: Sales
    from: sales
    dimensions:
      - name: Customer
        from: customer
        key: id
        joins: [{table: city, key: city}]
        levels:
          - {name: Country, column: country}
          - {name: City, column: city}
          - {name: Customer, column: id, label: name, properties: [{name: Note, column: note}]}
      - {name: Staff, from: customer, key: id, via: seller, levels: [{name: Seller, column: id, label: name, parent: boss}]}
    measures: [{name: Amount, sum: amount}]
`

func TestDimensionsThatSpillHaveTheSameMembers(t *testing.T) {
	customers := "id,name,city,note,boss\n"
	cities := "city,country\n"
	sales := "id,seller,amount\n"
	for i := range 300 {
		customers += fmt.Sprintf("c%d,%s %d,t%d,%s,%s\n",
			i, []string{"Ann", "Åke", "ann"}[i%3], i*7%100, i%21, strings.Repeat("n", i%2), []string{"", fmt.Sprint("c", i/9)}[min(i, 1)])
		sales += fmt.Sprintf("c%d,c%d,%d\n", i*5%310, i, i)
	}
	for i := range 20 {
		cities += fmt.Sprintf("t%d,k%d\n", i, i%3)
	}
	f := newFolder(t, "customer.csv", customers+"c7,Twice,t1,,c0\n", "city.csv", cities, "sales.csv", sales)
	roomy := f.build(snowflake).Warnings
	want := f.dump()
	version := f.info().Version.Dimensions
	rejected := sortedLines(f.read("rejects.csv"))
	f.resources.Memory = 1
	cramped := slices.DeleteFunc(f.build(snowflake).Warnings, func(w string) bool { return slices.Contains(roomy, w) })
	f.equal("members and cells", f.dump(), want)
	f.equal("stamps", f.info().Version.Dimensions, version)
	f.equal("rejects", sortedLines(f.read("rejects.csv")), rejected)
	if len(cramped) != 1 || !strings.Contains(cramped[0], "over its memory budget") {
		t.Errorf("the budget gave the warnings %q", cramped)
	}
}

func sortedLines(text string) []string {
	return slices.Compact(slices.Sorted(strings.Lines(text)))
}

func TestOneCubeIsAggregatedWhileAnotherWaitsForItsDimension(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("jobs run at once only on two cores or more")
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	aggregating := make(chan struct{})
	tell := sync.OnceFunc(func() { close(aggregating) })
	columns := []source.Column{{Name: "id", Type: olap.Integer}, {Name: "amount", Type: olap.Integer}}
	rows := source.Tables{
		"quick": {Columns: columns, Rows: source.Rows([]any{1, 5})},
		"other": {Columns: columns, Rows: source.Rows([]any{2, 6})},
		"late": {Columns: columns, Rows: func(yield func([]any, error) bool) {
			select {
			case <-aggregating:
				yield([]any{1, 7}, nil)
			case <-ctx.Done():
			}
		}},
	}
	f := newFolder(t)
	def := f.define(`
cubes:
  - {name: Late, from: quick, dimensions: [{name: Slow, from: late, key: id, levels: [{name: Id, column: id}]}],
      measures: [{name: A, sum: amount}]}
  - name: Quick
    from: quick
    dimensions: [{name: Id, levels: [{name: Id, column: id}]}]
    measures: [{name: B, sum: amount}]
    partitions: {list: [{name: One}, {name: Two, from: other}]} # each is read on one core
`)
	report := f.done(localcube.Build(ctx, def, f.cube,
		localcube.BuildOptions{Source: rows, Resources: localcube.Resources{MaxParallel: 2, Progress: func(p localcube.Progress) {
			if p.Doing == "aggregating Quick" {
				tell()
			}
		}}}))
	f.equal("facts", report.Loaded, int64(3))
}

func TestATemporaryFolderThatFailsIsNamed(t *testing.T) {
	f := monthly(t)
	gone := filepath.Join(f.dir, "gone")
	t.Setenv("TMPDIR", gone)
	t.Setenv("TMP", gone)
	_, err := f.try(localcube.ProcessOptions{Resources: localcube.Resources{Memory: 1}}, localcube.Command{Type: "full"})
	f.fails(err, "cannot write a temporary file in "+gone, "TMPDIR")
	f.equal("partitions", f.partitions(), threeMonths)
}

func TestJobsTakeOnlyTheCoresThatTheirMemoryAllows(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(64))
	f := newFolder(t)
	f.database()(`CREATE TABLE sales AS WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 ` +
		`FROM n WHERE id < 66000) SELECT id % 7 AS shop FROM n`)
	report := f.build(`{source: shop.db, cubes: [{name: Sales, from: sales, dimensions: [{name: Shop, levels: ` +
		`[{name: Shop}]}], measures: [{name: N, count: "*"}]}]}`)
	f.equal("rows and warnings", []any{report.Loaded, report.Warnings}, "[66000 []]")
}
