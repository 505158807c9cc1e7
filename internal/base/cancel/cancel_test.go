package cancel

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestChunksCoverEveryNumberOnce(t *testing.T) {
	const n = 3*chunk + 1
	covered := 0
	err := Chunks(t.Context(), n, func(from, to int) {
		if from != covered {
			t.Fatalf("a chunk starts at %d after one that ended at %d", from, covered)
		}
		covered = to
	})
	if err != nil || covered != n {
		t.Errorf("of %d numbers, %d were covered: %v", n, covered, err)
	}
}

func TestSortsAgreeWithTheLibrary(t *testing.T) {
	const n = 5*chunk + 3
	random := rand.New(rand.NewPCG(1, 1))
	for name, item := range map[string]func(i int) float64{
		"random":                  func(int) float64 { return random.Float64() },
		"descending":              func(i int) float64 { return float64(-i) },
		"two values":              func(int) float64 { return float64(random.IntN(2)) },
		"one value":               func(int) float64 { return 7 },
		"with NaN":                func(int) float64 { return math.Sqrt(random.NormFloat64()) },
		"in step with the pivots": func(i int) float64 { return float64(i % (n / 9)) },
	} {
		items := make([]float64, n)
		for i := range items {
			items[i] = item(i)
		}
		want := slices.Sorted(slices.Values(items))
		ordered := slices.Clone(items)
		shallow := slices.Clone(items)
		err := errors.Join(Sort(t.Context(), items, cmp.Compare), SortOrdered(t.Context(), ordered), quicksort(t.Context(), shallow, 1))
		for i, got := range [][]float64{items, ordered, shallow} {
			if err != nil || slices.Compare(got, want) != 0 {
				t.Errorf("%s: sort %d gives another order: %v", name, i, err)
			}
		}
	}
}

func TestWorkEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const n = 10 * chunk
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(n)
	var covered, compared int
	var written strings.Builder
	_, writeErr := Writer(ctx, &written).Write(make([]byte, n))
	for name, err := range map[string]error{
		"Chunks":      Chunks(ctx, n, func(_, to int) { covered = to }),
		"SortOrdered": SortOrdered(ctx, shuffled),
		"Writer":      writeErr,
		"Sort": Sort(ctx, shuffled, func(a, b int) int {
			compared++
			return a - b
		}),
	} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s returns %v", name, err)
		}
	}
	if max(covered, compared, written.Len()) > chunk || slices.IsSorted(shuffled) {
		t.Errorf("%d numbers were covered, %d compared and %d written", covered, compared, written.Len())
	}
}

func TestSelectFindsWhatSortingWould(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		items := make([]int, 1+r.IntN(500))
		distinct := 1 + r.IntN(300)
		for i := range items {
			items[i] = r.IntN(distinct)
		}
		k := r.IntN(len(items))
		want := slices.Sorted(slices.Values(items))[k]
		if err := Select(t.Context(), items, k); err != nil || items[k] != want ||
			slices.Max(items[:k+1]) != want || slices.Min(items[k:]) != want {
			t.Fatalf("at %d of %v: want %d (%v)", k, items, want, err)
		}
	}
}
