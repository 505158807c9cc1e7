package column

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// randomValues returns values of at most so many bits above a base, in runs of about a length.
func randomValues(r *rand.Rand, n, width, run int) []int64 {
	values := make([]int64, n)
	base := int64(r.Uint64()) >> (1 + width)
	for i := range values {
		if i > 0 && r.IntN(run) > 0 {
			values[i] = values[i-1]
		} else {
			values[i] = base + int64(r.Uint64()>>(64-width))
		}
	}
	return values
}

func randomPick(r *rand.Rand, rows int) Pick {
	p := Pick{From: r.IntN(rows)}
	p.Len = 1 + r.IntN(rows-p.From)
	if oneIn := []int{0, 2, 20}[r.IntN(3)]; oneIn > 0 {
		p.Only = []uint32{}
		for i := range uint32(p.Len) {
			for len(p.Only) < rows && r.IntN(oneIn) == 0 {
				p.Only = append(p.Only, i)
			}
		}
	}
	return p
}

func TestEveryWidthReadsBack(t *testing.T) {
	const neutral = -7
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 65 * 12 {
		width := i % 65
		rows := []int{1, 7, 100, 3000}[r.IntN(4)]
		if i%50 == 0 {
			rows = MaxRows
		}
		values := randomValues(r, rows, width, []int{1, 60}[r.IntN(2)])
		nulls := make([]bool, rows)
		for row, share := 0, []int{0, 0, 3, 10}[r.IntN(4)]; row < rows; row++ {
			nulls[row] = r.IntN(10) < share
		}
		stats, data := Encode(values, nulls)
		c, err := Open(stats, rows, data)
		if err != nil {
			t.Fatalf("width %d, %d rows: %v", width, rows, err)
		}
		for _, p := range []Pick{{Len: rows}, randomPick(r, rows), randomPick(r, rows)} {
			for at, got := range c.Ints(make([]int64, rows), make([]uint32, rows), p, neutral) {
				want := values[p.row(at)]
				if nulls[p.row(at)] {
					want = neutral
				}
				if got != want {
					t.Fatalf("width %d, row %d of %d: got %d, want %d", width, p.row(at), rows, got, want)
				}
			}
		}
	}
}

func TestColumnsTakeTheBitsThatTheyNeed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ width, run, most int }{{0, 1, 0}, {4, 1, MaxRows/2 + 20}, {20, 1000, 1000}} {
		if _, data := Encode(randomValues(r, MaxRows, c.width, c.run), nil); len(data) > c.most {
			t.Errorf("%d bits in runs of %d took %d bytes, want at most %d", c.width, c.run, len(data), c.most)
		}
	}
}

func TestFloatsKeepTheirOrder(t *testing.T) {
	floats := []float64{math.Inf(-1), -1e300, -1, -5e-324, 0, 5e-324, 0.1, 1e300, math.Inf(1), math.NaN()}
	for i, f := range floats {
		if back := ToFloat(FromFloat(f)); math.Float64bits(back) != math.Float64bits(f) {
			t.Errorf("%v came back as %v", f, back)
		}
		if i > 0 && FromFloat(floats[i-1]) >= FromFloat(f) {
			t.Errorf("%v does not sort before %v", floats[i-1], f)
		}
	}
}

var planeWidthsInUse = []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 32}

func randomPlane(r *rand.Rand, rows, width int) []byte {
	data := make([]byte, planeBytes(rows, width))
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func TestUnpackEqualsItsPortableTwin(t *testing.T) {
	const rows = 25 * group
	r := rand.New(rand.NewPCG(1, 1))
	for _, width := range planeWidthsInUse {
		p := plane{data: randomPlane(r, rows, width), width: width, most: r.Uint32() >> (32 - width)}
		got := make([]uint32, rows)
		portable := make([]uint32, rows)
		want := make([]uint32, rows)
		unpack(got, p.data, width, p.most)
		unpackPortable(portable, p.data, width, p.most)
		for row := range want {
			want[row] = p.at(row)
		}
		if !slices.Equal(got, want) || !slices.Equal(portable, want) {
			t.Errorf("width %d: got %v and, portably, %v; want %v", width, got, portable, want)
		}
	}
}

func TestSelectListsTheRowsOfASet(t *testing.T) {
	const rows = 700
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 12 * 40 {
		width := 1 + i%12
		most := r.Uint32() >> (32 - width)
		c := Column{Stats: Stats{Max: int64(most)}, rows: rows, low: plane{data: randomPlane(r, rows, width), width: width, most: most}}
		if !c.CanSelect() {
			t.Skip("this processor has no kernel for Select")
		}
		var set OffsetSet
		for word := range set {
			set[word] = r.Uint64()
		}
		p := randomPick(r, rows)
		var want []uint32
		for row := p.From; row < p.From+p.Len; row++ {
			if offset := c.low.at(row); set[offset/64]&(1<<(offset%64)) != 0 {
				want = append(want, uint32(row))
			}
		}
		const guard = 1 << 31
		buf := slices.Repeat([]uint32{guard}, p.Len+vectorRows)
		if got := c.Select(buf[:p.Len:p.Len], p.From, p.From+p.Len, &set); !slices.Equal(got, want) {
			t.Fatalf("width %d: got %v, want %v", width, got, want)
		}
		if slices.Min(buf[p.Len:]) != guard {
			t.Fatalf("width %d: Select wrote beyond its buffer", width)
		}
	}
}

// FuzzOpen holds the promise that the unchecked kernels rely on.
func FuzzOpen(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, width := range []int{0, 3, 17, 31, 40, 64} {
		for _, run := range []int{1, 50} {
			nulls := make([]bool, 120)
			nulls[3] = width%2 == 1
			stats, data := Encode(randomValues(r, len(nulls), width, run), nulls)
			f.Add(stats.Min, stats.Max, stats.Nulls, len(nulls), data)
		}
	}
	f.Fuzz(func(t *testing.T, least, most int64, nulls, rows int, data []byte) {
		c, err := Open(Stats{Min: least, Max: most, Nulls: nulls}, rows, data)
		if err != nil && !errors.Is(err, olap.ErrDamaged) {
			t.Fatal(err)
		} else if err != nil || rows == 0 {
			return
		}
		for _, p := range []Pick{{Len: rows}, randomPick(rand.New(rand.NewPCG(uint64(most), 1)), rows)} {
			for _, v := range c.Ints(make([]int64, rows), make([]uint32, rows), p, least) {
				if v < least || v > most {
					t.Fatalf("%d lies outside %d to %d", v, least, most)
				}
			}
		}
	})
}

func BenchmarkUnpack(b *testing.B) {
	const rows = 1024
	kernels := map[string]func([]uint32, []byte, int, uint32){"best": unpack, "portable": unpackPortable}
	for _, width := range []int{4, 10, 18} {
		data := randomPlane(rand.New(rand.NewPCG(1, 1)), rows, width)
		buf := make([]uint32, rows)
		for name, kernel := range kernels {
			b.Run(fmt.Sprint(name, "/", width), func(b *testing.B) {
				for b.Loop() {
					kernel(buf, data, width, math.MaxUint32)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	values := randomValues(rand.New(rand.NewPCG(1, 1)), MaxRows, 17, 1)
	for b.Loop() {
		Encode(values, nil)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*MaxRows), "ns/row")
}
