package provider_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

const depotCube = `name: Depots
cubes:
  - name: Sales
    from: sales
    dimensions:
      - name: Date
        attributes: [{name: Year, period: year}, {name: Month, columns: [year, season], sort: day, label: month, period: month},
            {name: Season}]
        hierarchies: [{name: Calendar, levels: [{name: Year}, {name: Month}]}]
      - {name: Geo, levels: [{name: Country}, {name: State, hideIf: blank}, {name: Town}]}
      - {name: Plan, levels: [{name: Plan}], noAll: true}
      - {name: Staff, from: staff, key: id, via: seller, levels: [{name: Staff, column: id, label: name, parent: boss}]}
    measures: [{name: Amount, sum: amount}, {name: Most, max: amount}]
    groups:
      - {name: Targets, from: targets, links: [{dimension: Date, level: Year}], measures: [{name: Target, sum: target}]}
  - {name: Stock, from: sales, measures: [{name: Held, sum: amount}]}
roles:
  - {name: Mostly, cubes: [{cube: Sales, dimensions: [{dimension: Date, hierarchy: Calendar,
      members: [{deny: "[Date].[Calendar].[2024].[Jan24]"}]}]}]}
  - {name: Lately, cubes: [{cube: Sales, dimensions: [{dimension: Date, hierarchy: Calendar,
      members: [{allow: "[Date].[Calendar].[2025]"}]}]}]}
`

const depotFacts = `day,year,season,month,country,state,town,plan,seller,amount
1,2024,Jan,Jan24,USA,WA,Seattle,Actual,1,1
2,2024,Feb,Feb24,USA,WA,Tacoma,Actual,2,2
3,2025,Jan,Jan25,Israel,,Haifa,Actual,2,4
4,2025,Feb,Feb25,Israel,,Haifa,Actual,3,8
4,2025,Feb,Feb25,USA,WA,Seattle,Budget,3,16
`

func buildDepots(t *testing.T) string {
	return buildFrom(t, t.TempDir(), map[string]string{
		"towns.yaml": depotCube, "sales.csv": depotFacts,
		"staff.csv": "id,name,boss\n1,Ada,\n2,Ben,1\n3,Cy,1\n", "targets.csv": "year,target\n2024,30\n2025,100\n",
	})
}

func valueOf(formula, slicer string) string {
	if slicer != "" {
		slicer = " WHERE " + slicer
	}
	return "WITH MEMBER Measures.X AS " + formula + " SELECT Measures.X ON 0 FROM Sales" + slicer
}

// In each of these the file by itself has another answer than the cube.
func TestAStandInRefusesWhatItWouldGetWrong(t *testing.T) {
	s := serve(t, buildDepots(t))
	origin := open(t, s.address)
	overXMLA := open(t, "http://"+s.address+"/xmla")
	gone := serve(t, buildDepots(t))
	gone.stop()
	for name, c := range map[string]struct {
		from              *provider.Conn
		options           provider.SaveOptions
		refused, answered string
	}{
		"a selection of several levels": {origin, where("Date.Season.Jan"),
			"SELECT Amount ON 0 FROM Sales WHERE {Date.Calendar.[2024].Jan24, Date.Calendar.[2025]}",
			"SELECT Amount ON 0 FROM Sales WHERE {Date.Calendar.[2024].Jan24, Date.Calendar.[2025].Jan25}"},
		"a period beside a part of it": {origin, where("Date.Calendar.[2024].Jan24"),
			valueOf("Sum(Ytd(Date.Calendar.CurrentMember), Amount)", "{Date.Calendar.[2024].Jan24, Date.Calendar.[2024]}"),
			valueOf("Sum(LastPeriods(1, Date.Calendar.CurrentMember), Amount)", "Date.Calendar.[2024].Jan24")},
		"members that exist together": {origin, where("{Date.Calendar.[2024], Date.Calendar.[2025].Jan25}"),
			"SELECT {} ON 0, Date.Season.Members ON 1 FROM Sales WHERE Date.Year.[2025]",
			"SELECT {} ON 0, Date.Season.Members ON 1 FROM Sales WHERE Date.Month.Jan25"},
		"the years that a season touches": {origin, where("Date.Calendar.[2025]"),
			valueOf("ValidMeasure(Target)", "Date.Season.Feb"), valueOf("ValidMeasure(Target)", "Date.Calendar.[2025].Feb25")},
		"the current member at a default": {origin, where("Plan.Budget"),
			valueOf("Plan.CurrentMember.Name", ""), valueOf("Plan.CurrentMember.Name", "Plan.Budget")},
		"what exists with a default": {origin, where("Plan.Budget"),
			"SELECT {} ON 0, EXISTING {Plan.Budget} ON 1 FROM Sales", "SELECT {} ON 0, {Plan.Budget} ON 1 FROM Sales"},
		"the end of a ragged level": {origin, where("Geo.Israel"),
			valueOf("ClosingPeriod(Geo.State, Geo.[All]).Name", ""), valueOf("ClosingPeriod(Geo.Town, Geo.Israel).Name", "")},
		"an ancestor's own facts": {origin, where("Staff.Ada.Ben"),
			valueOf("Count(Staff.Ada.DataMember : Staff.Ada.Ben)", ""), valueOf("(Amount, Staff.Ada.Ben.DataMember)", "")},
		"the number of children": {origin, where("Geo.USA"),
			valueOf(`Geo.[All].Properties("CHILDREN_CARDINALITY")`, ""), valueOf(`Geo.USA.WA.Properties("CHILDREN_CARDINALITY")`, "")},
		"an ordinal": {origin, where("Geo.USA"),
			valueOf(`Geo.USA.Properties("MEMBER_ORDINAL")`, ""), valueOf(`Plan.Budget.Properties("MEMBER_ORDINAL")`, "")},
		"the number of levels": {origin, provider.SaveOptions{Depth: []string{"Geo.Country"}},
			valueOf("Geo.Levels.Count", ""), valueOf("Plan.Levels.Count", "")},
		"the number of hierarchies": {origin, provider.SaveOptions{Dimensions: []string{"Geo", "Plan"}},
			valueOf("Dimensions.Count", ""), valueOf("Dimensions(0).Name", "")},
		"a measure in a text": {origin, provider.SaveOptions{Measures: []string{"Amount"}},
			valueOf(`IsError(StrToValue("Measures.Most"))`, ""), valueOf(`IsError(StrToValue("Measures.Amount"))`, "")},
		"another cube": {origin, provider.SaveOptions{},
			valueOf(`IsError(LookupCube("Stock", "Measures.Held"))`, ""), valueOf(`LookupCube("Sales", "Measures.Amount")`, "")},
		"another cube's value": {origin, provider.SaveOptions{}, valueOf(`LookupCube("Stock", "Measures.Held")`, ""), valueOf("1", "")},
		"an attribute that follows": {overXMLA, provider.SaveOptions{},
			valueOf("Date.Year.CurrentMember.Name", "Date.Month.Jan25"), valueOf("Date.Month.CurrentMember.Name", "Date.Month.Jan25")},
		"an attribute that is restated": {overXMLA, provider.SaveOptions{},
			valueOf("(Amount, Date.Year.CurrentMember)", "Date.Month.Jan25"),
			"SELECT Date.Year.Members ON 0 FROM Sales WHERE Date.Month.Jan25"},
		"an attribute that is overwritten": {overXMLA, provider.SaveOptions{},
			valueOf("(Amount, Date.Year.[2024])", "Date.Month.Jan25"), valueOf("(Amount, Date.Year.[2024])", "Date.Year.[2025]")},
		"an attribute as a property": {
			overXMLA, provider.SaveOptions{}, valueOf(`Date.Month.Jan25.Properties("Year")`, ""), valueOf("1", ""),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Cube = "Sales"
			saved, _ := saveAs(t, c.from, c.options)
			conn := open(t, gone.address+";Offline File="+saved)
			if want := must(origin.Query(t.Context(), c.refused)); len(want.Cells) > 0 && want.Cells[0].Err != nil {
				t.Fatalf("the server gives %v", want.Cells[0].Err)
			}
			if got, err := conn.Query(t.Context(), c.refused); !needsServer(got, err) {
				t.Errorf("%s gives %v, %v", c.refused, got, err)
			}
			got, err := conn.Query(t.Context(), c.answered)
			if err != nil || needsServer(got, nil) || !sameOrOffline(got, must(origin.Query(t.Context(), c.answered))) {
				t.Errorf("%s gives %v, %v", c.answered, got, err)
			}
		})
	}
}

func TestAStandInDoesNotForgetThePeriodsOfARole(t *testing.T) {
	path := buildDepots(t)
	origin := open(t, path+";Roles=Lately")
	gone := serve(t, path)
	gone.stop()
	saved, _ := saveAs(t, origin, where("Date.Calendar.[2025].Jan25"))
	conn := open(t, gone.address+";Roles=Lately;Offline File="+saved)
	const toDate = "Sum(Ytd(Date.Calendar.CurrentMember), Amount)"
	expect(t, origin, valueOf(toDate, ""), "12")
	expect(t, conn, valueOf(toDate, ""), "#ERR")
	expect(t, conn, valueOf(toDate, "Date.Calendar.[2025].Jan25"), "4")
}

func TestSelectedPeriodsCountInAYearThatARoleShowsPartOf(t *testing.T) {
	conn := open(t, buildDepots(t)+";Roles=Mostly")
	expect(t, conn, `WITH MEMBER Measures.X AS (Amount, Date.Calendar.CurrentMember.NextMember)
		SELECT Measures.X ON 0 FROM (SELECT Date.Calendar.[2024].Feb24 ON 0 FROM Sales)`, "4")
}

func TestAStandInSkipsTheEmptyCellsOfWholeMembers(t *testing.T) {
	path := buildFrom(t, t.TempDir(), map[string]string{"sales.csv": standInFacts, "towns.yaml": standInCube})
	saved, _ := saveAs(t, open(t, path), where("Geo.Geo.USA"))
	gone := serve(t, path)
	gone.stop()
	conn := open(t, gone.address+";Max Tuples=1000;Offline File="+saved)
	expect(t, conn, "SELECT Amount ON 0, NON EMPTY Geo.Geo.USA.Children * Date.[Day].Members ON 1 FROM Sales", "32 16 8")
}

func TestAFileThatWillAnswerNoCellSaysSoWhileTheServerIsThere(t *testing.T) {
	s := serve(t, buildTowns(t, t.TempDir(), ""))
	saved, _ := saveAs(t, open(t, s.address), provider.SaveOptions{Dimensions: []string{"Date"}, Where: []string{"Geo.Geo.USA"}})
	result := must(open(t, s.address+";Offline File="+saved).Query(t.Context(), "SELECT FROM Sales"))
	if !strings.Contains(strings.Join(result.Warnings, "\n"), "will answer no cell") {
		t.Errorf("the warnings are %q", result.Warnings)
	}
}

func TestAFileOutlivesARebuildUnderAnotherLoopbackName(t *testing.T) {
	dir := t.TempDir()
	s := serve(t, buildShop(t, dir, ""))
	saved, _ := saveAs(t, open(t, s.address), provider.SaveOptions{})
	buildShop(t, dir, "")
	expect(t, open(t, strings.Replace(s.address, "127.0.0.1", "localhost", 1)+";Offline File="+saved), units, "28")
}

func TestASessionsMemberThatTheFileCannotComputeFailsAlone(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, connectionTo func(*server) string) {
		s := serve(t, buildShop(t, t.TempDir(), ""))
		saved := filepath.Join(t.TempDir(), "units.cub")
		must(open(t, s.address).Save(t.Context(), saved, provider.SaveOptions{Measures: []string{"Units"}}))
		conn := open(t, connectionTo(s)+";Offline File="+saved)
		expect(t, conn, "CREATE MEMBER Sales.Measures.Twice AS 2 * Measures.Buyers", "")
		s.stop()
		await(t, conn, true)
		expect(t, conn, units, "28")
		if result, err := conn.Query(t.Context(), "SELECT Twice ON 0 FROM Sales"); !needsServer(result, err) {
			t.Errorf("got %v, %v", result, err)
		}
	})
}

func TestAMissingCellKeepsItsKindOverXMLA(t *testing.T) {
	s := serve(t, buildShop(t, t.TempDir(), ""))
	result := must(open(t, "http://"+s.address+"/xmla").Query(t.Context(), valueOf(`Unavailable("not here")`, "")))
	if err := result.Cells[0].Err; err == nil || !errors.Is(err, olap.ErrMissing) {
		t.Errorf("got %v", err)
	}
}

func TestSavingThroughXMLALeavesOutAMeasureOfNoSavedDimension(t *testing.T) {
	s := serve(t, buildDepots(t))
	saved, warnings := saveAs(t, open(t, "http://"+s.address+"/xmla"), provider.SaveOptions{
		Cube: "Sales", Dimensions: []string{"Geo", "Plan"},
	})
	expect(t, open(t, saved), "SELECT Amount ON 0 FROM Sales", "15")
	if !strings.Contains(warnings, "[Target] is left out: it relates to none") {
		t.Errorf("the warnings are %q", warnings)
	}
}
