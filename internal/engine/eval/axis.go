package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// unwrapped returns the set inside any braces that hold nothing else.
func (n *Node) unwrapped() *Node {
	for n.Is(Gathers) && len(n.Args) == 1 && n.Args[0].Type == Set {
		n = n.Args[0]
	}
	return n
}

// LooseAxis returns the tuples of a NON EMPTY axis, and perhaps some that do not
// exist. Autoexists across another dimension's factor would write the product out,
// so it is left until the facts have cut the set down.
func (e *Eval) LooseAxis(i int) space.Set {
	n := e.Axes[i].Node.unwrapped()
	if !n.Is(Crosses) || e.Exhaustive || !slices.ContainsFunc(n.Shape, (*space.Hierarchy).HasRelatives) {
		return e.Axes[i].Get(e)
	}
	return space.Cross(e.pruner.appendFactors(nil, n)...)
}

func (pr *pruner) appendFactors(factors []space.Set, n *Node) []space.Set {
	e := pr.e
	if n = n.unwrapped(); n.Is(Crosses) {
		for _, arg := range n.Args {
			factors = pr.appendFactors(factors, arg)
		}
		return factors
	}
	s := n.Expr.(SetExpr)(e)
	if last := len(factors) - 1; last >= 0 && slices.ContainsFunc(factors[last].Hierarchies(), func(h *space.Hierarchy) bool {
		return h.Dimension == n.Shape[0].Dimension
	}) {
		factors, s = factors[:last], e.Autoexists(space.Cross(factors[last], s))
	}
	return append(factors, s)
}

// Thin lets the lists, sorts and drills that make a NON EMPTY axis skip tuples that
// have no facts. Clients write totals as lists of crossjoins, and Excel writes
// its crossjoins as drills.
func (e *Eval) Thin(axis int) { e.pruner.thinInside(e.Axes[axis].Node, axis, nil) }

// thinInside is Thin for a part of the axis, which is crossed with the sets beside it.
func (pr *pruner) thinInside(n *Node, axis int, beside []*Node) {
	n = n.unwrapped()
	switch f := n.Func; {
	case f == nil:
	case f.Opens && f.Expands:
		// A calculated child may have a value where its parent has none.
		for calculated := pr.calculates(n.Shape); !calculated && n.Func != nil && n.Func.Opens; n = n.Args[0].unwrapped() {
			n.Args[0].Thin = pr.thinner(axis, beside)
		}
	case f.Role == Sorts:
		n.Args[0].Thin = pr.thinner(axis, beside)
		pr.thinInside(n.Args[0], axis, beside)
	case f.Opens:
		pr.thinInside(n.Args[0], axis, beside)
	case n.Is(Unites, Gathers):
		for _, item := range n.Args {
			if item != nil && item.Type == Set {
				item.Thin = pr.thinner(axis, beside)
				pr.thinInside(item, axis, beside)
			}
		}
	case f.Role == Crosses:
		// Only one factor can be thinned, as that takes all the others in full.
		if k := slices.IndexFunc(n.Args, func(factor *Node) bool { return listsCross(factor, false) }); k >= 0 {
			pr.thinInside(n.Args[k], axis, slices.Concat(beside, n.Args[:k], n.Args[k+1:]))
		}
	}
}

// calculates reports whether any dimension's hierarchy in a shape has a calculated member.
func (pr *pruner) calculates(shape []*space.Hierarchy) bool {
	return slices.ContainsFunc(pr.e.made, func(f *Formula) bool {
		return f != nil && !f.Member.Hierarchy.IsMeasures() && (shape == nil || slices.Contains(shape, f.Member.Hierarchy))
	})
}

// listsCross reports whether n would write a crossjoin out, as an item of a list.
func listsCross(n *Node, listed bool) bool {
	if n == nil || n.Type != Set {
		return false
	}
	switch n = n.unwrapped(); {
	case n.Func == nil:
		return false
	case n.Func.Role == Crosses && listed:
		return true
	case n.Is(Unites, Gathers):
		listed = true
	case n.Func.Role != Crosses && (!n.Func.Opens || n.Func.Expands):
		return false
	}
	return slices.ContainsFunc(n.Args, func(arg *Node) bool { return listsCross(arg, listed) })
}

func (pr *pruner) thinner(axis int, beside []*Node) func(space.Set) space.Set {
	e := pr.e
	const large = 1024
	return func(s space.Set) space.Set {
		if s.Len() < large && !e.Eager {
			return s
		}
		var others []space.Set
		for i, other := range e.Axes {
			if i != axis && other.computing {
				return s
			} else if i != axis {
				others = append(others, other.Get(e))
			}
		}
		for _, factor := range beside {
			others = append(others, factor.Expr.(SetExpr)(e))
		}
		return pr.candidates(s, others, nil, bySupport).of(s)
	}
}
