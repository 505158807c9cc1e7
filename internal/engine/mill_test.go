package engine_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// millHierarchy is a hierarchy of testdata/mill, with some of its levels and members.
type millHierarchy struct {
	name            string
	levels, members string // parted by commas
}

var millHierarchies = []millHierarchy{
	{"[Date].[Calendar]", "[Year],[Quarter],[Month]", "[All],[2024],[2025],[2024].[Q1],[2025].[Q1],[Month].&[202401],[Month].&[202502]"},
	{"[Date].[Calendar]", "[Year],[Quarter],[Month]", "[2024],[2025],[2025].[Q2],[Month].&[202404],[Month].&[202501]"},
	{"[Date].[Year]", "[Year]", "[All],&[2024],&[2025]"},
	{"[Date].[Month]", "[Month]", "[All],&[202401],&[202501],&[202504]"},
	{"[Date].[Season]", "[Season]", "[All],[Jan],[Apr]"},
	{"[Customer].[Geo]", "[Country],[City],[Customer]", "[All],[France],[USA],[France].[Paris],[Customer].&[1],[Customer].&[4]"},
	{"[Customer].[Gender]", "[Gender]", "[All],[F],[M]"},
	{"[Customer].[Country]", "[Country]", "[All],[France],[USA]"},
	{"[Customer].[Customer]", "[Customer]", "[All],&[1],&[2],&[3]"},
	{"[Product].[Product]", "[Family],[Product]", "DefaultMember,[Drink],[Ware],[Drink].[Coffee],[Ware].[Cup]"},
	{"[Store].[Store]", "[Country],[State]", "DefaultMember,[USA],[Israel],[Vatican],[USA].[WA]"},
	{"[Reason].[Reason]", "[Kind],[Reason]", "DefaultMember,[Other],[Product],[Product].[Price],[Product].[Taste]"},
	{"[Account].[Account]", "Levels(1),Levels(2)", "&[1],&[2],&[3],&[4],&[6],&[7],&[3].DataMember"},
	{"[Lens].[Lens]", "[Lens]", "[Actual],[To Date],[Prior]"},
}

// millPatterns are as [blockPatterns]. F is a set and G a member that are the same in each cell, and E is such a set of another hierarchy.
var millPatterns = map[string][]string{
	"V": append([]string{
		"(M, [Y])", "(M, J)", "Sum(S)", "Aggregate(S)", "Aggregate(S * K, N)", "Aggregate({J} * S)", "Sum(S * {N, N})",
		"Count(S, EXCLUDEEMPTY)", "Aggregate({[Lens].[Actual]} * Ytd([Date].[Calendar].CurrentMember), N)", "ValidMeasure((M, N))",
		"Sum(K * S, V)", "Count(NonEmpty(S))", "Sum(NonEmpty(S, K), V)", "Sum(TopCount(S, 2, V), V)", "Count(TopCount(Filter(S, C), 2, V))",
		"Count(BottomCount(S, 1, V))", "Percentile(S, V, 30)", "Rank((M, J), S * K, V)", "Max(S, M.Name)", "Min(S, C)",
		"Sum(Generate(S, K), V)", "Sum(S AS Own, Own.CurrentOrdinal * V)", "Rank(M, Ranked, Ranked.CurrentOrdinal)",
		"IIf(IsError(V), 7, V)", "CASE WHEN C THEN V WHEN C THEN V END", "V * 3000000000 * 3000000000", "M.Name + M.Name", "Len(V)",
		"V ^ 2", "1", "NULL", "0", "DateSerial(2024, 1, V)", `StrToValue("N")`, "StrToMember(M.UniqueName).Name", "DistinctCount(S)",
		"Count(Exists(S, K))", "CalculationPassValue(N, 0)", "Sum(Ranked, (Ranked.Current, N))", "Sum(VisualTotals({M, S}), N)",
		"(Root(), N)", "Sum(S, (M, N))", "Count(Kept)", "N / Sum(Kept, N)", "Sum(TopCount(TopCount(S, 9, N), 1, Sgn(N)), N)",
	}, slices.DeleteFunc(slices.Clone(blockPatterns["V"]), regexp.MustCompile(`Places|\[Time\]|Ytd|LastPeriods`).MatchString)...),
	"C": append([]string{"V <> V", "V < 0", "V = 0", "C XOR C", "M.Name > \"G\"", "M.Level IS L"}, blockPatterns["C"]...),
	"S": append([]string{
		"F", "H.Members", "H.AllMembers", "EXISTING L.Members", "Head(S, 0)", "M : M", "NULL : M", "Tail(S, 2)", "Except(S, S)",
		"Descendants(M, , LEAVES)", "Head(F, Rank(M, F))", "BottomCount(S, 2, V)",
	}, blockPatterns["S"]...),
	"M": append([]string{"M.NextMember", "M.LastChild", "M.FirstSibling", "S.Item(0).Item(0)"}, blockPatterns["M"]...),
	"F": {"L.Members", "L.Members", "L.Members", "H.Members", "{G}", "{G, G}", "G.Children", "Descendants(G)", "{L.Members, G}"},
}

var (
	millHole     = regexp.MustCompile(`\b[VCSMLHKJNFGE]\b`)
	millMeasures = strings.Fields("[Units] [Units] [Units] [Amount] [Amount] [Buyers] [Mean] [Largest] [Lines] " +
		"[Closing] [First] [Held] [Target] [Booked] [Booked] [Balance]")
	millAssigned = []string{
		"THIS * 2", "THIS * 2", "THIS * 1", "THIS + 1", "5", "NULL", "N", "N * N", "(M, N)", "(G, N)", "M", "G", "J", "Sum(S, N)", "Sum(S)",
		"Aggregate(S)", "IIf(N > 9, THIS, 1)", "H.CurrentMember.Parent / 2", "THIS + H.CurrentMember.PrevMember", "[Y]", "M.Level.Ordinal",
	}
	millLenses = []string{
		"SCOPE([Lens].[To Date]); THIS = Aggregate({[Lens].[Actual]} * Ytd([Date].[Calendar].CurrentMember)); END SCOPE;\n",
		"SCOPE([Lens].[To Date]); THIS = Aggregate({[Lens].[Actual]} * LastPeriods(2, [Date].[Calendar].CurrentMember)); END SCOPE;\n",
		"SCOPE([Lens].[Prior]); THIS = ([Lens].[Actual], ParallelPeriod([Date].[Calendar].[Year])); END SCOPE;\n",
	}
)

// miller draws facts, scripts and queries for the Mill cube.
type miller struct {
	*rand.Rand
	shown    []millHierarchy // those that most patterns are filled with
	measures []string        // likewise
}

func (m miller) one(of ...string) string { return of[m.IntN(len(of))] }

func (m miller) hierarchy() millHierarchy {
	if m.IntN(5) > 0 {
		return m.shown[m.IntN(len(m.shown))]
	}
	return millHierarchies[m.IntN(len(millHierarchies))]
}

func (m miller) fill(pattern string, h millHierarchy, depth int) string {
	other := h
	for other.name == h.name {
		other = m.hierarchy()
	}
	return millHole.ReplaceAllStringFunc(pattern, func(kind string) string {
		switch leaf := depth <= 0 || m.IntN(5) == 0; {
		case kind == "H":
			return h.name
		case kind == "L":
			return h.name + "." + m.one(strings.Split(h.levels, ",")...)
		case kind == "G", leaf && kind == "M" && m.IntN(3) == 0:
			return h.name + "." + m.one(strings.Split(h.members, ",")...)
		case kind == "K":
			return m.fill("S", other, depth-1)
		case kind == "J":
			return m.fill("M", other, depth-1)
		case kind == "E":
			return m.fill("F", other, 0)
		case kind == "N", leaf && kind == "V":
			return "[Measures]." + m.one(m.measures...)
		case leaf && kind == "C":
			return m.fill("(N > 9)", h, 0)
		case leaf && kind == "S":
			return m.fill(m.one("F", "F", "H.CurrentMember.Children", "H.CurrentMember.Siblings"), h, 0)
		case leaf && kind == "M":
			return h.name + ".CurrentMember"
		}
		own := h
		if kind == "V" || kind == "C" {
			own = m.hierarchy()
		}
		return "(" + m.fill(m.one(millPatterns[kind]...), own, depth-1) + ")"
	})
}

// table returns a CSV text of random rows. Each column is its name and the values to draw from; # is the row's number.
func (m miller) table(rows int, columns ...string) []byte {
	lines := make([][]string, 1+rows)
	for _, column := range columns {
		values := strings.Fields(column)
		lines[0] = append(lines[0], values[0])
		for row := range rows {
			lines[1+row] = append(lines[1+row], strings.ReplaceAll(m.one(values[1:]...), "#", fmt.Sprint(row)))
		}
	}
	var text []byte
	for _, line := range lines {
		text = append(text, strings.Join(line, ",")+"\n"...)
	}
	return text
}

// build returns the path of a cube file with random facts.
func (m miller) build(t *testing.T, script string) string {
	const (
		month   = "month 202401 202402 202404 202501 202502"
		product = "product Tea Coffee Cup"
		store   = "store 1 2 3 4"
		amount  = "amount 1.25 2.50 -4.00 0.00 #.75"
	)
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/mill")); err != nil {
		t.Fatal(err)
	}
	sales := 6 + m.IntN(40)
	for name, rows := range map[string][]byte{
		"sales":   m.table(sales, "sale #", month, product, store, "customer 1 2 3 4 5", amount, "units 1 2 5 # 0 -1"),
		"why":     m.table(8, "sale 0 1 2 3 4 5", "reason Gift Price Taste"),
		"stock":   m.table(8, month, product, "held 0 3 20 #"),
		"targets": m.table(3, "year 2024 2025", "family Drink Ware", "target 7 40 100"),
		"ledger":  m.table(20, month, store, "account 2 3 4 5 6 7", "booked 5 10 -5 #"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name+".csv"), rows, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	def, err := localcube.ReadDefinition(filepath.Join(dir, "cube.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	def.Cubes[0].Script = script
	path := filepath.Join(dir, "mill.cub")
	if _, err := localcube.Build(t.Context(), def, path, localcube.BuildOptions{}); err != nil {
		t.Fatalf("%s%v", script, err)
	}
	return path
}

func (m miller) script(assignments int) string {
	script := "CREATE MEMBER CURRENTCUBE.[Measures].[Y] AS " + m.fill(m.one("N + (M, N)", "Sum(S, N)", "N / N"), m.hierarchy(), 0) + ";\n"
	for range assignments {
		if m.IntN(5) == 0 {
			script += m.one(millLenses...)
			continue
		}
		region := m.one("N, F", "N, F", "N, L.Members", "N, L.Members, E", "N, F, E", "F", "[Measures].[Y], F", "N, {(G, J), (G, J)}")
		statement := m.one("THIS = %s", "THIS = %s", "THIS = %s", "THIS = %s", "THIS = %s", "IF N > 3 THEN THIS = %s END IF", "FREEZE")
		statement = strings.ReplaceAll(statement, "%s", m.one(millAssigned...))
		script += m.fill("SCOPE("+region+"); "+statement+"; END SCOPE;\n", m.hierarchy(), 0)
	}
	return script
}

func (m miller) query() string {
	m.Shuffle(len(m.shown), func(i, j int) { m.shown[i], m.shown[j] = m.shown[j], m.shown[i] })
	with := "WITH SET Ranked AS " + m.fill("Order(L.Members, N, BDESC)", m.hierarchy(), 0) +
		"\nSET Kept AS " + m.fill(m.one("NonEmpty(F, {N})", "NonEmpty(Tail(L.Members, 2), {N})", "Filter(F, C)"), m.hierarchy(), 0) +
		"\nMEMBER [Measures].[X2] AS " + m.fill("N + (M, N)", m.hierarchy(), 1) +
		"\nMEMBER [Measures].[X] AS " + m.fill("V", m.hierarchy(), 1+m.IntN(3))
	switch m.IntN(12) {
	case 0:
		with += m.fill("\nMEMBER [Measures].[Y] AS 2 * N", m.hierarchy(), 0)
	case 1:
		region := m.fill("(L.Members, {N})", m.hierarchy(), 0)
		with += "\nCELL CALCULATION Own FOR '" + region + "' AS " + m.fill(m.one("7", "N", "(M, N)"), m.hierarchy(), 0)
	}
	columns := m.one("F", "F", "H.AllMembers")
	if m.IntN(4) == 0 {
		with += m.fill("\nMEMBER H.[Made] AS "+m.one("Aggregate(F)", "G - G", "Sum(F)", "G, SOLVE_ORDER = 5"), m.shown[0], 0)
		columns = "{F, H.[Made]}"
	}
	rows := m.fill("F", m.shown[1], 0)
	if m.IntN(2) == 0 {
		rows += " * " + m.fill("F", m.shown[2], 0)
	}
	around := m.one("%s", "%s", "%s", "NON EMPTY %s", "NON EMPTY %s", "Filter(%s, [X] > 5)", "TopCount(%s, 3, [X])", "NonEmpty(%s, [X])")
	rows = fmt.Sprintf(around, rows)
	from := m.fill(m.one("[Sales]", "[Sales]", "(SELECT "+m.one("{G}", "{G, G}")+" ON 0 FROM [Sales])"), m.hierarchy(), 0)
	from += m.fill(m.one("", "", "", " WHERE G", " WHERE {G, G}"), m.shown[3], 0)
	return with + "\nSELECT " + m.fill(columns+" * {[X], N}", m.shown[0], 0) + " ON 0, " + rows + " ON 1 FROM " + from
}

// view returns the cube as it is, under a role, as a saved subset, or as that standing in for the whole.
func (m miller) view(t *testing.T, path string) (snap olap.Snapshot, what string) {
	what = m.one("", "", "", "", "Part", "Coarse", "subset", "stand-in")
	if what == "subset" || what == "stand-in" {
		conn, err := provider.Open(t.Context(), path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		where := m.one("[Date].[Calendar].[2025]", "[Customer].[Geo].[France]", "{[Product].[Drink].[Coffee], [Product].[Ware]}")
		path += ".saved.cub"
		if _, err := conn.Save(t.Context(), path, provider.SaveOptions{Where: []string{where}}); err != nil {
			t.Fatal(err)
		}
		what += " " + where
	}
	file := openMill(t, path)
	switch {
	case what == "Part" || what == "Coarse":
		return olaptest.Pin(t, roles.Restrict(file, []string{what})), what
	case strings.HasPrefix(what, "stand-in"):
		return engine.StandIn(olaptest.Pin(t, file), engine.Lacks{Facts: true}), what
	}
	return olaptest.Pin(t, file), what
}

func newMiller(seed uint64) miller {
	m := miller{Rand: olaptest.Rand(seed)}
	for len(m.shown) < 4 {
		h := millHierarchies[m.IntN(len(millHierarchies))]
		if !slices.ContainsFunc(m.shown, func(other millHierarchy) bool { return other.name == h.name }) {
			m.shown = append(m.shown, h)
			m.measures = append(m.measures, m.one(millMeasures...))
		}
	}
	return m
}

func TestBlocksGiveWhatCellsDoInEveryKindOfDimension(t *testing.T) {
	t.Parallel()
	compareSeeds(t, 100, compareMills)
}

func compareMills(t *testing.T, seed uint64) (compared int64) {
	m := newMiller(seed)
	script := m.script(int(seed % 5))
	snap, view := m.view(t, m.build(t, script))
	options := engine.Options{IgnoreMissingMembers: view != ""}
	sessions := []*engine.Session{engine.NewEagerSession(options), engine.NewSession(options)}
	for range 15 {
		mdx := m.query()
		want, ok := referenceCells(t, options, snap, mdx)
		if !ok {
			continue
		}
		for _, session := range sessions {
			got := gridCells(execute(t, session, snap, mdx))
			if cell, differs := firstDifference(got, want, strings.Contains(mdx, "NON EMPTY")); differs {
				t.Fatalf("view %q: %s\n%s%s: got %q, want %q", view, mdx, script, cell, got[cell], want[cell])
			}
		}
		compared += int64(len(want))
	}
	return compared
}

// Under the race detector, this finds a statement that changes anything of a script's plan.
func TestStatementsShareAScript(t *testing.T) {
	t.Parallel()
	for seed := uint64(*firstGrid); seed < uint64(*firstGrid+*grids/8); seed++ {
		m := newMiller(seed)
		script := m.script(6)
		snap, view := m.view(t, m.build(t, script))
		options := engine.Options{IgnoreMissingMembers: view != ""}
		shared := engine.NewEagerSession(options)
		_, _ = execute(t, shared, snap, "SELECT {} ON 0 FROM [Sales]") // it makes the plan
		var group sync.WaitGroup
		for range 8 {
			mdx := m.query()
			group.Go(func() {
				got := show(execute(t, shared, snap, mdx))
				if want := show(execute(t, engine.NewEagerSession(options), snap, mdx)); got != want {
					t.Errorf("seed %d: %s\n%s got: %s\nwant: %s", seed, mdx, script, got, want)
				}
			})
		}
		group.Wait()
	}
}

// Naming a month of the calendar resets the season, so each month has a value, and not only April.
func TestNonEmptyKeepsWhatRestatingAMemberFrees(t *testing.T) {
	t.Parallel()
	snap := olaptest.Pin(t, openMill(t, newMiller(1).build(t, "")))
	const mdx = `WITH MEMBER X AS ([Date].[Calendar].CurrentMember, [Units]) * Correlation([Lens].Members,
		Len([Lens].CurrentMember.Name), Len([Lens].CurrentMember.Name))
		SELECT [Date].[Season].[Apr] * X ON 0, NON EMPTY [Date].[Calendar].[Month].Members * [Customer].[Geo].Members ON 1 FROM Sales`
	got := show(execute(t, engine.NewEagerSession(engine.Options{}), snap, mdx))
	want := show(execute(t, engine.NewExhaustiveSession(engine.Options{}), snap, mdx))
	if got != want || !strings.Contains(got, "Jan") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// The product has more tuples than the limit, and a recursive formula has no operator.
func TestFilterSkipsCellsThatItsConditionCannotHoldIn(t *testing.T) {
	t.Parallel()
	snap := olaptest.Pin(t, openMill(t, newMiller(1).build(t, "")))
	const mdx = `WITH MEMBER R AS [Units] + (R, [Date].[Calendar].PrevMember) MEMBER Y AS [Units] * R MEMBER X AS Count(Filter(
		[Date].[Calendar].[Month].Members * [Customer].[Geo].[Customer].Members * [Product].[Product].[Product].Members *
		[Store].Members * [Account].Members, Y > 0)) SELECT X ON 0 FROM Sales`
	got := show(execute(t, engine.NewSession(engine.Options{Limits: engine.Limits{Tuples: 3000}}), snap, mdx))
	if want := show(execute(t, engine.NewExhaustiveSession(engine.Options{}), snap, mdx)); got != want || strings.Contains(got, "error") {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func openMill(t *testing.T, path string) *localcube.File {
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}
