package resolve

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

func (r *resolver) aggregations(g *Group, spec definition.Aggregations) Aggregations {
	at := cmp.Or(spec.At, g.At)
	checkAggregations(at, spec)
	return Aggregations{None: spec.None, Gain: spec.Gain, MaxMB: spec.MaxMB, List: mapped(spec.List, func(levels []string) []LevelRef {
		return mapped(levels, func(name string) LevelRef { return r.level(at, g, name) })
	})}
}

func checkAggregations(at definition.Place, spec definition.Aggregations) {
	switch designed := spec.Gain != 0 || spec.MaxMB != 0; {
	case spec.Gain < 0 || spec.Gain > 100 || spec.MaxMB < 0:
		fail(at, `"gain" is a percentage from 1 to 100, and "maxMB" a positive number`)
	case spec.None && (designed || len(spec.List) > 0), designed && len(spec.List) > 0:
		fail(at, `aggregations take only one of "none", "list", and "gain" with "maxMB"`)
	}
}

// groupAggregations returns the aggregations that a group asks for itself, or
// else its cube's, as far as its facts reach the levels that those list.
func (c *cubeBuilder) groupAggregations(g *Group, own definition.Aggregations) Aggregations {
	inherited := c.spec.Aggregations
	switch {
	case own.None || len(own.List) > 0:
		return c.aggregations(g, own)
	case own.Gain != 0 || own.MaxMB != 0:
		own.Gain = cmp.Or(own.Gain, inherited.Gain)
		own.MaxMB = cmp.Or(own.MaxMB, inherited.MaxMB)
		return c.aggregations(g, own)
	case len(inherited.List) == 0 || len(c.spec.Groups) == 0:
		return c.aggregations(g, inherited)
	}
	at := cmp.Or(inherited.At, c.spec.At)
	checkAggregations(at, inherited)
	var list [][]LevelRef
	for _, names := range inherited.List {
		levels := c.reachedLevels(at, g, names)
		listed := slices.ContainsFunc(list, func(other []LevelRef) bool { return slices.Equal(other, levels) })
		if !listed && (len(levels) > 0 || len(names) == 0) {
			list = append(list, levels)
		}
	}
	return Aggregations{List: list}
}

// reachedLevels finds some of the cube's levels, each as the finest level at or
// above it that a group's facts reach. It leaves out those that have none.
func (c *cubeBuilder) reachedLevels(at definition.Place, g *Group, names []string) []LevelRef {
	reached := []LevelRef{}
	known, refs := c.levels(c.out.Dimensions)
	for _, name := range names {
		ref := refs[pick(at, "cube "+c.spec.Name+" has no level", known, unbracketed(at, name))]
		link := g.link(ref.Dimension)
		if link == nil {
			continue
		}
		for ref.Depth >= 0 && !c.db.Reaches(link, ref.Hierarchy, ref.Depth) {
			ref.Depth--
		}
		if ref.Depth >= 0 && !slices.Contains(reached, ref) {
			reached = append(reached, ref)
		}
	}
	return reached
}
