package provider_test

import (
	"errors"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	"github.com/pivotkit/pivotkit/provider/xmla"
)

func TestSaveVerifyAndRefresh(t *testing.T) {
	for _, kind := range []string{"file", "xmla"} {
		t.Run(kind, func(t *testing.T) {
			dir := t.TempDir()
			origin := buildShop(t, dir, "")
			saved := filepath.Join(dir, "saved.cub")
			if kind == "xmla" {
				file := must(localcube.Open(origin, localcube.OpenOptions{}))
				server := httptest.NewServer(xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "Shop", Source: file}))
				t.Cleanup(func() {
					server.Close()
					_ = file.Close()
				})
				origin = server.URL
			}
			conn := open(t, origin)
			expect(t, conn, "CREATE GLOBAL CUBE Part STORAGE '"+saved+
				"' FROM Sales (MEASURE Sales.Units, DIMENSION Sales.Geo (LEVEL Country))", "")
			const mdx = "SELECT Geo.Members ON 0 FROM Part"
			expect(t, open(t, saved), mdx, "28 10 18")
			if config := must(provider.SavedOrigin(saved)); config.DataSource != origin {
				t.Errorf("the origin is %s", config.DataSource)
			}

			buildShop(t, dir, lateSale)
			if c := must(conn.VerifySaved(t.Context(), saved)); c.Current || len(c.Differences) == 0 {
				t.Errorf("a stale file gives %+v", c)
			}
			must(conn.RefreshSaved(t.Context(), saved, localcube.Resources{}))
			expect(t, open(t, saved), "SELECT FROM Part", "128")
			if c := must(conn.VerifySaved(t.Context(), saved)); !c.Current || c.Totals == 0 || len(c.Differences) > 0 {
				t.Errorf("a fresh file gives %+v", c)
			}
		})
	}
}

func TestACubeIsNotSavedOverItself(t *testing.T) {
	path := buildShop(t, t.TempDir(), "")
	conn := open(t, path)
	refuse(t, conn, "CREATE GLOBAL CUBE Part STORAGE '"+path+"' FROM Sales (MEASURE Sales.Units, DIMENSION Sales.Geo)", olap.ErrBadRequest)
	expect(t, conn, units, "28")
}

func TestRefreshWaitsForAnotherWriter(t *testing.T) {
	conn := open(t, "testdata/shop.yaml")
	saved := filepath.Join(t.TempDir(), "saved.cub")
	must(conn.Save(t.Context(), saved, provider.SaveOptions{}))
	writer := flock.New(saved + "-lock")
	must(writer.TryLock())
	if _, err := conn.RefreshSaved(t.Context(), saved, localcube.Resources{}); !errors.Is(err, olap.ErrBusy) {
		t.Errorf("without waiting: %v", err)
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = writer.Close() })
	must(conn.RefreshSaved(t.Context(), saved, localcube.Resources{Wait: time.Hour}))
}

// Price would be computed from the buyers.
func TestAMeasureCannotTakeTheNameOfAnother(t *testing.T) {
	saved := filepath.Join(t.TempDir(), "saved.cub")
	refuse(t, open(t, "testdata/shop.yaml"),
		"CREATE GLOBAL CUBE Part STORAGE '"+saved+"' FROM Sales (MEASURE Amount, MEASURE Buyers AS Units, DIMENSION Geo)",
		olap.ErrBadRequest)
}
