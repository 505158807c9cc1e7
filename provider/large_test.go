package provider_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
)

// The cube is large enough for tiles, wide blocks and recycled arrays, which small ones do not come to.
func TestLargeStatementsAtOnceGiveWhatTheFactsDo(t *testing.T) {
	t.Parallel()
	const months, towns, customerCount = 12, 100, 70_000
	conn, sales := shape{years: 1, accounts: 1000, customers: customerCount, facts: 250_000}.open(t)
	firstMonths := map[int]int{}
	byTown := map[[2]int]int{}
	byProduct := map[[2]int]int{}
	byCustomer := make([][months]int, customerCount)
	for _, f := range sales {
		byCustomer[f.customer][f.month] += f.units
		if first, ok := firstMonths[f.customer]; !ok || f.month < first {
			firstMonths[f.customer] = f.month
		}
		byTown[[2]int{f.month, f.customer % towns}] += f.sign * f.units
		byProduct[[2]int{f.month, f.product}] += f.units
	}
	newcomers := make([]int, months)
	for _, month := range firstMonths {
		newcomers[month]++
	}
	swings := make([]int, months)
	for key, amount := range byTown {
		swings[key[0]] += max(amount, -amount)
	}
	// The customers who buy in a month, and whose running totals up to it add up to more than 20.
	weighty := make([]int, months)
	for _, units := range byCustomer {
		var total, totals int
		for month, n := range units {
			total += n
			totals += total
			if n > 0 && totals > 20 {
				weighty[month]++
			}
		}
	}
	good := 0
	for _, units := range byProduct {
		if units > 70 {
			good++
		}
	}
	goods := slices.Repeat([]int{good}, months)
	const customers, earlier = "[Customer].[Customer].Members", "(NULL : [Time].CurrentMember.PrevMember)"
	const buyers = "NonEmpty(" + customers + ", [Units])"
	const goodMonths = "Filter([Time].[Month].Members, [Units] > 70)"
	var group sync.WaitGroup
	for formula, want := range map[string][]int{
		"Count(Filter(" + buyers + ", IsEmpty(Sum(" + earlier + ", [Units]))))":                             newcomers,
		"Count(Except(" + buyers + ", NonEmpty(" + customers + ", {[Units]} * " + earlier + ")))":           newcomers,
		"Count(Intersect(" + buyers + ", Filter(" + customers + ", Sum(Ytd(), Sum(Ytd(), [Units])) > 20)))": weighty,
		"Sum([Customer].[Town].Members, Abs(([Amount], [Account].[a0])))":                                   swings,
		"Count(Generate([Product].[Product].Members, " + goodMonths + ", ALL))":                             goods,
	} {
		group.Go(func() {
			for range 3 {
				result, err := conn.Query(t.Context(), "WITH MEMBER X AS "+formula+" SELECT [Time].[Month].Members ON 0 FROM Sales WHERE X")
				if err != nil {
					t.Errorf("%s: %v", formula, err)
					return
				}
				var got []int
				for _, cell := range result.Cells {
					got = append(got, int(cell.Value.Float()))
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s:\n got %v\nwant %v", formula, got, want)
				}
			}
		})
	}
	group.Wait()
}

func TestIntersectFailsWhereItsSecondSetDoes(t *testing.T) {
	t.Parallel()
	conn, _ := shape{years: 1, accounts: 1, customers: 500, facts: 2000}.open(t)
	result := must(conn.Query(t.Context(), `WITH MEMBER X AS Count(Intersect(NonEmpty([Customer].[Customer].Members, [Units]),
		Filter([Customer].[Customer].Members, IIf(IsEmpty([Units]) AND Sum(Ytd(), [Units]) > 0, Error("no"), 1))))
		SELECT [Time].[Month].Members ON 0 FROM Sales WHERE X`))
	for month, cell := range result.Cells {
		if fails := cell.Err != nil; fails != (month > 0) {
			t.Errorf("month %d: got %v and %v", month, cell.Value, cell.Err)
		}
	}
}

func TestALoopThatRunsForFewTuplesFetchesLittleMore(t *testing.T) {
	t.Parallel()
	conn, _ := shape{years: 1, accounts: 1, customers: 10, facts: 100_000}.open(t)
	const products, needed = "[Product].[Product].Members", 100
	for _, few := range []string{"Place <= 100", "Place = 20 * Int(Place / 20)"} {
		plan := must(conn.Query(t.Context(), "EXPLAIN WITH MEMBER Place AS Rank([Product].CurrentMember, "+products+") "+
			"MEMBER X AS Count(Generate("+products+", IIf("+few+", TopCount([Time].[Month].Members, 1, [Units]), {}), ALL)) "+
			"SELECT X ON 0 FROM Sales"))
		rows := 0.0
		for _, row := range plan.Table.Rows {
			if strings.HasPrefix(row[0].String(), "SLICE") {
				rows += row[1].Float()
			}
		}
		if rows < 11*needed || rows > 2*12*needed {
			t.Errorf("%s: the slices have %v rows", few, rows)
		}
	}
}
