//go:build !purego

package column

import "golang.org/x/sys/cpu"

// recipe says how AVX2 reads a group. The first four values come from 16 bytes
// at the group's start, and the others from 16 bytes at half.
type recipe struct {
	shuffle [32]byte // brings each value's four bytes to its lane
	shifts  [group]uint32
	half    int
}

var recipes = func() (all [planeWidth + 1]recipe) {
	for width := range all {
		r := &all[width]
		r.half = 4 * width / 8
		for i := range group {
			bit := i*width - i/4*r.half*8
			r.shifts[i] = uint32(bit % 8)
			for b := range 4 {
				r.shuffle[4*i+b] = byte(bit/8 + b)
			}
		}
	}
	return all
}()

func unpack(dst []uint32, src []byte, width int, most uint32) {
	if !cpu.X86.HasAVX2 {
		unpackPortable(dst, src, width, most)
		return
	}
	unpackAVX2(dst, &src[0], width, &recipes[width], uint32(1<<width-1), most)
}

//go:noescape
func unpackAVX2(dst []uint32, src *byte, width int, r *recipe, mask, most uint32)

// gather checks only the last of the rows, which ascend.
func gather(dst []uint32, p *plane, from int, rows []uint32) {
	done := 0
	if cpu.X86.HasAVX2 && len(rows) >= group {
		done = len(rows) &^ (group - 1)
		_ = p.at(from + int(rows[done-1]))
		gatherAVX2(dst[:done], &p.data[0], &rows[0], from, p.width, uint32(1<<p.width-1), p.most)
	}
	p.gatherEach(dst[done:], from, rows[done:])
}

//go:noescape
func gatherAVX2(dst []uint32, src *byte, rows *uint32, from, width int, mask, most uint32)

func hasSelect() bool {
	return cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI && cpu.X86.HasBMI2
}

// lanes numbers the lanes of a vector.
var lanes = [vectorRows]uint32{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}

// selectVectors takes whole vectors of rows, which start with a group.
func selectVectors(buf []uint32, p *plane, from, to int, set *OffsetSet) int {
	src := p.data[from/group*p.width : to/group*p.width]
	return selectAVX512(&buf[:to-from][0], src, from, p.width, p.most, set, &lanes)
}

//go:noescape
func selectAVX512(dst *uint32, src []byte, from, width int, most uint32, set *OffsetSet, lanes *[vectorRows]uint32) int
