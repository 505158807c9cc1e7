package engine

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/bind"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Inspection is some calculations, bound against a cube. It is not safe for concurrent use.
type Inspection struct {
	bind.Observations
	Problems map[*calcs.Calculation]error
	// ReadFacts says that some region follows from the facts, and not from the members alone.
	ReadFacts bool

	run *run
}

// Inspect binds some calculations in place of a cube's own. The caller closes the result.
func Inspect(ctx context.Context, snap olap.Snapshot, cube string, list []*calcs.Calculation) (_ *Inspection, err error) {
	c := NewSession(Options{}).begin(ctx, snap, nil)
	defer func() {
		if err != nil {
			c.end()
		}
	}()
	defer fault.Recover(&err)
	r := c.newRun(c.findCube(calcs.Named(cube)))
	i := &Inspection{Observations: *r.binder.Observe(), Problems: map[*calcs.Calculation]error{}, run: r}
	for _, p := range r.binder.Check(list, false) {
		i.Problems[p.Calculation] = p.Err
	}
	i.ReadFacts = r.readFacts()
	r.Enter(r.Space())
	return i, nil
}

// Close ends the inspection. Its fields stay valid.
func (i *Inspection) Close() { i.run.call.end() }

// Region computes a set as a SCOPE would.
func (i *Inspection) Region(x syntax.Expr) (_ calcs.Tuples, err error) {
	defer fault.Recover(&err)
	return i.run.binder.Region(x), nil
}

// StaticSet computes a named set, and reports whether it is one that ignores a query's filters.
func (i *Inspection) StaticSet(c *calcs.Calculation) (_ calcs.Tuples, static bool, err error) {
	defer fault.Recover(&err)
	r := i.run
	set := r.binder.StaticSet(c)
	if set == nil {
		return calcs.Tuples{}, false, nil
	}
	var members space.Set
	r.Settle(func() { members = set.Get(r.Eval) })
	return r.binder.TuplesOf(members), true, nil
}

// Default returns the default member of a hierarchy.
func (i *Inspection) Default(h olap.HierarchyID) calcs.Object {
	r := i.run
	return r.binder.ObjectOf(r.CurrentTuple()[r.Cube.Hierarchy(h).Index])
}

// IsMeasure reports whether a calculation defines a measure.
func (i *Inspection) IsMeasure(c *calcs.Calculation) bool {
	m := i.run.binder.MemberOf(c)
	return !m.IsNull() && m.Hierarchy.IsMeasures()
}

// Name returns the unique name of an object, or "" if it has none.
func (i *Inspection) Name(o calcs.Object) (name string, err error) {
	defer fault.Recover(&err)
	r := i.run
	cube := r.Cube
	switch o.Kind {
	case calcs.DimensionObject:
		return syntax.Quote(cube.Schema.Dimensions[o.Dimension].Name), nil
	case calcs.HierarchyObject:
		return cube.Hierarchy(o.Hierarchy).UniqueName, nil
	case calcs.LevelObject:
		return cube.Tier(o.Level).Level.UniqueName, nil
	case calcs.AllObject:
		return r.Reader.UniqueName(cube.Hierarchy(o.Hierarchy).Top()), nil
	case calcs.MemberObject:
		return r.Reader.UniqueName(space.Member{Tier: cube.Tier(o.Level), Ordinal: o.Ordinal}), nil
	case calcs.MeasureObject:
		return r.Reader.UniqueName(cube.Measure(slices.Index(cube.Measures, o.Measure))), nil
	case calcs.CalculatedObject:
		if m := r.binder.MemberOf(o.Calculation); !m.IsNull() {
			return r.Reader.UniqueName(m), nil
		}
		if o.Calculation.Kind == calcs.Set {
			return syntax.Quote(o.Calculation.Name), nil
		}
	default:
	}
	return "", nil
}
