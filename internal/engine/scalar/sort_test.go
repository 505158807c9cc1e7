package scalar

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
)

func TestSortPositionsAgreesWithSort(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	odd := []Value{
		Float(math.Inf(1)), Float(math.Inf(-1)), Float(math.NaN()), Float(math.Copysign(0, -1)), Float(-math.MaxFloat64), Float(5e-324),
	}
	huge := []Value{
		Int(int64(math.MaxInt64)), Int(int64(math.MinInt64)), Int(int64(1)<<60 + 1), Int(int64(1) << 60), Int(-int64(math.MaxInt64)),
	}
	kinds := []func() Value{
		Empty,
		func() Value { return Int(r.IntN(9) - 4) },
		func() Value { return Decimal(r.Int64N(2e6)-1e6, 2) },
		func() Value { return Float(r.NormFloat64()) },
		func() Value { return odd[r.IntN(len(odd))] },
		func() Value { return huge[r.IntN(len(huge))] },
		func() Value { return Text(string(rune('a' + r.IntN(9)))) },
	}
	for mix := 1; mix < 1<<len(kinds); mix++ {
		var values []Value
		for len(values) < []int{300, 10, 50, 300, 300}[mix%5] {
			if kind := r.IntN(len(kinds)); mix>>kind&1 == 1 {
				values = append(values, kinds[kind]())
			}
		}
		for _, c := range []*Comparer{{}, {EmptyIsZero: true}} {
			for _, sign := range []int{1, -1} {
				got := r.Perm(len(values))
				want := slices.Clone(got)
				slices.SortStableFunc(want, func(i, j int) int { return sign * c.Sort(values[i], values[j]) })
				c.SortPositions(new(fault.Watcher), got, values, sign)
				if !slices.Equal(got, want) {
					t.Fatalf("kinds %07b, sign %d, %+v: got %v, want %v", mix, sign, c, got, want)
				}
			}
		}
	}
}

func BenchmarkSortPositions(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	values := make([]Value, 200_000)
	for i := range values {
		values[i] = Decimal(r.Int64N(1e6), 2)
	}
	positions := r.Perm(len(values))
	for b.Loop() {
		new(Comparer).SortPositions(new(fault.Watcher), slices.Clone(positions), values, -1)
	}
}
