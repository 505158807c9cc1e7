package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Within returns the tuples of s that a filter leaves some dimension rows of.
// Facts play no part, and neither do terms on unrelated hierarchies.
func (e *Eval) Within(s space.Set, f olap.Filter) space.Set {
	if f.Everything() {
		return s
	}
	return e.relatives.inside(s, f, e.Cube.Rules.Autoexists)
}

// Existing returns the tuples of s that exist with the current members.
func (e *Eval) Existing(s space.Set) space.Set {
	return e.relatives.existing(s, e.Cube.Rules.Autoexists)
}

func (re *relatives) existing(s space.Set, across bool) space.Set {
	e := re.e
	related := func(h *space.Hierarchy) bool {
		return slices.ContainsFunc(s.Hierarchies(), func(g *space.Hierarchy) bool { return unitOf(g, across) == unitOf(h, across) })
	}
	return re.inside(s, space.And(e, e.selections.filterOf(related), e.subselected()), across)
}

// Autoexists drops the tuples that combine members of one dimension which no row has.
func (e *Eval) Autoexists(s space.Set) space.Set {
	if !e.Cube.Rules.Autoexists {
		return s
	}
	shape := s.Hierarchies()
	for i, h := range shape {
		same := func(g *space.Hierarchy) bool { return g.Dimension == h.Dimension }
		if slices.IndexFunc(shape, same) == i && slices.ContainsFunc(shape[i+1:], same) &&
			(s.Len() != 1 || !e.relatives.follows(s.Tuple(0), h.Dimension)) {
			s = e.relatives.insideUnit(s, olap.Filter{}, same)
		}
	}
	return s
}

// follows reports whether one member of a tuple implies all its others of a
// dimension, which then exist together.
func (re *relatives) follows(t space.Tuple, d *space.Dimension) bool {
	t = slices.DeleteFunc(slices.Clone(t), func(m space.Member) bool { return m.Hierarchy.Dimension != d || m.Kind == space.TopTier })
	plain := func(m space.Member) bool { return m.Stored != nil && !m.Hierarchy.Stored.ParentChild }
	return len(t) == 0 || slices.ContainsFunc(t, func(from space.Member) bool {
		return plain(from) && !slices.ContainsFunc(t, func(m space.Member) bool {
			if m == from {
				return false
			} else if !plain(m) {
				return true
			}
			deepest := settled(from.Tier, m.Hierarchy)
			return deepest == nil || deepest.Depth < m.Depth || re.e.Related(from, m.Tier) != m
		})
	})
}

// unitOf names the hierarchies that constrain each other, by one of them.
func unitOf(h *space.Hierarchy, across bool) *space.Hierarchy {
	if across {
		return h.Dimension.Hierarchies[0]
	}
	return h
}

func (re *relatives) inside(s space.Set, f olap.Filter, across bool) space.Set {
	e := re.e
	if s.Len() == 0 || f.Everything() || s.Arity() == 1 && s.Hierarchies()[0].IsMeasures() {
		return s
	} else if f.Nothing() {
		return space.EmptySet(s.Hierarchies())
	}
	var units []*space.Hierarchy
	for _, level := range f.Levels() {
		unit := unitOf(e.Cube.Tier(level).Hierarchy, across)
		if !slices.Contains(units, unit) &&
			slices.ContainsFunc(s.Hierarchies(), func(h *space.Hierarchy) bool { return unitOf(h, across) == unit }) {
			units = append(units, unit)
		}
	}
	f = e.Cube.Without(e, f, func(t *space.Tier) bool { return !slices.Contains(units, unitOf(t.Hierarchy, across)) })
	for _, unit := range units {
		member := func(h *space.Hierarchy) bool { return unitOf(h, across) == unit }
		if own := e.Cube.Without(e, f, func(t *space.Tier) bool { return !member(t.Hierarchy) }); !own.Everything() {
			s = re.insideUnit(s, own, member)
		}
	}
	if len(units) < 2 || len(f.Products()) < 2 {
		return s
	}
	var kept space.Index // the filter ties dimensions together, so a tuple must fit one product
	for _, p := range f.Products() {
		for _, tuple := range e.Admit(re.inside(s, olap.AnyOf(p), across)).Tuples() {
			e.Check()
			kept.Add(tuple, 0)
		}
	}
	return e.Admit(s).Keep(e, kept.Has)
}

// insideUnit applies a filter whose terms all lie in one unit. It writes out only
// the factors of a crossjoin that the unit spans.
func (re *relatives) insideUnit(s space.Set, f olap.Filter, member func(*space.Hierarchy) bool) space.Set {
	if s.Len() == 0 {
		return s
	}
	factors := s.Factors()
	touches := func(factor space.Set) bool { return slices.ContainsFunc(factor.Hierarchies(), member) }
	lo := slices.IndexFunc(factors, touches)
	hi := len(factors)
	for !touches(factors[hi-1]) {
		hi--
	}
	span := space.Cross(factors[lo:hi]...)
	shape := span.Hierarchies()
	k := slices.IndexFunc(shape, member)
	if slices.ContainsFunc(shape[k+1:], member) ||
		slices.ContainsFunc(f.Levels(), func(l olap.LevelID) bool { return re.e.Cube.Tier(l).Hierarchy != shape[k] }) {
		span = re.insideByRows(span, f, member)
	} else {
		span = re.insideByTree(span, k, f)
	}
	return space.Cross(slices.Concat(factors[:lo], []space.Set{span}, factors[hi:])...)
}

// insideByTree applies a filter on the hierarchy of the k-th members.
func (re *relatives) insideByTree(s space.Set, k int, f olap.Filter) space.Set {
	e := re.e
	if t, r, ok := s.AsRun(); ok && t.Stored != nil {
		return t.SetOf(t.Admitted(f).Intersect(olap.Set{r}))
	}
	e.Step(s.Len())
	admitted := map[*space.Tier]olap.Set{}
	return s.Keep(e, func(tuple space.Tuple) bool {
		m := storedAbove(tuple[k])
		if m.IsNull() {
			return true
		}
		if _, ok := admitted[m.Tier]; !ok {
			admitted[m.Tier] = m.Admitted(f)
		}
		return admitted[m.Tier].Has(m.Ordinal)
	})
}

// storedAbove returns the member of a stored level that m is, stands for or hangs under.
func storedAbove(m space.Member) space.Member {
	for m = m.Base(); !m.IsNull() && m.Stored == nil; {
		m = m.Up()
	}
	return m
}

// insideByRows asks the dimension's rows which combinations there are.
func (re *relatives) insideByRows(s space.Set, f olap.Filter, member func(*space.Hierarchy) bool) space.Set {
	e := re.e
	strands, _ := e.strandsOfFactors(s)
	if strands == nil {
		strands = [][]*strand{e.strandsOf(space.List(s.Hierarchies(), e.Admit(s).AppendTo(e, nil)), 1)}
	}
	found := newHits(e, s)
	misses := e.misses
	eachBlock(strands, nil, func(block []*strand) {
		e.Check()
		p := &probe{}
		for _, strand := range block {
			for _, m := range strand.first {
				if m.Stored != nil && member(m.Hierarchy) {
					p.tiers = append(p.tiers, m.Tier)
					p.pinned = append(p.pinned, space.Member{})
				}
			}
		}
		if len(p.tiers) == 0 || len(p.tiers) == 1 && f.Everything() {
			found.addBlock(block)
			return
		}
		p.table = e.facts.table(olap.NoGroup, p.tiers, f)
		box := p.box(e, block)
		if part := p.table.Block(p.measures, box); part == nil {
			e.misses++
		} else if e.misses == misses {
			found.addRows(block, p, box, part.Rows, part.Members)
		}
	})
	if e.misses != misses {
		return space.EmptySet(s.Hierarchies())
	}
	kept := found.pick()
	e.subset.requireAbsent(s, kept, f, member)
	return kept
}
