package engine_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

func (w works) refuses(mdx, want string) {
	w.Helper()
	statement, err := engine.Parse(w.Context(), mdxparse.Limits{}, mdx)
	if err == nil {
		_, err = run.Evaluate(w.Context(), w.Session, w.snap, statement)
	}
	if !errors.Is(err, olap.ErrLimit) || !fits(err.Error(), want) {
		w.Errorf("%.200s\n got: %v\nwant: %s", mdx, err, want)
	}
}

func (w works) within(limits engine.Limits) works { return w.with(engine.Options{Limits: limits}) }

func valueOf(formula string) string {
	return "WITH MEMBER X AS " + formula + " SELECT X ON 0 FROM Sales"
}

func (w works) sizeLimits() {
	few := w.within(engine.Limits{Tuples: 3000, Cells: 2000})
	few.refuses("SELECT Order("+everything+", 1) ON 0 FROM Sales", "...raise Max Tuples")
	few.refuses("SELECT "+everything+" ON 0 FROM Sales", "...raise Max Cells")
	few.refuses("WITH MEMBER One AS 1 SELECT One ON 0, NON EMPTY "+everything+" ON 1 FROM Sales", "...raise Max Tuples")
	w.within(engine.Limits{Memory: 64 << 20}).refuses("CREATE SET Sales.Large AS "+everything, "...raise Max Query Memory")
	w.refuses("SELECT {} ON 128 FROM Sales", "...at most 128 axes...")
	for _, set := range []string{"Order(S, 1, BASC)", "Order(S, 1)", "TopSum(S, 1, 1)", "Except(S, S)",
		"Distinct({S, Head(S)})", "Hierarchize({S, Head(S)})"} {
		w.within(engine.Limits{Memory: 12 << 20}).refuses("WITH SET S AS "+everything+" SELECT Head("+set+") ON 0 FROM Sales",
			"...raise Max Query Memory")
	}
}

func (w works) textLimits() {
	small := w.within(engine.Limits{Memory: 1 << 20})
	small.refuses("WITH MEMBER Long AS Space(60000) SELECT Long ON 0, [Customer].[Geo].Members * [Channel].Members ON 1 FROM Sales",
		"...raise Max Query Memory")
	for _, text := range []string{
		"Space(70000)", `String(70000, "x")`, `Replace(Space(300), " ", Space(300))`, "Space(40000) + Space(40000)",
		"Space(40000) || Space(40000)",
		"Generate([Channel].Members, Space(40000))", "SetToArray([Channel].Members, Space(40000))",
		"SetToStr(Head(" + everything + ", 1000))",
	} {
		small.refuses(valueOf("Len("+text+")"), "a formula builds a text of more than 65536 bytes...raise Max Query Memory...")
	}
	w.gives(valueOf(`Len(Replace(Space(1100000), " ", "ab", 1, 5))`), "{X}\n1100005")
	w.gives(valueOf("Mid(Space(1100000), 0)"), "{X}\n#Mid: start is 0...")
	w.gives(valueOf(`Space(70000) + "a" MATCHES " *a"`), "{X}\ntrue")
}

// countdown is a formula that takes a step for each of so many tuples, by way of a text of MDX if need be.
func countdown(steps int, step string) string {
	const counter = "[Customer].[Geo].Members * [Date].[Calendar].Members * [Ship Date].[Calendar].Members"
	return fmt.Sprintf(`WITH SET S AS %s
		MEMBER Before AS Rank(([Customer].[Geo].CurrentMember, [Date].[Calendar].CurrentMember,
			[Ship Date].[Calendar].CurrentMember), S) - 2
		MEMBER R AS IIf(Before < 0, Start, %s) MEMBER Start AS 0 MEMBER X AS (S.Item(%d), R) SELECT X ON 0 FROM Sales`,
		counter, step, steps)
}

func (w works) depthLimits() {
	const back = "(S.Item(Before), R)"
	shallow := w.within(engine.Limits{Recursion: 100})
	w.gives(countdown(1000, back+" + 1"), "{X}\n1000")
	shallow.refuses(countdown(1000, back+" + 1"), "formulas are nested more than 100 deep...raise Max Recursion")
	w.gives(countdown(1000, `StrToValue("`+back+`" + "") + 1`), "{X}\n1000")
	shallow.refuses(countdown(60, `StrToValue("StrToValue('`+back+`' + '')" + "")`),
		"texts of MDX run one another more than 100 deep...raise Max Recursion")
	w.gives(`WITH MEMBER A AS StrToValue("A + 1") SELECT A ON 0 FROM Sales`, "{A}\n#...depends on its own value...")
	w.gives("CREATE MEMBER Sales.Again AS LookupCube(\"Sales\", \"Again\")", "ok")
	w.refuses(valueOf("Again"), "calls of LookupCube run one another more than 256 deep...")
	w.refuses(countdown(1000, strings.Repeat("Cache(", 1000)+back+strings.Repeat(")", 1000)), "...the limit of 384 MB of stack...")
	for _, around := range [][2]string{{"- ", ""}, {"([Channel].Members.Item(", "), [Amount])"},
		{"Count({Head([Channel].Members, ", ")} + {} + {})"}} {
		step := strings.Repeat(around[0], 200) + back + strings.Repeat(around[1], 200)
		w.within(engine.Limits{Memory: 8 << 20}).refuses(countdown(100, step), "...raise Max Query Memory")
	}
}

// failingRecursion would take 2^200 steps if a value or a failure were computed anew each time.
func (w works) failingRecursion() {
	const back = "(S.Item(Before), R)"
	failing := func(step string) string {
		return strings.Replace(countdown(200, step), "Start AS 0", `Start AS Error("no start")`, 1)
	}
	w.gives(failing("IIf(IsError("+back+"), "+back+", 0)"), "{X}\n#no start")
	w.gives(failing("IIf(IsError("+back+"), 1, "+back+" + 1)"), "{X}\n200")
	w.gives(failing("IIf(IsError("+back+"), (Root(), [Amount]), "+back+" + 1)"), "{X}\n326")
}

// rounds has a formula that asks for another slice each time it is computed.
func (w works) rounds() {
	w = w.within(engine.Limits{Recursion: 30})
	calls := int64(0)
	if err := w.Register(engine.UserFunction{Name: "Next", Call: func([]olap.Value) (olap.Value, error) {
		calls++
		return olap.IntValue(calls), nil
	}}); err != nil {
		w.Fatal(err)
	}
	w.refuses(valueOf(
		"Aggregate(Head([Date].[Month].Children * [Ship Date].[Month].Children * [Customer].[Customer].Children, 1 + Next()), [Buyers])"),
		"...more than 30 rounds of fetching...raise Max Recursion")
}

func TestSubselectsFilterSixtyFourHierarchies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cube := "name: Wide\nsource: .\ncubes:\n- name: Wide\n  from: facts\n  measures: [{name: N, sum: n}]\n  dimensions:\n"
	var members []string
	for i := range 65 {
		cube += fmt.Sprintf("  - {name: D%d, levels: [{name: L, column: c}]}\n", i)
		members = append(members, fmt.Sprintf("[D%d].[a]", i))
	}
	for name, text := range map[string]string{"cube.yaml": cube, "facts.csv": "c,n\na,1\nb,2\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w := works{t, engine.NewSession(engine.Options{}), built(t, dir, "")}
	query := func(n int) string {
		return "SELECT FROM (SELECT (" + strings.Join(members[:n], ", ") + ") ON 0 FROM Wide)"
	}
	w.gives(query(64), "1")
	w.refuses(query(65), "subselects filter more than 64 hierarchies...")
}
