package subset

import (
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/olap"
)

// region is the view's cells that an assignment of the origin decides.
//
// Take an assignment to the days of January and February. A subset of January has
// the days of January. A role that shows nothing below months has no such cells,
// but its January and February are made of them: the region is those months, and
// it is blurred, which means that its cells cannot be computed.
type region struct {
	sides []side
	blur  *calcs.Object // what the view lacks to tell the region's cells, or nil
}

// side is one of the sets that the cells lie in, in the view's objects.
type side struct {
	calcs.Tuples
	varies bool // with the user or the time, so only its Source can tell
}

func (r *region) isEmpty() bool {
	return slices.ContainsFunc(r.sides, func(s side) bool { return len(s.Members) == 0 && !s.varies })
}

// astray lists the sides that are not what the view's binder has made of them.
func (r *region) astray(bound calcs.Region) (astray []int) {
	for i, s := range r.sides {
		if len(bound) != len(r.sides) || !s.varies && !sameTuples(s.Tuples, bound[i]) {
			astray = append(astray, i)
		}
	}
	return astray
}

func sameTuples(a, b calcs.Tuples) bool {
	return slices.Equal(a.Members, b.Members) || maps.Equal(a.Keys(), b.Keys())
}

// standing is how a member of a region fares in the view. Of a tuple's members, the last in this order counts.
type standing uint8

const (
	exact     standing = iota // it is there, or every cell has it
	uncertain                 // some cells have it, and the view cannot tell which
	below                     // cells add up from it
	outside                   // no cell has anything to do with it
)

// regionOf works out the view's region for one of the origin's.
func (c *carrier) regionOf(from calcs.Region) (r region) {
	var addedOver []olap.DimensionID // where all of the region lies below the view's cells
	for _, tuples := range factored(from) {
		if slices.Contains(tuples.Uses, calcs.Object{Kind: calcs.CircumstanceObject}) {
			c.addVarying(&r, tuples)
			continue
		}
		m := c.mapSide(tuples)
		if m.blur != nil {
			r.blur = m.blur
		}
		if m.blur != nil && !m.reached {
			addedOver = append(addedOver, c.From.Hierarchies[m.blur.Hierarchy].Dimension)
		}
		if m.Arity > 0 || !m.any {
			r.sides = append(r.sides, side{Tuples: m.Tuples})
		}
	}
	if addedOver != nil {
		c.keepTotals(&r, addedOver)
	}
	var sides []side
	for _, s := range r.sides {
		for _, tuples := range factored(calcs.Region{s.Tuples}) {
			sides = append(sides, side{Tuples: tuples, varies: s.varies})
		}
	}
	r.sides = sides
	return r
}

// factored makes a side of each member of a lone tuple.
func factored(from calcs.Region) (sides calcs.Region) {
	for _, tuples := range from {
		if tuples.Arity < 2 || len(tuples.Members) != tuples.Arity {
			sides = append(sides, tuples)
			continue
		}
		for _, m := range tuples.Members {
			sides = append(sides, calcs.Tuples{Arity: 1, Members: []calcs.Object{m}, Uses: tuples.Uses})
		}
	}
	return sides
}

// addVarying keeps a side as it is written, if the view has all that it could give. Otherwise it may be any cells.
func (c *carrier) addVarying(r *region, tuples calcs.Tuples) {
	lacks := func(o calcs.Object) bool {
		onHierarchy := o.Kind >= calcs.HierarchyObject && o.Kind <= calcs.MemberObject
		return !c.has(o) || onHierarchy && !c.isWhole(o.Hierarchy) || o.Kind == calcs.MeasureObject && c.whole.ReadFacts
	}
	objects := slices.Concat(tuples.Uses, tuples.Members)
	switch at := slices.IndexFunc(objects, lacks); {
	case at >= 0:
		r.blur = &objects[at]
	case tuples.Source == nil || c.tellsIn(tuples.Source, tuples.Uses):
		r.blur = &calcs.Object{Kind: calcs.CircumstanceObject}
	default:
		r.sides = append(r.sides, side{Tuples: calcs.Tuples{Source: tuples.Source}, varies: true})
	}
}

func (c *carrier) isWhole(h olap.HierarchyID) bool {
	levels := c.From.Hierarchies[h].Levels
	bottom := levels[len(levels)-1]
	return c.hasLevel(bottom) && c.tiers[c.ownLevel[bottom]].whole && c.Hierarchies[h].Top == 0
}

// mapped is a side of the origin's in the view.
type mapped struct {
	calcs.Tuples
	any     bool          // it has tuples, be they of no member
	reached bool          // it is more than members below the view's in one hierarchy
	blur    *calcs.Object // a level or a hierarchy that the view lacks to tell its cells
}

func (c *carrier) mapSide(from calcs.Tuples) (m mapped) {
	if c.coversHierarchy(from) {
		return mapped{any: true, reached: true}
	}
	standings := map[string]standing{}
	blurs := map[string]calcs.Object{}
	var order []string
	for _, tuple := range from.List() {
		own, fares, blur := c.mapTuple(tuple)
		if fares == outside {
			continue
		}
		key := calcs.Key(own)
		best, seen := standings[key]
		if !seen {
			m.Arity = len(own)
			m.Members = append(m.Members, own...)
			m.any = true
			order = append(order, key)
		}
		if !seen || fares < best {
			standings[key] = fares
			blurs[key] = blur
		}
	}
	for _, key := range order {
		if standings[key] != exact && m.blur == nil {
			m.blur = new(blurs[key])
		}
		m.reached = m.reached || standings[key] < below || blurs[key].Hierarchy != m.blur.Hierarchy
	}
	if !slices.ContainsFunc(from.Uses, func(o calcs.Object) bool { return !c.has(o) }) && !c.tellsIn(from.Source, from.Uses) {
		m.Source = from.Source
	}
	return m
}

// coversHierarchy reports whether a side is every member of a hierarchy that the view lacks.
func (c *carrier) coversHierarchy(from calcs.Tuples) bool {
	if from.Arity != 1 || len(from.Members) == 0 || !isStored(from.Members[0]) {
		return false
	}
	h := from.Members[0].Hierarchy
	if _, stays := c.ownHierarchy[h]; stays {
		return false
	}
	members := map[calcs.Object]bool{}
	for _, m := range from.Members {
		if isStored(m) {
			members[m] = true
		}
	}
	all := 0
	for _, l := range c.From.Hierarchies[h].Levels {
		all += int(c.From.Levels[l].Count)
	}
	return members[calcs.Object{Kind: calcs.AllObject, Hierarchy: h}] && len(members) == all+1
}

func isStored(m calcs.Object) bool { return m.Kind == calcs.AllObject || m.Kind == calcs.MemberObject }

// mapTuple returns the view's members for a tuple, without those of the hierarchies that it lacks.
func (c *carrier) mapTuple(tuple []calcs.Object) (own []calcs.Object, fares standing, blur calcs.Object) {
	for _, m := range tuple {
		member, ok := c.own(m)
		each := exact
		_, stays := c.ownHierarchy[m.Hierarchy]
		switch {
		case ok && m.Kind == calcs.MemberObject && c.losesWay(m.Hierarchy):
			each = uncertain
		case ok:
		case !isStored(m), stays && m.Kind == calcs.AllObject:
			each = outside
		case stays:
			member, each = c.nearest(m)
		default:
			each = c.inLostHierarchy(m, tuple)
		}
		if ok || stays {
			own = append(own, member)
		}
		if each > fares {
			blur = calcs.Object{Kind: calcs.LevelObject, Hierarchy: m.Hierarchy, Level: m.Level}
			if m.Kind != calcs.MemberObject {
				blur.Kind = calcs.HierarchyObject
			}
		}
		fares = max(fares, each)
	}
	return own, fares, blur
}

// losesWay reports whether the view would add up the members of a hierarchy through other levels than the origin.
func (c *carrier) losesWay(h olap.HierarchyID) bool {
	level, ok := grain.Way(c.From, h)
	return ok && !c.hasLevel(level)
}

// nearest returns what stands for a member that the view does not show, in a hierarchy that it has.
func (c *carrier) nearest(m calcs.Object) (calcs.Object, standing) {
	fares := exact
	if !c.hasLevel(m.Level) {
		bottom := c.From.Hierarchies[m.Hierarchy].Levels[len(c.Hierarchies[m.Hierarchy].Members)-1]
		fares = below
		if c.settles(m.Level) {
			fares = uncertain
		}
		m.Level, m.Ordinal = bottom, c.From.Ancestors(m.Level, olap.SetOf(m.Ordinal), bottom)[0].Lo
	}
	holder, held := c.holder(m)
	if !held || !c.showsLevel(m.Level) {
		return holder, outside
	}
	return holder, fares
}

// settles reports whether a member of the view can imply one of a level that it lacks.
func (c *carrier) settles(lacking olap.LevelID) bool {
	for l := range c.ownLevel {
		if Implies(c.From, l, lacking) {
			return true
		}
	}
	return false
}

// inLostHierarchy places a member of a hierarchy that the view lacks, where every cell is at the default member.
func (c *carrier) inLostHierarchy(m calcs.Object, tuple []calcs.Object) standing {
	levels := c.From.Hierarchies[m.Hierarchy].Levels
	if m.Kind == calcs.MemberObject && m.Level == levels[len(levels)-1] && slices.ContainsFunc(tuple, func(other calcs.Object) bool {
		return other.Kind == calcs.MemberObject && c.hasLevel(other.Level) && Implies(c.From, other.Level, m.Level)
	}) {
		return exact
	}
	at := c.whole.Default(m.Hierarchy)
	switch {
	case slices.ContainsFunc(levels, c.settles):
		return uncertain
	case at == m:
		return exact
	case at.Kind == calcs.AllObject:
		return below
	case at.Kind == calcs.MemberObject && m.Kind == calcs.MemberObject && c.From.Depth(at.Level) < c.From.Depth(m.Level) &&
		c.From.Ancestors(m.Level, olap.SetOf(m.Ordinal), at.Level).Has(at.Ordinal):
		return below
	}
	return outside
}

// widen makes a region all cells of its measures.
func (r *region) widen() {
	r.sides = slices.DeleteFunc(r.sides, func(s side) bool { return s.Arity != 1 || !slices.ContainsFunc(s.Members, isMeasure) })
}

// keepTotals narrows a region to the cells that add up over some dimensions: the others keep their values.
func (c *carrier) keepTotals(r *region, over []olap.DimensionID) {
	addsUp := func(m calcs.Object) bool {
		if m.Kind != calcs.MeasureObject {
			return m.Kind != calcs.CalculatedObject
		}
		measure := &c.From.Measures[c.View.Measures[m.Measure]]
		return !slices.ContainsFunc(over, func(d olap.DimensionID) bool { return !grain.AddsUp(c.From, measure, d) })
	}
	measures := side{Tuples: calcs.Tuples{Arity: 1}}
	for _, m := range c.cube.Measures {
		measures.Members = append(measures.Members, calcs.Object{Kind: calcs.MeasureObject, Measure: m})
	}
	if !slices.ContainsFunc(r.sides, func(s side) bool { return slices.ContainsFunc(s.Members, isMeasure) }) {
		r.sides = append(r.sides, measures)
	}
	for i, s := range r.sides {
		totals := slices.DeleteFunc(s.List(), func(tuple []calcs.Object) bool {
			return slices.ContainsFunc(tuple, func(m calcs.Object) bool { return !addsUp(m) })
		})
		r.sides[i].Members = slices.Concat(totals...)
	}
}

func isMeasure(m calcs.Object) bool { return m.Kind == calcs.MeasureObject }
