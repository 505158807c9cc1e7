package plan

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/olap"
)

// Goal says what to design aggregations for. Package localcube describes it.
type Goal struct {
	Objects  []string
	Requests []olap.Request
	Gain     float64
	Bytes    int64
	Reset    bool
}

// Optimize demands a new design for the aggregations of some partitions. Those
// that the workload never touches stay as they are.
func (p *Planner) Optimize(goal Goal) ([]Step, error) {
	for _, r := range goal.Requests {
		if !fits(&p.version.Catalog.Schema, r) {
			return nil, fmt.Errorf("%w: a request of the workload is not about this database", olap.ErrBadRequest)
		}
	}
	v, err := reader.NewVersion(p.version.Catalog, p.version.File, &reader.Shared{})
	if err != nil {
		return nil, err
	}
	objects := goal.Objects
	if len(objects) == 0 {
		objects = []string{""}
	}
	var steps []Step
	for _, object := range objects {
		t, err := p.resolve(object)
		if err != nil {
			return nil, err
		}
		if t.kind == dimensionKind {
			return nil, fmt.Errorf("%s is a dimension: name a cube, a measure group or a partition", object)
		}
		for _, g := range t.groups {
			steps = append(steps, g.redesign(v.Schema(), goal, t.partition)...)
		}
	}
	return p.recordCommand(steps), nil
}

func fits(s *olap.Schema, r olap.Request) bool {
	noMeasure := func(m olap.MeasureID) bool { return m < 0 || int(m) >= len(s.Measures) }
	noLevel := func(l olap.LevelID) bool { return l < 0 || int(l) >= len(s.Levels) }
	return r.Group >= olap.NoGroup && int(r.Group) < len(s.Groups) &&
		!slices.ContainsFunc(r.Measures, noMeasure) && !slices.ContainsFunc(slices.Concat(r.Grain, r.Filter.Levels()), noLevel)
}

// redesign is [Planner.Optimize] for a partition or, with "", for all.
func (p *Group) redesign(s *olap.Schema, goal Goal, partition string) (steps []Step) {
	for _, stored := range p.group.Stored.Partitions {
		named := partition == "" || stored.Name == partition
		if !named || !stored.Processed || stored.Storage == definition.ROLAP || goal.Reset && !stored.Optimized {
			continue
		}
		queries := workload(s, goal.Requests, p.group.ID, stored.Bounds)
		if len(goal.Requests) > 0 && len(queries) == 0 {
			continue
		}
		if !goal.Reset {
			p.goals[stored.Name] = &aggregate.Options{Queries: queries, Gain: goal.Gain, Bytes: goal.Bytes}
		}
		p.aggregated.add(stored.Name)
		steps = append(steps, Redesign{Group: p.group.Name, Partition: stored.Name, Reset: goal.Reset})
	}
	return steps
}

// workload returns the kinds of request that touch a partition of a group, weighted by how often they do.
func workload(s *olap.Schema, requests []olap.Request, group olap.GroupID, bounds olap.Product) (queries []aggregate.Query) {
	places := map[string]int{}
	for _, r := range requests {
		if r.Group != group || !reader.Touches(s, bounds, r.Filter) {
			continue
		}
		levels := slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Grain, r.Filter.Levels()))))
		kind := fmt.Sprint(levels, r.Measures)
		if _, seen := places[kind]; !seen {
			places[kind] = len(queries)
			queries = append(queries, aggregate.Query{Levels: levels, Measures: r.Measures})
		}
		queries[places[kind]].Weight++
	}
	return queries
}
