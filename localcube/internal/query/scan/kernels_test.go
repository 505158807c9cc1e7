package scan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

func randomBelow(r *rand.Rand, n int, bound uint32) []uint32 {
	values := make([]uint32, n)
	for i := range values {
		values[i] = r.Uint32N(bound)
	}
	return values
}

// randomVerdicts returns a table of lookups that rejects about half of its entries.
func randomVerdicts(r *rand.Rand, n int) []uint32 {
	return convert(randomBelow(r, n, 1000), func(v uint32) uint32 { return v | r.Uint32()&rejected })
}

func randomAddends(r *rand.Rand, rows int, accumulators ...int) []addend {
	return convert(accumulators, func(accumulator int) addend {
		return addend{accumulator: accumulator, base: r.Int64N(1<<40) - 1<<39, offsets: randomBelow(r, rows, 1<<32-1)}
	})
}

func TestKernelsEqualTheirPortableVersions(t *testing.T) {
	const entries, stride = 50, 6
	r := rand.New(rand.NewPCG(1, 1))
	for n := range 70 {
		cells := randomBelow(r, n, entries)
		offsets := randomBelow(r, n, entries)
		table := randomVerdicts(r, entries)

		got := slices.Clone(cells)
		want := slices.Clone(cells)
		addLookups(got, offsets, table)
		addLookupsPortable(want, offsets, table)
		if !slices.Equal(got, want) {
			t.Fatalf("addLookups: got %v, want %v", got, want)
		}

		got = slices.Clone(cells)
		want = slices.Clone(cells)
		gotRows := vector.Sequence(0, n)
		wantRows := vector.Sequence(0, n)
		kept := keepAdmitted(gotRows, got, offsets, table)
		wantKept := keepAdmittedPortable(wantRows, want, offsets, table, 0, 0)
		if !slices.Equal(got[:kept], want[:wantKept]) || !slices.Equal(gotRows[:kept], wantRows[:wantKept]) {
			t.Fatalf("keepAdmitted: got rows %v, want %v", gotRows[:kept], wantRows[:wantKept])
		}

		numbers := randomBelow(r, n, 1<<31)
		byStride := divisorOf(1 + r.Uint32N(1<<r.IntN(31)))
		byRadix := divisorOf(1 + r.Uint32N(1<<r.IntN(31)))
		got = slices.Clone(numbers)
		takeDigit(got, got, byStride, byRadix)
		takeDigitPortable(want, numbers, byStride, byRadix)
		if !slices.Equal(got, want) {
			t.Fatalf("takeDigit: got %v, want %v", got, want)
		}

		numbers = randomBelow(r, n, 300)
		set := newCellSet(bitset.New(300).With(numbers...))
		rankCells(got, numbers, set)
		rankCellsPortable(want, numbers, set)
		if !slices.Equal(got, want) {
			t.Fatalf("rankCells: got %v, want %v", got, want)
		}

		for _, accumulators := range [][]int{{}, {5}, {0, 1}, {1, 3}, {0, 1, 2}, {0, 2, 3}, {2, 3, 4, 5}, {0, 1, 4, 5}} {
			addends := randomAddends(r, n, accumulators...)
			sums := make([]int64, entries*stride)
			wantSums := make([]int64, entries*stride)
			addOffsetsPortable(wantSums, stride, cells, addends)
			addOffsets(sums, stride, cells, addends)
			if !slices.Equal(sums, wantSums) {
				t.Fatalf("addOffsets differs for %d rows in accumulators %v", n, accumulators)
			}
		}
	}
}

func BenchmarkKernels(b *testing.B) {
	const entries = 4000
	r := rand.New(rand.NewPCG(1, 1))
	cells := randomBelow(r, blockRows, entries)
	offsets := randomBelow(r, blockRows, entries)
	table := randomVerdicts(r, entries)
	rows := vector.Sequence(0, blockRows)
	scratch := vector.Sequence(0, blockRows)
	acc := make([]int64, fusedAddends*entries)
	set := bitset.New(entries * entries)
	run := func(name string, kernel func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*blockRows), "ns/row")
		})
	}
	run("addLookups", func() { addLookups(scratch, offsets, table) })
	run("addLookupsPortable", func() { addLookupsPortable(scratch, offsets, table) })
	run("keepAdmitted", func() { keepAdmitted(rows, scratch, offsets, table) })
	run("keepAdmittedPortable", func() { keepAdmittedPortable(rows, scratch, offsets, table, 0, 0) })
	run("setBits", func() { setBits(set, entries, 0, cells, offsets) })
	run("sumOffsets", func() { acc[0] += sumOffsets(offsets) })
	for _, accumulators := range [][]int{{0}, {0, 1}, {0, 1, 2, 3}} {
		addends := randomAddends(r, blockRows, accumulators...)
		spare := make([]addend, len(accumulators))
		run(fmt.Sprint("addOffsets/", len(accumulators)), func() {
			addOffsets(acc, len(accumulators), cells, append(spare[:0], addends...))
		})
		run(fmt.Sprint("addOffsetsPortable/", len(accumulators)), func() { addOffsetsPortable(acc, len(accumulators), cells, addends) })
	}
}

func TestADivisorDividesExactly(t *testing.T) {
	const most = 1<<31 - 1
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		by := 1 + r.Uint32N(most)>>r.IntN(31)
		multiple := r.Uint32N(most) / by * by
		for _, n := range []uint32{0, multiple, max(multiple, 1) - 1, most/by*by - 1, most} {
			if got := divisorOf(by).divide(n); got != n/by {
				t.Fatalf("%d / %d came to %d", n, by, got)
			}
		}
	}
}
