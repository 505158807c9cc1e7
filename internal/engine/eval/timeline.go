package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// A function that navigates from the current member of a time hierarchy knows
// nothing of selections. Where periods are ticked, the call is computed with one
// of them current at a time, and its [Spread] says for which, and what becomes of
// the results. With January and February 2025 ticked:
//
//	ParallelPeriod([Year], 1)         each    January and February 2024, as one stand-in
//	Ytd()                             last    {January, February}
//	OpeningPeriod([Day]).PrevMember   first   31 December: a chain goes by the first link that picks
//	CurrentMember.Parent              common  Q1; with April ticked too, it fails

// Unfolded returns the members that m stands for: moved periods, or m alone.
func (e *Eval) Unfolded(m space.Member) space.Set {
	if m.Kind != space.SelectionTier {
		return space.Single(m)
	}
	selected := m.Selection.Set
	if selected.Arity() == 1 {
		return selected
	}
	periods := selected.Project(e, []int{0}).Distinct(e)
	if periods.Len() > 1 {
		refuseTied(m.Hierarchy)
	}
	return periods
}

func refuseTied(h *space.Hierarchy) {
	fault.Raise("the query ties each selected period of %s to other members, and a set of periods would lose that; "+
		"select the periods on their own", h.UniqueName)
}

// startingPoints returns those of the ticked periods that the spread starts from.
func (d *departure) startingPoints(e *Eval, periods space.Set) space.Set {
	switch d.spread {
	case FirstPeriod:
		return periods.Slice(e, 0, 1)
	case LastPeriod:
		return periods.Slice(e, periods.Len()-1, periods.Len())
	default:
		return periods
	}
}

// from computes an expression with a period as the current member.
func from[T any](e *Eval, period space.Member, expr func(*Eval) T) T {
	e.Step(1)
	mark := e.Mark()
	e.overwrite(space.Tuple{period})
	result := expr(e)
	e.Restore(mark)
	return result
}

func (d *departure) disagree(e *Eval, a, b space.Member) {
	fault.Raise("%s has one result for %s and another for %s, which are both selected; select fewer periods, or put them on an axis",
		d.function, e.Reader.UniqueName(a), e.Reader.UniqueName(b))
}

// start returns the ticked periods, and whether the call is to go by them. With misses it is not to be computed at all.
func (d *departure) start(e *Eval) (ticked ticks, spreads, known bool) {
	misses := e.misses
	ticked = e.calendar.ticked(d.hierarchy, d.reach)
	if e.misses != misses || ticked.periods.Len() == 0 {
		return ticked, false, e.misses == misses
	}
	if first := d.chain[0]; ticked.row.IsNull() && ticked.imposed && first.heading == Down && first.relative {
		return ticked, false, true // under a role, the All member's children are the visible ones
	}
	if ticked.row.IsNull() {
		d.checkSelection(e, ticked.periods)
		return ticked, true, true
	}
	return ticked, d.spreadsUnderRow(e, ticked), true
}

// checkSelection fails a call that goes by the level of the ticked periods, where that has no meaning.
func (d *departure) checkSelection(e *Eval, periods space.Set) {
	own := d.chain[len(d.chain)-1]
	first := periods.Member(0, 0)
	switch {
	case own.steps() && d.spread == EachPeriod:
		if other := periods.Find(e, func(m space.Member) bool { return m.Tier != first.Tier }); !other.IsNull() {
			fault.Raise("%s would move %s and %s by steps of different lengths; select periods of one level, or put them on an axis",
				d.function, e.Reader.UniqueName(first), e.Reader.UniqueName(other))
		}
	case own.heading == Down && own.relative && len(d.chain) == 1 && periods.Len() > 1 && e.AtTop(d.hierarchy):
		if leaf := periods.Find(e, space.Member.IsLeaf); !leaf.IsNull() {
			fault.Raise("%s looks below the selected periods, and %s has nothing below it; put the periods on an axis",
				d.function, e.Reader.UniqueName(leaf))
		}
	}
}

func (d *departure) member(step MemberExpr) MemberExpr {
	return func(e *Eval) space.Member {
		ticked, spreads, known := d.start(e)
		switch underRow := !ticked.row.IsNull(); {
		case !known:
			return space.Member{}
		case !spreads && ticked.periods.Len() == 0:
			return step(e)
		case !spreads:
			return fromRow(e, step)
		case underRow && d.chain[0].heading == Down:
			return d.endUnderRow(e, ticked, step)
		case underRow && d.chain[0].steps():
			return d.shiftRow(e, ticked, step)
		case d.spread == EachPeriod:
			return e.calendar.shift(ticked, step)
		}
		periods := d.startingPoints(e, ticked.periods)
		first := periods.Member(0, 0)
		result := from(e, first, step)
		for period := range periods.Slice(e, 1, periods.Len()).Members() {
			if from(e, period, step) != result {
				d.disagree(e, first, period)
			}
		}
		return result
	}
}

// shift moves each ticked period, and returns what stands for those that stay in the calendar.
func (cal *calendar) shift(ticked ticks, step MemberExpr) space.Member {
	e := cal.e
	tuples := ticked.tied
	if tuples.Len() == 0 {
		tuples = ticked.periods
	}
	var moved []space.Member
	for _, tuple := range tuples.Tuples() {
		if m := from(e, tuple[0], step); !m.IsNull() {
			moved = append(append(moved, m), tuple[1:]...)
		}
	}
	if ticked.periods.Len() > 1 {
		e.shifting = &shifting{e.calculation, e.shifting}
	}
	if len(moved) == 0 {
		return space.Member{}
	}
	selected := space.List(space.Tuple(moved[:tuples.Arity()]).Shape(), moved).Distinct(e)
	if selected.Len() == 1 && selected.Arity() == 1 {
		return moved[0]
	}
	return e.selections.selection(selected).Members[0]
}

func (d *departure) set(list SetExpr) SetExpr {
	return func(e *Eval) space.Set {
		ticked, spreads, known := d.start(e)
		switch {
		case !known:
			return space.EmptySet(d.hierarchy.Shape())
		case !spreads && ticked.periods.Len() == 0:
			return list(e)
		case !spreads:
			return fromRow(e, list)
		case !ticked.row.IsNull() && d.chain[0].heading == Down:
			return d.listUnderRow(e, ticked, list)
		}
		periods := d.startingPoints(e, ticked.periods)
		first := periods.Member(0, 0)
		result := from(e, first, list)
		if periods.Len() == 1 {
			return result
		}
		if d.spread == EachPeriod && ticked.tied.Len() > 0 {
			refuseTied(d.hierarchy)
		}
		members := e.Admit(result).AppendTo(e, nil)
		for period := range periods.Slice(e, 1, periods.Len()).Members() {
			own := e.Admit(from(e, period, list))
			if d.spread == EachPeriod {
				members = own.AppendTo(e, members)
			} else if !slices.Equal(own.AppendTo(e, nil), members) {
				d.disagree(e, first, period)
			}
		}
		return e.Admit(space.List(d.hierarchy.Shape(), members)).Distinct(e)
	}
}

// enterOnlyPeriods makes current, for a formula that navigates in time, the one period
// that is selected. The formula's tests of the current member then agree with its steps.
func (cal *calendar) enterOnlyPeriods(formula *Node) {
	e := cal.e
	if len(e.space.ticks) == 0 {
		return
	}
	for _, h := range cal.timelinesOf(formula) {
		if e.implied(h).Kind != space.TopTier {
			continue
		}
		if ticked := cal.ticked(h, InFormula); ticked.periods.Len() == 1 && ticked.tied.Len() == 0 {
			e.replace(ticked.periods.Member(0, 0))
		}
	}
}

// timelinesOf returns the time hierarchies that a formula navigates in, itself or through the calculated members that it names.
func (cal *calendar) timelinesOf(formula *Node) []*space.Hierarchy {
	found, known := cal.timelines[formula]
	if known {
		return found
	}
	seen := map[*Node]bool{}
	for waiting := []*Node{formula}; len(waiting) > 0; waiting = waiting[1:] {
		n := waiting[0]
		if n == nil || seen[n] {
			continue
		}
		seen[n] = true
		waiting = append(waiting, n.Args...)
		for _, h := range n.timelines {
			if !slices.Contains(found, h) {
				found = append(found, h)
			}
		}
		if m, ok := n.ConstantMember(); ok && m.IsCalculated() {
			// Its own cells report that it does not bind.
			_ = fault.Try(func() { waiting = append(waiting, cal.e.FormulaOf(m).bound().Body) })
		}
	}
	if cal.timelines == nil {
		cal.timelines = map[*Node][]*space.Hierarchy{}
	}
	cal.timelines[formula] = found
	return found
}

// coversTicks reports whether an assignment navigates in time, and its region has each period
// that a subselect selects. That counts for a member which is only a constant until it is assigned.
func (cal *calendar) coversTicks(a *Assignment, f *Formula) bool {
	e := cal.e
	if a.Value == nil || len(e.space.ticks) == 0 || f == nil || !f.Member.Calculated.Total.IsNull() || !f.bound().Body.Constant {
		return false
	}
	return slices.ContainsFunc(cal.timelinesOf(a.Value), func(h *space.Hierarchy) bool {
		if e.implied(h).Kind != space.TopTier {
			return false
		}
		periods := cal.ticked(h, InFormula).periods
		covered := periods.Len() > 0
		e.eachPart(periods, func(space.Tuple) bool {
			covered = a.Region.locate(e, func(space.Member) bool { return false }).inside()
			return covered
		})
		return covered
	})
}

// shifting lists the calculations in progress that have moved several periods at once.
type shifting struct {
	calculation *Rank
	outer       *shifting
}

// begin notes the calculation whose formula runs from here on. One that comes
// back to itself by moving several periods, as a running total that adds its own
// previous value does, would count each period several times.
func (e *Eval) begin(calculation *Rank) {
	for s := e.shifting; s != nil; s = s.outer {
		if s.calculation == calculation {
			e.Volatile() // whether it fails depends on what is in progress
			fault.Raise("a formula that builds on its own value in another period has no one result for several selected periods; " +
				"select one, or put the periods on an axis")
		}
	}
	e.calculation = calculation
}
