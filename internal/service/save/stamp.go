package save

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// stamp makes the view's version. Its database is the origin's, in these
// objects. A partition keeps its stamp for as long as the origin's does and the
// filter means the same, apart from what the view's own dimensions show.
func (c *cutter) stamp(ctx context.Context, v *subset.View) (*olap.Version, error) {
	from := c.origin.Version()
	s := v.Schema
	objects := feature.Digest(v.Levels(), v.Measures, c.properties)
	labels := slices.Clone(s.Levels)
	for i, l := range labels {
		labels[i] = olap.Level{Label: l.Label}
	}
	version := &olap.Version{
		Database: fmt.Sprintf("%s/%016x", from.Database, objects), Time: from.Time,
		Schema: feature.Stamp(from.Schema, objects, s.Dimensions, s.Hierarchies, labels, s.Measures, s.Cubes),
	}
	for _, d := range v.Dimensions {
		version.Dimensions = append(version.Dimensions, feature.Digest(from.Dimensions[d.From], d.Rows.AppendKey(nil)))
	}
	for g := range olap.GroupID(len(v.Groups)) {
		partitions, err := c.partitions(ctx, v, g)
		if err != nil {
			return nil, err
		}
		version.Partitions = append(version.Partitions, partitions)
	}
	version.ID = fmt.Sprintf("%016x", feature.Stamp(version.Database, version.Schema, version.Dimensions, version.Partitions))
	return version, nil
}

func (c *cutter) partitions(ctx context.Context, v *subset.View, g olap.GroupID) (partitions []olap.Partition, err error) {
	from := c.origin.Version()
	first := slices.IndexFunc(v.Schema.Measures, func(m olap.Measure) bool { return m.Group == g })
	meaning, err := c.meaning(ctx, v, g, c.selected[v.Measures[first]])
	if err != nil {
		return nil, err
	}
	for _, p := range from.Partitions[v.Groups[g].From] {
		p.Stamp = feature.Digest(from.Schema, p.Stamp, meaning)
		if p.InDatabase { // its facts may change unannounced
			p.Stamp = feature.Digest(rand.Text())
		}
		if bounds, ok := v.Bounds(g, p.Bounds); ok {
			p.Bounds = bounds
			partitions = append(partitions, p)
		}
	}
	return partitions, nil
}

// meaning stamps a group's filter by the keys of its members, which outlast
// their ordinals. Where the view does not show a level that the filter is on,
// any change to its dimension counts.
func (c *cutter) meaning(ctx context.Context, v *subset.View, g olap.GroupID, filter olap.Filter) (olap.Stamp, error) {
	s := c.origin.Schema()
	var parts []olap.Stamp
	if filter.Nothing() {
		parts = append(parts, 0)
	}
	for _, l := range filter.Levels() {
		var members []olap.Range
		for _, p := range filter.Products() {
			named, _ := p.On(l)
			members = append(members, named...)
		}
		keys, err := pathKeys(ctx, c.origin, l, olap.SetOfRanges(members...))
		if err != nil {
			return 0, err
		}
		for _, p := range filter.Products() {
			var sum olap.Stamp
			named, _ := p.On(l)
			for member := range named.All() {
				sum += keys[member]
			}
			parts = append(parts, feature.Digest(l, sum))
		}
		if _, reached := v.Reached(g, l); !reached {
			parts = append(parts, c.origin.Version().Dimensions[s.DimensionOf(l)])
		}
	}
	return feature.Digest(parts), nil
}

// pathKeys stamps some members of a level by the keys on their paths.
func pathKeys(ctx context.Context, from olap.Snapshot, id olap.LevelID, members olap.Set) (map[uint32]olap.Stamp, error) {
	s := from.Schema()
	l := &s.Levels[id]
	texts, err := survey.Pages(ctx, from, id, olap.KeyField, members)
	if err != nil {
		return nil, err
	}
	parentKey := func(uint32) olap.Stamp { return 0 }
	if depth := s.Depth(id); depth > 0 {
		above := s.Hierarchies[l.Hierarchy].Levels[depth-1]
		parents, err := pathKeys(ctx, from, above, s.Ancestors(id, members, above))
		if err != nil {
			return nil, err
		}
		parentKey = func(member uint32) olap.Stamp { return parents[s.Levels[above].ParentOf(member)] }
	}
	keys := make(map[uint32]olap.Stamp, members.Len())
	for member := range members.All() {
		text, ok := texts.At(member)
		keys[member] = feature.Digest(parentKey(member), text, ok, l.DataMembers.Has(member), l.Unknown.Has(member))
	}
	return keys, nil
}
