package eval

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Guard keeps one call from taking the members that a role or a saved copy has for all that there are.
//
// An axis shows what there is, so nothing fails there but in a stand-in (see [Lacks]). Under a role, hidden
// members do not exist for lists, but where the script computes a stored cell, nor for the user's own steps outside time.
type Guard struct {
	e     *Eval
	reach Reach
}

// Guard returns the guard of a call.
func (a *Args) Guard(e *Eval) Guard { return Guard{e, a.Reach} }

func (g Guard) inCubesFormula() bool {
	return g.reach >= InValue && g.e.calculation != nil && g.e.calculation.Scope == CubeScope
}

// standsIn reports whether the call is about a hierarchy of which a stand-in has a subset.
func (g Guard) standsIn(h *space.Hierarchy) bool {
	return g.e.Lacks.Facts && h.Stored.Cut.Sliced && g.reach != InRegion
}

// mindsSteps reports whether positions in a tier must be those of the whole level.
func (g Guard) mindsSteps(t *space.Tier) bool {
	if t == nil || t.Stored == nil || !t.Lacks() && len(t.Stored.Omissions.Partial) == 0 {
		return false
	}
	h := t.Hierarchy
	minds := g.reach >= InValue && (h.Stored.Cut.Sliced || h.Dimension.Stored.Time) || g.inCubesFormula() || g.standsIn(h)
	if minds && t.Stored.Omissions.Untold {
		fault.Missing("the formula goes by the order of %s, and %s some of its members", t.Level.UniqueName, leavesOut(h))
	}
	return minds
}

// beside fails the cell for want of the member some places from m.
func (g Guard) beside(m space.Member, places int) {
	side := "after"
	if places < 0 {
		side = "before"
	}
	missing := fmt.Sprintf("a member of %s %s %s", m.Level.UniqueName, side, g.e.Reader.UniqueName(m))
	if key := g.e.Reader.Key(m); m.Hierarchy.Stored.Cut.Sliced && m.Level.Period() == olap.Years && key.Type() == olap.Integer {
		year, _ := key.Decimal()
		missing = fmt.Sprintf("%s, such as %d", missing, year+int64(places))
	}
	fault.Missing("the formula needs %s, which %s", missing, leavesOut(m.Hierarchy))
}

// Lead returns the member n places after m in its level.
func (g Guard) Lead(m space.Member, n int) space.Member {
	m = m.Base()
	if !g.mindsSteps(m.Tier) {
		return m.Lead(n)
	}
	direction := 1
	left := n
	if n < 0 {
		direction = -1
		left = -n
	}
	for left > 0 {
		g.e.Step(1)
		gap := survey.GapAt(m.Stored, m.Ordinal)
		missing := int(gap.After)
		if direction < 0 {
			missing = int(gap.Before)
		}
		if left <= missing {
			g.beside(m, direction*left)
		}
		left -= missing
		next := int(m.Ordinal) + direction
		if next < 0 || next >= int(m.Count) {
			return space.Member{}
		}
		m.Ordinal = uint32(next)
		if !m.IsPlaceholder() {
			left--
		}
	}
	return m
}

// Landed returns the member that a shift has come to, which a role must show all of.
func (g Guard) Landed(m space.Member) space.Member {
	if g.mindsSteps(m.Tier) && !m.Hierarchy.Stored.Cut.Sliced && !g.e.subset.isWhole(m) {
		fault.Missing("the formula needs all of %s, and the role hides part of it", g.e.Reader.UniqueName(m))
	}
	return m
}

// Place returns the number of m's elder siblings, given how many of them there are here.
func (g Guard) Place(m space.Member, here int) int {
	m = m.Base()
	if !g.mindsSteps(m.Tier) {
		return here
	}
	elder := olap.Range{Lo: m.Up().Under(m.Tier).Lo, Hi: m.Ordinal + 1}
	for _, gap := range survey.GapsIn(m.Stored, elder) {
		here += int(gap.Elder)
	}
	return here
}

// Child returns the one among some siblings that has so many elder ones, or null.
func (g Guard) Child(siblings space.Set, place int) space.Member {
	if place < 0 || siblings.Len() == 0 {
		return space.Member{}
	}
	if !g.mindsSteps(siblings.Member(0, 0).Tier) {
		if place >= siblings.Len() {
			return space.Member{}
		}
		return siblings.Member(place, 0)
	}
	for m := range siblings.Members() {
		place -= int(survey.GapAt(m.Stored, m.Ordinal).Elder)
		switch {
		case place < 0:
			g.beside(m, place)
		case place == 0:
			return m
		}
		place--
	}
	last := siblings.Member(siblings.Len()-1, 0)
	if place < int(survey.GapAt(last.Stored, last.Ordinal).Younger) {
		g.beside(last, place+1)
	}
	return space.Member{}
}

// Cousin returns the member that lies below other as m does below its own
// ancestor at that depth.
func (g Guard) Cousin(m, other space.Member) space.Member {
	switch {
	case m.IsNull() || other.IsNull():
		return space.Member{}
	case m.Hierarchy != other.Hierarchy:
		fault.Raise("Cousin needs two members of one hierarchy, and these are of %s and %s",
			m.Hierarchy.UniqueName, other.Hierarchy.UniqueName)
	case m.Depth < other.Depth:
		return space.Member{}
	case m.Depth == other.Depth:
		return other
	}
	parent := g.Cousin(m.Parent(), other)
	g.requireCounted(m.Parent())
	g.requireCounted(parent)
	return g.Child(parent.Children(), g.Place(m, m.Siblings().Position(m)))
}

// requireCounted fails the cell where gaps in a ragged tree make it unknown how many children of a member are missing.
func (g Guard) requireCounted(parent space.Member) {
	parent = parent.Base()
	if parent.IsNull() || parent.Kind > space.StoredTier || parent.Hierarchy.IsMeasures() || parent.Hierarchy.Stored.ParentChild {
		return
	}
	ragged := false
	for _, t := range parent.Hierarchy.Tiers[parent.Depth+1:] {
		ragged = ragged ||
			len(t.Stored.Placeholders) > 0 && t.Stored.Placeholders.Minus(t.Stored.Omissions.Merged).Overlaps(parent.Under(t))
		unknown := func(gap olap.Gap) bool {
			return gap.Elder+gap.Younger >= survey.Uncounted || ragged && gap.Elder+gap.Younger > 0
		}
		if g.mindsSteps(t) && slices.ContainsFunc(survey.GapsIn(t.Stored, parent.Under(t)), unknown) {
			fault.Missing("the formula goes by the order of the children of %s, and %s some of them",
				g.e.subset.nameOf(parent), leavesOut(parent.Hierarchy))
		}
		if !ragged {
			return
		}
	}
}

// End returns m, which must be the first or the last member of its level under an ancestor.
func (g Guard) End(m, ancestor space.Member, last bool) space.Member {
	if m.IsNull() && !ancestor.IsNull() { // in a ragged tree, only missing members may reach that level
		g.AllBelow(ancestor, len(ancestor.Hierarchy.Tiers)-1)
	}
	for at := m.Base(); !at.IsNull() && at != ancestor.Base(); at = at.Up() {
		if !g.mindsSteps(at.Tier) {
			continue
		}
		switch gap := survey.GapAt(at.Stored, at.Ordinal); {
		case last && gap.Younger > 0:
			g.beside(at, 1)
		case !last && gap.Elder > 0:
			g.beside(at, -1)
		}
	}
	return m
}

// Window returns consecutive members of a level, among which none may be missing.
// It may have been meant to run further back, or further on, than the level does here.
func (g Guard) Window(members space.Set, back, on bool) space.Set {
	if members.Len() == 0 || !g.mindsSteps(members.Member(0, 0).Tier) {
		return members
	}
	first := members.Member(0, 0)
	last := members.Member(members.Len()-1, 0)
	for _, gap := range survey.GapsIn(first.Stored, olap.Range{Lo: first.Ordinal, Hi: last.Ordinal + 1}) {
		m := space.Member{Tier: first.Tier, Ordinal: gap.Member}
		switch {
		case gap.Before > 0 && (back || m != first):
			g.beside(m, -1)
		case gap.After > 0 && (on || m != last):
			g.beside(m, 1)
		}
	}
	for m := range members.Members() {
		g.Landed(m)
	}
	return members
}

// Above returns the ancestor that was found for m. Where none was, none may be hidden.
func (g Guard) Above(m, ancestor space.Member) space.Member {
	if !ancestor.IsNull() || m.IsNull() || m.Hierarchy.IsMeasures() {
		return ancestor
	}
	if h := m.Hierarchy; h.Stored.Cut.Topless && (g.inCubesFormula() || g.reach >= InValue && h.Dimension.Stored.Time) {
		fault.Missing("the formula needs a member above %s, which the role hides", g.e.Reader.UniqueName(m))
	}
	return ancestor
}

// Bottom is the depth that lies below every level.
const Bottom = math.MaxInt32

// Below fails the cell if members are missing under m, down to a depth.
func (g Guard) Below(m space.Member, depth int) {
	m = m.Base()
	if m.IsNull() || m.Kind > space.StoredTier {
		return
	}
	h := m.Hierarchy
	if h.IsMeasures() {
		g.Measures()
		return
	}
	g.Deeper(m, depth)
	what := "the formula"
	switch {
	case g.standsIn(h) && (g.reach <= InValue || g.e.listsTicked):
		what = "the statement"
		if g.e.subset.listsWhole(h, g.reach) {
			return
		}
	case g.reach != InFormula || !h.Stored.Cut.Sliced && !g.e.strict || g.e.listsTicked:
		return
	}
	lacks := func(gap olap.Gap) bool { return gap.Elder+gap.Younger > 0 }
	for _, t := range h.Tiers[m.Depth+1:] {
		if t.Depth > depth {
			return
		}
		if t.Stored.Omissions.Untold || slices.ContainsFunc(survey.GapsIn(t.Stored, m.Under(t)), lacks) {
			advice := "EXISTING lists those that are left"
			if g.standsIn(h) {
				advice = "a subselect can keep to those that are left"
			}
			fault.Missing("%s lists the members under %s, and %s some of %s; %s",
				what, g.e.subset.nameOf(m), leavesOut(h), t.Level.UniqueName, advice)
		}
		if t.Depth == depth && !h.Stored.ParentChild && t.Stored.Placeholders.Overlaps(m.Under(t)) {
			depth++ // the children of a gap in a ragged tree stand in for it
		}
	}
}

// IsLeaf reports whether m has no children. One of the cube's formulas must not take it for a leaf because they are missing.
func (g Guard) IsLeaf(m space.Member) bool {
	g.Deeper(m, m.Depth+1)
	if !m.IsLeaf() {
		return false
	}
	m = m.Base()
	if m.Stored == nil || m.Depth+1 == len(m.Hierarchy.Tiers) || !g.inCubesFormula() && !m.Hierarchy.Stored.Cut.Sliced {
		return true
	}
	below := m.Hierarchy.Tiers[m.Depth+1]
	children := m.Below()
	bereft := children.Len() > 0 // by a data member, which only a parent has
	if !m.Hierarchy.Stored.ParentChild {
		bereft = children.Len() == 0 || below.Stored.Omissions.Merged.Overlaps(m.Under(below))
	}
	if bereft && below.Lacks() {
		fault.Missing("the formula asks whether %s has children, and %s them", g.e.subset.nameOf(m), leavesOut(m.Hierarchy))
	}
	return true
}

// DataMember returns the member that holds m's own facts, which must not be merged with its descendants'.
func (g Guard) DataMember(m space.Member) space.Member {
	h := m.Hierarchy
	if base := m.Base(); base.Stored != nil && h.Stored.ParentChild && h.Stored.Cut.Shortened && base.Tier == bottomOf(h) &&
		!base.IsData() && g.reach >= InValue {
		fault.Missing("the formula needs the facts of %s itself, and the levels below it are hidden or were not saved",
			g.e.subset.nameOf(base))
	}
	own := m.DataMember()
	if own.IsIdle() && g.standsIn(h) {
		fault.Missing("the formula needs the facts of %s itself, which the saved subset leaves out", g.e.subset.nameOf(m.Base()))
	}
	return own
}

// Deeper fails one of the cube's own formulas, or any on a stand-in, if it looks under m for a depth that is missing here.
func (g Guard) Deeper(m space.Member, depth int) {
	minds := g.inCubesFormula() || g.e.Lacks.Detail && g.reach != InRegion
	if h := m.Hierarchy; minds && h.Stored != nil && h.Stored.Cut.Shortened && depth >= len(h.Tiers) {
		fault.Missing("the formula needs the levels of %s below %s, which are hidden or were not saved",
			h.UniqueName, h.Levels[len(h.Levels)-1].UniqueName)
	}
}

// Found returns a member that was looked for in a hierarchy. Where none was found, none may be missing.
func (g Guard) Found(m space.Member, h *space.Hierarchy) space.Member {
	if m.IsNull() && slices.ContainsFunc(h.Tiers, g.mindsSteps) {
		fault.Missing("the formula looks for a member of %s that may be one of those which %s", h.UniqueName, leavesOut(h))
	}
	return m
}

// Bound returns what a text of MDX that was built for this cell binds to. The
// cube's own formula must not find a namesake of a missing member, and no formula
// may take a member's absence from a saved subset for a mistake.
func (g Guard) Bound(text string, bind func() *Node) (n *Node) {
	hierarchies := g.e.Cube.Hierarchies
	lacking := slices.IndexFunc(hierarchies, func(h *space.Hierarchy) bool {
		return slices.ContainsFunc(h.Tiers, (*space.Tier).Lacks) && (g.inCubesFormula() || g.reach >= InValue && h.Stored.Cut.Sliced)
	})
	if lacking < 0 {
		return bind()
	}
	err := fault.Try(func() { n = bind() })
	switch {
	case err == nil && n.Loose && g.inCubesFormula():
		fault.Missing("the short name in the text %q may be that of a member which %s; name it by its key or in full",
			text, leavesOut(hierarchies[lacking]))
	case err != nil && errors.Is(err, olap.ErrUnknownName):
		fault.Missing("%s; it may be something that %s", err.Message, leavesOut(hierarchies[lacking]))
	case err != nil:
		fault.Throw(err)
	}
	return n
}
