package fetch

import (
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Column returns a measure in a box, which has some members of each level of the grain. The subspace has an
// axis for each level that varies, and the others have one member. If no slice covers the box, it
// notes the need and returns a pending column.
func (t *Table) Column(s sparse.Subspace, measure olap.MeasureID, box []olap.Set, varies []bool) *sparse.Column {
	p := t.Block([]olap.MeasureID{measure}, box)
	if p == nil {
		return sparse.Pending()
	}
	c := p.cut(s, box, varies, t.mayLackMember)
	at := slices.Index(p.measures, measure)
	return sparse.New(c.cells, c.vector(s, p.defs[at], &p.Values[at]))
}

// mayLackMember reports whether a row may have [olap.None] at the i-th level of the grain.
func (t *Table) mayLackMember(i int) bool {
	schema := t.store.schema
	h := &schema.Hierarchies[schema.Levels[t.grain[i]].Hierarchy]
	link := schema.Groups[t.group].Link(h.Dimension)
	return h.ParentChild || link != nil && link.ManyToMany
}

// cut is the rows of a slice that lie in a box. The measures that are read there share its cells.
type cut struct {
	box    []olap.Set
	varies []bool
	cells  *sparse.Cells
	first  int     // the rows are those from it on, if they follow each other
	rows   []int32 // and otherwise these
}

func (p *Part) cut(s sparse.Subspace, box []olap.Set, varies []bool, mayLackMember func(int) bool) *cut {
	const kept = 4
	for _, c := range p.cuts {
		if slices.Equal(c.varies, varies) && slices.EqualFunc(c.box, box, slices.Equal) {
			return c
		}
	}
	c := &cut{box: box, varies: varies}
	count := 0
	if p.Rows > 0 {
		count = p.findRows(c, mayLackMember)
	}
	var ordinals [][]uint32
	for i := range box {
		switch {
		case !varies[i]:
		case count == 0:
			ordinals = append(ordinals, nil)
		case c.rows == nil:
			ordinals = append(ordinals, p.Members[i][c.first:c.first+count])
		default:
			ordinals = append(ordinals, sparse.Gather(p.Members[i], c.rows))
			s.Step(count)
		}
	}
	c.cells = s.NewCells(count, ordinals)
	p.cuts = append([]*cut{c}, p.cuts[:min(len(p.cuts), kept-1)]...)
	return c
}

func (c *cut) vector(s sparse.Subspace, def *olap.Measure, values *olap.Values) sparse.Vector {
	count := c.cells.Len()
	if values.Ints == nil || values.Counts != nil || def.Type == olap.Date {
		return s.Tabulate(count, func(row int) scalar.Value {
			if c.rows != nil {
				return ValueAt(def, values, int(c.rows[row]))
			}
			return ValueAt(def, values, c.first+row)
		})
	}
	tag, _ := ValueAt(def, &olap.Values{Ints: []int64{0}}, 0).Split()
	return sparse.VectorOf(tag, rowsOf(c, values.Ints), rowsOf(c, values.Empty))
}

func rowsOf[T any](c *cut, items []T) []T {
	switch {
	case items == nil:
		return nil
	case c.rows != nil:
		return sparse.Gather(items, c.rows)
	}
	return items[c.first : c.first+c.cells.Len()]
}

// findRows gives a cut its rows, and returns their number.
func (p *Part) findRows(c *cut, mayLackMember func(int) bool) int {
	var fixed uint64
	levels := make([]searched, len(c.box))
	for i, members := range c.box {
		levels[i] = searched{ordinals: p.Members[i], members: members, whole: members.Covers(p.covers[i]) && !mayLackMember(i)}
		if !c.varies[i] && !levels[i].whole && i < 64 {
			fixed |= 1 << i
		}
	}
	order := p.crosswise[fixed]
	if order != nil && order.rows != nil {
		for i := range levels {
			levels[i].ordinals = order.ordinals[i]
		}
		levels = fixedFirst(levels, fixed)
	}
	for len(levels) > 0 && levels[len(levels)-1].whole {
		levels = levels[:len(levels)-1]
	}
	s := &search{part: p}
	s.within(levels, 0, p.Rows)
	if order == nil || order.rows == nil {
		p.noteWaste(fixed, s.work-s.count)
		if len(s.spans) == 1 {
			c.first = int(s.spans[0].Lo)
			return s.count
		}
		order = &crosswise{}
	}
	c.rows = make([]int32, 0, s.count)
	for _, span := range s.spans {
		for row := span.Lo; row < span.Hi; row++ {
			if order.rows != nil {
				c.rows = append(c.rows, int32(order.rows[row]))
			} else {
				c.rows = append(c.rows, int32(row))
			}
		}
	}
	return s.count
}

// crosswise is a slice's rows sorted first by some levels that cuts have one member of, and then as usual.
type crosswise struct {
	wasted   int // the rows that cuts have passed over for want of it
	rows     []uint32
	ordinals [][]uint32 // by level, in that order
}

// noteWaste sorts the rows crosswise once that would have cost less than doing without.
func (p *Part) noteWaste(fixed uint64, rows int) {
	const passes = 4 // that sorting costs
	if fixed == 0 || rows <= 0 {
		return
	} else if p.crosswise == nil {
		p.crosswise = map[uint64]*crosswise{}
	}
	order := p.crosswise[fixed]
	if order == nil {
		order = &crosswise{}
		p.crosswise[fixed] = order
	}
	order.wasted += rows
	if order.wasted < passes*p.Rows {
		return
	}
	var keys [][]uint32
	var greatest []uint32
	for i, members := range p.covers {
		if fixed>>i&1 != 0 {
			keys = append(keys, p.Members[i])
			greatest = append(greatest, members[len(members)-1].Hi)
		}
	}
	sorted, err := rollup.Order(p.watcher.Context(), keys, greatest)
	p.watcher.AbortOn(err)
	for _, ordinals := range p.Members {
		order.ordinals = append(order.ordinals, sparse.Gather(ordinals, sorted))
		p.watcher.CheckAfter(p.Rows)
	}
	order.rows = sorted
}

func fixedFirst(levels []searched, fixed uint64) []searched {
	var first, rest []searched
	for i, level := range levels {
		if fixed>>i&1 != 0 {
			first = append(first, level)
		} else {
			rest = append(rest, level)
		}
	}
	return append(first, rest...)
}

// searched is a level by which rows are sorted, and the members that are wanted of it.
type searched struct {
	ordinals []uint32
	members  olap.Set
	whole    bool       // every row has one of them
	wanted   bitset.Set // the members, counted from the first, once many rows are tested against many ranges
}

func (l *searched) has(row int) bool {
	offset := l.ordinals[row] - l.members[0].Lo
	switch {
	case len(l.members) == 1:
		return offset < uint32(l.members[0].Len())
	case l.wanted != nil:
		return offset < uint32(64*len(l.wanted)) && l.wanted.Has(offset)
	}
	return l.members.Has(l.ordinals[row])
}

// search finds rows as runs. Where a level's members have many rows each, it bisects, and otherwise it tests each row.
type search struct {
	part  *Part
	spans []olap.Range
	count int
	work  int
}

func (s *search) add(lo, hi int) {
	s.count += hi - lo
	if last := len(s.spans) - 1; last >= 0 && s.spans[last].Hi == uint32(lo) {
		s.spans[last].Hi = uint32(hi)
	} else if lo < hi {
		s.spans = append(s.spans, olap.Range{Lo: uint32(lo), Hi: uint32(hi)})
	}
}

// within searches some rows, which ascend by the first level.
func (s *search) within(levels []searched, lo, hi int) {
	const bisection = 16 // its cost, in rows that are tested
	if len(levels) == 0 {
		s.add(lo, hi)
		return
	}
	level := &levels[0]
	from := func(lo int, ordinal uint32) int {
		s.work += bisection
		return lo + sort.Search(hi-lo, func(i int) bool { return level.ordinals[lo+i] >= ordinal })
	}
	lo = from(lo, level.members[0].Lo)
	hi = from(lo, level.members[len(level.members)-1].Hi)
	bisections := len(level.members)
	if len(levels) > 1 {
		bisections = level.members.Len()
	}
	if bisections > 1 && bisections*4*bisection > hi-lo {
		s.test(levels, lo, hi)
		return
	}
	for _, r := range level.members {
		s.part.watcher.Check()
		lo = from(lo, r.Lo)
		for lo < hi && level.ordinals[lo] < r.Hi {
			next := r.Hi
			if len(levels) > 1 {
				next = level.ordinals[lo] + 1
			}
			end := from(lo, next)
			s.within(levels[1:], lo, end)
			lo = end
		}
	}
}

func (s *search) test(levels []searched, lo, hi int) {
	var tested []*searched
	for i := range levels {
		l := &levels[i]
		if l.whole {
			continue
		}
		tested = append(tested, l)
		first := l.members[0].Lo
		if span := int(l.members[len(l.members)-1].Hi - first); l.wanted == nil && len(l.members) > 1 && hi-lo > span/64 {
			l.wanted = bitset.New(span)
			for _, r := range l.members {
				l.wanted.AddRange(int(r.Lo-first), int(r.Hi-first))
			}
		}
	}
	s.work += hi - lo
rows:
	for row := lo; row < hi; row++ {
		for _, l := range tested {
			if !l.has(row) {
				continue rows
			}
		}
		s.add(row, row+1)
	}
	s.part.watcher.CheckAfter(hi - lo)
}
