// Package space shows a cube of an olap.Schema as MDX sees it: hierarchies with
// All members, levels, members that can be navigated, and sets of tuples.
package space

import (
	"cmp"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Cube is a cube of one schema. It never changes, so statements share it.
type Cube struct {
	*olap.Cube
	Schema      *olap.Schema
	Rules       Rules
	Dimensions  []*Dimension // the first is [Measures]
	Hierarchies []*Hierarchy // the first is [Measures]
	Time        *Hierarchy   // the one that time functions assume, or nil
	TierCount   uint32       // no stored tier has an ID this high

	tiers map[olap.LevelID]*Tier
}

// Dimension is a dimension of a cube.
type Dimension struct {
	olap.Label
	UniqueName  string
	Stored      *olap.Dimension // nil for [Measures]
	Hierarchies []*Hierarchy
}

// Hierarchy is a hierarchy of a cube.
type Hierarchy struct {
	olap.Label
	UniqueName string
	Index      int              // in Cube.Hierarchies
	ID         olap.HierarchyID // in the schema, unless it is [Measures]
	Cube       *Cube
	Dimension  *Dimension
	Stored     *olap.Hierarchy // nil for [Measures]
	Levels     []*Level        // with the All level
	Tiers      []*Tier         // the stored ones, from the top down
	HasAll     bool

	top  *Tier
	self []*Hierarchy // the shape of its sets, shared to spare them an allocation
}

// Level is a level as MDX shows it. It has one tier, but for the single level
// of a parent-child hierarchy in the Mondrian dialect.
type Level struct {
	olap.Label
	UniqueName string
	Number     int
	Hierarchy  *Hierarchy
	Tiers      []*Tier
}

// NewCube builds the model of one of a schema's cubes.
func NewCube(schema *olap.Schema, stored *olap.Cube) *Cube {
	c := &Cube{Cube: stored, Schema: schema, Rules: rulesOf(schema.Dialect), tiers: map[olap.LevelID]*Tier{}}
	measures := c.addHierarchy(c.addDimension(olap.Label{Name: "Measures"}, nil), nil)
	tier := c.newTier(measures, MeasureTier, uint32(len(stored.Measures)))
	measures.Tiers = []*Tier{tier}
	measures.addLevel(olap.Label{Name: "MeasuresLevel"}, tier)

	for _, id := range stored.Dimensions {
		d := c.addDimension(schema.Dimensions[id].Label, &schema.Dimensions[id])
		for _, id := range d.Stored.Hierarchies {
			h := c.addHierarchy(d, &schema.Hierarchies[id])
			h.ID = id
			c.addLevels(h)
		}
		if d.Stored.Time && c.Time == nil && len(d.Hierarchies) > 0 {
			c.Time = cmp.Or(d.Main(), d.Hierarchies[0])
		}
	}
	return c
}

func (c *Cube) addDimension(label olap.Label, stored *olap.Dimension) *Dimension {
	d := &Dimension{Label: label, UniqueName: syntax.Quote(label.Name), Stored: stored}
	c.Dimensions = append(c.Dimensions, d)
	return d
}

func (c *Cube) addHierarchy(d *Dimension, stored *olap.Hierarchy) *Hierarchy {
	h := &Hierarchy{Label: d.Label, UniqueName: d.UniqueName, Index: len(c.Hierarchies), Cube: c, Dimension: d, Stored: stored}
	if stored != nil {
		h.Label = stored.Label
		h.HasAll = stored.AllName != ""
	}
	switch {
	case strings.EqualFold(h.Name, d.Name) && (!c.Rules.NestedNames || stored == nil || len(d.Stored.Hierarchies) == 1):
	case c.Rules.NestedNames:
		h.UniqueName += "." + syntax.Quote(h.Name)
	default:
		h.Name, h.Caption = d.Name+"."+h.Name, cmp.Or(h.Caption, h.Name)
		h.UniqueName = syntax.Quote(h.Name)
	}
	h.self = []*Hierarchy{h}
	h.top = c.newTier(h, TopTier, 1)
	h.top.Depth = -1
	c.Hierarchies = append(c.Hierarchies, h)
	d.Hierarchies = append(d.Hierarchies, h)
	return h
}

func (c *Cube) addLevels(h *Hierarchy) {
	if h.HasAll {
		h.addLevel(olap.Label{Name: cmp.Or(h.Stored.AllLevelName, "(All)")}, h.top)
	}
	above := h.top
	for depth, id := range h.Stored.Levels {
		stored := &c.Schema.Levels[id]
		t := c.newTier(h, StoredTier, stored.Count)
		t.Stored = stored
		t.StoredID = id
		t.Depth = depth
		t.above = above
		above.below = t
		above = t
		h.Tiers = append(h.Tiers, t)
		c.tiers[id] = t
		if depth > 0 && h.Stored.ParentChild && !c.Rules.LevelPerDepth {
			t.Level = t.above.Level
			t.Level.Tiers = append(t.Level.Tiers, t)
		} else {
			h.addLevel(stored.Label, t)
		}
	}
}

func (c *Cube) newTier(h *Hierarchy, kind TierKind, count uint32) *Tier {
	c.TierCount++
	return newTier(c.TierCount-1, h, kind, count)
}

func (h *Hierarchy) addLevel(label olap.Label, t *Tier) {
	t.Level = &Level{Label: label, UniqueName: h.UniqueName + "." + syntax.Quote(label.Name),
		Number: len(h.Levels), Hierarchy: h, Tiers: []*Tier{t}}
	h.Levels = append(h.Levels, t.Level)
}

// Tier returns the tier of a stored level of the cube, or nil.
func (c *Cube) Tier(id olap.LevelID) *Tier { return c.tiers[id] }

// Hierarchy returns a stored hierarchy of the cube.
func (c *Cube) Hierarchy(id olap.HierarchyID) *Hierarchy {
	return c.tiers[c.Schema.Hierarchies[id].Levels[0]].Hierarchy
}

// RuleOf says where a stored measure repeats.
func (c *Cube) RuleOf(m *olap.Measure) grain.Rule { return grain.RuleOf(c.Schema, m) }

// Measure returns the member of the cube's i-th stored measure.
func (c *Cube) Measure(i int) Member { return Member{c.Hierarchies[0].Tiers[0], uint32(i)} }

// Main returns the hierarchy that the dimension's own name stands for, or nil
// if that would be ambiguous.
func (d *Dimension) Main() *Hierarchy {
	for _, h := range d.Hierarchies {
		if strings.EqualFold(h.Name, d.Name) {
			return h
		}
	}
	if len(d.Hierarchies) == 1 || len(d.Hierarchies) > 0 && !d.Hierarchies[0].Cube.Rules.NestedNames {
		return d.Hierarchies[0]
	}
	return nil
}

// Determines reports whether knowing a row's attribute a settles its attribute b.
func (d *Dimension) Determines(a, b int) bool { return grain.Determines(d.Stored, a, b) }

// IsMeasures reports whether h is [Measures].
func (h *Hierarchy) IsMeasures() bool { return h.Index == 0 }

// HasRelatives reports whether other hierarchies constrain h, and overwrite it.
func (h *Hierarchy) HasRelatives() bool {
	return len(h.Dimension.Hierarchies) > 1 && h.Cube.Rules.Autoexists
}

// Top returns the member above the top level. It is the All member where the
// hierarchy has one. Otherwise MDX cannot name it, and it still stands for all facts.
func (h *Hierarchy) Top() Member { return Member{Tier: h.top} }

// Shape returns h alone, as the hierarchies of a set.
func (h *Hierarchy) Shape() []*Hierarchy { return h.self }

// Period returns the span of time that the level's members stand for.
func (l *Level) Period() olap.Period {
	if stored := l.Tiers[0].Stored; stored != nil {
		return stored.Period
	}
	return olap.NoPeriod
}
