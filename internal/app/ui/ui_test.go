package ui

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/provider"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// buildShop builds the seven sales of package provider's examples, and more, as shop.cub in dir.
func buildShop(t *testing.T, dir, more string) string {
	t.Helper()
	for name, extra := range map[string]string{"shop.yaml": "", "sales.csv": more} {
		content := append(must(os.ReadFile("../../../provider/testdata/"+name)), extra...)
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "shop.cub")
	must(localcube.Build(t.Context(), must(localcube.ReadDefinition(filepath.Join(dir, "shop.yaml"))), path, localcube.BuildOptions{}))
	return path
}

func serve(t *testing.T, connection string) *Server {
	t.Helper()
	conn := must(provider.Open(t.Context(), connection))
	server := must(Listen(conn, 0))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
		conn.Close()
	})
	return server
}

// lines writes a window's rows as "heading heading: cell cell", parted by " | ".
func lines(w *window) string {
	var rows []string
	for r, tuple := range w.Rows.Tuples {
		var heads, cells []string
		for _, m := range tuple {
			heads = append(heads, m.Text)
		}
		for _, c := range w.Cells[r] {
			cells = append(cells, c.Text)
		}
		rows = append(rows, strings.Join(heads, " ")+": "+strings.Join(cells, " "))
	}
	return strings.Join(rows, " | ")
}

func TestViews(t *testing.T) {
	server := serve(t, buildShop(t, t.TempDir(), ""))
	short := strings.NewReplacer(
		"COUNTRY", `"hierarchy":"[Geo]","level":"[Geo].[Country]"`, "CITY", `"hierarchy":"[Geo]","level":"[Geo].[City]"`,
		"ITEM", `"hierarchy":"[Product]","level":"[Product].[Item]"`, "UNITS", `["[Measures].[Units]"]`,
		"OSLO", `{"id":"[Geo].[Norway].[Oslo]"}`, "LYON", `{"id":"[Geo].[France].[Lyon]"}`, "FRANCE", `{"id":"[Geo].[France]"}`)
	for settings, want := range map[string]string{
		`"rows":[{COUNTRY}]`: "France: 10 | Norway: 18 | All: 28",
		`"rows":[{COUNTRY,"expanded":["[Geo].[France]"]}]`: "France: 10 | Lyon: 7 | Paris: " +
			"3 | Norway: 18 | All: 28",
		`"rows":[{COUNTRY,"expanded":["[Geo].[France]"],"sort":"ascending","by":UNITS}]`: "France: 10 | Paris: " +
			"3 | Lyon: 7 | Norway: 18 | All: 28",
		`"rows":[{CITY,"sort":"descending"}]`: "Tromsø: 7 | Paris: " +
			"3 | Oslo: 11 | Lyon: 7 | All: 28",
		`"rows":[{CITY,"sort":"ascending","by":UNITS,"top":1}]`: "Paris: 3 | All: 28",
		`"rows":[{ITEM},{CITY,"sort":"descending","by":UNITS,"top":1}]`: "Coffee Oslo: 11 | Coffee All: " +
			"16 | Tea Tromsø: 7 | Tea All: 12 | All All: 28",
		`"rows":[{COUNTRY}],"columns":[{ITEM}]`:                                        "France: 5 5 10 | Norway: 11 7 18 | All: 16 12 28",
		`"columns":[{ITEM}],"valuesOnRows":true`:                                       "Units: 16 12 28",
		`"rows":[{COUNTRY}],"filters":[{COUNTRY,"members":[OSLO,LYON]}]`:               "France: 7 | Norway: 11 | All: 18",
		`"rows":[{ITEM}],"filters":[{COUNTRY,"members":[FRANCE,LYON]}]`:                "Coffee: 5 | Tea: 5 | All: 10",
		`"rows":[{ITEM}],"filters":[{COUNTRY,"members":[OSLO],"exclude":true}]`:        "Coffee: 5 | Tea: 12 | All: 17",
		`"rows":[{CITY}],"filters":[{COUNTRY,"members":[FRANCE,LYON],"exclude":true}]`: "Oslo: 11 | Tromsø: 7 | All: 18",
		`"rows":[{ITEM}],"filters":[{COUNTRY,"members":[OSLO]}],"empty":true`:          "Coffee: 11 | Tea:  | All: 11",
		`"mdx":"SELECT Measures.Buyers ON 0, Geo.Country.Members ON 1 FROM Sales"`:     "France: 3 | Norway: 2",
	} {
		var v view
		if err := json.Unmarshal([]byte(short.Replace(`{"values":UNITS,"totals":true,`+settings+`}`)), &v); err != nil {
			t.Fatal(err)
		}
		if got, err := server.query(t.Context(), v); err != nil {
			t.Errorf("%s: %v", settings, err)
		} else if lines(got) != want {
			t.Errorf("%s:\n got %s\nwant %s\n%s", settings, lines(got), want, got.MDX)
		}
	}
}

func TestTreeStartsAtItsRoots(t *testing.T) {
	for _, dialect := range []string{"microsoft", "mondrian"} {
		dir := t.TempDir()
		for name, content := range map[string]string{
			"staff.csv": "id,boss,pay\nAda,,5\nBo,Ada,3\nCy,Bo,1\n",
			"pay.yaml": `{name: Pay, source: ., dialect: ` + dialect +
				`, cubes: [{name: Pay, from: staff, measures: [{name: Pay, sum: pay, format: "0"}],
  dimensions: [{name: Staff, levels: [{name: Person, column: id, parent: boss, hideDataMembers: true}]}]}]}`,
		} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		path := filepath.Join(dir, "pay.cub")
		must(localcube.Build(t.Context(), must(localcube.ReadDefinition(filepath.Join(dir, "pay.yaml"))), path, localcube.BuildOptions{}))
		server := serve(t, path)
		level := must(server.conn.Cube(t.Context(), "")).Dimensions[1].Hierarchies[0].Levels[1].UniqueName
		v := view{
			Values: []string{"[Measures].[Pay]"}, Rows: []field{{Hierarchy: "[Staff]", Level: level, Expanded: []string{"[Staff].[Ada]"}}},
		}
		if got := lines(must(server.query(t.Context(), v))); got != "Ada: 9 | Bo: 4" {
			t.Errorf("%s: %s", dialect, got)
		}
	}
}

func TestLinkCannotChangeAnything(t *testing.T) {
	dir := t.TempDir()
	server := serve(t, buildShop(t, dir, ""))
	for _, mdx := range []string{
		"CREATE MEMBER Sales.Measures.One AS 1",
		"REFRESH CUBE Sales",
		"CREATE GLOBAL CUBE X STORAGE '" + filepath.Join(dir, "x.cub") + "' FROM Sales (MEASURE Sales.Units)",
	} {
		if _, err := server.query(t.Context(), view{MDX: mdx}); err == nil || !strings.Contains(err.Error(), "queries only") {
			t.Errorf("%s: got %v", mdx, err)
		}
	}
}

func TestOnlyThePageGetsIn(t *testing.T) {
	server := serve(t, buildShop(t, t.TempDir(), ""))
	for name, test := range map[string]struct {
		change func(*http.Request)
		want   int
	}{
		"as printed":   {func(*http.Request) {}, http.StatusOK},
		"no token":     {func(r *http.Request) { r.URL.Path = "/api/catalog" }, http.StatusForbidden},
		"wrong token":  {func(r *http.Request) { r.URL.Path = "/x" + r.URL.Path[1:] }, http.StatusForbidden},
		"port 80":      {func(r *http.Request) { r.Host = "127.0.0.1" }, http.StatusOK},
		"other host":   {func(r *http.Request) { r.Host = "other.example:80" }, http.StatusForbidden},
		"other origin": {func(r *http.Request) { r.Header.Set("Origin", "https://other.example") }, http.StatusForbidden},
	} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL()+"api/catalog", strings.NewReader("{}")))
		test.change(request)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body := string(must(io.ReadAll(response.Body)))
		response.Body.Close()
		if response.StatusCode != test.want || strings.Contains(body, "Amount") != (test.want == http.StatusOK) {
			t.Errorf("%s: %s %s", name, response.Status, body)
		}
	}
}
