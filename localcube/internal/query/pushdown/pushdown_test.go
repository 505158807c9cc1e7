package pushdown_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	_ "github.com/pivotkit/pivotkit/localcube/source/mysql"
	_ "github.com/pivotkit/pivotkit/localcube/source/postgres"
	_ "github.com/pivotkit/pivotkit/localcube/source/trino"
	"github.com/pivotkit/pivotkit/olap"
)

const shop = `
badRows: {unknownKey: unknown}
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: sold}
      - {name: Place, levels: [{name: Zone, column: zone}, {name: Town, column: town}]}
      - {name: Note, levels: [{name: Note, column: note}]}
      - {name: Item, from: item, key: item, levels: [{name: Kind, column: kind}, {name: Item, column: item}]}
      - {name: Staff, from: staff, key: staff, levels: [{name: Staff, column: staff, parent: boss}]}
      - {name: Tag, from: tag, key: tag, via: item, bridge: {from: item_tag, key: item}, levels: [{name: Tag, column: tag}]}
    measures:
      - {name: Units, sum: units}
      - {name: Amount, sum: amount}
      - {name: Weight, sum: weight}
      - {name: Lines, count: "*"}
      - {name: Priced, count: amount}
      - {name: Least, min: amount}
      - {name: Latest, max: sold}
      - {name: Mean, avg: amount}
      - {name: Buyers, distinctCount: buyer}
      - {name: Towns, distinctCount: town}
`

// newShop fills a database with text that a careless statement would mistake or merge.
func newShop(t *testing.T, kind string) *inputtest.Database {
	db := inputtest.NewDatabase(t, kind)
	r := olaptest.Rand(1)
	texts := []string{"'a'", "'A'", "'ä'", "'a'' OR 1=1 --'", "'%_?;'", "'$1'", "NULL", `';\\'`}
	text := func() string { return texts[r.IntN(len(texts))] }
	orNull := func(value string) string { return []string{"NULL", value}[min(1, r.IntN(8))] }
	fill := func(table, columns string, n int, row func(i int) string) {
		rows := make([]string, n)
		for i := range rows {
			rows[i] = "(" + row(i) + ")"
		}
		db.Exec("CREATE TABLE "+table+" ("+columns+")", "INSERT INTO "+table+" VALUES "+strings.Join(rows, ", "))
	}
	fill("item", "item int, kind int", 60, func(i int) string { return fmt.Sprint(i, ", ", i%7) })
	fill("staff", "staff int, boss int", 9, func(i int) string { return fmt.Sprint(i*1000, ", ", i/3*1000) })
	fill("tag", "tag int", 4, func(i int) string { return fmt.Sprint(i) })
	fill("item_tag", "item int, tag int", 120, func(i int) string { return fmt.Sprint(i/2, ", ", i%2*2+r.IntN(2)) })
	const columns = "sold date, zone int, town varchar(20), note varchar(20), item int, staff int, units int, " +
		"amount decimal(9,2), weight double precision, buyer int"
	fill("sales", columns, 400, func(int) string {
		day := fmt.Sprintf("'%d-%02d-%02d'", 2023+r.IntN(2), 1+r.IntN(12), 1+r.IntN(28))
		if kind != "sqlite" {
			day = "DATE " + day
		}
		return fmt.Sprintf("%s, %d, %s, %s, %s, %d, %s, %s, %d.25, %s",
			day, r.IntN(3), text(), text(), orNull(fmt.Sprint(r.IntN(64))), r.IntN(9)*1000,
			orNull(fmt.Sprint(r.IntN(20)-5)), orNull(fmt.Sprintf("%d.%02d", r.IntN(900)-100, r.IntN(100))),
			r.IntN(50), orNull(fmt.Sprint(r.IntN(30))))
	})
	return db
}

func build(t *testing.T, db *inputtest.Database, settings string) string {
	t.Helper()
	def, err := localcube.ParseDefinition("shop.yaml", []byte(shop+settings))
	inputtest.Must(t, err)
	def.Source = db.Location
	path := filepath.Join(t.TempDir(), "shop.cub")
	_, err = localcube.Build(t.Context(), def, path, localcube.BuildOptions{})
	inputtest.Must(t, err)
	return path
}

// open allows the file its database if that is given.
func open(t *testing.T, path, source string) *localcube.File {
	t.Helper()
	file, err := localcube.Open(path, localcube.OpenOptions{AllowSources: source != "", Location: source})
	inputtest.Must(t, err)
	t.Cleanup(func() { inputtest.Must(t, file.Close()) })
	return file
}

func forEachDatabase(t *testing.T, test func(*testing.T, *inputtest.Database)) {
	for _, kind := range []string{"sqlite", "postgres", "mysql", "trino"} {
		t.Run(kind, func(t *testing.T) { test(t, newShop(t, kind)) })
	}
}

const (
	aggregated = "    aggregations: {list: [[Date.Year, Item.Kind]]}\n"
	watched    = `versionQuery: "SELECT COUNT(*) FROM sales"`
)

func TestFactsInADatabaseAnswerAsThoseInTheFile(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db *inputtest.Database) {
		stored := olaptest.Capture(t, olaptest.Pin(t, open(t, build(t, db, ""), "")))
		for seed, settings := range []string{
			"    partitions: {storage: rolap}\n",
			"    partitions: {storage: rolap, by: Date.Year}\n",
			"    partitions: {storage: holap, by: Date.Year, " + watched + "}\n" + aggregated,
		} {
			live := olaptest.Pin(t, open(t, build(t, db, settings), db.Location))
			ask := olaptest.Asker{Rand: olaptest.Rand(uint64(seed)), Schema: stored.Schema}
			for range 60 {
				olaptest.Check(t, stored, live, olap.Batch{Slices: []olap.Request{ask.Request()}})
			}
			if copied := olaptest.Capture(t, live); len(copied.Facts[0]) != len(stored.Facts[0]) {
				t.Errorf("%d facts are listed, want %d", len(copied.Facts[0]), len(stored.Facts[0]))
			}
		}
	})
}

// lines returns the number of facts, and where the answer came from.
func lines(t *testing.T, snapshot olap.Snapshot) (int64, string, error) {
	reply, err := snapshot.Read(t.Context(), olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{3}}}})
	if err != nil {
		return 0, "", err
	}
	return reply.Slices[0].Values[0].Ints[0], reply.Origins[0].Where, nil
}

func TestAChangeOutsideMovesTheVersionAndSetsAggregationsAside(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, db *inputtest.Database) {
		path := build(t, db, "    partitions: {storage: holap, "+watched+"}\n"+aggregated)
		file := open(t, path, db.Location)
		expect := func(want int64, bySQL bool) *olap.Version {
			t.Helper()
			snapshot := olaptest.Pin(t, file)
			if got, where, err := lines(t, snapshot); got != want || strings.Contains(where, "SELECT") != bySQL || err != nil {
				t.Errorf("got %d from %s (%v), want %d", got, where, err, want)
			}
			return snapshot.Version()
		}
		first := expect(400, false)
		again := expect(400, false)
		db.Exec("INSERT INTO sales SELECT * FROM sales")
		changed := expect(800, true)
		if first.ID != again.ID || first.ID == changed.ID || first.Partitions[0][0].Stamp == changed.Partitions[0][0].Stamp {
			t.Errorf("the versions are %+v, %+v and %+v", first, again, changed)
		}
		_, err := localcube.Refresh(t.Context(), path, localcube.ProcessOptions{Location: db.Location})
		inputtest.Must(t, err)
		expect(800, false)
	})
}

func TestTheSourceIsContactedOnlyWhenAllowed(t *testing.T) {
	path := build(t, newShop(t, "sqlite"), "    partitions: {storage: rolap, "+watched+"}\n")
	if _, _, err := lines(t, olaptest.Pin(t, open(t, path, ""))); !errors.Is(err, olap.ErrDenied) {
		t.Errorf("got %v", err)
	}
}

func TestAKeyNewerThanTheMembersIsAnError(t *testing.T) {
	db := newShop(t, "sqlite")
	snapshot := olaptest.Pin(t, open(t, build(t, db, "    partitions: {storage: rolap}\n"), db.Location))
	db.Exec("INSERT INTO sales (sold, staff) VALUES ('2031-01-01', 0)")
	_, err := snapshot.Read(t.Context(), olap.Batch{Slices: []olap.Request{{Grain: []olap.LevelID{0}}}})
	if !errors.Is(err, olap.ErrUnprocessed) {
		t.Errorf("got %v", err)
	}
}
