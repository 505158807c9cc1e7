package space

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// freeMeter allows any work.
type freeMeter struct{ Meter }

func (freeMeter) Check()   {}
func (freeMeter) Step(int) {}

// crossOfRuns returns the crossjoin of runs of the given lengths, each of a hierarchy of its own.
func crossOfRuns(lengths ...uint32) Set {
	var runs []Set
	for i, n := range lengths {
		h := &Hierarchy{}
		h.self = []*Hierarchy{h}
		runs = append(runs, Run(newTier(uint32(i), h, StoredTier, n), olap.Range{Hi: n}))
	}
	return Cross(runs...)
}

// requireTuples reads s in every way, and compares it with tuples that lie end to end.
func requireTuples(t *testing.T, what string, s Set, want []Member) {
	t.Helper()
	arity := s.Arity()
	if s.Len()*arity != len(want) || !slices.Equal(s.AppendTo(freeMeter{}, nil), want) {
		t.Fatalf("%s: got %d tuples, want %d, or they differ", what, s.Len(), len(want)/arity)
	}
	for i := range s.Len() {
		tuple := want[i*arity:][:arity]
		if !slices.Equal(s.Tuple(i), tuple) || s.Member(i, arity-1) != tuple[arity-1] {
			t.Fatalf("%s: tuple %d of %d differs", what, i, s.Len())
		}
	}
	if s.Bytes() != 16*len(want) || len(s.members) > pageTuples*arity {
		t.Fatalf("%s: %d tuples take %d bytes, with %d members in one array", what, s.Len(), s.Bytes(), len(s.members))
	}
}

func TestALongListReadsLikeAShortOne(t *testing.T) {
	var meter freeMeter
	r := rand.New(rand.NewPCG(1, 1))
	for _, from := range []Set{crossOfRuns(1000), crossOfRuns(7, 50, 30)} {
		arity := from.Arity()
		for _, n := range []int{0, 1, pageTuples - 1, pageTuples, pageTuples + 1, 2 * pageTuples, 2*pageTuples + 9} {
			var want, lasts, evens []Member
			var positions []int
			isEven := func(t Tuple) bool { return t[0].Ordinal%2 == 0 }
			for i := range n {
				positions = append(positions, r.IntN(from.Len()))
				tuple := from.Tuple(positions[i])
				want = append(want, tuple...)
				lasts = append(lasts, tuple[arity-1])
				if isEven(tuple) {
					evens = append(evens, tuple...)
				}
			}
			s := from.Pick(meter, positions[:n/3], nil, positions[n/3:])
			requireTuples(t, "picked", s, want)
			requireTuples(t, "projected", s.Project(meter, []int{arity - 1}), lasts)
			requireTuples(t, "kept", s.Keep(meter, isEven), evens)
			requireTuples(t, "sliced twice", s.Slice(meter, n/4, n).Slice(meter, n/4, n/2), want[2*(n/4)*arity:(n/4+n/2)*arity])

			var joined Builder
			joined.AddSet(meter, s)
			joined.Add(from.Tuple(3))
			joined.AddSet(meter, s)
			requireTuples(t, "joined", joined.Set(from.shape), slices.Concat(want, from.Tuple(3), want))
		}
	}
}

func TestStretchesOfALongListStartAlikeOnlyAtOneTuple(t *testing.T) {
	var meter freeMeter
	cross := crossOfRuns(400, 300)
	s := cross.Slice(meter, 1, cross.Len())
	requireTuples(t, "a stretch of a crossjoin", s, cross.AppendTo(meter, nil)[2:])
	switch {
	case s.Slice(meter, 5, 20).Start() != s.Slice(meter, 5, 2*pageTuples).Start():
		t.Error("two stretches from one tuple do not start alike")
	case s.Start() == s.Slice(meter, pageTuples, s.Len()).Start():
		t.Error("two pages start alike")
	case s.Start() == cross.Slice(meter, 2, cross.Len()).Start():
		t.Error("two lists start alike")
	}
}
