package paged

import (
	"slices"
	"testing"
)

var lengths = []int{0, 1, pageSize - 1, pageSize, pageSize + 1, 3 * pageSize, 3*pageSize + 7}

func requireItems(t *testing.T, l *List[int], want []int) {
	t.Helper()
	if l.Len() != len(want) || !slices.Equal(slices.Concat(l.Pages()...), want) {
		t.Fatalf("a list of %d items has %d, or other ones", len(want), l.Len())
	}
	for i, item := range want {
		if got := *l.At(i); got != item {
			t.Fatalf("item %d of %d is %d, want %d", i, len(want), got, item)
		}
	}
	for _, page := range l.Pages() {
		if len(page) > pageSize {
			t.Fatalf("a page has %d items", len(page))
		}
	}
}

func TestAListHoldsWhatWasAppendedSinceItWasReset(t *testing.T) {
	var l List[int]
	for _, n := range slices.Concat(lengths, lengths) {
		l.Reset()
		var want []int
		for i := range n {
			l.Append(n + i)
			want = append(want, n+i)
		}
		requireItems(t, &l, want)
	}
}

func TestMakeGivesZerosAndReportsItsPages(t *testing.T) {
	for _, n := range lengths {
		reported := 0
		l := Make[int](n, func(items int) { reported += items })
		if left := n - reported; left < 0 || left > pageSize {
			t.Errorf("%d of %d items were reported", reported, n)
		}
		want := make([]int, n)
		requireItems(t, &l, want)
		for i := range want {
			want[i] = i
			*l.At(i) = i
		}
		l.Append(n)
		requireItems(t, &l, append(want, n))
	}
}
