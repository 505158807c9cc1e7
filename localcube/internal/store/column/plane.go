package column

import "encoding/binary"

//go:generate go run generate.go

// plane is values of one bit width. Eight of them make a group, which starts on a byte.
type plane struct {
	data  []byte
	width int
	most  uint32 // what a greater value, which only damage can cause, is read as
}

const group = 8

func (p *plane) read(buf []uint32, pick Pick) []uint32 {
	buf = buf[:pick.Count()]
	switch {
	case p.width == 0:
		clear(buf)
		return buf
	case pick.Only != nil:
		gather(buf, p, pick.From, pick.Only)
		return buf
	}
	head := min(-pick.From&(group-1), pick.Len)
	tail := head + (pick.Len-head)&^(group-1)
	for i := range head {
		buf[i] = p.at(pick.From + i)
	}
	if tail > head {
		start := (pick.From + head) / group * p.width
		size := (tail - head) / group * p.width
		unpack(buf[head:tail], p.data[start:start+size+padding], p.width, p.most)
	}
	for i := tail; i < pick.Len; i++ {
		buf[i] = p.at(pick.From + i)
	}
	return buf
}

// gatherEach reads the rows at some distances from one.
func (p *plane) gatherEach(dst []uint32, from int, rows []uint32) {
	for i, row := range rows {
		dst[i] = p.at(from + int(row))
	}
}

func (p *plane) at(row int) uint32 {
	bit := uint(row * p.width)
	word := binary.LittleEndian.Uint64(p.data[bit/8 : bit/8+8])
	return min(uint32(word>>(bit%8)&(1<<(p.width&63)-1)), p.most)
}
