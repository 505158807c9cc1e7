package provider_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// onEachProtocol runs a test with a function that gives the connection string of a server.
func onEachProtocol(t *testing.T, test func(t *testing.T, connectionTo func(*server) string)) {
	for name, connection := range map[string]string{
		"pings": "ws://HOST/sync;Auto Synch Period=5", "no pings": "ws://HOST/sync;Auto Synch Period=0",
		"XMLA": "http://HOST/xmla;Auto Synch Period=0",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(s *server) string { return strings.Replace(connection, "HOST", s.address, 1) })
		})
	}
}

// await waits until a connection finds its server away, or back.
func await(t *testing.T, conn *provider.Conn, offline bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if must(conn.Status(t.Context())).Freshness.Offline == offline {
			return
		}
	}
	t.Fatalf("the connection never became offline=%v", offline)
}

// needsServer reports whether a statement, or one of its cells, fails as offline.
func needsServer(result *provider.Cellset, err error) bool {
	if err != nil {
		return errors.Is(err, olap.ErrOffline)
	}
	for _, cell := range result.Cells {
		if cell.Err != nil && errors.Is(cell.Err, olap.ErrOffline) {
			return true
		}
	}
	return false
}

func TestTheNewestDataThatCanAnswerDoes(t *testing.T) {
	const (
		newTown = "2025-12-31,Norway,Bodø,Tea,Eve,100,1.00\n"
		inTown  = "SELECT Geo.Norway.[Bodø] ON 0 FROM Sales WHERE Measures.Units"
		buyers  = "SELECT FROM Sales WHERE Measures.Buyers"
	)
	onEachProtocol(t, func(t *testing.T, connectionTo func(*server) string) {
		dir := t.TempDir()
		s := serve(t, buildShop(t, dir, ""))
		saved, _ := saveAs(t, open(t, s.address), provider.SaveOptions{})
		buildShop(t, dir, newTown)
		conn := open(t, connectionTo(s)+";Offline File="+saved)
		expect(t, conn, units, "128")
		expect(t, conn, inTown, "100")

		s.stop()
		await(t, conn, true)
		cached := expect(t, conn, units, "128").Freshness
		expect(t, conn, inTown, "100")
		filed := expect(t, conn, buyers, "4").Freshness
		if !cached.Offline || !filed.Offline || !filed.AsOf.Before(cached.AsOf) {
			t.Errorf("the cache is %+v, and the file %+v", cached, filed)
		}
		refuse(t, conn, "SELECT Geo.Norway.[Bodø] ON 0 FROM Sales WHERE Measures.Buyers", olap.ErrOffline)

		// Another program saves the file again, from data that this connection never saw.
		must(open(t, buildShop(t, dir, newTown+newTown)).Save(t.Context(), saved, provider.SaveOptions{}))
		expect(t, conn, units, "228")
		s.start()
		await(t, conn, false)
	})
}

func TestAPartDoesNotStandInForTheWhole(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, connectionTo func(*server) string) {
		s := serve(t, buildShop(t, t.TempDir(), ""))
		saved, _ := saveAs(t, open(t, connectionTo(s)), where("[Geo].[Norway]"))
		connection := connectionTo(s) + ";Offline File=" + saved
		s.stop()

		conn := open(t, connection)
		result := expect(t, conn, "SELECT {Geo.[All], Geo.Norway, Geo.Norway.Oslo} ON 0 FROM Sales WHERE Measures.Units", "#ERR 18 11")
		if err := result.Cells[0].Err; err == nil || !errors.Is(err, olap.ErrOffline) ||
			!strings.Contains(result.Freshness.Covers, "Norway") {
			t.Errorf("the total gives %v, and %+v", err, result.Freshness)
		}
		expect(t, conn, "SELECT Units ON 0 FROM (SELECT Geo.Norway ON 0 FROM Sales)", "18")
		refuse(t, conn, "SELECT Geo.France ON 0 FROM Sales", olap.ErrOffline)
		refuse(t, conn, "SELECT Geo.Country.Members ON 0 FROM Sales", olap.ErrOffline)
		expect(t, open(t, connection+";Partial Answers=True"), units, "18")
		expect(t, open(t, saved), units, "18")

		s.start()
		await(t, conn, false)
		expect(t, conn, units, "28")
	})
}

const standInCube = `name: Towns
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: day}
      - name: Geo
        attributes: [{name: Country}, {name: Size}]
        hierarchies: [{name: Geo, levels: [{name: Country}, {name: Town}]}]
      - {name: Plan, levels: [{name: Plan}], noAll: true}
    measures: [{name: Amount, sum: amount}, {name: Towns, distinctCount: town}, {name: Most, max: amount}]
    calculated:
      - {name: Last Year, mdx: "(ParallelPeriod([Date].[Year], 1, [Date].CurrentMember), [Amount])"}
      - {name: To Date, mdx: "Sum(Ytd(), [Amount])"}
      - {name: Share, mdx: "[Amount] / ([Amount], [Geo].[Geo].[All])"}
      - {name: Days, mdx: "Descendants([Date].CurrentMember, [Date].[Day]).Count"}
    sets: [{name: Best, mdx: "TopCount([Geo].[Geo].[Town].Members, 2, [Amount])"}]
roles:
  - {name: USA, cubes: [{cube: Sales, dimensions: [{dimension: Geo, hierarchy: Geo, members: [{allow: "[Geo].[Geo].[USA]"}]}]}]}
  - {name: Full, cubes: [{cube: Sales, dimensions: [{dimension: Geo, hierarchy: Geo, fullTotals: true,
      members: [{allow: "[Geo].[Geo].[USA].[Austin]"}]}]}]}
`

const standInFacts = `day,country,town,size,plan,amount
2024-01-05,France,Paris,big,Actual,1
2024-02-05,France,Lyon,small,Actual,2
2025-01-05,France,Paris,big,Actual,4
2025-02-05,USA,Paris,small,Actual,8
2025-02-06,USA,Austin,big,Actual,16
2024-03-06,USA,Austin,big,Actual,32
2025-01-06,USA,Austin,big,Budget,64
2025-01-07,France,Lyon,small,Budget,128
`

// standInQueries crosses what may stand in the columns, the rows, FROM and WHERE.
func standInQueries() (queries []string) {
	columns := []string{"Amount", "{Towns, Most}", "[Last Year]", "[To Date]", "Share", "Days", "Measures.Members",
		"Measures.AllMembers", "Measures.DefaultMember"}
	rows := []string{
		"Geo.Geo.USA", "Geo.Geo.[All]", "Geo.Geo.Members", "Geo.Geo.USA.Children", "Geo.Geo.Town.Paris", "Best",
		"Geo.Size.Members", "Geo.Country.USA",
		"TopCount(Geo.Geo.Town.Members, 1)", "NON EMPTY Date.[Day].Members", "NON EMPTY Date.Month.Members * Geo.Geo.USA.Children",
		"Date.[2025].Children", "Date.[Jan 2025].PrevMember",
		"Date.[Year].Members", "LastPeriods(3, Date.[Feb 2025])", "Geo.Geo.[All].FirstChild",
		"DrilldownLevel({Geo.Geo.USA})", "Filter(Geo.Geo.USA.Children, (Amount, Geo.Geo.[All]) > 60)",
		"Plan.Members", "Descendants(Date.[Feb 2025], , LEAVES)",
	}
	cubes := []string{
		"Sales", "(SELECT Geo.Geo.USA ON 0 FROM Sales)", "(SELECT Date.[2025] ON 0 FROM Sales)", "(SELECT {Geo.Size.big} ON 0 FROM Sales)",
	}
	slicers := []string{"", "Geo.Country.USA", "Date.[2025]", "{Date.[Jan 2025], Date.[Feb 2025]}", "(Plan.Budget, Geo.Size.big)"}
	for i, row := range rows {
		for j, cube := range cubes {
			for k, slicer := range slicers {
				column := columns[(i+2*j+3*k)%len(columns)]
				if slicer != "" {
					slicer = " WHERE " + slicer
				}
				queries = append(queries, fmt.Sprintf("SELECT %s ON 0, %s ON 1 FROM %s%s", column, row, cube, slicer))
			}
		}
	}
	return append(queries, "SELECT FROM Sales", "DRILLTHROUGH SELECT FROM Sales",
		"DRILLTHROUGH SELECT FROM Sales WHERE (Geo.Geo.USA, Date.[2025])")
}

// sameOrOffline compares a stand-in's result with the server's, but for the cells that fail as offline.
func sameOrOffline(got, want *provider.Cellset) bool {
	shown := func(result *provider.Cellset) string {
		var names []string
		for _, axis := range result.Axes {
			for _, tuple := range axis.Tuples {
				for _, member := range tuple {
					names = append(names, member.UniqueName)
				}
			}
		}
		return fmt.Sprint(names, result.Table)
	}
	if shown(got) != shown(want) {
		return needsServer(got, nil) && len(got.Cells) > len(want.Cells) // NON EMPTY keeps what has failed
	}
	for i, cell := range got.Cells {
		if (cell.Err == nil || !errors.Is(cell.Err, olap.ErrOffline)) && cell.Formatted() != want.Cells[i].Formatted() {
			return false
		}
	}
	return true
}

func TestAStandInAnswersAsTheServerOrNotAtAll(t *testing.T) {
	path := buildFrom(t, t.TempDir(), map[string]string{"sales.csv": standInFacts, "towns.yaml": standInCube})
	cases := map[string]struct {
		roles    string
		options  provider.SaveOptions
		answered string // a statement that lies within the file
	}{
		"whole": {answered: "SELECT Measures.AllMembers ON 0, Geo.Geo.Members ON 1 FROM Sales"},
		"a country": {options: where("Geo.Geo.USA"), answered: "SELECT Amount ON 0, " +
			"NON EMPTY Date.[Day].Members * Geo.Geo.Town.Members ON 1 FROM (SELECT Geo.Geo.USA ON 0 FROM Sales)"},
		"an attribute": {
			options: where("Geo.Country.USA"), answered: "SELECT Towns ON 0, Geo.Geo.Town.Members ON 1 FROM Sales WHERE Geo.Country.USA",
		},
		"a size": {options: where("Geo.Size.big"), answered: "SELECT Amount ON 0, Geo.Geo.USA ON 1 FROM Sales WHERE Geo.Size.big"},
		"a town": {
			options:  where("Geo.Geo.USA.Austin"),
			answered: "SELECT [Last Year] ON 0, Date.Members ON 1 FROM Sales WHERE Geo.Geo.Town.Austin",
		},
		"a year":  {options: where("Date.[2025]"), answered: "SELECT {[To Date], Share} ON 0, Date.[2025].Children ON 1 FROM Sales"},
		"a month": {options: where("Date.[Feb 2025]"), answered: "SELECT Days ON 0 FROM Sales WHERE Date.[Feb 2025]"},
		"two sets": {
			options:  where("Date.[2025]", "Geo.Geo.USA"),
			answered: "SELECT Geo.Geo.USA ON 0 FROM Sales WHERE {Date.[Jan 2025], Date.[Feb 2025]}",
		},
		"tuples":     {options: where("{(Geo.Geo.USA, Date.[2025]), (Geo.Geo.France, Date.[2024])}")},
		"no default": {options: where("Plan.Budget"), answered: "SELECT Amount ON 0 FROM Sales WHERE Plan.Budget"},
		"measures": {
			options:  provider.SaveOptions{Measures: []string{"Towns", "Most"}},
			answered: "SELECT Most ON 0, Geo.Geo.Members ON 1 FROM Sales",
		},
		"depth": {
			options:  provider.SaveOptions{Depth: []string{"Date.Month", "Geo.Geo.Country"}},
			answered: "SELECT Date.Month.Members ON 0 FROM Sales",
		},
		"out of sight": {options: provider.SaveOptions{Dimensions: []string{"Date"}, Where: []string{"Geo.Geo.USA"}}},
		"a role":       {roles: "USA", answered: "SELECT Share ON 0, Geo.Geo.Members ON 1 FROM Sales"},
		"both":         {roles: "USA", options: where("Date.[2025]"), answered: "SELECT Geo.Geo.Members ON 0 FROM Sales WHERE Date.[2025]"},
		"full totals":  {roles: "Full"},
	}
	gone := serve(t, path)
	gone.stop()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			origin := open(t, path+";Roles="+c.roles)
			saved := filepath.Join(t.TempDir(), "saved.cub")
			must(origin.Save(t.Context(), saved, c.options))
			conn := open(t, gone.address+";Offline File="+saved+";Roles="+c.roles)
			queries := standInQueries()
			if c.answered != "" {
				if result, err := conn.Query(t.Context(), c.answered); err != nil || needsServer(result, nil) {
					t.Errorf("%s is not answered: %v", c.answered, err)
				}
				queries = append(queries, c.answered)
			}
			for _, mdx := range queries {
				want, wantErr := origin.Query(t.Context(), mdx)
				got, err := conn.Query(t.Context(), mdx)
				switch {
				case wantErr != nil, errors.Is(err, olap.ErrOffline):
				case err != nil:
					t.Errorf("%s: %v", mdx, err)
				case !sameOrOffline(got, want):
					t.Errorf("%s:\ngot  %.600s\nwant %.600s", mdx, must(got.MarshalJSON()), must(want.MarshalJSON()))
				}
			}
		})
	}
}

func TestAnUnusableOfflineFileIsReportedOnOpening(t *testing.T) {
	s := serve(t, buildShop(t, t.TempDir(), ""))
	good, _ := saveAs(t, open(t, s.address), provider.SaveOptions{})
	spoil := func(change func([]byte) []byte) string {
		path := filepath.Join(t.TempDir(), "spoiled.cub")
		if err := os.WriteFile(path, change(must(os.ReadFile(good))), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	otherCubes := buildFrom(t, t.TempDir(), map[string]string{
		"sales.csv": towns, "towns.yaml": "cubes: [{name: Other, from: sales, measures: [{name: N, sum: amount}]}]",
	})
	sameCubes, _ := saveAs(t, open(t, serve(t, buildShop(t, t.TempDir(), lateSale)).address), provider.SaveOptions{})
	underRole, _ := saveAs(t, open(t, buildTowns(t, t.TempDir(), "")+";Roles=USA"), provider.SaveOptions{})
	for path, want := range map[string]error{
		filepath.Join(t.TempDir(), "none.cub"):               fs.ErrNotExist,
		spoil(func(b []byte) []byte { return b[:len(b)/2] }): olap.ErrDamaged,
		otherCubes: olap.ErrBadRequest,
		sameCubes:  olap.ErrBadRequest,
		underRole:  olap.ErrBadRequest,
	} {
		if _, err := provider.Open(t.Context(), s.address+";Offline File="+path); !errors.Is(err, want) ||
			!strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if _, err := provider.Open(t.Context(), "http://"+s.address+"/xmla;Offline File="+otherCubes); !errors.Is(err, olap.ErrBadRequest) {
		t.Errorf("over XMLA: %v", err)
	}
	if damage := must(localcube.Verify(t.Context(), good)); len(damage) > 0 {
		t.Errorf("the sound file has %v", damage)
	}
}

func TestASessionHoldsOnBothSidesOfAnOutage(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, connectionTo func(*server) string) {
		s := serve(t, buildShop(t, t.TempDir(), ""))
		saved, _ := saveAs(t, open(t, s.address), provider.SaveOptions{})
		conn := open(t, connectionTo(s)+";Offline File="+saved)
		expect(t, conn, "CREATE SUBCUBE Sales AS SELECT Geo.Norway ON 0 FROM Sales", "")
		s.stop()
		await(t, conn, true)
		expect(t, conn, units, "18")
		expect(t, conn, "CREATE MEMBER Sales.Measures.Twice AS 2 * Measures.Units", "")
		s.start()
		await(t, conn, false)
		expect(t, conn, "SELECT Twice ON 0 FROM Sales", "36")
	})
}
