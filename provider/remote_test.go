package provider_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	"github.com/pivotkit/pivotkit/provider/xmla"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// server serves a cube file by both protocols, and can go away and come back.
type server struct {
	file    *localcube.File
	address string
	handler atomic.Pointer[pivotsync.Handler] // nil while away
}

func serve(t *testing.T, path string) *server {
	s := &server{file: must(localcube.Open(path, localcube.OpenOptions{}))}
	endpoint := xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "Shop", Source: s.file})
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch handler := s.handler.Load(); {
		case handler == nil:
			panic(http.ErrAbortHandler)
		case r.URL.Path == "/xmla":
			endpoint.ServeHTTP(w, r)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	s.address = listener.Listener.Addr().String()
	s.start()
	t.Cleanup(func() {
		s.stop()
		listener.Close()
		s.file.Close()
	})
	return s
}

func (s *server) start() {
	s.handler.Store(pivotsync.NewHandler(pivotsync.HandlerOptions{
		Open: func(*http.Request, string, []string) (pivotsync.Access, error) {
			return pivotsync.Access{Source: s.file}, nil
		},
	}))
}

func (s *server) stop() {
	if handler := s.handler.Swap(nil); handler != nil {
		handler.Close()
	}
}

func TestPreheatedQueriesCostNoRoundTrip(t *testing.T) {
	conn := open(t, serve(t, buildShop(t, t.TempDir(), "")).address)
	const cities = "SELECT Geo.City.Members ON 0 FROM Sales WHERE Measures.Units"
	if err := conn.Preheat(t.Context(), cities); err != nil {
		t.Fatal(err)
	}
	for mdx, want := range map[string]string{cities: "7 3 11 7",
		"SELECT Geo.Norway.Oslo ON 0 FROM Sales WHERE Measures.Units": "11", units: "28"} {
		if stats := expect(t, conn, mdx, want).Stats; stats.RoundTrips != 0 {
			t.Errorf("%s: %+v", mdx, stats)
		}
	}
	if c := conn.Counters(); c.DirectHits == 0 || c.FilterHits == 0 || c.RollUpHits == 0 || c.Misses == 0 || c.Bytes == 0 {
		t.Errorf("counters %+v", c)
	}
	if stats := expect(t, conn, "SELECT FROM Sales WHERE Measures.Buyers", "4").Stats; stats.RoundTrips != 1 {
		t.Errorf("a miss: %+v", stats)
	}
}

func TestEventsAndAnswersWhileOffline(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, buildShop(t, dir, ""))
	conn := open(t, s.address+";Auto Synch Period=5")
	next := follow(t, conn)
	expect(t, conn, units, "28")

	s.stop()
	next(provider.Offline)
	if f := expect(t, conn, units, "28").Freshness; !f.Offline || f.AsOf.IsZero() {
		t.Errorf("freshness %+v", f)
	}
	refuse(t, conn, "SELECT FROM Sales WHERE Measures.Buyers", olap.ErrOffline)

	s.start()
	next(provider.Online)
	buildShop(t, dir, lateSale)
	next(provider.DataChanged)
	if f := expect(t, conn, units, "128").Freshness; f.Offline {
		t.Errorf("freshness %+v", f)
	}
}

func TestEveryWayGivesTheSameAnswers(t *testing.T) {
	path := buildShop(t, t.TempDir(), "")
	address := serve(t, path).address
	for _, connection := range []string{path, "ws://" + address + "/sync", "http://" + address + "/xmla"} {
		conn := open(t, connection)
		const byCountry = "SELECT Measures.Units ON 0, Geo.Country.Members ON 1 FROM Sales WHERE StrToMember(@year)"
		year := provider.Named("year", "[Date].[2024]")
		expect(t, conn, byCountry, "6 5", year)
		refuse(t, conn, "SELECT Geo.Sweden ON 0 FROM Sales", olap.ErrUnknownName)
		facts := must(conn.DrillThrough(t.Context(), byCountry, 0, 0, year)).Table
		found := must(conn.Members(t.Context(), provider.MemberQuery{Of: "[Geo]", Search: "oslo"}))
		cubes := must(conn.Query(t.Context(), "SELECT CUBE_NAME FROM $SYSTEM.MDSCHEMA_CUBES")).Table
		if len(facts.Rows) != 3 || len(found) != 1 || found[0].UniqueName != "[Geo].[Norway].[Oslo]" ||
			cubes.Rows[0][0].String() != "Sales" {
			t.Errorf("%s: facts %v, members %v, cubes %v", connection, facts, found, cubes)
		}
	}
}
