//go:build !amd64 || purego

package scan

func addLookups(cells, offsets, table []uint32) { addLookupsPortable(cells, offsets, table) }

func keepAdmitted(rows, cells, offsets, table []uint32) int {
	return keepAdmittedPortable(rows, cells, offsets, table, 0, 0)
}

func addOffsets(acc []int64, stride int, cells []uint32, addends []addend) {
	addOffsetsPortable(acc, stride, cells, addends)
}
