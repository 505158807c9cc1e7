package subset

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// own returns the view's object for one of the origin's, and whether the view shows it.
func (c *carrier) own(o calcs.Object) (own calcs.Object, ok bool) {
	own = o
	switch o.Kind {
	case calcs.DimensionObject:
		own.Dimension, ok = c.ownDimension[o.Dimension]
	case calcs.HierarchyObject:
		own.Hierarchy, ok = c.ownHierarchy[o.Hierarchy]
		// Its current member would stop short of the one that another hierarchy implies.
		ok = ok && !slices.ContainsFunc(c.From.Hierarchies[o.Hierarchy].Levels[len(c.Hierarchies[o.Hierarchy].Members):], c.settles)
	case calcs.AllObject:
		own.Hierarchy, ok = c.ownHierarchy[o.Hierarchy]
		ok = ok && c.Hierarchies[o.Hierarchy].Top == 0
	case calcs.LevelObject:
		own.Hierarchy = c.ownHierarchy[o.Hierarchy]
		own.Level = c.ownLevel[o.Level]
		ok = c.showsLevel(o.Level)
	case calcs.MemberObject:
		if !c.showsLevel(o.Level) {
			return own, false
		}
		t := c.tiers[c.ownLevel[o.Level]]
		own, _ = c.holder(o)
		ok = t.whole || t.shown.Has(o.Ordinal)
	case calcs.MeasureObject:
		own.Measure, ok = c.ownMeasure[o.Measure]
	case calcs.CalculatedObject:
		ok = !c.lost[o.Calculation]
	case calcs.RootObject:
		ok = !slices.ContainsFunc(c.from.Dimensions, c.losesRoot)
	default:
		ok = true
	}
	return own, ok
}

// Origin returns the origin's All member or stored member for one of the view's.
func (v *View) Origin(m calcs.Object) calcs.Object {
	top := v.tiers[v.Schema.Hierarchies[m.Hierarchy].Levels[0]]
	m.Hierarchy = v.From.Levels[top.from].Hierarchy
	if m.Kind == calcs.MemberObject {
		t := v.tiers[m.Level]
		m.Level = t.from
		if !t.whole {
			m.Ordinal = t.origin[m.Ordinal]
		}
	}
	return m
}

func (c *carrier) has(o calcs.Object) bool {
	_, ok := c.own(o)
	return ok
}

func (c *carrier) showsLevel(l olap.LevelID) bool {
	return c.hasLevel(l) && c.From.Depth(l)+1 >= c.Hierarchies[c.From.Levels[l].Hierarchy].Top
}

// holder returns the view's member that has the facts of one of the origin's, of a level that stays, and whether any has.
func (c *carrier) holder(m calcs.Object) (calcs.Object, bool) {
	m.Hierarchy = c.ownHierarchy[m.Hierarchy]
	m.Level = c.ownLevel[m.Level]
	m.Ordinal = c.tiers[m.Level].holder(m.Ordinal)
	return m, m.Ordinal != olap.None
}

// losesRoot reports whether a formula would need more of a dimension than the view has to reach its top.
func (c *carrier) losesRoot(d olap.DimensionID) bool {
	_, stays := c.ownDimension[d]
	if !stays && !c.spec.Secret && !c.Rows[d].Everything() {
		return true
	}
	return slices.ContainsFunc(c.From.Dimensions[d].Hierarchies, func(h olap.HierarchyID) bool {
		_, stays := c.ownHierarchy[h]
		return c.Hierarchies[h].Top > 0 || !stays && c.From.Hierarchies[h].DefaultMember != ""
	})
}

// absent returns the first of some uses that the view does not show, or nil.
func (c *carrier) absent(uses []calcs.Use) *calcs.Use {
	at := slices.IndexFunc(uses, func(use calcs.Use) bool { return !c.has(use.Object) })
	if at < 0 {
		return nil
	}
	return &uses[at]
}

// isOutside reports whether an object is a member that a filter leaves out of a level which stays.
func (c *carrier) isOutside(o calcs.Object) bool {
	return o.Kind == calcs.MemberObject && c.showsLevel(o.Level) && !c.has(o)
}

// lack says, as the end of a sentence, that one of the origin's objects is missing.
func (c *carrier) lack(o calcs.Object) string {
	if c.spec.Secret {
		return "something that the role hides"
	}
	name, _ := c.whole.Name(o) // the message can do without
	switch {
	case c.isOutside(o):
		return name + ", which the saved subset leaves out"
	case name == "":
		return "something that is not saved"
	}
	return name + ", which is not saved"
}

// bindsAlike reports whether a calculation's names stand for the same in the view as in the origin.
func (c *carrier) bindsAlike(whole, part []calcs.Use) bool {
	found := map[calcs.Object]bool{}
	named := map[*syntax.Name]calcs.Object{}
	for _, use := range part {
		found[use.Object] = true
		if use.Name != nil && use.Kind != calcs.DimensionObject {
			named[use.Name] = use.Object
		}
	}
	return !slices.ContainsFunc(whole, func(use calcs.Use) bool {
		own, _ := c.own(use.Object)
		other, isNamed := named[use.Name]
		// A dimension and its only hierarchy go by one name, and a wrong dimension shows in what is done with it.
		loose := use.Kind == calcs.DimensionObject || use.Kind == calcs.HierarchyObject && found[c.dimensionOf(use.Hierarchy)]
		return !loose && (!found[own] || isNamed && other != own)
	})
}

// dimensionOf returns the view's dimension that has one of the origin's hierarchies.
func (c *carrier) dimensionOf(h olap.HierarchyID) calcs.Object {
	return calcs.Object{Kind: calcs.DimensionObject, Dimension: c.ownDimension[c.From.Hierarchies[h].Dimension]}
}
