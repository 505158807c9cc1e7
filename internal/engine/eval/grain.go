package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// isCoarse reports whether some facts lie at an attribute that h's members may only imply.
func isCoarse(h *space.Hierarchy) bool {
	schema := h.Cube.Schema
	return h.HasRelatives() && slices.ContainsFunc(h.Cube.Measures, func(id olap.MeasureID) bool {
		link := schema.Groups[schema.Measures[id].Group].Link(h.Stored.Dimension)
		return link != nil && link.Levels != nil
	})
}

// coarsen makes current the members that a group's facts know of, where they
// follow from finer ones in other hierarchies: a month's target is its year's.
func (fa *facts) coarsen(group olap.GroupID) {
	e := fa.e
	for _, h := range fa.coarse {
		if link := e.Cube.Schema.Groups[group].Link(h.Stored.Dimension); link != nil && link.Levels != nil &&
			fa.reached(group, h.Tiers[0]) != nil {
			e.replace(e.implied(h))
			if m := e.cur[h.Index]; m.Kind == space.SelectionTier {
				fa.narrowSelection(m)
			}
		}
	}
}

// narrowSelection keeps of a multi-select what follows from the other hierarchies of
// its dimension. With two quarters selected, January's rate is that of the first.
func (fa *facts) narrowSelection(standIn space.Member) {
	e := fa.e
	h := standIn.Hierarchy
	implied := e.relatives.impliedUnder(h.Top())
	if implied == h.Top() || standIn.Selection.Mixed {
		return
	}
	selected := e.selections.inForce(standIn.Selection, nil)
	k := slices.Index(selected.Hierarchies(), h)
	var members []space.Member
	for _, tuple := range selected.Tuples() {
		e.Step(1)
		switch {
		case tuple[k].Contains(implied):
			members = append(members, tuple...)
			members[len(members)-len(tuple)+k] = implied
		case implied.Contains(tuple[k]):
			members = append(members, tuple...)
		}
	}
	for _, m := range e.selections.standIns(space.List(selected.Hierarchies(), members).Distinct(e)) {
		e.replace(m)
	}
}

// MoveToGrain moves to the members that a measure's facts know of: to the top of
// each dimension that they lack, and up to their grain in the others.
func (e *Eval) MoveToGrain(measure *olap.Measure) {
	e.facts.coarsen(measure.Group)
	var moves, restated, across []space.Member
	for _, h := range e.Cube.Hierarchies[1:] {
		e.reads |= e.bit(h.Index) &^ e.own
		m := e.cur[h.Index]
		own := representative(m)
		if e.facts.linkTo(measure, h) == nil {
			moves = append(moves, h.Top())
			continue
		}
		reached := e.facts.reached(measure.Group, own.Tier)
		switch {
		case own.Stored == nil || e.Cube.Schema.Groups[measure.Group].Repeats == olap.AsDialect:
		case reached == own.Tier:
			restated = append(restated, m)
		case m == own && e.facts.cutsAcross(measure, m.Tier):
			e.subset.requireRowsOf(h.Dimension)
			moves = append(moves, h.Top())
			across = append(across, m)
		case reached == nil:
			moves = append(moves, h.Top())
		case m.Kind == space.SelectionTier:
			moves = append(moves, e.selections.raised(m, reached))
		default:
			moves = append(moves, own.AncestorAt(reached))
		}
	}
	e.Move(moves...)
	for _, m := range restated { // a move in a related hierarchy may have reset it
		e.replace(m)
	}
	for _, m := range across {
		kept := e.facts.grainOf(measure, m.Hierarchy)
		touched := kept.SetOf(e.facts.grainsUnder(m, kept, true))
		if e.cur[kept.Hierarchy.Index].Kind == space.TopTier && touched.Len() > 0 {
			e.replace(e.selections.selection(touched).Members[0])
		}
	}
}

// grainOf returns the tier that a measure's facts are kept at, in a dimension whose rows are finer.
func (fa *facts) grainOf(measure *olap.Measure, h *space.Hierarchy) *space.Tier {
	e := fa.e
	return e.Cube.Tier(grain.Finest(e.Cube.Schema, fa.linkTo(measure, h)))
}

// cutsAcross reports whether a tier is neither known to a measure's facts nor below
// their grain, as colours are to a budget by category. The rows then tell which
// facts its members have. That also serves years, where nothing says that a quarter lies in one.
func (fa *facts) cutsAcross(measure *olap.Measure, t *space.Tier) bool {
	s := fa.e.Cube.Schema
	if s.Groups[measure.Group].Repeats == olap.AsDialect || fa.linkTo(measure, t.Hierarchy) == nil || s.Reaches(measure.Group, t.StoredID) {
		return false
	}
	kept := fa.grainOf(measure, t.Hierarchy)
	return kept.Hierarchy != t.Hierarchy && (!settles(t, kept) || t.Stored.Attribute == kept.Stored.Attribute)
}

// acrossFilter returns the filter for a member that cuts across a measure's grain. Unless
// that is the only filter, a measure that repeats needs a row which passes all of them.
func (fa *facts) acrossFilter(measure *olap.Measure, m space.Member, alone bool) olap.Filter {
	e := fa.e
	kept := fa.grainOf(measure, m.Hierarchy)
	repeats := e.Cube.RuleOf(measure).BelowGrain
	if repeats && !alone {
		return space.Single(m).Filter(e)
	}
	return olap.AnyOf(olap.Product{{Level: kept.StoredID, Members: fa.grainsUnder(m, kept, repeats)}})
}

// crossing is a tier that cuts across the one that some facts are kept at.
type crossing struct {
	across, kept *space.Tier
	partly       bool
}

// grainsUnder returns the members of a tier that lie wholly, or else partly, under a member of another hierarchy.
func (fa *facts) grainsUnder(m space.Member, kept *space.Tier, partly bool) olap.Set {
	key := crossing{m.Tier, kept, partly}
	under, ok := fa.crossings[key]
	if !ok {
		own, theirs := fa.e.relatives.pairs(m.Tier, kept)
		sharers := map[uint32]int{}
		for _, member := range theirs {
			sharers[member]++
		}
		under = map[uint32][]uint32{}
		for row, member := range theirs {
			if member != olap.None && (partly || sharers[member] == 1) {
				under[own[row]] = append(under[own[row]], member)
			}
		}
		if fa.crossings == nil {
			fa.crossings = map[crossing]map[uint32][]uint32{}
		}
		fa.crossings[key] = under
	}
	return olap.SetOf(slices.Clone(under[m.Ordinal])...)
}
