package plan

import (
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// Validate decides whether the group's aggregations are checked against its members, which must be stored.
func (p *Group) Validate() []Step {
	g := p.group
	for _, l := range g.Links { // other groups' facts may bring members too
		if slices.ContainsFunc(l.To.Groups(), func(other *staging.Group) bool { return p.planner.Group(other).read }) {
			p.deferRest()
		}
	}
	step := Validate{Group: g.Name}
	stamps := stampsOf(g)
	switch {
	case !slices.ContainsFunc(g.Stored.Partitions, func(stored *catalog.Partition) bool { return len(stored.Aggregations) > 0 }):
	case !slices.Equal(stamps, p.stamps):
		step.Stale = "members have changed"
	case p.planner.options.NewDefinition:
		step.Stale = "there is a new definition"
	}
	p.stamps = stamps
	return p.record(step)
}

// due lists the partitions that are to get their aggregations.
func (p *Group) due() []*catalog.Partition {
	return slices.DeleteFunc(slices.Clone(p.group.Stored.Partitions), func(stored *catalog.Partition) bool {
		return !stored.Processed || !p.aggregated.has(stored.Name) || stored.Indexed == p.group.AggregationHash(stored)
	})
}

func getsAggregations(g *staging.Group, stored *catalog.Partition) bool {
	return stored.Optimized || !g.AggregationSettings(stored).None
}

// Refetch demands the facts that HOLAP partitions need for their aggregations,
// and reports whether there are any. The aggregations then wait for another pass.
func (p *Group) Refetch() (steps []Step, demanded bool) {
	g := p.group
	for _, stored := range p.due() {
		if !stored.Facts.IsZero() || !getsAggregations(g, stored) {
			continue
		}
		for f := range g.Fragments() {
			if g.PartitionOf(f.Base) == stored.Name && f.Facts.IsZero() {
				steps = append(steps, Unload{g.Name, f.Source, f.Base, "its aggregations need the facts again"})
			}
		}
		p.wanted.add(stored.Name)
		demanded = true
	}
	return p.record(steps...), demanded
}

// Aggregations decides which partitions get theirs. If lazy, it leaves out those
// whose facts are in the file, and so can wait until those are committed.
func (p *Group) Aggregations(lazy bool) []Step {
	step := Aggregate{Group: p.group.Name}
	for _, stored := range p.due() {
		if lazy && stored.Storage == definition.MOLAP {
			continue
		}
		a := Aggregations{Partition: stored.Name, Goal: p.goals[stored.Name]}
		switch {
		case !getsAggregations(p.group, stored) && len(stored.Aggregations) == 0:
		case a.Goal != nil:
			a.Why = "it gets a new design"
		case stored.Indexed != 0:
			a.Why = "its settings have changed"
		default:
			a.Why = "aggregations are missing"
		}
		step.Partitions = append(step.Partitions, a)
	}
	if step.Partitions == nil {
		return nil
	}
	return p.record(step)
}

// Rewritten demands the aggregations of partitions whose facts loading has stored anew, in wider types.
func (p *Group) Rewritten(partitions []string) {
	for _, name := range partitions {
		p.aggregated.add(name)
	}
}
