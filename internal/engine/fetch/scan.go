package fetch

import (
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// Scan calls visit with each value that a measure has along a range of one level,
// the others being at the given members. It passes the position in the range.
// If no slice covers all that, it notes the need and reports false.
func (t *Table) Scan(measure olap.MeasureID, members []uint32, along int, r olap.Range, visit func(int, scalar.Value)) bool {
	const usual = 8
	ranges := make([]olap.Range, 0, usual)
	box := make([]olap.Set, 0, usual)
	for _, ordinal := range members {
		ranges = append(ranges, olap.Range{Lo: ordinal, Hi: ordinal + 1})
	}
	ranges[along] = r
	for i := range ranges {
		box = append(box, ranges[i:i+1])
	}
	p := t.Block([]olap.MeasureID{measure}, box)
	if p == nil {
		return false
	}
	column := slices.Index(p.measures, measure)
	ordinals := p.Members[along]
	def := p.defs[column]
	values := &p.Values[column]
	order, ordered := p.orderAlong(along, r.Len())
	lo := 0
	hi := r.Len()
	if ordered {
		lo = p.firstFrom(order, members, along, r.Lo)
		hi = p.firstFrom(order, members, along, r.Hi)
	}
	for i := lo; i < hi; i++ {
		p.watcher.Check()
		row := order.row(i)
		if !ordered {
			members[along] = r.Lo + uint32(i)
			var found bool
			if row, found = p.find(members); !found {
				continue
			}
		}
		if v := ValueAt(def, values, row); !v.IsEmpty() {
			visit(int(ordinals[row]-r.Lo), v)
		}
	}
	return true
}

// rowOrder lists the rows of a slice. Nil stands for their own order.
type rowOrder []int32

func (o rowOrder) row(i int) int {
	if o == nil {
		return i
	}
	return int(o[i])
}

// crosswise is the rows sorted by every level but one, and lastly by that.
type crosswise struct {
	order rowOrder
	asked int // the cells that scans have looked up for want of it
}

// orderAlong returns an order in which the rows that differ only at one level
// follow each other. It reports false while finding some more cells costs less.
func (p *Part) orderAlong(level, cells int) (rowOrder, bool) {
	if p.Rows == 0 || !slices.ContainsFunc(p.covers[level+1:], func(members olap.Set) bool { return members.Len() > 1 }) {
		return nil, true
	}
	if p.crosswise == nil {
		p.crosswise = make([]crosswise, len(p.Members))
	}
	c := &p.crosswise[level]
	if c.asked += cells; c.order == nil && c.asked > p.Rows/64 {
		for i, column := range slices.Backward(p.Members) {
			if i != level {
				c.order = sortRows(c.order, column, p.covers[i])
				p.watcher.CheckAfter(p.Rows)
			}
		}
	}
	return c.order, c.order != nil
}

// sortRows sorts rows stably by their ordinals, which are olap.None or among some members.
func sortRows(rows rowOrder, ordinals []uint32, members olap.Set) rowOrder {
	lo := members[0].Lo
	none := members[len(members)-1].Hi - lo
	starts := make([]int32, int(none)+2)
	sorted := make([]int32, len(ordinals))
	for _, ordinal := range ordinals {
		starts[min(ordinal-lo, none)+1]++
	}
	for i := range none + 1 {
		starts[i+1] += starts[i]
	}
	for i := range sorted {
		row := rows.row(i)
		at := &starts[min(ordinals[row]-lo, none)]
		sorted[*at] = int32(row)
		*at++
	}
	return sorted
}

// firstFrom returns the first place in an order along a level whose row is not
// before the given members, with from as that level's.
func (p *Part) firstFrom(order rowOrder, members []uint32, along int, from uint32) int {
	return sort.Search(p.Rows, func(i int) bool {
		row := order.row(i)
		for level, column := range p.Members {
			if level != along && column[row] != members[level] {
				return column[row] > members[level]
			}
		}
		return p.Members[along][row] >= from
	})
}
