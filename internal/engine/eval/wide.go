package eval

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// A function that gives a set runs once for each tuple of the iteration around it. In
// Generate(products, TopCount(months, 1, Sales)) that would make 23,000 blocks of 27 cells, which cost far more than their cells do.
// So once a loop has run for 4 products in a row, its value is computed for one wide block, of the next 4 products by the months.
// Their runs read their 27 cells from that column. The next blocks have 8 products, then 16, and so on up to a limit.
//
// A wide block is a guess, and its facts are fetched. It has no more tuples than the loop has already run for, which bounds
// the waste. If any of its cells fails, or would go cell by cell, the runs go on one by one.

// enclosing is an iteration with many tuples, and the loops that run inside it.
type enclosing struct {
	tuples, arity int
	member        func(position, k int) space.Member
	position      int // the one being visited
	loops         map[wideKey]*wideLoop
}

type wideKey struct {
	loop      *Loop
	context   string // with no ordinals where a block has an axis
	inFormula bool
}

// wideLoop is a loop in one context, and its latest wide block.
type wideLoop struct {
	first, last int // the positions of the first run of its present streak, and of the latest
	runs        int // in that streak, at most one for each position
	failed      bool

	end    int // of the positions that the block is for
	axes   []wideAxis
	reader *sparse.Reader // nil if the column is pending
	reads  uint64
}

// wideAxis is some members of a tier. The last of a block's is the loop's own.
type wideAxis struct {
	tier    *space.Tier
	members olap.Set
}

// isWorthEnclosing reports whether an iteration has enough tuples to matter.
func (e *Eval) isWorthEnclosing(tuples int) bool {
	const fewest = 64
	return tuples >= fewest || tuples > 1 && e.Eager
}

// visit makes an iteration, unless it is nil, the innermost.
func (en *enclosing) visit(e *Eval, position int) {
	if en != nil {
		en.position = position
		e.enclosing = en
	}
}

// scanWide is scan from a wide block. It reports false, having visited nothing, if there is none for the set.
func (l *Loop) scanWide(e *Eval, s space.Set, wanted wanted, visit func(i int, v scalar.Value)) bool {
	const longest = 256 // a longer set makes a good block by itself
	t, run, isRun := s.AsRun()
	if e.enclosing == nil || !isRun || t.Kind != space.StoredTier || s.Len() == 0 || s.Len() > longest ||
		e.activation != nil || l.watched(e) || !l.mayOperate(e) {
		return false
	}
	mark := e.Mark()
	e.Move(space.Member{Tier: t, Ordinal: run.Lo})
	wide := e.enclosing.loopAt(e, l, t, run)
	if wide == nil || !wide.covers(e, run) {
		e.Restore(mark)
		return false
	}
	e.reads |= wide.reads &^ e.own
	if wide.reader == nil {
		e.Restore(mark)
		e.misses++
		return true
	}
	axis := axisID(t.Hierarchy)
	others := numberOf(wide.reader, e.cur) - wide.reader.Part(axis, run.Lo)
	e.Restore(mark)
	e.Step(s.Len())
	for i := range s.Len() {
		if v := wide.reader.Value(others + wide.reader.Part(axis, run.Lo+uint32(i))); wanted.holds(v) {
			visit(i, v)
		}
	}
	return true
}

// covers reports whether the latest block has the cells of a run, whose first is current.
func (w *wideLoop) covers(e *Eval, run olap.Range) bool {
	lacks := func(axis wideAxis) bool { return !axis.members.Has(e.cur[axis.tier.Hierarchy.Index].Ordinal) }
	return w.axes != nil && !slices.ContainsFunc(w.axes, lacks) && w.axes[len(w.axes)-1].members.Covers(olap.Set{run})
}

// loopAt notes a run of a loop, whose first member is current, and makes a new block if that is due. It may return nil.
func (en *enclosing) loopAt(e *Eval, l *Loop, t *space.Tier, run olap.Range) *wideLoop {
	const mostLoops, fewestRuns, bytesPerCell = 32, 4, 1 << 12 // the blocks of all loops then take a small part of the memory
	var buffer [4]int
	varying := buffer[:0] // the places in a tuple of the members that are still current
	for k := range en.arity {
		if m := en.member(en.position, k); m.Kind == space.StoredTier && m.Hierarchy != t.Hierarchy && e.cur[m.Hierarchy.Index] == m {
			varying = append(varying, k)
		}
	}
	context := en.context(e, t, varying)
	w := en.loops[wideKey{l, string(context), e.inFormula}]
	if w == nil {
		if len(en.loops) == mostLoops {
			return nil
		} else if en.loops == nil {
			en.loops = map[wideKey]*wideLoop{}
		}
		w = &wideLoop{first: en.position}
		en.loops[wideKey{l, string(context), e.inFormula}] = w
	}
	w.count(en.position)
	if !w.failed && en.position >= w.end && (w.runs >= fewestRuns || e.Eager) {
		tuples := min(max(w.runs, fewestRuns), int(e.MaxMemory/bytesPerCell)/run.Len())
		w.end = min(en.position+tuples, en.tuples)
		w.compute(e, l, en.axes(e, varying, w.end, t, run), (w.end-en.position)*run.Len())
	}
	return w
}

// count adds a run to the streak. That starts anew once the loop has skipped half of its positions.
func (w *wideLoop) count(position int) {
	switch {
	case position < w.last || position-w.first > 2*w.runs:
		w.first = position
		w.runs = 1
		w.end = min(w.end, position)
	case position > w.last || w.runs == 0:
		w.runs++
	}
	w.last = position
}

// context writes down all of it, but the ordinals in one tier and at some places of the tuple. It is valid until the next key is made.
func (en *enclosing) context(e *Eval, t *space.Tier, varying []int) []byte {
	key := e.memoKey(readsScript | readsEpoch)
	members := len(key)
	for _, m := range e.cur {
		key = binary.LittleEndian.AppendUint64(key, m.Key())
	}
	mask := func(t *space.Tier) {
		binary.LittleEndian.PutUint64(key[members+8*t.Hierarchy.Index:], space.Member{Tier: t, Ordinal: olap.None}.Key())
	}
	mask(t)
	for _, k := range varying {
		mask(en.member(en.position, k).Tier)
	}
	e.key = key
	return key
}

// axes returns those of a block for the positions from the present one up to end.
func (en *enclosing) axes(e *Eval, varying []int, end int, t *space.Tier, run olap.Range) (axes []wideAxis) {
	own := wideAxis{t, olap.Set{run}}
	for k := range en.arity {
		current := en.member(en.position, k)
		ordinals := []uint32{current.Ordinal}
		for position := en.position + 1; position < end; position++ {
			if m := en.member(position, k); m.Tier == current.Tier {
				ordinals = append(ordinals, m.Ordinal)
			}
		}
		if slices.Contains(varying, k) {
			axes = append(axes, wideAxis{current.Tier, space.Ordinals(e, ordinals)})
		} else if current.Hierarchy == t.Hierarchy && current.Kind == space.StoredTier {
			own.members = reach(current, space.Ordinals(e, ordinals), t, run)
		}
	}
	return append(axes, own)
}

// reach guesses which members of a tier a loop takes at some others, given its run at one of those. Where
// that is the member's children, or its siblings, they are the children or the siblings of them all.
func reach(current space.Member, all olap.Set, t *space.Tier, run olap.Range) olap.Set {
	schema := t.Hierarchy.Cube.Schema
	for above := current; above.Kind == space.StoredTier; above = above.Up() {
		if under := above.Under(t); above.Depth <= t.Depth && under.Lo <= run.Lo && run.Hi <= under.Hi {
			return schema.Descendants(above.StoredID, schema.Ancestors(current.StoredID, all, above.StoredID), t.StoredID)
		}
	}
	return olap.Set{run}
}

// compute makes the loop's next block, unless that has many more cells than its runs are expected to read.
func (w *wideLoop) compute(e *Eval, l *Loop, axes []wideAxis, expected int) {
	const spare = 4
	w.axes = nil
	defer e.Restore(e.Mark())
	b := e.newBlock(nil, nil)
	for _, axis := range axes {
		b.place(axis.tier.Hierarchy, axis.members[0].Lo)
		if axis.members.Len() > 1 {
			b.Subspace = b.With(sparse.Axis{ID: axisID(axis.tier.Hierarchy), Members: axis.members})
		}
	}
	if b.Len() > spare*expected {
		return
	}
	reads := e.reads
	misses := e.misses
	volatile := e.volatile
	w.reader, w.reads = watch(e, func(*Eval) (reader *sparse.Reader) {
		_, _ = b.attempt(func() *sparse.Column {
			c, failure := b.operate(l.node)
			if failure == nil && !c.IsPending() {
				reader = b.Reader(c)
			}
			return c
		})
		return reader
	})
	e.reads = reads
	w.failed = e.volatile != volatile || w.reader == nil && e.misses == misses
	if !w.failed {
		w.axes = axes
	}
}
