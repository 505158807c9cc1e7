package provider_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The seven rows of testdata/sales.csv have 28 units; lateSale adds 100.
const (
	units    = "SELECT FROM Sales WHERE Measures.Units"
	lateSale = "2025-12-31,Norway,Oslo,Tea,Ann,100,1.00\n"
)

// writeShop copies the examples' data, with more rows, into dir, and returns the definition's path.
func writeShop(t *testing.T, dir, more string) string {
	t.Helper()
	for name, extra := range map[string]string{"shop.yaml": "", "sales.csv": more} {
		if err := os.WriteFile(filepath.Join(dir, name), append(must(os.ReadFile("testdata/"+name)), extra...), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "shop.yaml")
}

func buildShop(t *testing.T, dir, more string) string {
	t.Helper()
	path := filepath.Join(dir, "shop.cub")
	must(localcube.Build(t.Context(), must(localcube.ReadDefinition(writeShop(t, dir, more))), path, localcube.BuildOptions{}))
	return path
}

func open(t *testing.T, connection string) *provider.Conn {
	t.Helper()
	conn, err := provider.Open(t.Context(), connection)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := conn.Close(); err != nil {
			t.Error(err)
		}
	})
	return conn
}

// expect runs a statement and compares its values, parted by blanks.
func expect(t *testing.T, conn *provider.Conn, mdx, want string, params ...provider.Param) *provider.Cellset {
	t.Helper()
	result, err := conn.Query(t.Context(), mdx, params...)
	if err != nil {
		t.Fatalf("%s: %v", mdx, err)
	}
	var values []string
	for _, cell := range result.Cells {
		values = append(values, cell.Value.String())
		if cell.Err != nil {
			values[len(values)-1] = cell.Formatted()
		}
	}
	if got := strings.Join(values, " "); got != want {
		t.Errorf("%s: got %q, want %q", mdx, got, want)
	}
	return result
}

func refuse(t *testing.T, conn *provider.Conn, mdx string, want error, params ...provider.Param) {
	t.Helper()
	if _, err := conn.Query(t.Context(), mdx, params...); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", mdx, err, want)
	}
}

// follow subscribes, and returns a function that waits for the next event.
func follow(t *testing.T, conn *provider.Conn) (next func(provider.EventKind) provider.Event) {
	events := make(chan provider.Event, 100)
	conn.Subscribe(func(event provider.Event) { events <- event })
	return func(want provider.EventKind) (event provider.Event) {
		t.Helper()
		select {
		case event = <-events:
			if event.Kind != want {
				t.Fatalf("got the event %v, want %v", event, want)
			}
		case <-time.After(time.Minute):
			t.Fatalf("no event %v", want)
		}
		return event
	}
}

func TestParameters(t *testing.T) {
	conn := open(t, "testdata/shop.yaml")
	const echo = "WITH MEMBER Measures.P AS @p SELECT Measures.P ON 0 FROM Sales"
	type year uint16
	for want, value := range map[string]any{
		"": (*int)(nil), "2024": year(2024), "-1.5": float32(-1.5), "true": true, "7": new(7), "1.25": olap.DecimalValue(125, 2),
		`"} ON 0 --`: `"} ON 0 --`, "2024-01-10": time.Date(2024, 1, 10, 0, 0, 0, 0, time.Local),
		"[Geo].[France]": &provider.Member{UniqueName: "[Geo].[France]"},
	} {
		expect(t, conn, echo, want, provider.Named("@P", value))
	}
	refuse(t, conn, echo, olap.ErrType, provider.Named("p", []int{1}))
	refuse(t, conn, echo, olap.ErrOverflow, provider.Named("p", uint64(math.MaxUint64)))
	refuse(t, conn, echo, olap.ErrBadRequest, provider.Named("p", 1), provider.Named("P", 2))
}

func TestCreatedMembersStayInTheirConnection(t *testing.T) {
	first := open(t, "testdata/shop.yaml")
	second := open(t, "testdata/shop.yaml")
	expect(t, first, "CREATE MEMBER Sales.Measures.Twice AS Measures.Units * 2", "")
	expect(t, first, "SELECT Measures.Twice ON 0 FROM Sales", "56")
	refuse(t, second, "SELECT Measures.Twice ON 0 FROM Sales", olap.ErrUnknownName)
	first.Close()
	refuse(t, first, units, olap.ErrClosed)
}

func TestClientCacheOffKeepsNothing(t *testing.T) {
	conn := open(t, "testdata/shop.yaml;Client Cache=Off")
	for range 2 {
		if stats := expect(t, conn, units, "28").Stats; stats.CacheHits != 0 {
			t.Errorf("stats %+v", stats)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	conn := open(t, "testdata/shop.yaml")
	var users sync.WaitGroup
	for user := range 8 {
		users.Go(func() {
			expect(t, conn, fmt.Sprintf("CREATE MEMBER Sales.Measures.M%d AS Measures.Units * %[1]d", user), "")
			for range 10 {
				expect(t, conn, fmt.Sprintf("SELECT Geo.Country.Members ON 0 FROM Sales WHERE Measures.M%d", user),
					fmt.Sprint(10*user, 18*user))
				must(conn.Cubes(t.Context()))
				conn.ClearCache()
			}
		})
	}
	users.Wait()
}

// stuck is a source that answers only when its context ends, or that panics.
type stuck struct{ entered chan struct{} }

func (s stuck) Close() error { return nil }

func (s stuck) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	close(s.entered)
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestCallsEnd(t *testing.T) {
	start := func(config provider.Config) (*provider.Conn, chan struct{}) {
		source := stuck{make(chan struct{})}
		conn := must(provider.OpenSource(t.Context(), source, config))
		t.Cleanup(func() { conn.Close() })
		return conn, source.entered
	}
	conn, _ := start(provider.Config{Timeout: time.Millisecond})
	if _, err := conn.Query(t.Context(), units); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "Timeout") {
		t.Errorf("got %v, want the Timeout", err)
	}
	conn, entered := start(provider.Config{})
	close(entered)
	if _, err := conn.Query(t.Context(), units); err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Errorf("a panic came back as %v", err) // the channel is closed twice
	}

	conn, entered = start(provider.Config{})
	go func() {
		<-entered
		conn.Close()
	}()
	refuse(t, conn, units, olap.ErrClosed)
}

func TestRegisteredFunctionFailsOnlyItsCell(t *testing.T) {
	conn := open(t, "testdata/shop.yaml")
	err := conn.Register(
		provider.Function{Name: "Pick", Params: []olap.Type{olap.Float}, Call: func(args []provider.Value) (provider.Value, error) {
			return olap.TextValue([]string{10: "ten"}[int(args[0].Float())]), nil
		}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, conn, "WITH MEMBER Measures.P AS Pick(Measures.Units) SELECT Geo.Country.Members ON 0 FROM Sales WHERE Measures.P",
		"ten #ERR")
}

func TestLimitsReachTheParserAndTheEvaluator(t *testing.T) {
	conn := open(t, "testdata/shop.yaml;Max Cells=3;Max Statement Size=60")
	expect(t, conn, "SELECT Geo.Country.Members ON 0 FROM Sales", "100.75 180")
	refuse(t, conn, "SELECT Geo.City.Members ON 0 FROM Sales", olap.ErrLimit)
	refuse(t, conn, units+strings.Repeat(" ", 60), olap.ErrLimit)
}

func TestBorrowedSourceWritesNoFiles(t *testing.T) {
	dir := t.TempDir()
	file := must(localcube.Open(buildShop(t, dir, ""), localcube.OpenOptions{}))
	defer file.Close()
	conn := must(provider.OpenSource(t.Context(), file, provider.Config{}))
	defer conn.Close()
	refuse(t, conn, "CREATE GLOBAL CUBE X STORAGE '"+filepath.Join(dir, "x.cub")+"' FROM Sales (MEASURE Sales.Units)", olap.ErrDenied)
	refuse(t, conn, createCube, olap.ErrDenied)
	refuse(t, conn, insertInto, olap.ErrDenied)
}
