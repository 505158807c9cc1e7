package pushdown

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// A listed partition may get a fact outside its bounds. Say the bounds are January
// and February, and a fact of March comes. A query for March would ask no partition,
// and show nothing. So each one in the database also reaches over the months that
// no partition has, and fails such a query.

// QueryBounds implements [reader.Sources].
func (s *Sources) QueryBounds(ctx context.Context, v *reader.Version, group olap.GroupID, p *catalog.Partition) (olap.Product, error) {
	r, err := s.recipeOf(v)
	if err != nil {
		return nil, err
	}
	g := &r.model.Groups[group]
	reach := slices.Clone(p.Bounds)
	if g.By != nil {
		return reach, nil
	}
	for i, own := range reach {
		if reach[i], err = withUnclaimed(ctx, v, g, r.spec(group, p.Name), own); err != nil {
			return nil, err
		}
	}
	return reach, nil
}

// withUnclaimed adds, to a term of a partition's bounds, the members that no other partition claims.
func withUnclaimed(ctx context.Context, v *reader.Version, g *resolve.Group, own *resolve.Partition, bound olap.Term) (olap.Term, error) {
	s := v.Schema()
	var claims []olap.Term
	level := bound.Level
	for i := range g.Partitions {
		other := &g.Partitions[i]
		before := len(claims)
		if other == own {
			continue
		}
		for _, m := range other.Slice {
			if s.Dimensions[m.Dimension].Hierarchies[m.Hierarchy] != s.Levels[level].Hierarchy {
				continue
			}
			claim, err := mapping.Find(ctx, v, m)
			if err != nil {
				return bound, err
			}
			claims = append(claims, claim)
			if s.Depth(claim.Level) > s.Depth(level) {
				level = claim.Level
			}
		}
		if len(claims) == before { // it may have any member
			return bound, nil
		}
	}
	unclaimed := olap.SetOfRanges(olap.Range{Hi: s.Levels[level].Count})
	for _, claim := range claims {
		unclaimed = unclaimed.Minus(s.Descendants(claim.Level, claim.Members, level))
	}
	return olap.Term{Level: level, Members: unclaimed.Union(s.Descendants(bound.Level, bound.Members, level))}, nil
}

// checkBounds fails if a listed partition has facts that may lie outside its bounds.
// A query would leave them out, and might find them in another partition too.
func (p *partition) checkBounds(ctx context.Context, group olap.GroupID, bounds olap.Product) error {
	for _, term := range bounds {
		outside := *p
		outside.Bounds = olap.Filter{}
		outside.Except = &exclusion{Term: term}
		outside.Decided = nil
		found, _, err := outside.read(ctx, olap.Request{Group: group})
		if err != nil {
			return err
		}
		if found.Rows > 0 {
			return fmt.Errorf("it is %w: the database has facts that lie outside its bounds on %s, "+
				"or whose key is newer than the members; run pivot refresh",
				olap.ErrUnprocessed, p.Schema.Dimensions[p.Schema.DimensionOf(term.Level)].Name)
		}
	}
	return nil
}
