package engine

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// query is a SELECT whose subselects and slicer are in force, and whose axes are computed.
type query struct {
	*run
	statement *syntax.Select
	written   []*syntax.Axis // by number
	axes      []space.Set
	where     *eval.Node // or nil
	slicer    space.Set
}

func (c *call) query(s *syntax.Select) *query {
	q := &query{run: c.open(s.CubeName(), s), statement: s, written: numbered(s.Axes)}
	q.requireCells()
	q.binder.Define(s.With, eval.QueryScope)
	q.checkProperties()
	for i, axis := range q.written {
		q.Axes = append(q.Axes, &eval.NamedSet{Name: "on " + axisName(i), Node: q.bindAxis(axis)})
	}
	if s.Where != nil {
		q.where = q.binder.Axis(s.Where)
	}
	q.requireApart(func(i int) []*space.Hierarchy { return q.Axes[i].Node.Shape })
	if s.Sub != nil {
		fault.Pointing(s.Sub.Pos(), func() { q.restrict(s.Sub, false) })
	}
	if q.where != nil {
		fault.Pointing(s.Where.Pos(), func() { q.slicer = q.settle(q.where) })
		q.EnterSlicer(q.slicer)
	}
	for _, def := range s.With {
		if cache, ok := def.(*syntax.CacheDef); ok {
			q.prefetch(cache)
		}
	}
	for i, axis := range q.written {
		if axis.NonEmpty {
			q.Thin(i)
		}
	}
	q.axes = make([]space.Set, len(q.Axes))
	q.Settle(func() {
		for i, axis := range q.Axes {
			fault.Pointing(q.written[i].Set.Pos(), func() {
				if q.written[i].NonEmpty {
					q.axes[i] = q.LooseAxis(i)
				} else {
					q.axes[i] = q.Autoexists(axis.Get(q.Eval))
				}
			})
		}
	})
	q.requireApart(q.shape)
	return q
}

func (r *run) bindAxis(axis *syntax.Axis) *eval.Node {
	if axis.Having != nil {
		return r.binder.Having(axis.Set, axis.Having)
	}
	return r.binder.Axis(axis.Set)
}

func axisName(i int) string {
	if names := [...]string{"COLUMNS", "ROWS", "PAGES", "SECTIONS", "CHAPTERS"}; i < len(names) {
		return names[i]
	}
	return fmt.Sprintf("AXIS(%d)", i)
}

// numbered puts axes in the order of their numbers, which must run from 0 without a gap.
func numbered(axes []*syntax.Axis) []*syntax.Axis {
	axes = slices.Clone(axes)
	slices.SortStableFunc(axes, func(a, b *syntax.Axis) int { return a.Number - b.Number })
	for i, axis := range axes {
		if axis.Number < i {
			fault.At(axis.Span, olap.ErrSyntax, "there are two sets on %s; cross them with *, or put one on %s",
				axisName(axis.Number), axisName(i))
		} else if axis.Number > i {
			fault.At(axis.Span, olap.ErrSyntax, "there is a set on %s and none on %s; "+
				"axes are used in order, so move it there or add {} ON %[2]s", axisName(axis.Number), axisName(i))
		}
	}
	return axes
}

// shape returns the hierarchies of an axis, as far as they are known.
func (q *query) shape(axis int) []*space.Hierarchy {
	if shape := q.axes[axis].Hierarchies(); shape != nil {
		return shape
	}
	return q.Axes[axis].Node.Shape
}

// requireApart fails if a hierarchy is on two axes, or on one and in WHERE.
func (q *query) requireApart(shape func(axis int) []*space.Hierarchy) {
	for i, axis := range q.written {
		for _, h := range shape(i) {
			for j := range i {
				if slices.Contains(shape(j), h) {
					fault.At(axis.Set.Pos(), olap.ErrType, "the hierarchy %s is on both %s and %s; it can be on only one axis",
						h.UniqueName, axisName(j), axisName(i))
				}
			}
			if q.where != nil && (slices.Contains(q.where.Shape, h) || q.slicer.Has(h)) {
				fault.At(q.statement.Where.Pos(), olap.ErrType,
					"the hierarchy %s is both on %s and in WHERE; to filter it as well, use a subselect: FROM (SELECT ... ON 0 FROM ...)",
					h.UniqueName, axisName(i))
			}
		}
	}
}

// restrict enters the part of the cube that a subselect or a subcube leaves.
func (r *run) restrict(s *syntax.Select, subcube bool) {
	if s.Sub != nil {
		r.restrict(s.Sub, subcube)
	}
	parent := r.Space()
	if s.Where != nil {
		r.EnterSlicer(r.settle(r.binder.Axis(s.Where)))
	}
	var nodes []*eval.Node
	for _, axis := range numbered(s.Axes) {
		if axis.NonEmpty || axis.Having != nil {
			fault.At(axis.Span, olap.ErrUnsupported, "a subselect cannot have NON EMPTY or HAVING; use the functions NonEmpty and Filter")
		}
		nodes = append(nodes, r.binder.Axis(axis.Set))
	}
	sets := make([]space.Set, len(nodes))
	r.Settle(func() {
		for i, n := range nodes {
			if sets[i] = n.Expr.(eval.SetExpr)(r.Eval); sets[i].Hierarchies() == nil {
				sets[i] = space.EmptySet(n.Shape)
			}
		}
	})
	r.Restrict(parent, sets, eval.Restriction{NonVisual: s.NonVisual, Subcube: subcube})
	for _, set := range sets {
		r.restrictions = append(r.restrictions, restriction{set, s.NonVisual})
	}
}

// prefetch reads the slices of a region, which leaves them in the client's cache.
func (r *run) prefetch(def *syntax.CacheDef) {
	region := r.settle(r.binder.Axis(def.Region))
	loop := eval.LoopOver(nil)
	r.Settle(func() {
		loop.Each(r.Eval, r.Candidates(region, nil), func(int) { _ = r.Try(func() { r.Cell() }) })
	})
}
