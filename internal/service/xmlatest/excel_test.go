package xmlatest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
)

const (
	excelAxis  = " DIMENSION PROPERTIES PARENT_UNIQUE_NAME, HIERARCHY_UNIQUE_NAME ON COLUMNS "
	excelCells = " CELL PROPERTIES VALUE, FORMAT_STRING, LANGUAGE, BACK_COLOR, FORE_COLOR, FONT_FLAGS"
	byUnits    = " WHERE ([Measures].[Units])"
)

// expect writes what [peer.cells] should return for some tuples, under a filter.
func expect(filter []string, tuples ...string) string {
	entries := make([]string, len(tuples))
	for i, tuple := range tuples {
		names := slices.DeleteFunc(strings.Split(tuple, "/"), func(name string) bool { return name == "All" || name == "" })
		entries[i] = fmt.Sprint(tuple, "=", units(append(names, filter...)...))
	}
	return strings.Join(entries, " ")
}

// ranked returns some items, the one with the most units first.
func ranked(items ...string) []string {
	slices.SortStableFunc(items, func(a, b string) int { return units(b) - units(a) })
	return items
}

// TestExcelSequence plays the requests that Excel is recorded to send, from
// connecting to showing details.
func TestExcelSequence(t *testing.T) {
	excel := &peer{
		t:          t,
		url:        serveShop(t, xmlaserver.Options{}),
		properties: "<LocaleIdentifier>1033</LocaleIdentifier><SafetyOptions>2</SafetyOptions>",
	}
	id := excel.beginSession()
	same := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", what, got, want)
		}
	}

	same("catalog", excel.column(excel.discover("DISCOVER_PROPERTIES",
		"PropertyName", "<Value>Catalog</Value><Value>MdpropMdxSubqueries</Value>"), "Value"), "Shop,7")
	same("rowset", excel.column(excel.discover("DISCOVER_SCHEMA_ROWSETS", "SchemaName", "MDSCHEMA_CUBES"), "SchemaName"), "MDSCHEMA_CUBES")
	same("quote", excel.column(excel.discover("DISCOVER_LITERALS", "LiteralName", "DBLITERAL_QUOTE_PREFIX"), "LiteralValue"), "[")
	same("catalogs", excel.column(excel.discover("DBSCHEMA_CATALOGS"), "CATALOG_NAME"), "Shop")
	excel.properties += "<Catalog>Shop</Catalog>"
	same("probe", excel.column(excel.discover("MDSCHEMA_LEVELS", "CUBE_NAME", "no such cube"), "LEVEL_NAME"), "")
	same("cubes", excel.column(excel.discover("MDSCHEMA_CUBES"), "IS_DRILLTHROUGH_ENABLED"), "true")

	fields := func(rowset, column string, more ...string) string {
		return excel.column(excel.discover(rowset, append(more, "CUBE_NAME", "Sales")...), column)
	}
	same("dimensions", fields("MDSCHEMA_DIMENSIONS", "DIMENSION_TYPE"), "2,1,3,3,3,3")
	same("origins", fields("MDSCHEMA_HIERARCHIES", "HIERARCHY_ORIGIN", "DIMENSION_UNIQUE_NAME", "[Geo]"), "1,2")
	same("levels", fields("MDSCHEMA_LEVELS", "LEVEL_CARDINALITY", "DIMENSION_UNIQUE_NAME", "[Product]"), "1,2,6")
	same("measures", fields("MDSCHEMA_MEASURES", "MEASURE_AGGREGATOR"), "1,1,2,3,5,8,8,1,127,127,127,127")
	same("properties", fields("MDSCHEMA_PROPERTIES", "PROPERTY_NAME", "PROPERTY_TYPE", "1"), "Floor Area")
	same("cell properties", fields("MDSCHEMA_PROPERTIES",
		"PROPERTY_NAME", "PROPERTY_TYPE", "2", "PROPERTY_NAME", "BACK_COLOR"), "BACK_COLOR")
	same("sets", fields("MDSCHEMA_SETS", "SET_NAME"), "Best Items")
	goal := fields("MDSCHEMA_KPIS", "KPI_GOAL")
	same("KPIs", excel.cells(excel.execute("SELECT {"+goal+"} ON 0 FROM Sales")), fmt.Sprint("Growth Goal=", 2*units()))
	same("groups", fields("MDSCHEMA_MEASUREGROUPS", "MEASUREGROUP_NAME"), "Sales,Rent")
	same("links", fields("MDSCHEMA_MEASUREGROUP_DIMENSIONS", "DIMENSION_UNIQUE_NAME", "MEASUREGROUP_NAME", "Rent"), "[Geo]")
	same("member", fields("MDSCHEMA_MEMBERS", "MEMBER_NAME", "MEMBER_UNIQUE_NAME", "[Product].[Food]", "TREE_OP", "13"),
		"All,Food,Bread,Rice,Soup")
	same("actions", fields("MDSCHEMA_ACTIONS", "ACTION_NAME", "COORDINATE", "([Measures].[Units])", "COORDINATE_TYPE", "6"), "")

	for _, step := range excelSteps() {
		reply := excel.execute(step.mdx + excelCells)
		if fault := faultOf(reply); fault != "" {
			t.Errorf("%s: %s\n%s", step.name, fault, step.mdx)
			continue
		}
		same(step.name, excel.cells(reply), step.want)
		checkDeclared(t, excel.root(reply))
	}

	details := excel.execute(
		"DRILLTHROUGH MAXROWS 1000 SELECT FROM [Sales] WHERE ((([Measures].[Units], [Date].[2024].[Q3 2024]), [Product].[Food]))")
	total := 0
	for _, row := range excel.root(details).Children {
		for _, value := range row.Children {
			n := 0
			if row.Name == "row" && strings.Contains(value.Name, "Units") {
				_, err := fmt.Sscan(value.Text, &n)
				check(t, err)
				total += n
			}
		}
	}
	same("show details", fmt.Sprint(total), fmt.Sprint(units("Q3", "Food")))

	excel.root(excel.execute("REFRESH CUBE [Sales]"))
	excel.header = `<EndSession xmlns="` + soap.AnalysisSpace + `" SessionId="` + id + `"/>`
	excel.root(excel.execute(""))
	excel.wantFault(excel.execute(""), "session")
	excel.validate()
}

type excelStep struct{ name, mdx, want string }

func excelSteps() []excelStep {
	const (
		products = "SELECT NON EMPTY Hierarchize({DrilldownLevel({[Product].[All]},,,INCLUDE_CALC_MEMBERS)})" + excelAxis
		expanded = "SELECT NON EMPTY Hierarchize(DrilldownMember({{DrilldownLevel({[Product].[All]},,,INCLUDE_CALC_MEMBERS)}}, " +
			"{[Product].[Drink], [Product].[Food]},,,INCLUDE_CALC_MEMBERS))" + excelAxis
	)
	families := []string{"All", "Drink", "Food"}
	drinks := ranked("Juice", "Tea", "Wine")
	foods := ranked("Bread", "Rice", "Soup")
	best := ranked(slices.Concat(drinks, foods)...)
	topPerFamily := func(function, n string) string {
		return expanded + "FROM (SELECT Generate(Hierarchize([Product].[Family].Members) AS [XL_Filter_Set_0], " + function +
			"(Filter(Except(DrilldownLevel([XL_Filter_Set_0].Current AS [XL_Filter_HelperSet_0], , 0), [XL_Filter_HelperSet_0]), " +
			"Not IsEmpty([Measures].[Units])), " + n + ", [Measures].[Units])) ON COLUMNS FROM [Sales])" + byUnits
	}
	only := func(drink, food string) string {
		return expect([]string{drink + "|" + food}, "All", "Drink", drink, "Food", food)
	}
	return []excelStep{
		{"one measure", "SELECT FROM [Sales]" + byUnits, expect(nil, "")},
		{"add a field", products + "FROM [Sales]" + byUnits, expect(nil, families...)},
		{"add a field, older style", "SELECT NON EMPTY Hierarchize(AddCalculatedMembers({DrilldownLevel({[Product].[All]})}))" +
			excelAxis + "FROM [Sales]" + byUnits,
			expect(nil, families...)},
		{"expand", "SELECT NON EMPTY Hierarchize(DrilldownMember({{DrilldownLevel({[Product].[All]},,,INCLUDE_CALC_MEMBERS)}}, " +
			"{[Product].[Food]},,,INCLUDE_CALC_MEMBERS))" +
			excelAxis + "FROM [Sales]" + byUnits, expect(nil, "All", "Drink", "Food", "Bread", "Rice", "Soup")},
		{"nested fields, one collapsed", "SELECT NON EMPTY Hierarchize(DrilldownMember(CrossJoin({[Product].[All], " +
			"[Product].[Family].AllMembers}, {([Geo].[Geo].[All])}), " +
			"{-{[Product].[Drink]}}, [Geo].[Geo]))" + excelAxis + "FROM [Sales]" + byUnits,
			expect(nil, "All/All", "Drink/All", "Food/All", "Food/FR", "Food/US")},
		{"multi-select", products + "FROM (SELECT ({[Date].[2024].[Q2 2024], [Date].[2024].[Q4 2024]}) ON COLUMNS FROM [Sales])" + byUnits,
			expect([]string{"Q2|Q4"}, families...)},
		{"label filter, nested", products +
			`FROM (SELECT Filter([Geo].[Geo].[City].AllMembers, (Left([Geo].[Geo].CurrentMember.member_caption, 3) = "San")) ON COLUMNS ` +
			"FROM (SELECT ({[Date].[2024].[Q1 2024]}) ON COLUMNS FROM [Sales]))" + byUnits,
			expect([]string{"San Diego|San José", "Q1"}, families...)},
		{"value filter", fmt.Sprintf("SELECT NON EMPTY Hierarchize({[Product].[All]})%sFROM (SELECT "+
			"Filter([Product].[Item].AllMembers, ([Measures].[Units] > %d)) ON COLUMNS FROM [Sales])%s",
			excelAxis, units(best[2]), byUnits), expect([]string{best[0] + "|" + best[1]}, "All")},
		{"top 10", topPerFamily("TopCount", "10"), expect(nil, "All", "Drink", "Juice", "Tea", "Wine", "Food", "Bread", "Rice", "Soup")},
		{"top 1", topPerFamily("TopCount", "1"), only(drinks[0], foods[0])},
		{"top percent", topPerFamily("TopPercent", "10"), only(drinks[0], foods[0])},
		{"top sum", topPerFamily("TopSum", "10"), only(drinks[0], foods[0])},
		{"bottom 1", topPerFamily("BottomCount", "1"), only(drinks[2], foods[2])},
		{"bottom percent", topPerFamily("BottomPercent", "10"), only(drinks[2], foods[2])},
		{"bottom sum", topPerFamily("BottomSum", "10"), only(drinks[2], foods[2])},
		{"page multi-select without subselects",
			"WITH MEMBER [Geo].[Geo].[XL_QZX] AS 'Aggregate({[Geo].[Geo].[FR].[Lyon], [Geo].[Geo].[US].[Salem]})' " +
				products + "FROM [Sales] WHERE ([Geo].[Geo].[XL_QZX], [Measures].[Units])", expect([]string{"Lyon|Salem"}, families...)},
		{"axis filter without subselects", "WITH SET [XL_Row_Dim_0] AS " +
			"'VisualTotals(Distinct(Hierarchize({Ascendants([Product].[Drink]), Descendants([Product].[Drink])})))' " +
			"SELECT Hierarchize(Intersect(DrilldownLevel({[Product].[All]}), [XL_Row_Dim_0]))" + excelAxis + "FROM [Sales]" + byUnits,
			expect([]string{"Drink"}, "All", "Drink")},
		{"filter drop-down", "WITH MEMBER [Measures].cChildren AS 'AddCalculatedMembers([Product].CurrentMember.Children).Count' " +
			"SET FilteredMembers AS '{[Product].[Food]}' " +
			"SELECT {[Measures].cChildren} ON ROWS, Hierarchize(Generate(FilteredMembers, Ascendants([Product].CurrentMember)))" +
			excelAxis + "FROM [Sales]", "All=2 Food=3"},
		{"name check", `WITH MEMBER [Geo].[Size].[XL_PT0] AS 'StrToMember("[Product].&[Food]").UniqueName' ` +
			`SELECT {[Geo].[Size].[XL_PT0]} ON 0 FROM [Sales]`,
			"XL_PT0=[Product].[Food]"},
	}
}

// checkDeclared holds a result to what makes Excel discard it: an undeclared
// member element, a missing cell property, a hierarchy that is on no axis.
func checkDeclared(t *testing.T, root *soap.Element) {
	t.Helper()
	hierarchies := 0
	for a, axis := range root.Child("Axes").Children {
		declared := root.Child("OlapInfo", "AxesInfo").Children[a].Children
		hierarchies += len(declared)
		for _, tuple := range axis.Child("Tuples").All() {
			for i, member := range tuple.Children {
				for _, e := range member.Children {
					if declared[i].Child(e.Name) == nil || declared[i].Attr("name") != member.Attr("Hierarchy") {
						t.Errorf("%s of %s is not declared", e.Name, member.Value("UName"))
					}
				}
			}
		}
	}
	if cellProperties := len(root.Child("OlapInfo", "CellInfo").Children); hierarchies != 7 || cellProperties != 6 {
		t.Errorf("the result has %d hierarchies and %d cell properties, want 7 and 6", hierarchies, cellProperties)
	}
}

func TestDisplayInfo(t *testing.T) {
	p := &peer{t: t, url: serveShop(t, xmlaserver.Options{})}
	var got []string
	for _, tuple := range p.root(p.execute("SELECT {Product.[All], Product.Drink, Product.Food, Product.Food.Rice} ON 0 FROM Sales")).Child(
		"Axes", "Axis", "Tuples").All() {
		got = append(got, tuple.Value("Member", "DisplayInfo"))
	}
	if want := fmt.Sprint([]int{0x10002, 3, 0x30003, 0}); fmt.Sprint(got) != want {
		t.Errorf("DisplayInfo is %v, want %s", got, want)
	}
}
