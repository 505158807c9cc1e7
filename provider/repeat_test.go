package provider_test

import (
	"reflect"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

func TestARepeatedStatementIsNotComputedAgain(t *testing.T) {
	t.Parallel()
	// The second measure needs a slice of its own, so computing the statement takes two from the cache, and its result is one hit.
	const mdx = "WITH MEMBER Share AS Measures.Units / (Measures.Units, Geo.DefaultMember), FORMAT_STRING = '0%', BACK_COLOR = 3 " +
		"SELECT Share ON 0, Geo.Children * Product.Children DIMENSION PROPERTIES MEMBER_KEY ON 1 FROM Sales"
	path := buildShop(t, t.TempDir(), "")
	conn := open(t, path)
	want := must(open(t, path).Query(t.Context(), mdx))
	for turn := range 3 {
		before := conn.Counters().DirectHits
		got := must(conn.Query(t.Context(), mdx))
		if hits := conn.Counters().DirectHits - before; turn > 0 && (hits != 1 || got.Stats.CacheHits != want.Stats.SliceRequests) {
			t.Errorf("turn %d: %d hits, and %+v", turn, hits, got.Stats)
		}
		if !reflect.DeepEqual(got.Axes, want.Axes) || got.Cells[0].Formatted() != want.Cells[0].Formatted() ||
			!reflect.DeepEqual(got.Cells[0].Style.Properties, want.Cells[0].Style.Properties) {
			t.Fatalf("turn %d: got %+v, want %+v", turn, got, want)
		}
		// A result is its caller's to change.
		got.Cells[0].Value = olap.IntValue(7)
		got.Cells[0].Style.Properties["BACK_COLOR"] = olap.IntValue(4)
		got.Axes[1].Tuples[0][0].Name = "changed"
		got.Axes[1].Tuples[0][0].Properties["MEMBER_KEY"] = olap.Value{}
		got.Axes[1].Tuples[1][1] = nil
		got.Axes[1].Hierarchies[0] = "changed"
	}
	conn.ClearCache()
	if stats := must(conn.Query(t.Context(), mdx)).Stats; stats.CacheHits == stats.SliceRequests {
		t.Errorf("after ClearCache: %+v", stats)
	}
}

func TestARepeatedStatementFollowsAllThatItDependsOn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	conn := open(t, buildShop(t, dir, ""))
	const given = "WITH MEMBER It AS @n SELECT FROM Sales WHERE It"
	expect(t, conn, given, "1", provider.Named("n", 1))
	expect(t, conn, given, "2", provider.Named("n", 2))
	expect(t, conn, given, "a", provider.Named("n", "a"))

	expect(t, conn, units, "28")
	must(conn.Query(t.Context(), "CREATE CELL CALCULATION Sales.Five FOR '(Measures.Units)' AS 5"))
	expect(t, conn, units, "5")
	must(conn.Query(t.Context(), "DROP CELL CALCULATION Sales.Five"))
	expect(t, conn, units, "28")

	buildShop(t, dir, lateSale)
	must(conn.Query(t.Context(), "REFRESH CUBE Sales"))
	expect(t, conn, units, "128")

	calls := int64(0)
	if err := conn.Register(provider.Function{Name: "Next", Call: func([]provider.Value) (provider.Value, error) {
		calls++
		return olap.IntValue(calls), nil
	}}); err != nil {
		t.Fatal(err)
	}
	expect(t, conn, "WITH MEMBER It AS Next() SELECT FROM Sales WHERE It", "1")
	expect(t, conn, "WITH MEMBER It AS Next() SELECT FROM Sales WHERE It", "2")
}
