package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// Spread says which of several ticked periods a function starts from.
type Spread uint8

// The spreads. The zero one is that of a function which does not navigate.
const (
	EachPeriod   Spread = iota + 1 // every one; the results are taken together
	FirstPeriod                    // the earliest
	LastPeriod                     // the latest
	CommonPeriod                   // every one; the results must be the same
	EndPeriods                     // for a range: each end starts from the latest, unless it picks the earliest
)

// Heading says where a function goes from a member, if that depends on the member's level.
type Heading uint8

// The headings. Those of [CommonPeriod] go up, and need no mark.
const (
	Aside Heading = iota + 1 // to another member of its level
	Along                    // to a run of them
	Down
	up
)

// link is one call in a chain that navigates from a current period.
type link struct {
	heading Heading
	// relative says that the call is given no level, and so goes by that of its member.
	relative bool
}

func (l link) steps() bool { return l.heading == Aside && l.relative }

// departure says that an expression navigates from the current member of a time hierarchy.
type departure struct {
	hierarchy *space.Hierarchy
	spread    Spread
	reach     Reach
	function  string
	chain     []link // from the current member outwards; the last is the expression's own
}

// departs returns how a function of n's value would have left a current period, or nil.
func (n *Node) departs() *departure {
	switch {
	case n == nil || n.Func == nil:
		return nil
	case n.departure != nil:
		return n.departure
	case n.isCurrent() && isTimeline(n.Shape[0]):
		return &departure{hierarchy: n.Shape[0], spread: EachPeriod}
	case n.Func.Role == Gathers && len(n.Args) == 1:
		return n.Args[0].departs()
	case n.Func.Role == Branches && n.Type == Member && len(n.Args) == 3:
		if d := n.Args[1].departs(); d != nil {
			return d
		}
		return n.Args[2].departs()
	}
	return nil
}

// departureOf returns how a call navigates from a current period, or nil.
func departureOf(call *Node, reach Reach) *departure {
	f := call.Func
	if f.Spread == 0 || f.Spread == EndPeriods {
		return nil
	}
	var from *departure
	at := slices.IndexFunc(call.Args, func(arg *Node) bool { return arg != nil && (arg.Type == Member || arg.Type == Set) })
	switch {
	case at >= 0:
		from = call.Args[at].departs()
	case call.Shape == nil || !isTimeline(call.Shape[0]):
	case f.Syntax == Method && len(call.Shape[0].Tiers) == 1: // an attribute's Children lists its members
	default: // the member is left out
		from = &departure{hierarchy: call.Shape[0], spread: EachPeriod}
	}
	if from == nil {
		return nil
	}
	last := link{f.Heading, !slices.ContainsFunc(call.Args, func(arg *Node) bool { return arg != nil && arg.Type == Level })}
	if f.Spread == CommonPeriod {
		last.heading = up
	}
	own := &departure{
		hierarchy: from.hierarchy,
		spread:    from.spread,
		reach:     reach,
		function:  f.Name,
		chain:     append(slices.Clip(from.chain), last),
	}
	window := f.Spread == LastPeriod && f.Returns == Set
	if from.spread == EachPeriod || from.spread == CommonPeriod && window {
		own.spread = f.Spread
	}
	return own
}

// overTicks makes a call that navigates from a current period go by the ticked ones.
func (n *Node) overTicks(reach Reach) {
	n.departure = departureOf(n, reach)
	switch expr := n.Expr.(type) {
	case MemberExpr:
		if n.departure != nil {
			n.Expr = n.departure.member(expr)
			n.several = n.departure.spread == EachPeriod
		}
	case SetExpr:
		if n.departure != nil {
			n.Expr = n.departure.set(expr)
		}
	}
	n.noteTimelines()
}

func (n *Node) noteTimelines() {
	note := func(h *space.Hierarchy) {
		if !slices.Contains(n.timelines, h) {
			n.timelines = append(n.timelines, h)
		}
	}
	if n.departure != nil {
		note(n.departure.hierarchy)
	}
	for _, arg := range n.Args {
		if arg == nil {
			continue
		}
		for _, h := range arg.timelines {
			note(h)
		}
		if from := arg.departs(); from != nil && n.Func.Spread == EndPeriods {
			note(from.hierarchy)
		}
	}
}

// ListsPeriods reports whether a set is periods that are reached from the current one, or some of those.
func (n *Node) ListsPeriods() bool {
	switch {
	case n == nil || n.Func == nil || n.timelines == nil:
		return false
	case n.departure != nil || n.Func.Spread == EndPeriods:
		return true
	}
	listsOthers := func(arg *Node) bool {
		return arg != nil && arg.Type != Scalar && arg.Type != Flag && arg.departs() == nil && !arg.ListsPeriods()
	}
	return n.Type == Set && slices.ContainsFunc(n.Args, (*Node).isOnPeriods) && !slices.ContainsFunc(n.Args, listsOthers)
}

func (n *Node) isOnPeriods() bool { return n != nil && n.Type != Scalar && n.ListsPeriods() }

func (n *Node) isShift() bool {
	d := n.departs()
	return d != nil && d.chain != nil && d.chain[0].heading == Aside
}

// fitArguments readies the arguments of a call for ticked periods. Only a cell
// reference and what builds one can take a stand-in for several.
func (f *Func) fitArguments(a *Args) (several bool) {
	listsShifts := f.Role == Gathers && f.Returns == Set && slices.ContainsFunc(a.Nodes, (*Node).isShift)
	for i, arg := range a.Nodes {
		from := arg.departs()
		switch {
		case f.Spread == EndPeriods && from != nil:
			end := &departure{
				hierarchy: from.hierarchy,
				spread:    LastPeriod,
				reach:     a.Reach,
				function:  "A range",
				chain:     []link{{Along, true}},
			}
			if from.spread == FirstPeriod {
				end.spread = FirstPeriod
			}
			a.Nodes[i] = arg.with(end.member(arg.Expr.(MemberExpr)))
		case listsShifts && from != nil && from.chain == nil && arg.Type == Set: // beside shifts, the current member is one by nothing
			still := &departure{hierarchy: from.hierarchy, spread: EachPeriod, reach: a.Reach, chain: []link{{}}}
			a.Nodes[i] = arg.with(still.set(arg.Expr.(SetExpr)))
		case arg == nil || !arg.several:
		case f.Role == Gathers || f.Role == Branches || f.Empty.kind == atCell || f.Several != nil && f.Several(a):
			several = true
		default:
			a.Nodes[i] = arg.Single(f.Name)
		}
	}
	return several && (f.Returns == Member || f.Returns == Tuple)
}

func (n *Node) with(expr Expr) *Node {
	changed := *n
	changed.Expr = expr
	changed.several = false
	return &changed
}

// Single returns n, made to fail where it stands for several periods, as a function cannot work on those.
func (n *Node) Single(function string) *Node {
	if !n.several {
		return n
	}
	single := func(e *Eval, m space.Member) space.Member {
		periods := e.Unfolded(m)
		if periods.Len() > 1 {
			fault.Raise("%s needs one period, and %d of %s are selected; select one, or put the periods on an axis",
				function, periods.Len(), m.Hierarchy.UniqueName)
		}
		return periods.Member(0, 0)
	}
	if tuple, ok := n.Expr.(TupleExpr); ok {
		return n.with(TupleExpr(func(e *Eval) space.Tuple {
			members := slices.Clone(tuple(e))
			for k, m := range members {
				members[k] = single(e, m)
			}
			return members
		}))
	}
	member := n.Expr.(MemberExpr)
	return n.with(MemberExpr(func(e *Eval) space.Member {
		if m := member(e); !m.IsNull() {
			return single(e, m)
		}
		return space.Member{}
	}))
}
