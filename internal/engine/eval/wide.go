package eval

import (
	"encoding/binary"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// A function that gives a set runs once for each tuple of the iteration around it. In
// Generate(products, TopCount(months, 1, Sales)) that would make 23,000 blocks of 27 cells, which cost far more than their cells do.
// So once a loop has run a few times inside one iteration, its value is computed for one wide block, of all the
// products by the months. Each later run reads its 27 cells from that column.
//
// Nothing is known to be needed in a wide block. If any of it would go cell by cell, or fails, the runs go on one by one.

// enclosing is an iteration with many tuples, and the wide blocks of the loops inside it.
type enclosing struct {
	tuples int
	list   func() []outerAxis
	axes   []outerAxis // what list gives, once it is needed
	blocks map[wideKey]*wideBlock
	made   int
	bytes  int64
}

// outerAxis is the members that an iteration takes in one hierarchy.
type outerAxis struct {
	tier    *space.Tier
	members olap.Set
}

type wideKey struct {
	loop      *Loop
	context   string // with no ordinals where the block has an axis
	inFormula bool
}

type wideBlock struct {
	runs    int // of the loop, until the column is made
	tried   bool
	members olap.Set       // of the loop's own hierarchy
	reader  *sparse.Reader // nil if there is no column, or it is pending
	pending bool
	reads   uint64
}

// enclose returns the iteration to note for so many tuples: a new one, or the present one if they are few.
func (e *Eval) enclose(tuples int, list func() []outerAxis) *enclosing {
	const fewest = 64
	if tuples < 2 || tuples < fewest && !e.Eager {
		return e.enclosing
	}
	return &enclosing{tuples: tuples, list: list}
}

// axesOfSet returns an axis for each factor of a set that has stored members of one tier.
func axesOfSet(e *Eval, s space.Set) (axes []outerAxis) {
	for _, factor := range s.Factors() {
		if strands := e.strandsOf(factor, 1); factor.Arity() == 1 && len(strands) == 1 && strands[0].first[0].Kind == space.StoredTier {
			t := strands[0].first[0].Tier
			axes = append(axes, outerAxis{t, strands[0].members(e, 0, t)})
		}
	}
	return axes
}

// scanWide is scan from a wide block. It reports false, having visited nothing, if there is none for the set.
func (l *Loop) scanWide(e *Eval, s space.Set, wanted wanted, visit func(i int, v scalar.Value)) bool {
	const longest = 1 << 10 // a longer set makes a good block by itself
	t, run, isRun := s.AsRun()
	if e.enclosing == nil || !isRun || t.Kind != space.StoredTier || s.Len() == 0 || s.Len() > longest ||
		e.activation != nil || l.watched(e) || !l.mayOperate(e) {
		return false
	}
	mark := e.Mark()
	before := e.cur[t.Hierarchy.Index]
	e.Move(space.Member{Tier: t, Ordinal: run.Lo})
	wide := e.enclosing.blockFor(e, l, before, t, run)
	var first uint64
	found := wide != nil && (wide.reader != nil || wide.pending) && wide.members.Covers(olap.Set{run})
	if found {
		e.reads |= wide.reads &^ e.own
	}
	if found && !wide.pending {
		first = numberOf(wide.reader, e.cur) - wide.reader.Part(axisID(t.Hierarchy), run.Lo)
	}
	e.Restore(mark)
	if found && wide.pending {
		e.misses++
	} else if found {
		e.Step(s.Len())
		for i := range s.Len() {
			if v := wide.reader.Value(first + wide.reader.Part(axisID(t.Hierarchy), run.Lo+uint32(i))); wanted.holds(v) {
				visit(i, v)
			}
		}
	}
	return found
}

// blockFor returns the wide block of a loop whose first member is current, or nil. The member before that is given.
func (en *enclosing) blockFor(e *Eval, l *Loop, before space.Member, t *space.Tier, run olap.Range) *wideBlock {
	const mostKeys, mostBlocks, fewestRuns, tuplesPerRun = 256, 16, 4, 64
	if en.axes == nil {
		en.axes = append([]outerAxis{}, en.list()...)
	}
	var buffer [4]outerAxis
	varying := buffer[:0]
	for _, axis := range en.axes {
		if m := e.cur[axis.tier.Hierarchy.Index]; m.Hierarchy != t.Hierarchy && m.Tier == axis.tier && axis.members.Has(m.Ordinal) {
			varying = append(varying, axis)
		}
	}
	context := e.wideContext(t, varying)
	wide := en.blocks[wideKey{l, string(context), e.inFormula}]
	if wide == nil {
		if len(en.blocks) == mostKeys {
			return nil
		} else if en.blocks == nil {
			en.blocks = map[wideKey]*wideBlock{}
		}
		wide = &wideBlock{}
		en.blocks[wideKey{l, string(context), e.inFormula}] = wide
	}
	wide.runs++
	if !wide.tried && en.made < mostBlocks && (wide.runs >= max(fewestRuns, en.tuples/tuplesPerRun) || e.Eager) {
		wide.tried = true
		wide.members = en.reach(before, t, run)
		en.compute(e, l, wide, append(varying, outerAxis{t, wide.members}), run.Len())
	}
	return wide
}

// wideContext writes down all of the context, but the ordinals in one tier and on some axes. It is valid until the next key is made.
func (e *Eval) wideContext(t *space.Tier, axes []outerAxis) []byte {
	key := e.memoKey(readsScript | readsEpoch)
	for _, m := range e.cur {
		varies := m.Tier == t
		for _, axis := range axes {
			varies = varies || m.Tier == axis.tier
		}
		if varies {
			m.Ordinal = ^uint32(0)
		}
		key = binary.LittleEndian.AppendUint64(key, m.Key())
	}
	e.key = key
	return key
}

// reach guesses which members of a tier a loop takes in the whole iteration. Where this run is the children,
// or the siblings, of the iteration's member, those are the children or the siblings of them all.
func (en *enclosing) reach(current space.Member, t *space.Tier, run olap.Range) olap.Set {
	schema := t.Hierarchy.Cube.Schema
	for _, axis := range en.axes {
		if axis.tier != current.Tier {
			continue
		}
		for above := current; above.Kind == space.StoredTier; above = above.Up() {
			if under := above.Under(t); above.Depth <= t.Depth && under.Lo <= run.Lo && run.Hi <= under.Hi {
				return schema.Descendants(above.StoredID, schema.Ancestors(current.StoredID, axis.members, above.StoredID), t.StoredID)
			}
		}
		return olap.Set{{Hi: t.Count}}
	}
	return olap.Set{run}
}

// compute gives a wide block its column, unless it would have too many cells for the runs of a loop that is so long.
func (en *enclosing) compute(e *Eval, l *Loop, wide *wideBlock, axes []outerAxis, length int) {
	const spare = 4
	defer e.Restore(e.Mark())
	b := e.newBlock(nil, nil)
	for _, axis := range axes {
		if len(axis.members) == 0 {
			return
		}
		b.place(axis.tier.Hierarchy, axis.members[0].Lo)
		if axis.members.Len() > 1 {
			b.Subspace = b.With(sparse.Axis{ID: axisID(axis.tier.Hierarchy), Members: axis.members})
		}
	}
	if b.Len() <= length || b.Len()/length > spare*en.tuples || en.bytes > e.MaxMemory/8 {
		return
	}
	en.made++
	reads := e.reads
	misses := e.misses
	volatile := e.volatile
	var reader *sparse.Reader
	var c *sparse.Column
	c, wide.reads = watch(e, func(*Eval) *sparse.Column {
		c, _ := b.attempt(func() *sparse.Column {
			c, _ := b.operate(l.node)
			if c != nil {
				reader = b.Reader(c)
			}
			return c
		})
		return c
	})
	e.reads = reads
	wide.pending = e.misses != misses
	if c != nil && !wide.pending && e.volatile == volatile {
		wide.reader = reader
		en.bytes += int64(c.Bytes())
	}
}
