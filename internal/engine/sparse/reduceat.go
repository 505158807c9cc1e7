package sparse

import (
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
)

// A reduction over periods can have far more cells than anyone needs. Filter(NonEmpty(customers), IsEmpty(Sum(earlier
// months))) asks for a customer's total only in the months of a purchase, but each customer has one in every month after the first.
//
// So the positions are taken in turn, with one total for each cell of the other axes. A position adds its rows to the
// totals, and its wanted cells read them. A position that extends the one before keeps the totals, and any other starts anew.
// Say that Ann buys 5 in January and 2 in March, and Bob 3 in February. The set is the earlier months:
//
//	position    adds          totals of Ann and Bob    wanted    result
//	January     nothing       empty  empty             Ann       empty
//	February    January's     5      empty             Bob       empty
//	March       February's    5      3                 Ann       5
//
// The cells of the other axes are cut into tiles, whose totals fit a core's cache. Each core takes tiles in turn.

// ReduceAt is [Subspace.Reduce] for some cells, which lie in the subspace and are no view. The result is empty in the others.
// It returns nil if the relation is not over one axis, or if reducing all cells would cost less.
func (s Subspace) ReduceAt(r *Relation, fold Fold, wanted *Cells) *Column {
	if r.IsPending() || wanted.rows == 0 || fold >= First || len(r.Over) != 1 || !slices.Contains(wanted.axes, r.Over[0]) {
		return nil
	}
	others := s.Along(wanted.axes).Without(r.Over)
	if len(others.Axes) == 0 || slices.ContainsFunc(r.Sources, func(source *Source) bool { return !source.fits(others) }) {
		return nil
	}
	p := &passes{others: others.numbering(), fold: fold, turns: turnsOf(r, s.Along(r.Over).Axes[0])}
	if p.turns == nil || !p.pays(r, wanted) {
		return nil
	}
	p.wanted = s.byMember(s.flatten(wanted), r.Over)
	for _, source := range r.Sources {
		p.addSource(source, others)
	}
	s.AdmitRows(wanted.rows, 17)
	p.results = s.newTotals(fold, wanted.rows)
	s.eachTile(p.others.size, func() func(lo, hi int) {
		t := &tile{passes: p, totals: s.newTotals(fold, min(tileCells, p.others.size)), numbers: make([]uint64, chunkRows)}
		return func(lo, hi int) { t.reduce(s, uint64(lo), uint64(hi)) }
	})
	return New(wanted, p.results.results())
}

// fits reports whether a source's rows are told apart by some axes, and by at most one more that its links move in.
func (s *Source) fits(others Subspace) bool {
	c := s.Column
	if c.IsConstant() {
		return c.Default.IsEmpty()
	}
	isMoved := func(axis Axis) bool { return slices.Contains(s.Moved, axis.ID) }
	return len(s.Moved) <= 1 && !slices.ContainsFunc(others.Axes, isMoved) && slices.Equal(c.Axes(), unionOf(others.IDs(), s.Moved))
}

// passes is a reduction at some cells. The workers share it, and each writes the results of its own tiles.
type passes struct {
	others  numbering
	fold    Fold
	turns   []turn
	wanted  byMember
	results *totals // by the rows of the wanted cells
}

// turn is a position.
type turn struct {
	position int32
	ordinal  uint32
	extends  bool // the one before it
	addends  []addend
}

// addend is the rows of a source that have one member of the moved axis.
type addend struct {
	source   *sourceRows
	ordinal  uint32
	negative bool
}

type sourceRows struct {
	byMember
	values Vector // in the order of the cells
}

// turnsOf lists the positions so that each follows the one that it extends. It returns nil if two extend the same one.
func turnsOf(r *Relation, over Axis) []turn {
	ordinals := slices.Collect(over.Members.All())
	next := map[int32]int32{}
	extends := make([]bool, len(ordinals))
	for _, e := range r.Extends {
		next[e.Start] = e.Position
		extends[e.Position] = true
	}
	if len(next) < len(r.Extends) {
		return nil
	}
	turns := make([]turn, 0, len(ordinals))
	for first := range int32(len(ordinals)) {
		for position, more := first, !extends[first]; more; position, more = next[position] {
			turns = append(turns, turn{position: position, ordinal: ordinals[position], extends: position != first})
		}
	}
	return turns
}

// pays reports whether clearing the tiles, and finding their rows, costs no more than a few passes over the rows.
func (p *passes) pays(r *Relation, wanted *Cells) bool {
	const few, clearedPerStep, stepsPerSearch, stepsPerRow = 1 << 14, 8, 64, 4
	rows := wanted.rows
	searches := len(p.turns)
	for _, source := range r.Sources {
		rows += source.Column.Rows()
		searches += len(source.Links)
		for _, members := range source.Ranges {
			searches += members.Len() - 1
		}
	}
	clearing := times(len(p.turns)-len(r.Extends), p.others.size) / clearedPerStep
	searching := times(times(searches, stepsPerSearch), 1+p.others.size/tileCells)
	return max(clearing, searching) <= few+stepsPerRow*rows
}

func (p *passes) addSource(source *Source, others Subspace) {
	s := source.Subspace
	cells, values := s.Explicit(source.Column, others.IDs())
	if cells.rows == 0 {
		return
	}
	rows := &sourceRows{s.byMember(cells, source.Moved), values}
	if rows.order != nil {
		rows.values = values.Pick(rows.order)
	}
	turnOf := make([]*turn, len(p.turns))
	for i, t := range p.turns {
		turnOf[t.position] = &p.turns[i]
	}
	for i, link := range source.Links {
		t := turnOf[link.From]
		if len(source.Moved) == 0 {
			t.addends = append(t.addends, addend{source: rows, negative: link.Negative})
			continue
		}
		members := source.box(i)[0]
		for ordinal := members.Lo; ordinal < members.Hi; ordinal++ {
			t.addends = append(t.addends, addend{rows, ordinal, link.Negative})
		}
	}
}

// byMember is some cells, sorted by one of their axes before the others.
type byMember struct {
	cells    *Cells
	ordinals []uint32 // on that axis; nil if there is none
	order    []int32  // the row that each had before; nil if that is the same
}

// byMember takes no axis or one.
func (s Subspace) byMember(c *Cells, axis []int) byMember {
	if len(axis) == 0 {
		return byMember{cells: c}
	}
	ordinals := c.Ordinals(axis[0])
	if c.axes[0] == axis[0] {
		return byMember{cells: c, ordinals: ordinals}
	}
	s.AdmitRows(c.rows, 17+4*len(c.axes))
	order, err := rollup.Order(s.Context(), [][]uint32{ordinals}, []uint32{slices.Max(ordinals)})
	s.AbortOn(err)
	b := byMember{order: make([]int32, c.rows)}
	for i, row := range order {
		b.order[i] = int32(row)
	}
	b.cells = s.pick(c, b.order)
	b.ordinals = b.cells.Ordinals(axis[0])
	return b
}

// tile is a worker's totals for the cells of the other axes whose numbers are from lo up to hi.
type tile struct {
	*passes
	totals  *totals
	lo, hi  uint64
	numbers []uint64 // scratch
}

func (t *tile) reduce(s Subspace, lo, hi uint64) {
	t.lo = lo
	t.hi = hi
	for _, turn := range t.turns {
		if s.isCancelled() {
			return
		} else if !turn.extends {
			t.totals.clear()
		}
		for _, a := range turn.addends {
			t.each(&a.source.byMember, a.ordinal, func(first int, slots []uint64) {
				t.totals.add(steps{first: first, numbers: slots, negative: a.negative}, &a.source.values)
			})
		}
		t.each(&t.wanted, turn.ordinal, func(first int, slots []uint64) {
			to := steps{first: first, numbers: slots}
			if t.wanted.order != nil {
				to.rows = t.wanted.order[first:]
			}
			t.totals.copyTo(t.results, to)
		})
	}
}

// each visits, a chunk at a time, the slots of the rows that have a member and lie in the tile.
func (t *tile) each(b *byMember, ordinal uint32, visit func(first int, slots []uint64)) {
	end := t.search(b, ordinal, t.hi)
	for first := t.search(b, ordinal, t.lo); first < end; first += chunkRows {
		slots := t.numbers[:min(chunkRows, end-first)]
		fill(slots, -t.lo)
		t.others.add(slots, b.cells, first)
		visit(first, slots)
	}
}

// search returns the first row that does not come before a member and a number.
func (t *tile) search(b *byMember, ordinal uint32, number uint64) int {
	return sort.Search(b.cells.rows, func(row int) bool {
		if b.ordinals != nil && b.ordinals[row] != ordinal {
			return b.ordinals[row] > ordinal
		}
		own := t.numbers[:1]
		own[0] = 0
		t.others.add(own, b.cells, row)
		return own[0] >= number
	})
}
