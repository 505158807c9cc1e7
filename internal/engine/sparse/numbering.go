package sparse

import (
	"math"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
)

// numbering gives each cell of a box a number, which ascends as the cells do.
// With the ordinals 4 and 5 on one axis and 10 to 12 on the next, (5, 11) is 1*3 + 1.
type numbering struct {
	edges []edge
	size  int
}

// edge is the ordinals that a box spans on one axis.
type edge struct {
	axis     int
	lo, span uint32
	stride   uint64
}

const (
	largestBox = 1 << 55
	// outside is what an ordinal beyond its edge adds to a number. Many of them fit in one.
	outside = 1 << 56
)

func (e *edge) part(ordinal uint32) uint64 {
	if offset := ordinal - e.lo; offset < e.span {
		return uint64(offset) * e.stride
	}
	return outside
}

// numbering returns that of the smallest box around the subspace.
func (s Subspace) numbering() numbering {
	n := numbering{edges: make([]edge, len(s.Axes)), size: 1}
	for i, axis := range slices.Backward(s.Axes) {
		lo := axis.Members[0].Lo
		n.edges[i] = edge{axis: axis.ID, lo: lo, span: axis.Members[len(axis.Members)-1].Hi - lo, stride: uint64(n.size)}
		n.size = times(n.size, int(n.edges[i].span))
	}
	if n.size > largestBox {
		s.AdmitRows(math.MaxInt, 0)
	}
	return n
}

// edge returns that of an axis, or nil.
func (n *numbering) edge(axis int) *edge {
	for i := range n.edges {
		if n.edges[i].axis == axis {
			return &n.edges[i]
		}
	}
	return nil
}

// add adds to the numbers of some rows what their ordinals bring, on the axes that both have.
// It reports whether that is sure to be the same for all of them.
func (n *numbering) add(numbers []uint64, c *Cells, lo int) (same bool) {
	var common uint64
	same = true
	shared := true // the rows have one member of each axis so far, and so ascend on the next
	for i, axis := range c.axes {
		ordinals := c.ordinals[i][lo:][:len(numbers)]
		shared = shared && ordinals[0] == ordinals[len(ordinals)-1]
		switch e := n.edge(axis); {
		case e == nil:
		case shared:
			common += e.part(ordinals[0])
		default:
			e.add(numbers, ordinals)
			same = false
		}
	}
	for i := 0; common != 0 && i < len(numbers); i++ {
		numbers[i] += common
	}
	return same
}

func (e edge) add(numbers []uint64, ordinals []uint32) {
	for i, ordinal := range ordinals[:len(numbers)] {
		numbers[i] += e.part(ordinal)
	}
}

// numbersOf returns those of all the rows of some cells, which may lack axes.
func (s Subspace) numbersOf(n *numbering, c *Cells) []uint64 {
	s.AdmitRows(c.rows, 8)
	numbers := make([]uint64, c.rows)
	s.eachChunk(c.rows, cores(c.rows), func(int) func(lo, hi int) {
		return func(lo, hi int) { n.add(numbers[lo:hi], c, lo) }
	})
	return numbers
}

// offsets returns, in order, what each cell of the subspace brings to a number that may have more axes.
func (s Subspace) offsets(n *numbering) []uint64 {
	s.AdmitRows(s.Len(), 8)
	offsets := []uint64{0}
	for _, axis := range s.Axes {
		e := n.edge(axis.ID)
		longer := make([]uint64, 0, len(offsets)*axis.Members.Len())
		for _, offset := range offsets {
			for _, r := range axis.Members {
				for ordinal := r.Lo; ordinal < r.Hi; ordinal++ {
					longer = append(longer, offset+e.part(ordinal))
				}
			}
		}
		offsets = longer
		s.Step(len(offsets))
	}
	return offsets
}

// distinct sorts some numbers, all below size, and drops duplicates. It reuses their array.
func (s Subspace) distinct(numbers []uint64, size int) []uint64 {
	s.Step(len(numbers))
	switch {
	case slices.IsSorted(numbers):
	case size/64 <= 2*len(numbers):
		seen := make([]uint64, size/64+1)
		for _, number := range numbers {
			seen[number/64] |= 1 << (number % 64)
		}
		s.Step(len(numbers))
		numbers = numbers[:0]
		for i, word := range seen {
			for ; word != 0; word &= word - 1 {
				numbers = append(numbers, uint64(64*i+bits.TrailingZeros64(word)))
			}
		}
		return numbers
	default:
		s.AbortOn(cancel.SortOrdered(s.Context(), numbers))
	}
	return slices.Compact(numbers)
}

// merged returns the numbers that are in either of two ascending lists.
func merged(a, b []uint64) []uint64 {
	both := make([]uint64, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		both = append(both, least)
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(both, a...), b...)
}

// cellsOf returns the cells that have some numbers, which ascend.
func (s Subspace) cellsOf(n numbering, numbers []uint64) *Cells {
	s.AdmitRows(len(numbers), 4*len(n.edges))
	c := &Cells{numbering: n, rows: len(numbers), numbers: numbers}
	for _, e := range n.edges {
		c.axes = append(c.axes, e.axis)
		c.ordinals = append(c.ordinals, make([]uint32, len(numbers)))
	}
	s.eachChunk(c.rows, cores(c.rows), func(int) func(lo, hi int) {
		return func(lo, hi int) {
			for i, e := range n.edges {
				e.decode(c.ordinals[i][lo:hi], numbers[lo:hi])
			}
		}
	})
	return c
}

// decode gives some ascending numbers their ordinals on the edge. It divides only where it must.
func (e edge) decode(ordinals []uint32, numbers []uint64) {
	var start, end uint64 // the numbers between them share the ordinal or, on the last edge, those before it
	if e.stride == 1 {
		for i, number := range numbers {
			if number >= end {
				start = number - number%uint64(e.span)
				end = start + uint64(e.span)
			}
			ordinals[i] = e.lo + uint32(number-start)
		}
		return
	}
	var ordinal uint32
	for i, number := range numbers {
		if number >= end {
			steps := number / e.stride
			end = (steps + 1) * e.stride
			ordinal = e.lo + uint32(steps%uint64(e.span))
		}
		ordinals[i] = ordinal
	}
}

// ofWholeBox returns the ordinal on the edge of each number below size.
func (e edge) ofWholeBox(size int) []uint32 {
	ordinals := make([]uint32, size)
	stride := int(e.stride)
	for i := range int(e.span) {
		fill(ordinals[i*stride:(i+1)*stride], e.lo+uint32(i))
	}
	for done := int(e.span) * stride; done < size; done *= 2 {
		copy(ordinals[done:], ordinals[:done])
	}
	return ordinals
}
