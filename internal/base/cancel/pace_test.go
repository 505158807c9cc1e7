package cancel

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLoopsRunToTheirEnd(t *testing.T) {
	const n = 3*step + 1
	numbers, spanned := slices.Collect(Range(t.Context(), n)), 0
	for from, to := range Spans(t.Context(), n) {
		if from != spanned {
			t.Fatalf("a span starts at %d after one that ended at %d", from, spanned)
		}
		spanned = to
	}
	shuffled := rand.New(rand.NewPCG(1, 1)).Perm(n)
	if err := Sort(t.Context(), shuffled, cmp.Compare); err != nil || spanned != n || !slices.Equal(shuffled, numbers) {
		t.Errorf("of %d numbers, Range gave %d and Spans %d; Sort: %v", n, len(numbers), spanned, err)
	}
}

func TestLoopsEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	const n = 10 * step
	spanned, compared := 0, 0
	for _, to := range Spans(ctx, n) {
		spanned = to
	}
	err := Sort(ctx, rand.New(rand.NewPCG(1, 1)).Perm(n), func(a, b int) int {
		compared++
		return a - b
	})
	if ranged := len(slices.Collect(Range(ctx, n))); max(ranged, spanned, compared) > step || !errors.Is(err, context.Canceled) {
		t.Errorf("Range took %d steps, Spans %d and Sort %d; Sort returned %v", ranged, spanned, compared, err)
	}
}
