package xmlatest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// sale is a fact of the test cube. Expected values are added up from these.
type sale struct {
	month, store, clerk, units, cents, buyer int
	country, city, family, item              string
}

func sales() []sale {
	random := rand.New(rand.NewPCG(8, 8))
	cities := []string{"FR Lyon", "FR Paris", "US San Diego", "US San José", "US Salem"}
	items := []string{"Drink Juice", "Drink Tea", "Drink Wine", "Food Bread", "Food Rice", "Food Soup"}
	all := make([]sale, 300)
	for i := range all {
		s := sale{
			month: 1 + random.IntN(12),
			store: 1 + random.IntN(5),
			clerk: 1 + random.IntN(5),
			units: 1 + random.IntN(20),
			cents: 1 + random.IntN(9999),
			buyer: random.IntN(40),
		}
		s.country, s.city, _ = strings.Cut(cities[s.store-1], " ")
		s.family, s.item, _ = strings.Cut(items[random.IntN(len(items))], " ")
		all[i] = s
	}
	return all
}

// units adds up the sales that have all of some names, such as "FR", "Tea" or
// "Q2". A name may offer a choice: "Q2|Q4".
func units(names ...string) (total int) {
next:
	for _, s := range sales() {
		own := []string{s.country, s.city, s.family, s.item, fmt.Sprint("Q", (s.month+2)/3)}
		for _, name := range names {
			if !hasAny(own, strings.Split(name, "|")) {
				continue next
			}
		}
		total += s.units
	}
	return total
}

func hasAny(own, choices []string) bool {
	for _, choice := range choices {
		for _, name := range own {
			if name == choice {
				return true
			}
		}
	}
	return false
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildShop returns the path of a new cube file, which lies beside its sources.
func buildShop(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"shop.yaml", "store.csv", "staff.csv", "rent.csv"} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		check(t, err)
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	rows := []byte("date,store,clerk,family,item,units,amount,buyer\n")
	for _, s := range sales() {
		rows = fmt.Appendf(rows, "2024-%02d-15,%d,%d,%s,%s,%d,%d.%02d,%d\n",
			s.month, s.store, s.clerk, s.family, s.item, s.units, s.cents/100, s.cents%100, s.buyer)
	}
	check(t, os.WriteFile(filepath.Join(dir, "sales.csv"), rows, 0o600))
	def, err := localcube.ReadDefinition(filepath.Join(dir, "shop.yaml"))
	check(t, err)
	path := filepath.Join(dir, "shop.cub")
	_, err = localcube.Build(context.Background(), def, path, localcube.BuildOptions{})
	check(t, err)
	return path
}

// handlerFor serves a cube file as the database Shop.
func handlerFor(t testing.TB, path string, options xmlaserver.Options) *xmlaserver.Handler {
	t.Helper()
	file, err := localcube.Open(path, localcube.OpenOptions{})
	check(t, err)
	t.Cleanup(func() { check(t, file.Close()) })
	options.Databases = func(*http.Request) []string { return []string{"Shop"} }
	options.Open = func(*http.Request, string, []string) (olap.Source, error) { return file, nil }
	return xmlaserver.New(options)
}

func listen(t testing.TB, handler http.Handler) string {
	t.Helper()
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	return listener.URL + "/xmla"
}

func serveShop(t testing.TB, options xmlaserver.Options) string {
	t.Helper()
	return listen(t, handlerFor(t, buildShop(t), options))
}

func open(t testing.TB, connection string) *provider.Conn {
	t.Helper()
	conn, err := provider.Open(context.Background(), connection)
	check(t, err)
	t.Cleanup(func() { check(t, conn.Close()) })
	return conn
}

// scalar returns the text of the first cell of a query.
func scalar(t testing.TB, conn *provider.Conn, mdx string, params ...provider.Param) string {
	t.Helper()
	result, err := conn.Query(context.Background(), mdx, params...)
	check(t, err)
	return result.Cells[0].Value.String()
}
