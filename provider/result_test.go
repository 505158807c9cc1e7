package provider_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	"github.com/pivotkit/pivotkit/provider/xmla"
)

func everyWayTo(t *testing.T, path string) []string {
	address := serve(t, path).address
	return []string{path, "ws://" + address + "/sync", "http://" + address + "/xmla"}
}

func TestSQLGivesAllFactsOrAnError(t *testing.T) {
	const more = 10_500
	for _, connection := range everyWayTo(t, buildShop(t, t.TempDir(), strings.Repeat(lateSale, more))) {
		count := func(connection, mdx string) (n int, err error) {
			db := sql.OpenDB(provider.NewConnector(open(t, connection)))
			defer db.Close()
			rows, err := db.QueryContext(t.Context(), mdx)
			if err != nil {
				return 0, err
			}
			defer rows.Close()
			for rows.Next() {
				n++
			}
			return n, rows.Err()
		}
		const all = "DRILLTHROUGH SELECT FROM Sales RETURN Measures.Units"
		if n := must(count(connection, all)); n != 7+more {
			t.Errorf("%s: %d rows", connection, n)
		}
		if n := must(count(connection, "DRILLTHROUGH MAXROWS 3 SELECT FROM Sales")); n != 3 {
			t.Errorf("%s: %d rows under MAXROWS", connection, n)
		}
		if n, err := count(connection+";Max Cells=10200", all); !errors.Is(err, olap.ErrLimit) {
			t.Errorf("%s: %d rows and %v past the limit", connection, n, err)
		}
		if facts := must(open(t, connection).DrillThrough(t.Context(), units, 0, 0)); len(facts.Table.Rows) != 10_000 ||
			len(facts.Warnings) != 1 {
			t.Errorf("%s: %d rows with the warnings %q", connection, len(facts.Table.Rows), facts.Warnings)
		}
	}
}

func TestSQLColumnsDoNotDependOnRows(t *testing.T) {
	for _, connection := range everyWayTo(t, buildShop(t, t.TempDir(), "")) {
		db := sql.OpenDB(provider.NewConnector(open(t, connection)))
		defer db.Close()
		for _, set := range []string{
			"Filter(Geo.City.Members, Units > @least)",
			"Filter(Geo.Members, Units > @least) * Product.Children",
			"Order(Filter({Geo.France, Geo.Norway} * Date.[2024].Children, Units > @least), Units)",
			"NON EMPTY Descendants(Date.[2024], Date.Month)",
			"NON EMPTY {Geo.[All]} * {Product.Tea}",
			"Large",
			"Hierarchize(DrilldownLevel({Geo.[All]})) HAVING Units > @least",
			"NON EMPTY Geo.City.Members DIMENSION PROPERTIES MEMBER_UNIQUE_NAME",
		} {
			columns := func(least int) (names []string, hasRows bool) {
				rows := must(db.QueryContext(t.Context(),
					`WITH MEMBER Many AS IIf(Units > @least, Units, NULL) SET Large AS Filter(Geo.City.Members, Many > 0)
					SELECT Many ON 0, `+set+" ON 1 FROM Sales", sql.Named("least", least)))
				defer rows.Close()
				names = must(rows.Columns())
				hasRows = rows.Next()
				if err := rows.Err(); err != nil {
					t.Fatal(err)
				}
				return names, hasRows
			}
			want, some := columns(0)
			if got, others := columns(1000); !some || others || !slices.Equal(got, want) {
				t.Errorf("%s: %s has %q with no rows, and %q with some", connection, set, got, want)
			}
		}
	}
}

func TestResultsMarshalAsTheCommandWritesThem(t *testing.T) {
	conn := open(t, buildShop(t, t.TempDir(), ""))
	result := must(conn.Query(t.Context(), "SELECT Amount ON 0 FROM Sales"))
	facts := must(conn.Query(t.Context(), "DRILLTHROUGH MAXROWS 1 SELECT FROM Sales WHERE Geo.Norway.[Tromsø] RETURN Amount"))
	const (
		cell = `{"value":280.75,"formatted":"280.75"}`
		axis = `{"name":"COLUMNS","hierarchies":["[Measures]"],` +
			`"tuples":[[{"uniqueName":"[Measures].[Amount]","name":"Amount","level":"[Measures].[MeasuresLevel]","depth":0}]]}`
	)
	stats := regexp.MustCompile(`,"stats":.*"offline":false`)
	for want, part := range map[string]any{
		`{"axes":[` + axis + `],"slicer":{"name":"SLICER","hierarchies":[],"tuples":[[]]},"cells":[` + cell + `]}`: result,
		`{"Cells":[` + cell + `],"Axis":` + axis + `}`: struct {
			Cells []olap.Cell
			Axis  olap.Axis
		}{result.Cells, result.Axes[0]},
		`{"columns":[{"name":"Amount","type":"decimal"}],"rows":[[70]],"filters":["Tromsø"]}`: *facts,
		`{"columns":[{"name":"Amount","type":"decimal"}],"rows":[[70]]}`:                      facts.Table,
		`[null,"a",92233720368547758.07]`: []provider.Value{
			{}, olap.TextValue("a"), olap.DecimalValue(1<<63-1, 2),
		},
	} {
		if got := stats.ReplaceAllString(string(must(json.Marshal(part))), ""); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAResultNamesItsSubselectsAndSubcubes(t *testing.T) {
	for _, connection := range everyWayTo(t, buildShop(t, t.TempDir(), "")) {
		conn := open(t, connection)
		expect(t, conn, "CREATE SUBCUBE Sales AS SELECT Product.Coffee ON 0 FROM Sales", "")
		result := expect(t, conn, `SELECT Units ON 0 FROM (SELECT {Date.[Jan 2024], Date.[Feb 2024]} * Geo.France ON 0, Measures.Units ON 1
			FROM (SELECT Geo.[All] ON 0 FROM Sales))`, "2")
		if want := []string{"Coffee", "Jan 2024, Feb 2024", "France"}; !slices.Equal(result.Filters, want) {
			t.Errorf("%s: got %q, want %q", connection, result.Filters, want)
		}
	}
}

func TestXMLAKeepsNoResultThatReadTheClock(t *testing.T) {
	path := buildTowns(t, t.TempDir(), "CREATE MEMBER CURRENTCUBE.Measures.Clock AS Year(Now());")
	conn := open(t, everyWayTo(t, path)[2])
	for mdx, hits := range map[string]int{amount: 1, "SELECT Clock ON 0 FROM Sales": 0} {
		must(conn.Query(t.Context(), mdx))
		if again := must(conn.Query(t.Context(), mdx)); again.Stats.CacheHits != hits || again.Volatile != (hits == 0) {
			t.Errorf("%s: %+v, volatile %v", mdx, again.Stats, again.Volatile)
		}
	}
}

func TestOpenSourceHonoursRolesAndIsolation(t *testing.T) {
	dir := t.TempDir()
	file := must(localcube.Open(buildTowns(t, dir, ""), localcube.OpenOptions{}))
	defer file.Close()
	connect := func(config provider.Config) *provider.Conn {
		conn := must(provider.OpenSource(t.Context(), file, config))
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	restricted := connect(provider.Config{Roles: []string{"USA"}})
	isolated := connect(provider.Config{Isolated: true})
	expect(t, restricted, amount, "24")
	restricted.Close()
	buildTowns(t, dir, "([Amount]) = 0;")
	expect(t, isolated, amount, "31")
	expect(t, connect(provider.Config{}), amount, "0")
	if _, err := provider.OpenSource(t.Context(), file, provider.Config{Roles: []string{"Nobody"}}); !errors.Is(err, olap.ErrDenied) {
		t.Errorf("an unknown role: %v", err)
	}
}

func TestSettingsThatCannotBeHonouredAreRefused(t *testing.T) {
	s := serve(t, buildShop(t, t.TempDir(), ""))
	if _, err := provider.Open(t.Context(), s.address+";Bearer Token=abc"); !errors.Is(err, olap.ErrUnsupported) {
		t.Errorf("a token over ws: %v", err)
	}
	for property, refused := range map[string]bool{
		"<EffectiveUserName>ann</EffectiveUserName>": true, "<VisualMode>1</VisualMode>": true,
		"<VisualMode>0</VisualMode>": false, "<EffectiveUserName/>": false,
	} {
		body := fmt.Sprintf(
			`<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Execute xmlns="urn:schemas-microsoft-com:xml-analysis">
			<Command><Statement>%s</Statement></Command>
				<Properties><PropertyList>%s</PropertyList></Properties></Execute></Body></Envelope>`,
			units, property)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/xmla", strings.NewReader(body))
		request.Header.Set("Content-Type", "text/xml")
		reply := httptest.NewRecorder()
		xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "Shop", Source: s.file}).ServeHTTP(reply, request)
		if text := reply.Body.String(); strings.Contains(text, "is not supported") != refused || strings.Contains(text, ">28<") == refused {
			t.Errorf("%s: %s", property, text)
		}
	}
}
