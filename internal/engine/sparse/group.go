package sparse

import (
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Groups is, for each cell that a relation leads to any values, those values. It serves what is no fold, such as a median.
type Groups struct {
	cells  *Cells
	starts []int32 // group g has the members from starts[g] up to starts[g+1]
	routes []*route
	route  []int32 // for each member, or nil if there is only one
	rows   []int32 // for each member
}

// Group collects the values that a relation leads each cell to, and that are not empty.
// Those of one source keep the order of its rows. No source may be pending.
func (s Subspace) Group(r *Relation) *Groups {
	result, n, routes := s.routes(s.writtenOut(r))
	slots := result.slots(n, routes)
	each := func(visit func(route int, row, slot int32)) {
		for i, route := range routes {
			s.eachChunk(route.cells.rows, 1, func(int) func(lo, hi int) {
				return route.walker(func(some steps) {
					s.Step(len(some.numbers))
					for k, number := range some.numbers {
						if row := some.row(k); route.values.tags == nil || route.values.tags[row] != scalar.EmptyTag {
							visit(i, int32(row), slots.row(number))
						}
					}
				})
			})
		}
	}
	for _, route := range routes {
		s.AdmitRows(route.estimate(), 8)
	}
	next := make([]int32, slots.rows)
	each(func(_ int, _, slot int32) { next[slot]++ })
	g := &Groups{routes: routes}
	var filled []int32
	total := 0
	for slot, count := range next {
		if count > 0 {
			filled = append(filled, int32(slot))
			g.starts = append(g.starts, int32(total))
			next[slot] = int32(total)
			total += int(count)
		}
	}
	s.AdmitRows(total, 8)
	g.starts = append(g.starts, int32(total))
	g.cells = s.filled(slots, filled)
	g.rows = make([]int32, total)
	if len(routes) > 1 {
		g.route = make([]int32, total)
	}
	each(func(route int, row, slot int32) {
		g.rows[next[slot]] = row
		if g.route != nil {
			g.route[next[slot]] = int32(route)
		}
		next[slot]++
	})
	return g
}

// Len returns the number of groups.
func (g *Groups) Len() int { return g.cells.rows }

// Size returns the number of values in a group.
func (g *Groups) Size(group int) int { return int(g.starts[group+1] - g.starts[group]) }

// At returns the i-th value of a group.
func (g *Groups) At(group, i int) scalar.Value {
	member := int(g.starts[group]) + i
	route := g.routes[0]
	if g.route != nil {
		route = g.routes[g.route[member]]
	}
	return route.values.At(int(g.rows[member]))
}

// Beside returns, for each group, the value of a column that has no other axes than they have.
func (s Subspace) Beside(g *Groups, c *Column) Vector { return s.valuesAt(c, g.cells) }

// Each returns the column of a value for each group. It is empty where there is none.
func (s Subspace) Each(g *Groups, value func(group int) scalar.Value) *Column {
	return New(g.cells, s.Tabulate(g.Len(), value))
}

// Chosen returns a column of truth values for the cells of the groups' only source, of which none is in two groups.
// Choose is given a function that marks the i-th value of a group.
func (g *Groups) Chosen(choose func(mark func(group, i int))) *Column {
	if len(g.routes) == 0 {
		return Constant(scalar.Bool(false))
	}
	cells := g.routes[0].cells
	truths := make([]bool, cells.rows)
	choose(func(group, i int) { truths[g.rows[int(g.starts[group])+i]] = true })
	if len(cells.axes) == 0 {
		return Constant(scalar.Bool(truths[0]))
	}
	return &Column{cells: cells, values: Vector{truths: truths}, Default: scalar.Bool(false)}
}
