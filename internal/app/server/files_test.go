package server_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func serveFile(t testing.TB, o server.Options, path string, more ...server.Database) *running {
	t.Helper()
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return start(t, o, append([]server.Database{{Path: path, Source: file}}, more...)...)
}

func connect(t testing.TB, connection string) *provider.Conn {
	t.Helper()
	conn, err := provider.Open(t.Context(), connection)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func ask(t testing.TB, conn *provider.Conn, mdx string) *provider.Cellset {
	t.Helper()
	result, err := conn.Query(t.Context(), mdx)
	if err != nil {
		t.Fatalf("%s: %v", mdx, err)
	}
	return result
}

// cells writes the members of a result's last axis, and then its values.
func cells(result *provider.Cellset) string {
	var words []string
	for _, axis := range result.Axes[max(len(result.Axes)-1, 0):] {
		for _, tuple := range axis.Tuples {
			words = append(words, tuple[0].Name)
		}
	}
	for _, cell := range result.Cells {
		words = append(words, cell.Formatted())
	}
	return strings.Join(words, " ")
}

// folder holds a cube's files while a test changes them.
type folder struct {
	t         testing.TB
	dir, cube string
}

func newFolder(t testing.TB, definition string) *folder {
	f := &folder{t: t, dir: t.TempDir()}
	f.cube = filepath.Join(f.dir, "shop.cub")
	f.write("shop.yaml", definition)
	return f
}

func (f *folder) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) build() {
	f.t.Helper()
	definition, err := localcube.ReadDefinition(filepath.Join(f.dir, "shop.yaml"))
	if err == nil {
		_, err = localcube.Build(f.t.Context(), definition, f.cube, localcube.BuildOptions{})
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) refresh() {
	f.t.Helper()
	if _, err := localcube.Refresh(f.t.Context(), f.cube, localcube.ProcessOptions{}); err != nil {
		f.t.Fatal(err)
	}
}

const shop = `name: Shop
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: date}
      - name: Geo
        levels: [{name: Country, column: country}, {name: City, column: city}]
    measures:
      - {name: Units, sum: units}
    partitions: {by: Date.Year}
`

// load writes facts in which the later year has n units in each city.
func (f *folder) load(n int) {
	f.write("sales.csv", fmt.Sprintf(`date,country,city,units
2024-03-01,France,Paris,1
2024-04-01,Norway,Oslo,2
2025-03-01,France,Paris,%[1]d
2025-04-01,Norway,Oslo,%[1]d
`, n))
}

func serveShop(t *testing.T) (*folder, *running) {
	f := newFolder(t, shop)
	f.load(10)
	f.build()
	return f, serveFile(t, server.Options{Queue: 100}, f.cube)
}

func byCountry(year int) string {
	return fmt.Sprintf("SELECT Geo.Country.Members ON 0 FROM Sales WHERE [Date].[%d]", year)
}

func TestALoadSparesTheOtherPartitionsSlices(t *testing.T) {
	f, r := serveShop(t)
	conn := connect(t, r.address)
	isolated := connect(t, "Default Isolation Mode=True;Data Source="+r.address)
	ask(t, conn, byCountry(2024))
	ask(t, conn, byCountry(2025))
	var changed atomic.Bool
	defer conn.Subscribe(func(provider.Event) { changed.Store(true) })()
	f.load(200)
	f.refresh()
	olaptest.Eventually(t, "the client hears of the change", changed.Load)
	if spared := ask(t, conn, byCountry(2024)); cells(spared) != "France Norway 1 2" || spared.Stats.RoundTrips != 0 {
		t.Errorf("2024 is %s, after %d round trips", cells(spared), spared.Stats.RoundTrips)
	}
	if got := cells(ask(t, conn, byCountry(2025))); got != "France Norway 200 200" {
		t.Errorf("2025 is %s", got)
	}
	held := cells(ask(t, isolated, byCountry(2025)))
	ask(t, isolated, "REFRESH CUBE Sales")
	if moved := cells(ask(t, isolated, byCountry(2025))); held != "France Norway 10 10" || moved != "France Norway 200 200" {
		t.Errorf("an isolated connection sees %s, and then %s", held, moved)
	}
}

func TestAReplacedFileBringsItsFormulas(t *testing.T) {
	f, r := serveShop(t)
	conn := connect(t, "Auto Synch Period=0;Data Source="+r.address)
	for factor := range 2 {
		f.write("shop.yaml", shop+fmt.Sprintf("    calculated: [{name: More, mdx: \"Measures.Units * %d\"}]\n", factor+2))
		f.build()
		if got, want := cells(ask(t, conn, "SELECT Measures.More ON 0 FROM Sales")), fmt.Sprint("More ", 23*(factor+2)); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}

// The statement needs a second fetch, which depends on the first. Mixed versions would make the two cities differ.
func TestStatementsReadOneVersionWhileFilesChangeAndLinksBreak(t *testing.T) {
	const mdx = `WITH MEMBER Measures.Later AS IIf(([Date].[2025], Geo.France, Measures.Units) > 0,
		([Date].[2025].[Q2 2025], Geo.Norway.Oslo, Measures.Units), 0)
		MEMBER Measures.First AS ([Date].[2025], Geo.France, Measures.Units)
		SELECT {Measures.First, Measures.Later} ON 0 FROM Sales`
	f, r := serveShop(t)
	link := olaptest.NewLink(t, r.address, time.Millisecond)
	var values sync.Map // by version
	var newest atomic.Int64
	var work sync.WaitGroup
	var done atomic.Bool
	defer work.Wait()
	defer done.Store(true)
	for _, setting := range []string{"", "Client Cache=Off", "Auto Synch Period=0",
		"Auto Synch Period=0;Client Cache=Off", "Execution Location=Server"} {
		conn := connect(t, "Data Source="+link.URL()+";"+setting)
		for range 2 {
			work.Go(func() {
				for ; !done.Load(); time.Sleep(2 * time.Millisecond) {
					result, err := conn.Query(t.Context(), mdx)
					if errors.Is(err, olap.ErrOffline) {
						continue
					} else if err != nil {
						t.Errorf("%s: %v", setting, err)
						return
					}
					n := result.Cells[0].Value.Float()
					if before, _ := values.LoadOrStore(result.Version, n); before != n || result.Cells[1].Value.Float() != n {
						t.Errorf("%s: %s, where this version gave %v", setting, cells(result), before)
					}
					newest.Store(int64(n))
				}
			})
		}
	}
	for n := 11; n < 19; n++ {
		f.load(n)
		if n%2 == 0 {
			f.build()
			link.Cut()
		} else {
			f.refresh()
		}
		olaptest.Eventually(t, "a client sees the load", func() bool { return newest.Load() == int64(n) || t.Failed() })
	}
}
