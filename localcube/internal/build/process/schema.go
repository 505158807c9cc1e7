package process

import (
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// view returns a version that has a group, and the origins that it sees. The
// others are as if unprocessed, since tasks may still be at work on them.
func (g *group) view(workers int) (*reader.Version, error) {
	b, seen := g.batch, g.seen()
	b.mu.Lock()
	c := &catalog.Catalog{Keys: maps.Clone(b.catalog.Keys)}
	b.mu.Unlock()
	c.DimensionTables = mapped(b.origins, func(o *dimensionTable) *catalog.DimensionTable {
		if slices.Contains(seen, o) {
			return o.stored
		}
		return o.unprocessed()
	})
	c.Groups = mapped(b.groups, func(other *group) *catalog.Group { return &catalog.Group{Name: other.Name} })
	c.Groups[g.id] = g.stored
	b.describe(c)
	return reader.NewVersion(c, b.store, &reader.Shared{Workers: workers, Segments: b.segments})
}

// describe gives a catalog its schema, from the model and its settled origins and groups.
func (b *batch) describe(c *catalog.Catalog) {
	db := b.model
	c.Schema = olap.Schema{Name: db.Name, Description: db.Description, Dialect: db.Dialect, Cubes: db.Cubes, Roles: db.Roles}
	c.Dimensions = nil
	for d := range db.Dimensions {
		b.describeDimension(c, olap.DimensionID(d))
	}
	for _, g := range b.groups {
		links := mapped(g.links, func(l *link) olap.Link { return b.describeLink(&c.Schema, l) })
		c.Schema.Groups = append(c.Schema.Groups, olap.MeasureGroup{Name: g.Name, Links: links, Repeats: g.Repeats})
	}
	for id := range db.Measures {
		c.Schema.Measures = append(c.Schema.Measures, b.describeMeasure(c, olap.MeasureID(id)))
	}
}

func (b *batch) describeDimension(c *catalog.Catalog, id olap.DimensionID) {
	s, d := &c.Schema, &b.model.Dimensions[id]
	o := b.origins[d.DimensionTable]
	dimension := olap.Dimension{
		Label: d.Label, Origin: o.Name, Time: o.Time,
		Attributes: mapped(o.Attributes, func(a resolve.Attribute) olap.Attribute { return a.Attribute }),
	}
	for h, hierarchy := range d.Hierarchies {
		hierarchy.Dimension, hierarchy.Levels = id, nil
		for depth, stored := range c.DimensionTables[d.DimensionTable].Hierarchies[h] {
			level := b.describeLevel(o, &o.Hierarchies[h], depth, stored)
			level.Hierarchy = olap.HierarchyID(len(s.Hierarchies))
			hierarchy.Levels, s.Levels = append(hierarchy.Levels, olap.LevelID(len(s.Levels))), append(s.Levels, level)
		}
		dimension.Hierarchies, s.Hierarchies = append(dimension.Hierarchies,
			olap.HierarchyID(len(s.Hierarchies))), append(s.Hierarchies, hierarchy)
	}
	stamp := c.DimensionTables[d.DimensionTable].Stamp
	for _, l := range o.uses {
		if bridge := c.Groups[l.group.id].Bridges[l.name]; l.Dimension == id && bridge != nil {
			stamp = olap.Stamp(hashOf(stamp, bridge.Input.Digest+bridge.Respelled))
		}
	}
	s.Dimensions, c.Dimensions = append(s.Dimensions, dimension), append(c.Dimensions, catalog.Dimension{
		DimensionTable: d.DimensionTable, Stamp: stamp,
	})
}

func (b *batch) describeLevel(o *dimensionTable, h *resolve.Hierarchy, depth int, stored catalog.Level) olap.Level {
	spec := h.Levels[min(depth, len(h.Levels)-1)]
	if h.Parent != nil {
		if name := b.model.TierName(h, depth); name != spec.Name {
			spec.Name, spec.Caption = name, ""
		}
	}
	a := &o.Attributes[spec.Attribute]
	level := olap.Level{
		Label:     spec.Label,
		Attribute: spec.Attribute,
		Period:    a.Period,
		Count:     stored.Count,
		KeyTypes:  stored.Keys,
		Captions:  !a.Captions.IsZero(),
	}
	for i, p := range a.Properties {
		property := olap.Property{Label: p.Label, Type: olap.Text}
		if i < len(stored.Properties) {
			property.Type = stored.Properties[i]
		}
		level.Properties = append(level.Properties, property)
	}
	return level
}

func (b *batch) describeLink(s *olap.Schema, l *link) olap.Link {
	link := olap.Link{Dimension: l.Dimension, ManyToMany: l.Bridge != nil}
	all := true
	for h, id := range s.Dimensions[l.Dimension].Hierarchies {
		for depth, level := range s.Hierarchies[id].Levels {
			if b.model.Reaches(l.Link, h, min(depth, len(l.origin.Hierarchies[h].Levels)-1)) {
				link.Levels = append(link.Levels, level)
			} else {
				all = false
			}
		}
	}
	if all {
		link.Levels = nil
	}
	return link
}

func (b *batch) describeMeasure(c *catalog.Catalog, id olap.MeasureID) olap.Measure {
	m := b.model.Measures[id]
	g := c.Groups[m.Group]
	var kind rowset.Kind
	switch stored, ok := g.Measures[id]; {
	case !ok || m.Aggregator == olap.Count:
	case stored.Column < len(g.Keys):
		kind = c.Keys[g.Keys[stored.Column]][0].Kind
	default:
		kind = g.Values[stored.Column-len(g.Keys)]
	}
	if kind.Type == olap.Empty {
		kind.Type = olap.Integer
	} else if m.Aggregator == olap.DistinctCount && kind.Type != olap.Integer {
		kind = rowset.Kind{Type: olap.Text}
	}
	m.Type, m.Scale = kind.Type, kind.Scale
	if m.OverTime != olap.Additive {
		m.TimeLevel = levelOf(&c.Schema, m.Time)
	}
	return m.Measure
}

func levelsOf(s *olap.Schema, d olap.DimensionID, hierarchy int) []olap.LevelID {
	return slices.Clip(s.Hierarchies[s.Dimensions[d].Hierarchies[hierarchy]].Levels)
}

func levelOf(s *olap.Schema, ref resolve.LevelRef) olap.LevelID {
	return levelsOf(s, ref.Dimension, ref.Hierarchy)[ref.Depth]
}
