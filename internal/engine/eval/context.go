package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// digest sums up the current members, and is kept in step with them.
type digest struct {
	signature uint64 // of their tiers
	special   int    // how many, measures aside, are computed and not read from facts
	own       uint64 // the hierarchies that the innermost memo has set for itself
	lifted    uint64 // the hierarchies that a formula has taken out of the subselect
	beyond    uint64 // those among them that a script has taken out of a role's filter
}

// Mark is a context to return to.
type Mark struct {
	digest
	trail int
}

// Mark notes the current context.
func (e *Eval) Mark() Mark { return Mark{e.digest, len(e.trail)} }

// Restore undoes every move since a mark.
func (e *Eval) Restore(m Mark) {
	for i := len(e.trail) - 1; i >= m.trail; i-- {
		old := e.trail[i]
		e.cur[old.Hierarchy.Index] = old
	}
	e.trail = e.trail[:m.trail]
	e.digest = m.digest
}

// Move makes members current, as iterating over a set does. Inside a
// formula that also frees their hierarchies from the subselect, and overwrites
// related attributes.
func (e *Eval) Move(members ...space.Member) {
	if e.inFormula {
		e.overwrite(members)
		return
	}
	for _, m := range members {
		e.Place(m)
	}
}

// overwrite is Move as inside a formula.
func (e *Eval) overwrite(members []space.Member) {
	for _, m := range members {
		e.relatives.release(m)
		if m.Kind == space.SelectionTier {
			e.placeTied(m)
		}
	}
	for _, m := range members {
		e.Place(m)
	}
}

// placeTied makes current the members that moved periods are tied to.
func (e *Eval) placeTied(standIn space.Member) {
	for _, other := range standIn.Selection.Members {
		if other != standIn {
			e.Place(other)
		}
	}
}

// Place makes a member current, and changes nothing else.
func (e *Eval) Place(m space.Member) {
	e.own |= e.bit(m.Hierarchy.Index) &^ sharedBit
	e.replace(m)
}

// replace is Place for a member that derives from the one that it replaces.
func (e *Eval) replace(m space.Member) {
	h := m.Hierarchy.Index
	old := e.cur[h]
	e.trail = append(e.trail, old)
	e.cur[h] = m
	if old.Tier != m.Tier && h != 0 {
		e.signature ^= old.Signature ^ m.Signature
		e.special += specialCount(m) - specialCount(old)
	}
}

func specialCount(m space.Member) int {
	if m.Kind == space.CalculatedTier || m.Kind == space.SelectionTier && m.Selection.Mixed {
		return 1
	}
	return 0
}

// Default returns a hierarchy's default member.
func (e *Eval) Default(h *space.Hierarchy) space.Member {
	return visibleOrNull(e.space.defaults[h.Index])
}

// SetDefault declares a default member, before anything is evaluated.
func (e *Eval) SetDefault(m space.Member) {
	e.initial.base[m.Hierarchy.Index] = m
	e.initial.defaults[m.Hierarchy.Index] = m
	e.replace(m)
	e.trail = e.trail[:0]
}

func visibleOrNull(m space.Member) space.Member {
	if m.Kind == space.TopTier && !m.Hierarchy.HasAll {
		return space.Member{}
	}
	return m
}

// Current returns a hierarchy's current member. It fails the cell if several are.
func (e *Eval) Current(h *space.Hierarchy) space.Member {
	e.subset.requireKnownMember(h)
	e.subset.requireRelations(h)
	m := e.implied(h)
	if m.Kind == space.SelectionTier {
		fault.Raise("%s has no single current member, since several are selected; iterate over EXISTING %s.Members, or select one",
			h.UniqueName, e.selections.selectedLevel(m).UniqueName)
	}
	if e.inFormula && !e.fromRow && e.space.multiple && !e.space.warned[h.Index] && e.selections.partlySelected(m) {
		e.RequireNeeded()
		e.space.warned[h.Index] = true
		e.Warn("a formula uses the current member of %s while the query selects only part of %s; "+
			"it sees %s, not the selection, so check its cells or iterate over an EXISTING set",
			h.UniqueName, h.Dimension.UniqueName, e.Reader.UniqueName(m))
	}
	return visibleOrNull(m)
}

// AtTop reports whether h is at its All member, leaving aside what other hierarchies imply.
func (e *Eval) AtTop(h *space.Hierarchy) bool {
	e.reads |= e.bit(h.Index) &^ e.own
	return e.cur[h.Index] == h.Top()
}

func (se *selections) selectedLevel(standIn space.Member) *space.Level {
	s := standIn.Selection
	return s.Set.Member(0, slices.Index(s.Members, standIn)).Level
}

// partlySelected reports whether m, as a current member, stands for something
// other than the facts that the query's filters leave of it.
func (se *selections) partlySelected(m space.Member) bool {
	e := se.e
	h := m.Hierarchy
	if m.IsCalculated() {
		return m == e.space.base[h.Index] && e.FormulaOf(m).aggregated() != nil
	}
	for _, g := range h.Dimension.Hierarchies {
		bit := e.space.liftBit(g)
		filtered := bit != 0 && e.lifted&bit == 0 && e.space.subselects(g)
		switch {
		case g == h && filtered && !e.space.holdsAll(m.Base()):
			return true
		case g != h && m.Kind == space.TopTier && e.Cube.Rules.Autoexists && (filtered || e.cur[g.Index].Kind == space.SelectionTier):
			return true
		}
	}
	return false
}

// CurrentTuple returns the current members, one for each hierarchy, as they are.
func (e *Eval) CurrentTuple() space.Tuple {
	e.reads |= readsContext &^ e.own
	return slices.Clone(e.cur)
}
