package rollup_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

func TestMergeCombinesAsAScanDoes(t *testing.T) {
	const big = math.MaxInt64
	nan := math.NaN()
	inf := math.Inf(1)
	ints := func(values ...int64) olap.Values { return olap.Values{Ints: values} }
	floats := func(values ...float64) olap.Values { return olap.Values{Floats: values} }
	for _, c := range []struct {
		how        olap.Aggregator
		from, want olap.Values
	}{
		{olap.Sum, ints(big, big, -big), ints(big)},
		{olap.Sum, ints(big, 1, 0), olap.Values{}},
		{olap.Sum, ints(-big, -1, -1), olap.Values{}},
		{olap.Sum, floats(1e16, 1, -1e16), floats(1)},
		{olap.Sum, floats(1, inf, 1), floats(inf)},
		{olap.Min, ints(3, -2, 5), ints(-2)},
		{olap.Max, ints(-3, -2, -5), ints(-2)},
		{olap.Min, floats(nan, 2, nan), floats(2)},
		{olap.Max, floats(1, nan, 2), floats(nan)},
		{olap.Min, olap.Values{Ints: []int64{0, 4, 0}, Empty: []bool{true, false, true}}, ints(4)},
		{
			olap.Sum,
			olap.Values{Ints: []int64{0, 0, 0}, Empty: []bool{true, true, true}},
			olap.Values{Ints: []int64{0}, Empty: []bool{true}},
		},
		{olap.Avg, olap.Values{Ints: []int64{1, 2, 3}, Counts: []int64{1, 1, 2}}, olap.Values{Ints: []int64{6}, Counts: []int64{4}}},
	} {
		s := &olap.Schema{Measures: []olap.Measure{{Aggregator: c.how}}}
		got, err := rollup.Merge(t.Context(), s, olap.Request{Measures: []olap.MeasureID{0}}, &olap.Slice{
			Rows: 3, Values: []olap.Values{c.from},
		})
		overflows := c.want.Ints == nil && c.want.Floats == nil
		if overflows != errors.Is(err, olap.ErrOverflow) || !overflows && fmt.Sprint(got.Values[0]) != fmt.Sprint(c.want) {
			t.Errorf("aggregator %d of %v gives %+v, %v; want %v", c.how, c.from, got, err, c.want)
		}
	}
}

func TestMergeSortsNoneLast(t *testing.T) {
	s := &olap.Schema{Levels: []olap.Level{{Count: 5000}, {Count: 2}}, Measures: []olap.Measure{{}}}
	r := olap.Request{Grain: []olap.LevelID{0, 1}, Measures: []olap.MeasureID{0}}
	got, err := rollup.Merge(t.Context(), s, r,
		&olap.Slice{Rows: 3, Members: [][]uint32{{1, 4096, olap.None}, {olap.None, 1, 0}}, Values: []olap.Values{{Ints: []int64{1, 2, 4}}}},
		&olap.Slice{},
		&olap.Slice{
			Rows: 2, Members: [][]uint32{{1, 4096}, {1, 1}}, Values: []olap.Values{{Ints: []int64{0, 8}, Empty: []bool{true, false}}},
		})
	want := &olap.Slice{
		Rows: 4, Members: [][]uint32{{1, 1, 4096, olap.None}, {1, olap.None, 1, 0}},
		Values: []olap.Values{{Ints: []int64{0, 1, 10, 4}, Empty: []bool{true, false, false, false}}},
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestSortAgreesWithAStableSortByComparison(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n := random.IntN(300)
		var keys [][]uint32
		var greatest []uint32
		for range 1 + random.IntN(3) {
			most := random.Uint32() >> random.IntN(33)
			column := make([]uint32, n)
			for row := range column {
				column[row] = uint32(random.Uint64N(uint64(most) + 1))
				if random.IntN(20) == 0 {
					column[row] = olap.None
				}
			}
			if random.IntN(4) == 0 {
				slices.Sort(column)
			}
			keys = append(keys, column)
			greatest = append(greatest, most)
		}
		rows := slices.DeleteFunc(vector.Sequence(0, n), func(uint32) bool { return random.IntN(4) == 0 })
		if random.IntN(2) == 0 {
			slices.Reverse(rows)
		}
		want := slices.Clone(rows)
		slices.SortStableFunc(want, func(a, b uint32) (order int) {
			for c, column := range keys {
				order = cmp.Or(order, cmp.Compare(min(column[a], greatest[c]), min(column[b], greatest[c])))
			}
			return order
		})
		if err := rollup.Sort(t.Context(), rows, keys, greatest); err != nil || !slices.Equal(rows, want) {
			t.Fatalf("keys %v up to %v give %v, %v; want %v", keys, greatest, rows, err, want)
		}
	}
}

func TestStartsCountsEmptyRunsToo(t *testing.T) {
	if got := rollup.Starts([]uint32{2, 0, 2}, 4); !slices.Equal(got, []uint32{0, 1, 1, 3, 3}) {
		t.Errorf("got %v", got)
	}
}
