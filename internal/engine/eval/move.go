package eval

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// A move takes each cell of a block to others: to one, as a tuple does, or to several, as a set does.
// The cell evaluator makes the move from each position, and what it has changed in the context is noted.
// Cells that come to the same tiers form a destination, which is a block in turn. From the
// months February and March, Ytd has one destination, January to March. Ascendants has four.

// moves is where the cells of a block go.
type moves struct {
	*positions
	relation     sparse.Relation
	destinations []*destination
	byKey        map[string]*destination
	last         *destination
	links        int

	changed []space.Member // scratch
	key     []byte
}

// destination is cells with the same tiers that a move comes to.
type destination struct {
	sparse.Source
	members []space.Member     // the first that it came to, in each hierarchy that it changes
	moved   []*space.Hierarchy // for each of the source's moved axes
	tiers   []*space.Tier      // likewise
	digest  digest
}

func newMoves(p *positions) *moves {
	return &moves{positions: p, relation: sparse.Relation{Over: p.along.IDs()}}
}

// arrive returns the destination of the context, which has moved since a mark.
func (m *moves) arrive(mark Mark) *destination {
	e := m.e
	m.changed = m.changed[:0]
	for _, old := range e.trail[mark.trail:] {
		if now := e.cur[old.Hierarchy.Index]; !slices.Contains(m.changed, now) {
			m.changed = append(m.changed, now)
		}
	}
	if d := m.last; d != nil && d.digest.lifted == e.lifted && d.digest.beyond == e.beyond &&
		slices.EqualFunc(d.members, m.changed, alike) {
		return d
	}
	m.key = binary.AppendUvarint(binary.AppendUvarint(m.key[:0], e.lifted), e.beyond)
	for _, member := range m.changed {
		m.key = binary.LittleEndian.AppendUint64(m.key, kindKey(member))
	}
	m.last = m.byKey[string(m.key)]
	if m.last == nil {
		m.last = m.newDestination()
	}
	return m.last
}

// alike reports whether two members can lie on one axis, or are the same.
func alike(a, b space.Member) bool {
	return a.Tier == b.Tier && (a.Kind == space.StoredTier || a.Ordinal == b.Ordinal)
}

// kindKey is the same for members that are alike.
func kindKey(m space.Member) uint64 {
	if m.Kind == space.StoredTier {
		m.Ordinal = 0
	}
	return m.Key()
}

func (m *moves) newDestination() *destination {
	d := &destination{members: slices.Clone(m.changed), digest: m.e.digest}
	for _, member := range d.members {
		if member.Kind == space.StoredTier {
			d.moved = append(d.moved, member.Hierarchy)
		}
	}
	for _, h := range m.hierarchies { // a cell stays at its own member of an axis that decides
		if !d.changes(h) {
			d.moved = append(d.moved, h)
		}
	}
	for _, h := range d.moved {
		d.tiers = append(d.tiers, m.e.cur[h.Index].Tier)
	}
	if m.byKey == nil {
		m.byKey = map[string]*destination{}
	}
	m.byKey[string(m.key)] = d
	m.destinations = append(m.destinations, d)
	m.relation.Sources = append(m.relation.Sources, &d.Source)
	return d
}

func (d *destination) changes(h *space.Hierarchy) bool {
	return slices.ContainsFunc(d.members, func(m space.Member) bool { return m.Hierarchy == h })
}

// disturbs reports whether the move changes any dimension that a computation has read.
func (d *destination) disturbs(e *Eval, read uint64) bool {
	return slices.ContainsFunc(d.members, func(m space.Member) bool {
		return slices.ContainsFunc(m.Hierarchy.Dimension.Hierarchies, func(h *space.Hierarchy) bool { return read&e.bit(h.Index) != 0 })
	})
}

// link leads a position to the current cell, which it has moved to since a mark. Each of
// some members of that cell stands for a run of so many.
func (m *moves) link(link sparse.Link, mark Mark, runs []run) {
	d := m.arrive(mark)
	m.count()
	d.Links = append(d.Links, link)
	for _, h := range d.moved {
		r := olap.Range{Lo: m.e.cur[h.Index].Ordinal}
		r.Hi = r.Lo + 1
		for _, long := range runs {
			if long.hierarchy == h {
				r.Hi = r.Lo + long.length
			}
		}
		d.Ranges = append(d.Ranges, r)
	}
}

// run says that a tuple's member stands for some that follow it too.
type run struct {
	hierarchy *space.Hierarchy
	length    uint32
}

// linkSet leads a position to each tuple of a set. Move makes a tuple current.
func (m *moves) linkSet(link sparse.Link, s space.Set, move func(...space.Member)) {
	const mostPairs = 1 << 16
	if s.Len() == 0 {
		return
	}
	lists := 0
	tuples := 1
	for _, factor := range s.Factors() {
		if _, _, ok := factor.AsRun(); !ok {
			lists++
			tuples *= factor.Len()
		}
	}
	if lists > 1 && tuples > mostPairs {
		giveUp("its set crosses long lists")
	}
	var members [8]space.Member
	var runs [8]run
	m.linkFactors(link, s.Factors(), members[:0], runs[:0], move)
}

func (m *moves) linkFactors(link sparse.Link, factors []space.Set, tuple space.Tuple, runs []run, move func(...space.Member)) {
	if len(factors) == 0 {
		mark := m.e.Mark()
		move(tuple...)
		m.link(link, mark, runs)
		m.e.Restore(mark)
		return
	}
	factor := &factors[0]
	var previous space.Member
	for i := 0; i < factor.Len(); {
		m.e.Step(1)
		longer := factor.AppendTuple(tuple, i)
		last := longer[len(longer)-1]
		length := factor.RunFrom(i)
		if len(factors) == 1 && factor.Arity() == 1 && last.Tier == previous.Tier && last.Kind == space.StoredTier {
			m.linkAgain(last, length)
		} else {
			m.linkFactors(link, factors[1:], longer, append(runs, run{last.Hierarchy, uint32(length)}), move)
		}
		previous = last
		i += length
	}
}

// linkAgain repeats the latest link with another run of the same tier. What else a move changes goes by the tier alone.
func (m *moves) linkAgain(first space.Member, length int) {
	d := m.last
	m.count()
	d.Links = append(d.Links, d.Links[len(d.Links)-1])
	d.Ranges = append(d.Ranges, d.Ranges[len(d.Ranges)-len(d.moved):]...)
	box := d.Ranges[len(d.Ranges)-len(d.moved):]
	box[slices.Index(d.moved, first.Hierarchy)] = olap.Range{Lo: first.Ordinal, Hi: first.Ordinal + uint32(length)}
}

func (m *moves) count() {
	m.links++
	if m.links%1024 == 0 {
		m.AdmitRows(m.links, 32)
	}
}

// settle gives each destination its subspace. An axis with one member is none.
// From three months by two countries, PrevMember leads to the three months before by the same countries,
// and Parent to one quarter by those.
func (m *moves) settle() {
	for _, d := range m.destinations {
		d.Subspace = m.Subspace
		for _, axis := range m.Axes {
			h := m.hierarchy(axis.ID)
			if m.along.Index(axis.ID) < 0 && d.changes(h) != m.destinations[0].changes(h) {
				giveUp("it moves in other hierarchies from cell to cell")
			} else if d.changes(h) || slices.Contains(d.moved, h) {
				d.Subspace = d.Subspace.Without([]int{axis.ID})
			}
		}
		var kept []int
		for k, h := range d.moved {
			members := m.spanned(d, k)
			if members.Len() > 1 {
				kept = append(kept, k)
				d.Moved = append(d.Moved, axisID(h))
				d.Subspace = d.Subspace.With(sparse.Axis{ID: axisID(h), Members: members})
			} else if !d.changes(h) {
				d.members = append(d.members, space.Member{Tier: d.tiers[k], Ordinal: members[0].Lo})
			}
		}
		ranges := d.Ranges[:0]
		for link := range d.Links {
			for _, k := range kept {
				ranges = append(ranges, d.Ranges[link*len(d.moved)+k])
			}
		}
		d.Ranges = ranges
	}
}

// spanned returns the members that a destination's links have in the k-th hierarchy that they move in.
func (m *moves) spanned(d *destination, k int) olap.Set {
	const few = 64
	if len(d.Links) < few {
		ranges := make([]olap.Range, len(d.Links))
		for link := range ranges {
			ranges[link] = d.Ranges[link*len(d.moved)+k]
		}
		return olap.SetOfRanges(ranges...)
	}
	var spanned olap.Set
	marks := bitset.New(int(d.tiers[k].Count))
	for link := range d.Links {
		r := d.Ranges[link*len(d.moved)+k]
		marks.AddRange(int(r.Lo), int(r.Hi))
		m.e.Check()
	}
	for ordinal := range marks.All() {
		if last := len(spanned) - 1; last >= 0 && spanned[last].Hi == ordinal {
			spanned[last].Hi++
		} else {
			spanned = append(spanned, olap.Range{Lo: ordinal, Hi: ordinal + 1})
		}
	}
	return spanned
}

// within computes something in a destination.
func (m *moves) within(d *destination, compute func(*Block)) {
	e := m.e
	mark := e.Mark()
	for _, member := range d.members {
		e.bit(member.Hierarchy.Index)
		e.replace(member)
	}
	e.own |= d.digest.own
	e.lifted = d.digest.lifted
	e.beyond = d.digest.beyond
	inner := m.enter(d.Subspace, nil)
	switch {
	case len(m.hierarchies) == 0 && len(d.Moved) == 0 && len(d.Subspace.Axes) == len(m.Axes): // each cell leads to its own there
		inner.demand = m.demand
	case m.demand.isEveryCell() && len(d.Moved) <= 1: // some link leads to each cell there
		inner.demand = m.demand
		inner.origin = inner
	default: // the destination is a box around the needed cells
		inner.origin = inner
	}
	compute(inner)
	e.Restore(mark)
}

// fill gives each destination the column of a value.
func (m *moves) fill(value Operator) {
	for _, d := range m.destinations {
		m.within(d, func(inner *Block) { d.Column = value(inner) })
	}
}

// plan notes where some work, at each position, links it to. It returns nil if the round has misses.
func (b *Block) plan(work func(m *moves, position int)) (m *moves) {
	misses := b.e.misses
	b.survey(func(p *positions) {
		m = newMoves(p)
		p.each(func(position int) { work(m, position) })
	})
	if b.e.misses != misses {
		return nil
	}
	m.settle()
	return m
}

// At computes a value in the cell that a step moves each to. The step reports false where it leads nowhere, and there the value is empty.
func (b *Block) At(step func(*Eval) bool, value Operator) *sparse.Column {
	return b.AtEach(step, value)[0]
}

// AtEach is At for several values.
func (b *Block) AtEach(step func(*Eval) bool, values ...Operator) []*sparse.Column {
	m := b.plan(func(m *moves, position int) {
		mark := b.e.Mark()
		if step(b.e) {
			m.link(sparse.Link{From: int32(position)}, mark, nil)
		}
	})
	columns := make([]*sparse.Column, len(values))
	for i, value := range values {
		columns[i] = sparse.Pending()
		if m != nil {
			m.fill(value)
			columns[i] = b.Gather(&m.relation)
		}
	}
	return columns
}

// stay takes a step that moves all the cells of the block in the same way, if at all, and in no axis.
func (b *Block) stay(step func()) {
	e := b.e
	var moved bool
	b.survey(func(p *positions) {
		moved = false
		p.each(func(int) {
			mark := e.Mark()
			step()
			moved = moved || len(e.trail) > mark.trail
		})
		if moved && len(p.hierarchies) > 0 {
			giveUp("the selected periods differ from cell to cell")
		}
	})
	if moved {
		step()
	}
}

// CellsAt returns the operator of [CellAt].
func CellsAt(reference *Node) Operator {
	r := newReference(reference)
	apart := r.byDimension()
	return func(b *Block) *sparse.Column {
		e := b.e
		if !r.measure.IsNull() {
			defer e.Restore(e.Mark())
			e.Place(r.measure)
			return b.Cell()
		}
		if apart == nil || e.space.ticks != nil || len(e.Selected(nil)) > 0 {
			return b.At(r.move, (*Block).Cell)
		}
		return b.atInTurn(apart)
	}
}

func (b *Block) atInTurn(references []*reference) *sparse.Column {
	if len(references) == 0 {
		return b.Cell()
	}
	return b.At(references[0].move, func(inner *Block) *sparse.Column { return inner.atInTurn(references[1:]) })
}
