package funcs

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// conversion is the calls that MDX implies where one type stands for another.
type conversion struct {
	steps []*eval.Func
	cost  int // 0 if there is no such conversion
}

// Conversion returns the calls that turn one type into another, and a cost by
// which overloads are ranked. It reports false if there is no conversion.
func (l *Library) Conversion(from, to eval.Type) (steps []*eval.Func, cost int, ok bool) {
	c := l.conversions[from][to]
	return c.steps, c.cost, from == to || c.cost > 0
}

func conversions() (table [eval.TypeCount][eval.TypeCount]conversion) {
	direct := func(cost int, f *eval.Func) {
		table[f.Params[0].Type][f.Returns] = conversion{[]*eval.Func{f}, cost}
	}
	through := func(from, via eval.Type, targets ...eval.Type) {
		for _, to := range targets {
			first := table[from][via]
			rest := table[via][to]
			table[from][to] = conversion{append(first.steps[:1:1], rest.steps...), first.cost + rest.cost}
		}
	}
	direct(1, method("AsTuple", "member", tupleOfParts, gathers))
	direct(2, method("AsSet", "member", memberAsSet, gathers))
	direct(3, method("Value", "member", cellAt, readsCell))
	direct(1, method("AsSet", "tuple", tupleAsSet, gathers))
	direct(2, method("AsMember", "tuple", tupleAsMember))
	direct(3, method("Value", "tuple", cellAt, readsCell))
	direct(1, method("Members", "level", levelMembers))
	direct(2, method("Hierarchy", "level", hierarchyOfLevel))
	direct(1, currentMember())
	direct(2, method("AsLevel", "hierarchy", onlyLevel))
	direct(1, method("AsHierarchy", "dimension", mainHierarchy, folds(foldDimension)))
	through(eval.Hierarchy, eval.Member, eval.Tuple, eval.Set, eval.Scalar)
	through(eval.Dimension, eval.Hierarchy, eval.Member, eval.Tuple, eval.Set, eval.Scalar, eval.Level)
	through(eval.Level, eval.Hierarchy, eval.Member)
	table[eval.Level][eval.Member].cost = 5
	for to, cost := range map[eval.Type]int{eval.Scalar: 1, eval.Member: 2, eval.Tuple: 3, eval.Set: 3, eval.Level: 4} {
		table[eval.Null][to].cost = cost
	}
	return table
}

func cellAt(a *eval.Args) eval.ScalarExpr { return eval.CellAt(a.Nodes[0]) }

// readsCell marks the value of the cell at the first argument.
func readsCell(f *eval.Func) {
	f.Empty = eval.AtCell()
	f.Operator = func(a *eval.Args) eval.Operator { return eval.CellsAt(a.Nodes[0]) }
}

func memberAsSet(a *eval.Args) eval.SetExpr {
	member := a.Member(0)
	shape := a.Shape(0)
	return func(e *eval.Eval) space.Set {
		if m := member(e); !m.IsNull() {
			return e.Unfolded(m)
		}
		return space.EmptySet(shape)
	}
}

func tupleAsSet(a *eval.Args) eval.SetExpr {
	tuple := a.Tuple(0)
	shape := a.Shape(0)
	return func(e *eval.Eval) space.Set {
		t := tuple(e)
		if t == nil {
			return space.EmptySet(shape)
		}
		if !slices.ContainsFunc(t, func(m space.Member) bool { return m.Kind == space.SelectionTier }) {
			return e.Autoexists(t.Set())
		}
		factors := make([]space.Set, len(t))
		for k, m := range t {
			factors[k] = e.Unfolded(m)
		}
		return e.Autoexists(space.Cross(factors...))
	}
}

func tupleAsMember(a *eval.Args) eval.MemberExpr {
	const refusal = "a member is needed here, and this is a tuple of %s; pick one with .Item(0)"
	if len(a.Shape(0)) > 1 {
		a.Refuse(refusal, space.DescribeShape(a.Shape(0)))
	}
	tuple := a.Tuple(0)
	return func(e *eval.Eval) space.Member {
		t := tuple(e)
		if t == nil {
			return space.Member{}
		} else if len(t) > 1 {
			fault.Raise(refusal, space.DescribeShape(t.Shape()))
		}
		return t[0]
	}
}

// onlyLevel lets an attribute's hierarchy stand for its level.
func onlyLevel(a *eval.Args) eval.LevelExpr {
	level := func(h *space.Hierarchy) *space.Level {
		last := h.Levels[len(h.Levels)-1]
		if h.Tiers[0].Level != last {
			fault.At(olap.Span{}, olap.ErrType, "a level is needed here, and %s is a hierarchy of several; name one, such as %s",
				h.UniqueName, last.UniqueName)
		}
		return last
	}
	if shape := a.Shape(0); shape != nil {
		level(shape[0])
	}
	hierarchy := a.Hierarchy(0)
	return func(e *eval.Eval) *space.Level { return level(hierarchy(e)) }
}

// foldDimension settles a dimension that is named, or that came from a known hierarchy.
func foldDimension(a *eval.Args) *eval.Node {
	switch {
	case a.Shape(0) != nil:
		return eval.HierarchyNode(a.Shape(0)[0])
	case a.Nodes[0].Constant:
		return eval.HierarchyNode(mainHierarchy(a)(a.Eval))
	}
	return nil
}

func mainHierarchy(a *eval.Args) eval.HierarchyExpr {
	dimension := a.Dimension(0)
	return func(e *eval.Eval) *space.Hierarchy {
		d := dimension(e)
		h := d.Main()
		if h == nil {
			fault.At(olap.Span{}, olap.ErrType, "%s has several hierarchies; name one of %s",
				d.UniqueName, space.DescribeShape(d.Hierarchies))
		}
		return h
	}
}
