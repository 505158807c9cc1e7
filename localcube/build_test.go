package localcube_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	products = "product,category,name\n1,Tea,Green\n2,Tea,Black\n3,Cake,Plum\n"
	header   = "day,product,amount\n"
	january  = "2024-01-05,1,1.50\n2024-01-20,3,2.00\n"
	february = "2024-02-01,2,4.25\n"
	march    = "2024-03-31,1,8.00\n"
)

// star returns a definition over product.csv and sales*.csv, with more keys of the cube.
func star(more ...string) string {
	return `
tables: [{name: sales, from: "sales*.csv"}]
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: day}
      - {name: Product, from: product, key: product, levels: [{name: Category, column: category}, {name: Item, column: name}]}
    measures: [{name: Amount, sum: amount}]
    ` + strings.Join(more, "\n    ")
}

func newStar(t *testing.T, sales string) *folder {
	return newFolder(t, "product.csv", products, "sales.csv", header+sales)
}

func (f *folder) defineError(yaml string) error {
	_, err := localcube.ParseDefinition("test.yaml", []byte(yaml))
	return err
}

func (f *folder) buildError(yaml string) error {
	_, err := localcube.Build(f.Context(), f.define(yaml), f.cube, localcube.BuildOptions{})
	return err
}

func (f *folder) files() string {
	entries, err := os.ReadDir(f.dir)
	f.check(err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return strings.Join(names, " ")
}

func TestEveryAggregator(t *testing.T) {
	f := newFolder(t, "t.csv", "shop,n,price,who,day\na,1,0.10,ann,2024-01-02\na,3,0.20,ann,2024-01-01\na,,,,\nb,5,1e-30,bob,2024-03-01\n")
	f.build(`cubes: [{name: C, from: t, dimensions: [{name: Shop, levels: [{name: Shop, column: shop}]}], measures: [
  {name: A, sum: n}, {name: B, count: "*"}, {name: C, count: who}, {name: D, min: n}, {name: E, max: price},
  {name: F, distinctCount: who}, {name: G, distinctCount: n}, {name: H, count: n}, {name: I, distinctCount: day}]}]`)
	f.equal("cells", f.cells("Shop"), "a=4,3,2,1,0.2,1,2,2,2 b=5,1,1,5,1e-30,1,1,1,1")
}

func TestSnowflakeAndCoarseFacts(t *testing.T) {
	f := newFolder(t, "product.csv", "id,name,class\n1,Green,10\n2,Black,10\n3,Plum,20\n3,Plum,20\n",
		"class.csv", "class,family\n10,Tea\n20,Cake\n",
		"plan.csv", "family,target\nTea,7\nCake,9\nTea,1\n")
	f.build(
		`cubes: [{name: C, from: plan, measures: [{name: Target, sum: target}],
  dimensions: [{name: Product, from: product, key: id, level: Family,
  joins: [{table: class, key: class, via: product.class}], levels: [{name: Family, column: family}, {name: Item, column: name}]}]}]`)
	f.equal("cells", f.cells("Family"), "Cake=9 Tea=8")
}

func TestAmbiguousCoarseKeyIsRefused(t *testing.T) {
	f := newFolder(t, "time.csv", "id,year,quarter\n1,2023,Q1\n2,2024,Q1\n", "plan.csv", "quarter,target\nQ1,7\n")
	f.fails(
		f.buildError(`cubes: [{name: C, from: plan, measures: [{name: Target, sum: target}], dimensions: [{name: Time, from: time, key: id,
  level: Quarter, via: quarter, levels: [{name: Year, column: year}, {name: Quarter, column: quarter}]}]}]`),
		`quarter "Q1" stands for several members`)
}

func TestBadRowsStopTheBuildAndLeaveTheOldFile(t *testing.T) {
	for _, c := range []struct{ file, content, want string }{
		{"sales.csv", header + january + "2024-01-21,9,1\n", "sales.csv, line 4: product 9 is not in dimension Product"},
		{"sales.csv", header + january + "2024-01-21,,1\n", "sales.csv, line 4: product is empty"},
		{"sales.csv", header + ",1,1\n" + january, "sales.csv, line 2: day is empty"},
		{"sales.csv", header + "2024-01-21,1,lots\n" + january, `sales.csv, line 2: `},
		{"sales.csv", header + january + "2024-02-30,1,1\n", "sales.csv, line 4: "},
		{"sales.csv", "day,product,amuont\n" + january, `no column "amount"`},
		{"product.csv", products + "2,Cake,Brown\n", "product.csv, line 5: product 2 is also the key of product.csv, line 3"},
	} {
		f := newStar(t, january)
		f.build(star())
		old := f.read("test.cub")
		f.write(c.file, c.content)
		f.fails(f.buildError(star()), c.want, "test.yaml:")
		f.equal("the old file is kept", f.read("test.cub") == old, true)
		f.equal("files", f.files(), "product.csv sales.csv test.cub")
	}
}

func TestBadRowsGoToUnknownOrToAFile(t *testing.T) {
	f := newStar(t, january+"2024-01-21,9,16\n,1,32\n2024-01-22,2,=1+1\n2024-01-23,x,64\n")
	report := f.build(star("badRows: {unknownKey: unknown, badValue: reject, rejects: bad.csv}"))
	f.equal("read, loaded, rejected, unknown", []int64{report.Read, report.Loaded, report.Rejected, report.Unknown}, []int64{6, 5, 1, 3})
	f.equal("by category", f.cells("Category"), "Cake=2 Tea=33.5 Unknown=80")
	f.equal("by year", f.cells("Year"), "2024=83.5 Unknown=32")
	if got := f.read("bad.csv"); !strings.HasPrefix(got, "rejected at,because,day,product,amount\n\"sales.csv, line 6\"") ||
		!strings.HasSuffix(got, ",2024-01-22,2,'=1+1\n") {
		t.Errorf("the rejects file has:\n%s", got)
	}

	report = f.build(star("badRows: {unknownKey: reject, badValue: reject, rejects: bad.csv}"))
	f.equal("read, loaded, rejected", []int64{report.Read, report.Loaded, report.Rejected}, []int64{6, 2, 4})
	f.equal("by category", f.cells("Category"), "Cake=2 Tea=1.5")
	f.equal("lines of the rejects file", strings.Count(f.read("bad.csv"), "\n"), 5)

	f.fails(f.buildError(star("badRows: {unknownKey: reject, badValue: reject, limit: 3}")), "line 7", "limit of 3 bad rows")
	f.fails(f.buildError(star("badRows: {unknownKey: reject, badValue: reject, rejects: product.csv}")), "holds something else")
	f.equal("the dimension's file", f.read("product.csv"), products)
}

func TestCalendarSkipsTheYearsBeforeAPlaceholder(t *testing.T) {
	f := newStar(t, january+"2021-06-01,1,1\n9999-12-31,1,1\n")
	f.build(star())
	f.equal("years", f.info().Schema.Levels[0].Count, 5)
}

// The wider values come after the rows that types are taken from, and the rows are in no order.
func TestCancelledBuildLeavesNothing(t *testing.T) {
	f := newStar(t, january)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := localcube.Build(ctx, f.define(star()), f.cube, localcube.BuildOptions{
		Resources: localcube.Resources{Progress: func(localcube.Progress) { cancel() }},
	})
	f.equal("cancelled", errors.Is(err, context.Canceled), true)
	f.equal("files", f.files(), "product.csv sales.csv")
}

func TestBuildNeverReplacesAnotherKindOfFile(t *testing.T) {
	f := newStar(t, january)
	f.cube = filepath.Join(f.dir, "sales.csv")
	f.fails(f.buildError(star()), "not a cube file")
	f.equal("the data", f.read("sales.csv"), header+january)
}

func TestNoFacts(t *testing.T) {
	f := newStar(t, "")
	f.build(star())
	f.equal("cells", f.cells("Category"), "")
	f.write("sales.csv", header+january)
	f.refresh()
	f.equal("cells", f.cells("Month"), "Jan 2024=3.5")
}

func TestLazyAggregationsFollowTheData(t *testing.T) {
	f := newStar(t, january)
	var meanwhile string
	watch := func(p localcube.Progress) {
		if p.Queryable && meanwhile == "" {
			meanwhile = f.partitions() + " " + f.cells("Year")
		}
	}
	options := localcube.BuildOptions{LazyAggregations: true, Resources: localcube.Resources{Progress: watch}}
	f.done(localcube.Build(t.Context(), f.define(star("aggregations: {list: [[Date.Year]]}")), f.cube, options))
	f.equal("meanwhile", meanwhile, "Sales:2 2024=3.5")
	f.equal("afterwards", f.partitions(), "Sales:2*")
}

func TestSecondWriterIsToldToWait(t *testing.T) {
	f := newStar(t, january)
	f.build(star())
	var second error
	watch := func(localcube.Progress) {
		_, second = localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{})
	}
	f.done(f.try(localcube.ProcessOptions{Resources: localcube.Resources{Progress: watch}}, localcube.Command{Type: localcube.ProcessFull}))
	f.equal("busy", errors.Is(second, olap.ErrBusy), true)
}

func TestFileKeepsNoPassword(t *testing.T) {
	f := newStar(t, january)
	def := f.define(star())
	def.Tables = append(def.Tables, def.Tables[0])
	def.Tables[1].Name = "unused"
	def.Tables[1].Source = "postgres://ann:opensesame@db.invalid/shop"
	f.done(localcube.Build(t.Context(), def, f.cube, localcube.BuildOptions{}))
	f.equal("stored", strings.Contains(f.read("test.cub"), "opensesame"), false)
	f.equal("the caller's definition", def.Tables[1].Source, "postgres://ann:opensesame@db.invalid/shop")
}

func TestTooManyPartitions(t *testing.T) {
	var rows strings.Builder
	for i := range 6000 {
		fmt.Fprintln(&rows, i)
	}
	f := newFolder(t, "t.csv", "id\n"+rows.String())
	err := f.buildError(`cubes: [{name: C, from: t, dimensions: [{name: D, levels: [{name: Id}]}], measures: ` +
		`[{name: N, count: "*"}], partitions: {by: D.Id}}]`)
	f.equal("refused", errors.Is(err, olap.ErrLimit), true)
}

func TestFactsWithNoColumns(t *testing.T) {
	f := newStar(t, january)
	f.build(`cubes: [{name: C, from: sales, measures: [{name: N, count: "*"}]}]`)
	f.equal("cells", f.cells(), "=2")
}
