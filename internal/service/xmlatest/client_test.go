package xmlatest

import (
	"context"
	"database/sql"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	mounted "github.com/pivotkit/pivotkit/provider/xmla"
)

// shown writes out what a result shows.
func shown(result *olap.Cellset) (lines []string) {
	for _, axis := range append(result.Axes[:len(result.Axes):len(result.Axes)], result.Slicer) {
		for _, tuple := range axis.Tuples {
			for _, m := range tuple {
				own := *m
				own.Properties = nil
				for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
					if v := m.Properties[name]; !v.IsEmpty() {
						own.Caption += " " + name[:1] + v.String()
					}
				}
				lines = append(lines, fmt.Sprintf("%s %+v", axis.Name, own))
			}
		}
	}
	for _, cell := range result.Cells {
		lines = append(lines, fmt.Sprint(cell.Value.Type(), cell.Value, cell.Formatted(), cell.Err != nil))
	}
	if result.Table != nil {
		lines = append(lines, fmt.Sprint(result.Table.Rows))
	}
	return lines
}

func TestClientSeesWhatTheFileShows(t *testing.T) { inBothForms(t, clientSeesWhatTheFileShows) }

func clientSeesWhatTheFileShows(t *testing.T, wrap func(http.Handler) http.Handler) {
	path := buildShop(t)
	file, err := localcube.Open(path, localcube.OpenOptions{})
	check(t, err)
	defer file.Close()
	url := listen(t, wrap(mounted.NewHandler(mounted.Options{}, mounted.Database{Name: "Shop", Source: file})))
	local := open(t, path)
	remote := open(t, url)
	for _, mdx := range []string{
		"SELECT Measures.AllMembers ON 0, Geo.Geo.Members DIMENSION PROPERTIES Geo.Geo.City.[Floor Area] ON 1 FROM Sales",
		"SELECT Staff.Members ON 0, Zone.Members ON 1, Product.Children ON 2 FROM Sales WHERE {Date.[Q1 2024], Date.[Q3 2024]}",
		`WITH MEMBER Measures.Bad AS Error("no") MEMBER Measures.Far AS -1/0 MEMBER Measures.Blank AS " " ` +
			`SELECT {Measures.Bad, Measures.Far, Measures.Blank} ON 0 FROM Sales`,
		"SELECT {} ON 0 FROM Sales",
		`WITH MEMBER Measures.[<b a="1">&amp;] AS "</Value>]]> é & <!--", FORMAT_STRING = "\<@\&" ` +
			`SELECT Measures.[<b a="1">&amp;] ON 0 FROM Sales`,
		"CREATE MEMBER Sales.Measures.Twice AS Measures.Units * 2",
		"SELECT Measures.Twice ON 0 FROM Sales;",
		"DRILLTHROUGH MAXROWS 5 SELECT Measures.Amount ON 0 FROM Sales",
		"SELECT MEASURE_NAME, EXPRESSION FROM $SYSTEM.MDSCHEMA_MEASURES WHERE MEASURE_AGGREGATOR = 127 ORDER BY MEASURE_NAME DESC",
	} {
		want, err := local.Query(t.Context(), mdx)
		check(t, err)
		got, err := remote.Query(t.Context(), mdx)
		check(t, err)
		if !reflect.DeepEqual(shown(got), shown(want)) {
			t.Errorf("%s\n got %q\nwant %q", mdx, shown(got), shown(want))
		}
	}

	want, err := local.Cube(t.Context(), "Sales")
	check(t, err)
	want.KPIs = want.KPIs[:1] // XMLA does not list a hidden one
	got, err := remote.Cube(t.Context(), "Sales")
	check(t, err)
	// an empty caption stands for the name
	spelledOut := strings.NewReplacer("Caption:Floor Area", "Caption:", "Caption:Best Items", "Caption:", "Caption:Growth ", "Caption: ")
	if got, want := spelledOut.Replace(fmt.Sprintf("%+v", *got)), spelledOut.Replace(fmt.Sprintf("%+v", *want)); got != want {
		t.Errorf("the cube:\n got %s\nwant %s", got, want)
	}

	_, wantErr := local.Query(t.Context(), "SELECT\n Product.Fod ON 0 FROM Sales")
	_, gotErr := remote.Query(t.Context(), "SELECT\n Product.Fod ON 0 FROM Sales")
	a, _ := errors.AsType[*olap.Error](gotErr)
	if b, _ := errors.AsType[*olap.Error](wantErr); a == nil || *a != *b {
		t.Errorf("the mistake is %#v, want %#v", a, b)
	}

	db, err := sql.Open("pivot", url)
	check(t, err)
	defer db.Close()
	var family string
	var total int
	check(t, db.QueryRow("SELECT Measures.Units ON 0, StrToMember(@m) ON 1 FROM Sales",
		sql.Named("m", "[Product].[Food]")).Scan(&family, &total))
	if family != "Food" || total != units("Food") {
		t.Errorf("through database/sql: %s %d", family, total)
	}
}

func TestResultsAreCachedByVersion(t *testing.T) {
	path := buildShop(t)
	var executed atomic.Int64
	url := listen(t, handlerFor(t, path, xmlaserver.Options{Observe: func(_ *http.Request, e xmlaserver.Event) {
		if e.Method == "Execute" {
			executed.Add(1)
		}
	}}))
	conn, err := provider.OpenConfig(t.Context(), provider.Config{DataSource: url, SyncPeriod: provider.NoSync})
	check(t, err)
	defer conn.Close()
	const rent = "SELECT FROM Sales WHERE Measures.Rent"
	if first, second := scalar(t, conn, rent), scalar(t, conn, rent); first != "1700" || second != first || executed.Load() != 1 {
		t.Errorf("%s and %s, in %d requests", first, second, executed.Load())
	}
	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), "rent.csv"), []byte("store,rent\n1,7\n"), 0o600))
	_, err = localcube.Refresh(t.Context(), path, localcube.ProcessOptions{})
	check(t, err)
	if got := scalar(t, conn, rent); got != "7" {
		t.Errorf("after a refresh: %s", got)
	}
}

func TestExpiredSessionIsRestored(t *testing.T) {
	handler := handlerFor(t, buildShop(t), xmlaserver.Options{})
	conn := open(t, listen(t, handler))
	_, err := conn.Query(t.Context(), "CREATE MEMBER Sales.Measures.Seven AS 7")
	check(t, err)
	check(t, handler.Close())
	if got := scalar(t, conn, "SELECT FROM Sales WHERE Measures.Seven"); got != "7" {
		t.Errorf("after the server forgot the session: %s", got)
	}
}

func TestTLSCredentialsCookiesAndGzip(t *testing.T) {
	handler := handlerFor(t, buildShop(t), xmlaserver.Options{})
	var cookies, zipped atomic.Int64
	listener := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "ann:pw" && r.Header.Get("Authorization") != "Bearer tok" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		cookies.Add(int64(len(r.CookiesNamed("node"))))
		http.SetCookie(w, &http.Cookie{Name: "node", Value: "1"})
		handler.ServeHTTP(w, r)
		if w.Header().Get("Content-Encoding") == "gzip" {
			zipped.Add(1)
		}
	}))
	listener.Config.ErrorLog = log.New(io.Discard, "", 0)
	listener.StartTLS()
	defer listener.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: listener.Certificate().Raw}), 0o600))

	trusted := "Data Source=" + listener.URL + ";TLS CA File=" + authority
	for connection, want := range map[string]string{
		trusted + ";User ID=ann;Password=pw": "",
		trusted + ";Bearer Token=tok":        "",
		trusted + ";User ID=ann;Password=no": "check User ID and Password",
		listener.URL:                         "is not trusted",
	} {
		conn, err := provider.Open(context.Background(), connection)
		if err == nil {
			_, err = conn.Query(t.Context(), totalUnits)
			check(t, conn.Close())
		}
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", connection, err, want)
		}
	}
	if cookies.Load() == 0 || zipped.Load() == 0 {
		t.Errorf("%d requests had the cookie, and %d replies were compressed", cookies.Load(), zipped.Load())
	}
}
