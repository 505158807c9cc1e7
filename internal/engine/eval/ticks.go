package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// calendar finds the periods that a query has selected, and moves them.
type calendar struct {
	e         *Eval
	ticks     []Memo[ticks]                // by hierarchy
	timelines map[*Node][]*space.Hierarchy // see [calendar.timelinesOf]
}

// ticks is the periods that a query has selected within the current member of a
// time hierarchy. With January and February 2025 in a subselect:
//
//	current member   ticks
//	All, 2025, Q1    January and February
//	February         none, as all of it is selected
type ticks struct {
	periods space.Set // in order, and none under another; empty where the current member stands for itself
	// tied has each period with the members that were selected along with it, as in
	// {(January, Oslo), (February, Rome)}. It is empty where all have the same.
	tied space.Set

	span    olap.Set     // what the periods come to in the bottom level
	row     space.Member // the current member, if it is a period above them; otherwise null
	imposed bool         // a role has selected them all, and the query none
}

// isTimeline reports whether formulas that navigate in a hierarchy go by its selected periods.
func isTimeline(h *space.Hierarchy) bool {
	return h.Stored != nil && h.Dimension.Stored.Time && !h.Stored.ParentChild
}

// ticked returns the periods that a function starts from in place of h's current member.
func (cal *calendar) ticked(h *space.Hierarchy, reach Reach) ticks {
	e := cal.e
	selects := func(g *space.Hierarchy) bool { return e.cur[g.Index].Kind > space.StoredTier }
	e.implied(h) // whether there are any depends on it
	if reach == OnAxis && e.cur[h.Index].Kind != space.SelectionTier {
		return ticks{}
	}
	e.subset.requireRolesPeriods(h)
	if len(e.space.ticks) == 0 && !slices.ContainsFunc(h.Dimension.Hierarchies, selects) {
		return ticks{}
	}
	if cal.ticks == nil {
		cal.ticks = make([]Memo[ticks], len(e.cur))
	}
	return cal.ticks[h.Index].Get(e, func(e *Eval) ticks { return cal.findTicks(h) })
}

// tickLists returns what WHERE, the subselects, a role and a saved subset select that tells of periods of h.
func (cal *calendar) tickLists(h *space.Hierarchy) []space.Set {
	e := cal.e
	lists := e.Selected(nil)
	for _, g := range h.Dimension.Hierarchies {
		m := e.cur[g.Index]
		if !m.IsCalculated() || !tellsOf(g, h) {
			continue
		}
		parts := e.selections.flattened(space.Single(m), 0)
		if parts.Find(e, space.Member.IsCalculated).IsNull() {
			lists = append(lists, parts)
		}
	}
	for _, list := range e.space.ticks {
		var inForce []int
		for k, g := range list.Hierarchies() {
			if e.lifted&e.space.liftBit(g) == 0 {
				inForce = append(inForce, k)
			}
		}
		switch len(inForce) {
		case 0:
		case list.Arity():
			lists = append(lists, list)
		default:
			lists = append(lists, list.Project(e, inForce))
		}
	}
	return slices.DeleteFunc(lists, func(list space.Set) bool {
		return !slices.ContainsFunc(list.Hierarchies(), func(g *space.Hierarchy) bool { return tellsOf(g, h) })
	})
}

// tellsOf reports whether members of g can lie within one period of h.
func tellsOf(g, h *space.Hierarchy) bool {
	return g == h || g.Dimension == h.Dimension && h.HasRelatives() && settled(g.Tiers[len(g.Tiers)-1], h) != nil
}

// findTicks returns the highest of the listed periods that lie wholly within every list, and within the current member.
func (cal *calendar) findTicks(h *space.Hierarchy) (found ticks) {
	e := cal.e
	bottom := bottomOf(h)
	span := func(m space.Member) olap.Set { return olap.SetOfRanges(m.Under(bottom)) }
	current := e.implied(h)
	lists := cal.tickLists(h)
	within := current
	if current.Kind > space.StoredTier {
		within = h.Top()
	}
	if current.Kind == space.CalculatedTier && !slices.ContainsFunc(lists, func(list space.Set) bool { return list.Has(h) }) {
		return found
	}
	var listed []space.Member
	if within.Stored != nil {
		listed = append(listed, within)
	}
	selected := span(within)
	var byList [][]space.Member
	for _, list := range lists {
		periods, tied := cal.periodsOf(list, h)
		if slices.Contains(periods, h.Top()) {
			continue
		}
		if tied.Len() > 0 && found.tied.Len() > 0 {
			fault.Raise("two filters tie periods of %s to other members, so a formula cannot move them; select the periods on their own",
				h.UniqueName)
		} else if tied.Len() > 0 {
			found.tied = tied
		}
		spans := make([]olap.Range, len(periods))
		for i, period := range periods {
			spans[i] = period.Under(bottom)
		}
		selected = selected.Intersect(olap.SetOfRanges(spans...))
		listed = append(listed, periods...)
		byList = append(byList, periods)
	}
	listed = slices.DeleteFunc(listed, func(m space.Member) bool { return !within.Contains(m) || !selected.Covers(span(m)) })
	listed = cal.withoutPartial(listed, byList, span)
	periods := e.selections.withoutOverlaps(space.List(h.Shape(), listed).Distinct(e)).Hierarchize(e, false)
	if h.HasRelatives() {
		periods = e.Existing(periods)
	}
	e.subset.requireWholePeriods(current, periods)
	if periods.Len() == 1 && periods.Member(0, 0) == current && found.tied.Len() == 0 {
		return ticks{}
	}
	found = ticks{periods: periods, tied: cal.tieTo(periods, found.tied), span: selected}
	if current.Kind == space.StoredTier && periods.Len() > 0 && periods.Member(0, 0) != current {
		found.row = current
	}
	found.imposed = !h.Stored.Cut.Sliced && !slices.ContainsFunc(lists, func(list space.Set) bool { return !cal.isImposed(list) })
	return found
}

// isImposed reports whether a list of periods is a role's or a saved subset's.
func (cal *calendar) isImposed(list space.Set) bool {
	e := cal.e
	return slices.ContainsFunc(e.initial.ticks, func(own space.Set) bool {
		return own.Arity() == list.Arity() && slices.Equal(own.AppendTo(e, nil), list.AppendTo(e, nil))
	})
}

// withoutPartial drops the periods that only seem wholly selected, because a role or
// a saved subset leaves out the rest of them, where others in the list say what is. A stand-in
// keeps one that every list selects: the query asks for the rest of it too.
func (cal *calendar) withoutPartial(periods []space.Member, byList [][]space.Member, span func(space.Member) olap.Set) []space.Member {
	e := cal.e
	var whole []olap.Range
	for _, m := range periods {
		if e.subset.isWhole(m) {
			whole = append(whole, span(m)...)
		}
	}
	told := olap.SetOfRanges(whole...)
	askedFor := func(m space.Member) bool {
		omits := func(list []space.Member) bool {
			return !slices.ContainsFunc(list, func(period space.Member) bool { return period.Contains(m) })
		}
		return e.Lacks.Facts && m.Hierarchy.Stored.Cut.Sliced && !slices.ContainsFunc(byList, omits)
	}
	return slices.DeleteFunc(periods, func(m space.Member) bool { return !e.subset.isWhole(m) && told.Covers(span(m)) && !askedFor(m) })
}

// periodsOf returns the period of h that each tuple of a list lies in. If the
// tuples tie periods to other members, it also returns each period with those.
func (cal *calendar) periodsOf(list space.Set, h *space.Hierarchy) (periods []space.Member, tied space.Set) {
	e := cal.e
	shape := slices.Concat(h.Shape(), slices.DeleteFunc(slices.Clone(list.Hierarchies()), func(g *space.Hierarchy) bool {
		return tellsOf(g, h)
	}))
	var members []space.Member
	for _, tuple := range list.Tuples() {
		e.Step(1)
		members = append(members, cal.periodOf(tuple, h))
		for _, m := range tuple {
			if !tellsOf(m.Hierarchy, h) {
				members = append(members, m)
			}
		}
	}
	tuples := space.List(shape, members)
	if len(shape) == 1 {
		return members, tied
	}
	own := tuples.Project(e, []int{0}).Distinct(e)
	others := tuples.Project(e, space.Positions(e, len(shape))[1:]).Distinct(e)
	if own.Len()*others.Len() == tuples.Distinct(e).Len() {
		return own.AppendTo(e, nil), tied
	}
	tied = cal.withinCurrent(tuples)
	return tied.Project(e, []int{0}).AppendTo(e, nil), tied
}

// periodOf returns the deepest member of h that follows from a tuple.
func (cal *calendar) periodOf(tuple space.Tuple, h *space.Hierarchy) space.Member {
	e := cal.e
	period := h.Top()
	for _, m := range tuple {
		m = m.Base()
		switch {
		case !tellsOf(m.Hierarchy, h) || m.Kind == space.TopTier:
			continue
		case m.Stored == nil:
			fault.Raise("the selected periods include the calculated member %s, from which a formula cannot move in time; "+
				"select stored periods only",
				e.Reader.UniqueName(m))
		case m.Hierarchy != h && settled(m.Tier, h) == nil:
			continue
		case m.Hierarchy != h:
			m = e.Related(m, settled(m.Tier, h))
		}
		if !m.IsNull() && m.Depth > period.Depth {
			period = m
		}
	}
	return period
}

// withinCurrent narrows tuples, but for their first members, to the current members.
func (cal *calendar) withinCurrent(tuples space.Set) space.Set {
	e := cal.e
	var members []space.Member
	for _, tuple := range tuples.Tuples() {
		e.Step(1)
		fits := true
		for k := 1; k < len(tuple); k++ {
			switch current := e.implied(tuple[k].Hierarchy).Base(); {
			case current.Stored == nil || current.Contains(tuple[k]):
			case tuple[k].Contains(current):
				tuple[k] = current
			default:
				fits = false
			}
		}
		if fits {
			members = append(members, tuple...)
		}
	}
	return space.List(tuples.Hierarchies(), members)
}

// tieTo gives each of some periods the members that are tied to the listed periods which it lies in.
func (cal *calendar) tieTo(periods, listed space.Set) space.Set {
	var members []space.Member
	for _, tuple := range listed.Tuples() {
		cal.e.Step(periods.Len())
		for period := range periods.Members() {
			if tuple[0].Contains(period) {
				members = append(append(members, period), tuple[1:]...)
			} else if period.Contains(tuple[0]) {
				members = append(members, tuple...)
			}
		}
	}
	return space.List(listed.Hierarchies(), members)
}
