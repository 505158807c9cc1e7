package eval

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Lacks says what a saved copy lacks of the cube that it stands in for. Its JSON
// is part of the file format. The zero value is that of a whole cube, and of a
// copy that answers for itself.
//
// By itself, a copy of France answers as the cube does under a subselect of
// France: the All member is France's total. As a stand-in it has no such
// subselect. Each hierarchy of the subset starts out exposed, as if a formula had
// lifted its filter, and a cell is read only at a member that is whole:
//
//	SELECT FROM Sales                                   fails: All is not whole
//	SELECT FROM Sales WHERE Geo.France                  is answered
//	SELECT FROM (SELECT Geo.Lyon ON 0 FROM Sales)       is answered: Geo is confined to whole members
//	SELECT Geo.Country.Members ON 0 FROM Sales          fails: the list has gaps
type Lacks struct {
	Facts        bool `json:"facts,omitempty"`        // those outside the subset that its hierarchies tell of
	Untold       bool `json:"untold,omitempty"`       // others, so that no cell is sure to be whole
	Measures     bool `json:"measures,omitempty"`     // some stored ones
	Calculations bool `json:"calculations,omitempty"` // some calculated members
	Detail       bool `json:"detail,omitempty"`       // some hierarchies or levels
	Cubes        bool `json:"cubes,omitempty"`        // the database's others
	Relations    bool `json:"relations,omitempty"`    // which attributes follow from which, as XMLA does not tell
	Periods      bool `json:"periods,omitempty"`      // those that a role selects, where the subset selects its own
	// Defaults has the unique names of the hierarchies whose default member is not the cube's.
	Defaults []string `json:"defaults,omitempty"`
	// Namesakes has, in lower case, the names and keys that a missing member
	// shares with one that is there. With AnyName, they are not known.
	Namesakes []string `json:"namesakes,omitempty"`
	AnyName   bool     `json:"anyName,omitempty"`
}

// Names reports whether the cube may have a member, a level or a hierarchy that its copy does not.
func (l *Lacks) Names() bool { return l.Facts || l.Detail || l.Measures || l.Calculations }

// confinedBy returns those of a space's exposed bits whose hierarchies a set keeps to whole members.
func (sr *subsetRules) confinedBy(s *Space, set space.Set) (bits uint64) {
	if s.exposed == 0 {
		return 0
	}
	for _, factor := range set.Factors() {
		for _, g := range factor.Hierarchies() {
			if g.IsMeasures() || !g.Stored.Cut.Filtered {
				continue
			}
			for _, h := range g.Dimension.Hierarchies {
				loose := func(m space.Member) bool { return m.Hierarchy == g && !sr.takesPlaceOfFilter(m, h) }
				if s.exposed&s.liftBit(h) != 0 && factor.Find(sr.e, loose).IsNull() {
					bits |= s.liftBit(h)
				}
			}
		}
	}
	return bits
}

// listsWhole reports whether an axis is sure to show only whole members of a hierarchy, and what lies above them.
func (sr *subsetRules) listsWhole(h *space.Hierarchy, reach Reach) bool {
	e := sr.e
	s := e.space
	filtered := false
	for _, g := range h.Dimension.Hierarchies {
		if g != h && (!e.Cube.Rules.Autoexists || subsetTier(g) == nil) || s.subset&s.liftBit(g) == 0 {
			continue
		}
		bySlicer := reach == OnAxis && e.Cube.Rules.Autoexists && slices.ContainsFunc(s.base, func(m space.Member) bool {
			return m.Hierarchy != h && m.Hierarchy.Dimension == h.Dimension && m != s.defaults[m.Hierarchy.Index] &&
				sr.takesPlaceOfFilter(m, g)
		})
		if s.exposed&s.liftBit(g) != 0 && !bySlicer {
			return false
		}
		filtered = true
	}
	return filtered
}

// mayLeaveSubset reports whether the current cell may need what a saved subset or
// a role lacks, here or at other members of some hierarchies. Confined has
// the bits of those that the members keep to the subset, until a formula moves.
func (sr *subsetRules) mayLeaveSubset(varying []*space.Hierarchy, confined uint64) bool {
	e := sr.e
	if !e.Lacks.Facts || !sr.leftSubset() {
		return sr.leftSubset()
	}
	return slices.ContainsFunc(e.Cube.Hierarchies[1:], func(h *space.Hierarchy) bool {
		if sr.left()&e.space.liftBit(h) == 0 {
			return false
		}
		varies := slices.ContainsFunc(varying, func(g *space.Hierarchy) bool { return g.Dimension == h.Dimension })
		lifted := slices.ContainsFunc(h.Dimension.Hierarchies, func(g *space.Hierarchy) bool { return e.lifted&e.space.liftBit(g) != 0 })
		return !sr.staysInSubset(h) || varies && (lifted || confined&e.space.liftBit(h) == 0)
	})
}

// requireAbsent fails unless the cube too has no rows, within a filter, for the tuples of s that a
// stand-in found none for. That is sure where the tuple or the filter keeps to the subset. A copy
// of the USA and Lyon has France and has men, but cannot tell whether France has men.
func (sr *subsetRules) requireAbsent(s, found space.Set, f olap.Filter, inUnit func(*space.Hierarchy) bool) {
	e := sr.e
	if !e.Lacks.Facts || found.Len() == s.Len() {
		return
	}
	for _, h := range e.Cube.Hierarchies[1:] {
		if !inUnit(h) || !h.Stored.Cut.Sliced || !h.Stored.Cut.Filtered || sr.keepsToSubset(f, h) {
			continue
		}
		inSubset := func(m space.Member) bool { return inUnit(m.Hierarchy) && sr.takesPlaceOfFilter(m, h) }
		index := space.IndexOf(e, found)
		for _, tuple := range e.Admit(s).Tuples() {
			e.Check()
			if !slices.ContainsFunc(tuple, inSubset) && !index.Has(tuple) {
				fault.Missing("the statement asks which members of %s exist together, and the saved subset leaves out some of its rows",
					h.Dimension.UniqueName)
			}
		}
	}
}

// keepsToSubset reports whether all that a filter admits lies within what a subset has of a hierarchy.
func (sr *subsetRules) keepsToSubset(f olap.Filter, h *space.Hierarchy) bool {
	e := sr.e
	confines := func(term olap.Term) bool {
		outside := func(m space.Member) bool { return !sr.takesPlaceOfFilter(m, h) }
		return e.Cube.Tier(term.Level).SetOf(term.Members).Find(e, outside).IsNull()
	}
	return !slices.ContainsFunc(f.Products(), func(p olap.Product) bool { return !slices.ContainsFunc(p, confines) })
}

// Measures fails the cell if a stand-in lacks some of the stored measures.
func (g Guard) Measures() {
	if g.e.Lacks.Measures && g.reach != InRegion {
		fault.Missing("the statement lists the measures, and some were not saved")
	}
}

// Calculated fails the cell if a stand-in lacks some of the calculated members.
func (g Guard) Calculated() {
	if g.e.Lacks.Calculations && g.reach != InRegion {
		fault.Missing("the statement lists the calculated members, and some were not saved")
	}
}

// Levels fails the cell if a stand-in lacks some of a hierarchy's levels.
func (g Guard) Levels(h *space.Hierarchy) {
	if g.e.Lacks.Names() && h.Stored != nil && h.Stored.Cut.Shortened {
		fault.Missing("the formula needs all the levels of %s, and some were not saved", h.UniqueName)
	}
}

// Hierarchies fails the cell if a stand-in may lack some of the cube's hierarchies.
func (g Guard) Hierarchies() {
	if g.e.Lacks.Detail {
		fault.Missing("the formula needs all the hierarchies of the cube, and some may not have been saved")
	}
}

// AllBelow fails the cell if a stand-in lacks members under m, down to a depth, whatever the subselects keep.
func (g Guard) AllBelow(m space.Member, depth int) {
	if g.e.Lacks.Names() && g.reach != InRegion {
		Guard{g.e, InFormula}.Below(m, depth)
	}
}

// Property fails the cell if a member's property is a count of members, and a stand-in lacks some of those.
func (g Guard) Property(m space.Member, name string) {
	m = m.Base()
	switch {
	case !g.e.Lacks.Names() || m.Hierarchy.IsMeasures():
	case strings.EqualFold(name, "CHILDREN_CARDINALITY"):
		g.AllBelow(m, m.Depth+1)
	case m.Lacks() && (strings.EqualFold(name, "MEMBER_ORDINAL") || strings.EqualFold(name, "ID")):
		g.AllBelow(m.Hierarchy.Top(), m.Depth)
	}
}

// NoProperty fails the cell if a member may be without a property only because a stand-in lacks it.
func (g Guard) NoProperty(m space.Member, name string) {
	_, known := m.Hierarchy.Dimension.HasProperty(name)
	if !known && g.e.Lacks.Detail || g.e.Lacks.Relations && m.Base().Stored != nil && m.Hierarchy.HasRelatives() {
		fault.Missing("the formula needs the property %q of %s, which may not have been saved", name, g.e.Reader.UniqueName(m))
	}
}

// requireRowsOf fails the cell if a stand-in lacks some of a dimension's rows that lie under the current members.
func (sr *subsetRules) requireRowsOf(d *space.Dimension) {
	if sr.e.Lacks.Facts {
		sr.requireDimensionsInSubset(func(h *space.Hierarchy) bool { return h.Dimension == d })
	}
}

// requireRolesPeriods fails the cell if a stand-in cannot tell which periods a role selects under the current one.
func (sr *subsetRules) requireRolesPeriods(h *space.Hierarchy) {
	e := sr.e
	if e.Lacks.Periods && h.Stored.Cut.Sliced && !sr.isWhole(e.implied(h)) {
		fault.Missing("the formula moves from the periods of %s that the role shows, and the saved subset leaves out some", h.UniqueName)
	}
}

// requireRelations fails the cell if the dimension's other hierarchies narrow the context, and a
// stand-in cannot tell what that means for h. With Tea current, the cube knows that the current
// family is Drinks, and that a formula which names another family leaves Tea behind.
func (sr *subsetRules) requireRelations(h *space.Hierarchy) {
	e := sr.e
	if !e.Lacks.Relations || !h.HasRelatives() {
		return
	}
	for _, g := range h.Dimension.Hierarchies {
		e.reads |= e.bit(g.Index) &^ e.own
		subselected := e.space.liftBit(g)&^e.lifted != 0 && e.space.subselects(g)
		if g != h && (subselected || e.cur[g.Index] != g.Top()) {
			fault.Missing("the formula needs to know how %s relates to %s, which a copy from an XMLA server does not",
				h.UniqueName, g.UniqueName)
		}
	}
}

// requireKnownMember fails the cell if h, or a hierarchy that bears on it, is at a default member that a stand-in lacks.
func (sr *subsetRules) requireKnownMember(h *space.Hierarchy) {
	e := sr.e
	if len(e.Lacks.Defaults) == 0 {
		return
	}
	for _, g := range h.Dimension.Hierarchies {
		if g != h && !h.HasRelatives() || !slices.Contains(e.Lacks.Defaults, g.UniqueName) {
			continue
		}
		e.reads |= e.bit(g.Index) &^ e.own
		if m := e.cur[g.Index]; m.IsCalculated() && m == e.initial.defaults[g.Index] {
			fault.Missing("%s", NoDefault(g))
		}
	}
}

// KnownDefault returns a hierarchy's default member, and fails the cell if a stand-in lacks that.
func (e *Eval) KnownDefault(h *space.Hierarchy) space.Member {
	if slices.Contains(e.Lacks.Defaults, h.UniqueName) {
		fault.Missing("%s", NoDefault(h))
	}
	return e.Default(h)
}

// NoDefault says that a stand-in lacks a hierarchy's default member.
func NoDefault(h *space.Hierarchy) string {
	return "the default member of " + h.UniqueName + " was not saved; name a member of it"
}

// RequireOwnName fails unless a short name can mean only a member that a stand-in has.
func (e *Eval) RequireOwnName(name string) {
	if e.Lacks.AnyName || slices.Contains(e.Lacks.Namesakes, strings.ToLower(name)) {
		fault.Missing("%s may also be a member that the saved subset leaves out; name it with its ancestors", name)
	}
}
