package engine

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// nameSearch is the search of a member query. The source searches a large
// level, so that its names need not be read, or sent by a server.
type nameSearch struct {
	*run
	query  olap.Search // but for its level
	folded string      // the query's text
	found  map[*space.Tier]olap.Set
}

// newSearch returns nil for a query that does not search.
func (r *run) newSearch(q olap.MemberQuery) *nameSearch {
	if q.Search == "" {
		return nil
	}
	query := olap.Search{Field: olap.NameField, Match: olap.Contains, Text: q.Search}
	if q.Prefix {
		query.Match = olap.StartsWith
	}
	return &nameSearch{run: r, query: query, folded: suggest.Fold(q.Search), found: map[*space.Tier]olap.Set{}}
}

func isLarge(t *space.Tier) bool { return t.Kind == space.StoredTier && t.Count > olap.PageSize }

func (s *nameSearch) matches(m space.Member) bool {
	s.Step(1)
	if isLarge(m.Tier) {
		if _, searched := s.found[m.Tier]; !searched {
			s.found[m.Tier] = s.inTiers([]*space.Tier{m.Tier}, 0)[0]
		}
		return s.found[m.Tier].Has(m.Ordinal)
	}
	name := suggest.Fold(s.Reader.Name(m))
	if s.query.Match == olap.StartsWith {
		return strings.HasPrefix(name, s.folded)
	}
	return strings.Contains(name, s.folded)
}

// inTiers returns the matches in each of some stored tiers, with one read. Where enough is
// not 0, it may leave out those that come after so many visible ones in their tier.
func (s *nameSearch) inTiers(tiers []*space.Tier, enough int) []olap.Set {
	var batch olap.Batch
	for _, t := range tiers {
		search := s.query
		search.Level = t.StoredID
		search.Within = olap.Range{Hi: t.Count}
		if enough > 0 && enough < int(t.Count) {
			search.Limit = enough + t.Stored.Placeholders.Len()
		}
		if isLarge(t) {
			batch.Searches = append(batch.Searches, search)
		} else {
			s.Reader.Want(t, olap.NameField, search.Within)
		}
	}
	found := s.Reader.Read(s.Cube, batch).Found
	sets := make([]olap.Set, len(tiers))
	for i, t := range tiers {
		if isLarge(t) {
			sets[i] = found[0]
			found = found[1:]
			continue
		}
		var ordinals []uint32
		for ordinal := range t.Count {
			if s.matches(space.Member{Tier: t, Ordinal: ordinal}) {
				ordinals = append(ordinals, ordinal)
			}
		}
		sets[i] = olap.SetOf(ordinals...)
	}
	return sets
}
