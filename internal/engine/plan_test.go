package engine_test

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"weak"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/engine/funcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// defineExamples makes a member of the session for each function's example, and returns queries for them.
func defineExamples(t *testing.T, s *engine.Session, snap olap.Snapshot) (queries []string) {
	for _, topic := range funcs.Standard().Topics {
		for _, f := range topic.Funcs {
			name := fmt.Sprint("[Measures].[M", len(queries), "]")
			for _, formula := range []string{f.Example.MDX, "Count(" + f.Example.MDX + ")"} {
				if _, err := execute(t, s, snap, "CREATE MEMBER Shop."+name+" AS "+formula); err == nil && !f.Circumstantial {
					queries = append(queries, "SELECT "+name+" ON 0, [Time].[Month].Members * [Geo].[City].Members ON 1 FROM Shop")
					break
				} else if err == nil {
					_, _ = execute(t, s, snap, "DROP MEMBER Shop."+name)
				}
			}
		}
	}
	if len(queries) < 250 {
		t.Fatalf("only %d examples make a member", len(queries))
	}
	return queries
}

// Under the race detector, this finds a compiled function that changes anything of its own.
func TestStatementsShareWhatEachFunctionCompiles(t *testing.T) {
	t.Parallel()
	snap := fixture(t, "shop", "")
	s := engine.NewEagerSession(engine.Options{})
	for _, mdx := range defineExamples(t, s, snap) {
		want := show(execute(t, s, snap, mdx))
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() {
				if got := show(execute(t, s, snap, mdx)); got != want || strings.Contains(got, "internal error") {
					t.Errorf("%s:\n got: %s\nwant: %s", mdx, got, want)
				}
			})
		}
		group.Wait()
	}
}

type ownSnapshot struct{ olap.Snapshot }

func TestAPlanHoldsOnToNoStatement(t *testing.T) {
	t.Parallel()
	snap := fixture(t, "shop", "")
	s := engine.NewSession(engine.Options{})
	queries := defineExamples(t, s, snap)
	_, _ = execute(t, s, snap, "CREATE CELL CALCULATION Shop.Twice FOR '([Measures].[Units], [Geo].[Rome])' AS 2 * [Units]")
	var snapshots []weak.Pointer[ownSnapshot]
	for _, mdx := range queries {
		own := &ownSnapshot{snap}
		snapshots = append(snapshots, weak.Make(own))
		_, _ = execute(t, s, own, mdx)
	}
	runtime.GC()
	runtime.GC()
	if held := slices.IndexFunc(snapshots, func(p weak.Pointer[ownSnapshot]) bool { return p.Value() != nil }); held >= 0 {
		t.Errorf("the session still has the snapshot of %s", queries[held])
	}
	runtime.KeepAlive(s)
}

func TestAPlanHasNothingOfOneStatement(t *testing.T) {
	t.Parallel()
	db := olaptest.Random(1)
	db.Schema.Cubes[0].Script = `
		CREATE MEMBER CURRENTCUBE.[Measures].[Given] AS Parameter("n", NUMERIC, 1);
		CREATE MEMBER CURRENTCUBE.[Measures].[Twice] AS 2 * [Given];
		CREATE MEMBER CURRENTCUBE.[Measures].[Named] AS StrToValue("[Measures].[Own]");`
	scripted := olaptest.Random(1)
	scripted.Schema.Cubes[0].Script = `SCOPE([Units]); THIS = Parameter("n", NUMERIC, 1); END SCOPE;`
	for _, c := range []struct {
		db  *olaptest.Database
		mdx string // it gives the parameter, which N stands for too
	}{
		{db, "SELECT FROM Sales WHERE [Given]"},
		{db, "WITH MEMBER Half AS [Twice] - [Given] SELECT FROM Sales WHERE Half"},
		{db, "WITH MEMBER Own AS N SELECT FROM Sales WHERE [Named]"},
		{scripted, "SELECT FROM Sales WHERE [Units]"},
	} {
		s := engine.NewSession(engine.Options{})
		snap := olaptest.Pin(t, olaptest.NewSource(c.db))
		for _, n := range []int64{3, 4} {
			tree, err := mdxparse.Parse(strings.ReplaceAll(c.mdx, "AS N", fmt.Sprint("AS ", n)))
			if err != nil {
				t.Fatal(err)
			}
			in := engine.Input{Snapshot: snap, Params: map[string]olap.Value{"n": olap.IntValue(n)}}
			if got := show(s.ExecuteSelect(t.Context(), in, tree.(*syntax.Select))); got != fmt.Sprint(n) {
				t.Errorf("%s with %d: got %s", c.mdx, n, got)
			}
		}
	}
}

func TestRegionsAreComputedOnceForEachVersion(t *testing.T) {
	t.Parallel()
	const script = `SCOPE([Units], TopCount([Geo].[Places].[City].Members, 1, [Target])); THIS = 0; END SCOPE;`
	const mdx = "SELECT [Geo].[Places].[City].Members ON 0 FROM Sales WHERE [Units]"
	s := engine.NewSession(engine.Options{})
	for seed := range uint64(2) {
		db := olaptest.Random(seed)
		db.Schema.Cubes[0].Script = script
		snap := olaptest.Pin(t, olaptest.NewSource(db))
		want := show(execute(t, engine.NewSession(engine.Options{}), snap, mdx))
		for _, requests := range []int{2, 1} {
			result, err := execute(t, s, snap, mdx)
			if got := show(result, err); got != want || result.Stats.SliceRequests != requests {
				t.Errorf("got %s by %d requests, want %s by %d", got, result.Stats.SliceRequests, want, requests)
			}
		}
	}
}

// Computing either region takes one request, so the count of requests tells whether the script was compiled.
func TestNewFactsEndOnlyAPlanThatHasReadFacts(t *testing.T) {
	t.Parallel()
	const mdx = "SELECT [Geo].[Places].[City].Members ON 0 FROM Sales WHERE [Units]"
	for region, afterReload := range map[string]int{
		"Exists([Geo].[Places].[City].Members, [Geo].[Size].[Size].Members.Item(0))": 1,
		"TopCount([Geo].[Places].[City].Members, 1, [Target])":                       2,
	} {
		for _, sharesCache := range []bool{false, true} {
			r := olaptest.Rand(1)
			first := olaptest.Random(1)
			first.Schema.Cubes[0].Script = "SCOPE([Units], " + region + "); THIS = 0; END SCOPE;"
			reloaded := first.Reload(r, first.Schema.Measures[first.Measure("Target")].Group, 0)
			reloaded.Schema = new(*first.Schema) // as under a role
			source := olaptest.NewSource(first)
			cached := cache.New(source, cache.Options{})
			s := engine.NewSession(engine.Options{})
			requests := map[*olaptest.Database]int{reloaded: afterReload}
			for _, db := range []*olaptest.Database{first, reloaded, reloaded.Reshuffle(r)} {
				source.Set(db)
				snap := olaptest.Pin(t, source)
				want := show(execute(t, engine.NewSession(engine.Options{}), snap, mdx))
				if sharesCache {
					s = engine.NewSession(engine.Options{})
					snap = olaptest.Pin(t, cached)
				}
				result, err := execute(t, s, snap, mdx)
				if got, n := show(result, err), cmp.Or(requests[db], 2); got != want || result.Stats.SliceRequests != n {
					t.Errorf("%s: got %s by %d requests, want %s by %d", region, got, result.Stats.SliceRequests, want, n)
				}
			}
		}
	}
}

func TestExplainSaysWhatWentCellByCell(t *testing.T) {
	t.Parallel()
	snap := fixture(t, "shop", "")
	for formula, want := range map[string]string{
		"Sum([Geo].CurrentMember.Children, [Units] * 2)": "...CELLS | 3 | blocks...  Sum | - | blocks...    * | - | blocks...",
		"[Units] + Correlation([Time].[Month].Members, [Units], [Revenue])": "...CELLS | 3 | blocks...  + | - | blocks" +
			"...Value | - | blocks...Correlation | - | cell by cell |...",
		"[Units] + (It, [Geo].CurrentMember.PrevMember)":     "...Value | - | cell by cell: its formula is recursive...",
		`IIf([Units] > 0, Error("no"), 1)`:                   "...CELLS | 3 | cell by cell: a cell may fail: no...",
		"Count(Exists([Geo].[City].Members, [Geo].[Italy]))": "...Count | - | cell by cell |...",
	} {
		mdx := "EXPLAIN WITH MEMBER It AS " + formula + " SELECT It ON 0, [Geo].[Country].Members ON 1 FROM Shop"
		if got := show(execute(t, engine.NewSession(engine.Options{}), snap, mdx)); !fits(got, want) {
			t.Errorf("%s:\n got: %s\nwant: %s", formula, got, want)
		}
	}
	rows := olaptest.Pin(t, olaptest.NewSource(olaptest.Random(1)))
	const existing = "EXPLAIN SELECT [Geo].[Places].[City].Members * [Geo].[Size].[Size].Members ON 0 FROM Sales"
	got := show(execute(t, engine.NewSession(engine.Options{}), rows, existing))
	if !strings.Contains(got, "SLICE 1 of a dimension's rows") {
		t.Errorf("%s: got %s", existing, got)
	}
}
