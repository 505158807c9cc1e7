package source_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	"github.com/pivotkit/pivotkit/provider/xmla"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func newShops(db *inputtest.Database) {
	db.Exec("CREATE TABLE f (sold date, shop varchar(9), amt int)", "INSERT INTO f VALUES ('2025-01-01', 'A', 10), ('2025-02-02', 'B', 20)")
}

func openFile(t *testing.T, path, location string) *localcube.File {
	file, err := localcube.Open(path, localcube.OpenOptions{AllowSources: true, Location: location})
	inputtest.Must(t, err)
	t.Cleanup(func() { inputtest.Must(t, file.Close()) })
	return file
}

// everyWay connects to a cube in each way that has a cache.
func everyWay(t *testing.T, path, location string) map[string]*provider.Conn {
	served := cache.New(openFile(t, path, location), cache.Options{})
	handler := pivotsync.NewHandler(pivotsync.HandlerOptions{Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
		return pivotsync.Access{Source: served}, nil
	}})
	ws := httptest.NewServer(handler)
	soap := httptest.NewServer(xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "C", Source: served}))
	t.Cleanup(func() {
		handler.Close()
		ws.Close()
		soap.Close()
	})
	address := "Data Source=ws" + strings.TrimPrefix(ws.URL, "http")
	return map[string]*provider.Conn{
		"file":     open(t, path, location),
		"ws":       connect(t, address+";Auto Synch Period=60000"),
		"no pings": connect(t, address+";Auto Synch Period=0"),
		"XMLA":     connect(t, "Data Source="+soap.URL),
	}
}

func TestUnwatchedFactsAreReadAnewForEachStatement(t *testing.T) {
	for _, settings := range []string{
		"partitions: {storage: rolap}",
		"partitions: {storage: rolap, by: Date.Month}",
		"partitions: {storage: holap}\n    aggregations: {list: [[Date.Year]]}",
	} {
		forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
			newShops(db)
			path := build(t, db.Location, sales(settings))
			conns := everyWay(t, path, db.Location)
			conns["isolated"] = connect(t, fmt.Sprintf("Data Source=%s;Source_DSN=%q;Default Isolation Mode=True", path, db.Location))
			for _, conn := range conns {
				expect(t, conn, grandTotal, "30")
			}
			db.Exec("INSERT INTO f VALUES ('2025-01-01', 'A', 500)")
			for way, conn := range conns {
				if got := ask(t, conn, eachShop) + ", " + ask(t, conn, grandTotal); got != "530 510 20, 530" {
					t.Errorf("%s, %s: got %s", settings, way, got)
				}
			}
		})
	}
}

func TestStoredFactsStayCachedBesideUnwatchedOnes(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newShops(db)
	conn := open(t, build(t, db.Location, sales("partitions: {by: Date.Month, list: [{name: Feb 2025, storage: rolap}]}")), db.Location)
	for month, misses := range map[string]int64{"Jan 2025": 1, "Feb 2025": 3} {
		before := conn.Counters().Misses
		for range 3 {
			ask(t, conn, grandTotal+" WHERE Date.["+month+"]")
		}
		if got := conn.Counters().Misses - before; got != misses {
			t.Errorf("%s: %d misses, want %d", month, got, misses)
		}
	}
}

// rounds takes three fetches, one after the other, and gives 30 30 while all of them agree.
const rounds = `WITH MEMBER Measures.Both AS (Measures.Amt, Shop.A) + IIf((Measures.Amt, Shop.A) = 0.5, 0, (Measures.Amt, Date.[Feb 2025]))
	SELECT {Measures.Both, Measures.Amt} ON 0 FROM C`

func TestAStatementReadsOneSnapshot(t *testing.T) {
	for _, settings := range []string{"", ", by: Date.Month", `, versionQuery: "SELECT MAX(amt) FROM f"`} {
		forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
			newShops(db)
			conns := everyWay(t, build(t, db.Location, sales("partitions: {storage: rolap"+settings+"}")), db.Location)
			keepWriting(t, db, "UPDATE f SET amt = amt + CASE shop WHEN 'A' THEN -1 ELSE 1 END")
			var askers sync.WaitGroup
			for way, conn := range conns {
				for range 2 {
					askers.Go(func() {
						for range 4 {
							if got := ask(t, conn, rounds); got != "30 30" {
								t.Errorf("%s%s: got %s", way, settings, got)
							}
						}
					})
				}
			}
			askers.Wait()
		})
	}
}

func TestAStatementLetsGoOfItsDatabase(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite") // with no log, a reader keeps writers out
	newShops(db)
	for _, conn := range everyWay(t,
		build(t, db.Location, sales(`partitions: {storage: rolap, versionQuery: "SELECT COUNT(*) FROM f"}`)), db.Location) {
		expect(t, conn, rounds, "30 30")
		db.Exec("INSERT INTO f VALUES ('2025-01-01', 'A', 0)")
	}
}

func TestAVersionThatTheDatabaseHasLeftIsGone(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		newShops(db)
		path := build(t, db.Location, sales(`partitions: {storage: rolap, versionQuery: "SELECT COUNT(*) FROM f"}`))
		snapshot := olaptest.Pin(t, openFile(t, path, db.Location))
		db.Exec("INSERT INTO f VALUES ('2025-01-01', 'A', 500)")
		if _, err := snapshot.Read(t.Context(),
			olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{0}}}}); !errors.Is(err, olap.ErrVersionGone) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAStoppedReadWithNoFactsYetKeepsNoTransaction(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newShops(db)
	db.Exec("CREATE TABLE steps (n int)", "INSERT INTO steps VALUES (1)",
		"CREATE VIEW slow AS WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c, steps WHERE i < n) "+
			"SELECT f.* FROM f, (SELECT max(i) AS i FROM c) WHERE i > 0")
	path := build(t, db.Location, strings.Replace(sales("partitions: {storage: rolap}"), "from: f", "from: slow", 1))
	db.Exec("UPDATE steps SET n = 1e15")
	snapshot := olaptest.Pin(t, openFile(t, path, db.Location))
	sum := olap.Batch{Slices: []olap.Request{{Measures: []olap.MeasureID{0}}}}
	soon, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := snapshot.Read(soon, sum); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v", err)
	}
	db.Exec("UPDATE steps SET n = 1") // which a transaction would keep out
	if reply, err := snapshot.Read(t.Context(), sum); err != nil || reply.Slices[0].Values[0].Ints[0] != 30 {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestASavedCopyHasTheFactsWithNoPartitionYet(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	newShops(db)
	conn := open(t, build(t, db.Location, sales("partitions: {storage: rolap, by: Date.Month}")), db.Location)
	db.Exec("INSERT INTO f VALUES ('2025-03-03', 'A', 400)")
	saved := filepath.Join(t.TempDir(), "saved.cub")
	_, err := conn.Save(t.Context(), saved, provider.SaveOptions{})
	inputtest.Must(t, err)
	expect(t, connect(t, saved), eachMonth, "10 20 400")

	db.Exec("INSERT INTO f VALUES ('2026-03-03', 'A', 5000)")
	_, err = conn.Save(t.Context(), saved+"2", provider.SaveOptions{})
	inputtest.Expect(t, fmt.Sprint("error: ", err), newer)
}
