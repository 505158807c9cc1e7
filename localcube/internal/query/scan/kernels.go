package scan

import (
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
)

// The loops that run once for each row. Cells index acc in units of stride.

// fusedAddends is the most accumulators that one loop adds to.
const fusedAddends = 4

// addLookupsPortable adds each offset's entry of a table to its cell.
func addLookupsPortable(cells, offsets, table []uint32) {
	cells = cells[:len(offsets)]
	for i, offset := range offsets {
		cells[i] += table[offset]
	}
}

// keepAdmittedPortable does the same, but moves the rows and cells whose entry
// is not rejected to the front, from kept on. It returns where they end.
func keepAdmittedPortable(rows, cells, offsets, table []uint32, from, kept int) int {
	rows = rows[:len(offsets)]
	cells = cells[:len(offsets)]
	for i := from; i < len(offsets); i++ {
		v := table[offsets[i]]
		rows[kept] = rows[i]
		cells[kept] = cells[i] + v
		kept += int(^v >> 31)
	}
	return kept
}

// addend is what each row adds to a accumulator: base, and its offset.
type addend struct {
	accumulator int
	base        int64
	offsets     []uint32
}

func addOffsetsPortable(acc []int64, stride int, cells []uint32, addends []addend) {
	for ; len(addends) >= 2; addends = addends[2:] {
		a := addends[0]
		b := addends[1]
		first := a.offsets[:len(cells)]
		second := b.offsets[:len(cells)]
		for i, cell := range cells {
			at := int(cell) * stride
			acc[at+a.accumulator] += a.base + int64(first[i])
			acc[at+b.accumulator] += b.base + int64(second[i])
		}
	}
	for _, a := range addends {
		offsets := a.offsets[:len(cells)]
		for i, cell := range cells {
			acc[int(cell)*stride+a.accumulator] += a.base + int64(offsets[i])
		}
	}
}

func sumOffsets(offsets []uint32) int64 {
	var a, b, c, d int64
	for ; len(offsets) >= 4; offsets = offsets[4:] {
		a += int64(offsets[0])
		b += int64(offsets[1])
		c += int64(offsets[2])
		d += int64(offsets[3])
	}
	for _, offset := range offsets {
		a += int64(offset)
	}
	return a + b + c + d
}

func addInts(acc []int64, stride int, cells []uint32, values []int64) {
	for i, cell := range cells[:len(values)] {
		acc[int(cell)*stride] += values[i]
	}
}

func addHalves(acc []int64, stride int, cells []uint32, values []int64) {
	for i, cell := range cells[:len(values)] {
		acc[int(cell)*stride] += int64(uint32(values[i]))
		acc[int(cell)*stride+1] += values[i] >> 32
	}
}

func keepLeast(acc []int64, stride int, cells []uint32, values []int64) {
	for i, cell := range cells[:len(values)] {
		at := &acc[int(cell)*stride]
		*at = min(*at, values[i])
	}
}

func keepMost(acc []int64, stride int, cells []uint32, values []int64) {
	for i, cell := range cells[:len(values)] {
		at := &acc[int(cell)*stride]
		*at = max(*at, values[i])
	}
}

// aboveZero returns a bit for each of up to 64 accumulators, none negative, that lie stride apart.
func aboveZero(acc []int64, stride, n int) (word uint64) {
	if stride != 1 || n != 64 {
		for i := range n {
			word |= uint64(-acc[i*stride]) >> 63 << (i & 63)
		}
		return word
	}
	for i := 0; i < 64; i += 8 {
		a := (*[8]int64)(acc[i:])
		low := uint64(-a[0])>>63 + 2*(uint64(-a[1])>>63) + 4*(uint64(-a[2])>>63+2*(uint64(-a[3])>>63))
		high := uint64(-a[4])>>63 + 2*(uint64(-a[5])>>63) + 4*(uint64(-a[6])>>63+2*(uint64(-a[7])>>63))
		word |= (low | high<<4) << (i & 63)
	}
	return word
}

// setBits sets, in each cell's width bits, the one at base and the row's offset.
func setBits(set bitset.Set, width, base uint32, cells, offsets []uint32) {
	for i, cell := range cells[:len(offsets)] {
		bit := cell*width + base + offsets[i]
		set.Add(bit)
	}
}

// divisor divides numbers of 31 bits by multiplying them, which is several times faster.
type divisor struct {
	factor uint64 // below 1<<32
	shift  uint64
	by     uint32
}

func divisorOf(n uint32) divisor {
	shift := 31 + uint64(bits.Len32(n-1))
	return divisor{factor: (1<<shift + uint64(n) - 1) / uint64(n), shift: shift, by: n}
}

func (d divisor) divide(n uint32) uint32 { return uint32(uint64(n) * d.factor >> (d.shift & 63)) }

// takeDigitPortable sets each code to its word divided by stride, modulo radix. The codes may be the words.
func takeDigitPortable(codes, words []uint32, stride, radix divisor) {
	codes = codes[:len(words)]
	for i, word := range words {
		word = stride.divide(word)
		codes[i] = word - radix.divide(word)*radix.by
	}
}

// rankCellsPortable sets the rank of each of some cells that a set has.
func rankCellsPortable(ranks, cells []uint32, set *cellSet) {
	ranks = ranks[:len(cells)]
	words := set.bits
	before := set.before[:len(words)]
	for i, cell := range cells {
		ranks[i] = before[cell/64] + uint32(bits.OnesCount64(words[cell/64]&(1<<(cell%64)-1)))
	}
}
