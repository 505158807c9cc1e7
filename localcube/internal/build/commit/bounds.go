package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Validate brings a group's partitions into line with the members, which must be
// stored: it finds their bounds, and drops the aggregations that no longer hold.
func (c *Committer) Validate(ctx context.Context, step plan.Validate) error {
	g := c.version.Group(step.Group)
	shared, _ := lookUpBytes(g)
	return c.budget.Run(ctx, job.Need{Job: "the partitions of " + g.Name, Cores: 1, Min: shared}, func(int64) error {
		view, err := c.view(g, 1)
		if err != nil {
			return err
		}
		if err := (locator{g, view}).setBounds(ctx); err != nil || step.Stale == "" {
			return err
		}
		return c.dropStaleAggregations(ctx, g, view)
	})
}

// locator finds the members that a group's facts lie under.
type locator struct {
	group *staging.Group
	view  *reader.Version
}

// setBounds holds the facts to the bounds that the definition declares, and says where each
// partition's facts lie. For those that stay in a database, and may change
// there, that is only what the definition promises.
func (lc locator) setBounds(ctx context.Context) (err error) {
	g := lc.group
	if slices.ContainsFunc(g.Links, func(l *staging.Link) bool { return !l.To.Stored.Processed }) {
		return nil
	}
	for f := range g.Fragments() {
		if err := lc.checkDeclared(ctx, f); err != nil {
			return report.Placed(g.Settings(f.Base).At, "partition "+g.Name+"/"+f.Base, err)
		}
	}
	for _, p := range g.Stored.Partitions {
		switch {
		case p.Storage == definition.MOLAP && p.Processed:
			p.Bounds, err = lc.boundsOfFacts(ctx, p)
		case g.By != nil:
			p.Bounds, err = lc.boundsOfLevel(ctx, p.Name)
		case slices.Contains(slices.Collect(maps.Values(g.Ledger.Merged)), p.Name): // its declared bounds no longer cover it
			p.Bounds = nil
		default:
			p.Bounds, err = lc.declaredBounds(ctx, p.Name)
		}
		if err != nil {
			return err
		}
		slices.SortFunc(p.Bounds, func(a, b olap.Term) int { return int(a.Level - b.Level) })
	}
	return nil
}

// boundsOfFacts returns the ranges of members that a partition's stored facts lie under.
func (lc locator) boundsOfFacts(ctx context.Context, p *catalog.Partition) (bounds olap.Product, err error) {
	used, err := lc.group.ReadUsage(ctx, p.Used)
	if err != nil {
		return nil, err
	}
	for _, l := range lc.group.Links {
		level, ok := lc.boundingLevel(l, p.Name)
		if !ok {
			continue
		}
		ordinals, err := lc.view.Ordinals(ctx, lc.group.ID, level)
		if err != nil {
			return nil, err
		}
		if span, ok := spanOf(used[l.Column], ordinals); ok {
			bounds = append(bounds, olap.Term{Level: level, Members: olap.SetOfRanges(span)})
		}
	}
	return bounds, nil
}

// spanOf returns the least range that has the ordinal of each of some ids, if there are any and each has one.
func spanOf(ids bitset.Set, ordinals []uint32) (span olap.Range, ok bool) {
	for id := range ids.All() {
		member := ordinals[id]
		if member >= scan.Absent {
			return olap.Range{}, false
		}
		if !ok || member < span.Lo {
			span.Lo = member
		}
		span.Hi = max(span.Hi, member+1)
		ok = true
	}
	return span, ok
}

// boundingLevel returns the level, if any, by which a dimension is likely to tell partitions apart.
func (lc locator) boundingLevel(l *staging.Link, partition string) (olap.LevelID, bool) {
	g := lc.group
	s := lc.view.Schema()
	if g.By != nil && g.By.Dimension == l.Dimension {
		return levelOf(s, *g.By), true
	}
	hierarchy := 0
	declared := g.Settings(partition).Slice
	if i := slices.IndexFunc(declared, func(m resolve.Member) bool { return m.Dimension == l.Dimension }); i >= 0 {
		hierarchy = declared[i].Hierarchy
	} else if !l.To.Time || len(g.Stored.Partitions) == 1 {
		return 0, false
	}
	for _, level := range slices.Backward(levelsOf(s, l.Dimension, hierarchy)) {
		if l.Bridge == nil && s.Reaches(g.ID, level) {
			return level, true
		}
	}
	return 0, false
}

// boundsOfLevel returns the members that belong to a partition of a group that a level divides.
func (lc locator) boundsOfLevel(ctx context.Context, partition string) (olap.Product, error) {
	g := lc.group
	partitioner, err := g.NewPartitioner(ctx)
	if err != nil {
		return nil, err
	}
	level := levelOf(lc.view.Schema(), *g.By)
	ordinals, err := lc.view.Ordinals(ctx, g.ID, level)
	if err != nil {
		return nil, err
	}
	var found []uint32
	for id := range uint32(len(partitioner.Of)) {
		if ordinals[id] < scan.Absent && g.PartitionOf(partitioner.BaseOf(id)) == partition {
			found = append(found, ordinals[id])
		}
	}
	if len(found) == 0 { // they went with its facts
		return nil, nil
	}
	return olap.Product{{Level: level, Members: olap.SetOf(found...)}}, nil
}

// declaredBounds returns what the definition promises of a partition.
func (lc locator) declaredBounds(ctx context.Context, partition string) (bounds olap.Product, err error) {
	s := lc.view.Schema()
	for _, l := range lc.group.Links {
		terms, err := lc.declaredTerms(ctx, l, partition)
		if err != nil {
			return nil, err
		}
		if len(terms) == 0 || l.Bridge != nil {
			continue
		}
		bound := olap.Term{Level: slices.MaxFunc(terms, func(a, b olap.Term) int { return int(a.Level - b.Level) }).Level}
		unusable := func(t olap.Term) bool {
			return len(t.Members) == 0 || s.Levels[t.Level].Hierarchy != s.Levels[bound.Level].Hierarchy
		}
		if slices.ContainsFunc(terms, unusable) {
			continue
		}
		for _, t := range terms {
			bound.Members = bound.Members.Union(s.Descendants(t.Level, t.Members, bound.Level))
		}
		bounds = append(bounds, bound)
	}
	return bounds, nil
}

// declaredTerms returns a term for each member of a dimension in a base partition's declared bounds.
// That of a member that does not exist is empty.
func (lc locator) declaredTerms(ctx context.Context, l *staging.Link, base string) (terms []olap.Term, err error) {
	for _, m := range lc.group.Settings(base).Slice {
		if m.Dimension != l.Dimension {
			continue
		}
		term, err := mapping.Find(ctx, lc.view, m)
		if err != nil {
			return nil, err
		}
		terms = append(terms, term)
	}
	return terms, nil
}

// checkDeclared fails if a fragment has facts outside the declared bounds of its base partition.
func (lc locator) checkDeclared(ctx context.Context, f staging.Fragment) error {
	g := lc.group
	declared := g.Settings(f.Base).Slice
	if len(declared) == 0 || !f.Held {
		return nil
	}
	used, err := g.ReadUsage(ctx, f.Used)
	if err != nil {
		return err
	}
	for _, l := range g.Links {
		terms, err := lc.declaredTerms(ctx, l, f.Base)
		if err != nil {
			return err
		}
		if len(terms) == 0 || l.Bridge != nil {
			continue
		}
		outside := slices.Collect(used[l.Column].All())
		for _, t := range terms {
			ordinals, err := lc.view.Ordinals(ctx, g.ID, t.Level)
			if err != nil {
				return err
			}
			outside = slices.DeleteFunc(outside, func(id uint32) bool { return t.Members.Has(ordinals[id]) })
		}
		if len(outside) > 0 {
			return fmt.Errorf(`the facts with %s lie outside its slice (%s): correct the slice, or leave them out with "where"`,
				report.Key(l.FactKey().Columns, l.Keys(), int(outside[0])), describeDeclared(declared, l))
		}
	}
	return nil
}

// describeDeclared names the members of a link's dimension in some declared bounds.
func describeDeclared(declared []resolve.Member, l *staging.Link) string {
	var names []string
	for _, m := range declared {
		if m.Dimension == l.Dimension {
			names = append(names, "["+l.Name+"].["+strings.Join(m.Path, "].[")+"]")
		}
	}
	return strings.Join(names, ", ")
}
