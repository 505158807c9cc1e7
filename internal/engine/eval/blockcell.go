package eval

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Cell is the operator of [Eval.Cell].
func (b *Block) Cell() *sparse.Column {
	e := b.e
	e.reads |= readsContext &^ e.own
	e.Step(1)
	if e.rules.readsFacts(e.cur[0]) {
		return b.stored()
	}
	if e.direct && e.activation.isOwn(b) {
		return b.earlier(e.activation.assignment)
	}
	if e.script.touches(e.cur[0]) {
		e.reads |= readsScript
		if active := e.activation.overlapping(e, b); active != nil {
			e.leadBack(active)
		}
	}
	direct := e.direct
	e.direct = false
	c := b.remembered(ofCells, 0, func() *sparse.Column { return b.valueBy(e.assignments()) })
	e.direct = direct
	return c
}

// valueBy is the operator of [cellEvaluator.valueBy]. A part whose rule gives up goes cell by cell, and the others do not.
func (b *Block) valueBy(limit int) *sparse.Column {
	e := b.e
	return b.byRule(e.script.near(e, b, limit), func(part *Block, r blockRule) *sparse.Column {
		if part.Len() == b.Len() {
			return part.follow(r)
		}
		c, failure := part.attempt(func() *sparse.Column { return part.follow(r) })
		if failure == nil {
			return c
		}
		e.note(nil, failure)
		return part.tabulate(func(e *Eval) scalar.Value {
			e.reads |= readsContext &^ e.own
			e.RequireNeeded()
			return e.byCell.partBy(limit)
		})
	})
}

// follow computes a block by the rule of all its cells.
func (b *Block) follow(r blockRule) *sparse.Column {
	e := b.e
	switch r.kind {
	case byAssignment, byAssignedParts:
		return b.assigned(r)
	case byFormula:
		return b.calculate(r.formula)
	case bySelection:
		giveUp("a selection has measures or calculated members")
	case byOperators:
		if c := b.signedTotal(r.tier); c != nil {
			return c
		}
		m := b.parts(r, func(m space.Member) space.Set { return m.Below() })
		if m == nil {
			return sparse.Pending()
		}
		m.fill(func(inner *Block) *sparse.Column { return inner.partsBy(0) })
		return b.Reduce(&m.relation, sparse.Sum)
	case byFacts:
		b.requireInSubset()
		if len(e.facts.coarse) == 0 {
			return b.stored()
		}
		return b.At(func(e *Eval) bool {
			e.facts.coarsen(e.cur[0].Measure().Group)
			return true
		}, (*Block).stored)
	default:
	}
	return sparse.Constant(scalar.Empty())
}

// requireInSubset fails unless [subsetRules.requireInSubset] lets each cell pass.
func (b *Block) requireInSubset() {
	e := b.e
	if !e.subset.leftSubset() {
		return
	}
	for _, d := range e.Cube.Dimensions[1:] {
		if !slices.ContainsFunc(d.Hierarchies, func(h *space.Hierarchy) bool { return e.subset.left()&e.space.liftBit(h) != 0 }) {
			continue
		}
		var axes []int
		for _, h := range d.Hierarchies {
			axes = append(axes, axisID(h))
		}
		along := b.Along(axes)
		p := b.positionsOf(along, along.All())
		for position := range p.cells.Len() {
			p.visit(position, e.subset.requireInSubset)
		}
	}
}

// parts returns the moves to the children that a rule takes each cell apart into, with their signs. It is nil if the round has misses.
func (b *Block) parts(r blockRule, children func(space.Member) space.Set) *moves {
	e := b.e
	if r.tier.Kind == space.SelectionTier && r.signed {
		giveUp("several signed members are selected")
	} else if r.factors {
		giveUp("a unary operator multiplies or divides")
	}
	b.requireInSubset()
	return b.plan(func(m *moves, position int) {
		parts := children(r.split(e))
		if !r.signed {
			m.linkSet(sparse.Link{From: int32(position)}, parts, e.placeAll)
			return
		}
		for child := range parts.Members() {
			if child.Operator() != '~' {
				m.linkSet(sparse.Link{From: int32(position), Negative: child.Operator() == '-'}, space.Single(child), e.placeAll)
			}
		}
	})
}

// entrance is a formula that is being computed for a block.
type entrance struct {
	formula   *Formula
	signature uint64
	outer     *entrance
}

// calculate is the operator of [cellEvaluator.calculate]. A formula that comes back to itself at the same
// tiers, as a running total does, would take a block for each step. So it goes cell by cell from then on.
func (b *Block) calculate(f *Formula) *sparse.Column {
	e := b.e
	for in := e.entered; in != nil; in = in.outer {
		f.recursive = f.recursive || in.formula == f && in.signature == e.signature
	}
	if f.recursive {
		giveUp("its formula is recursive")
	}
	frame := e.frame
	mark := e.Mark()
	e.entered = &entrance{f, e.signature, e.entered}
	e.enter(f)
	b.enterOnlyPeriods(f.Body)
	c := b.Value(f.Body)
	e.Restore(mark)
	e.frame = frame
	return c
}

func (b *Block) enterOnlyPeriods(formula *Node) {
	if len(b.e.space.ticks) > 0 {
		b.stay(func() { b.e.calendar.enterOnlyPeriods(formula) })
	}
}

// stored is the operator of [facts.stored].
func (b *Block) stored() *sparse.Column {
	e := b.e
	def := e.cur[0].Measure()
	if def.OverTime != olap.Additive {
		if t := e.Cube.Tier(def.TimeLevel); t != nil && e.cur[t.Hierarchy.Index].Depth < t.Depth {
			return b.overTime(def, t)
		}
	}
	return b.read(e.facts.view(def, nil))
}

// read returns the current measure from the table of a view.
func (b *Block) read(v *view) *sparse.Column {
	e := b.e
	if slices.ContainsFunc(v.across, func(t *space.Tier) bool { return b.axisOf(t.Hierarchy) != nil }) ||
		slices.ContainsFunc(v.required, func(m space.Member) bool { return b.axisOf(m.Hierarchy) != nil }) {
		giveUp("its facts know nothing of a level")
	} else if !v.locate(e) {
		return sparse.Constant(scalar.Empty())
	}
	grain := sparse.Subspace{Meter: b.Meter}
	box := make([]olap.Set, len(v.tiers))
	varies := make([]bool, len(v.tiers))
	var ancestors []*sparse.Map
	for i, t := range v.tiers {
		axis := b.axisOf(t.Hierarchy)
		if axis == nil {
			box[i] = olap.SetOf(v.ordinals[i])
			continue
		}
		varies[i] = true
		box[i] = axis.Members
		if own := e.cur[t.Hierarchy.Index].Tier; own != t {
			box[i] = e.Cube.Schema.Ancestors(own.StoredID, axis.Members, t.StoredID)
			ancestors = append(ancestors, ancestorMap(*axis, own, t))
		}
		if last := len(grain.Axes) - 1; last >= 0 && grain.Axes[last].ID > axis.ID {
			giveUp("the levels of two hierarchies are interleaved")
		}
		grain.Axes = append(grain.Axes, sparse.Axis{ID: axis.ID, Members: box[i]})
	}
	c := v.table.Column(grain, e.cur[0].MeasureID(), box, varies)
	if c.IsPending() {
		e.misses++
	}
	for i := 0; i < len(ancestors) && !c.IsConstant(); i++ {
		c = c.Through(ancestors[i].Axis, ancestors[i])
	}
	return c
}

func ancestorMap(axis sparse.Axis, own, above *space.Tier) *sparse.Map {
	m := sparse.NewMap(axis)
	for ordinal := range axis.Members.All() {
		m.Set(ordinal, space.Member{Tier: own, Ordinal: ordinal}.AncestorAt(above).Ordinal)
	}
	return m
}

// columns remembers the cells of blocks, and where their sets lead.
type columns struct {
	known      map[columnKey]knownColumn
	iterations map[iterationKey]knownIteration
	bytes      int64
	partial    int // rises with each column that is right only in the cells which a demand asks for
}

type columnKey struct {
	block      string
	kind       columnKind
	assignment int
}

type columnKind uint8

const (
	ofCells   columnKind = iota
	ofParts              // the values before the assignment
	ofChanges            // where the assignment changes them
)

type knownColumn struct {
	column *sparse.Column
	reads  uint64
	round  int
	demand *demand // nil if it serves any
}

// partsBy is [Block.valueBy] for the parts of totals, which the totals at each depth above them need again.
func (b *Block) partsBy(limit int) *sparse.Column {
	return b.remembered(ofParts, limit, func() *sparse.Column { return b.valueBy(limit) })
}

// remembered returns a column of the block, and computes it unless it has before.
func (b *Block) remembered(kind columnKind, assignment int, compute func() *sparse.Column) *sparse.Column {
	e := b.e
	key := columnKey{b.key(), kind, assignment}
	known, ok := e.columns.known[key]
	if ok && (known.demand == nil || known.demand == b.demand) && (!known.column.IsPending() || known.round == e.round) {
		e.reads |= known.reads
		if known.demand != nil {
			e.partial++
		}
		if known.column.IsPending() {
			e.misses++
		}
		return known.column
	}
	partial := e.partial
	misses := e.misses
	volatile := e.volatile
	c := compute()
	if e.misses != misses { // it may have followed a rule that was only provisional
		c = sparse.Pending()
	}
	if e.volatile != volatile {
		return c
	}
	known = knownColumn{column: c, reads: e.reads & (readsScript | readsEpoch), round: e.round}
	if e.partial != partial {
		known.demand = b.demand
	}
	if e.columns.admit(e, len(key.block)+c.Bytes()) {
		e.columns.known[key] = known
	}
	return c
}

// key writes down the block's axes, and all of the context.
func (b *Block) key() string {
	key := b.e.memoKey(readsContext | readsScript | readsEpoch)
	for _, axis := range b.Axes {
		key = binary.LittleEndian.AppendUint64(key, ^uint64(axis.ID)) // no member has such a key
		for _, r := range axis.Members {
			key = binary.LittleEndian.AppendUint64(key, uint64(r.Lo)<<32|uint64(r.Hi))
		}
	}
	return string(key)
}

// admit makes room for an entry, by forgetting all others if it must. It reports false if the entry is too large.
func (c *columns) admit(e *Eval, bytes int) bool {
	const entryBytes = 256
	size := int64(entryBytes + bytes)
	if budget := e.MaxMemory / 8; c.known == nil || c.bytes+size > budget {
		e.remembered -= c.bytes
		c.known = map[columnKey]knownColumn{}
		c.iterations = map[iterationKey]knownIteration{}
		c.bytes = 0
		if size > budget {
			return false
		}
	}
	c.bytes += size
	e.remembered += size
	return true
}
