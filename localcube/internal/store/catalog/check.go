package catalog

import (
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// misfit names the kind of object that refers to something that is not there,
// or returns "". Checksums catch accidents; this is for files of unknown make.
func (c *Catalog) misfit() string {
	switch {
	case slices.Contains(c.DimensionTables, nil) || len(c.Dimensions) != len(c.Schema.Dimensions) || !c.dimensionsFit():
		return "dimensions"
	case slices.Contains(c.Groups, nil) || len(c.Groups) != len(c.Schema.Groups) || !c.groupsFit():
		return "measure groups"
	case !c.measuresFit():
		return "measures"
	case !c.cubesFit():
		return "cubes"
	}
	for _, keys := range c.Keys {
		var size int64
		for _, ref := range keys.Refs() {
			size += int64(ref.Size)
		}
		if keys.Len() < 0 || int64(keys.Len()) > size*packed.MaxRatio {
			return "keys"
		}
	}
	return ""
}

func within[I ~int | ~int32, E any](i I, list []E) bool { return i >= 0 && int(i) < len(list) }

func allWithin[I ~int | ~int32, E any](indexes []I, list []E) bool {
	return !slices.ContainsFunc(indexes, func(i I) bool { return !within(i, list) })
}

// dimensionsFit checks too that hierarchies and levels are numbered in order.
func (c *Catalog) dimensionsFit() bool {
	s := &c.Schema
	var nextHierarchy olap.HierarchyID
	var nextLevel olap.LevelID
	for d, dimension := range s.Dimensions {
		if !within(c.Dimensions[d].DimensionTable, c.DimensionTables) ||
			slices.ContainsFunc(dimension.Attributes,
				func(a olap.Attribute) bool { return !allWithin(a.Determines, dimension.Attributes) }) {
			return false
		}
		table := c.DimensionTables[c.Dimensions[d].DimensionTable]
		if len(table.Hierarchies) != len(dimension.Hierarchies) || table.Rows < 0 {
			return false
		}
		for i, h := range dimension.Hierarchies {
			if h != nextHierarchy || !within(h, s.Hierarchies) || int(s.Hierarchies[h].Dimension) != d ||
				len(s.Hierarchies[h].Levels) != len(table.Hierarchies[i]) || len(table.Hierarchies[i]) == 0 {
				return false
			}
			nextHierarchy++
			for depth, l := range s.Hierarchies[h].Levels {
				if l != nextLevel || !within(l, s.Levels) || s.Levels[l].Hierarchy != h ||
					!within(s.Levels[l].Attribute, dimension.Attributes) || s.Levels[l].Count != table.Hierarchies[i][depth].Count {
					return false
				}
				nextLevel++
			}
		}
	}
	return int(nextHierarchy) == len(s.Hierarchies) && int(nextLevel) == len(s.Levels)
}

func (c *Catalog) groupsFit() bool {
	for g, group := range c.Groups {
		links := c.Schema.Groups[g].Links
		if len(links) != len(group.Links) || slices.Contains(group.Partitions, nil) {
			return false
		}
		for _, link := range links {
			stored, ok := group.Links[link.Dimension]
			if !ok || !within(link.Dimension, c.Dimensions) || !allWithin(link.Levels, c.Schema.Levels) ||
				!within(stored.Column, group.Keys) || link.ManyToMany != (group.Bridges[stored.Bridge] != nil) {
				return false
			}
		}
		for _, p := range group.Partitions {
			if slices.ContainsFunc(p.Bounds, func(t olap.Term) bool { return !within(t.Level, c.Schema.Levels) }) {
				return false
			}
		}
	}
	return true
}

func (c *Catalog) measuresFit() bool {
	for id, m := range c.Schema.Measures {
		if !within(m.Group, c.Groups) || m.Scale > olap.MaxScale || m.OverTime != olap.Additive && !within(m.TimeLevel, c.Schema.Levels) {
			return false
		}
		group := c.Groups[m.Group]
		stored, ok := group.Measures[olap.MeasureID(id)]
		in := segment.ParseInput(stored.Column)
		if !ok || !in.EveryFact && (in.Column < 0 || in.Column >= len(group.Keys)+len(group.Values)) {
			return false
		}
	}
	return true
}

func (c *Catalog) cubesFit() bool {
	return !slices.ContainsFunc(c.Schema.Cubes, func(cube olap.Cube) bool {
		return !allWithin(cube.Dimensions, c.Dimensions) || !allWithin(cube.Measures, c.Schema.Measures)
	})
}
