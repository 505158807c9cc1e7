//go:build !purego

package scan

import (
	"sync"

	"golang.org/x/sys/cpu"
)

// The vector kernels check no bounds. They rely on package column, whose
// offsets never exceed a table cut to the column's span, and on cells being
// sums of entries of such tables. Each handles whole vectors, and leaves the
// rest to its portable version.

func addLookups(cells, offsets, table []uint32) {
	done := 0
	if cpu.X86.HasAVX2 && len(offsets) >= 8 {
		done = len(offsets) &^ 7
		addLookupsAVX2(cells[:done], &offsets[0], &table[0])
	}
	addLookupsPortable(cells[done:], offsets[done:], table)
}

// leftPacks lists, for each mask of eight bits, the places of the bits that are clear.
var leftPacks = sync.OnceValue(func() *[256][8]uint8 {
	var packs [256][8]uint8
	for mask := range packs {
		kept := packs[mask][:0]
		for bit := range uint8(8) {
			if mask>>bit&1 == 0 {
				kept = append(kept, bit) // fills packs
			}
		}
	}
	return &packs
})

func keepAdmitted(rows, cells, offsets, table []uint32) int {
	done := 0
	kept := 0
	if cpu.X86.HasAVX2 && len(offsets) >= 8 {
		done = len(offsets) &^ 7
		kept = keepAdmittedAVX2(rows[:done], &cells[:done][0], &offsets[0], &table[0], leftPacks())
	}
	return keepAdmittedPortable(rows, cells, offsets, table, done, kept)
}

func addOffsets(acc []int64, stride int, cells []uint32, addends []addend) {
	done := len(cells) &^ 3
	if !cpu.X86.HasAVX2 || done == 0 {
		addOffsetsPortable(acc, stride, cells, addends)
		return
	}
	for i := 0; i < len(addends); {
		a := &addends[i]
		n := 1 // n addends have accumulators side by side
		for i+n < len(addends) && addends[i+n].accumulator == a.accumulator+n {
			n++
		}
		switch {
		case n >= 4:
			addFourAVX2(&acc[a.accumulator], stride, cells[:done], a)
			i += 4
		case n >= 2:
			addTwoAVX2(&acc[a.accumulator], stride, cells[:done], a)
			i += 2
		default:
			addOneAMD64(&acc[a.accumulator], stride, cells[:done], a)
			i++
		}
	}
	for i := range addends {
		addends[i].offsets = addends[i].offsets[done:]
	}
	addOffsetsPortable(acc, stride, cells[done:], addends)
}

//go:noescape
func addLookupsAVX2(cells []uint32, offsets, table *uint32)

//go:noescape
func keepAdmittedAVX2(rows []uint32, cells, offsets, table *uint32, packs *[256][8]uint8) int

//go:noescape
func addOneAMD64(acc *int64, stride int, cells []uint32, addends *addend)

//go:noescape
func addTwoAVX2(acc *int64, stride int, cells []uint32, addends *addend)

//go:noescape
func addFourAVX2(acc *int64, stride int, cells []uint32, addends *addend)

func takeDigit(codes, words []uint32, stride, radix divisor) {
	done := 0
	if cpu.X86.HasAVX2 && len(words) >= 8 {
		done = len(words) &^ 7
		takeDigitAVX2(codes[:done], &words[0], &stride, &radix)
	}
	takeDigitPortable(codes[done:], words[done:], stride, radix)
}

//go:noescape
func takeDigitAVX2(codes []uint32, words *uint32, stride, radix *divisor)

func rankCells(ranks, cells []uint32, set *cellSet) {
	if !cpu.X86.HasBMI2 || !cpu.X86.HasPOPCNT || len(cells) == 0 {
		rankCellsPortable(ranks, cells, set)
		return
	}
	rankCellsAMD64(ranks[:len(cells)], &cells[0], &set.bits[0], &set.before[0])
}

//go:noescape
func rankCellsAMD64(ranks []uint32, cells *uint32, words *uint64, before *uint32)

// prefetch starts to bring some cells into the processor's cache.
func prefetch(acc []int64, stride int, cells []uint32) {
	if len(cells) > 0 {
		prefetchAMD64(&acc[0], stride, cells)
	}
}

//go:noescape
func prefetchAMD64(acc *int64, stride int, cells []uint32)
