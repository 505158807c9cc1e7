package eval

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// A saved subset answers as the whole cube does under a subselect. There a formula can
// reach outside the subselect, and here it must fail where it does. So the
// hierarchies of the subset start out with a lift bit, as if a subselect were on
// them, and a cell is read only if each lifted one stands at a member that is whole.

// subsetRules fails the cells that need what a role or a saved subset leaves out.
type subsetRules struct {
	e          *Eval
	restricted bool          // a role hides members
	merged     []*space.Tier // those with members that stand for several hidden ones
}

func leavesOut(h *space.Hierarchy) string {
	if h.Stored.Cut.Sliced {
		return "the saved subset leaves out"
	}
	return "the role hides"
}

// enterCut makes the initial space that of a role or a saved subset.
func (sr *subsetRules) enterCut() {
	e := sr.e
	s := e.initial
	for _, h := range e.Cube.Hierarchies {
		if h.IsMeasures() {
			continue
		}
		var selected []space.Member
		for _, t := range h.Tiers {
			selected = t.SetOf(t.Stored.Omissions.Selected).AppendTo(e, selected)
			sr.restricted = sr.restricted || !h.Stored.Cut.Sliced && (t.Lacks() || h.Stored.Cut.Filtered)
			if len(t.Stored.Omissions.Merged) > 0 {
				sr.merged = append(sr.merged, t)
			}
		}
		standsIn := e.Lacks.Facts && h.Stored.Cut.Sliced
		if len(selected) > 0 && isTimeline(h) && !standsIn && !leavesPeriodsUnlisted(h) {
			s.ticks = append(s.ticks, space.List(h.Shape(), selected))
		}
	}
	s.numberFiltered(e.Cube)
	if e.Lacks.Facts {
		s.exposed = s.subset &^ s.hidden
	}
}

// leavesPeriodsUnlisted reports whether only a finer hierarchy can list all the selected periods. Where
// a role hides one month of 2025, the attribute Year has 2024 whole, and no way to list the rest of 2025.
func leavesPeriodsUnlisted(h *space.Hierarchy) bool {
	bottom := &bottomOf(h).Stored.Omissions
	return h.HasRelatives() && len(bottom.Partial.Minus(bottom.Selected)) > 0
}

// subsetTier returns the deepest tier that a saved subset selects members of, or nil.
func subsetTier(h *space.Hierarchy) *space.Tier {
	for _, t := range slices.Backward(h.Tiers) {
		if len(t.Stored.Omissions.Selected) > 0 {
			return t
		}
	}
	return nil
}

// LeaveSubset does what starting afresh in the whole cube would: it takes a saved subset's filter off the context.
func (e *Eval) LeaveSubset() { e.lifted |= e.space.subset }

// lift takes some hierarchies out of the query's filters.
func (sr *subsetRules) lift(bits uint64) {
	e := sr.e
	e.lifted |= bits
	if e.strict {
		e.beyond |= bits & e.space.hidden
	}
}

// tighten makes a role's filter like a saved subset's while the cube's script computes
// a stored cell. A calculated member may take the visible total for the whole, as the
// role's users do. A stored number that was allocated by it would be another number.
func (sr *subsetRules) tighten(a *Assignment) {
	e := sr.e
	e.strict = e.strict || sr.restricted && a.Scope == CubeScope && e.isStoredCell()
}

// isStoredCell reports whether the current cell has no calculated member.
func (e *Eval) isStoredCell() bool { return e.special == 0 && e.cur[0].Kind == space.MeasureTier }

// left returns the hierarchies in which a formula asks for more than a saved subset or a role may have.
func (sr *subsetRules) left() uint64 {
	e := sr.e
	return e.lifted&e.space.subset&^e.space.hidden | e.beyond | e.space.exposed
}

func (sr *subsetRules) leftSubset() bool { return sr.left() != 0 }

// requireInSubset fails the current cell if it needs facts that a saved subset lacks.
func (sr *subsetRules) requireInSubset() {
	e := sr.e
	if sr.leftSubset() {
		def := e.cur[0].Measure()
		sr.requireDimensionsInSubset(func(h *space.Hierarchy) bool {
			return e.facts.linkTo(def, h) != nil || !e.Cube.RuleOf(def).Unrelated
		})
	}
}

func (sr *subsetRules) requireDimensionsInSubset(matters func(*space.Hierarchy) bool) {
	e := sr.e
	for _, h := range e.Cube.Hierarchies[1:] {
		if sr.left()&e.space.liftBit(h) != 0 && matters(h) && !sr.staysInSubset(h) {
			what := "the formula"
			if e.space.exposed&e.space.liftBit(h) != 0 {
				what = "the cell"
			}
			fault.Missing("%s needs all of %s, and %s part of it", what, sr.nameOf(e.implied(h)), leavesOut(h))
		}
	}
}

func (sr *subsetRules) nameOf(m space.Member) string {
	if m.Stored == nil {
		return m.Hierarchy.UniqueName
	}
	return sr.e.Reader.UniqueName(m)
}

// staysInSubset reports whether a whole member has taken the place of a hierarchy's filter.
func (sr *subsetRules) staysInSubset(h *space.Hierarchy) bool {
	e := sr.e
	if sr.isWhole(e.implied(h)) {
		return true
	}
	return h.HasRelatives() && slices.ContainsFunc(h.Dimension.Hierarchies, func(g *space.Hierarchy) bool {
		return g != h && sr.takesPlaceOfFilter(e.cur[g.Index], h)
	})
}

// takesPlaceOfFilter reports whether a member, or each that it stands for, is whole, and is of h or overwrites what h is filtered by.
func (sr *subsetRules) takesPlaceOfFilter(m space.Member, h *space.Hierarchy) bool {
	switch {
	case !sr.isWhole(m):
		return false
	case m.Hierarchy == h:
		return true
	case !h.HasRelatives():
		return false
	}
	filtered := cmp.Or(subsetTier(h), h.Tiers[0])
	if m.Kind != space.SelectionTier {
		return overwrites(m.Base(), filtered)
	}
	coarser := func(one space.Member) bool { return one.Hierarchy == m.Hierarchy && !overwrites(one.Base(), filtered) }
	return m.Selection.Set.Find(sr.e, coarser).IsNull()
}

// isWhole reports whether a member, or each that it stands for, has all of its rows. The top member never has.
func (sr *subsetRules) isWhole(m space.Member) bool {
	partial := func(m space.Member) bool {
		m = m.Base()
		return m.Stored == nil || m.Stored.Omissions.Partial.Has(m.Ordinal)
	}
	if m.Kind != space.SelectionTier {
		return !partial(m)
	}
	return m.Selection.Set.Find(sr.e, func(other space.Member) bool { return other.Hierarchy == m.Hierarchy && partial(other) }).IsNull()
}

// Existing fails the cell unless a saved subset has the current members of some
// hierarchies and, for a formula, every member that exists with those.
func (g Guard) Existing(shape []*space.Hierarchy) {
	e := g.e
	for _, h := range shape {
		e.subset.requireKnownMember(h)
	}
	if g.reach >= InExisting && e.subset.leftSubset() {
		e.subset.requireDimensionsInSubset(func(h *space.Hierarchy) bool {
			return slices.ContainsFunc(shape, func(own *space.Hierarchy) bool {
				return unitOf(own, h.HasRelatives()) == unitOf(h, h.HasRelatives())
			})
		})
	}
}

// requireWholePeriods fails the cell if a saved subset cannot tell which periods under the current one it selects.
func (sr *subsetRules) requireWholePeriods(current space.Member, periods space.Set) {
	e := sr.e
	h := current.Hierarchy
	if !h.Stored.Cut.Filtered || e.lifted&e.space.liftBit(h) != 0 {
		return
	}
	partial := periods.Find(e, func(m space.Member) bool { return !sr.isWhole(m) })
	if partial.IsNull() && periods.Len() == 0 && current.Kind == space.TopTier && subsetTier(h) == nil && !h.HasRelatives() {
		partial = current
	}
	if !partial.IsNull() &&
		!slices.ContainsFunc(h.Dimension.Hierarchies, func(g *space.Hierarchy) bool { return g != h && subsetTier(g) != nil }) {
		fault.Missing("the formula moves from the selected periods of %s, and %s those", sr.nameOf(partial), leavesOut(h))
	}
}

// requireUnmerged fails the current cell if it stands for several hidden members, as an assignment is for each.
func (sr *subsetRules) requireUnmerged() {
	for _, t := range sr.merged {
		if m := sr.e.cur[t.Hierarchy.Index]; m.Tier == t && t.Stored.Omissions.Merged.Has(m.Ordinal) {
			fault.Missing("the cube's script computes this total from members of %s that the role hides", t.Hierarchy.UniqueName)
		}
	}
}
