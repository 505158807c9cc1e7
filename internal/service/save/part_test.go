package save_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/service/save"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// answer spells out a line for each row of a SELECT.
func answer(t *testing.T, snapshot olap.Snapshot, mdx string) []string {
	t.Helper()
	result, err := run.Evaluate(t.Context(), engine.NewSession(engine.Options{}), snapshot, must(mdxparse.Parse(mdx)))
	if err != nil {
		t.Fatalf("%s: %v", mdx, err)
	}
	var lines []string
	for row, tuple := range result.Axes[1].Tuples {
		var line []string
		for _, member := range tuple {
			line = append(line, member.Name)
		}
		for column := range result.Axes[0].Tuples {
			cell := result.At(column, row)
			if cell.Err != nil {
				t.Fatalf("%s: %v", mdx, cell.Err)
			}
			line = append(line, cell.Formatted())
		}
		lines = append(lines, strings.Join(line, "|"))
	}
	return lines
}

// hierarchies has, for each dimension, those with few members.
var hierarchies = [][]string{
	{"[Time].[Calendar]", "[Time].[Season]"}, {"[Geo].[Places]", "[Geo].[Size]"},
	{"[Staff].[Reports]", "[Staff].[Grade]"}, {"[Tag].[Tags]"},
}

// someMembers returns a set of one to three members of a hierarchy, of any levels.
func someMembers(t *testing.T, r *rand.Rand, origin olap.Snapshot, hierarchy string) string {
	t.Helper()
	mdx := must(mdxparse.Parse("SELECT " + hierarchy + ".Members ON 0 FROM Sales"))
	all := must(run.Evaluate(t.Context(), engine.NewSession(engine.Options{}), origin, mdx)).Axes[0].Tuples[1:]
	var names []string
	for range 1 + r.IntN(3) {
		names = append(names, all[r.IntN(len(all))][0].UniqueName)
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func TestASavedSubsetAnswersAsItsOriginDoesUnderTheSubselect(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed)
			r := olaptest.Rand(^seed) // the same numbers would give a reloaded partition its old stamp
			f.origin.Current().Schema.Groups[olaptest.Budget].Repeats = olap.Repetition(seed % 4)
			selection := save.Selection{Cube: "Sales"}
			from := "Sales"
			for _, d := range r.Perm(len(hierarchies))[:1+r.IntN(2)] {
				set := someMembers(t, r, f.job().Origin, hierarchies[d][r.IntN(len(hierarchies[d]))])
				selection.Where = append(selection.Where, set)
				from = "(SELECT " + set + " ON 0 FROM " + from + ")"
			}
			for _, warning := range must(f.job().Save(t.Context(), selection)).Warnings {
				if !strings.HasPrefix(warning, "the facts of Budget") {
					t.Error(warning)
				}
			}
			compare := func() {
				origin := f.job().Origin
				file := f.file()
				rows := []string{"[Customer].[Customers].[Segment].Members", "[Time].[Season].Members * [Geo].[Size].Members"}
				for _, h := range slices.Concat(hierarchies...) {
					rows = append(rows, h+".Members")
				}
				for _, set := range rows {
					mdx := "SELECT Measures.AllMembers ON 0, NON EMPTY " + set + " ON 1 FROM "
					if got, want := answer(t, file, mdx+"Sales"), answer(t, origin, mdx+from); !slices.Equal(got, want) {
						t.Fatalf("%s%s\nthe file gives\n%s\nthe origin\n%s", mdx, from, strings.Join(got, "\n"), strings.Join(want, "\n"))
					}
				}
			}
			compare()
			f.origin.Set(f.origin.Current().Reload(r, olaptest.Sales, r.Uint32N(3)))
			must(f.job().Refresh(t.Context()))
			compare()
		})
	}
}

func TestWhatIsOutsideTheSubsetIsNotInTheFile(t *testing.T) {
	f := newFixture(t, 3)
	report := must(f.job().Save(t.Context(), save.Selection{
		Cube: "sales", Measures: []save.Choice{{Name: "Buyers"}, {Name: "[Measures].[Per Unit]"}},
		Dimensions: []save.Choice{{Name: "Time.Calendar"}, {Name: "Geo"}}, Levels: []save.Choice{{Name: "Time.Calendar.Quarter"}},
		Where: []string{"[Geo].[Places].[Country 1]"},
	}))
	db := f.origin.Current()
	file := olaptest.Capture(t, f.file())
	var levels, measures []string
	for _, l := range file.Schema.Levels {
		levels = append(levels, l.Name)
	}
	for _, m := range file.Schema.Measures {
		measures = append(measures, fmt.Sprint(m.Name, " ", m.Hidden))
	}
	if got, want := fmt.Sprint(levels,
		measures), "[Year Quarter Country State City Size] [Units true Amount true Buyers false]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	countries := file.Fields[olaptest.Column{Level: file.Level("Country"), Field: olap.NameField}]
	within := slices.DeleteFunc(slices.Clone(db.Facts[olaptest.Sales]), func(fact olaptest.Fact) bool {
		return fact.Places[0][db.Level("Country")] != 1
	})
	if fmt.Sprint(countries) != "[Country 1]" || report.Facts != int64(len(within)) || len(file.Facts[0]) != len(within) {
		t.Errorf("the file has %v and %d facts, want Country 1 and %d", countries, len(file.Facts[0]), len(within))
	}
	const mdx = "SELECT {Measures.Buyers, Measures.[Per Unit]} ON 0, [Time].[Calendar].[Quarter].Members ON 1 FROM Sales"
	if got, want := answer(t, f.file(), mdx), answer(t, f.job().Origin, mdx+" WHERE [Geo].[Places].[Country 1]"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFormulaThatLooksOutsideTheSubsetIsNamed(t *testing.T) {
	f := newFixture(t, 0)
	cube := &f.origin.Current().Schema.Cubes[0]
	cube.Calculated = append(cube.Calculated, olap.CalculatedMember{
		Label: olap.Label{Name: "Before"}, Formula: "(Measures.Units, [Time].[Calendar].PrevMember)",
	})
	report := must(f.job().Save(t.Context(), save.Selection{Cube: "Sales", Where: []string{"[Time].[Calendar].[Year 1]"}}))
	if len(report.Warnings) != 1 || !strings.Contains(report.Warnings[0],
		"[Before] looks outside the subset, and fails for [Time].[Calendar].[All]: the formula needs") {
		t.Errorf("got %q", report.Warnings)
	}
}

func TestMistakesInASelection(t *testing.T) {
	f := newFixture(t, 0)
	for want, selection := range map[string]save.Selection{
		"name one of Sales, Plan":    {Where: []string{"[Geo].[Size].[Size 1]"}},
		"did you mean Sales":         {Cube: "Sale"},
		"did you mean Units":         {Cube: "Sales", Measures: []save.Choice{{Name: "Unts"}}},
		`"Nowhere"`:                  {Cube: "Sales", Dimensions: []save.Choice{{Name: "Nowhere"}}},
		"in the set [Geo].[Size].[X": {Cube: "Sales", Where: []string{"[Geo].[Size].[X]"}},
		"nothing to save":            {Cube: "Sales", Where: []string{"[Geo].[Size].[Size 1]", "[Geo].[Size].[Size 2]"}},
	} {
		if _, err := f.job().Save(t.Context(), selection); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALostCalculationLeavesItsNamesakes(t *testing.T) {
	f := newFixture(t, 0)
	cube := &f.origin.Current().Schema.Cubes[0]
	both := olap.Label{Name: "Both"}
	cube.Calculated = []olap.CalculatedMember{
		{Label: both, Parent: "[Geo].[Places]", Formula: "Measures.Amount"},
		{Label: both, Parent: "[Time].[Calendar]", Formula: "[Time].[Calendar].[Year 0] + [Time].[Calendar].[Year 1]"},
	}
	cube.Sets = []olap.NamedSet{{Label: both, Formula: "{[Time].[Calendar].[Year 1], [Time].[Calendar].[Both]}"}}
	report := must(f.job().Save(t.Context(), save.Selection{Cube: "Sales", Measures: []save.Choice{{Name: "Units"}}}))
	if len(report.Warnings) != 1 || !strings.HasPrefix(report.Warnings[0], "the calculated member [Both] is not saved") {
		t.Errorf("got %q", report.Warnings)
	}
	const mdx = "SELECT Measures.Units ON 0, [Both] ON 1 FROM Sales"
	if got, want := answer(t, f.file(), mdx), answer(t, f.job().Origin, mdx); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheNameOfALostSetDoesNotPassToAMeasure(t *testing.T) {
	f := newFixture(t, 0)
	cube := &f.origin.Current().Schema.Cubes[0]
	cube.Sets = []olap.NamedSet{{Label: olap.Label{Name: "Units"}, Formula: "[Geo].[Places].Members"}}
	cube.Calculated = []olap.CalculatedMember{{Label: olap.Label{Name: "Count of Places"}, Formula: "Count([Units])"}}
	must(f.job().Save(t.Context(), save.Selection{Cube: "Sales", Dimensions: []save.Choice{{Name: "Time"}}}))
	if left := f.file().Schema().Cubes[0].Calculated; len(left) != 0 {
		t.Errorf("left are %v", left)
	}
}

func TestAFormulaFailsWhereTheCopyHasOtherRelatives(t *testing.T) {
	f := newFixture(t, 0)
	for l := range f.origin.Current().Schema.Levels {
		f.origin.Current().Schema.Levels[l].Operators = ""
	}
	must(f.job().Save(t.Context(), save.Selection{Cube: "Sales", Levels: []save.Choice{{Name: "Staff.Reports.Chief"}}}))
	const mdx = "WITH MEMBER X AS ([Staff].[Reports].[Chief 0].DataMember, [Units]) SELECT X ON 0 FROM Sales"
	cell := must(run.Evaluate(t.Context(), engine.NewSession(engine.Options{}), f.file(), must(mdxparse.Parse(mdx)))).Cells[0]
	if cell.Err == nil || !errors.Is(cell.Err, olap.ErrMissing) {
		t.Errorf("got %v and %v", cell.Value, cell.Err)
	}
}

// Where a copy has a value for a formula that navigates, it is the origin's.
func TestAFormulaInASubsetIsTheOriginsOrFails(t *testing.T) {
	formulas := []string{
		"H.CurrentMember.Siblings.Count", "H.CurrentMember.Children.Count", "Descendants(H.CurrentMember).Count",
		"Sum(H.CurrentMember.Children, [Orders])",
		"(H.CurrentMember.PrevMember, [Orders])", "(H.CurrentMember.Lead(2), [Orders])",
		"(H.CurrentMember.Parent, [Orders])", "(H.CurrentMember.LastChild, [Orders])",
		"(H.CurrentMember.FirstSibling, [Orders])", "Sum(LastPeriods(2, H.CurrentMember), [Orders])",
		"Sum(PeriodsToDate(H.Levels(1), H.CurrentMember), [Orders])",
		"(ParallelPeriod(H.Levels(1), 1, H.CurrentMember), [Orders])", "(H.CurrentMember.DataMember, [Orders])", "IsLeaf(H.CurrentMember)",
	}
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f := newFixture(t, seed)
			r := olaptest.Rand(^seed)
			dimension := hierarchies[r.IntN(3)]
			set := someMembers(t, r, f.job().Origin, dimension[r.IntN(2)])
			along := dimension[r.IntN(3)/2]
			must(f.job().Save(t.Context(), save.Selection{Cube: "Sales", Where: []string{set}}))
			compared := 0
			for _, formula := range formulas {
				mdx := "WITH MEMBER Measures.X AS " + strings.ReplaceAll(formula, "H.", along+".") + " SELECT Measures.X ON 0, " + along +
					".Members ON 1 FROM "
				saved := cells(t, f.file(), mdx+"Sales")
				original := cells(t, f.job().Origin, mdx+"(SELECT "+set+" ON 0 FROM Sales)")
				for member, cell := range saved {
					if cell.Err != nil {
						continue
					}
					compared++
					if want := original[member]; want.Err != nil || cell.Value.String() != want.Value.String() {
						t.Errorf("in %s, %s for %s is %v, and at the origin %v (%v)",
							set, formula, member, cell.Value, want.Value, want.Err)
					}
				}
			}
			if compared == 0 {
				t.Error("no cell has a value, which proves nothing")
			}
		})
	}
}

// cells returns the one cell of each row of a SELECT, by the name of the row's member.
func cells(t *testing.T, snapshot olap.Snapshot, mdx string) map[string]olap.Cell {
	t.Helper()
	result := must(run.Evaluate(t.Context(), engine.NewSession(engine.Options{}), snapshot, must(mdxparse.Parse(mdx))))
	byMember := map[string]olap.Cell{}
	for row, tuple := range result.Axes[1].Tuples {
		byMember[tuple[0].UniqueName] = result.Cells[row]
	}
	return byMember
}
