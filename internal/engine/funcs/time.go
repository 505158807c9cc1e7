package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func periods() []*eval.Func {
	timed := shaped(timeShape)
	toLast := spreads(eval.LastPeriod)
	return []*eval.Func{
		call("PeriodsToDate", "level? member?", periodsToDate, timed, toLast,
			doc("Gives the members of a member's level from the start of its ancestor at a level, or of its parent, up to itself.",
				"PeriodsToDate([Time].[Quarter], [Time].[May24])", "{Apr24, May24}")),
		call("Ytd", "member?", toDate(olap.Years, "years"), timed, toLast,
			doc("PeriodsToDate at the level of years.", "Ytd([Time].[Feb25])", "{Jan25, Feb25}")),
		call("Qtd", "member?", toDate(olap.Quarters, "quarters"), timed, toLast,
			doc("PeriodsToDate at the level of quarters.", "Qtd([Time].[May24])", "{Apr24, May24}")),
		call("Mtd", "member?", toDate(olap.Months, "months"), timed, toLast,
			doc("PeriodsToDate at the level of months.", "Mtd([Time].[May24])", "{May24}")),
		call("Wtd", "member?", toDate(olap.Weeks, "weeks"), timed, toLast,
			doc("PeriodsToDate at the level of weeks. It fails in a hierarchy that has none.", "IsError(Wtd().Count)", "true")),
		call("LastPeriods", "count member?", lastPeriods, timed, toLast, along,
			doc("Gives so many members of a level, ending with a member. A negative count starts with it.",
				"LastPeriods(2, [Time].[Jan25])", "{Jun24, Jan25}")),
		call("ParallelPeriod", "level? count? member?", parallelPeriod, timed, spreads(eval.EachPeriod), aside,
			doc("Gives the member that has the same place in an earlier member of a level, or in the previous parent.",
				"ParallelPeriod([Time].[Year], 1, [Time].[Feb25])", "Feb24")),
		call("OpeningPeriod", "level? member?", boundary(false), timed, spreads(eval.FirstPeriod), down,
			doc("Gives a member's first descendant at a level, or its first child.",
				"OpeningPeriod([Time].[Month], [Time].[24Q2])", "Apr24")),
		call("ClosingPeriod", "level? member?", boundary(true), timed, toLast, down,
			doc("Gives a member's last descendant at a level, or its last child.",
				"ClosingPeriod([Time].[Month], [Time].[2024])", "Jun24")),
		call("ClosingPeriod", "member", func(a *eval.Args) eval.MemberExpr {
			return boundary(true)(&eval.Args{Nodes: []*eval.Node{nil, a.Nodes[0]}, Reach: a.Reach})
		}, toLast, down, doc("Gives a member's last child.", "ClosingPeriod([Time].[2024])", "24Q2")),
	}
}

// timeShape is that of the level and the member, or else the cube's time hierarchy.
func timeShape(a *eval.Args) (shape []*space.Hierarchy) {
	given := false
	for i, n := range a.Nodes {
		if n != nil && n.Type != eval.Scalar {
			given = true
			if shape != nil && n.Shape != nil && n.Shape[0] != shape[0] {
				a.Refuse("the level is in %s and the member in %s; both must be in one hierarchy",
					shape[0].UniqueName, n.Shape[0].UniqueName)
			}
			shape = space.CommonShape(shape, a.Shape(i))
		}
	}
	if given {
		return shape
	} else if a.Eval.Cube.Time == nil {
		a.Refuse("the cube has no time dimension to assume; name a member")
	}
	return a.Eval.Cube.Time.Shape()
}

// period returns a time function's level, which is nil if it is omitted, and
// its member, which is null if there is nothing to start from.
func period(e *eval.Eval, a *eval.Args, levelArg, memberArg int) (*space.Level, space.Member) {
	if !a.Has(levelArg) {
		return nil, startOf(e, a, memberArg, e.Cube.Time)
	}
	level := a.Level(levelArg)(e)
	if level == nil {
		return nil, space.Member{}
	}
	m := startOf(e, a, memberArg, level.Hierarchy)
	if !m.IsNull() {
		requireLevelOf(level, m.Hierarchy)
	}
	return level, m
}

// startOf returns a time function's member or, if that is omitted, the current one of h.
func startOf(e *eval.Eval, a *eval.Args, memberArg int, h *space.Hierarchy) space.Member {
	if !a.Has(memberArg) {
		return e.Current(h)
	}
	return a.Member(memberArg)(e)
}

// since returns the members from the start of an ancestor up to m.
func since(guard eval.Guard, m, ancestor space.Member) space.Set {
	switch m = m.Base(); {
	case m.IsNull():
		return space.Set{}
	case guard.Above(m, ancestor).IsNull():
		return space.EmptySet(m.Hierarchy.Shape())
	case m.Stored == nil:
		return space.Single(m)
	}
	members := m.Visible(olap.Range{Lo: ancestor.Under(m.Tier).Lo, Hi: m.Ordinal + 1})
	guard.End(end(members, false), ancestor, false)
	return guard.Window(members, false, false)
}

func periodsToDate(a *eval.Args) eval.SetExpr {
	return func(e *eval.Eval) space.Set {
		level, m := period(e, a, 0, 1)
		if level == nil {
			return since(a.Guard(e), m, m.Parent())
		}
		return since(a.Guard(e), m, m.Ancestor(level))
	}
}

func toDate(span olap.Period, spans string) func(*eval.Args) eval.SetExpr {
	return func(a *eval.Args) eval.SetExpr {
		return func(e *eval.Eval) space.Set {
			m := startOf(e, a, 0, e.Cube.Time)
			if m.IsNull() {
				return space.EmptySet(a.Shape(0))
			}
			i := slices.IndexFunc(m.Hierarchy.Levels, func(l *space.Level) bool { return l.Period() == span })
			if i < 0 {
				fault.Raise("%s has no level of %s; use PeriodsToDate with one of its levels", m.Hierarchy.UniqueName, spans)
			}
			return since(a.Guard(e), m, m.Ancestor(m.Hierarchy.Levels[i]))
		}
	}
}

func lastPeriods(a *eval.Args) eval.SetExpr {
	count := a.Int(0, 0)
	return func(e *eval.Eval) space.Set {
		m := startOf(e, a, 1, e.Cube.Time)
		if m.IsNull() {
			return space.EmptySet(a.Shape(1))
		}
		all := peers(e, m)
		n := count(e)
		i := all.Position(m)
		if n < 0 {
			return a.Guard(e).Window(all.Slice(e, i, i-n), false, i-n > all.Len())
		}
		return a.Guard(e).Window(all.Slice(e, i+1-n, i+1), i+1 < n, false)
	}
}

func parallelPeriod(a *eval.Args) eval.MemberExpr {
	count := a.Int(1, 1)
	return func(e *eval.Eval) space.Member {
		level, m := period(e, a, 0, 2)
		above := m.Parent()
		if level != nil {
			above = m.Ancestor(level)
		}
		guard := a.Guard(e)
		if guard.Above(m, above).IsNull() {
			return above
		}
		return guard.Landed(guard.Cousin(m, lead(e, guard, above, -count(e))))
	}
}

func boundary(last bool) func(*eval.Args) eval.MemberExpr {
	return func(a *eval.Args) eval.MemberExpr {
		return func(e *eval.Eval) space.Member {
			switch level, m := period(e, a, 0, 1); {
			case m.IsNull() || m.Level == level:
				return m
			case level == nil:
				return endChild(a.Guard(e), m, last)
			default:
				return a.Guard(e).End(end(level.Tiers[0].Visible(m.Under(level.Tiers[0])), last), m, last)
			}
		}
	}
}
