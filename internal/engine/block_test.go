package engine_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

var (
	grids     = flag.Int("grids", 40, "how many random cubes to compare blocks with cells on")
	firstGrid = flag.Int("first-grid", 0, "the seed of the first")
	patience  = flag.Duration("patience", 5*time.Second, "how long the cell evaluator may take for a query that is to be compared")
)

// The patterns of MDX that has operators. In one, V stands for a value, C for a condition, S for a
// set, M for a member, L for a level and H for their hierarchy. K and J are a set and a member of another.
var blockPatterns = map[string][]string{
	"V": {
		"V + V", "V - V", "V * V", "V / V", "Divide(V, V)", "Divide(V, V, 0)", "V * 0.5", "-V", "Abs(V)", "Round(V, 1)",
		"CoalesceEmpty(V, V)", "IIf(C, V, V)", "IIf(C, V, NULL)", "IIf(C, NULL, V)", "IIf(C, M.Name, V)",
		"Mid(M.Name, 1 + Abs(V), Abs(V))",
		"(M, N)", "(M, N)", "(M, J, N)", "(M, [X2])", "N / (H.CurrentMember.Parent, N)", "M.Level.Ordinal",
		"Sum(S, V)", "Sum(S, V)", "Sum(S, C)", "Sum(S * K, V)", "Avg(S, V)", "Min(S, V)", "Max(S, V)", "Median(S, V)",
		"Round(StdevP(S, V), 4)",
		"Aggregate(S, N)", "Aggregate({J} * S, N)", "Aggregate(S, V)", "Count(S)", "Count(Filter(S, C))", "Count(NonEmpty(S, {N}))",
		"Count(NonEmpty(S, K * {N}))", "Rank([Geo].[Places].CurrentMember, Ranked, V * Ranked.CurrentOrdinal)",
		"Sum(TopCount(S, 2, N), N)", "Sum(BottomCount(S, 2, V), V)", "Rank(M, S, V)", "Rank(M, S)",
		"Sum(Ytd(), V)", "Avg(LastPeriods(3), V)", "(ParallelPeriod([Time].[Calendar].[Year]), N)",
		"Sum(Head(Ranked, Rank([Geo].[Places].CurrentMember, Ranked)), V)",
		"Count(Filter(Ranked, Sum(Head(Ranked, Ranked.CurrentOrdinal), V) > V))", "Sum(Ranked, V * Sum(S, Ranked.CurrentOrdinal))",
		"IIf(IsEmpty(N), NULL, Sum(PeriodsToDate(L, H.CurrentMember), N))", "IIf(N > 3, Max(LastPeriods(2, M), V), V)",
		"Count(Filter(NonEmpty(K, {N}), IsEmpty(Sum(Head(L.Members, Rank(H.CurrentMember, L.Members) - 1), N))))",
		"Sum(NonEmpty(K, {N}), Avg(Head(L.Members, Rank(H.CurrentMember, L.Members)), V))",
		"Count(Except(NonEmpty(S, {N}), NonEmpty(S, K * {N})))", "Sum(Intersect(Filter(L.Members, C), Filter(L.Members, C)), V)",
		"Count(NonEmpty(K, {(N, H.CurrentMember.PrevMember)}))", "Count(NonEmpty(K, {N} * (NULL : H.CurrentMember)))",
		"Count(Generate(K, TopCount(S, 1, V), ALL))", "(TopCount(S, 1, V).Item(0), N)", "Sum(Generate(L.Members, Filter(S, C), ALL), N)",
		"Count(NonEmpty(H.CurrentMember.Children, {N}) - NonEmpty(H.CurrentMember.Children, {N} * (NULL : J)))",
		"Count(Intersect(NonEmpty(K, {N}), Filter(K, Sum(PeriodsToDate(L, M), Sum(LastPeriods(2, M), N)) > 9)))",
		"Correlation(S, V, V)", `IIf(C, Error("no"), V)`,
		"CoalesceEmpty(N, ([X], H.CurrentMember.PrevMember))", "IIf(IsLeaf(H.CurrentMember), N, Max(H.CurrentMember.Children, [X]))",
	},
	"C": {"V > 9", "V > V", "V = V", "V <= 3", "IsEmpty(V)", "NOT C", "C AND C", "C OR C", "H.CurrentMember IS M", "IsLeaf(M)", "V"},
	"S": {
		"M.Children", "M.Children", "M.Siblings", "{M, M}", "{S, S}", "Descendants(M)", "Descendants(M, L)", "Ascendants(M)", "EXISTING S",
		"L.Members", "Filter(S, C)",
		"NonEmpty(S, {N})", "NonEmpty(S, K * {N, N})",
		"TopCount(S, 2, V)", "Order(S, V, BDESC)", "LastPeriods(2, M)", "PeriodsToDate(L, M)",
	},
	"M": {
		"H.CurrentMember", "H.CurrentMember", "H.CurrentMember", "M.Parent", "M.PrevMember", "M.FirstChild", "M.Lead(2)", "Ancestor(M, L)",
		"H.DefaultMember", "IIf(C, M, M)",
	},
}

var (
	blockHole     = regexp.MustCompile(`\b[VCSMLHKJN]\b`)
	storedNames   = strings.Fields("[Units] [Units] [Units] [Amount] [Orders] [Buyers] [Target] [Stock] [Price] [Heaviest]")
	blockAssigned = append([]string{
		"THIS * 1.5", "THIS * 1", "N", "Sum(S, [Orders])", "[Units] * [Target]", "IIf([Orders] > 1, THIS + 1, THIS)", "(M, N)",
		"Sum(Ytd(), [Orders])", "Abs(THIS)", "Correlation(S, [Units], [Orders])",
	}, assignedPatterns...)
)

// smallHierarchy returns one that has few members, and more often than not one of those that the grid is on.
func (p picker) smallHierarchy(shown []olap.HierarchyID) olap.HierarchyID {
	if p.IntN(4) > 0 {
		return shown[p.IntN(len(shown))]
	}
	return olap.HierarchyID(p.IntN(len(p.db.Schema.Hierarchies) - 1))
}

func (p picker) fill(pattern string, h olap.HierarchyID, shown []olap.HierarchyID, depth int) string {
	other := olap.HierarchyID((int(h) + 1 + p.IntN(len(p.db.Schema.Hierarchies)-2)) % (len(p.db.Schema.Hierarchies) - 1))
	return blockHole.ReplaceAllStringFunc(pattern, func(kind string) string {
		switch leaf := depth <= 0 || p.IntN(5) == 0; {
		case kind == "H":
			return p.hierarchyName(h)
		case kind == "L":
			id, _ := p.level(h)
			if p.db.Schema.Dialect == olap.Mondrian && p.db.Schema.Hierarchies[h].ParentChild {
				id = p.db.Schema.Hierarchies[h].Levels[0]
			}
			return p.hierarchyName(h) + ".[" + p.db.Schema.Levels[id].Name + "]"
		case kind == "K":
			return p.fill("S", other, shown, depth-1)
		case kind == "J":
			return p.fill("M", other, shown, depth-1)
		case kind == "N", leaf && kind == "V":
			return storedNames[p.IntN(len(storedNames))]
		case leaf && kind == "C":
			return "([Units] > 9)"
		case leaf && kind == "S" && p.IntN(2) == 0:
			return p.set([]olap.HierarchyID{h}).mdx
		case leaf && kind == "S":
			return p.hierarchyName(h) + ".CurrentMember" + []string{".Children", ".Siblings"}[p.IntN(2)]
		case leaf && p.IntN(3) == 0:
			return p.memberMDX(p.member(h))
		case leaf:
			return p.hierarchyName(h) + ".CurrentMember"
		}
		own := h
		if kind == "V" || kind == "C" {
			own = p.smallHierarchy(shown)
		}
		return "(" + p.fill(blockPatterns[kind][p.IntN(len(blockPatterns[kind]))], own, shown, depth-1) + ")"
	})
}

// blockScript returns assignments, which are often several to one measure at one grain.
func (p picker) blockScript(shown []olap.HierarchyID) (script string) {
	h := p.smallHierarchy(shown)
	region := ""
	for range 1 + p.IntN(6) {
		if region == "" || p.IntN(2) == 0 {
			h = p.smallHierarchy(shown)
			over := []olap.HierarchyID{h}
			if g := p.smallHierarchy(shown); g != h && p.IntN(2) == 0 {
				over = append(over, g)
			}
			region = p.set(over).mdx
		}
		value := p.fill(blockAssigned[p.IntN(len(blockAssigned))], h, shown, 0)
		statement := []string{"THIS = " + value, "IF [Orders] > 1 THEN THIS = " + value + " END IF", "FREEZE"}[max(0, p.IntN(12)-9)]
		script += "SCOPE(" + p.fill("N", h, shown, 0) + ", " + region + "); " + statement + "; END SCOPE;\n"
	}
	return script
}

func (p picker) gridQuery(free []olap.HierarchyID) string {
	shown := free[:3]
	fill := func(pattern string, depth int) string { return p.fill(pattern, p.smallHierarchy(shown), shown, depth) }
	axis := func(hierarchies []olap.HierarchyID) string {
		nonEmpty := []string{"", "NON EMPTY "}[p.IntN(2)]
		if len(hierarchies) == 1 && p.IntN(3) == 0 {
			return nonEmpty + p.hierarchyName(hierarchies[0]) + ".AllMembers"
		}
		return nonEmpty + p.set(hierarchies).mdx
	}
	with := "WITH SET Ranked AS Order([Geo].[Places].[City].Members, [Orders], BDESC)" +
		"\nMEMBER [Measures].[X2] AS " + fill("N + (M, N)", 1) + "\nMEMBER [Measures].[X] AS " + fill("V", 1+p.IntN(3))
	if p.IntN(4) == 0 {
		made := []string{"H.[Made] AS Aggregate(S)", "H.[Made] AS M - M"}[p.IntN(2)]
		with += "\nMEMBER " + p.fill(made, shown[0], shown, 0)
	}
	from := "[Sales]"
	if p.IntN(4) == 0 {
		from = "(SELECT " + p.set([]olap.HierarchyID{p.smallHierarchy(shown)}).mdx + " ON 0 FROM [Sales])"
	}
	if p.IntN(4) == 0 {
		from += " WHERE " + p.set(free[3:4]).mdx
	}
	rows := axis(shown[1 : 2+p.IntN(2)])
	if p.IntN(6) == 0 {
		rows = []string{"Filter(%s, [X] > 5)", "TopCount(%s, 5, [X])", "NonEmpty(%s, [X])", "NON EMPTY Order(%s, [Units], DESC)"}[p.IntN(4)]
		rows = fmt.Sprintf(rows, p.set(shown[1:3]).mdx)
	}
	return with + "\nSELECT " + axis(shown[:1]) + " * {[X], " + fill("N", 0) + "} ON 0, " + rows + " ON 1 FROM " + from
}

// gridCells returns the cells of a result that are not empty, by their tuples. Floats are shown to nine digits.
func gridCells(result *olap.Cellset, err error) map[string]string {
	if err != nil {
		return map[string]string{"": "error: " + err.Error()}
	}
	cells := map[string]string{}
	if len(result.Warnings) > 0 {
		cells["warnings"] = fmt.Sprint("#", len(result.Warnings))
	}
	columns := result.Axes[0].Tuples
	for i, cell := range result.Cells {
		shown := showCell(cell, false)
		if v := cell.Value; v.IsNumber() {
			shown = fmt.Sprintf("%.9g", v.Float()+0)
		}
		if cell.Err != nil || !cell.Value.IsEmpty() {
			cells[names(columns[i%len(columns)])+" "+names(result.Axes[1].Tuples[i/len(columns)])] = shown
		}
	}
	return cells
}

// referenceCells computes a query cell by cell, with no memos. That takes hours for a few random ones, and then it reports false.
func referenceCells(t *testing.T, options engine.Options, snap olap.Snapshot, mdx string) (map[string]string, bool) {
	statement, err := mdxparse.Parse(mdx)
	if err != nil {
		t.Fatalf("%s: %v", mdx, err)
	}
	ctx, stop := context.WithTimeout(t.Context(), *patience)
	defer stop()
	cells := gridCells(run.Evaluate(ctx, engine.NewExhaustiveSession(options), snap, statement))
	return cells, ctx.Err() == nil
}

func TestBlocksGiveWhatCellsDo(t *testing.T) {
	t.Parallel()
	compareSeeds(t, 200, compareGrids)
}

// compareSeeds runs a comparison for each seed. On average, one must compare so many cells that have a value.
func compareSeeds(t *testing.T, fewest int64, compare func(t *testing.T, seed uint64) int64) {
	var compared atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := *firstGrid; seed < *firstGrid+*grids; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				compared.Add(compare(t, uint64(seed)))
			})
		}
	})
	if compared.Load() < fewest*int64(*grids) {
		t.Errorf("only %d cells have a value, which proves little", compared.Load())
	}
}

func compareGrids(t *testing.T, seed uint64) (compared int64) {
	p := picker{olaptest.Rand(seed), olaptest.Random(seed)}
	schema := p.db.Schema
	if seed%4 == 1 {
		schema.Dialect = olap.Mondrian
	}
	var free []olap.HierarchyID
	for _, h := range p.hierarchies() {
		if schema.Hierarchies[h].Name != "Customers" {
			free = append(free, h)
		}
	}
	for i := 0; seed%2 == 0 && i < len(schema.Levels); i++ {
		if level := &schema.Levels[i]; level.Hierarchy == free[0] {
			level.Operators = p.operators(int(level.Count), []string{"+++-~", "+++++++--~*"}[seed/2%2])
		}
	}
	if seed%3 > 0 {
		schema.Cubes[0].Script = p.blockScript(free[:3])
	}
	schema.Groups[olaptest.Budget].Repeats = olap.Repetition(p.IntN(4))
	snap := olaptest.Pin(t, olaptest.NewSource(p.db))
	// Each session keeps its plan from one query to the next.
	sessions := []*engine.Session{engine.NewEagerSession(engine.Options{}), engine.NewSession(engine.Options{})}
	for range 8 {
		p.Shuffle(3, func(i, j int) { free[i], free[j] = free[j], free[i] })
		mdx := p.gridQuery(free)
		want, ok := referenceCells(t, engine.Options{}, snap, mdx)
		if !ok {
			continue
		}
		for _, session := range sessions {
			got := gridCells(execute(t, session, snap, mdx))
			if cell, differs := firstDifference(got, want, strings.Contains(mdx, "NON EMPTY")); differs {
				t.Fatalf("repeats %d: %s\n%s%s: got %q, want %q",
					schema.Groups[olaptest.Budget].Repeats, mdx, schema.Cubes[0].Script, cell, got[cell], want[cell])
			}
		}
		compared += int64(len(want))
	}
	return compared
}

func (p picker) operators(count int, among string) string {
	operators := make([]byte, count)
	for i := range operators {
		operators[i] = among[p.IntN(len(among))]
	}
	return string(operators)
}

// firstDifference returns a cell in which two results differ. NON EMPTY may drop, unseen, one that could only be empty or fail.
func firstDifference(got, want map[string]string, nonEmpty bool) (cell string, differs bool) {
	for cell, shown := range want {
		if own, ok := got[cell]; own != shown && (ok || !nonEmpty || !strings.HasPrefix(shown, "#")) {
			return cell, true
		}
	}
	for cell := range got {
		if _, ok := want[cell]; !ok {
			return cell, true
		}
	}
	return "", false
}
