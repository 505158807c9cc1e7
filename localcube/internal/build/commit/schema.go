package commit

import (
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Describe gives the version its schema. All its dimensions must have their members, and all its groups be assembled.
func (c *Committer) Describe() { describer{c.version, c.version.Catalog}.describe() }

// view returns a version that has a group, and the dimensions that a query on it
// needs. The others are as if unprocessed, since tasks may still be at work on them.
func (c *Committer) view(g *staging.Group, workers int) (*reader.Version, error) {
	v := c.version
	partial := &catalog.Catalog{Keys: v.StoredKeys()}
	visible := g.Visible()
	for _, d := range v.Dimensions {
		if slices.Contains(visible, d) {
			partial.DimensionTables = append(partial.DimensionTables, d.Stored)
		} else {
			partial.DimensionTables = append(partial.DimensionTables, unprocessed(d))
		}
	}
	for _, other := range v.Groups {
		partial.Groups = append(partial.Groups, &catalog.Group{Name: other.Name})
	}
	partial.Groups[g.ID] = g.Stored
	describer{v, partial}.describe()
	return reader.NewVersion(partial, v.File, &reader.Shared{Workers: workers, Segments: c.segments})
}

// describer makes a catalog's schema of the model, and of what the catalog stores of dimensions and groups.
type describer struct {
	version *staging.Version
	catalog *catalog.Catalog
}

func (ds describer) describe() {
	db := ds.version.Model
	c := ds.catalog
	c.Schema = olap.Schema{Name: db.Name, Description: db.Description, Dialect: db.Dialect, Cubes: db.Cubes, Roles: db.Roles}
	c.Dimensions = nil
	for id := range db.Dimensions {
		ds.addDimension(olap.DimensionID(id))
	}
	for _, g := range ds.version.Groups {
		links := make([]olap.Link, len(g.Links))
		for i, l := range g.Links {
			links[i] = ds.link(l)
		}
		c.Schema.Groups = append(c.Schema.Groups, olap.MeasureGroup{Name: g.Name, Links: links, Repeats: g.Repeats})
	}
	for id := range db.Measures {
		c.Schema.Measures = append(c.Schema.Measures, ds.measure(olap.MeasureID(id)))
	}
}

func (ds describer) addDimension(id olap.DimensionID) {
	c := ds.catalog
	s := &c.Schema
	spec := &ds.version.Model.Dimensions[id]
	table := ds.version.Dimensions[spec.DimensionTable]
	stored := c.DimensionTables[spec.DimensionTable]
	dimension := olap.Dimension{Label: spec.Label, Origin: table.Name, Time: table.Time}
	dimension.Attributes = make([]olap.Attribute, len(table.Attributes))
	for i, a := range table.Attributes {
		dimension.Attributes[i] = a.Attribute
	}
	for h, hierarchy := range spec.Hierarchies {
		hierarchyID := olap.HierarchyID(len(s.Hierarchies))
		hierarchy.Dimension = id
		hierarchy.Levels = nil
		for depth, storedLevel := range stored.Hierarchies[h] {
			level := ds.level(table, &table.Hierarchies[h], depth, storedLevel)
			level.Hierarchy = hierarchyID
			hierarchy.Levels = append(hierarchy.Levels, olap.LevelID(len(s.Levels)))
			s.Levels = append(s.Levels, level)
		}
		dimension.Hierarchies = append(dimension.Hierarchies, hierarchyID)
		s.Hierarchies = append(s.Hierarchies, hierarchy)
	}
	stamp := stored.Stamp
	for _, l := range table.Links {
		if bridge := c.Groups[l.Group.ID].Bridges[l.Name]; l.Dimension == id && bridge != nil {
			stamp = olap.Stamp(staging.Hash(stamp, bridge.Input.Digest+bridge.Respelled))
		}
	}
	s.Dimensions = append(s.Dimensions, dimension)
	c.Dimensions = append(c.Dimensions, catalog.Dimension{DimensionTable: spec.DimensionTable, Stamp: stamp})
}

func (ds describer) level(d *staging.Dimension, h *resolve.Hierarchy, depth int, stored catalog.Level) olap.Level {
	spec := h.Levels[min(depth, len(h.Levels)-1)]
	if h.Parent != nil {
		if name := ds.version.Model.TierName(h, depth); name != spec.Name {
			spec.Name = name
			spec.Caption = ""
		}
	}
	a := &d.Attributes[spec.Attribute]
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

func (ds describer) link(l *staging.Link) olap.Link {
	s := &ds.catalog.Schema
	link := olap.Link{Dimension: l.Dimension, ManyToMany: l.Bridge != nil}
	all := true
	for h, id := range s.Dimensions[l.Dimension].Hierarchies {
		for depth, level := range s.Hierarchies[id].Levels {
			if ds.version.Model.Reaches(l.Link, h, min(depth, len(l.To.Hierarchies[h].Levels)-1)) {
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

func (ds describer) measure(id olap.MeasureID) olap.Measure {
	c := ds.catalog
	m := ds.version.Model.Measures[id]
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
	m.Type = kind.Type
	m.Scale = kind.Scale
	if m.OverTime != olap.Additive {
		m.TimeLevel = levelOf(&c.Schema, m.Time)
	}
	return m.Measure
}

func levelsOf(s *olap.Schema, d olap.DimensionID, hierarchy int) []olap.LevelID {
	return s.Hierarchies[s.Dimensions[d].Hierarchies[hierarchy]].Levels
}

func levelOf(s *olap.Schema, ref resolve.LevelRef) olap.LevelID {
	return levelsOf(s, ref.Dimension, ref.Hierarchy)[ref.Depth]
}
