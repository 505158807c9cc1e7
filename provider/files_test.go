package provider_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func TestTemporaryCubeFollowsItsDataAndLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	temp := t.TempDir()
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, temp)
	}
	writeShop(t, dir, "")
	conn := open(t, filepath.Join(dir, "sales.csv"))
	expect(t, conn, units, "28")
	writeShop(t, dir, lateSale)
	expect(t, conn, "REFRESH CUBE Sales", "")
	expect(t, conn, units, "128")
	conn.Close()
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestConnectionFollowsItsFile(t *testing.T) {
	dir := t.TempDir()
	path := buildShop(t, dir, "")
	live := open(t, path+";Auto Synch Period=5")
	isolated := open(t, path+";Default Isolation Mode=True")
	next := follow(t, live)
	expect(t, live, units, "28")

	buildShop(t, dir, lateSale)
	if event, result := next(provider.DataChanged), expect(t, live, units, "128"); event.Version != result.Version {
		t.Errorf("the event has version %s, the result %s", event.Version, result.Version)
	}
	expect(t, isolated, units, "28")
	expect(t, isolated, "REFRESH CUBE Sales", "")
	expect(t, isolated, units, "128")
	refuse(t, isolated, "REFRESH CUBE Salse", olap.ErrUnknownName)
}

func TestRefreshCubeReadsSourcesOnlyWhenAllowed(t *testing.T) {
	dir := t.TempDir()
	path := buildShop(t, dir, "")
	writeShop(t, dir, lateSale)
	for _, test := range []struct{ settings, want string }{{"", "28"}, {";Allow Sources=True", "128"}} {
		conn := open(t, path+test.settings)
		expect(t, conn, "REFRESH CUBE Sales", "")
		expect(t, conn, units, test.want)
	}
}

const (
	createCube = "CREATE CUBE Sales (DIMENSION Geo, LEVEL [All] TYPE ALL, LEVEL Country, MEASURE Units FUNCTION SUM)"
	insertInto = "INSERT INTO Sales (Geo.Country, Measures.Units) SELECT sales.country, sales.units FROM sales"
)

func TestPropertiesBuildTheFile(t *testing.T) {
	dir := t.TempDir()
	writeShop(t, dir, "")
	connection := "Provider=MSOLAP;Data Source=" + filepath.Join(dir, "new.cub") + ";Source_DSN=" + dir +
		";CreateCube=" + createCube + ";InsertInto=" + insertInto
	expect(t, open(t, connection), "SELECT Geo.Country.Members ON 0 FROM Sales", "10 18")

	writeShop(t, dir, lateSale)
	expect(t, open(t, connection+";UseExistingFile=True"), units, "28")
	expect(t, open(t, connection), units, "128")
}

func TestStatementsBuildTheFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new.cub")
	conn := open(t, path+";Source_DSN=testdata")
	refuse(t, conn, insertInto, olap.ErrBadRequest)
	expect(t, conn, createCube, "")
	expect(t, conn, insertInto, "")
	expect(t, conn, units, "28")
	refuse(t, open(t, path+";Source_DSN=testdata;UseExistingFile=True"), createCube, olap.ErrDenied)
	refuse(t, open(t, path), createCube, olap.ErrBadRequest)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	for connection, want := range map[string]string{
		"":                                     "no Data Source",
		"nowhere.cub":                          "nowhere.cub",
		"nowhere.csv":                          "nowhere.csv",
		"myserver":                             "ws://HOST:PORT/sync",
		"doc.go":                               "doc.go",
		"testdata/shop.yaml;Cube=Sale":         "did you mean [Sales]",
		"testdata/shop.yaml;Roles=Nobody":      "Nobody",
		"testdata/sales.csv;Source_DSN=x":      "is data",
		"a.cub;Offline File=b.cub":             "stands in for a server",
		"a.cub;Source_DSN=x;InsertInto=x":      "CreateCube is missing",
		"wss://localhost:1;TLS CA File=doc.go": "holds no PEM",
	} {
		if _, err := provider.Open(t.Context(), connection); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", connection, err, want)
		}
	}
}
