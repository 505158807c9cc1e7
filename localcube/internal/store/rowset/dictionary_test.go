package rowset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// Keys mostly rise, as order numbers do, and now and then fall back or leap ahead, so that a
// dictionary passes between its array and its hash table.
func TestDictionaryNumbersKeysInTheirOrder(t *testing.T) {
	kinds := []Kind{{Type: olap.Integer}}
	direct := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := NewDictionary(kinds)
		known := map[int64]uint32{}
		key := int64(1000)
		for range 60 {
			batch := New(kinds)
			var want []uint32
			for range 200 {
				switch n := random.IntN(20_000); n {
				case 0:
					key += 10 * directSpan
				case 1:
					key -= 5000
				default:
					key += int64(n%9) - 2
				}
				if _, ok := known[key]; !ok {
					known[key] = uint32(len(known))
				}
				batch[0].AddInt(key)
				want = append(want, known[key])
			}
			got := make([]uint32, len(want))
			switch {
			case d.Find(batch, got):
			case d.CompleteDirect(batch, got):
				direct++
			default:
				d.Complete(batch, got)
			}
			if !slices.Equal(got, want) || d.Len() != len(known) {
				t.Fatalf("seed %d: %d keys, want %d; ids %v, want %v", seed, d.Len(), len(known), got, want)
			}
		}
	}
	if direct == 0 {
		t.Error("no batch was completed through the array")
	}
}
