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
