package eval

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Region is the cells that lie in each of some sets. It covers the whole of
// every hierarchy that they do not name.
type Region []*Side

// Side is one of the sets of a region. It is no crossjoin.
type Side struct {
	Set space.Set

	lookup   Shared[sideLookup]
	narrowed Local[map[subselection]*Side] // see [Side.shown]
}

// sideLookup finds members in a side.
type sideLookup struct {
	index  *space.Index
	above  []*space.Index // for each hierarchy, the members above one of the set's
	on     []*space.Index // for each hierarchy, the set's members
	stored []bool         // for each hierarchy, whether any of them is not calculated

	onTier, aboveTier map[*space.Tier]olap.Set // the same stored members, by tier
}

// subselection tells apart the filters that [Eval.subselected] gives.
type subselection struct{ space, lifted uint64 }

func (s *Side) prepared(e *Eval) *sideLookup {
	if known := s.lookup.Get(); known != nil {
		return known
	}
	l := &sideLookup{index: space.IndexOf(e, s.Set), onTier: map[*space.Tier]olap.Set{}, aboveTier: map[*space.Tier]olap.Set{}}
	for k, h := range s.Set.Hierarchies() {
		above := &space.Index{}
		on := &space.Index{}
		stored := false
		ordinals := make([][]uint32, len(h.Tiers))
		for i := range s.Set.Len() {
			e.Check()
			m := s.Set.Member(i, k)
			on.Add(space.Tuple{m}, 0)
			stored = stored || !m.IsCalculated()
			for up := m.Up(); !m.IsCalculated() && !up.IsNull() && above.Add(space.Tuple{up}, 0); {
				up = up.Up()
			}
			if m.Base().Stored != nil {
				ordinals[m.Depth] = append(ordinals[m.Depth], m.Base().Ordinal)
			}
		}
		l.above = append(l.above, above)
		l.on = append(l.on, on)
		l.stored = append(l.stored, stored)
		for depth, t := range slices.Backward(h.Tiers) {
			l.onTier[t] = space.Ordinals(e, ordinals[depth])
			if depth > 0 {
				up := h.Tiers[depth-1]
				l.aboveTier[up] = e.Cube.Schema.Ancestors(t.StoredID, l.onTier[t].Union(l.aboveTier[t]), up.StoredID)
			}
		}
	}
	s.lookup.Set(l)
	return l
}

func (r Region) isEmpty() bool {
	return slices.ContainsFunc(r, func(s *Side) bool { return s.Set.Len() == 0 })
}

// measures lists the measures of one side, and reports whether any side has some.
func (r Region) measures() (measures []space.Member, named bool) {
	for _, s := range r {
		k := slices.IndexFunc(s.Set.Hierarchies(), (*space.Hierarchy).IsMeasures)
		if k < 0 {
			continue
		}
		for i := range s.Set.Len() {
			measures = append(measures, s.Set.Member(i, k))
		}
		return measures, true
	}
	return nil, false
}

// grain is the same for regions whose cells all have the same tiers, measures aside. It is "" if they have several.
func (r Region) grain() string {
	var tiers []uint32
	for _, s := range r {
		_, _, isRun := s.Set.AsRun()
		for k, first := range s.Set.Tuple(0) {
			for i := 1; !isRun && !first.Hierarchy.IsMeasures() && i < s.Set.Len(); i++ {
				if s.Set.Member(i, k).Tier != first.Tier {
					return ""
				}
			}
			if !first.Hierarchy.IsMeasures() {
				tiers = append(tiers, first.ID)
			}
		}
	}
	slices.Sort(tiers)
	return fmt.Sprint(tiers)
}

// placement is how a cell lies to a region: inside, outside, or above some of its cells.
type placement struct {
	outside bool
	split   space.Member // if the cell lies above, a member to take apart to get nearer
}

func (p placement) inside() bool { return !p.outside && p.split.IsNull() }

// and returns how a cell lies to two sides together. Selections are taken apart
// first, and then hierarchies in the cube's order.
func (p placement) and(q placement) placement {
	switch {
	case p.outside || q.inside():
		return p
	case q.outside || p.inside():
		return q
	case (p.split.Kind == space.SelectionTier) != (q.split.Kind == space.SelectionTier):
		if p.split.Kind == space.SelectionTier {
			return p
		}
		return q
	case p.split.Hierarchy.Index <= q.split.Hierarchy.Index:
		return p
	}
	return q
}

// locate says how the current cell lies to the region. Divisible tells whether
// the cell can be had from the cells of a selection's members.
func (r Region) locate(e *Eval, divisible func(standIn space.Member) bool) (place placement) {
	for _, s := range r {
		place = place.and(s.locate(e, divisible))
		if place.outside {
			break
		}
	}
	return place
}

func (s *Side) locate(e *Eval, divisible func(space.Member) bool) placement {
	if standIn := s.selection(e); !standIn.IsNull() {
		return s.locateSelection(e, standIn, divisible)
	}
	l := s.prepared(e)
	cell := make(space.Tuple, 0, 4)
	var over placement
	for k, h := range s.Set.Hierarchies() {
		m := e.implied(h)
		switch {
		case m.Calculated == nil && l.above[k].Has(space.Tuple{m}):
			over = over.and(placement{split: m})
		case !l.on[k].Has(space.Tuple{m}):
			return placement{outside: true}
		}
		cell = append(cell, m)
	}
	switch {
	case l.index.Has(cell):
		return placement{}
	case over.inside():
		return placement{outside: true}
	}
	return over
}

// selection returns a current stand-in on whose members it depends how the cell lies to the side, or null.
func (s *Side) selection(e *Eval) space.Member {
	for _, h := range s.Set.Hierarchies() {
		if m := e.cur[h.Index]; m.Kind == space.SelectionTier {
			return m
		}
		if !h.HasRelatives() {
			continue
		}
		for _, g := range h.Dimension.Hierarchies {
			m := e.cur[g.Index]
			if m.Kind == space.SelectionTier && settled(g.Tiers[len(g.Tiers)-1], h) != nil {
				return m
			}
		}
	}
	return space.Member{}
}

// locateSelection places several members at once. If all lie inside, they are
// computed as their parents are: by the formula, once, if those lie inside too,
// and otherwise as a total, where the measure has one.
func (s *Side) locateSelection(e *Eval, standIn space.Member, divisible func(space.Member) bool) placement {
	some := false
	all := true
	parents := true
	mark := e.Mark()
	for _, tuple := range e.selections.inForce(standIn.Selection, nil).Tuples() {
		e.Step(1)
		for _, m := range tuple {
			e.replace(m)
		}
		place := s.locate(e, divisible)
		some = some || !place.outside
		all = all && place.inside()
		parents = parents && all && s.holdsParents(e, tuple)
		e.Restore(mark)
		if some && !all {
			break
		}
	}
	switch {
	case !some:
		return placement{outside: true}
	case all && (parents || !divisible(standIn)):
		return placement{}
	}
	return placement{split: standIn}
}

// holdsParents reports, of a selected tuple that is current and inside, whether the members above it are inside too.
func (s *Side) holdsParents(e *Eval, selected space.Tuple) bool {
	for k, h := range s.Set.Hierarchies() {
		own := e.implied(h)
		named := slices.ContainsFunc(selected, func(m space.Member) bool {
			return m.Hierarchy.Dimension == h.Dimension && m.Stored != nil && own.Stored != nil &&
				m.Stored.Attribute == own.Stored.Attribute
		})
		if named && !s.prepared(e).on[k].Has(space.Tuple{own.Up()}) {
			return false
		}
	}
	return true
}

func (r Region) names(h *space.Hierarchy) bool {
	return slices.ContainsFunc(r, func(s *Side) bool { return s.Set.Has(h) })
}

// reachesBelow reports whether the region has cells under a current member. Those
// outside the subselects do not count, since a role or a saved subset would not know of them.
func (r Region) reachesBelow(e *Eval, m space.Member) bool {
	return m.Kind == space.SelectionTier || !slices.ContainsFunc(r, func(s *Side) bool {
		s = s.shown(e)
		k := slices.Index(s.Set.Hierarchies(), m.Hierarchy)
		return s.Set.Len() == 0 || k >= 0 && !s.prepared(e).above[k].Has(space.Tuple{m})
	})
}

// shown returns the part of the side that the subselects leave.
func (s *Side) shown(e *Eval) *Side {
	if e.space.totals.Everything() && e.space.fixed.Everything() {
		return s
	}
	key := subselection{e.space.id, e.lifted}
	narrowed := s.narrowed.In(e)
	if known := (*narrowed)[key]; known != nil {
		return known
	}
	misses := e.misses
	part := &Side{Set: e.Within(s.Set, e.subselected())}
	if *narrowed == nil {
		*narrowed = map[subselection]*Side{}
	}
	if e.misses == misses {
		(*narrowed)[key] = part
	}
	return part
}

// excludes reports whether the region is sure to miss the current cell, and any
// that differs from it in stored members of dimensions alone.
func (r Region) excludes(e *Eval) bool {
	return slices.ContainsFunc(r, func(s *Side) bool {
		l := s.prepared(e)
		for k, h := range s.Set.Hierarchies() {
			switch m := e.cur[h.Index]; {
			case m.Kind == space.MeasureTier || m.IsCalculated():
				if !l.on[k].Has(space.Tuple{m}) {
					return true
				}
			case m.Kind <= space.StoredTier && !l.stored[k]:
				return true
			}
		}
		return false
	})
}
