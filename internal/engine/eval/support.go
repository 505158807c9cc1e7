package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// pruner finds the tuples of a large set that may have a value.
type pruner struct {
	e        *Eval
	overCell *Loop // of the current cell, once it is needed
}

// Candidates returns an axis without the tuples whose cells are sure to be empty
// at every tuple of the other axes.
func (e *Eval) Candidates(axis space.Set, others []space.Set) space.Set {
	return e.pruner.candidates(axis, others, nil, byValues).of(axis)
}

// pruning is a way to look for candidates.
type pruning uint8

const (
	byValues  pruning = iota // of an axis: the cells are computed, where operators can, and otherwise it is bySupport
	bySupport                // of an axis: what is dropped has nothing below it either
	inLoop                   // by support, unless the rows are so many that little would be saved
)

// candidates finds the tuples of s that a value's support reaches, or returns nil for all. The
// support of a value is the tables in which it needs a row if it is not to be empty.
func (pr *pruner) candidates(s space.Set, others []space.Set, value *Node, how pruning) *hits {
	e := pr.e
	const few = 64
	axis := how != inLoop
	if slices.ContainsFunc(others, func(other space.Set) bool { return other.Len() == 0 }) {
		return newHits(e, s)
	} else if s.Len() <= few && (!e.Eager || s.Len() == 0) || e.Exhaustive || e.tracer != nil {
		return nil
	}
	own, blocks := e.strandsOfFactors(s)
	theirs, more := e.strandsOfFactors(others...)
	if blocks*more == 0 || blocks*more > max(s.Len(), 1024) {
		return nil
	}
	e.reads |= readsContext &^ e.own
	found := newHits(e, s)
	misses := e.misses
	dense := false
	eachBlock(own, nil, func(block []*strand) {
		var probes []*probe
		var boxes [][]olap.Set
		known := true
		eachBlock(theirs, slices.Clone(block), func(whole []*strand) {
			if known && (how != byValues || pr.isSparseFormula(whole) || !pr.addValued(found, whole, len(block))) {
				support := pr.supportOfBlock(whole, value, axis)
				known = support != nil
				for i := 0; known && i < len(support.probes); i++ {
					p := support.probes[i]
					probes = append(probes, p)
					boxes = append(boxes, p.box(e, whole))
				}
			}
		})
		if !known {
			found.addBlock(block)
			return
		}
		for i, p := range probes {
			e.Check()
			part := p.table.Block(p.measures, boxes[i])
			walked := slices.IndexFunc(probes, p.equal)
			if part == nil {
				e.misses++
				continue
			}
			dense = dense || !axis && s.Len() <= min(4*part.Rows, e.MaxTuples)
			if !dense && e.misses == misses && (walked == i || !slices.EqualFunc(boxes[walked], boxes[i], slices.Equal)) {
				found.addRows(block, p, boxes[i], part.Rows, part.Members)
			}
		}
	})
	if e.misses != misses {
		return newHits(e, s)
	} else if dense {
		return nil
	}
	return found
}

// addValued adds the tuples of a block's first strands that have a value in any cell of it. It reports false if operators cannot tell.
func (pr *pruner) addValued(found *hits, block []*strand, first int) bool {
	e := pr.e
	defer e.Restore(e.Mark())
	b := e.enterBlock(block, e.placeAll, false)
	c := b.covering()
	if c == nil || c.IsPending() {
		return c != nil
	}
	b.keepWhole(c)
	_, failure := b.attempt(func() *sparse.Column {
		b.addCells(found, block[:first], c)
		return c
	})
	return failure == nil
}

// isSparseFormula reports whether a large block has a formula that needs facts which few of its cells have, or
// those are still missing. In Units / (Units, [Time].[All]), the divisor then costs less for the candidates alone.
func (pr *pruner) isSparseFormula(block []*strand) bool {
	const large, sparse = 1 << 16, 8
	e := pr.e
	cells := 1.0
	calculated := slices.ContainsFunc(e.cur, space.Member.IsCalculated)
	for _, s := range block {
		cells *= float64(s.len())
		calculated = calculated || slices.ContainsFunc(s.first, space.Member.IsCalculated)
	}
	if !calculated || cells < large {
		return false
	}
	support := pr.supportOfBlock(block, nil, true)
	if support == nil || support.loose {
		return false
	}
	rows := 0
	missing := false
	for _, p := range support.probes {
		if part := p.table.Block(p.measures, p.box(e, block)); part != nil {
			rows += part.Rows
		} else {
			missing = true
		}
	}
	return missing || sparse*float64(rows) < cells
}

// supportOfBlock returns nil if the value has no support.
func (pr *pruner) supportOfBlock(block []*strand, value *Node, axis bool) *supportSearch {
	e := pr.e
	frame := e.frame
	mark := e.Mark()
	search := &supportSearch{e: e, budget: 20_000}
	var members space.Tuple
	for _, s := range block {
		members = append(members, s.first...)
		search.confined |= e.subset.confinedBy(e.space, s.set)
	}
	if axis {
		for _, m := range members {
			e.Place(m)
		}
	} else {
		e.Move(members...)
	}
	known := search.value(value, members.Shape())
	e.Restore(mark)
	e.frame = frame
	if !known {
		return nil
	}
	return search
}

// supportSearch follows a value down to the stored measures that it is made of.
// It moves the context as evaluation would, from the block's first tuple. The
// hierarchies that are still the block's own are called varying.
type supportSearch struct {
	e      *Eval
	probes []*probe
	inside []*Formula
	budget int
	// loose says that the probes may read more facts than the value does.
	loose bool
	// confined has the bits of a stand-in's subset that the block keeps to.
	confined uint64
	// followed has the assignments whose support is being added, each with its context.
	followed []followed
}

type followed struct {
	assignment *Assignment
	cell       space.Tuple
	lifted     uint64
	varying    []*space.Hierarchy
}

// value adds the support of a node, or with nil of the current cell, and reports
// whether it has one.
func (s *supportSearch) value(n *Node, varying []*space.Hierarchy) bool {
	s.e.Check()
	switch s.budget--; {
	case s.budget < 0:
		return false
	case n == nil:
		return s.cell(varying)
	case n.Constant:
		return n.Type == Scalar && n.Expr.(ScalarExpr)(s.e).IsEmpty()
	case n.Func == nil:
		return false
	}
	defer s.e.Restore(s.e.Mark())
	switch rule := n.Func.Empty; rule.kind {
	case atCell:
		varying, ok := s.move(n.Args[0], varying)
		return ok && s.cell(varying)
	case atCurrentCell:
		return s.cell(varying)
	case overSet:
		varying, ok := s.loosen(n.Args[0], varying)
		return ok && s.value(argument(n, 1), varying)
	case whenAll:
		for i, arg := range n.Args {
			if arg != nil && (rule.args == nil || slices.Contains(rule.args, i)) && !s.value(arg, varying) {
				return false
			}
		}
		return true
	case whenAny:
		before := len(s.probes)
		return slices.ContainsFunc(rule.args, func(i int) bool {
			s.probes = s.probes[:before]
			return s.value(n.Args[i], varying)
		})
	default:
		return false
	}
}

func argument(n *Node, i int) *Node {
	if i < len(n.Args) {
		return n.Args[i]
	}
	return nil
}

// move follows a reference to a member or a tuple.
func (s *supportSearch) move(reference *Node, varying []*space.Hierarchy) ([]*space.Hierarchy, bool) {
	var fixed space.Tuple
	for _, part := range reference.Parts() {
		m, ok := part.ConstantMember()
		switch {
		case ok && !m.IsNull():
			fixed = append(fixed, m)
			varying = without(varying, m.Hierarchy)
		case part.isCurrent():
			varying = s.loosenFiner(part.Shape[0], varying)
		default:
			if varying, ok = s.loosen(part, varying); !ok {
				return nil, false
			}
		}
	}
	s.e.overwrite(fixed)
	return varying, true
}

// loosenFiner frees the attributes that naming the current member of h may reset. A leaf resets the most.
func (s *supportSearch) loosenFiner(h *space.Hierarchy, varying []*space.Hierarchy) []*space.Hierarchy {
	leaf := space.Member{Tier: h.Tiers[len(h.Tiers)-1]}
	for _, g := range h.Dimension.Hierarchies {
		if g != h && h.HasRelatives() && s.e.cur[g.Index].Kind != space.CalculatedTier &&
			slices.ContainsFunc(g.Tiers, func(t *space.Tier) bool { return overwrites(leaf, t) }) {
			s.loose = true
			s.e.Place(g.Top())
			varying = without(varying, g)
		}
	}
	return varying
}

// loosen frees the hierarchies in which an expression may give any stored member.
func (s *supportSearch) loosen(n *Node, varying []*space.Hierarchy) ([]*space.Hierarchy, bool) {
	s.loose = true
	stored := !slices.ContainsFunc(n.Parts(), func(part *Node) bool {
		m, ok := part.ConstantMember()
		return !ok || m.IsCalculated()
	})
	for _, h := range n.Shape {
		if h.IsMeasures() || !stored && slices.ContainsFunc(s.e.made, func(f *Formula) bool {
			return f != nil && f.Member.Hierarchy == h && f.Member.IsCalculated()
		}) {
			return nil, false
		}
		for _, g := range h.Dimension.Hierarchies {
			if g == h || s.e.Cube.Rules.Autoexists && s.e.cur[g.Index].Kind != space.CalculatedTier {
				s.e.overwrite(space.Tuple{g.Top()})
				varying = without(varying, g)
			}
		}
	}
	return varying, n.Shape != nil
}

func without(hierarchies []*space.Hierarchy, h *space.Hierarchy) []*space.Hierarchy {
	return slices.DeleteFunc(slices.Clone(hierarchies), func(g *space.Hierarchy) bool { return g == h })
}

func (s *supportSearch) cell(varying []*space.Hierarchy) bool {
	e := s.e
	r := e.rules.rule(e.script.first(len(e.script.values)), anywhere)
	for ; r.kind == byAssignment; r = e.rules.rule(e.script.first(r.assignment.index), anywhere) {
		if r.assignment.Value != nil && !s.assignment(r.assignment, varying) {
			return false
		}
	}
	switch {
	case r.kind == byFormula:
		return s.formula(r.formula, varying)
	case r.kind != byFacts && r.kind != byOperators:
		return false
	case e.subset.mayLeaveSubset(varying, s.confined): // such a cell may fail where it has no facts
		return false
	}
	measure := e.cur[0]
	v := e.facts.view(measure.Measure(), nil)
	if v.across != nil {
		return false
	} else if v.table == nil {
		return true
	}
	p := &probe{table: v.table, measures: []olap.MeasureID{measure.MeasureID()}, tiers: v.tiers}
	p.pinned = make([]space.Member, len(v.tiers))
	for i, t := range v.tiers {
		if !slices.Contains(varying, t.Hierarchy) {
			p.pinned[i] = e.cur[t.Hierarchy.Index].AncestorAt(t)
		}
	}
	s.probes = append(s.probes, p)
	return true
}

// anywhere is the locator of a block of cells: an assignment counts if it may reach any of them.
func anywhere(e *Eval, a *Assignment, _ *Formula) placement {
	return placement{outside: a.Region.excludes(e)}
}

// assignment adds the support of what may be assigned to the cell, or to cells below it.
func (s *supportSearch) assignment(a *Assignment, varying []*space.Hierarchy) bool {
	e := s.e
	s.loose = true
	if slices.ContainsFunc(s.followed, func(f followed) bool {
		return f.assignment == a && f.lifted == e.lifted && slices.Equal(f.cell, e.cur) && slices.Equal(f.varying, varying)
	}) {
		return true
	}
	frame := e.frame
	s.followed = append(s.followed, followed{a, slices.Clone(e.cur), e.lifted, varying})
	e.inFormula = true
	known := s.value(a.Value, varying)
	s.followed = s.followed[:len(s.followed)-1]
	e.frame = frame
	return known
}

func (s *supportSearch) formula(f *Formula, varying []*space.Hierarchy) bool {
	if slices.Contains(s.inside, f) {
		return false
	}
	e := s.e
	h := f.Member.Hierarchy
	frame := e.frame
	mark := e.Mark()
	s.inside = append(s.inside, f)
	varying = without(varying, h)
	e.inFormula = true
	var known bool
	if total := f.Member.Calculated.Total; total.IsNull() {
		e.Place(e.resting(f.Member))
		known = s.value(f.bound().Body, varying)
	} else {
		e.Place(total)
		known = s.cell(varying)
	}
	s.inside = s.inside[:len(s.inside)-1]
	e.Restore(mark)
	e.frame = frame
	return known
}
