package ui

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/demo"
	"github.com/pivotkit/pivotkit/localcube"
)

// sale is a row of the sample's data, with the members that it lies under.
type sale struct {
	members  map[string][]string // by hierarchy, and then by level
	units    float64
	customer string
}

func (s sale) under(hierarchy, id string) bool { return slices.Contains(s.members[hierarchy], id) }

func (s sale) within(tuple []member) bool {
	return !slices.ContainsFunc(tuple, func(m member) bool { return !m.All && m.Hierarchy != "[Measures]" && !s.under(m.Hierarchy, m.ID) })
}

func (s sale) passes(f filter) bool {
	return slices.ContainsFunc(f.Members, func(m struct{ ID string }) bool { return s.under(f.Hierarchy, m.ID) }) != f.Exclude
}

// someSales cuts the sample's data in dir down to every 200th row, and returns those.
func someSales(t *testing.T, dir string) []sale {
	t.Helper()
	read := func(name string) [][]string {
		return must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(filepath.Join(dir, name)))))).ReadAll())
	}
	categories := map[string]string{}
	for _, row := range read("product.csv") {
		categories[row[0]] = row[1]
	}
	path := func(hierarchy string, names ...string) (ids []string) {
		for _, name := range names {
			hierarchy += ".[" + name + "]"
			ids = append(ids, hierarchy)
		}
		return ids
	}
	var sales []sale
	rows := read("sales.csv")
	kept := []string{strings.Join(rows[0], ",")}
	for i := 1; i < len(rows); i += 200 {
		row := rows[i] // date, country, city, channel, product, customer, units
		kept = append(kept, strings.Join(row, ","))
		sales = append(sales, sale{customer: row[5], units: must(strconv.ParseFloat(row[6], 64)), members: map[string][]string{
			"[Geo]": path("[Geo]", row[1], row[2]), "[Channel]": path("[Channel]", row[3]),
			"[Product]": path("[Product]", categories[row[4]], row[4]),
		}})
	}
	if err := os.WriteFile(filepath.Join(dir, "sales.csv"), []byte(strings.Join(kept, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return sales
}

func randomView(r *rand.Rand, sales []sale) view {
	v := view{
		Values:       []string{"[Measures].[Units]", "[Measures].[Customers]"},
		ValuesOnRows: r.IntN(3) == 0,
		Totals:       r.IntN(4) > 0,
		Empty:        r.IntN(4) == 0,
	}
	hierarchies := [][]string{{"[Geo]", "Country", "City"}, {"[Product]", "Category", "Item"}, {"[Channel]", "Channel"}}
	for _, i := range r.Perm(len(hierarchies)) {
		name := hierarchies[i][0]
		levels := hierarchies[i][1:]
		pick := func(level int) string { return sales[r.IntN(len(sales))].members[name][level] }
		f := field{
			Hierarchy: name,
			Level:     name + ".[" + levels[r.IntN(len(levels))] + "]",
			Sort:      []string{"", "ascending", "descending"}[r.IntN(3)],
		}
		if r.IntN(2) == 0 {
			f.Expanded = []string{pick(0)}
		}
		if f.Sort != "" && r.IntN(3) > 0 {
			f.By = v.Values[:1]
			f.Top = r.IntN(3)
		}
		switch r.IntN(4) {
		case 0:
			v.Columns = append(v.Columns, f)
		case 1, 2:
			v.Rows = append(v.Rows, f)
		}
		chosen := filter{Hierarchy: name, Exclude: r.IntN(2) == 0}
		for range r.IntN(6) - 2 {
			chosen.Members = append(chosen.Members, struct{ ID string }{pick(r.IntN(len(levels)))})
		}
		if len(chosen.Members) > 0 {
			v.Filters = append(v.Filters, chosen)
		}
	}
	return v
}

// expected computes a cell from the rows.
func expected(sales []sale, tuple []member) float64 {
	units := 0.0
	customers := map[string]bool{}
	for _, s := range sales {
		if s.within(tuple) {
			units += s.units
			customers[s.customer] = true
		}
	}
	if slices.ContainsFunc(tuple, func(m member) bool { return m.Text == "Customers" }) {
		return float64(len(customers))
	}
	return units
}

// disagreement says how a window departs from the rows that pass the view's filters.
func disagreement(v view, w *window, sales []sale) string {
	for r, row := range w.Rows.Tuples {
		for c, column := range w.Columns.Tuples {
			got := w.Cells[r][c]
			tuple := slices.Concat(row, column)
			if want := expected(sales, tuple); got.Error != "" || (got.Number == nil) != (want == 0) ||
				got.Number != nil && *got.Number != want {
				return fmt.Sprintf("%v is %q %s, want %v", tuple, got.Text, got.Error, want)
			}
		}
	}
	if slices.ContainsFunc(slices.Concat(v.Rows, v.Columns), func(f field) bool { return f.Top > 0 }) {
		return ""
	}
	for _, e := range []edge{w.Rows, w.Columns} {
		for _, s := range sales {
			if e.Count == len(e.Tuples) && !slices.ContainsFunc(e.Tuples, func(tuple []member) bool {
				return s.within(tuple) && !slices.ContainsFunc(tuple, func(m member) bool { return m.All })
			}) {
				return fmt.Sprintf("nothing shows %v", s)
			}
		}
	}
	return ""
}

// outranked names a member that the outermost rows leave out for a worse one.
func outranked(v view, w *window, sales []sale) string {
	if len(v.Rows) == 0 || v.Rows[0].Top == 0 || slices.ContainsFunc(v.Columns, func(f field) bool { return f.Top > 0 }) ||
		w.Rows.Count > len(w.Rows.Tuples) {
		return ""
	}
	f := v.Rows[0]
	units := map[string]float64{}
	shown := map[string]bool{}
	level := 0
	if strings.HasSuffix(f.Level, "[City]") || strings.HasSuffix(f.Level, "[Item]") {
		level = 1
	}
	for _, s := range sales {
		units[s.members[f.Hierarchy][level]] += s.units
	}
	for _, tuple := range w.Rows.Tuples {
		if _, ranked := units[tuple[0].ID]; ranked {
			shown[tuple[0].ID] = true
		}
	}
	if len(shown) != min(f.Top, len(units)) {
		return fmt.Sprintf("%d members are shown", len(shown))
	}
	for id, amount := range units {
		for kept := range shown {
			if !shown[id] && amount != units[kept] && amount > units[kept] == (f.Sort == "descending") {
				return id + " outranks " + kept
			}
		}
	}
	return ""
}

func TestRandomViewsAgreeWithTheRows(t *testing.T) {
	dir := t.TempDir()
	path := must(demo.Build(t.Context(), dir))
	sales := someSales(t, dir)
	must(localcube.Build(t.Context(), must(localcube.ReadDefinition(filepath.Join(dir, "shop.yaml"))), path, localcube.BuildOptions{}))
	server := serve(t, path)
	for seed := range uint64(300) {
		v := randomView(rand.New(rand.NewPCG(seed, 0)), sales)
		passing := slices.DeleteFunc(slices.Clone(sales), func(s sale) bool {
			return slices.ContainsFunc(v.Filters, func(f filter) bool { return !s.passes(f) })
		})
		w, err := server.query(t.Context(), v)
		if err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, must(v.write(t.Context(), server.conn)))
		}
		if fault := disagreement(v, w, passing) + outranked(v, w, passing); fault != "" {
			t.Fatalf("seed %d: %s\n%s", seed, fault, w.MDX)
		}
	}
}
