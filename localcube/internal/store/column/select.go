package column

// SelectSpan is how many different offsets [Column.Select] can tell apart.
const SelectSpan = 4096

// OffsetSet has the offset i if bit i%64 of word i/64 is set. It fits in a processor's vector registers.
type OffsetSet [SelectSpan / 64]uint64

// vectorRows is how many rows the kernel of Select takes at once.
const vectorRows = 2 * group

// CanSelect reports whether [Column.Select] may be called. It is then several times
// as fast as looking each of the column's offsets up in a table.
func (c *Column) CanSelect() bool { return hasSelect() && c.low.width > 0 && c.Span() < SelectSpan }

// Select lists the rows from one up to another whose offsets are in a set. buf has room for all of them.
func (c *Column) Select(buf []uint32, from, to int, set *OffsetSet) []uint32 {
	head := min((from+group-1)&^(group-1), to)
	tail := head + (to-head)&^(vectorRows-1)
	n := c.low.selectEach(buf, from, head, set)
	if tail > head {
		n += selectVectors(buf[n:], &c.low, head, tail, set)
	}
	n += c.low.selectEach(buf[n:], tail, to, set)
	return buf[:n]
}

// selectEach is [Column.Select] a row at a time. It returns how many rows it has listed.
func (p *plane) selectEach(buf []uint32, from, to int, set *OffsetSet) (n int) {
	for row := from; row < to; row++ {
		offset := p.at(row)
		buf[n] = uint32(row)
		n += int(set[offset/64] >> (offset % 64) & 1)
	}
	return n
}
