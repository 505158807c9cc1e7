package process

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/commit"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/load"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
)

// transaction is one attempt to take a file from one version to the next. It asks
// the planner what to do, and has each step executed before it asks again.
type transaction struct {
	options *Options
	recipe  *definition.Definition
	version *staging.Version
	journal *report.Journal

	planner   *plan.Planner
	loader    *load.Loader
	committer *commit.Committer
}

// run makes the demands of a request, meets them, and commits.
func (t *transaction) run(ctx context.Context, r request) error {
	if err := t.execute(ctx, t.planner.Start()); err != nil {
		return err
	}
	if err := r(ctx, t); err != nil {
		return err
	}
	lazy := t.options.LazyAggregations && !t.options.DryRun
	if err := t.finish(ctx, lazy); err != nil || t.options.DryRun {
		return err
	}
	t.version.Ledger.LooseKeys = t.version.Ledger.LooseKeys || t.planner.Refreshing()
	if err := t.committer.Commit(ctx, t.recipe, lazy); err != nil || !lazy {
		return err
	}
	return t.aggregateLazily(ctx)
}

// command turns a command into demands. One that builds on earlier ones, or undoes them, first lets those be met.
func (t *transaction) command(ctx context.Context, c plan.Command) error {
	if err := c.Check(); err != nil {
		return err
	}
	if c.Waits() && t.planner.Pending() {
		if err := t.fullPass(ctx, nil); err != nil {
			return err
		}
	}
	if c.Type == plan.Add {
		return t.add(ctx, c)
	}
	steps, err := t.planner.Command(c)
	if err != nil {
		return err
	}
	return t.execute(ctx, steps)
}

// add carries out an add at once, after it has made its object whole.
func (t *transaction) add(ctx context.Context, c plan.Command) error {
	passFirst, err := t.planner.PrepareAdd(c)
	if err != nil {
		return err
	}
	if passFirst {
		if err := t.readingPass(ctx); err != nil {
			return err
		}
	}
	steps, err := t.planner.Add(c)
	if err != nil {
		return err
	}
	if err := t.execute(ctx, steps); err != nil {
		return err
	}
	return t.readingPass(ctx)
}

// finish meets all demands. If lazy, it leaves out the aggregations that can wait for the commit.
func (t *transaction) finish(ctx context.Context, lazy bool) error {
	aggregate := func(ctx context.Context, g *plan.Group) error { return t.execute(ctx, g.Aggregations(lazy)) }
	err := t.fullPass(ctx, func(ctx context.Context, g *plan.Group) error {
		if steps, demanded := g.Refetch(); demanded {
			return t.execute(ctx, steps)
		}
		return aggregate(ctx, g)
	})
	if err != nil || !t.planner.Pending() {
		return err
	}
	return t.fullPass(ctx, aggregate)
}

// aggregateLazily computes the aggregations that the first commit went without, and commits again.
func (t *transaction) aggregateLazily(ctx context.Context) error {
	if t.options.Source == nil && !t.options.Separately { // nothing more is read, so the databases' snapshots can end
		if err := t.loader.Sources.Close(); err != nil {
			return err
		}
	}
	t.journal.Advance(report.Progress{Queryable: true})
	t.planner.BeginPass()
	err := job.Each(ctx, t.version.Groups, func(ctx context.Context, g *staging.Group) error {
		return t.execute(ctx, t.planner.Group(g).Aggregations(false))
	})
	if err != nil {
		return err
	}
	return t.committer.Commit(ctx, t.recipe, false)
}
