package sparse

import (
	"slices"
)

// Cells is the cells that a column has rows for. Columns that share them are combined row by row.
//
// They may be a view of other cells, so that a parent's value is not copied for each
// child. A view finds the row of a cell like any other, and is written out only to be walked.
type Cells struct {
	axes     []int
	ordinals [][]uint32 // for each axis, one a row; nil in a view, and in a whole box until [Subspace.flatten]
	rows     int
	numbering

	numbers []uint64 // of the rows, once needed
	table   []int32  // by number, the row plus one; only where the rows fill much of their box

	viewed  *Cells // or nil
	through []*Map // for each axis of viewed; nil where it is seen as it is
	flat    *Cells // the view written out, once needed
}

// NewCells returns cells that have, for each axis, an ordinal a row. They must ascend, and lie in the subspace.
func (s Subspace) NewCells(rows int, ordinals [][]uint32) *Cells {
	return &Cells{axes: s.IDs(), ordinals: ordinals, rows: rows, numbering: s.numbering()}
}

// All returns every cell of the subspace.
func (s Subspace) All() *Cells {
	n := s.numbering()
	return s.cellsOf(n, s.offsets(&n))
}

// wholeBox returns every cell of a box. Their rows are their numbers.
func wholeBox(n numbering) *Cells {
	c := &Cells{numbering: n, rows: n.size}
	for _, e := range n.edges {
		c.axes = append(c.axes, e.axis)
	}
	return c
}

// Len returns the number of rows.
func (c *Cells) Len() int { return c.rows }

// Ordinals returns an ordinal for each row, or nil if the cells lack the axis.
func (c *Cells) Ordinals(axis int) []uint32 {
	if i := slices.Index(c.axes, axis); i >= 0 {
		return c.ordinals[i]
	}
	return nil
}

// absent is the row of a cell that has none.
const absent = -1

// finder finds the rows of cells by their numbers. It is quickest when those ascend.
// Each goroutine needs a copy of its own.
type finder struct {
	*Cells  // never a view
	through []*Map
	near    int // the row that was found last
}

func (s Subspace) finder(c *Cells) finder {
	f := finder{Cells: c}
	if c.viewed != nil {
		f = finder{Cells: c.viewed, through: c.through}
	}
	if f.rows == f.size || f.table != nil {
		return f
	}
	if f.numbers == nil {
		f.numbers = s.numbersOf(&f.numbering, f.Cells)
	}
	const few = 1 << 10
	if f.size <= 8*f.rows+few {
		f.table = make([]int32, f.size)
		for row, number := range f.numbers {
			f.table[number] = int32(row + 1)
		}
		s.Step(f.rows)
	}
	return f
}

// part returns what an ordinal on an axis adds to the number that a cell is found by.
func (f *finder) part(axis int, ordinal uint32) uint64 {
	for i := range f.edges {
		switch m := f.mapOf(i); {
		case m == nil && f.axes[i] == axis:
			return f.edges[i].part(ordinal)
		case m != nil && m.Axis == axis:
			return f.edges[i].part(m.at(ordinal))
		}
	}
	return 0
}

func (f *finder) mapOf(i int) *Map {
	if f.through == nil {
		return nil
	}
	return f.through[i]
}

// number gives some rows of other cells, which have all the axes of these, the numbers that they are found by.
func (f *finder) number(numbers []uint64, other *Cells, lo int) {
	clear(numbers)
	for i, e := range f.edges {
		m := f.mapOf(i)
		if m == nil {
			e.add(numbers, other.Ordinals(e.axis)[lo:])
			continue
		}
		for k, ordinal := range other.Ordinals(m.Axis)[lo : lo+len(numbers)] {
			numbers[k] += e.part(m.at(ordinal))
		}
	}
}

// row returns that of a number, or absent.
func (f *finder) row(number uint64) int32 {
	switch {
	case number >= uint64(f.size):
		return absent
	case f.table != nil:
		return f.table[number] - 1
	case f.rows == f.size:
		return int32(number)
	}
	return f.search(number)
}

// search looks in steps that double, from the row that was found last.
func (f *finder) search(number uint64) int32 {
	numbers := f.numbers
	lo := f.near
	hi := f.near
	for step := 1; lo > 0 && numbers[lo-1] >= number; step *= 2 {
		hi = lo - 1
		lo = max(0, lo-step)
	}
	for step := 1; hi < len(numbers) && numbers[hi] < number; step *= 2 {
		lo = hi + 1
		hi = min(len(numbers), hi+step)
	}
	skipped, _ := slices.BinarySearch(numbers[lo:hi], number)
	f.near = lo + skipped
	if f.near < len(numbers) && numbers[f.near] == number {
		return int32(f.near)
	}
	return absent
}

// expandedLen returns about how many rows [Subspace.expand] would give.
func (s Subspace) expandedLen(c *Cells) int {
	rows := c.rows
	for _, m := range c.through {
		if m != nil {
			rows = times(rows, m.spread())
		}
	}
	return times(rows, s.Without(c.axes).Len())
}

// expand returns some cells with each member of the axes that they lack. The result is no view.
func (s Subspace) expand(c *Cells) *Cells {
	c = s.flatten(c)
	if len(c.axes) == len(s.Axes) {
		return c
	}
	n := s.numbering()
	return s.cellsOf(n, s.expandedNumbers(&n, c))
}

// expandedNumbers returns the numbers of [Subspace.expand]'s cells.
func (s Subspace) expandedNumbers(n *numbering, c *Cells) []uint64 {
	c = s.flatten(c)
	outer := s.numbersOf(n, c)
	lacked := s.Without(c.axes)
	if len(lacked.Axes) == 0 || c.rows == 0 {
		return outer
	}
	s.AdmitRows(s.expandedLen(c), 8)
	inner := lacked.offsets(n)
	if lacked.Axes[0].ID == s.Axes[0].ID {
		outer, inner = inner, outer
	}
	numbers := make([]uint64, 0, len(outer)*len(inner))
	for _, a := range outer {
		s.Step(len(inner))
		for _, b := range inner {
			numbers = append(numbers, a+b)
		}
	}
	return s.distinct(numbers, n.size)
}

// union returns the cells that either of two has, once they are expanded.
func (s Subspace) union(a, b *Cells) *Cells {
	n := s.numbering()
	ofA := s.expandedNumbers(&n, a)
	ofB := s.expandedNumbers(&n, b)
	both := merged(ofA, ofB)
	s.Step(len(both))
	switch {
	case len(both) == len(ofA) && len(a.axes) == len(s.Axes):
		return s.flatten(a)
	case len(both) == len(ofB) && len(b.axes) == len(s.Axes):
		return s.flatten(b)
	}
	return s.cellsOf(n, both)
}

// pick returns some rows of cells that are no view.
func (s Subspace) pick(c *Cells, rows []int32) *Cells {
	picked := &Cells{axes: c.axes, rows: len(rows), numbering: c.numbering}
	for _, ordinals := range c.ordinals {
		picked.ordinals = append(picked.ordinals, Gather(ordinals, rows))
		s.Step(len(rows))
	}
	return picked
}

// Gather returns the items at some rows.
func Gather[T any, Row int32 | uint32](items []T, rows []Row) []T {
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = items[row]
	}
	return picked
}

// Project returns the different members that some cells have on some of their axes.
func (s Subspace) Project(c *Cells, axes []int) *Cells {
	if len(axes) == len(c.axes) {
		return c
	}
	n := s.Along(axes).numbering()
	return s.cellsOf(n, s.distinct(s.numbersOf(&n, c), n.size))
}

// Inside returns those of some cells that lie in the subspace, with each member of the axes that they lack.
func (s Subspace) Inside(c *Cells) *Cells {
	var rows []int32
	for row := range c.rows {
		s.Step(1)
		inside := true
		for i, axis := range c.axes {
			inside = inside && s.Axes[s.Index(axis)].Members.Has(c.ordinals[i][row])
		}
		if inside {
			rows = append(rows, int32(row))
		}
	}
	return s.expand(s.pick(c, rows))
}
