package fetch

import (
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/olap"
)

// index finds a slice's row from its members. It is a dense array where the
// rows fill much of their bounding box, and a hash table where they do not.
// A large slice gets one only after a number of binary searches, as a statement
// may read just a few of its cells.
type index struct {
	searches int
	slots    paged.List[int32] // a row plus one, or 0
	box      []edge            // nil for a hash table
	shift    uint
}

type edge struct{ lo, size uint32 }

// after returns the slot of a hash table to try next.
func (x *index) after(slot int) int { return (slot + 1) & (x.slots.Len() - 1) }

// find returns the row that has the members, if there is one.
func (p *Part) find(members []uint32) (row int, ok bool) {
	x := &p.index
	switch {
	case x.box != nil:
		slot := 0
		for i, e := range x.box {
			offset := members[i] - e.lo
			if offset >= e.size {
				return 0, false
			}
			slot = slot*int(e.size) + int(offset)
		}
		row = int(*x.slots.At(slot)) - 1
		return row, row >= 0
	case x.slots.Len() > 0:
		for slot := int(hash(members) >> x.shift); ; slot = x.after(slot) {
			row = int(*x.slots.At(slot)) - 1
			if row < 0 {
				return 0, false
			}
			if p.compare(row, members) == 0 {
				return row, true
			}
		}
	}
	x.searches++
	if p.Rows > 8 && x.searches > p.Rows/32 {
		p.buildIndex()
	}
	return p.search(members)
}

func (p *Part) search(members []uint32) (row int, ok bool) {
	for lo, hi := 0, p.Rows; lo < hi; {
		switch mid := (lo + hi) / 2; p.compare(mid, members) {
		case 0:
			return mid, true
		case -1:
			lo = mid + 1
		default:
			hi = mid
		}
	}
	return 0, false
}

func (p *Part) compare(row int, members []uint32) int {
	for i, column := range p.Members {
		if have := column[row]; have < members[i] {
			return -1
		} else if have > members[i] {
			return 1
		}
	}
	return 0
}

func (p *Part) buildIndex() {
	box := make([]edge, len(p.Members))
	cells := 1
	for i, covered := range p.covers {
		box[i] = edge{covered[0].Lo, covered[len(covered)-1].Hi - covered[0].Lo}
		if cells *= int(box[i].size); cells > 8*p.Rows+1024 {
			p.buildHash()
			return
		}
	}
	p.index.box = box
	p.index.slots = paged.Make[int32](cells, p.watcher.CheckAfter)
rows:
	for row := range p.Rows {
		p.watcher.Check()
		slot := 0
		for i, e := range box {
			ordinal := p.Members[i][row]
			if ordinal == olap.None {
				continue rows
			}
			slot = slot*int(e.size) + int(ordinal-e.lo)
		}
		*p.index.slots.At(slot) = int32(row + 1)
	}
}

func (p *Part) buildHash() {
	x := &p.index
	width := bits.Len(uint(2 * p.Rows))
	x.slots = paged.Make[int32](1<<width, p.watcher.CheckAfter)
	x.shift = uint(64 - width)
	members := make([]uint32, len(p.Members))
	for row := range p.Rows {
		p.watcher.Check()
		for i, column := range p.Members {
			members[i] = column[row]
		}
		slot := int(hash(members) >> x.shift)
		for *x.slots.At(slot) != 0 {
			slot = x.after(slot)
		}
		*x.slots.At(slot) = int32(row + 1)
	}
}

// hash is good in its high bits.
func hash(members []uint32) uint64 {
	var h uint64
	for _, ordinal := range members {
		h = (bits.RotateLeft64(h, 26) ^ uint64(ordinal)) * 0x9e3779b97f4a7c15
	}
	return h
}
