package xmlatest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/provider"
)

// populated lists the cells of a query that have a value, each under its members' names.
func populated(t *testing.T, conn *provider.Conn, measures, rows, from string) (lines []string) {
	t.Helper()
	result, err := conn.Query(t.Context(), "SELECT {"+measures+"} ON 0, NON EMPTY "+rows+" ON 1 FROM "+from)
	check(t, err)
	for r, tuple := range result.Axes[1].Tuples {
		line := ""
		for _, m := range tuple {
			line += m.UniqueName + " "
		}
		for c := range result.Axes[0].Tuples {
			line += fmt.Sprintf("%q", result.At(c, r).Formatted())
		}
		lines = append(lines, line)
	}
	return lines
}

// Saving checks one hierarchy at a time, so this crosses them.
func TestASavedCubeAnswersAsItsServer(t *testing.T) {
	path := buildShop(t)
	local := open(t, path)
	remote := open(t, listen(t, handlerFor(t, path, xmlaserver.Options{})))
	const measures = "Measures.Amount, Measures.Units, Measures.Orders, Measures.Least, Measures.Items, Measures.Price"
	for _, where := range []string{"", "{Geo.Geo.FR, Geo.Geo.US.Salem}", "{Staff.Bo} * {Date.[Q2 2024], Date.[Jul 2024]}"} {
		t.Run(where, func(t *testing.T) {
			saved := filepath.Join(t.TempDir(), "saved.cub")
			options := provider.SaveOptions{}
			from := "Sales"
			if where != "" {
				options.Where = []string{where}
				from = "(SELECT " + where + " ON 0 FROM Sales)"
			}
			report, err := remote.Save(t.Context(), saved, options)
			check(t, err)
			var left []string
			for _, name := range regexp.MustCompile(`\[Measures\]\.\[([^]]*)\] is left out`).FindAllStringSubmatch(
				strings.Join(report.Warnings, "\n"), -1) {
				left = append(left, name[1])
			}
			slices.Sort(left)
			if !slices.Equal(left, []string{"Buyers", "Mean", "Per Buyer"}) {
				t.Errorf("the warnings are %q", report.Warnings)
			}
			copied := open(t, saved)
			for _, rows := range []string{
				"Geo.Geo.Members * Product.Members", "Staff.Members * Date.Quarter.Members",
				"Zone.Members * Geo.Size.Members", "Geo.Size.Members * Geo.Geo.Members",
			} {
				got := populated(t, copied, measures, rows, "Sales")
				want := populated(t, local, measures, rows, from)
				if len(want) == 0 || !slices.Equal(got, want) {
					t.Errorf("%s:\n got %q\nwant %q", rows, got, want)
				}
			}
			const cities = "Geo.Geo.Members * {Product.Food}"
			if got, want := populated(t, copied, "Measures.Rent",
				cities, "Sales"), populated(t, local, "Measures.Rent", cities, from); !slices.Equal(got, want) {
				t.Errorf("the rent:\n got %q\nwant %q", got, want)
			}
		})
	}
}

// The levels multiply to some 800,000 cells, of which 300 at most have facts.
func TestSavingAsksForFactsAndNotForEveryCell(t *testing.T) {
	var requests atomic.Int64
	options := xmlaserver.Options{Observe: func(*http.Request, xmlaserver.Event) { requests.Add(1) }}
	options.Limits.Cells = 4000
	options.Limits.Tuples = 4000
	saved := filepath.Join(t.TempDir(), "saved.cub")
	_, err := open(t, serveShop(t, options)).Save(t.Context(), saved, provider.SaveOptions{Measures: []string{"Units"}})
	check(t, err)
	if got := scalar(t, open(t, saved), totalUnits); got != fmt.Sprint(units()) || requests.Load() > 60 {
		t.Errorf("the copy has %s units of %d, after %d requests", got, units(), requests.Load())
	}
}

func TestSavingMondriansIrregularHierarchies(t *testing.T) {
	url := os.Getenv("PIVOT_TEST_MONDRIAN")
	cube := os.Getenv("FOODMART")
	if url == "" || cube == "" {
		t.Skip("set PIVOT_TEST_MONDRIAN to the XMLA URL of a Mondrian that serves FoodMart, and FOODMART to the cube file built from it")
	}
	local := open(t, cube)
	remote := open(t, url)
	for _, c := range []struct{ cube, measure, first, second, where string }{
		{"Sales Ragged", "Unit Sales", "Store", "Gender", ""},
		{"Sales Ragged", "Unit Sales", "Geography", "Gender", ""},
		{"Sales Ragged", "Unit Sales", "Store", "Gender", "{[Store].[Israel].[Haifa], [Store].[Vatican].[Store 17], [Store].[USA].[OR]}"},
		{"HR", "Org Salary", "Employees", "Time", "{[Employees].[Sheri Nowmer].[Michael Spence]}"},
		{"Warehouse and Sales", "Units Shipped", "Warehouse", "Gender", ""},
	} {
		options := provider.SaveOptions{Cube: c.cube, Measures: []string{c.measure}, Dimensions: []string{c.first, c.second}}
		from := "[" + c.cube + "]"
		if c.where != "" {
			options.Where = []string{c.where}
			from = "(SELECT " + c.where + " ON 0 FROM " + from + ")"
		}
		saved := filepath.Join(t.TempDir(), "saved.cub")
		if _, err := remote.Save(t.Context(), saved, options); err != nil {
			t.Errorf("%+v: %v", c, err)
			continue
		}
		measure := "Measures.[" + c.measure + "]"
		rows := "[" + c.first + "].Members * [" + c.second + "].Members"
		if got, want := populated(t, open(t, saved), measure, rows,
			"["+c.cube+"]"), populated(t, local, measure, rows, from); len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%+v:\n got %q\nwant %q", c, got, want)
		}
	}
}
