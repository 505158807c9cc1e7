//go:build !amd64 || purego

package scan

func addLookups(cells, offsets, table []uint32) { addLookupsPortable(cells, offsets, table) }

func keepAdmitted(rows, cells, offsets, table []uint32) int {
	return keepAdmittedPortable(rows, cells, offsets, table, 0, 0)
}

func addOffsets(acc []int64, stride int, cells []uint32, addends []addend) {
	addOffsetsPortable(acc, stride, cells, addends)
}

func takeDigit(codes, words []uint32, stride, radix divisor) {
	takeDigitPortable(codes, words, stride, radix)
}

func rankCells(ranks, cells []uint32, set *cellSet) { rankCellsPortable(ranks, cells, set) }

func prefetch([]int64, int, []uint32) {}
