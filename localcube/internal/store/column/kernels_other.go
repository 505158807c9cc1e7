//go:build !amd64 || purego

package column

func unpack(dst []uint32, src []byte, width int, most uint32) { unpackPortable(dst, src, width, most) }

func gather(dst []uint32, p *plane, from int, rows []uint32) { p.gatherEach(dst, from, rows) }

func hasSelect() bool { return false }

func selectVectors(buf []uint32, p *plane, from, to int, set *OffsetSet) int {
	return p.selectEach(buf, from, to, set)
}
