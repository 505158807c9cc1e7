package sparse

import (
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// Column is a value for each cell of a subspace. It never changes.
type Column struct {
	cells   *Cells // nil for a constant
	values  Vector
	Default scalar.Value // of the cells that have no row
}

// Constant returns the column that has one value in every cell.
func Constant(v scalar.Value) *Column { return &Column{Default: v} }

// Pending returns a column that is not known yet.
func Pending() *Column { return Constant(scalar.Pending()) }

// New returns the column that has values in some cells, and is empty in the others.
func New(cells *Cells, values Vector) *Column {
	switch {
	case cells.rows == 0:
		return Constant(scalar.Empty())
	case len(cells.axes) == 0:
		return Constant(values.At(0))
	}
	return &Column{cells: cells, values: values}
}

// IsPending reports whether the column is not known yet.
func (c *Column) IsPending() bool { return c.Default.IsPending() }

// IsConstant reports whether the column is its default and nothing more.
func (c *Column) IsConstant() bool { return c.cells == nil }

// IsView reports whether the column's rows are those of other cells, and so in no order.
func (c *Column) IsView() bool { return c.cells != nil && c.cells.viewed != nil }

// IsLogical reports whether each of the column's rows is true or false.
func (c *Column) IsLogical() bool { return c.values.truths != nil }

// Axes lists the IDs of those that the column depends on.
func (c *Column) Axes() []int {
	if c.cells == nil {
		return nil
	}
	return c.cells.axes
}

// Exceptions returns the cells outside which a column of truth values is sure to lack one of them.
// It returns nil if there are none that it could list.
func (c *Column) Exceptions(truth bool) *Cells {
	if c.IsView() || c.Default.Bool() == truth {
		return nil
	}
	return c.cells
}

// Rows returns the number of values that the column holds beside its default.
func (c *Column) Rows() int {
	if c.cells == nil {
		return 0
	}
	return c.cells.rows
}

// Bytes estimates the memory that the column takes, if it shares nothing.
func (c *Column) Bytes() int {
	n := c.Rows()*(9+4*len(c.Axes())) + c.Default.Bytes()
	for _, text := range c.values.texts {
		n += 48 + text.Bytes()
	}
	return n
}

func (c *Column) hasText() bool { return c.values.texts != nil || c.Default.Kind() == scalar.KindText }

// valuesAt returns a column's values at some cells, which are its own or have all its axes and are no view.
func (s Subspace) valuesAt(c *Column, cells *Cells) Vector {
	if cells == c.cells {
		return c.values
	}
	return s.gathered(c, cells)
}

// gathered is valuesAt that always makes a vector, with a tag for each row.
func (s Subspace) gathered(c *Column, cells *Cells) Vector {
	s.AdmitRows(cells.rows, 9)
	values := s.newVector(cells.rows)
	s.eachChunk(cells.rows, cores(cells.rows), func(int) func(lo, hi int) {
		l := s.loader(c, cells)
		values.texts = l.scratch.texts
		return func(lo, hi int) {
			loaded := l.load(lo, hi)
			copy(values.tags[lo:], loaded.tags)
			copy(values.bits[lo:], loaded.bits)
		}
	})
	return values
}

// Explicit returns a row for each cell that has a value, on the axes that a column has and on some more. A row may be empty too.
func (s Subspace) Explicit(c *Column, more []int) (*Cells, Vector) {
	s = s.Along(unionOf(c.Axes(), more))
	var cells *Cells
	switch {
	case c.cells == nil && c.Default.IsEmpty():
		cells = s.NewCells(0, make([][]uint32, len(s.Axes)))
	case c.Default.IsEmpty() || c.cells != nil && c.cells.viewed == nil && c.cells.rows == s.Along(c.Axes()).Len():
		cells = s.expand(c.cells)
	default:
		cells = s.All()
	}
	return cells, s.valuesAt(c, cells)
}

// Present returns the cells in which a column has a value, on the axes that it has.
func (s Subspace) Present(c *Column) *Cells {
	cells, values := s.Explicit(c, nil)
	if values.truths == nil && values.has(scalar.EmptyTag) {
		cells = s.pick(cells, values.presentRows(values.present()))
	}
	return cells
}

// AroundEmpty returns a subspace around the cells in which a column is empty, and reports whether there may be any.
func (s Subspace) AroundEmpty(c *Column) (around Subspace, some bool) {
	along := s.Along(c.Axes())
	present := s.Present(c)
	if present.rows == along.Len() {
		return s, false
	}
	for _, axis := range along.Axes {
		lo := axis.Members[0].Lo
		counts := make([]int, axis.Members[len(axis.Members)-1].Hi-lo)
		for _, ordinal := range present.Ordinals(axis.ID) {
			counts[ordinal-lo]++
		}
		whole := along.Without([]int{axis.ID}).Len()
		var lacking []uint32
		for ordinal := range axis.Members.All() {
			if counts[ordinal-lo] < whole {
				lacking = append(lacking, ordinal)
			}
		}
		s.Step(present.rows + len(counts))
		s = s.With(Axis{axis.ID, olap.SetOf(lacking...)})
	}
	return s, true
}

// Marked returns the column that is true in some cells, and false in the others. They have, on
// each of some axes, an ordinal a row, and may come in any order and more than once.
func (s Subspace) Marked(rows int, byAxis map[int][]uint32) *Column {
	n := s.Along(slices.Collect(maps.Keys(byAxis))).numbering()
	numbers := make([]uint64, rows)
	for _, e := range n.edges {
		e.add(numbers, byAxis[e.axis])
	}
	cells := s.cellsOf(n, s.distinct(numbers, n.size))
	return &Column{cells: cells, values: Vector{truths: slices.Repeat([]bool{true}, cells.rows)}, Default: scalar.Bool(false)}
}

// Reader finds a column's values one by one. It is quickest when the cells ascend.
type Reader struct {
	column *Column
	finder finder
}

// Reader returns a reader of a column.
func (s Subspace) Reader(c *Column) *Reader {
	r := &Reader{column: c, finder: finder{Cells: &Cells{}}}
	if c.cells != nil {
		r.finder = s.finder(c.cells)
	}
	return r
}

// Part returns what an ordinal on an axis adds to the number of a cell.
func (r *Reader) Part(axis int, ordinal uint32) uint64 { return r.finder.part(axis, ordinal) }

// Value returns that of the cell whose parts add up to a number.
func (r *Reader) Value(number uint64) scalar.Value {
	if row := r.finder.row(number); row != absent {
		return r.column.values.At(int(row))
	}
	return r.column.Default
}

// Piece is a column with the part of a subspace that it is for.
type Piece struct {
	Subspace Subspace
	Column   *Column
}

// Join puts together pieces that make up the subspace, and do not overlap.
func (s Subspace) Join(pieces []Piece) *Column {
	if len(pieces) == 1 {
		return pieces[0].Column
	} else if slices.ContainsFunc(pieces, func(p Piece) bool { return p.Column.IsPending() }) {
		return Pending()
	}
	var ids []int
	for _, p := range pieces {
		ids = unionOf(ids, p.Column.Axes())
		for i, axis := range p.Subspace.Axes {
			if !slices.Equal(axis.Members, s.Axes[i].Members) {
				ids = unionOf(ids, []int{axis.ID})
			}
		}
	}
	n := s.Along(ids).numbering()
	numbers := make([][]uint64, len(pieces))
	values := make([]Vector, len(pieces))
	count := 0
	for i, p := range pieces {
		var cells *Cells
		cells, values[i] = p.Subspace.Explicit(p.Column, ids)
		numbers[i] = s.numbersOf(&n, cells)
		count += cells.rows
		s.AdmitRows(count, 25)
	}
	cells := s.cellsOf(n, s.distinct(slices.Concat(numbers...), n.size))
	joined := s.newVector(count)
	f := s.finder(cells)
	for i := range pieces {
		s.Step(len(numbers[i]))
		for row, number := range numbers[i] {
			joined.Set(int(f.row(number)), values[i].At(row))
		}
	}
	return New(cells, joined)
}

// Narrowed returns a subspace around the cells where a condition, a column of truth values, has one of them.
// It reports whether the condition is sure to have that in each cell of the result, and whether it may have in any.
func (s Subspace) Narrowed(condition *Column, truth bool) (narrow Subspace, all, some bool) {
	const few = 256 // ranges or cells: a part that is harder to describe costs more than it saves
	byDefault := condition.Default.Bool() == truth
	if condition.cells == nil {
		return s, byDefault, byDefault
	}
	axes := condition.Axes()
	cells := condition.cells
	truths := condition.values.truths
	if len(axes) == 1 && cells.viewed != nil {
		cells = s.flatten(cells)
		truths = s.Along(axes).apply(Truth(), cells, condition, condition).truths
	}
	if along := s.Along(axes); len(axes) > 1 && along.isWorthListing(condition, truth, few) {
		cells = along.All()
		truths = along.apply(Truth(), cells, condition, condition).truths
		byDefault = false
	}
	// The rows that differ from the default are listed, unless they are too many.
	var rows []int32
	for row := 0; row < len(truths) && (len(axes) == 1 || len(rows) <= few); row++ {
		if (truths[row] == truth) != byDefault {
			rows = append(rows, int32(row))
		}
	}
	s.Step(len(truths))
	switch {
	case len(rows) == 0:
		return s, byDefault, byDefault
	case len(axes) > 1 && (byDefault || len(rows) > few || cells.viewed != nil):
		return s, false, true
	}
	narrow = s
	s.flatten(cells)
	for i, axis := range axes {
		members := olap.SetOf(Gather(cells.ordinals[i], rows)...)
		if byDefault {
			members = s.Axes[s.Index(axis)].Members.Minus(members)
		}
		if len(members) == 0 || len(members) > few {
			return s, false, len(members) > 0
		}
		narrow = narrow.With(Axis{axis, members})
	}
	return narrow, len(axes) == 1 || narrow.Along(axes).Len() == len(rows), true
}

// isWorthListing reports whether a condition on all the subspace's axes may have a truth
// value in only a few cells, or in none, although its rows do not say in which.
func (s Subspace) isWorthListing(condition *Column, truth bool, few int) bool {
	const small = 1 << 16
	if condition.IsView() {
		return s.Len() <= small
	} else if condition.Default.Bool() != truth || s.Len() > condition.Rows()+few {
		return false
	}
	left := s.Len()
	for _, has := range condition.values.truths {
		if has != truth {
			left--
		}
	}
	return left <= few
}
