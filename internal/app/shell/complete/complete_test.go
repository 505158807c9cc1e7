package complete

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/demo"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/provider"
)

func completerOf(t *testing.T, path string) *Completer {
	t.Helper()
	conn, err := provider.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	functions, err := conn.Functions(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return &Completer{Catalog: conn, Functions: functions, Cube: "Sales", Parameters: []string{"count"}}
}

func TestStatement(t *testing.T) {
	path, err := demo.Build(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := completerOf(t, path)
	// | is the cursor. The answer is the text once the first choice is taken.
	for text, want := range map[string]string{
		"sel|":                                "SELECT",
		"SELECT rev| ON 0":                    "SELECT [Measures].[Revenue] ON 0",
		"SELECT x ON 0 FROM |":                "SELECT x ON 0 FROM [Sales]",
		"SELECT x ON ro|":                     "SELECT x ON ROWS",
		"SELECT koln|":                        "SELECT [Geo].[Germany].[Köln]",
		"SELECT geo.norway.[tromso|":          "SELECT [Geo].[Norway].[Tromsø]",
		"SELECT Geo.Norway.|":                 "SELECT [Geo].[Norway].[Bergen]",
		"SELECT Geo.Norway.Parent.sib|":       "SELECT Geo.Norway.Parent.Siblings",
		"SELECT Geo.City.mem|":                "SELECT Geo.City.Members",
		"SELECT topc|":                        "SELECT TopCount(",
		"SELECT Order(a, b, bd|":              "SELECT Order(a, b, BDESC",
		"SELECT Head(a, @c|":                  "SELECT Head(a, @count",
		"WITH SET [Best] AS {} SELECT bes|":   "WITH SET [Best] AS {} SELECT [Best]",
		"WITH MEMBER x AS 'cos|' SELECT":      "WITH MEMBER x AS '[Measures].[Cost]' SELECT",
		`SELECT "rev|`:                        "",
		"SELECT -- rev|":                      "",
		"SELECT x ON 0 FROM Sales WHERE onl|": "SELECT x ON 0 FROM Sales WHERE [Channel].[Online]",
	} {
		before, after, _ := strings.Cut(text, "|")
		typed := before + after
		got := ""
		if menu := c.Statement(t.Context(), typed, len(before)); len(menu.Items) > 0 {
			got = strings.TrimSpace(typed[:menu.Start] + menu.Items[0].Text + typed[menu.End:])
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{"SELECT Geo.Norway.[": "", "SELECT Date.[20": "[Date].[202"} {
		if got := c.Statement(t.Context(), text, len(text)).Common; got != want {
			t.Errorf("the choices after %s share %q, want %q", text, got, want)
		}
	}
	const call = "SELECT TopCount({a, b}, "
	if got, _ := c.Signature(call, len(call)); got.Argument != "count" {
		t.Errorf("the signature is %+v", got)
	}
}

func TestLargeLevel(t *testing.T) {
	dir := t.TempDir()
	rows := []string{"buyer,n"}
	for i := range 3000 {
		rows = append(rows, fmt.Sprintf("Søren %04d,1", i))
	}
	for name, content := range map[string]string{
		"sales.csv": strings.Join(rows, "\n"),
		"big.yaml": `{name: Big, source: ., cubes: [{name: Sales, from: sales, measures: [{name: N, sum: n}],
  dimensions: [{name: Buyer, levels: [{name: Person, column: buyer}]}]}]}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	definition, err := localcube.ReadDefinition(filepath.Join(dir, "big.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "big.cub")
	if _, err := localcube.Build(t.Context(), definition, path, localcube.BuildOptions{}); err != nil {
		t.Fatal(err)
	}
	c := completerOf(t, path)
	for typed, want := range map[string]int{"": maxMembers + 2, "soren 299": 10, "oren": 0} { // with no text, the level and All too
		text := "SELECT Buyer.[" + typed
		if menu := c.Statement(t.Context(), text, len(text)); len(menu.Items) != want {
			t.Errorf("%s has %d choices, want %d", text, len(menu.Items), want)
		}
	}
}
