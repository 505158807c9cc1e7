package pushdown

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Under `by`, a partition is made when a refresh finds facts for it. Until then
// they are the group's rest: a partition of all that the others do not take.

// restName cannot be that of a member, which has no space at its end.
const restName = "(facts with no partition yet) "

func hasRest(g *resolve.Group) bool { return g.By != nil && g.Default.Storage != definition.MOLAP }

// CatchAlls implements [reader.Sources].
func (s *Sources) CatchAlls(ctx context.Context, v *reader.Version) (map[olap.GroupID]*catalog.Partition, error) {
	c := v.Catalog()
	if !c.AsOf.IsZero() { // a saved copy has no sources
		return nil, nil
	}
	r, err := s.recipeOf(v)
	if err != nil {
		return nil, nil //nolint:nilerr // any partition in a database reports it, and the others need no recipe
	}
	rests := map[olap.GroupID]*catalog.Partition{}
	for i := range r.model.Groups {
		id := olap.GroupID(i)
		g := &r.model.Groups[i]
		if !hasRest(g) || c.Groups[id].Pending {
			continue
		}
		rest := &catalog.Partition{Name: restName, Storage: g.Default.Storage, Processed: true}
		rest.MarkUncounted()
		ledger, err := ledgerOf(v, g)
		if err != nil {
			return nil, err
		}
		for _, source := range ledger.Sources { // there is one
			rest.SourceVersion = source.Version
		}
		taken, err := takenOf(ctx, v, id, g)
		if err != nil {
			return nil, err
		}
		// The stamp moves with what the others take, and so with any refresh that gives them its facts.
		for _, p := range c.Groups[id].Partitions {
			rest.Stamp += p.Stamp
		}
		level := &v.Schema().Levels[taken.Level]
		others := olap.Set{{Hi: level.Count}}.Minus(taken.Members)
		if isCalendar(r.model, g.By.Dimension) && level.Period != olap.Weeks && others.Len() > 0 { // a new day is of a new year
			rest.Bounds = olap.Product{{Level: taken.Level, Members: others}}
		}
		rests[id] = rest
	}
	return rests, nil
}

func isCalendar(db *resolve.Database, d olap.DimensionID) bool {
	return db.DimensionTables[db.Dimensions[d].DimensionTable].Rows == resolve.Calendar
}

func ledgerOf(v *reader.Version, g *resolve.Group) (*catalog.GroupLedger, error) {
	ledger, err := v.Catalog().ReadLedger(v.Blobs())
	if err != nil || ledger.Groups[g.Name] == nil {
		return &catalog.GroupLedger{}, err
	}
	return ledger.Groups[g.Name], nil
}

// exclusion is facts that a query leaves out.
type exclusion struct {
	olap.Term
	// memberless adds those whose key was known, and has lost its member.
	memberless bool
}

// takenOf returns the members whose facts are not the rest's: those of the
// partitions, and those that were dropped or have left the window.
func takenOf(ctx context.Context, v *reader.Version, id olap.GroupID, g *resolve.Group) (*exclusion, error) {
	s := v.Schema()
	stored := v.Catalog().Groups[id]
	level := s.Hierarchies[s.Dimensions[g.By.Dimension].Hierarchies[g.By.Hierarchy]].Levels[g.By.Depth]
	ledger, err := ledgerOf(v, g)
	if err != nil {
		return nil, err
	}
	ordinals, err := v.Ordinals(ctx, id, level)
	if err != nil {
		return nil, err
	}
	var held olap.Set
	for _, p := range stored.Partitions {
		members, _ := p.Bounds.On(level)
		if p.Name != restName {
			held = held.Union(members)
		}
	}
	var seen []uint32
	for _, source := range ledger.Sources {
		for part, fragment := range source.Fragments {
			leftOut := fragment.Seen > 0 && (!fragment.Held || fragment.Rows > 0) || ledger.Dropped[part]
			if part != "" && leftOut && int(fragment.Key) < len(ordinals) && ordinals[fragment.Key] < scan.Absent {
				seen = append(seen, ordinals[fragment.Key])
			}
		}
	}
	taken := &exclusion{
		Term: olap.Term{Level: level, Members: held.Union(olap.SetOf(seen...))}, memberless: g.Keep > 0 || len(ledger.Dropped) > 0,
	}
	if g.Keep > 0 && held.Len() >= g.Keep {
		taken.Members = taken.Members.Union(olap.SetOfRanges(olap.Range{Hi: held[0].Lo}))
	}
	return taken, nil
}
