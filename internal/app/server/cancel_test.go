//go:build unix

package server_test

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider/xmla"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

var largeCubes = flag.String("cubes", "", "a folder that keeps BenchmarkCancel's cubes from one run to the next")

const largeTables = `
CREATE TABLE IF NOT EXISTS buyer AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i+1 FROM n WHERE i < 1999999)
	SELECT i AS id, i * 7919 % 1009 AS town, i * 104729 % 100003 AS club FROM n;
CREATE TABLE IF NOT EXISTS sales AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i+1 FROM n WHERE i < 6999999)
	SELECT i * 1299709 % 2000000 AS id, i * 31 % 19997 AS item, i % 12 + 1 AS units, CAST(i % 977 / 7.0 AS REAL) AS weight FROM n`

const largeShop = `name: Large
source: large.db
cubes:
  - name: Sales
    from: sales
    partitions: {storage: %s}
    dimensions:
      - name: Buyer
        from: buyer
        key: id
        hierarchies:
          - {name: Towns, levels: [{name: Town, column: town}, {name: Buyer, column: id}]}
          - {name: Clubs, levels: [{name: Club, column: club}]}
      - {name: Item, levels: [{name: Item, column: item}]}
    measures:
      - {name: Units, sum: units}
      - {name: Weight, avg: weight}
      - {name: Least, min: units}
      - {name: Buyers, distinctCount: id}
roles:
  - name: Most
    cubes:
      - cube: Sales
        dimensions: [{dimension: Buyer, hierarchy: Towns, fullTotals: true, members: [{deny: "[Buyer].[Towns].[5]"}]}]
`

// largeCube returns the path of a cube of 7 million facts and 2 million buyers.
func largeCube(b *testing.B, dir, storage string) string {
	f := &folder{t: b, dir: dir, cube: filepath.Join(dir, storage+".cub")}
	if _, err := os.Stat(f.cube); err == nil {
		return f.cube
	}
	db, err := sql.Open("sqlite3", filepath.Join(dir, "large.db"))
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(largeTables); err != nil {
		b.Fatal(err)
	}
	f.write("shop.yaml", fmt.Sprintf(largeShop, storage))
	f.build()
	return f.cube
}

func openLarge(b *testing.B, path string) *localcube.File {
	file, err := localcube.Open(path, localcube.OpenOptions{AllowSources: true})
	if err != nil {
		b.Fatal(err)
	}
	return file
}

func readOnce(ctx context.Context, source olap.Source, r olap.Request) error {
	snapshot, err := source.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	_, err = snapshot.Read(ctx, olap.Batch{Slices: []olap.Request{r}})
	return err
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for another first argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// reportDelay cancels some work at points along its run, and reports the longest
// wait: by the clock, and as the processor time of all threads.
func reportDelay(b *testing.B, work func(context.Context) error) {
	const points = 20
	start := time.Now()
	if err := work(b.Context()); err != nil {
		b.Fatal(err)
	}
	whole := time.Since(start)
	wait := time.Duration(0)
	spent := time.Duration(0)
	for b.Loop() {
		for point := range int64(points) {
			runtime.GC()
			ctx, cancel := context.WithCancel(b.Context())
			limit := time.Duration(int64(whole) * point / points)
			before := make(chan time.Duration, 1)
			start = time.Now()
			timer := time.AfterFunc(limit, func() {
				before <- processorTime()
				cancel()
			})
			_ = work(ctx) // it was cancelled, or it was quicker this time
			cancel()
			if !timer.Stop() {
				wait = max(wait, time.Since(start)-limit)
				spent = max(spent, processorTime()-<-before)
			}
		}
	}
	b.ReportMetric(whole.Seconds()*1000, "ms-whole")
	b.ReportMetric(wait.Seconds()*1000, "ms-to-stop")
	b.ReportMetric(spent.Seconds()*1000, "cpu-ms-to-stop")
	b.ReportMetric(0, "ns/op")
}

// canned answers every read with one reply, so that only the layers above it take time.
type canned struct {
	kept  olap.Snapshot
	reply olap.Reply
}

func (c canned) Close() error { return nil }
func (c canned) Snapshot(context.Context) (olap.Snapshot, error) {
	return cannedSnapshot{c.kept, c.reply}, nil
}

type cannedSnapshot struct {
	olap.Snapshot
	reply olap.Reply
}

func (cannedSnapshot) Close() error                                           { return nil }
func (c cannedSnapshot) Read(context.Context, olap.Batch) (olap.Reply, error) { return c.reply, nil }

type discardingResponse struct{ *httptest.ResponseRecorder }

func (discardingResponse) Write(p []byte) (int, error) { return len(p), nil }

// BenchmarkCancel measures how soon each layer below the evaluator stops.
func BenchmarkCancel(b *testing.B) {
	dir := *largeCubes
	if dir == "" {
		dir = b.TempDir()
	}
	stored := largeCube(b, dir, "molap")
	live := largeCube(b, dir, "rolap")
	file := openLarge(b, stored)
	defer file.Close()
	const town, buyer, club, item = 0, 1, 2, 3
	by := func(grain ...olap.LevelID) olap.Request {
		return olap.Request{Measures: []olap.MeasureID{0, 1, 2}, Grain: grain}
	}
	finest := by(buyer, item)
	distinct := by(club, item)
	few := by(town)
	distinct.Measures = []olap.MeasureID{3}
	few.Filter = olap.AnyOf(olap.Product{{Level: town, Members: olap.Set{{Hi: 300}}}})
	reading := func(name string, source olap.Source, r olap.Request) {
		b.Run(name, func(b *testing.B) {
			reportDelay(b, func(ctx context.Context) error { return readOnce(ctx, source, r) })
		})
	}
	opening := func(name, path string, r olap.Request, in ...string) {
		b.Run(name, func(b *testing.B) {
			reportDelay(b, func(ctx context.Context) error {
				fresh := roles.Restrict(openLarge(b, path), in)
				defer fresh.Close()
				return readOnce(ctx, fresh, r)
			})
		})
	}
	reading("scan", file, finest)
	reading("scan/dense", file, by(buyer, club))
	reading("scan/distinct", file, distinct)
	opening("level", stored, by(town))
	opening("role/opening", stored, olap.Request{}, "Most")
	reading("role", roles.Restrict(file, []string{"Most"}), finest)
	opening("push-down", live, few)
	chosen := by(town)
	tuples := make([]olap.Product, 300_000)
	for i := range tuples {
		tuples[i] = olap.Product{
			{Level: buyer, Members: olap.SetOf(uint32(3 * i))},
			{Level: club, Members: olap.SetOf(uint32(i % 99_991))},
			{Level: item, Members: olap.SetOf(uint32(i % 19_993))},
		}
	}
	chosen.Filter = olap.AnyOf(tuples...)
	reading("multi-select", cache.New(roles.Restrict(file, []string{"Most"}), cache.Options{Transient: true}), chosen)

	snapshot := olaptest.Pin(b, file)
	ready := canned{snapshot, olaptest.Read(b, snapshot, olap.Batch{Slices: []olap.Request{finest}})}
	b.Run("roll-up", func(b *testing.B) {
		reportDelay(b, func(ctx context.Context) error {
			cached := cache.New(ready, cache.Options{MaxBytes: cache.Unlimited})
			if err := readOnce(ctx, cached, finest); err != nil {
				return err
			}
			return readOnce(ctx, cached, by(town, item))
		})
	})
	b.Run("wire", func(b *testing.B) {
		handler := pivotsync.NewHandler(pivotsync.HandlerOptions{Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
			return pivotsync.Access{Source: ready}, nil
		}})
		defer handler.Close()
		reportDelay(b, func(ctx context.Context) error {
			var serving sync.WaitGroup
			defer serving.Wait()
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				serving.Add(1)
				defer serving.Done()
				handler.ServeHTTP(w, r)
			}))
			defer front.Close()
			client, err := pivotsync.Dial(ctx, "ws"+strings.TrimPrefix(front.URL, "http"), pivotsync.Options{})
			if err != nil {
				return err
			}
			defer client.Close()
			return readOnce(ctx, client, finest)
		})
	})
	b.Run("xmla", func(b *testing.B) {
		handler := xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "Large", Source: cache.New(file, cache.Options{})})
		query := statement(
			"SELECT Measures.Units ON 0, Head(Buyer.Towns.Buyer.Members, 1000000) DIMENSION PROPERTIES MEMBER_KEY ON 1 FROM Sales")
		reportDelay(b, func(ctx context.Context) error {
			handler.ServeHTTP(discardingResponse{httptest.NewRecorder()},
				httptest.NewRequestWithContext(ctx, http.MethodPost, "/xmla", strings.NewReader(query)))
			return nil
		})
	})
}
