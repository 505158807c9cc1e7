package provider_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/provider"
)

// shape is the size of a cube that [BenchmarkGrowth] asks questions of.
type shape struct {
	years, accounts, customers, facts int
	script                            string
}

const growthDefinition = `name: Growth
cubes:
  - name: Sales
    dimensions:
      - name: Time
        from: day
        key: day
        levels: [{name: Year, period: year}, {name: Month, period: month}, {name: Day, period: day, type: text}]
      - {name: Product, from: product, key: product, levels: [{name: Family}, {name: Brand}, {name: Product}]}
      - {name: Customer, from: customer, key: customer, levels: [{name: Region}, {name: Town}, {name: Customer}]}
      - {name: Account, from: account, key: account, levels: [{name: Account, column: account, parent: parent, operator: sign}]}
    groups:
      - name: Sales
        from: sales
        links: [{dimension: Time}, {dimension: Product}, {dimension: Customer}]
        measures: [{name: Units, sum: units}, {name: Buyers, distinctCount: customer}]
      - name: Ledger
        from: sales
        links: [{dimension: Time}, {dimension: Customer}, {dimension: Account}]
        measures: [{name: Amount, sum: units}]
    script: %q
`

// sale is a fact of such a cube. Its sign is how its account counts in the first.
type sale struct{ month, product, customer, units, sign int }

func (s shape) open(b testing.TB) (_ *provider.Conn, sales []sale) {
	b.Helper()
	const products = 2000
	r := rand.New(rand.NewPCG(1, 2))
	dir := b.TempDir()
	table := func(name, header string, rows int, row func(i int) string) {
		var text strings.Builder
		text.WriteString(header + "\n")
		for i := range rows {
			text.WriteString(row(i) + "\n")
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text.String()), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	day := func(i int) time.Time { return time.Date(2001, 1, 1+i, 0, 0, 0, 0, time.UTC) }
	table("day.csv", "day,year,month", 365*s.years, func(i int) string { return day(i).Format("d20060102,2006,m200601") })
	table("product.csv", "product,family,brand", products, func(i int) string { return fmt.Sprintf("p%d,f%d,b%d", i, i%500%10, i%500) })
	table("customer.csv", "customer,region,town", s.customers, func(i int) string { return fmt.Sprintf("c%d,r%d,t%d", i, i%100%15, i%100) })
	signs := []int{1}
	table("account.csv", "account,parent,sign", s.accounts, func(i int) string {
		if i == 0 {
			return "a0,,+"
		}
		operator := r.IntN(3)
		signs = append(signs, signs[(i-1)/5]*[]int{1, 1, -1}[operator])
		return fmt.Sprintf("a%d,a%d,%c", i, (i-1)/5, "++-"[operator])
	})
	table("sales.csv", "day,product,customer,account,units", s.facts, func(int) string {
		date := day(r.IntN(365 * s.years))
		f := sale{month: 12*(date.Year()-2001) + int(date.Month()) - 1, product: r.IntN(products), customer: r.IntN(s.customers)}
		account := r.IntN(s.accounts)
		f.units = 1 + r.IntN(9)
		f.sign = signs[account]
		sales = append(sales, f)
		return fmt.Sprintf("%s,p%d,c%d,a%d,%d", date.Format("d20060102"), f.product, f.customer, account, f.units)
	})
	table("cube.yaml", fmt.Sprintf(growthDefinition, s.script), 0, nil)
	path := filepath.Join(dir, "growth.cub")
	must(localcube.Build(b.Context(), must(localcube.ReadDefinition(filepath.Join(dir, "cube.yaml"))), path, localcube.BuildOptions{}))
	conn := must(provider.Open(b.Context(), "Client Cache=Off;Data Source="+path))
	b.Cleanup(func() { _ = conn.Close() })
	return conn, sales
}

// scopes returns a script of so many assignments, whose regions take some patterns in turn.
func scopes(n int, patterns ...string) string {
	var script strings.Builder
	for i := range n {
		region := strings.NewReplacer(
			"BRAND", fmt.Sprint("[Product].[Brand].[b", i, "]"), "ITEM", fmt.Sprint("[Product].[Product].[p", i, "]"),
			"MONTH", fmt.Sprintf("[Time].[Month].[m2001%02d]", 1+i%12), "TOWN", fmt.Sprint("[Customer].[Town].[t", i%100, "]"),
		).Replace(patterns[i%len(patterns)])
		fmt.Fprintf(&script, "SCOPE([Measures].[Units], %s); THIS = THIS * 1.1; END SCOPE;\n", region)
	}
	return script.String()
}

// BenchmarkGrowth times each question at one size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	type question struct{ name, mdx string }
	const total = "SELECT [Units] ON 0 FROM Sales"
	const grid = "SELECT [Product].[Family].Members ON 0, [Customer].[Region].Members ON 1 FROM Sales"
	daily := func(formula string) string {
		return "WITH MEMBER X AS " + formula + " SELECT X ON 0, [Time].[Day].Members ON 1 FROM Sales"
	}
	scripted := func(patterns ...string) func(int) shape {
		return func(n int) shape { return shape{2, 10, 1000, 200_000, scopes(50*n, patterns...)} }
	}
	for _, c := range []struct {
		name      string
		shape     func(size int) shape
		create    string
		questions []question
	}{
		{"scopes of one grain", scripted("BRAND"), "", []question{{"total", total}, {"grid", grid}}},
		{"scopes of two hierarchies", scripted("BRAND, MONTH"), "", []question{{"total", total}, {"grid", grid}}},
		{"scopes of several grains", scripted("BRAND", "ITEM, MONTH", "BRAND, TOWN"), "", []question{{"total", total}, {"grid", grid}}},
		{"signed tree", func(n int) shape { return shape{2, 1000 * n, 1000, 50_000 * n, ""} }, "", []question{
			{"grid", "SELECT [Time].[Month].Members ON 0, " +
				"[Account].[a0].Children * [Customer].[Region].Members ON 1 FROM Sales WHERE [Amount]"},
			{"all accounts", "SELECT [Time].[Year].Members ON 0, [Account].Members ON 1 FROM Sales WHERE [Amount]"},
		}},
		{"days", func(n int) shape { return shape{2 * n, 10, 5000, 100_000 * n, ""} }, "", []question{
			{"rolling distinct count", daily("Aggregate(LastPeriods(30), [Buyers])")},
			{"rolling sum", daily("Sum(LastPeriods(30), [Units])")},
			{"sum so far", daily("Sum(NULL : [Time].CurrentMember, [Units])")},
			{"recursive sum", daily("[Units] + (X, [Time].CurrentMember.PrevMember)")},
		}},
		{"pairs", func(n int) shape { return shape{2, 10, 1000 * n, 10_000 * n, ""} }, "", []question{
			{"sort in hierarchy", "SELECT [Units] ON 0, " +
				"Order(NonEmpty([Customer].[Customer].Members * [Product].[Product].Members, [Units]), [Units], DESC) ON 1 FROM Sales"},
			{"running share", "WITH SET S AS Order([Customer].[Customer].Members, [Units], BDESC) SELECT [Units] ON 0, " +
				"Filter(S, Sum(Head(S, S.CurrentOrdinal), [Units]) <= 0.8 * ([Units], [Customer].[All])) ON 1 FROM Sales"},
		}},
		{"session set", func(n int) shape { return shape{2, 10, 20_000 * n, 20_000 * n, ""} },
			"CREATE SET Sales.S AS Order([Customer].[Customer].Members, [Units], BDESC)", []question{
				{"page", "SELECT [Units] ON 0, Subset(S, 1000, 50) ON 1 FROM Sales"}, {"unrelated", total},
			}},
	} {
		for _, size := range []int{1, 10} {
			b.Run(fmt.Sprintf("%s/x%d", c.name, size), func(b *testing.B) {
				conn, _ := c.shape(size).open(b)
				if c.create != "" {
					must(conn.Query(b.Context(), c.create))
				}
				for _, q := range c.questions {
					b.Run(q.name, func(b *testing.B) {
						if first := must(conn.Query(b.Context(), q.mdx)).Cells[0]; first.Err != nil {
							b.Fatal(first.Err)
						}
						for b.Loop() {
							must(conn.Query(b.Context(), q.mdx))
						}
					})
				}
			})
		}
	}
}
