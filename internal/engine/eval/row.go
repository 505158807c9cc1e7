package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Ticked periods may lie under a current member that is a period itself, such as a
// row's. A function that goes by its member's level then keeps the row's. With
// January and February 2025 ticked, on the row of the first quarter:
//
//	Parent       2025
//	Children     January and February
//	LastChild    February
//	PrevMember   October and November, which have their places in the quarter before

// spreadsUnderRow reports whether a call goes by the periods that are ticked under a row, and not by the row alone.
func (d *departure) spreadsUnderRow(e *Eval, ticked ticks) bool {
	first := d.chain[0]
	later := d.chain[1:]
	byLevel := func(l link) bool { return l.heading != 0 && l.relative }
	switch {
	case first.heading == up:
		return false
	case first.heading == Down:
		return len(later) == 0 // the rest of a chain goes on from what that gives
	case ticked.imposed && slices.ContainsFunc(d.chain, byLevel):
		return false // the user has selected nothing, and the guards see to what the role hides
	case first.steps() && !slices.ContainsFunc(later, func(l link) bool { return !l.steps() }):
	case first.steps() || slices.ContainsFunc(later, func(l link) bool { return byLevel(l) && l.heading != Along }):
		fault.Raise("%s goes by the level of %s, of which only part is selected; select all of it, or put the selected periods on an axis",
			d.function, e.Reader.UniqueName(ticked.row))
	}
	return true
}

// fromRow computes an expression that means to start from the row, whatever is ticked under it.
func fromRow[T any](e *Eval, expr func(*Eval) T) T {
	was := e.fromRow
	e.fromRow = true
	result := expr(e)
	e.fromRow = was
	return result
}

// shiftRow moves the row, and gives the ticked periods their places under the member that it comes to.
func (d *departure) shiftRow(e *Eval, ticked ticks, step MemberExpr) space.Member {
	guard := Guard{e, d.reach}
	moved := from(e, ticked.row, step)
	return e.calendar.shift(ticked, func(e *Eval) space.Member { return guard.Landed(guard.Cousin(e.implied(d.hierarchy), moved)) })
}

// endUnderRow returns the row's first or last descendant that is ticked, of the level that a call goes down to.
func (d *departure) endUnderRow(e *Eval, ticked ticks, step MemberExpr) space.Member {
	ends := d.startingPoints(e, ticked.periods)
	end := ends.Member(0, 0)
	found := end.AncestorAt(d.hierarchy.Tiers[ticked.row.Depth+1])
	if !d.chain[0].relative {
		found = from(e, end, step)
		for above := end.Parent(); found.IsNull() && above.Depth >= ticked.row.Depth && !above.IsNull(); above = above.Parent() {
			found = from(e, above, step)
		}
	}
	if !found.IsNull() && found != ticked.row {
		d.requireSelected(e, ticked, found)
	}
	return found
}

// listUnderRow returns those of the row's descendants that are ticked.
func (d *departure) listUnderRow(e *Eval, ticked ticks, list SetExpr) space.Set {
	if ticked.tied.Len() > 0 {
		refuseTied(d.hierarchy)
	}
	e.listsTicked = true
	listed := e.Admit(fromRow(e, list))
	e.listsTicked = false
	return listed.Keep(e, func(t space.Tuple) bool {
		touched := ticked.span.Overlaps(t[0].Under(bottomOf(d.hierarchy)))
		if touched {
			d.requireSelected(e, ticked, t[0])
		}
		return touched
	})
}

// requireSelected fails the cell unless all of a period is ticked, since a move to it would leave the selection.
func (d *departure) requireSelected(e *Eval, ticked ticks, m space.Member) {
	covered := ticked.span.Covers(olap.SetOfRanges(m.Under(bottomOf(d.hierarchy))))
	if !ticked.imposed && (!covered || !e.subset.isWhole(m) && d.hierarchy.Stored.Cut.Sliced) {
		fault.Raise("%s comes to %s, of which only part is selected; select all of it, or name a lower level",
			d.function, e.Reader.UniqueName(m))
	}
}

func bottomOf(h *space.Hierarchy) *space.Tier { return h.Tiers[len(h.Tiers)-1] }
