package provider_test

import (
	"slices"
	"sync"
	"testing"
)

// The cube is large enough for tiles, wide blocks and recycled arrays, which small ones do not come to.
func TestLargeStatementsAtOnceGiveWhatTheFactsDo(t *testing.T) {
	t.Parallel()
	const months, towns = 12, 100
	conn, sales := shape{years: 1, accounts: 1000, customers: 70_000, facts: 250_000}.open(t)
	firstMonths := map[int]int{}
	byTown := map[[2]int]int{}
	byProduct := map[[2]int]int{}
	for _, f := range sales {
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
	good := 0
	for _, units := range byProduct {
		if units > 70 {
			good++
		}
	}
	const customers, earlier = "[Customer].[Customer].Members", "(NULL : [Time].CurrentMember.PrevMember)"
	const buyers = "NonEmpty(" + customers + ", [Units])"
	const goodMonths = "Filter([Time].[Month].Members, [Units] > 70)"
	var group sync.WaitGroup
	for formula, want := range map[string][]int{
		"Count(Filter(" + buyers + ", IsEmpty(Sum(" + earlier + ", [Units]))))":                   newcomers,
		"Count(Except(" + buyers + ", NonEmpty(" + customers + ", {[Units]} * " + earlier + ")))": newcomers,
		"Sum([Customer].[Town].Members, Abs(([Amount], [Account].[a0])))":                         swings,
		"Count(Generate([Product].[Product].Members, " + goodMonths + ", ALL))":                   slices.Repeat([]int{good}, months),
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
