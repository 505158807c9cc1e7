package localcube_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	byMonth     = "partitions: {by: Date.Month}"
	twoTotals   = "aggregations: {list: [[Date.Month], [Product.Category]]}"
	threeMonths = "Jan 2024:2**, Feb 2024:1**, Mar 2024:1**"
)

func monthly(t *testing.T) *folder {
	f := newFolder(t, "product.csv", products+"4,Cake,Lemon\n",
		"sales1.csv", header+january, "sales2.csv", header+february, "sales3.csv", header+march)
	f.build(star(byMonth, twoTotals))
	f.equal("partitions", f.partitions(), threeMonths)
	return f
}

func TestEachTypeAndThenDefault(t *testing.T) {
	for _, c := range []struct {
		kind         localcube.ProcessType
		object, want string
		read, reread int64
	}{
		{"default", "", threeMonths, 0, 0},
		{"full", "", threeMonths, 4, 0},
		{"full", "sales/jan 2024", threeMonths, 2, 0},
		{"full", "Product", ":unprocessed", 0, 4},
		{"data", "Sales/Feb 2024", "Jan 2024:2**, Feb 2024:1, Mar 2024:1**", 1, 0},
		{"data", "group:Sales", "Jan 2024:2, Feb 2024:1, Mar 2024:1", 4, 0},
		{"indexes", "cube:Sales", threeMonths, 0, 0},
		{"update", "Product", threeMonths, 0, 0},
		{"add", "", threeMonths, 0, 0},
		{"clear", "Sales/Jan 2024", "Jan 2024:unprocessed, Feb 2024:1**, Mar 2024:1**", 0, 2},
		{"clear", "Product", ":unprocessed", 0, 4},
		{"clear", "", ":unprocessed", 0, 4},
		{"structure", "", ":unprocessed", 0, 4},
	} {
		t.Run(string(c.kind)+" "+c.object, func(t *testing.T) {
			t.Parallel()
			f := monthly(t)
			f.equal("rows read", f.process(c.kind, c.object).Read, c.read)
			f.equal("partitions", f.partitions(), c.want)
			f.equal("a query is refused", strings.Contains(f.cells("Month"), "not processed"), strings.Contains(c.want, "unprocessed"))
			f.equal("rows read by default", f.process("default", "").Read, c.reread)
			f.equal("partitions after default", f.partitions(), threeMonths)
			f.equal("cells", f.cells("Category"), "Cake=2 Tea=13.75")
		})
	}
}

func TestDefaultFindsThePartitionsThatABatchLeftOut(t *testing.T) {
	f := monthly(t)
	f.done(f.try(localcube.ProcessOptions{}, localcube.Command{Type: "full", Object: "Product"}, localcube.Command{
		Type: "full", Object: "Sales/Feb 2024",
	}))
	f.equal("a query is refused", strings.Contains(f.cells("Month"), "not processed"), true)
	f.process("default", "")
	f.equal("partitions", f.partitions(), threeMonths)
}

func TestRefreshReadsOnlyWhatChanged(t *testing.T) {
	f := monthly(t)
	before := f.info().Version
	f.equal("nothing", changes(f.refresh()), "")
	f.equal("the version", f.info().Version.ID, before.ID)

	f.write("sales3.csv", header+march+"2024-02-28,3,16\n") // back-dated
	report := f.refresh()
	f.equal("appended", []any{report.Read, changes(report)}, []any{1, "Sales/Feb 2024 added to, Sales/Feb 2024 aggregated"})
	after := f.info().Version
	for i, same := range []bool{true, false, true} {
		f.equal("the stamp of "+after.Partitions[0][i].Name+" stays", after.Partitions[0][i].Stamp == before.Partitions[0][i].Stamp, same)
	}
	f.equal("the other stamps", []any{after.Schema, after.Dimensions}, []any{before.Schema, before.Dimensions})

	f.write("sales2.csv", header+"2024-02-01,2,0.001\n")
	f.equal("rewritten", f.refresh().Read, 1)
	f.check(os.Remove(filepath.Join(f.dir, "sales1.csv")))
	f.equal("removed", changes(f.refresh()), "Sales/Jan 2024 dropped")
	f.equal("cells", f.cells("Month"), "Feb 2024=16.001 Mar 2024=8")
}

func TestEqualContentHasEqualStamps(t *testing.T) {
	f := monthly(t)
	before := f.info().Version
	f.write("sales1.csv", header+"2024-01-20,3,2.00\n2024-01-05,1,1.50\n")
	f.process("full", "")
	f.equal("version", f.info().Version.ID, before.ID)
}

func TestUpdateDropsOnlySpoiledAggregations(t *testing.T) {
	f := monthly(t)
	f.write("product.csv", "product,category,name\n1,Teas,Sencha\n2,Teas,Black\n3,Cake,Plum\n4,Cake,Lemon\n")
	f.equal("renamed", changes(f.process("update", "Product")), "Product updated")

	f.write("product.csv", "product,category,name\n1,Cake,Sencha\n2,Teas,Black\n3,Cake,Plum\n4,Cake,Lemon\n")
	update := localcube.Command{Type: "update", Object: "Product"}
	old := f.read("test.cub")
	dry := f.done(f.try(localcube.ProcessOptions{DryRun: true}, update))
	f.equal("a dry run leaves the file", f.read("test.cub") == old, true)
	f.equal("the dry run foretells", changes(f.process("update", "Product")), changes(dry))
	f.equal("moved", f.partitions(), "Jan 2024:2*, Feb 2024:1*, Mar 2024:1*")
	f.equal("cells", f.cells("Category"), "Cake=11.5 Teas=4.25")
	f.equal("facts read for --affected", f.done(f.try(localcube.ProcessOptions{Affected: true}, update)).Read, 0)
	f.equal("partitions", f.partitions(), threeMonths)

	f.write("product.csv", "product,category,name\n1,Cake,Sencha\n3,Cake,Plum\n")
	_, err := f.try(localcube.ProcessOptions{}, update)
	f.fails(err, "no longer has product 2, which facts of Sales hold")
}

func TestAddRows(t *testing.T) {
	f := monthly(t)
	pushed := func(object string, names []string, row ...any) localcube.Command {
		table := &source.Table{Rows: source.Rows(row)}
		for _, name := range names {
			table.Columns = append(table.Columns, source.Column{Name: name})
		}
		return localcube.Command{Type: "add", Object: object, Rows: table}
	}
	facts := []string{"day", "product", "amount"}
	f.write("late.csv", header+"2024-01-31,2,32\n")
	f.done(f.try(localcube.ProcessOptions{},
		pushed("Product", []string{"product", "category", "name"}, 5, "Jam", "Fig"),
		pushed("Sales", facts, "2024-04-01", 5, 16),
		localcube.Command{Type: "add", Object: "Sales/Jan 2024", Table: definition.Table{From: "late"}}))
	f.equal("partitions", f.partitions(), "Jan 2024:3**, Feb 2024:1**, Mar 2024:1**, Apr 2024:1**")
	f.equal("cells", f.cells("Category"), "Cake=2 Jam=16 Tea=45.75")
	f.equal("a refresh with no news", changes(f.refresh()), "")

	_, err := f.try(localcube.ProcessOptions{}, pushed("Sales/Jan 2024", facts, "2024-02-02", 1, 1))
	f.fails(err, "belongs to another partition, Feb 2024")

	f.check(os.Rename(filepath.Join(f.dir, "late.csv"), filepath.Join(f.dir, "sales4.csv")))
	f.equal("warnings, of the facts that go and the member that stays", len(f.refresh().Warnings), 2)
	f.equal("nothing counts twice", f.cells("Category"), "Cake=2 Tea=45.75")
}

func TestDropMergeAndWindow(t *testing.T) {
	f := monthly(t)
	f.done(f.try(localcube.ProcessOptions{}, localcube.Command{Type: "merge", Object: "Sales/Feb 2024", Into: "Jan 2024"},
		localcube.Command{Type: "drop", Object: "Sales/Mar 2024"}))
	f.write("sales2.csv", header+february+february+march)
	f.equal("passed over", f.refresh().Skipped, 1)
	f.equal("partitions", f.partitions(), "Jan 2024:4**")
	f.process("full", "Sales/Mar 2024")
	f.equal("brought back", f.cells("Month"), "Jan 2024=3.5 Feb 2024=8.5 Mar 2024=16")

	report := f.build(star("partitions: {by: Date.Month, keep: 2}"))
	f.equal("loaded and passed over", []int64{report.Loaded, report.Skipped}, []int64{4, 2})
	f.write("sales4.csv", header+"2024-04-01,1,1\n")
	f.refresh()
	f.equal("the window", f.partitions(), "Mar 2024:2, Apr 2024:1")

	f.done(f.try(localcube.ProcessOptions{}, localcube.Command{Type: "merge", Object: "Sales/Apr 2024", Into: "Mar 2024"}))
	f.write("sales5.csv", header+"2024-05-01,1,1\n")
	f.equal("a window over a merged partition", f.refresh().Warnings,
		"[the facts of Mar 2024 have left the window, though partition Sales/Mar 2024 stays with those that were merged]")
	f.equal("what stays", f.cells("Month"), "Apr 2024=1 May 2024=1")
}

func TestRowsThatGoWithTheirFileAreReported(t *testing.T) {
	merge := localcube.Command{Type: "merge", Object: "Sales/sales2.csv", Into: "sales1.csv"}
	var f *folder
	for _, c := range []struct{ partitions, name string }{{byMonth, "Jan 2024"}, {"partitions: {byFile: true}", "sales1.csv"}} {
		f = newFolder(t, "product.csv", products, "sales1.csv",
			header+january, "sales2.csv", header+strings.Replace(january, "1.50", "1.75", 1), "late.txt", header+march)
		f.build(star(c.partitions))
		if c.partitions != byMonth {
			f.done(f.try(localcube.ProcessOptions{}, merge))
		}
		f.check(os.Remove(filepath.Join(f.dir, "sales1.csv")))
		want := []localcube.Change{{Kind: "partition", Object: "Sales/" + c.name, Action: "updated", Detail: "2 rows removed"}}
		f.equal("a dry run", f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{DryRun: true})).Changes, want)
		f.equal("a refresh", f.refresh().Changes, want)
	}
	f.done(f.try(localcube.ProcessOptions{}, localcube.Command{
		Type: "add", Object: "Sales/sales1.csv", Table: definition.Table{From: "late.txt"},
	}))
	f.equal("added to a partition whose own file is gone", f.partitions(), "sales1.csv:3")
	_, err := f.try(localcube.ProcessOptions{}, merge)
	f.fails(err, `was merged into "Sales/sales1.csv"`)
}

func TestDryRunNamesWhatARunChanges(t *testing.T) {
	for _, partitions := range []string{byMonth, "partitions: {by: Date.Month, keep: 2}", "partitions: {byFile: true}", "partitions: {}"} {
		f := newFolder(t, "product.csv", products, "sales1.csv", header+january+february, "sales2.csv", header+march)
		f.build(star(partitions))
		same := func(what string, run func(o localcube.ProcessOptions) (*localcube.Report, error)) {
			foretold := changes(f.done(run(localcube.ProcessOptions{Affected: true, DryRun: true})))
			f.equal(partitions+", "+what, foretold, changes(f.done(run(localcube.ProcessOptions{Affected: true}))))
		}
		for _, object := range []string{"", "Product", "Sales", "Sales/" + f.info().Partitions[0].Name} {
			same("full on "+object, func(o localcube.ProcessOptions) (*localcube.Report, error) {
				return f.try(o, localcube.Command{Type: "full", Object: object})
			})
		}
		f.write("sales1.csv", header+february+february+january+january)
		same("refresh", func(o localcube.ProcessOptions) (*localcube.Report, error) {
			return localcube.Refresh(t.Context(), f.cube, o)
		})
	}
}

func TestFactOutsideItsBounds(t *testing.T) {
	f := newFolder(t, "product.csv", products, "sales1.csv", header+january, "sales2.csv", header+february+january)
	yaml := star(`partitions: {list: [{name: A, from: sales1, slice: ["[Date].[2024].[Q1 2024].[Jan 2024]"]},
      {name: B, from: sales2, slice: ["[Date].[2024].[Q1 2024].[Feb 2024]"]}]}`)
	f.fails(f.buildError(yaml), "partition Sales/B", "day 2024-01-05 lie outside its slice")
	f.write("sales2.csv", header+february)
	f.build(yaml)
	f.equal("cells", f.cells("Year"), "2024=7.75")
}

func TestNoRowIsInTwoPartitionsOfOneTable(t *testing.T) {
	const early = `{name: A, where: "day <= '2024-02-20' -- late ones follow"`
	for _, list := range []string{
		early + `}, {name: B, where: "day >= '2024-02-20'"}`,
		early + `, slice: ["[Date].[2024]"]}, {name: B, where: "day >= '2024-02-20'", slice: ["[Date].[2024].[Q1 2024]"]}`,
		early + `}, {name: C, where: "day > '2025'"}, {name: B, where: "day >= '2024-02-20'"}`,
	} {
		f := newFolder(t, "product.csv", products, "sales1.csv", header+"2024-01-05,1,1\n2024-03-01,1,2\n")
		yaml := star("partitions: {list: [" + list + "]}")
		f.equal("warnings", len(f.build(yaml).Warnings), 0)
		f.write("sales1.csv", header+"2024-01-05,1,1\n2024-03-01,1,2\n2024-02-20,1,4\n")
		_, err := localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{})
		f.fails(err, "sales1.csv, line 4 is also in")
		f.equal("cells", f.cells("Year"), "2024=3")
		f.fails(f.buildError(yaml), "sales1.csv, line 4 is also in")
	}
	f := newFolder(t, "product.csv", products, "sales1.csv", header+january+february)
	f.fails(f.buildError(star(`partitions: {list: [{name: All}, {name: Late, where: "day > '2024-02'"}]}`)), "would count twice")

	f.write("sales1.csv", header+"2024-01-05,1,1\n2024-01-06,1,8,8\n2024-03-01,1,2\n")
	f.build("badRows: {badValue: reject}\n" + star(`partitions: {list: [`+early+`}, {name: B, where: "day > '2024-02-20'"}]}`))
	f.equal("cells beside a row of the wrong shape", f.cells("Year"), "2024=3")
}

func TestAnOverlapDoesNotHide(t *testing.T) {
	f := newFolder(t, "s.csv", "city,code,amount\nOslo,1,1\nBergen,x,10\nRome,3,100\n")
	cube := func(list string) string {
		return `badRows: {badValue: reject}
tables:
  - {name: typed, from: s, columns: [{name: code, type: integer}]}
  - {name: nulls, from: s, read: {nulls: [x]}}
cubes:
  - name: Sales
    from: typed
    partitions: {list: [` + list + `]}
    dimensions: [{name: City, levels: [{name: City, column: city}]}]
    measures: [{name: Amount, sum: amount}]`
	}
	const low, high = `{name: A, where: "amount <= 10"}`, `{name: B, where: "amount >= 10"`
	for list, want := range map[string]string{
		low + ", " + high + `}, {name: C, where: "code > 5"}`: "line 3 is also in",
		low + ", " + high + `, from: nulls}`:                  "with other settings",
		low + ", " + high + `, from: s.csv}`:                  "under another name",
		low + ", " + high + `, from: "*.csv"}`:                "under another name",
		low + ", " + high + `, source: "./"}`:                 "under another name",
	} {
		f.fails(f.buildError(cube(list)), want)
	}

	f.build(cube(low + `, {name: B, where: "amount > 10"}`))
	moved := localcube.ProcessOptions{Definition: f.define(cube(`{name: A, where: "amount < 10"}, ` + high + "}"))}
	a := localcube.Command{Type: "full", Object: "Sales/A"}
	b := localcube.Command{Type: "full", Object: "Sales/B"}
	_, err := f.try(moved, b)
	f.fails(err, "A has rows of the same table from an earlier definition")
	f.done(f.try(moved, b, a))
	f.equal("cells", f.cells("City"), "Bergen=10 Oslo=1 Rome=100")
}

func TestAllOrNothingOrSeparately(t *testing.T) {
	f := monthly(t)
	f.write("sales1.csv", header+january+january)
	f.write("sales2.csv", header+"2024-02-01,9,1\n")
	f.write("sales3.csv", header+march)
	commands := []localcube.Command{{Type: "full", Object: "Sales/Jan 2024"}, {Type: "full", Object: "Sales/Feb 2024"}}
	_, err := f.try(localcube.ProcessOptions{}, commands...)
	f.fails(err, "product 9")
	f.equal("all or nothing", f.partitions(), threeMonths)
	_, err = f.try(localcube.ProcessOptions{Separately: true}, commands...)
	f.fails(err, "command 2 failed")
	f.equal("separately", f.partitions(), "Jan 2024:4**, Feb 2024:1**, Mar 2024:1**")
	_, err = f.try(localcube.ProcessOptions{}, localcube.Command{Type: "full", Object: "Prodcut"})
	f.fails(err, `did you mean "Product"?`)
}

func TestNewDefinitionRebuildsWhatItChanges(t *testing.T) {
	f := monthly(t)
	redefine := func(old, replacement string) *localcube.Report {
		def := f.define(strings.Replace(star(byMonth, twoTotals), old, replacement, 1))
		return f.done(f.try(localcube.ProcessOptions{Definition: def}, localcube.Command{Type: "default"}))
	}
	f.equal("rows read for a measure on a stored column", redefine("sum: amount}", "sum: amount}, {name: Top, max: amount}").Read, 0)
	f.equal("cells", f.cells("Category"), "Cake=2,2 Tea=13.75,8")
	f.equal("rows read for other members", redefine("Category, column: category", "Category, column: name").Read, 0)
	f.equal("cells", f.cells("Category"), "Black=4.25 Green=9.5 Plum=2")
	f.equal("rows read for another binding", redefine(`"sales*.csv"`, `"sales*.csv", where: "product = 1"`).Read, 2)
	f.equal("rows read for another column", redefine("sum: amount", "sum: product").Read, 4)
	f.equal("cells", f.cells("Category"), "Cake=3 Tea=4")
}

func TestRecentDimensionIsSkippedUntilAKeyIsMissing(t *testing.T) {
	f := monthly(t)
	refresh := func() string {
		return changes(f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{DimensionInterval: time.Hour})))
	}
	f.write("product.csv", products+"4,Cake,Lemon\n5,Jam,Fig\n")
	f.equal("skipped", refresh(), "")
	f.write("sales3.csv", header+march+"2024-03-01,5,1\n")
	f.equal("read after all", refresh(), "Product updated, Sales/Mar 2024 added to, Sales/Mar 2024 aggregated")
}

// database returns a function that runs SQL on shop.db.
func (f *folder) database() func(script string) {
	db, err := sql.Open("sqlite3", filepath.Join(f.dir, "shop.db")+"?_sync=0")
	f.check(err)
	f.Cleanup(func() { f.check(db.Close()) })
	return func(script string) {
		_, err := db.ExecContext(f.Context(), script)
		f.check(err)
	}
}

func TestWatermarks(t *testing.T) {
	f := newFolder(t)
	exec := f.database()
	exec(`CREATE TABLE product(product INT, category TEXT, name TEXT); INSERT INTO product VALUES (1, 'Tea', 'Green');
		CREATE TABLE sales(id INT, changed INT, day DATE, product INT DEFAULT 1, amount INT DEFAULT 1);
		INSERT INTO sales(id, changed, day) VALUES (1, 1, '2024-01-01'), (2, 2, '2024-01-31'),
			(10, 3, '2024-02-01'), (11, 4, '2024-02-29 23:59:59')`)
	f.build("source: shop.db" +
		strings.Replace(star("partitions: {by: Date.Month, inserted: id, updated: changed}"), "sales*.csv", "sales", 1))
	for _, c := range []struct {
		script, want string
		read         int64
	}{
		{"SELECT 1", "", 0},
		{"INSERT INTO sales(id, changed, day) VALUES (12, 5, '2024-01-15')", "Sales/Jan 2024 added to", 1},
		{"INSERT INTO sales(id, changed, day) VALUES (13, 6, '2024-03-01')", "Sales/Mar 2024 loaded", 1},
		{"UPDATE sales SET amount = 5, changed = 7 WHERE id = 10", "Sales/Feb 2024 loaded", 2},
		{"DELETE FROM sales WHERE id = 1", "Sales/Jan 2024 loaded", 2},
		{"INSERT INTO sales(id, changed, day) VALUES (3, 3, '2024-02-02')", "Sales/Feb 2024 loaded", 3},
	} {
		exec(c.script)
		foretold := f.done(localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{DryRun: true}))
		f.equal("a dry run after "+c.script, changes(foretold), strings.Replace(c.want, "Sales/Mar 2024 loaded", "Sales added to", 1))
		report := f.refresh()
		f.equal(c.script, []any{changes(report), report.Read + report.Skipped}, []any{c.want, c.read})
	}
	exec("INSERT INTO sales(id, changed, day) VALUES (14, 8, '2024-03-02')")
	f.done(f.try(localcube.ProcessOptions{}, localcube.Command{Type: "add", Object: "Sales", Table: definition.Table{Where: "id > 13"}}))
	f.equal("rows read after an add", f.refresh().Read, 0)
	f.equal("cells", f.cells("Month"), "Jan 2024=2 Feb 2024=7 Mar 2024=2")
	report := f.process("full", "Sales/Feb 2024")
	f.equal("rows read for one partition", report.Read+report.Skipped, 3)

	exec("INSERT INTO sales(id, changed, day) VALUES (15, 9, '2024-01-03'), (16, 10, '2024-02-03')")
	f.equal("add to one partition", changes(f.process("add", "Sales/Feb 2024")), "Sales/Feb 2024 added to")
	f.equal("add to it again", changes(f.process("add", "Sales/Feb 2024")), "")
	f.equal("the refresh after it", changes(f.refresh()), "Sales/Jan 2024 added to")
	f.equal("cells", f.cells("Month"), "Jan 2024=3 Feb 2024=8 Mar 2024=2")
}

// A database is asked for a partition's rows by the range of its keys, which a new fact may lie outside.
func TestWatermarksWhereAPartitionGainsKeys(t *testing.T) {
	const days = `{name: D, from: days, key: day, levels: [{name: Part, column: month}, {name: Day}]}`
	for name, c := range map[string]struct{ dimension, before, after, want string }{
		"a new day in a table": {
			days, "(1, 101), (2, 201)", "INSERT INTO days VALUES (202, 2); INSERT INTO sales VALUES (3, 202)", "1=1 2=2",
		},
		"an unknown day within": {days, "(1, 101), (2, 103)", "INSERT INTO sales VALUES (3, 102)", "1=2 Unknown=1"},
		"a week in two years": {
			`{name: D, date: day, levels: [{name: Part, period: week}]}`, "(1, '2024-12-30'), (2, '2024-12-31')",
			"INSERT INTO sales VALUES (3, '2025-01-02')", "=3",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			exec := f.database()
			exec("CREATE TABLE days(day, month); INSERT INTO days VALUES (101, 1), (103, 1), (201, 2); " +
				"CREATE TABLE sales(id, day); INSERT INTO sales VALUES " + c.before)
			f.build(`{source: shop.db, badRows: {unknownKey: unknown}, cubes: [{name: C, from: sales, measures: [{name: N, count: "*"}],
  partitions: {by: D.Part, inserted: id}, dimensions: [` + c.dimension + `]}]}`)
			exec(c.after)
			f.refresh()
			if !strings.HasSuffix(f.cells("Part"), c.want) {
				t.Errorf("got %s, want %s", f.cells("Part"), c.want)
			}
		})
	}
}

func TestReaderKeepsItsVersion(t *testing.T) {
	f := monthly(t)
	old, err := view(t, f.cube)
	f.check(err)
	defer old.Close()
	f.write("sales1.csv", header+"2024-01-01,1,100\n")
	f.refresh()
	text, err := old.slice(0, nil, olap.Filter{})
	f.check(err)
	f.equal("the old version", text, "=15.75")
	f.equal("the new version", f.cells(), "=112.25")
}

func TestOptimizedDesignOutlastsProcessing(t *testing.T) {
	f := newFolder(t, "product.csv", products,
		"sales1.csv", header+strings.Repeat(january, 5000), "sales2.csv", header+strings.Repeat(february, 9000))
	f.build(star(byMonth, "aggregations: {none: true}"))
	s := f.info().Schema
	month := s.Hierarchies[0].Levels[2]
	category := s.Hierarchies[1].Levels[0]
	request := olap.Request{
		Measures: []olap.MeasureID{0},
		Grain:    []olap.LevelID{category},
		Filter:   olap.AnyOf(olap.Product{{Level: month, Members: olap.SetOf(0)}}),
	}
	o := localcube.OptimizeOptions{Requests: []olap.Request{request}, Gain: 90, DryRun: true}
	report := f.done(localcube.Optimize(t.Context(), f.cube, o))
	f.equal("a dry run", f.partitions(), "Jan 2024:10000, Feb 2024:9000")
	if len(report.Changes) != 1 || !strings.Contains(report.Changes[0].Detail, "expected gain") {
		t.Errorf("the dry run reports %v", report.Changes)
	}
	o.DryRun = false
	f.done(localcube.Optimize(t.Context(), f.cube, o))
	f.process("full", "")
	f.equal("the touched partition", f.partitions(), "Jan 2024:10000*, Feb 2024:9000")
	f.done(localcube.Optimize(t.Context(), f.cube, localcube.OptimizeOptions{Reset: true}))
	f.equal("after a reset", f.partitions(), "Jan 2024:10000, Feb 2024:9000")
}
