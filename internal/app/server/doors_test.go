package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// All that the roles hide has "secret" in its name.
const guarded = `name: Shop
source: .
cubes:
  - name: Sales
    from: sales
    dimensions:
      - name: Geo
        levels: [{name: Country, column: country}, {name: City, column: city}]
      - name: SecretAgent
        levels: [{name: SecretAgent, column: agent}]
    measures:
      - {name: Units, sum: units}
      - {name: Buyers, distinctCount: buyer}
      - {name: SecretCost, sum: cost}
    calculated:
      - {name: Twice, mdx: "Measures.Units * 2"}
      - {name: SecretMargin, mdx: "Measures.Units - Measures.SecretCost"}
      - {name: SecretShare, mdx: "Measures.SecretMargin / Measures.Units"}
      - {name: SecretAbroad, mdx: "(Measures.Units, [Geo].[Secretland])"}
    script: |
      CREATE MEMBER CURRENTCUBE.Measures.SecretDouble AS Measures.SecretCost * 2;
      SCOPE (Measures.SecretCost); THIS = 1; END SCOPE;
    partitions: {by: Geo.Country}
  - name: SecretCube
    from: sales
    dimensions: [{name: Place, levels: [{name: Place, column: city}]}]
    measures: [{name: Rows, sum: units}]
roles:
  - {name: SecretRole, allCubes: true}
  - name: Visual
    cubes:
      - cube: Sales
        denyMeasures: [SecretCost]
        dimensions:
          - {dimension: SecretAgent, deny: true}
          - {dimension: Geo, members: &members [{allow: "[Geo].[France]"}, {deny: "[Geo].[France].[Secretville]"}]}
  - name: Full
    cubes:
      - cube: Sales
        denyMeasures: [SecretCost]
        dimensions:
          - {dimension: SecretAgent, deny: true}
          - {dimension: Geo, members: *members, fullTotals: true}
`

const guardedFacts = `country,city,agent,buyer,units,cost
France,Lyon,secret1,1,1,7
France,Paris,secret1,2,2,7
France,Secretville,secret2,2,4,7
France,Secretville,secret2,3,8,7
Secretland,Secretburg,secret2,3,16,7
Secretland,Secretton,secret2,4,32,7
`

// serveGuarded has an administrator, root, and a user named after each role.
func serveGuarded(t testing.TB, o server.Options) *running {
	f := newFolder(t, guarded)
	f.write("sales.csv", guardedFacts)
	f.build()
	o.Users, _ = directory(t, users.User{Name: "root", Admin: true},
		users.User{Name: "Visual", Roles: []string{"Visual"}}, users.User{Name: "Full", Roles: []string{"Full"}})
	_, other := random("SecretDatabase")
	return serveFile(t, o, f.cube, other)
}

func TestNoDoorShowsWhatARoleHides(t *testing.T) {
	r := serveGuarded(t, server.Options{Process: true})
	login := func(t *testing.T, door, user string) *provider.Conn {
		return connect(t, fmt.Sprintf("Data Source="+door+";UID=%s;PWD=%s", r.address, user, password))
	}
	const byCity = "SELECT {Measures.Units, Measures.Buyers} ON 0, Geo.Members ON 1 FROM Sales"
	ask(t, login(t, "ws://%s/sync", "root"), byCity) // so that the server's cache has the hidden cells
	for role, want := range map[string]string{"Visual": "All France Lyon Paris 3 2 3 2 1 1 2 1",
		"Full": "All France Lyon Paris 63 4 15 3 1 1 2 1"} {
		for _, door := range []string{"ws://%s/sync", "ws://%s/sync;Execution Location=Server", "http://%s/xmla"} {
			t.Run(role+" "+door, func(t *testing.T) {
				conn := login(t, door, role)
				if got := cells(ask(t, conn, byCity)); got != want {
					t.Errorf("got %s; want %s", got, want)
				}
				tryStatements(t, conn)
			})
		}
		t.Run(role+" saves", func(t *testing.T) { trySaving(t, login(t, "ws://%s/sync", role)) })
		t.Run(role+" by hand", func(t *testing.T) { tryRequests(t, r, role) })
	}
	t.Run("Visual saves through XMLA", func(t *testing.T) { trySaving(t, login(t, "http://%s/xmla", "Visual")) })
	// Cells that do not add up to their totals cannot be copied.
	_, err := login(t, "http://%s/xmla", "Full").Save(t.Context(), filepath.Join(t.TempDir(), "saved.cub"), provider.SaveOptions{})
	if !errors.Is(err, olap.ErrUnsupported) || shows(err.Error()) {
		t.Errorf("saving full totals through XMLA gives %v", err)
	}
}

func shows(text string) bool {
	return strings.Contains(strings.ToLower(text), "secret") || strings.Contains(text, "(hidden)")
}

// tryRequests sends what our own client never does.
func tryRequests(t *testing.T, r *running, user string) {
	login := func(r *http.Request) { r.SetBasicAuth(user, password) }
	try := func(request, want string) {
		t.Helper()
		_, reply := r.fetch(http.MethodPost, "/xmla", request, login)
		if !strings.Contains(reply, want) || shows(reply) {
			t.Errorf("%s gives %s; want %q, and nothing hidden", request, reply, want)
		}
	}
	ask := func(name, restrictions, properties string) string {
		return fmt.Sprintf(
			"<Envelope><Body><Discover><RequestType>%s</RequestType><Restrictions><RestrictionList>%s</RestrictionList></Restrictions>"+
				"<Properties><PropertyList><Content>Data</Content>%s</PropertyList></Properties></Discover></Body></Envelope>",
			name, restrictions, properties)
	}
	for _, name := range discover.Names() {
		try(ask(name, "", ""), "<return>")
		try(statement("SELECT * FROM $SYSTEM."+name), "<return>")
	}
	const noRows = `XMLSchema"></root>`
	try(ask("MDSCHEMA_CUBES", "<CATALOG_NAME>SecretDatabase</CATALOG_NAME>", ""), noRows)
	try(ask("MDSCHEMA_MEMBERS", "<MEMBER_UNIQUE_NAME>[Geo].[Secretland]</MEMBER_UNIQUE_NAME><TREE_OP>63</TREE_OP>", ""), noRows)
	try(ask("MDSCHEMA_MEMBERS", "<MEMBER_UNIQUE_NAME>[Geo].[France]</MEMBER_UNIQUE_NAME><TREE_OP>63</TREE_OP>", ""),
		"<CHILDREN_CARDINALITY>2<")
	try(ask("MDSCHEMA_LEVELS", "<LEVEL_NAME>City</LEVEL_NAME>", ""), "<LEVEL_CARDINALITY>2<")
	try(ask("MDSCHEMA_CUBES", "", "<Catalog>SecrotDatabase</Catalog>"), "there is no database")
	try(ask("MDSCHEMA_CUBES", "", "<Roles>SecrotRole</Roles>"), "does not have the role")
	try(statement("SELECT Geo.Members DIMENSION PROPERTIES CHILDREN_CARDINALITY, PARENT_UNIQUE_NAME ON 0 FROM Sales"),
		"<DisplayInfo>65538<")
	try(statement(`WITH MEMBER Measures.X AS LookupCube("SecrotCube", "Measures.Rows") SELECT Measures.X ON 0 FROM Sales`), "no cube")
	try(statement("DRILLTHROUGH SELECT FROM Sales RETURN Measures.SecrotCost"), "Fault")
	try(statement("REFRESH CUBE SecrotCube"), "no cube")
	try(statement("&lt;Process>&lt;Object/>&lt;Type>ProcessClear&lt;/Type>&lt;/Process>"), "only an administrator")
	for path, want := range map[string]int{"/metrics": http.StatusForbidden, "/healthz": http.StatusOK} {
		if status, text := r.fetch(http.MethodGet, path, "", login); status != want || shows(text) {
			t.Errorf("%s gives %d: %s", path, status, text)
		}
	}
}

func tryStatements(t *testing.T, conn *provider.Conn) {
	for mdx, want := range map[string]string{
		"SELECT Measures.AllMembers ON 0 FROM Sales WHERE Geo.France.Paris":                                     "Units Buyers Twice 2 1 4",
		"SELECT Geo.France.Children ON 0 FROM Sales":                                                            "Lyon Paris 1 2",
		"SELECT NON EMPTY Descendants(Geo.[All], , LEAVES) ON 0 FROM Sales":                                     "Lyon Paris 1 2",
		"SELECT {Geo.France.LastChild, Geo.France.Paris.NextMember, Geo.France.Lead(1)} ON 0 FROM Sales":        "Paris 2",
		"WITH MEMBER Measures.N AS Geo.City.Members.Count + Geo.France.Children.Count SELECT N ON 0 FROM Sales": "N 4",
		"WITH MEMBER Geo.Both AS Aggregate(Geo.France.Children) SELECT Geo.Both ON 0 FROM Sales":                "Both 3",
	} {
		if got := cells(ask(t, conn, mdx)); got != want {
			t.Errorf("%s gives %s; want %s", mdx, got, want)
		}
	}
	if rows := ask(t, conn, "DRILLTHROUGH SELECT Measures.Units ON 0 FROM Sales").Table.Rows; len(rows) != 2 {
		t.Errorf("drill-through gives %v", rows)
	}
	for _, mdx := range []string{
		"DRILLTHROUGH SELECT Measures.Units ON 0 FROM Sales", "EXPLAIN SELECT Geo.Members ON 0 FROM Sales",
		"SELECT * FROM $SYSTEM.MDSCHEMA_CUBES", "SELECT * FROM $SYSTEM.MDSCHEMA_MEASURES", "SELECT * FROM $SYSTEM.MDSCHEMA_LEVELS",
		"SELECT * FROM $SYSTEM.MDSCHEMA_MEMBERS", "SELECT * FROM $SYSTEM.MDSCHEMA_PROPERTIES",
		"SELECT * FROM $SYSTEM.MDSCHEMA_MEASUREGROUP_DIMENSIONS",
	} {
		if text := fmt.Sprint(ask(t, conn, mdx).Table); shows(text) {
			t.Errorf("%s gives %s", mdx, text)
		}
	}
	for _, mdx := range []string{
		"SELECT Geo.Secretland ON 0 FROM Sales", "SELECT Geo.Secretlan ON 0 FROM Sales", "SELECT Geo.City.&[Secretville] ON 0 FROM Sales",
		"SELECT Measures.SecretCos ON 0 FROM Sales", "SELECT SecretAgent.Members ON 0 FROM Sales", "SELECT FROM SecretCub",
	} {
		_, err := conn.Query(t.Context(), mdx)
		if mistake, _ := errors.AsType[*olap.Error](err); !errors.Is(err, olap.ErrUnknownName) ||
			strings.Contains(mistake.Suggestion, "Secret") {
			t.Errorf("%s gives %v", mdx, err)
		}
	}
	if found, err := conn.Members(t.Context(), provider.MemberQuery{Cube: "Sales", Search: "secret"}); err != nil || len(found) > 0 {
		t.Errorf("a search finds %v (%v)", found, err)
	}
}

func trySaving(t *testing.T, conn *provider.Conn) {
	path := filepath.Join(t.TempDir(), "saved.cub")
	if _, err := conn.Save(t.Context(), path, provider.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	if got := cells(ask(t, connect(t, path), "SELECT Geo.Members ON 0 FROM Sales")); got != "All France Lyon Paris 3 3 1 2" {
		t.Errorf("the saved cube has %s", got)
	}
	if data, err := os.ReadFile(path); err != nil || bytes.Contains(data, []byte("Secret")) || bytes.Contains(data, []byte(password)) {
		t.Errorf("the saved file holds something hidden, or the password (%v)", err)
	}
}
