package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// works is a connection to the cubes of testdata/works.
type works struct {
	*testing.T
	*engine.Session
	snap olap.Snapshot
}

func TestSession(t *testing.T) {
	t.Parallel()
	snap := fixture(t, "works", "")
	for name, test := range map[string]func(works){
		"Register": works.register, "Why": works.why, "Members": works.members, "Cubes": works.cubes,
		"MissingMembers": works.missingMembers,
		"Properties":     works.properties, "Pruning": works.pruning, "Filters": works.filters, "Cancel": works.cancel,
		"ShortCuts":  works.shortCuts,
		"SizeLimits": works.sizeLimits, "TextLimits": works.textLimits,
		"DepthLimits": works.depthLimits, "Rounds": works.rounds, "FailingRecursion": works.failingRecursion,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(works{t, engine.NewSession(engine.Options{}), snap})
		})
	}
}

func (w works) with(options engine.Options) works {
	w.Session = engine.NewSession(options)
	return w
}

func (w works) parse(mdx string) syntax.Statement {
	w.Helper()
	statement, err := mdxparse.Parse(mdx)
	if err != nil {
		w.Fatal(err)
	}
	return statement
}

func (w works) run(mdx string) (*olap.Cellset, error) { return execute(w.T, w.Session, w.snap, mdx) }

func (w works) same(got any, want string) {
	w.Helper()
	if text := fmt.Sprint(got); !fits(text, want) {
		w.Errorf("got %s\nwant %s", text, want)
	}
}

func (w works) gives(mdx, want string) {
	w.Helper()
	w.same(show(w.run(mdx)), want)
}

func (w works) register() {
	var seen []string
	label := engine.UserFunction{Name: "Label", Params: []olap.Type{olap.Text, olap.Integer},
		Call: func(args []olap.Value) (olap.Value, error) {
			seen = append(seen, args[1].String())
			switch args[0].String() {
			case "Cat":
				return olap.Value{}, errors.New("no cats")
			case "Dan":
				panic("no Dan")
			}
			return olap.TextValue(args[0].String() + "=" + args[1].String()), nil
		}}
	if err := w.Register(label); err != nil {
		w.Fatal(err)
	}
	const query = "WITH MEMBER L AS label([Customer].[Customer].CurrentMember.Name, [Amount] / 2) " +
		"SELECT L ON 0, Head([Customer].[Customer].Children, 4) ON 1 FROM Sales"
	w.gives(query, "{L}\nAnn: Ann=34\nBob: Bob=1\nCat: #Label: no cats\nDan: #Label: panic: no Dan")
	w.same(seen, "[34 1 4 8]") // it never sees a value that is still being fetched
	w.gives("WITH MEMBER L AS Label(1) SELECT FROM Sales", "error: 1:18: these arguments do not fit Label...")
	w.with(engine.Options{}).gives(query, "error: 1:18: there is no function label...")
	for _, name := range []string{"", "Sum", "two words", "children"} {
		label.Name = name
		if !errors.Is(w.Register(label), olap.ErrBadRequest) {
			w.Errorf("the name %q is accepted", name)
		}
	}
	w.same(w.Functions()[len(w.Functions())-1].Name, "Label")
}

func outline(d olap.Derivation) string {
	var inputs []string
	for _, input := range d.Inputs {
		inputs = append(inputs, outline(input))
	}
	return fmt.Sprintf("%s by %s%s", showCell(d.Cell, false), d.Rule, inputs)
}

func (w works) why() {
	for mdx, want := range map[string]string{
		"SELECT [Price] ON 0, NON EMPTY [Customer].[Customer].Children ON 1 FROM Sales " +
			"WHERE [Date].[Year].[2025]": "4 by [Measures].[Price][16 by sum of the facts[] 4 by sum of the facts[]]",
		"SELECT {[Amount], [Closing]} ON 0 FROM Sales": "56 by sum of the facts " +
			"of the last period that has any[]",
		"SELECT {[Amount], [Raised]} ON 0 FROM Plan " +
			"WHERE [Date].[Month].[Feb25]": "640 by a calculation of the cube[64 by sum of the facts[]]",
		"WITH MEMBER Bad AS Error('no') " +
			"SELECT {[Amount], Bad} ON 0 FROM Sales": "#no by [Measures].[Bad][]",
	} {
		d, err := w.Why(w.Context(), w.snap, w.parse(mdx), nil, 1)
		if err != nil {
			w.Fatal(err)
		}
		w.same(outline(*d), want)
	}
	_, err := w.Why(w.Context(), w.snap, w.parse("SELECT FROM Sales"), nil, 1)
	w.same(err, "there is no cell 1...")
	w.same(show(w.DrillThrough(w.Context(), w.snap, w.parse("SELECT [Date].[Year].Children ON 0 FROM Ledger"), nil, 1, 0)),
		"2025 | ... | Income | 200 | 1")
}

func (w works) members() {
	list := func(q olap.MemberQuery) (names []string) {
		q.Cube = "sales"
		members, err := w.Members(w.Context(), w.snap, q)
		if err != nil {
			return []string{err.Error()}
		}
		for _, m := range members {
			names = append(names, m.Name)
		}
		return names
	}
	w.same(list(olap.MemberQuery{Of: "[Customer].[Gender]"}), "[All F M]")
	w.same(list(olap.MemberQuery{Of: "[Customer].[Geo].[Customer]", Offset: 1, Limit: 2}), "[Ann Bob]")
	w.same(list(olap.MemberQuery{Of: "[Customer].[Geo]", Search: "par"}), "[Paris Paris]")
	w.same(list(olap.MemberQuery{Of: "[Store].[Israel]", Relatives: olap.Children}), "[Haifa]")
	w.same(list(olap.MemberQuery{Of: "[Employee].[Max]", Relatives: olap.Ancestors | olap.Self}), "[All Joy Kim Max]")
	w.same(list(olap.MemberQuery{Of: "[Customer].[Gendre]"}), "[...[Customer].[Gender]...]")
	w.gives("CREATE SUBCUBE Sales AS SELECT [Customer].[Gender].[M] ON 0 FROM Sales", "ok")
	w.same(list(olap.MemberQuery{Of: "[Customer].[Customer]"}), "[All Bob Dan]")
}

func (w works) cubes() {
	w.gives("CREATE MEMBER Sales.Mine AS 1, CAPTION = 'My own', FORMAT_STRING = '0.0'", "ok")
	cubes, err := w.Cubes(w.Context(), w.snap)
	if err != nil || len(cubes) != 3 {
		w.Fatal(cubes, err)
	}
	sales := cubes[0]
	mine := sales.Measures[len(sales.Measures)-1]
	w.same([]string{mine.UniqueName, mine.Caption, mine.Format}, "[[Measures].[Mine] My own 0.0]")
	w.same(sales.Measures[slices.IndexFunc(sales.Measures, func(m olap.MeasureInfo) bool { return m.Hidden })].Name, "Lines")
	w.same(sales.Groups, "[{Sales ... [[Reason]]} {Stock [[Date] [Product]] []} {Targets [[Date] [Product]] []}]")
	w.same([]string{sales.KPIs[0].Goal, sales.KPIs[0].Status, sales.Sets[1].Name},
		"[[Measures].[Target] [Measures].[Goal Status] Best Here]")
	account := cubes[1].Dimensions[2].Hierarchies[0]
	w.same([]any{account.DefaultMember, account.AllMember, account.ParentChild}, "[[Account].[Profit].[Income]  true]")
	problems, err := engine.Check(w.Context(), w.snap)
	w.same([]any{problems, err}, "[[] <nil>]")
}

func (w works) missingMembers() {
	const query = "SELECT {[Customer].[Gender].[X], [Customer].[Gender].[M], [Customer].[Gender].&[Y]} ON 0 FROM Sales"
	w.gives(query, "error: 1:29: ...[X]...")
	w = w.with(engine.Options{IgnoreMissingMembers: true})
	w.gives(query, "{M}\n18")
	w.gives("SELECT [Amount] ON 0 FROM Sales WHERE [Date].[Year].[1999]", "{Amount}\n-")
	w.gives("SELECT [Amount] ON 0 FROM (SELECT [Date].[Year].[1999] ON 0 FROM Sales)", "{Amount}\n-")
	w.gives("SELECT [Date].[Calendar].[1999].[Q1].Children ON 0 FROM Sales", "{}")
	w.gives("WITH MEMBER A AS ([Amount], StrToMember('[Date].[Year].[1999]')) + 1 SELECT A ON 0 FROM Sales", "{A}\n1")
	w.gives("SELECT [Dates].[Year].[2024] ON 0 FROM Sales", "error: 1:8: ...[Dates]...")
}

func (w works) properties() {
	result, err := w.with(engine.Options{Language: 1031}).run(
		`SELECT {[Amount], [Raised]} ON 0, {[Customer].[Geo].[France], [Customer].[Geo].[Ann]}
		DIMENSION PROPERTIES MEMBER_KEY, PARENT_UNIQUE_NAME, [Customer].[Geo].[Customer].[age], [Customer].[Geo].[Customer].[Gender] ON 1
		FROM Plan WHERE [Date].[Month].[Feb25] CELL PROPERTIES VALUE, back_color`)
	if err != nil {
		w.Fatal(err)
	}
	rows := result.Axes[1]
	w.same(rows.Properties, "[MEMBER_KEY PARENT_UNIQUE_NAME Age Gender]")
	w.same(rows.Tuples[0][0].Properties, "map[MEMBER_KEY:France PARENT_UNIQUE_NAME:[Customer].[Geo].[All Customers]]")
	w.same(rows.Tuples[1][0].Properties, "map[Age:30 Gender:F MEMBER_KEY:1 PARENT_UNIQUE_NAME:[Customer].[Geo].[France].[Paris]]")
	w.same(rows.Tuples[1][0].Caption, "Ms Ann")
	w.same(result.CellProperties, "[VALUE BACK_COLOR]")
	w.same([]any{result.Cells[2].Style.Properties, result.Cells[3].Style.Properties, result.Cells[3].Formatted()},
		"[map[] map[BACK_COLOR:255] 640,0]")
}

// everything has 7 * 13 * 13 * 6 * 4 * 4 = 113,568 tuples.
const everything = "[Customer].[Customer].Members * [Date].[Calendar].Members * [Ship Date].[Calendar].Members " +
	"* [Product].[Range].Members * [Channel].Members * [Store].[Town].Members"

// drilled is the arguments of a drill from 6 * 6 * 6 * 3 * 3 = 1,944 tuples to 7,776.
const drilled = "[Customer].[Customer].Children * [Date].[Month].Children * [Ship Date].[Month].Children " +
	"* [Store].[Country].Members * [Channel].Children * [Product].[Product].[All], {[Product].[Product].[All]}"

// pruning has limits that only NON EMPTY's short cuts keep within.
func (w works) pruning() {
	w = w.within(engine.Limits{Tuples: 3000, Cells: 2000})
	// The one sale of Bob's lies under 2 * 4 * 4 * 3 * 2 tuples, and NON EMPTY visits no others.
	result, err := w.run("SELECT [Price] ON 0, NON EMPTY " + everything + " ON 1 FROM (SELECT [Customer].[Customer].[Bob] ON 0 FROM Sales)")
	if err != nil || len(result.Cells) != 192 {
		w.Errorf("got %s", show(result, err))
	}
	// So it is where attributes of one dimension lie apart, under a script, and in Excel's drills.
	const dates = "[Date].[Month].Children * [Customer].[Customer].Children * [Product].[Range].Members " +
		"* [Channel].Members * [Customer].[Geo].Members * [Date].[Calendar].Members"
	result, err = w.run("SELECT [Raised] ON 0, NON EMPTY " + dates + " ON 1 FROM Plan")
	if err != nil || len(result.Cells) != 7*3*2*4*4 {
		w.Errorf("got %.200s", show(result, err))
	}
	result, err = w.run("SELECT [Amount] ON 0, NON EMPTY Hierarchize(DrilldownMember(" + drilled + ")) ON 1 FROM Sales")
	if err != nil || len(result.Cells) != 7*2 {
		w.Errorf("got %.200s", show(result, err))
	}
	// And where a client lists totals beside crossjoins.
	const total = "([Customer].[Customer].[All], [Date].[Calendar].[All], [Ship Date].[Calendar].[All], " +
		"[Product].[Range].[All], [Channel].[All], [Store].[All])"
	for _, axis := range []string{
		"{" + everything + ", " + total + "}",
		"Hierarchize(Union(" + total + ", " + everything + "))",
		"{[Employee].[Kim] * {" + total + ", " + everything + "}, [Employee].[Ned] * " + total + "}",
	} {
		mdx := "WITH MEMBER Before AS ([Amount], [Date].[Year].[2024]) SELECT {[Price], Before} ON 0, NON EMPTY " + axis +
			" ON 1 FROM (SELECT [Customer].[Customer].[Bob] ON 0 FROM Sales)"
		w.gives(mdx, show(execute(w.T, engine.NewExhaustiveSession(engine.Options{}), w.snap, mdx)))
	}
}

func (w works) cancel() {
	ctx, stop := context.WithCancel(w.Context())
	defer stop()
	calls := 0
	err := w.Register(engine.UserFunction{Name: "Halt", Params: []olap.Type{olap.Text}, Call: func([]olap.Value) (olap.Value, error) {
		calls++
		stop()
		time.Sleep(time.Millisecond) // another goroutine passes the news on
		return olap.BoolValue(true), nil
	}})
	if err != nil {
		w.Fatal(err)
	}
	halting := w.parse("SELECT Filter(" + everything + ", Halt([Channel].CurrentMember.Name)) ON 0 FROM Sales")
	_, err = run.Evaluate(ctx, w.Session, w.snap, halting)
	if !errors.Is(err, context.Canceled) || calls > 10_000 {
		w.Errorf("after %d calls: %v", calls, err)
	}
	w.gives("SELECT FROM Sales", "127")
}

// shortCuts checks that NON EMPTY drops no row that a formula fills by way of related attributes or a script.
func (w works) shortCuts() {
	for _, value := range []string{
		"[Target]", "[Closing]", "([Date].[Year].CurrentMember, [Amount])", "([Date].[Year].[2024], [Amount])",
		"([Date].[Month].[All], [Amount])",
		"([Date].[Calendar].PrevMember, [Amount])", "([Product].[Family].CurrentMember, [Customer].[Gender].[F], [Amount])",
		"Sum(EXISTING [Date].[Season].Children, [Buyers])",
		"Aggregate({[Customer].[City].[Lyon], [Customer].[City].[Austin]}, [Price])",
		"([Date].[Calendar].[Jan25], [Reason].[Taste], [Units])",
	} {
		for _, rows := range []string{"[Date].[Month].Members * [Product].[Product].Members",
			"[Date].[Year].Members * [Date].[Season].Members * [Product].[Range].Members"} {
			for _, from := range []string{
				"Sales", "Sales WHERE [Date].[Quarter].&[2025]&[Q1]", "Sales WHERE {[Date].[Calendar].[Feb24], [Date].[Calendar].[Jan25]}",
				"(SELECT {[Date].[Calendar].[Feb24], [Date].[Calendar].[Jan25]} ON 0, [Customer].[Country].[France] ON 1 FROM Sales)",
			} {
				mdx := strings.Join([]string{"WITH MEMBER X AS", value, "SELECT X ON 0, NON EMPTY", rows,
					"* [Customer].[Geo].Members ON 1 FROM", from}, " ")
				w.agrees(mdx)
			}
		}
	}
	for _, value := range []string{"[Raised]", "[Shared]", "[Early]", "[Late]", "[Leaf]", "[Level]",
		"([Channel].[To Date], [Raised])", "([Channel].[Twice], [Capped])"} {
		w.agrees("WITH MEMBER X AS " + value + " SELECT X ON 0, NON EMPTY [Date].[Calendar].Members " +
			"* [Customer].[Geo].Members * [Product].[Range].Members * [Date].[Season].Members ON 1 FROM Plan")
	}
	for _, value := range []string{"([Date].[Month].PrevMember, [Amount])", "[Target]",
		"IIf([Product].[Product] IS [Product].[Product].[Cup], [Closing], NULL)"} {
		w.agrees("WITH MEMBER X AS " + value + " SELECT X ON 0, NON EMPTY Hierarchize(DrilldownMember(" + drilled + ")) ON 1 FROM Sales")
	}
}

// filters checks that Filter skips no tuple that a condition holds at.
func (w works) filters() {
	const set = "[Date].[Calendar].Members * [Customer].[Geo].Members * [Product].[Range].Members * [Channel].Members"
	for _, condition := range []string{
		"[Amount] > 3", "[Amount] < 3", "NOT [Amount] > 3", "NOT [Amount] < 3", "NOT IsEmpty([Amount])", "NOT NOT [Amount] IS EMPTY",
		"[Amount] > 3 AND TRUE", "[Amount] > 3 OR TRUE", "NOT ([Amount] < 3 OR FALSE)", "NOT ([Amount] < 3 AND FALSE)",
	} {
		w.agrees(valueOf("Count(Filter(" + set + ", " + condition + "))"))
	}
}

// agrees runs a query with and without short cuts, which may spare a row that has only an error to show.
func (w works) agrees(mdx string) {
	rows := func(s *engine.Session) string {
		text, _, _ := strings.Cut(show(execute(w.T, s, w.snap, mdx)), "\nwarning")
		return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(row string) bool { return strings.Contains(row, "#") }), "\n")
	}
	if got, want := rows(w.Session), rows(engine.NewExhaustiveSession(engine.Options{})); got != want || !strings.HasPrefix(got, "{X}") {
		w.Errorf("%s\n got: %.300q\nwant: %.300q", mdx, got, want)
	}
}
