package localcube_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// push returns an add of some lines of values, the first of which names the columns.
func push(object, lines string) localcube.Command {
	table := &source.Table{}
	var rows [][]any
	for line := range strings.Lines(lines) {
		var row []any
		for value := range strings.SplitSeq(strings.TrimSpace(line), ",") {
			row = append(row, value)
		}
		rows = append(rows, row)
	}
	for _, name := range rows[0] {
		table.Columns = append(table.Columns, source.Column{Name: name.(string)})
	}
	table.Rows = source.Rows(rows[1:]...)
	return localcube.Command{Type: "add", Object: object, Rows: table}
}

func labelled(c localcube.Command, label string) localcube.Command {
	c.Label = label
	return c
}

// refuses checks that some commands fail, and change nothing.
func (f *folder) refuses(want string, commands ...localcube.Command) {
	f.Helper()
	before := []any{f.info().Version.ID, f.cells()}
	_, err := f.try(localcube.ProcessOptions{}, commands...)
	f.fails(err, want, "twice", "nothing was added")
	f.equal("after a refusal", []any{f.info().Version.ID, f.cells()}, before)
}

func (f *folder) accepts(want string, c localcube.Command) {
	f.Helper()
	f.done(f.try(localcube.ProcessOptions{}, c))
	f.equal("the total", f.cells(), want)
}

func TestRowsAreAddedOnce(t *testing.T) {
	const late, later = "2024-01-31,2,32\n", "2024-01-30,2,64\n"
	for partitions, object := range map[string]string{
		"partitions: {}": "Sales", byMonth: "Sales", "partitions: {byFile: true}": "Sales/sales2.csv",
		"partitions: {list: [{name: A, from: sales1}, {name: B, from: sales2}]}": "Sales/B",
	} {
		t.Run(partitions, func(t *testing.T) {
			f := newFolder(t, "product.csv", products, "sales1.csv", header+january, "sales2.csv", header+february,
				"late.csv", header+late+later, "copy.csv", header+later+late, "old.csv", header+january, "more.csv", header+january+march)
			f.build(star(partitions))
			f.refuses("the add of late (2 rows, at ", addFrom(object, "late"), addFrom(object, "late"))
			f.accepts("=103.75", addFrom(object, "late"))
			f.refuses("2 rows of this add came with the add of late (2 rows, at ", addFrom(object, "late"))
			f.refuses("the add of late", addFrom(object, "copy"))
			f.refuses("the add of late", push(object, "amount,day,product\n32.0,2024-01-31,2"))
			f.refuses("the cube has the facts of 1 row", push(object, "day,product,amount,note\n2024-01-31,2,32,again"))
			f.write("late.csv", header+later+march)
			f.refuses("1 row of this add came with the add of late", addFrom(object, "late"))

			fromPath := addFrom(object, "sales1.csv")
			fromPath.Table.Source = filepath.Join(f.dir, "sales1.csv")
			for _, c := range []localcube.Command{addFrom(object, "sales1"), fromPath, addFrom(object, "old"),
				addFrom(object, "more"), push(object, header+january)} {
				f.refuses("2 rows of this add from its source", c)
			}

			f.refuses("1 row of this add came with the add of late", push(object, header+late+march))
			f.accepts("=143.75", labelled(push(object, header+late+march), "alike"))
			f.accepts("=175.75", labelled(push(object, header+late), "first"))
			f.accepts("=207.75", labelled(push(object, header+late), "second"))
			f.refuses(`the label "first" is that of the add of pushed rows (1 row`, labelled(push(object, header+late), "first"))

			f.write("sales1.csv", header+january+late)
			f.equal("once the source has one of them", []any{f.refresh().Differs, f.cells()}, []any{false, "=39.75"})
			f.refuses("from its source", push(object, header+late))
			f.accepts("=103.75", push(object, header+later))
		})
	}
}

func TestAFurtherColumnTellsAddedRowsApart(t *testing.T) {
	const columns, sale = "id," + header, ",2024-01-05,1,1\n"
	f := newFolder(t, "product.csv", products, "sales1.csv", columns+"1"+sale)
	f.build(star())
	f.refuses("from its source", push("Sales", columns+"1"+sale))
	f.accepts("=2", push("Sales", columns+"2"+sale))
	f.accepts("=3", push("Sales", columns+"3"+sale))
	f.refuses("the add of pushed rows", push("Sales", columns+"2"+sale))
	f.accepts("=6", push("Sales", columns+"4"+sale+"5"+sale+"6"+sale))
	f.refuses("1 row of this add came with", push("Sales", columns+"6"+sale+"7"+sale+"8"+sale))
}

func TestASmallOverlapIsRefusedUnlessEqualRowsAreNatural(t *testing.T) {
	const old, other, fresh = "2024-01-05,1,1\n", "2024-01-06,1,2\n", "2024-01-07,1,4\n2024-01-08,1,8\n"
	f := newStar(t, old+other)
	f.build(star())
	f.refuses("1 row of this add from its source", push("Sales", header+old+fresh))
	f.accepts("=28", push("Sales", header+old+fresh+fresh))

	f = newStar(t, old+other+other)
	f.build(star())
	f.accepts("=18", push("Sales", header+old+fresh))
}

func TestAnIDShowsASmallOverlapWithTheSource(t *testing.T) {
	const columns, sale, fresh = "id," + header, ",2024-01-05,1,1\n", "8,2024-01-07,1,4\n9,2024-01-08,1,8\n"
	f := newFolder(t, "product.csv", products, "sales1.csv", columns+"1"+sale+"2"+sale)
	f.build(star())
	f.refuses("1 row of this add from its source", push("Sales", columns+"2"+sale+fresh))
	f.accepts("=15", push("Sales", columns+"3"+sale+fresh))
}

func TestRejectedRowsMayBeAddedLater(t *testing.T) {
	const sound, stray = "2024-01-31,2,32\n", "2024-01-31,4,64\n"
	f := newStar(t, january)
	f.build("badRows: {unknownKey: reject}" + star())
	f.accepts("=35.5", push("Sales", header+sound+stray))
	f.done(f.try(localcube.ProcessOptions{}, push("Product", "product,category,name\n4,Jam,Fig")))
	f.refuses("the add of pushed rows", push("Sales", header+sound+stray))
	f.accepts("=99.5", push("Sales", header+stray))
}

func TestAddedRowsGiveWayToAnotherPartition(t *testing.T) {
	f := newFolder(t, "product.csv", products, "sales1.csv", header+january, "sales2.csv", header+february)
	f.build(star("partitions: {list: [{name: A, from: sales1}, {name: B, from: sales2}]}"))
	f.accepts("=15.75", push("Sales/A", header+march))
	f.write("sales2.csv", header+february+march)
	f.accepts("=15.75", localcube.Command{Type: "full", Object: "Sales/B"})
}
