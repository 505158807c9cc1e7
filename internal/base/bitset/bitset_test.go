package bitset

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASetAgreesWithAListOfItsNumbers(t *testing.T) {
	const room = 300
	r := rand.New(rand.NewPCG(1, 1))
	between := func() (lo, hi int) {
		lo = r.IntN(room)
		return lo, lo + r.IntN(room-lo+1)
	}
	for range 500 {
		want := make([]uint32, r.IntN(6))
		for i := range want {
			want[i] = r.Uint32N(room)
		}
		ranged := New(room)
		lo, hi := between()
		ranged.AddRange(lo, hi)
		s := Set(nil).With(want...).Union(ranged)
		for i := lo; i < hi; i++ {
			want = append(want, uint32(i))
		}
		slices.Sort(want)
		want = slices.Compact(want)
		if got := slices.Collect(FromWords32(s.Words32()).All()); !slices.Equal(got, want) || s.Len() != len(want) {
			t.Fatalf("got %v of length %d, want %v", got, s.Len(), want)
		}

		lo, hi = between()
		first, has := slices.BinarySearch(want, uint32(lo))
		end, _ := slices.BinarySearch(want, uint32(hi))
		if s.Count(lo, hi) != end-first || s.Any(lo, hi) != (end > first) || s.Has(uint32(lo)) != has {
			t.Fatalf("%v is misread from %d up to %d", want, lo, hi)
		}

		part := slices.Repeat(Set{1}, len(s))
		s.CopyRange(part, lo, hi)
		for _, number := range want[first:end] {
			if !part.Has(number - uint32(lo)) {
				t.Fatalf("the copy of %v from %d up to %d lacks %d", want, lo, hi, number)
			}
			part.Remove(number - uint32(lo))
		}
		if part.Len() > 0 {
			t.Fatalf("the copy of %v from %d up to %d has too much", want, lo, hi)
		}
	}
}

func TestWordsOf32BitsEndWithTheGreatestNumber(t *testing.T) {
	if got, want := New(500).With(0, 0, 33, 66).Words32(), []uint32{1, 2, 4}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
