package provider_test

import (
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	"github.com/pivotkit/pivotkit/provider/xmla"
)

// Each amount is a power of two, so a total names its facts.
const towns = `day,country,town,amount
2024-01-05,France,Paris,1
2024-02-05,France,Lyon,2
2025-01-05,France,Paris,4
2025-02-05,USA,Paris,8
2025-02-06,USA,Austin,16
`

const townRoles = `roles:
  - {name: USA, cubes: [{cube: Sales, dimensions: [{dimension: Geo, members: [{allow: "[Geo].[USA]"}]}]}]}
  - {name: Full, cubes: [{cube: Sales, dimensions: [{dimension: Geo, fullTotals: true, members: [{allow: "[Geo].[USA].[Austin]"}]}]}]}
  - {name: Countries, cubes: [{cube: Sales, dimensions: [{dimension: Geo, topLevel: Country}]}]}
  - {name: Monthly, cubes: [{cube: Sales, dimensions: [{dimension: Date, bottomLevel: Month}]}]}
  - {name: Recent, cubes: [{cube: Sales, dimensions: [{dimension: Date, members: [{allow: "[Date].[2025]"}]}]}]}
`

// buildTowns builds a cube that has a script, and returns its path.
func buildTowns(t *testing.T, dir, script string) string {
	t.Helper()
	yaml := `name: Towns
cubes:
  - name: Sales
    from: sales
    dimensions: [{name: Date, date: day}, {name: Geo, levels: [{name: Country}, {name: Town}]}]
    measures: [{name: Amount, sum: amount}, {name: Towns, distinctCount: town}]
    calculated:
      - {name: Last Year, mdx: "(ParallelPeriod([Date].[Year], 1, [Date].CurrentMember), [Amount])"}
      - {name: To Date, mdx: "Sum(Ytd(), [Amount])"}
    script: |
      ` + script + "\n" + townRoles
	return buildFrom(t, dir, map[string]string{"sales.csv": towns, "towns.yaml": yaml})
}

// buildFrom writes some files, builds the definition towns.yaml among them, and returns the cube's path.
func buildFrom(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "towns.cub")
	must(localcube.Build(t.Context(), must(localcube.ReadDefinition(filepath.Join(dir, "towns.yaml"))), path, localcube.BuildOptions{}))
	return path
}

// expectMissing checks that the one cell of a statement fails for want of something.
func expectMissing(t *testing.T, conn *provider.Conn, mdx, want string) {
	t.Helper()
	cell := must(conn.Query(t.Context(), mdx)).Cells[0]
	if cell.Err == nil || !errors.Is(cell.Err, olap.ErrMissing) || !errors.Is(cell.Err, olap.ErrEvaluation) ||
		!strings.Contains(cell.Err.Message, want) {
		t.Errorf("%s: got %v and %v, want a failure with %q", mdx, cell.Value, cell.Err, want)
	}
}

func saveAs(t *testing.T, origin *provider.Conn, options provider.SaveOptions) (path string, warnings string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "saved.cub")
	report := must(origin.Save(t.Context(), path, options))
	if c := must(origin.VerifySaved(t.Context(), path)); !c.Current || len(c.Differences) > 0 {
		t.Errorf("a new copy gives %+v", c)
	}
	return path, strings.Join(report.Warnings, "\n")
}

func where(sets ...string) provider.SaveOptions { return provider.SaveOptions{Where: sets} }

const amount = "SELECT Amount ON 0 FROM Sales"

func TestAScriptOnHiddenLevelsFailsUnderARoleAndIsSaved(t *testing.T) {
	path := buildTowns(t, t.TempDir(), "SCOPE([Date].[Day].Members); THIS = THIS * 2; END SCOPE;")
	monthly := open(t, "Data Source="+path+";Roles=Monthly")
	expectMissing(t, monthly, amount, "cells that the role hides")
	expectMissing(t, monthly, "WITH MEMBER X AS IIf(IsError([Amount]), 0, 1) SELECT X ON 0 FROM Sales", "the role hides")
	expect(t, monthly, "SELECT Towns ON 0 FROM Sales", "3")

	saved, warnings := saveAs(t, open(t, path), provider.SaveOptions{Dimensions: []string{"Geo"}})
	expect(t, open(t, saved), amount, "62")
	if !strings.Contains(warnings, "[Date] is saved down to its level Day, hidden, because the cube's script needs it") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestARegionKeepsItsMembersAndNamesNoOthers(t *testing.T) {
	path := buildTowns(t, t.TempDir(), "SCOPE([Amount], {[Lyon], [Paris], [Austin]}); THIS = THIS * 100; END SCOPE;")
	saved, _ := saveAs(t, open(t, path), where("[Geo].[USA]"))
	for _, connection := range []string{"Data Source=" + path + ";Roles=USA", saved} {
		expect(t, open(t, connection), "SELECT Amount ON 0, [Geo].Members ON 1 FROM Sales", "1608 1608 1600 8")
	}
	if script := must(localcube.Info(t.Context(), saved)).Schema.Cubes[0].Script; strings.Contains(script, "Lyon") ||
		strings.Contains(script, "Paris") {
		t.Errorf("the script is %q", script)
	}
	full := open(t, "Data Source="+path+";Roles=Full")
	expect(t, full, amount+" WHERE [Geo].[Austin]", "1600")
	expectMissing(t, full, amount, "members of [Geo] that the role hides")
}

func TestARegionThatFollowsTheFactsIsTheOrigins(t *testing.T) {
	dir := t.TempDir()
	path := buildTowns(t, dir, "SCOPE([Amount], BottomCount([Geo].[Town].Members, 1, [Amount])); THIS = THIS * 100; END SCOPE;")
	usa := open(t, "Data Source="+path+";Roles=USA")
	expect(t, usa, amount, "24")
	if err := os.WriteFile(filepath.Join(dir, "sales.csv"),
		[]byte(towns+"2025-02-06,France,Lyon,64\n2025-02-06,France,Paris,64\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	must(localcube.Refresh(t.Context(), path, localcube.ProcessOptions{}))
	expect(t, usa, "REFRESH CUBE Sales", "")
	expect(t, usa, amount, "816")
}

func TestARegionThatDependsOnTheUserIsNotPinned(t *testing.T) {
	path := buildTowns(t, t.TempDir(),
		`SCOPE([Amount], Filter([Geo].[Town].Members, [Geo].CurrentMember.Name = CustomData())); THIS = 0; END SCOPE;`)
	expect(t, open(t, "Data Source="+path+";Roles=Recent;CustomData=Austin"), amount, "12")
	expectMissing(t, open(t, "Data Source="+path+";Roles=USA;CustomData=Austin"), amount, "the role hides")
}

func TestUnderARoleAScriptTakesNoPartForTheWhole(t *testing.T) {
	for value, want := range map[string]string{
		"THIS / ([Geo].[All], [Towns])":                      "all of [Geo]",
		"THIS - 60 / [Geo].[Town].Members.Count":             "lists the members under",
		"IIf(Rank([Geo].CurrentMember, Least) > 0, 0, THIS)": "a set that depends on what the role hides",
	} {
		script := "CREATE SET Least AS BottomCount([Geo].[Town].Members, 1, [Towns]); SCOPE([Amount], [Geo].[Town].Members); THIS = " +
			value + "; END SCOPE;"
		usa := open(t, "Data Source="+buildTowns(t, t.TempDir(), script)+";Roles=USA")
		expectMissing(t, usa, amount, want)
		expect(t, usa, "WITH MEMBER X AS ([Geo].[All], [Towns]) SELECT X ON 0 FROM Sales", "2")
	}
}

func TestAFormulaThatLooksOutsideFails(t *testing.T) {
	path := buildTowns(t, t.TempDir(),
		`CREATE SET Best AS TopCount([Geo].[Town].Members, 3, [Amount]); CREATE MEMBER Measures.[Of Best] AS Sum(Best, [Amount]);
      CREATE MEMBER Measures.Capital AS ([Paris], [Amount]);
          CREATE MEMBER Measures.Share AS [Amount] / ([Geo].CurrentMember.Parent, [Amount]);`)
	origin := open(t, path)
	year, warnings := saveAs(t, origin, where("[Date].[2025]"))
	for _, conn := range []*provider.Conn{open(t, year), open(t, "Data Source="+path+";Roles=Recent")} {
		expectMissing(t, conn, "SELECT [Last Year] ON 0 FROM Sales WHERE [Date].[Jan 2025]",
			"a member of [Date].[Year] before [Date].[2025]")
		expectMissing(t, conn, "WITH MEMBER X AS Sum(LastPeriods(3), [Amount]) SELECT X ON 0 FROM Sales WHERE [Date].[Feb 2025]", "before")
		expect(t, conn, "SELECT [To Date] ON 0 FROM Sales WHERE [Date].[Feb 2025]", "28")
	}
	if !strings.Contains(warnings, "[Last Year] looks outside the subset") || strings.Contains(warnings, "To Date") {
		t.Errorf("the warnings are %q", warnings)
	}

	saved, _ := saveAs(t, origin, where("[Geo].[USA]"))
	usa := open(t, saved)
	expectMissing(t, usa, "SELECT Capital ON 0 FROM Sales", "[Geo].[France].[Paris], which the saved subset leaves out")
	expectMissing(t, usa, "SELECT [Of Best] ON 0 FROM Sales", "all of the set [Best]")
	expectMissing(t, usa, "SELECT Share ON 0 FROM Sales WHERE [Geo].[USA]", "all of [Geo]")
	expect(t, usa, "SELECT {Amount, Share} ON 0, Best ON 1 FROM Sales", "16 0.6666666666666666 8 0.3333333333333333")
	expectMissing(t, open(t, "Data Source="+path+";Roles=Countries"), "SELECT Share ON 0 FROM Sales WHERE [Geo].[USA]", "above [Geo].[USA]")
	if _, err := open(t, "Data Source="+path+";Roles=USA").Query(t.Context(),
		"SELECT Capital ON 0 FROM Sales"); !errors.Is(err, olap.ErrUnknownName) {
		t.Errorf("under a role the formula gives %v", err)
	}
}

func TestACopyOfACopyKnowsWhatTheFirstLacked(t *testing.T) {
	first, _ := saveAs(t, open(t, buildTowns(t, t.TempDir(), "CALCULATE;")), where("{[Date].[Feb 2024], [Date].[2025]}"))
	second, _ := saveAs(t, open(t, first), where("{[Date].[Feb 2024], [Date].[Jan 2025], [Date].[Feb 2025]}"))
	conn := open(t, second)
	expect(t, conn, "SELECT [Last Year] ON 0 FROM Sales WHERE [Date].[Feb 2025]", "2")
	expectMissing(t, conn, "SELECT [Last Year] ON 0 FROM Sales WHERE [Date].[Jan 2025]", "before [Date].[2024].[Q1 2024].[Feb 2024]")
	expect(t, conn, "SELECT [To Date] ON 0 FROM Sales", "28")
}

func TestFormulasFollowNewNames(t *testing.T) {
	origin := open(t, buildTowns(t, t.TempDir(), "([Measures].[Amount], [Geo].[USA].[Austin]) = THIS * 10;"))
	path := filepath.Join(t.TempDir(), "renamed.cub")
	must(origin.Query(t.Context(), "CREATE GLOBAL CUBE Part STORAGE '"+path+"' FROM Sales "+
		"(MEASURE Sales.Amount AS Sold, MEASURE Sales.[Last Year] AS Before, DIMENSION Sales.Geo AS Place, "+
		"DIMENSION Sales.[Date] AS Period)"))
	expect(t, open(t, path), "SELECT {Sold, Before} ON 0 FROM Part WHERE [Period].[2025]", "172 3")
	if c := must(origin.VerifySaved(t.Context(), path)); len(c.Differences) > 0 {
		t.Errorf("a new copy gives %+v", c)
	}
}

func TestVerifyingComparesThroughTheScript(t *testing.T) {
	dir := t.TempDir()
	saved, _ := saveAs(t, open(t, buildTowns(t, dir, "([Amount], [Geo].[Austin]) = THIS * 2;")), where("[Geo].[USA]"))
	changed := open(t, buildTowns(t, dir, "([Amount], [Geo].[Austin]) = THIS * 3;"))
	if c := must(changed.VerifySaved(t.Context(), saved)); len(c.Differences) == 0 ||
		c.Differences[0] != "[Amount] comes to 40 in the file and 56 at the origin" {
		t.Errorf("got %+v", c)
	}
}

func TestASubsetFromAnXMLAServerKnowsItsEdges(t *testing.T) {
	file := must(localcube.Open(buildTowns(t, t.TempDir(), "CALCULATE;"), localcube.OpenOptions{}))
	server := httptest.NewServer(xmla.NewHandler(xmla.Options{}, xmla.Database{Name: "Towns", Source: file}))
	t.Cleanup(func() {
		server.Close()
		_ = file.Close()
	})
	saved, _ := saveAs(t, open(t, server.URL), provider.SaveOptions{Where: []string{"[Date].[2025]"}, Depth: []string{"[Date].[Month]"}})
	conn := open(t, saved)
	expect(t, conn, "SELECT [To Date] ON 0 FROM Sales WHERE [Date].[Feb 2025]", "28")
	expectMissing(t, conn, "SELECT [Last Year] ON 0 FROM Sales WHERE [Date].[Feb 2025]", "the saved subset leaves out")
	expectMissing(t, conn, "WITH MEMBER X AS ([Date].PrevMember, [Amount]) SELECT X ON 0 FROM Sales WHERE [Date].[Jan 2025]", "before")
}

func TestABudgetInAFileOfFormat1KeepsRepeating(t *testing.T) {
	table := func(a, b string, rows ...[]any) source.Table {
		return source.Table{Columns: []source.Column{{Name: a}, {Name: b}}, Rows: source.Rows(rows...)}
	}
	rows := source.Tables{
		"product": table("product", "category", []any{"Green", "Tea"}, []any{"Black", "Tea"}),
		"sales":   table("product", "units", []any{"Green", 60}),
		"budget":  table("category", "budget", []any{"Tea", 200}),
	}
	path := filepath.Join(t.TempDir(), "budget.cub")
	if err := os.WriteFile(path, must(os.ReadFile("testdata/budget1.cub")), 0o600); err != nil {
		t.Fatal(err)
	}
	const mdx = "SELECT Budget ON 0, {[Tea], [Green]} ON 1 FROM Sales"
	expect(t, open(t, path), mdx, "100 100")
	info := must(localcube.Info(t.Context(), path))
	if info.Format != 1 {
		t.Errorf("the format is %d", info.Format)
	}
	must(localcube.Process(t.Context(), path, []localcube.Command{{Type: "full"}}, localcube.ProcessOptions{Source: rows}))
	expect(t, open(t, path), mdx, "200 200")
	saved, _ := saveAs(t, open(t, path), where("[Green]"))
	expect(t, open(t, saved), mdx, "200 200")
	must(localcube.Build(t.Context(), info.Definition, path, localcube.BuildOptions{Source: rows}))
	expect(t, open(t, path), mdx, "200 ")
}

func TestTwoRolesDoNotMakeAWholeOfTheirParts(t *testing.T) {
	path := buildTowns(t, t.TempDir(), "SCOPE([Amount], [Geo].[Town].Members); THIS = THIS / ([Geo].[All], [Towns]); END SCOPE;")
	expectMissing(t, open(t, "Data Source="+path+";Roles=USA,Recent"), amount, "all of [Geo]")
	expect(t, open(t, "Data Source="+path+";Roles=USA,Countries"), amount+" WHERE ([Geo].[USA], [Date].[2025])", "12")

	both := open(t, "Data Source="+buildTowns(t, t.TempDir(), "CALCULATE;")+";Roles=USA,Recent")
	expect(t, both, "SELECT {[Amount], [To Date]} ON 0 FROM Sales WHERE [Feb 2025]", "24 28")
	expectMissing(t, both, "SELECT [Last Year] ON 0 FROM Sales WHERE [Date].[2025]", "the role hides")
}

func TestAnAssignedTotalFailsWhereALaterAssignmentMayChangeItsMissingParts(t *testing.T) {
	const total = "WITH MEMBER X AS ([Amount], [Geo].[All]) SELECT X ON 0 FROM Sales"
	origin := open(t, buildTowns(t, t.TempDir(), "([Amount], [Geo].Members) = 1; ([Amount], [Lyon]) = 10;"))
	expect(t, origin, total, "12")
	saved, _ := saveAs(t, origin, where("[Geo].[USA]"))
	expectMissing(t, open(t, saved), total, "all of [Geo]")
}

func TestARoleOfEveryTagStillHidesTheUntagged(t *testing.T) {
	path := buildFrom(t, t.TempDir(), map[string]string{
		"sales.csv": "id,amount\n1,1\n2,2\n", "tagged.csv": "id,tag\n1,New\n", "tags.csv": "tag\nNew\n",
		"towns.yaml": `cubes:
  - name: Sales
    from: sales
    dimensions: [{name: Tag, from: tags, key: tag, bridge: {from: tagged, key: id, member: tag}, via: id, levels: [{name: Tag}]}]
    measures: [{name: Amount, sum: amount}, {name: Base, sum: amount}]
    script: ([Amount], [Tag].[New]) = ([Base], [Tag].[All]);
roles: [{name: Tagged, cubes: [{cube: Sales, dimensions: [{dimension: Tag, members: [{allow: "[Tag].[New]"}]}]}]}]
`})
	expect(t, open(t, path), amount+" WHERE [Tag].[New]", "3")
	expectMissing(t, open(t, "Data Source="+path+";Roles=Tagged"), amount+" WHERE [Tag].[New]", "all of [Tag]")
}

func TestAHiddenMemberDoesNotDecideHowATotalIsTakenApart(t *testing.T) {
	path := buildFrom(t, t.TempDir(), map[string]string{
		"sales.csv": "day,line,sign,amount\n2025-01-05,Costs,-,1\n2025-02-05,Fees,+,2\n",
		"towns.yaml": `cubes:
  - name: Sales
    from: sales
    dimensions: [{name: Date, date: day}, {name: Line, levels: [{name: Line, operator: sign}]}]
    measures: [{name: Amount, lastNonEmpty: amount}]
    script: ([Date].[Day].Members, {[Line].[All], [Line].[Fees]}) = 5;
roles: [{name: Costs, cubes: [{cube: Sales, dimensions: [{dimension: Line, members: [{allow: "[Line].[Costs]"}]}]}]}]
`})
	expect(t, open(t, path), "SELECT Amount ON 0 FROM (SELECT [Line].[Costs] ON 0 FROM Sales)", "5")
	expect(t, open(t, "Data Source="+path+";Roles=Costs"), amount, "5")
}
