package subset

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// View is the schema of a subset, and the way back to the origin's. Its slices are by the subset's ids.
type View struct {
	From, Schema *olap.Schema

	Dimensions []Dimension
	Groups     []Group
	Measures   []olap.MeasureID // the origin's
	tiers      []*tier

	// FollowsFacts says that the view holds only for the version that it was made from.
	FollowsFacts bool
	// Notes says which calculations are left out or fail, and why. It may name what is secret.
	Notes []string
}

// Dimension is one of the origin's, with the filter that admits the rows which stay.
type Dimension struct {
	From olap.DimensionID
	Rows olap.Filter
}

// Group is one of the origin's, with the facts that stay.
type Group struct {
	From olap.GroupID
	Facts
}

// builder adds a part to a view.
type builder struct {
	*View
	*Part
	spec   *Spec
	origin olap.Snapshot

	// These give the view's ids for the origin's.
	ownDimension map[olap.DimensionID]olap.DimensionID
	ownHierarchy map[olap.HierarchyID]olap.HierarchyID
	ownLevel     map[olap.LevelID]olap.LevelID
	ownMeasure   map[olap.MeasureID]olap.MeasureID
}

// New works out a subset. A cube that is left with no stored measure is left out.
func New(ctx context.Context, origin olap.Snapshot, spec Spec) (*View, error) {
	from := origin.Schema()
	v := &View{From: from, Schema: &olap.Schema{Name: from.Name, Description: from.Description, Dialect: from.Dialect}}
	_, v.Schema.PassedOver = feature.PassedOver(from)
	builders := map[string]*builder{} // by cube
	for i := range spec.Parts {
		b := &builder{
			View: v, Part: &spec.Parts[i], spec: &spec, origin: origin,
			ownDimension: map[olap.DimensionID]olap.DimensionID{}, ownHierarchy: map[olap.HierarchyID]olap.HierarchyID{},
			ownLevel: map[olap.LevelID]olap.LevelID{}, ownMeasure: map[olap.MeasureID]olap.MeasureID{},
		}
		for d := range olap.DimensionID(len(from.Dimensions)) {
			if err := b.addDimension(ctx, d); err != nil {
				return nil, err
			}
		}
		b.addMeasures()
		for _, cube := range b.Cubes {
			builders[cube.From] = b
		}
	}
	for i := range from.Cubes {
		if b := builders[from.Cubes[i].Name]; b != nil {
			if err := b.addCube(ctx, &from.Cubes[i]); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}

func (b *builder) addCube(ctx context.Context, from *olap.Cube) error {
	cube := b.Cubes[slices.IndexFunc(b.Cubes, func(c Cube) bool { return c.From == from.Name })].Cube
	cube.Dimensions = renumbered(cube.Dimensions, b.ownDimension)
	cube.Measures = renumbered(cube.Measures, b.ownMeasure)
	if !b.Verbatim {
		if len(cube.Measures) == 0 {
			return nil
		}
		if err := b.carry(ctx, from, &cube); err != nil {
			return err
		}
	}
	b.Schema.Cubes = append(b.Schema.Cubes, cube)
	return nil
}

// renumbered returns the view's ids for those of some objects that it has.
func renumbered[ID comparable](ids []ID, own map[ID]ID) (kept []ID) {
	for _, id := range ids {
		if id, ok := own[id]; ok {
			kept = append(kept, id)
		}
	}
	return kept
}

func (b *builder) addDimension(ctx context.Context, d olap.DimensionID) error {
	s := b.Schema
	own := b.spec.Labels.Dimensions[d]
	firstTier := len(b.tiers)
	own.Hierarchies = nil
	for _, h := range b.From.Dimensions[d].Hierarchies {
		if len(b.Hierarchies[h].Members) == 0 {
			continue
		}
		if err := b.addHierarchy(ctx, h); err != nil {
			return err
		}
		own.Hierarchies = append(own.Hierarchies, b.ownHierarchy[h])
	}
	if len(own.Hierarchies) == 0 {
		return nil
	}
	own.Attributes = keptAttributes(own.Attributes, b.tiers[firstTier:])
	for _, t := range b.tiers[firstTier:] {
		s.Levels = append(s.Levels, t.level)
	}
	b.ownDimension[d] = olap.DimensionID(len(s.Dimensions))
	s.Dimensions = append(s.Dimensions, own)
	b.Dimensions = append(b.Dimensions, Dimension{d, b.Rows[d]})
	return nil
}

func (b *builder) addHierarchy(ctx context.Context, h olap.HierarchyID) error {
	kept := b.Hierarchies[h]
	own := b.spec.Labels.Hierarchies[h]
	tiers := newTiers(b.spec.Labels, h, kept.Members, kept.Rests)
	if err := b.noteOmissions(ctx, h, &own.Cut, tiers); err != nil {
		return err
	}
	b.ownHierarchy[h] = olap.HierarchyID(len(b.Schema.Hierarchies))
	own.Dimension = olap.DimensionID(len(b.Schema.Dimensions))
	own.Levels = nil
	if kept.Top > 0 {
		own.Cut.Topless = own.Cut.Topless || own.AllName != "" || kept.Top > 1
		own.AllName = ""
		own.AllLevelName = ""
	}
	for depth, t := range tiers {
		t.level.Hierarchy = b.ownHierarchy[h]
		if depth+1 < kept.Top {
			t.level.Hidden = true
			t.level.Placeholders = survey.All(&t.level)
		}
		t.keepProperties(b.Properties)
		t.withhold(b.From.Levels[t.from].Omissions.Withheld, b.Withheld[t.from])
		b.ownLevel[t.from] = olap.LevelID(len(b.tiers))
		own.Levels = append(own.Levels, b.ownLevel[t.from])
		b.tiers = append(b.tiers, t)
	}
	b.Schema.Hierarchies = append(b.Schema.Hierarchies, own)
	return nil
}

// keptAttributes returns the attributes that some tiers show, and renumbers them in those.
func keptAttributes(all []olap.Attribute, tiers []*tier) (attributes []olap.Attribute) {
	own := map[int]int{}
	for _, t := range tiers {
		if _, ok := own[t.level.Attribute]; !ok {
			own[t.level.Attribute] = len(attributes)
			attributes = append(attributes, all[t.level.Attribute])
		}
		t.level.Attribute = own[t.level.Attribute]
	}
	for i := range attributes {
		attributes[i].Determines = renumbered(attributes[i].Determines, own)
		slices.Sort(attributes[i].Determines)
	}
	return attributes
}

func (b *builder) hasLevel(l olap.LevelID) bool {
	_, ok := b.ownLevel[l]
	return ok
}

// addMeasures withholds those that would have other values for want of a level.
func (b *builder) addMeasures() {
	measures := slices.DeleteFunc(slices.Sorted(maps.Keys(b.Part.Measures)), func(id olap.MeasureID) bool {
		m := &b.From.Measures[id]
		return m.OverTime != olap.Additive && !b.hasLevel(m.TimeLevel) || MissingGrains(b.From, m.Group, b.hasLevel) != nil
	})
	byGroup := slices.SortedStableFunc(slices.Values(measures), func(x, y olap.MeasureID) int {
		return cmp.Compare(b.From.Measures[x].Group, b.From.Measures[y].Group)
	})
	groups := map[olap.MeasureID]olap.GroupID{}
	first := len(b.Groups)
	for _, m := range byGroup {
		groups[m] = b.groupFor(Group{b.From.Measures[m].Group, b.Part.Measures[m]}, first)
	}
	for _, m := range measures {
		own := b.spec.Labels.Measures[m]
		own.Group = groups[m]
		own.TimeLevel = b.ownLevel[own.TimeLevel]
		b.ownMeasure[m] = olap.MeasureID(len(b.View.Measures))
		b.Schema.Measures = append(b.Schema.Measures, own)
		b.View.Measures = append(b.View.Measures, m)
	}
}

// groupFor returns the part's group that has some facts, which it adds if need be. The part's groups start at first.
func (b *builder) groupFor(wanted Group, first int) olap.GroupID {
	own := b.From.Groups[wanted.From]
	for i, g := range b.Groups[first:] {
		switch {
		case g.From != wanted.From:
		case rollup.SameFilter(g.Counted, wanted.Counted) && rollup.SameFilter(g.Shown, wanted.Shown):
			return olap.GroupID(first + i)
		default:
			own.Name = b.From.Groups[wanted.From].Name + " (" + wanted.Whose + ")"
		}
	}
	own.Links = nil
	for _, link := range b.From.Groups[wanted.From].Links {
		levels := renumbered(link.Levels, b.ownLevel)
		if d, ok := b.ownDimension[link.Dimension]; ok && (link.Levels == nil || levels != nil) {
			link.Dimension = d
			link.Levels = levels
			own.Links = append(own.Links, link)
		}
	}
	b.Schema.Groups = append(b.Schema.Groups, own)
	b.Groups = append(b.Groups, wanted)
	return olap.GroupID(len(b.Groups) - 1)
}

// Levels returns the origin's id for each of the view's levels.
func (v *View) Levels() []olap.LevelID {
	levels := make([]olap.LevelID, len(v.tiers))
	for i, t := range v.tiers {
		levels[i] = t.from
	}
	return levels
}

// Reached reports whether a group has every member of one of the origin's levels,
// and whether it has the level at all.
func (v *View) Reached(g olap.GroupID, origin olap.LevelID) (whole, ok bool) {
	for l, t := range v.tiers {
		if t.from == origin && v.Schema.Reaches(g, olap.LevelID(l)) {
			return t.whole, true
		}
	}
	return false, false
}

// Bounds renumbers a partition's bounds, and reports whether any member within them stays.
func (v *View) Bounds(g olap.GroupID, from olap.Product) (bounds olap.Product, ok bool) {
	for l, t := range v.tiers {
		members, bounded := from.On(t.from)
		if !bounded || t.hasRests() || !v.Schema.Reaches(g, olap.LevelID(l)) {
			continue
		}
		members = t.ownSet(members)
		if len(members) == 0 {
			return nil, false
		}
		bounds = append(bounds, olap.Term{Level: olap.LevelID(l), Members: members})
	}
	return bounds, true
}
