package save

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// extent is what the sets of a selection admit.
type extent struct {
	origin olap.Snapshot
	filter olap.Filter
	lists  []list
}

// list is the members that one set has in one hierarchy.
type list struct {
	hierarchy olap.HierarchyID
	members   []olap.Set // by level
	tied      bool       // each goes with other members of the set's other hierarchies
}

var errNothing = &olap.Error{
	Kind:    olap.ErrBadRequest,
	Message: "no member lies within every one of the sets, so there is nothing to save; for either of two members, write one set: {a, b}",
}

func (j *Job) extent(ctx context.Context, selection *Selection) (*extent, error) {
	s := &extent{origin: j.Origin}
	for _, mdx := range selection.Where {
		set, err := mdxparse.ParseExpr(mdx)
		var admits olap.Filter
		var factors []calcs.Tuples
		if err == nil {
			admits, factors, err = engine.NewSession(j.Options).Choose(ctx, j.Origin, selection.Cube, set)
		}
		if err != nil {
			return nil, fmt.Errorf("in the set %.200s: %w", mdx, err)
		}
		s.filter = s.filter.And(admits)
		if s.filter.Nothing() {
			return nil, errNothing
		}
		for _, factor := range factors {
			s.addLists(factor)
		}
	}
	return s, nil
}

func (s *extent) addLists(set calcs.Tuples) {
	schema := s.origin.Schema()
	tuples := set.List()
	columns := make([]map[calcs.Object]bool, set.Arity)
	combinations := 1
	for k := range columns {
		columns[k] = map[calcs.Object]bool{}
		for _, tuple := range tuples {
			columns[k][tuple[k]] = true
		}
		combinations = min(combinations*len(columns[k]), len(tuples)+1)
	}
	tied := set.Arity > 1 && combinations > len(set.Keys())
	for k, column := range columns {
		h := tuples[0][k].Hierarchy
		if column[calcs.Object{Kind: calcs.AllObject, Hierarchy: h}] && !tied {
			continue
		}
		ordinals := make([][]uint32, len(schema.Hierarchies[h].Levels))
		for m := range column {
			if m.Kind == calcs.MemberObject {
				ordinals[schema.Depth(m.Level)] = append(ordinals[schema.Depth(m.Level)], m.Ordinal)
			}
		}
		own := list{hierarchy: h, tied: tied}
		for _, members := range ordinals {
			own.members = append(own.members, olap.SetOf(members...))
		}
		if slices.ContainsFunc(own.members, func(members olap.Set) bool { return len(members) > 0 }) {
			s.lists = append(s.lists, own)
		}
	}
}

// rows returns what the filter says about one dimension.
func (s *extent) rows(d olap.DimensionID) olap.Filter {
	var products []olap.Product
	for _, p := range s.filter.Products() {
		products = append(products, slices.DeleteFunc(slices.Clone(p), func(t olap.Term) bool {
			return s.origin.Schema().DimensionOf(t.Level) != d
		}))
	}
	return olap.AnyOf(products...)
}

// hierarchy returns what the extent has of so many levels of a hierarchy. Depths has that number for each.
func (s *extent) hierarchy(ctx context.Context, h olap.HierarchyID, depths []int) (kept subset.Hierarchy, err error) {
	schema := s.origin.Schema()
	d := schema.Hierarchies[h].Dimension
	levels := schema.Hierarchies[h].Levels[:depths[h]]
	kept.Members = subset.EveryMember(schema, levels)
	if rows := s.rows(d); !rows.Everything() {
		kept.Members, err = survey.MembersOver(ctx, s.origin, levels, rows)
	}
	if err != nil {
		return kept, err
	}
	kept.Selected = make([]olap.Set, len(levels))
	kept.Unsure = make([]olap.Set, len(levels))
	var beyond []olap.Product
	lifts := false
	for _, l := range s.lists {
		if l.tied && schema.Hierarchies[l.hierarchy].Dimension == d {
			kept.Unsure = slices.Clone(kept.Members)
		}
		if !l.liftedBy(schema, h) {
			continue
		}
		without := l.without(schema)
		beyond = append(beyond, without.Products()...)
		lifts = true
		if l.hierarchy == h {
			for depth := range levels {
				kept.Selected[depth] = kept.Selected[depth].Union(l.members[depth])
			}
		}
		// A formula would move from periods that the file does not have.
		if schema.Dimensions[d].Time &&
			slices.ContainsFunc(l.members[depths[l.hierarchy]:], func(members olap.Set) bool { return len(members) > 0 }) {
			kept.Selected[0] = kept.Members[0]
			kept.Unsure[0] = kept.Members[0]
		}
	}
	if lifts {
		kept.Beyond = new(olap.AnyOf(beyond...))
	}
	return kept, nil
}

func (l *list) liftedBy(s *olap.Schema, h olap.HierarchyID) bool {
	for depth, level := range s.Hierarchies[l.hierarchy].Levels {
		if len(l.members[depth]) > 0 && subset.Lifts(s, h, level) {
			return true
		}
	}
	return false
}

// without returns the filter for the rows that lie under none of the members.
func (l *list) without(s *olap.Schema) olap.Filter {
	return subset.Outside(s, l.hierarchy, l.members)
}

// facts returns the filter that admits a measure's facts.
func (s *extent) facts(ctx context.Context, m *olap.Measure) (olap.Filter, error) {
	return grain.Filter(ctx, s.origin, m.Group, grain.RuleOf(s.origin.Schema(), m), s.filter)
}

// cutsThrough reports whether the extent has only part of some member that a group's facts are kept at.
func (s *extent) cutsThrough(ctx context.Context, g olap.GroupID) (bool, error) {
	partly, err := grain.Filter(ctx, s.origin, g, grain.Rule{BelowGrain: true, Unrelated: true}, s.filter)
	if err != nil {
		return false, err
	}
	wholly, err := grain.Filter(ctx, s.origin, g, grain.Rule{Unrelated: true}, s.filter)
	return !rollup.SameFilter(partly, wholly), err
}

// underKept returns the filter that admits those of a group's coarse facts whose members all stay.
func underKept(s *olap.Schema, g olap.GroupID, kept map[olap.HierarchyID]subset.Hierarchy) olap.Filter {
	var terms olap.Product
	for _, link := range s.Groups[g].Links {
		if link.Levels == nil {
			continue
		}
		for _, levels := range survey.Branches(s, g, link.Dimension) {
			h := s.Levels[levels[0]].Hierarchy
			depth := min(len(levels), len(kept[h].Members)) - 1
			if depth >= 0 && !s.Hierarchies[h].ParentChild && kept[h].Members[depth].Len() < int(s.Levels[levels[depth]].Count) {
				terms = append(terms, olap.Term{Level: levels[depth], Members: kept[h].Members[depth]})
			}
		}
	}
	return olap.AnyOf(terms)
}
