package sparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// Map leads from each member of an axis to one of another, as Parent and PrevMember do.
type Map struct {
	Axis int      // the one that it leads from
	Lo   uint32   // the first ordinal that it has an entry for
	To   []uint32 // [olap.None] where it leads nowhere
}

// NewMap returns a map from the members of an axis that leads nowhere.
func NewMap(from Axis) *Map {
	lo := from.Members[0].Lo
	return &Map{Axis: from.ID, Lo: lo, To: slices.Repeat([]uint32{olap.None}, int(from.Members[len(from.Members)-1].Hi-lo))}
}

// Set makes the map lead from one ordinal to another.
func (m *Map) Set(from, to uint32) { m.To[from-m.Lo] = to }

func (m *Map) at(ordinal uint32) uint32 {
	if i := ordinal - m.Lo; i < uint32(len(m.To)) {
		return m.To[i]
	}
	return olap.None
}

// spread estimates how many members lead to the same one.
func (m *Map) spread() int {
	runs := 1
	for i := 1; i < len(m.To); i++ {
		if m.To[i] != m.To[i-1] {
			runs++
		}
	}
	return (len(m.To) + runs - 1) / runs
}

// Gather gives each cell the value of the one that a relation leads it to. Where it leads to none, that is empty.
// Its links are in the order of their positions.
func (s Subspace) Gather(r *Relation) *Column {
	if len(r.Sources) != 1 || r.IsPending() {
		return s.Reduce(r, First)
	}
	source := r.Sources[0]
	c := source.Column
	over := s.Along(r.Over)
	everywhere := len(source.Links) == over.Len()
	var read []int // the moved axes that the column has, by their places in a link
	for k, axis := range source.Moved {
		if slices.Contains(c.Axes(), axis) {
			read = append(read, k)
		}
	}
	switch {
	case len(read) == 0 && everywhere:
		return c
	case len(read) != 1 || len(over.Axes) != 1 || !everywhere && !c.Default.IsEmpty():
		return s.Reduce(r, First)
	}
	m := NewMap(over.Axes[0])
	from := slices.Collect(over.Axes[0].Members.All())
	still := source.Moved[read[0]] == m.Axis
	for i, link := range source.Links {
		to := source.box(i)[read[0]].Lo
		m.Set(from[link.From], to)
		still = still && to == from[link.From]
	}
	if still {
		return c
	}
	return c.Through(source.Moved[read[0]], m)
}

// Through returns the column as it is seen from the axis that a map leads from, in place of one
// of its own. It must have no other of that ID. Where the map leads nowhere, it has its default.
func (c *Column) Through(axis int, m *Map) *Column {
	viewed := c.cells
	through := make([]*Map, len(viewed.axes))
	if c.cells.viewed != nil {
		viewed = c.cells.viewed
		copy(through, c.cells.through)
	}
	view := &Cells{rows: viewed.rows, viewed: viewed, through: through}
	for i, seenAs := range viewed.axes {
		known := through[i]
		if known != nil {
			seenAs = known.Axis
		}
		if seenAs == axis {
			seenAs = m.Axis
			through[i] = m.then(known)
		}
		view.axes = append(view.axes, seenAs)
	}
	slices.Sort(view.axes)
	return &Column{cells: view, values: c.values, Default: c.Default}
}

// then returns the map that follows m, and then another unless that is nil.
func (m *Map) then(next *Map) *Map {
	if next == nil {
		return m
	}
	both := &Map{Axis: m.Axis, Lo: m.Lo, To: make([]uint32, len(m.To))}
	for i, ordinal := range m.To {
		both.To[i] = next.at(ordinal)
	}
	return both
}

// flatten returns cells that have their ordinals. It writes a view out.
func (s Subspace) flatten(c *Cells) *Cells {
	switch {
	case c.viewed == nil && len(c.ordinals) < len(c.axes):
		s.AdmitRows(c.rows, 4*len(c.axes))
		for _, e := range c.edges {
			c.ordinals = append(c.ordinals, e.ofWholeBox(c.rows))
			s.Step(c.rows)
		}
		return c
	case c.viewed == nil:
		return c
	case c.flat != nil:
		return c.flat
	}
	s.flatten(c.viewed)
	n := s.Along(c.axes).numbering()
	numbers := make([]uint64, c.rows)
	rows := make([]int32, c.rows) // of the viewed cells, for each number
	for row := range rows {
		rows[row] = int32(row)
	}
	for i, ordinals := range c.viewed.ordinals {
		if c.through[i] == nil {
			n.edge(c.viewed.axes[i]).add(numbers, ordinals)
		}
	}
	for i, m := range c.through {
		if m != nil {
			numbers, rows = s.leadBack(m, c.viewed, i, n.edge(m.Axis), numbers, rows)
		}
	}
	c.flat = s.cellsOf(n, s.distinct(numbers, n.size))
	return c.flat
}

// leadBack repeats each number for every member that a map leads to its row from, and adds what that member brings.
func (s Subspace) leadBack(m *Map, viewed *Cells, axis int, outer *edge, numbers []uint64, rows []int32) ([]uint64, []int32) {
	inner := viewed.edges[axis]
	keys := make([]uint32, len(m.To))
	for i, ordinal := range m.To {
		keys[i] = min(ordinal-inner.lo, inner.span)
	}
	order, err := rollup.Order(s.Context(), [][]uint32{keys}, []uint32{inner.span})
	s.AbortOn(err)
	starts := rollup.Starts(keys, int(inner.span)+1)
	sources := func(row int32) []uint32 {
		key := viewed.ordinals[axis][row] - inner.lo
		return order[starts[key]:starts[key+1]]
	}
	count := 0
	for _, row := range rows {
		count += len(sources(row))
	}
	s.AdmitRows(count, 12)
	s.Step(count)
	moreNumbers := make([]uint64, 0, count)
	moreRows := make([]int32, 0, count)
	for i, row := range rows {
		for _, offset := range sources(row) {
			moreNumbers = append(moreNumbers, numbers[i]+outer.part(m.Lo+offset))
			moreRows = append(moreRows, row)
		}
	}
	return moreNumbers, moreRows
}
