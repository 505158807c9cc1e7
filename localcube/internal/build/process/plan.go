package process

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// A batch's tasks, and what each waits for:
//
//	an origin's rows       nothing
//	a group's facts        the rows of its origins
//	its partitions         its facts
//	an origin's members    its rows, and the partitions of the groups that use it
//	a group's bounds       its partitions, and the members of the origins that it sees
//	its aggregations       its bounds
//
// A task hands its work to the budget as jobs, such as one for each file or partition.

// reading returns the tasks that meet the demands for dimensions and for facts,
// and which of them is each origin's and each group's.
func (b *batch) reading() (tasks *graph, rows map[*dimensionTable]*task, facts map[*group]*task) {
	tasks = &graph{}
	rows = map[*dimensionTable]*task{}
	facts = map[*group]*task{}
	for _, o := range b.origins {
		if slices.ContainsFunc(o.uses, func(l *link) bool { return l.group.whole.any() }) {
			o.demand = max(o.demand, ifMissing)
		}
		rows[o] = tasks.add(nil, func(ctx context.Context) error { return placed(o.At, "dimension "+o.Name, o.meet(ctx)) })
	}
	for _, g := range b.groups {
		facts[g] = tasks.add(mapped(g.links, func(l *link) *task { return rows[l.origin] }), func(ctx context.Context) error {
			if err := g.followDimensions(ctx); err != nil {
				return err
			}
			return placed(g.At, "facts of "+g.Name, g.meet(ctx))
		})
	}
	return tasks, rows, facts
}

// followDimensions demands the facts that changed dimensions leave wrong, whatever the commands ask for.
func (g *group) followDimensions(ctx context.Context) error {
	g.followKeyTypes()
	if err := g.checkAliases(ctx); err != nil {
		return err
	}
	// A partition that stays in its database finds its facts by its member's name.
	outside := slices.ContainsFunc(g.stored.Partitions, func(p *catalog.Partition) bool { return p.Storage != definition.MOLAP })
	if outside && g.By != nil && g.byLink().origin.reread {
		if err := g.dropMisplaced(ctx); err != nil {
			return err
		}
	}
	return g.dropOrphans(ctx)
}

// flush meets the demands for dimensions and for facts.
func (b *batch) flush(ctx context.Context) error {
	tasks, _, _ := b.reading()
	return tasks.run(ctx)
}

// settle meets those demands, and derives all of the catalog but new
// aggregations. Those are for index, which is called for each group unless it is nil.
func (b *batch) settle(ctx context.Context, index func(context.Context, *group) error) error {
	tasks, rows, facts := b.reading()
	partitions, members := map[*group]*task{}, map[*dimensionTable]*task{}
	for _, g := range b.groups {
		partitions[g] = tasks.add([]*task{facts[g]}, g.assemble)
	}
	for _, o := range b.origins {
		after := append(mapped(o.dependents(), func(g *group) *task { return partitions[g] }), rows[o])
		members[o] = tasks.add(after, func(ctx context.Context) error { return placed(o.At, "dimension "+o.Name, o.settle(ctx)) })
	}
	bounds := mapped(b.groups, func(g *group) *task {
		return tasks.add(append(mapped(g.seen(), func(o *dimensionTable) *task { return members[o] }), partitions[g]), g.check)
	})
	for i, g := range b.groups {
		if index != nil {
			tasks.add(bounds[i:i+1], func(ctx context.Context) error { return index(ctx, g) })
		}
	}
	if err := tasks.run(ctx); err != nil {
		return err
	}
	for _, o := range b.origins {
		b.checked[o.Name] = o.stored.Stamp
	}
	b.describe(b.catalog)
	return nil
}

// seen returns the origins that a group is linked to, and those that have a
// parent-child tree: its depth decides the ids of all levels that follow.
func (g *group) seen() []*dimensionTable {
	return slices.DeleteFunc(slices.Clone(g.batch.origins), func(o *dimensionTable) bool {
		return !slices.Contains(o.dependents(), g) && !o.hasParents()
	})
}

// finish meets all demands, and commits.
func (b *batch) finish(ctx context.Context) error {
	lazy := b.options.LazyAggregations && !b.options.DryRun
	index := func(ctx context.Context, g *group) error { return g.index(ctx, !lazy) }
	err := b.settle(ctx, func(ctx context.Context, g *group) error {
		if g.demandFacts() {
			return nil
		}
		return index(ctx, g)
	})
	if err == nil && b.pending() {
		err = b.settle(ctx, index)
	}
	if err != nil {
		return err
	}
	for _, g := range b.groups {
		g.dropSpilled()
	}
	b.ledger.LooseKeys = b.ledger.LooseKeys || b.refreshing
	if err := b.commit(ctx); err != nil || !lazy {
		return err
	}
	if b.options.Source == nil && !b.options.Separately { // nothing more is read, so the databases' snapshots can end
		if err := b.sources.Close(); err != nil {
			return err
		}
	}
	b.journal.advance(Progress{Queryable: true})
	if err := each(ctx, b.groups, func(ctx context.Context, g *group) error { return g.index(ctx, true) }); err != nil {
		return err
	}
	return b.commit(ctx)
}
