package process

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
)

// execute carries out some steps, one after another.
func (t *transaction) execute(ctx context.Context, steps []plan.Step) error {
	for _, step := range steps {
		if err := t.executeStep(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) executeStep(ctx context.Context, step plan.Step) error {
	switch step := step.(type) {
	case plan.ReadDimension:
		return t.loader.Dimension(ctx, step)
	case plan.ReadBridge:
		return t.loader.Bridge(ctx, step)
	case plan.ReadFacts:
		g := t.version.Group(step.Group)
		return g.Wrap(t.readFacts(ctx, g, step))
	case plan.CheckDivision:
		if t.options.DryRun {
			return nil
		}
		return t.loader.CheckDivision(ctx, step)
	case plan.Assemble:
		return t.committer.Assemble(ctx, step)
	case plan.Validate:
		return t.committer.Validate(ctx, step)
	case plan.Aggregate:
		return t.committer.Aggregate(ctx, step)
	}
	return edit(t.version, t.journal, step)
}

// readFacts loads facts or, in a dry run, reports what that would change.
func (t *transaction) readFacts(ctx context.Context, g *staging.Group, step plan.ReadFacts) error {
	facts, err := t.loader.OpenFacts(ctx, step)
	if err != nil {
		return err
	}
	if t.options.DryRun {
		return t.forecast(ctx, g, step)
	}
	rewritten, err := facts.Load(ctx)
	if err != nil {
		return err
	}
	t.planner.Group(g).Rewritten(rewritten)
	return nil
}

func (t *transaction) forecast(ctx context.Context, g *staging.Group, step plan.ReadFacts) error {
	changes, err := t.planner.Group(g).Forecast(ctx, step)
	if err != nil {
		return err
	}
	for _, change := range changes {
		t.journal.Note(change)
	}
	for _, r := range step.Reads {
		for _, name := range r.Partitions {
			g.Loads.Forecast[name] = true
		}
	}
	return nil
}
