package recycle

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
)

func withoutCollections(t *testing.T) {
	t.Helper()
	usual := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(usual) })
}

func TestAnArrayComesBackOnceAndCleared(t *testing.T) {
	withoutCollections(t)
	var bin Bin[int64]
	used := slices.Repeat([]int64{7}, 3*shortest)
	bin.Put(used)
	for _, n := range []int{shortest, 4 * shortest} {
		if other := bin.Make(n); &other[0] == &used[0] {
			t.Errorf("an array of %d was given for %d items", len(used), n)
		}
	}
	again := bin.Make(2 * shortest)
	if &again[0] != &used[0] || !slices.Equal(again, make([]int64, 2*shortest)) {
		t.Error("the array was not reused, or not cleared")
	}
	if third := bin.Make(2 * shortest); &third[0] == &used[0] {
		t.Error("the array was given twice")
	}
}

func TestALoanGivesBackOnlyAtItsEnd(t *testing.T) {
	withoutCollections(t)
	loan := Loan[uint32]{Bin: new(Bin[uint32])}
	lent := loan.Make(shortest)
	if other := loan.Bin.Make(shortest); &other[0] == &lent[0] {
		t.Error("an array was reused while it was lent")
	}
	loan.End()
	loan.End()
	first := loan.Bin.Make(shortest)
	second := loan.Bin.Make(shortest)
	if &first[0] != &lent[0] || &second[0] == &lent[0] {
		t.Error("the array did not come back exactly once")
	}
}

func TestABinKeepsNothingAlive(t *testing.T) {
	var bin Bin[uint64]
	bin.Put(make([]uint64, shortest))
	runtime.GC()
	if bin.take(shortest) != nil {
		t.Error("an array outlived a collection")
	}
}
