package engine_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/olap"
)

const seeds = 30

// The patterns of random MDX. In one, V stands for a value, S for a set, M for
// a member and H for the hierarchy that they share.
var (
	valuePatterns = []string{
		"V + V", "V - V", "V * V", "Divide(V, V)", "V / 2", "-V", "CoalesceEmpty(V, V)", "IIf(V > V, V, V)",
		"IIf(IsEmpty(V), NULL, V)", "IIf(H.CurrentMember IS M, 7, V)",
		"(M, [Units])", "(M, [Target])", "(M, [Buyers])", "Sum(S, V)",
		"Sum(S)", "Avg(S, V)", "Max(S, V)", "Aggregate(S, [Buyers])", "Aggregate(S, [Stock])", "Count(S)",
		"Count(S, EXCLUDEEMPTY)", "Rank(M, S)", "Rank(M, S, V)", "Sum(Ytd(), V)", "M.Level.Ordinal", "Abs(V)", "Median(S, V)",
		`IIf(V > 20, "much", V)`, `IIf(V > 20, Error("too much"), V)`, "M.Name",
		"Sum(Head([Customer].[Customers].[Customer].Members, 16 + M.Level.Ordinal), (M, [Units]))",
		"Sum([Time].[Calendar].[Month].Members, ([Units], [Time].[Calendar].DefaultMember) + [X2])",
		"Sum([Time].[Calendar].[Month].Members * Head([Customer].[Customers].[Customer].Members, 30), [Units] * [Orders])",
		"Count(Filter(Head([Customer].[Customers].[Customer].Members, 9) * [Time].[Calendar].[Month].Members, " +
			"NOT IsEmpty([Per Unit]) OR [Units] = 0))",
		"Count(NonEmpty([Time].[Calendar].[Month].Members, {M}))",
		"Sum([Time].[Calendar].[Month].Members, V)",
		"Count(Filter([Customer].[Customers].[Customer].Members, [Per Unit] > 0 OR (M, [Units]) * [Orders] > 9))",
	}
	setPatterns = []string{
		"M.Children", "M.Siblings", "{M, M}", "Descendants(M)", "Ascendants(M)", "EXISTING S", "Filter(S, V > 3)",
		"Filter(S, NOT IsEmpty(V))", "TopCount(S, 2, V)",
		"BottomCount(S, 2, V)", "Order(S, V, DESC)", "NonEmpty(S)",
		"NonEmpty(S, {[Target]})", "Generate(S, M.Children)", "Except(S, S)", "DrilldownLevel(S)", "Head(S, 3)",
	}
	memberPatterns = []string{
		"M.Parent",
		"M.PrevMember",
		"M.FirstChild",
		"M.Lead(2)",
		"S.Item(0).Item(0)",
		"H.CurrentMember",
		"H.CurrentMember",
		"H.DefaultMember",
	}
	// assignedPatterns are what a script assigns.
	assignedPatterns = []string{
		"THIS * 2", "THIS * 2", "THIS + [Orders]", "THIS", "5", "NULL", `"a text"`, "IIf(THIS > 9, 9, THIS)",
		"(M, [Orders])", "[Orders] * 3",
		"H.CurrentMember.Parent / 2", "THIS + (H.CurrentMember.PrevMember, [Orders])",
	}
	measureNames = []string{"[Units]", "[Units]", "[Orders]", "[Buyers]", "[Target]", "[Stock]", "[Per Unit]", "1", "NULL"}
	number       = regexp.MustCompile(`: -?\d[^:]*$`)
	hole         = regexp.MustCompile(`\b[VSMH]\b`)
)

// expand returns a random expression of a kind.
func (p picker) expand(kind string, h olap.HierarchyID, depth int) string {
	patterns := map[string][]string{"V": valuePatterns, "S": setPatterns, "M": memberPatterns}[kind]
	switch leaf := depth == 0 || p.IntN(4) == 0; {
	case kind == "H":
		return p.hierarchyName(h)
	case leaf && kind == "V":
		return measureNames[p.IntN(len(measureNames))]
	case leaf && kind == "S":
		return p.set([]olap.HierarchyID{h}).mdx
	case leaf && p.IntN(2) == 0:
		return p.memberMDX(p.member(h))
	case leaf:
		return p.hierarchyName(h) + ".CurrentMember"
	case kind == "V":
		h = olap.HierarchyID(p.IntN(len(p.db.Schema.Hierarchies) - 1)) // the last has too many members
	}
	filled := hole.ReplaceAllStringFunc(patterns[p.IntN(len(patterns))], func(kind string) string { return p.expand(kind, h, depth-1) })
	return "(" + filled + ")"
}

// script returns a few assignments, to hierarchies that have few members.
func (p picker) script() (script string) {
	for range 1 + p.IntN(3) {
		h := olap.HierarchyID(p.IntN(len(p.db.Schema.Hierarchies) - 1))
		measure := []string{"[Units]", "[Units]", "[Buyers]", "[Target]", "[Stock]", "[Per Unit]"}[p.IntN(6)]
		value := hole.ReplaceAllStringFunc(assignedPatterns[p.IntN(len(assignedPatterns))], func(kind string) string {
			return p.expand(kind, h, 0)
		})
		statement := []string{"THIS = " + value, "THIS = " + value, "IF [Orders] > 1 THEN THIS = " + value + " END IF", "FREEZE"}[p.IntN(4)]
		script += "SCOPE(" + measure + ", " + p.set([]olap.HierarchyID{h}).mdx + "); " + statement + "; END SCOPE;\n"
	}
	return script
}

func (p picker) formulaQuery() string {
	var free []olap.HierarchyID
	for _, h := range p.hierarchies() {
		if p.db.Schema.Hierarchies[h].Name != "Customers" {
			free = append(free, h)
		}
	}
	with := "WITH MEMBER [Measures].[X2] AS Max(" + p.expand("S", free[0], 1) + ", [Units]) MEMBER [Measures].[X] AS " + p.expand("V", 0, 3)
	rows := p.expand("S", free[0], 2)
	from := "[Sales]"
	where := ""
	if p.IntN(2) == 0 {
		made := p.hierarchyName(free[0]) + ".[Made]"
		with += " MEMBER " + made + " AS " +
			[]string{"Aggregate(" + p.set(free[:1]).mdx + ")", p.memberMDX(p.member(free[0])) + " * 2", "5"}[p.IntN(3)]
		rows = "{" + rows + ", " + made + "}"
	}
	if p.IntN(2) == 0 {
		rows += " * " + p.set(free[1:2]).mdx
	}
	if p.IntN(3) == 0 {
		from = "(SELECT " + p.set(p.hierarchies()[:1]).mdx + " ON 0 FROM [Sales])"
	}
	if p.IntN(2) == 0 {
		where = " WHERE " + p.set(free[2:3]).mdx
	}
	return with + " SELECT {[Measures].[X]} ON 0, " + []string{"", "NON EMPTY ", "NON EMPTY "}[p.IntN(3)] + rows + " ON 1 FROM " + from +
		where
}

// levelQuery filters a level on an axis, by a cell that may lie outside the subselect.
func (p picker) levelQuery() string {
	h := olap.HierarchyID(p.IntN(len(p.db.Schema.Hierarchies) - 1))
	cell := "(" + []string{p.memberMDX(p.member(h)), p.hierarchyName(h) + ".CurrentMember"}[p.IntN(2)] + ", [Units])"
	return "SELECT {[Units]} ON 0, Filter([Time].[Calendar].[Month].Members, " + cell + " > 3) ON 1 FROM (SELECT " +
		p.memberMDX(p.member(h)) + " ON 0 FROM [Sales])"
}

// outcome shows each row of a result, with numbers to nine digits.
func outcome(result *olap.Cellset, err error) (rows []string) {
	if err != nil {
		return []string{"error: " + err.Error()}
	}
	for i, tuple := range result.Axes[1].Tuples {
		shown := showCell(result.Cells[i], false)
		if v := result.Cells[i].Value; v.IsNumber() {
			shown = fmt.Sprintf("%.9g", v.Float()+0)
		}
		rows = append(rows, names(tuple)+": "+shown)
	}
	return rows
}

// sameRows reports whether two outcomes agree. NON EMPTY may drop, unseen, a row that could only be empty or fail.
func sameRows(got, want []string, nonEmpty bool) bool {
	for _, row := range want {
		switch {
		case len(got) > 0 && got[0] == row:
			got = got[1:]
		case !nonEmpty || !strings.Contains(row, ": #"):
			return false
		}
	}
	return len(got) == 0
}

func TestShortCutsChangeNoResult(t *testing.T) {
	t.Parallel()
	answered := 0
	for seed := range uint64(seeds) {
		p := picker{olaptest.Rand(seed), olaptest.Random(seed)}
		if seed%2 == 1 {
			p.db.Schema.Dialect = olap.Mondrian
		}
		if seed%3 > 0 {
			p.db.Schema.Cubes[0].Script = p.script()
		}
		p.db.Schema.Groups[olaptest.Budget].Repeats = olap.Repetition(p.IntN(4))
		snap := olaptest.Pin(t, olaptest.NewSource(p.db))
		for i := range 20 {
			mdx := p.formulaQuery()
			if i%5 == 0 {
				mdx = p.levelQuery()
			}
			want := outcome(execute(t, engine.NewExhaustiveSession(engine.Options{}), snap, mdx))
			got := outcome(execute(t, engine.NewSession(engine.Options{}), snap, mdx))
			if !sameRows(got, want, strings.Contains(mdx, "NON EMPTY")) {
				t.Fatalf("seed %d: %s\n%s got:\n%s\nwant:\n%s",
					seed, mdx, p.db.Schema.Cubes[0].Script, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if slices.ContainsFunc(got, number.MatchString) {
				answered++
			}
		}
	}
	if answered < 5*seeds {
		t.Errorf("only %d queries have a value, which proves little", answered)
	}
}
