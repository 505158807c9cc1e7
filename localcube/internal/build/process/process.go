package process

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// DefaultMemory is the budget of a call that is given none.
const DefaultMemory = 512 << 20

// Options tune a call. Package localcube describes them.
type Options struct {
	Definition        *definition.Definition
	Location          string
	Source            source.Source
	DryRun            bool
	Affected          bool
	Separately        bool
	NoAggregations    bool
	LazyAggregations  bool
	DimensionInterval time.Duration
	MaxParallel       int
	Memory            int64
	Progress          func(report.Progress)
	Write             blobfile.WriteOptions
	// ReadDefinition reads the file of a definition, to tell whether it has been edited.
	ReadDefinition func(path string) (*definition.Definition, error)
}

// Result is what a call decided, and what came of it.
type Result struct {
	Plan plan.Plan
	report.Report
}

// Build makes a new cube file from [Options.Definition].
func Build(ctx context.Context, path string, o Options) (*Result, error) {
	s := newSession(path, o)
	s.mode = staging.Create
	return s.run(ctx, commands(plan.Command{Type: plan.Default}))
}

// Run carries out some commands.
func Run(ctx context.Context, path string, list []plan.Command, o Options) (*Result, error) {
	s := newSession(path, o)
	s.readsAll = len(list) > 0 && list[0].Type == plan.Full && list[0].Object == ""
	if !o.Separately {
		return s.run(ctx, commands(list...))
	}
	var requests []request
	for _, c := range list {
		requests = append(requests, commands(c))
	}
	return s.run(ctx, requests...)
}

// Refresh reads what has changed.
func Refresh(ctx context.Context, path string, o Options) (*Result, error) {
	return newSession(path, o).run(ctx, func(_ context.Context, t *transaction) error {
		t.planner.Refresh()
		return nil
	})
}

// Optimize designs the aggregations of some partitions anew.
func Optimize(ctx context.Context, path string, goal plan.Goal, o Options) (*Result, error) {
	return newSession(path, o).run(ctx, func(ctx context.Context, t *transaction) error {
		steps, err := t.planner.Optimize(goal)
		if err != nil {
			return err
		}
		return t.execute(ctx, steps)
	})
}

// request makes the demands of one transaction. It is called again for each attempt.
type request func(context.Context, *transaction) error

func commands(list ...plan.Command) request {
	return func(ctx context.Context, t *transaction) error {
		for _, c := range list {
			if err := t.command(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}
}
