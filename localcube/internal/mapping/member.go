package mapping

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// Searcher is the members of one version of a cube.
type Searcher interface {
	Schema() *olap.Schema
	Read(context.Context, olap.Batch) (olap.Reply, error)
}

// Find returns the members that have a path. There may be none yet.
func Find(ctx context.Context, v Searcher, m resolve.Member) (olap.Term, error) {
	s := v.Schema()
	levels := s.Hierarchies[s.Dimensions[m.Dimension].Hierarchies[m.Hierarchy]].Levels
	term := olap.Term{Level: levels[0], Members: olap.SetOfRanges(olap.Range{Hi: s.Levels[levels[0]].Count})}
	for depth, name := range m.Path {
		if depth == len(levels) {
			return olap.Term{Level: term.Level}, nil
		}
		search := olap.Search{
			Level:  levels[depth],
			Field:  olap.NameField,
			Match:  olap.Equals,
			Text:   name,
			Within: olap.Range{Hi: s.Levels[levels[depth]].Count},
		}
		reply, err := v.Read(ctx, olap.Batch{Searches: []olap.Search{search}})
		if err != nil {
			return term, err
		}
		term = olap.Term{Level: levels[depth], Members: s.Descendants(term.Level, term.Members, levels[depth]).Intersect(reply.Found[0])}
	}
	return term, nil
}
