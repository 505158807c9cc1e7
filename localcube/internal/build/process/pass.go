package process

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
)

// pass is tasks that meet the demands, each as soon as those that it waits for have ended:
//
//	a dimension's rows     nothing
//	a group's facts        the rows of its dimensions
//	its partitions         its facts
//	a dimension's members  its rows, and the partitions of the groups that use it
//	a group's bounds       its partitions, and the members of the dimensions that a query on it needs
//	its aggregations       its bounds
//
// A task hands its work to the budget as jobs, such as one for each file or partition.
type pass struct {
	tasks job.Graph
	rows  map[*staging.Dimension]*job.Task
	facts map[*staging.Group]*job.Task
}

// question asks the planner for the next steps of an object.
type question func(context.Context) ([]plan.Step, error)

// ask returns the work of asking some questions, and of executing each answer before the next.
func (t *transaction) ask(questions ...question) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, q := range questions {
			steps, err := q(ctx)
			if err != nil {
				return err
			}
			if err := t.execute(ctx, steps); err != nil {
				return err
			}
		}
		return nil
	}
}

// newPass returns a pass with the tasks that read rows.
func (t *transaction) newPass() *pass {
	t.planner.BeginPass()
	p := &pass{rows: map[*staging.Dimension]*job.Task{}, facts: map[*staging.Group]*job.Task{}}
	for _, d := range t.version.Dimensions {
		p.rows[d] = p.tasks.Add(nil, t.ask(t.planner.Dimension(d).Rows))
	}
	for _, g := range t.version.Groups {
		var after []*job.Task
		for _, l := range g.Links {
			after = append(after, p.rows[l.To])
		}
		planner := t.planner.Group(g)
		p.facts[g] = p.tasks.Add(after, t.ask(planner.FollowDimensions, planner.Repartition, planner.Changes, planner.Missing))
	}
	return p
}

// readingPass meets the demands for the rows of dimensions, and for facts.
func (t *transaction) readingPass(ctx context.Context) error { return t.newPass().tasks.Run(ctx) }

// fullPass meets those demands, and derives all of the catalog but new aggregations.
// Those are for aggregate, which is called for each group unless it is nil.
func (t *transaction) fullPass(ctx context.Context, aggregate func(context.Context, *plan.Group) error) error {
	p := t.newPass()
	partitions := map[*staging.Group]*job.Task{}
	for _, g := range t.version.Groups {
		partitions[g] = p.tasks.Add([]*job.Task{p.facts[g]}, t.ask(t.planner.Group(g).Partitions))
	}
	members := map[*staging.Dimension]*job.Task{}
	for _, d := range t.version.Dimensions {
		after := []*job.Task{p.rows[d]}
		for _, g := range d.Groups() {
			after = append(after, partitions[g])
		}
		members[d] = p.tasks.Add(after, func(ctx context.Context) error { return t.committer.Members(ctx, d) })
	}
	bounds := map[*staging.Group]*job.Task{}
	for _, g := range t.version.Groups {
		after := []*job.Task{partitions[g]}
		for _, d := range g.Visible() {
			after = append(after, members[d])
		}
		bounds[g] = p.tasks.Add(after, func(ctx context.Context) error { return t.execute(ctx, t.planner.Group(g).Validate()) })
	}
	if aggregate != nil {
		for _, g := range t.version.Groups {
			p.tasks.Add([]*job.Task{bounds[g]}, func(ctx context.Context) error { return aggregate(ctx, t.planner.Group(g)) })
		}
	}
	if err := p.tasks.Run(ctx); err != nil {
		return err
	}
	t.committer.Describe()
	return nil
}
