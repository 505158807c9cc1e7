package scan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPairsCountEachCodeOnce(t *testing.T) {
	const slots, codes = 40, 3000
	r := rand.New(rand.NewPCG(1, 1))
	for _, workers := range []int{1, 3} {
		var l pairList
		seen := map[pair]bool{}
		want := make([]int64, slots)
		for block := range 500 {
			pairs := l.room(1 + r.IntN(blockRows))
			for i := range pairs {
				if pairs[i] = (pair{r.Uint32N(slots/2) * r.Uint32N(3), r.Uint32N(codes)}); !seen[pairs[i]] {
					seen[pairs[i]] = true
					want[pairs[i].slot]++
				}
			}
			if block == 150 {
				if err := l.dropRepeats(t.Context(), slots, codes); err != nil || l.len != len(seen) {
					t.Fatalf("%d pairs are left of %d distinct ones: %v", l.len, len(seen), err)
				}
			}
		}
		if got, err := l.countDistinct(t.Context(), slots, codes, workers); err != nil || !slices.Equal(got, want) {
			t.Errorf("%d workers: got %v, %v; want %v", workers, got, err, want)
		}
	}
}
