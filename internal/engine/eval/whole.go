package eval

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// enterBlock makes the first tuples of some strands current, and returns the block around all of theirs.
// Needed says that each of those cells is needed, and not only the ones that have a value.
func (e *Eval) enterBlock(strands []*strand, move func(...space.Member), needed bool) *Block {
	var first space.Tuple
	for _, s := range strands {
		first = append(first, s.first...)
	}
	move(first...)
	b := e.newBlock(nil, nil)
	var lists []*strand // whose tuples are only some of the block's
	for _, s := range strands {
		axes := 0
		for k, m := range s.first {
			if m.Kind != space.StoredTier || s.len() == 1 {
				continue
			} else if members := s.members(e, k, m.Tier); members.Len() > 1 {
				b.Subspace = b.With(sparse.Axis{ID: axisID(m.Hierarchy), Members: members})
				b.place(m.Hierarchy, members[0].Lo)
				axes++
			}
		}
		if axes > 1 {
			lists = append(lists, s)
		}
	}
	if needed {
		b.demand = everyCell()
	}
	for i := 0; needed && i < len(lists); i++ {
		s := lists[i]
		b.demand = b.where(sync.OnceValue(func() *sparse.Column { return b.listed(s) }), true)
	}
	return b
}

// listed returns the column that is true at a strand's tuples.
func (b *Block) listed(s *strand) *sparse.Column {
	byAxis := map[int][]uint32{}
	for k, m := range s.first {
		if b.axisOf(m.Hierarchy) == nil {
			continue
		}
		ordinals := make([]uint32, s.len())
		for i := range ordinals {
			ordinals[i] = s.set.Member(s.position(i), k).Ordinal
		}
		byAxis[axisID(m.Hierarchy)] = ordinals
		b.Step(len(ordinals))
	}
	return b.Marked(s.len(), byAxis)
}

// wholeColumn is the cells of a block of a query's axes.
type wholeColumn struct {
	axes   []sparse.Axis
	column *sparse.Column
}

// whole computes an expression, or with nil the current cell, where no operator is in progress
// for the block. It returns nil if that has to go cell by cell.
func (b *Block) whole(n *Node) *sparse.Column {
	if n != nil && n.Constant {
		return b.Value(n)
	}
	c, failure := b.operate(n)
	if failure != nil {
		b.e.note(n, failure)
	}
	return c
}

// covering is [Block.whole] for the cells of a query's axes. Its column may be that of a larger block, with rows outside this one.
func (b *Block) covering() *sparse.Column {
	e := b.e
	if known := e.wholes[b.wholeKey()]; known.column != nil &&
		slices.EqualFunc(known.axes, b.Axes, func(have, want sparse.Axis) bool { return have.Members.Covers(want.Members) }) {
		e.reads |= readsContext | readsScript | readsEpoch
		return known.column
	}
	return b.whole(nil)
}

// keepWhole lets the cells of a block that NON EMPTY has computed serve what is left of it.
func (b *Block) keepWhole(c *sparse.Column) {
	e := b.e
	if e.wholes == nil {
		e.wholes = map[string]wholeColumn{}
	}
	if key := b.wholeKey(); key != "" && e.wholes[key].column != c && e.remembered+int64(c.Bytes()) < e.MaxMemory/4 {
		e.wholes[key] = wholeColumn{b.Axes, c}
		e.remembered += int64(c.Bytes())
	}
}

// wholeKey returns what blocks of a query's axes share if they differ only in their members, or "" for any other block.
func (b *Block) wholeKey() string {
	e := b.e
	if e.wholes == nil || e.inFormula || e.operators > 0 {
		return ""
	}
	key := binary.AppendUvarint(binary.AppendUvarint([]byte{0}, e.space.id), uint64(e.epoch))
	for _, m := range e.cur {
		if b.axisOf(m.Hierarchy) != nil {
			m.Ordinal = ^uint32(0)
		}
		key = binary.LittleEndian.AppendUint64(key, m.Key())
	}
	return string(key)
}

// numberOf returns the number by which a reader finds the cell at some members.
func numberOf(reader *sparse.Reader, members []space.Member) (number uint64) {
	for _, m := range members {
		if m.Kind == space.StoredTier {
			number += reader.Part(axisID(m.Hierarchy), m.Ordinal)
		}
	}
	return number
}

// numbered returns, for each tuple of some strands, what it adds to the number by which a reader finds a cell.
func (b *Block) numbered(strands []*strand, reader *sparse.Reader) [][]uint64 {
	parts := make([][]uint64, len(strands))
	var tuple space.Tuple
	for j, s := range strands {
		parts[j] = make([]uint64, s.len())
		for i := range parts[j] {
			b.e.Check()
			tuple = s.set.AppendTuple(tuple[:0], s.position(i))
			parts[j][i] = numberOf(reader, tuple)
		}
	}
	return parts
}

// addCells adds to some hits the tuples of some of a block's strands that have a value in any cell.
func (b *Block) addCells(found *hits, strands []*strand, c *sparse.Column) {
	if !c.Default.IsEmpty() {
		found.addBlock(strands)
		return
	}
	p := &probe{}
	var axes []int
	for _, axis := range c.Axes() {
		h := b.hierarchy(axis)
		if slices.ContainsFunc(strands, func(s *strand) bool { return s.set.Has(h) }) {
			axes = append(axes, axis)
			p.tiers = append(p.tiers, b.e.cur[h.Index].Tier)
			p.pinned = append(p.pinned, space.Member{})
		}
	}
	cells := b.Project(b.Present(c), axes)
	var members [][]uint32
	for _, axis := range axes {
		members = append(members, cells.Ordinals(axis))
	}
	found.addRows(strands, p, nil, cells.Len(), members)
}

// setBlocks is a value's columns for the blocks of a set.
type setBlocks struct {
	factors [][]*strand
	strands [][]*strand // for each block, in the order of [eachBlock]
	blocks  []*Block
	columns []*sparse.Column
	tiers   []space.Tuple // for each block, what was current in it
}

// blocks computes the loop's value for a set by operators. It returns nil if that cannot be done, or the round has misses.
func (l *Loop) blocks(e *Eval, s space.Set, wanted wanted, needed bool) *setBlocks {
	factors, count := e.strandsOfFactors(s)
	if count == 0 || count*e.fewestCells() > s.Len() {
		return nil
	}
	at := l.cursor.watched(e)
	if at != nil {
		if s.IsCross() || s.Distinct(e).Len() < s.Len() {
			return nil
		}
		defer func(was place) { *at = was }(*at)
		*at = place{set: s, index: space.IndexOf(e, s)}
	}
	all := &setBlocks{factors: factors}
	misses := e.misses
	failed := false
	eachBlock(factors, nil, func(strands []*strand) {
		if failed {
			return
		}
		defer e.Restore(e.Mark())
		b := e.enterBlock(strands, e.Move, needed)
		if at != nil {
			at.block = b
			at.first = slices.Clone(e.cur)
		}
		c := b.whole(l.node)
		if c != nil && wanted == whereTrue {
			c, _ = b.attempt(func() *sparse.Column { return b.Where(sparse.Constant(scalar.Bool(true)), b.Truths(c), true) })
		}
		failed = c == nil
		b.Meter = outMeter{meter{e}}
		all.strands = append(all.strands, slices.Clone(strands))
		all.blocks = append(all.blocks, b)
		all.columns = append(all.columns, c)
		all.tiers = append(all.tiers, slices.Clone(e.cur))
	})
	if failed || e.misses != misses {
		return nil
	}
	return all
}

// fewestCells returns the size of the smallest set that is worth a block.
func (e *Eval) fewestCells() int {
	if e.Eager {
		return 1
	}
	return 24
}

// scan calls visit, in order, with each position of the set where the value is not empty.
func (all *setBlocks) scan(e *Eval, s space.Set, visit func(i int, v scalar.Value)) {
	if all.stream(e, visit) {
		return
	}
	readers := make([]*sparse.Reader, len(all.blocks))
	rows := 0
	for i, b := range all.blocks {
		readers[i] = b.Reader(all.columns[i])
		rows += all.columns[i].Rows()
	}
	strandOf := all.strandsByPosition()
	var tuple space.Tuple
	at := func(position int) {
		e.Step(1)
		block := 0
		for j, strands := range all.factors {
			block *= len(strands)
			if strandOf[j] != nil {
				block += int(strandOf[j][position/strands[0].stride%len(strandOf[j])])
			}
		}
		tuple = s.AppendTuple(tuple[:0], position)
		if v := readers[block].Value(numberOf(readers[block], tuple)); v.IsPresent() {
			visit(position, v)
		}
	}
	if !s.IsCross() || s.Len() <= min(4*rows, e.MaxTuples) {
		for position := range s.Len() {
			at(position)
		}
		return
	}
	found := newHits(e, s)
	for i, b := range all.blocks {
		mark := e.Mark()
		for _, m := range all.tiers[i] {
			e.replace(m)
		}
		b.addCells(found, all.strands[i], all.columns[i])
		e.Restore(mark)
	}
	for _, position := range found.positions() {
		at(position)
	}
}

// strandsByPosition returns, for each factor that has several strands, the one that each position is in.
func (all *setBlocks) strandsByPosition() [][]int32 {
	strandOf := make([][]int32, len(all.factors))
	for j, strands := range all.factors {
		if len(strands) == 1 {
			continue
		}
		strandOf[j] = make([]int32, strands[0].set.Len())
		for i, s := range strands {
			for _, position := range s.positions {
				strandOf[j][position] = int32(i)
			}
		}
	}
	return strandOf
}

// stream is scan where the rows of one column are in the order of the set. It reports whether they are.
func (all *setBlocks) stream(e *Eval, visit func(i int, v scalar.Value)) bool {
	b := all.blocks[0]
	c := all.columns[0]
	if len(all.blocks) > 1 || !c.Default.IsEmpty() || len(c.Axes()) < len(b.Axes) || c.IsView() {
		return false
	}
	var strides []int
	for _, s := range all.strands[0] {
		if s.len() == 1 {
			continue
		} else if s.positions != nil || b.Index(axisID(s.first[0].Hierarchy)) != len(strides) {
			return false
		}
		strides = append(strides, s.stride)
	}
	cells, values := b.Explicit(c, nil)
	ordinals := make([][]uint32, len(b.Axes))
	first := 0
	for k, axis := range b.Axes {
		ordinals[k] = cells.Ordinals(axis.ID)
		first += int(axis.Members[0].Lo) * strides[k]
	}
	e.Step(cells.Len())
	for row := range cells.Len() {
		e.Check()
		v := values.At(row)
		if v.IsEmpty() {
			continue
		}
		position := -first
		for k, stride := range strides {
			position += int(ordinals[k][row]) * stride
		}
		visit(position, v)
	}
	return true
}
