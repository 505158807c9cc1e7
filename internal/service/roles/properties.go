package roles

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// hideProperties leaves a dimension's levels the properties that some grant shows.
// A member has a value for one only if a single grant shows both.
func (r *realm) hideProperties(ctx context.Context, d olap.DimensionID) error {
	for _, h := range r.from.Dimensions[d].Hierarchies {
		levels := r.from.Hierarchies[h].Levels[:len(r.Hierarchies[h].Members)]
		if !slices.ContainsFunc(levels, func(l olap.LevelID) bool { return len(r.from.Levels[l].Properties) > 0 }) {
			continue
		}
		for _, id := range levels {
			l := &r.from.Levels[id]
			r.Properties[id] = nil
			r.Withheld[id] = slices.Repeat([]olap.Set{survey.All(l)}, len(l.Properties))
		}
		for _, g := range r.grants {
			described, err := g.described(ctx, r.origin, h)
			if err != nil {
				return err
			}
			hidden := g.hiddenProperties(r.from, h)
			for depth, members := range described {
				r.showProperties(levels[depth], members, hidden)
			}
		}
	}
	return nil
}

// showProperties gives some members of a level their values of all properties but some.
func (r *realm) showProperties(l olap.LevelID, members olap.Set, but []string) {
	for i, p := range r.from.Levels[l].Properties {
		if !has(but, p.Name) {
			r.Properties[l] = append(r.Properties[l], i)
			r.Withheld[l][i] = r.Withheld[l][i].Minus(members)
		}
	}
}

// hiddenProperties names those of a hierarchy that are denied, or that would show what only hidden levels do.
func (g *grant) hiddenProperties(s *olap.Schema, h olap.HierarchyID) []string {
	dimension := &s.Dimensions[s.Hierarchies[h].Dimension]
	var shown, others []olap.LevelID
	for _, each := range dimension.Hierarchies {
		levels := s.Hierarchies[each].Levels
		depth := g.depth(s, each)
		shown = append(shown, levels[:depth]...)
		others = append(others, levels[depth:]...)
	}
	hidden := slices.Clone(g.denied[h])
	for _, id := range others {
		l := &s.Levels[id]
		if !slices.ContainsFunc(shown, func(other olap.LevelID) bool { return s.Levels[other].Attribute == l.Attribute }) {
			hidden = append(hidden, l.Name, dimension.Attributes[l.Attribute].Name)
		}
	}
	return hidden
}

// described returns, for each level of a hierarchy that shows, the members whose
// properties do. The other visible members show only as the path to these.
func (g *grant) described(ctx context.Context, origin olap.Snapshot, h olap.HierarchyID) (byDepth, error) {
	visible, err := g.members(ctx, origin, h)
	if err != nil || len(visible) == 0 {
		return nil, err
	}
	described := slices.Clone(visible)
	clear(described[:min(max(g.tops[h]-1, 0), len(described))])
	for _, chosen := range g.selections[origin.Schema().Hierarchies[h].Dimension] {
		members, err := chosen.described(ctx, origin, h)
		if err != nil {
			return nil, err
		}
		for depth := range described {
			described[depth] = described[depth].Intersect(members[depth])
		}
	}
	return described, nil
}

// described returns the members of one of the dimension's hierarchies whose properties the selection does not hide.
//
// Let it allow Lyon, in Country > City. France is then only a path, there and in
// any other hierarchy that has countries. A member of some other attribute, such
// as the size of a city, is only a path if it has rows outside Lyon too.
func (chosen *selection) described(ctx context.Context, origin olap.Snapshot, h olap.HierarchyID) (members byDepth, err error) {
	s := origin.Schema()
	levels := s.Hierarchies[h].Levels
	switch parentChild := s.Hierarchies[h].ParentChild; {
	case parentChild && h == chosen.hierarchy:
		return byOwnRow(s, levels, chosen.allowed), nil
	case parentChild:
		over, err := survey.MembersOver(ctx, origin, levels, chosen.within[shown])
		if err != nil {
			return nil, err
		}
		return byOwnRow(s, levels, over), nil
	case h == chosen.hierarchy:
		return chosen.allowed, nil
	}
	members, err = survey.MembersOver(ctx, origin, levels, chosen.outside(s))
	if err != nil {
		return nil, err
	}
	for depth, l := range levels {
		members[depth] = survey.All(&s.Levels[l]).Minus(members[depth])
		allowed, ruled := chosen.allowedAt(s, s.Levels[l].Attribute)
		if !ruled {
			continue
		}
		over, err := survey.MembersOver(ctx, origin, []olap.LevelID{l}, allowed)
		if err != nil {
			return nil, err
		}
		members[depth] = over[0]
	}
	return members, nil
}

// outside returns the filter for the rows that lie under no allowed member.
func (chosen *selection) outside(s *olap.Schema) olap.Filter {
	if chosen.allowsAll {
		return olap.AnyOf()
	}
	return subset.Outside(s, chosen.hierarchy, chosen.allowed)
}

// allowedAt returns the filter for the rows under the allowed members of the
// level that has an attribute, and whether the selection's hierarchy has one.
func (chosen *selection) allowedAt(s *olap.Schema, attribute int) (olap.Filter, bool) {
	h := &s.Hierarchies[chosen.hierarchy]
	d := &s.Dimensions[h.Dimension]
	for depth, l := range h.Levels {
		own := s.Levels[l].Attribute
		if !h.ParentChild && grain.Determines(d, own, attribute) && grain.Determines(d, attribute, own) {
			return olap.AnyOf(olap.Product{{Level: l, Members: chosen.allowed[depth]}}), true
		}
	}
	return olap.Filter{}, false
}

// byOwnRow is given some members of a parent-child tree. It makes each parent one
// of them if and only if its data member is, since they are described by one row.
func byOwnRow(s *olap.Schema, levels []olap.LevelID, members byDepth) byDepth {
	members = slices.Clone(members)
	for depth, l := range levels[:len(levels)-1] {
		below := levels[depth+1]
		data := s.Levels[below].DataMembers
		members[depth] = members[depth].Minus(s.Ancestors(below, data, l)).Union(s.Ancestors(below, data.Intersect(members[depth+1]), l))
	}
	return members
}
