package eval

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/model"
)

// Lacks says what a saved copy lacks of the cube that it stands in for. Its JSON
// is part of the file format. The zero value is that of a whole cube, and of a
// copy that answers for itself.
//
// By itself, a copy of France answers as the cube does under a subselect of
// France: the All member is France's total. As a stand-in it has no such
// subselect. Each hierarchy of the slice starts out exposed, as if a formula had
// lifted its filter, and a cell is read only at a member that is whole:
//
//	SELECT FROM Sales                                   fails: All is not whole
//	SELECT FROM Sales WHERE Geo.France                  is answered
//	SELECT FROM (SELECT Geo.Lyon ON 0 FROM Sales)       is answered: Geo is confined to whole members
//	SELECT Geo.Country.Members ON 0 FROM Sales          fails: the list has gaps
type Lacks struct {
	Facts        bool `json:"facts,omitempty"`        // those outside the slice that its hierarchies tell of
	Untold       bool `json:"untold,omitempty"`       // others, so that no cell is sure to be whole
	Measures     bool `json:"measures,omitempty"`     // some stored ones
	Calculations bool `json:"calculations,omitempty"` // some calculated members
	Detail       bool `json:"detail,omitempty"`       // some hierarchies or levels
	// Defaults has the unique names of the hierarchies whose default member is not the cube's.
	Defaults []string `json:"defaults,omitempty"`
	// Namesakes has, in lower case, the names and keys that a missing member
	// shares with one that is there. With AnyName, they are not known.
	Namesakes []string `json:"namesakes,omitempty"`
	AnyName   bool     `json:"anyName,omitempty"`
}

// confine notes the hierarchies in which a subselect's set has only whole members.
func (e *Eval) confine(s *Space, set model.Set) {
	for _, factor := range set.Factors() {
		for _, g := range factor.Hierarchies() {
			if g.IsMeasures() || !g.Stored.Cut.Filtered {
				continue
			}
			for _, h := range g.Dimension.Hierarchies {
				loose := func(m model.Member) bool { return m.Hierarchy == g && !e.takesPlaceOfFilter(m, h) }
				if s.exposed&s.liftBit(h) != 0 && factor.Find(e, loose).IsNull() {
					s.exposed &^= s.liftBit(h)
				}
			}
		}
	}
}

// listsWhole reports whether an axis is sure to show only whole members of a hierarchy, and what lies above them.
func (e *Eval) listsWhole(h *model.Hierarchy, reach Reach) bool {
	s, filtered := e.space, false
	for _, g := range h.Dimension.Hierarchies {
		if g != h && (!e.Cube.Rules.Autoexists || slicedTier(g) == nil) || s.sliced&s.liftBit(g) == 0 {
			continue
		}
		bySlicer := reach == OnAxis && e.Cube.Rules.Autoexists && slices.ContainsFunc(s.base, func(m model.Member) bool {
			return m.Hierarchy != h && m.Hierarchy.Dimension == h.Dimension && m != s.defaults[m.Hierarchy.Index] && e.takesPlaceOfFilter(m, g)
		})
		if s.exposed&s.liftBit(g) != 0 && !bySlicer {
			return false
		}
		filtered = true
	}
	return filtered
}

// mayLeaveSlice reports whether the current cell may need what a saved slice or
// a role lacks, here or at other members of some hierarchies.
func (e *Eval) mayLeaveSlice(varying []*model.Hierarchy) bool {
	if !e.Lacks.Facts || !e.leftSlice() {
		return e.leftSlice()
	}
	return slices.ContainsFunc(e.Cube.Hierarchies[1:], func(h *model.Hierarchy) bool {
		if e.left()&e.space.liftBit(h) == 0 {
			return false
		}
		return !e.staysInSlice(h) || slices.ContainsFunc(varying, func(g *model.Hierarchy) bool { return g.Dimension == h.Dimension })
	})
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

// KnownDefault returns a hierarchy's default member, and fails the cell if a stand-in lacks that.
func (e *Eval) KnownDefault(h *model.Hierarchy) model.Member {
	if slices.Contains(e.Lacks.Defaults, h.UniqueName) {
		fault.Missing("%s", NoDefault(h))
	}
	return e.Default(h)
}

// NoDefault says that a stand-in lacks a hierarchy's default member.
func NoDefault(h *model.Hierarchy) string {
	return "the default member of " + h.UniqueName + " was not saved; name a member of it"
}

// RequireOwnName fails unless a short name can mean only a member that a stand-in has.
func (e *Eval) RequireOwnName(name string) {
	if e.Lacks.AnyName || slices.Contains(e.Lacks.Namesakes, strings.ToLower(name)) {
		fault.Missing("%s may also be a member that the saved slice leaves out; name it with its ancestors", name)
	}
}
