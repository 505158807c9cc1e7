package commit

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// aggregationMemory is the least in which a core adds up facts without going over them too often.
const aggregationMemory = 16 << 20

// lookUpBytes estimates the arrays that lead from an assembled group's key ids to members:
// those that all partitions share, and those that computing one aggregation takes.
func lookUpBytes(g *staging.Group) (shared, own int64) {
	const perLevel, perKey = 8, 24 // bytes an id
	for _, l := range g.Links {
		ids := int64(l.Keys().Len())
		own += perKey * ids
		for _, levels := range l.To.Stored.Hierarchies {
			shared += perLevel * ids * int64(len(levels))
		}
	}
	return shared, own
}

// dropStaleAggregations drops those that a change of members has made wrong.
func (c *Committer) dropStaleAggregations(ctx context.Context, g *staging.Group, view *reader.Version) error {
	db, err := view.DB(g.ID)
	if err != nil {
		return err
	}
	for i, p := range g.Stored.Partitions {
		var sound []catalog.Aggregation
		for at, table := range db.Groups[g.ID].Partitions[i].Aggregations {
			stale, err := db.Stale(ctx, g.ID, table)
			if err != nil {
				return err
			}
			if !stale {
				sound = append(sound, p.Aggregations[at])
			}
		}
		if lost := len(p.Aggregations) - len(sound); lost > 0 {
			c.journal.Note(report.PartitionChange(g.Name, p.Name, "lost aggregations", fmt.Sprintf("%d of %d", lost, len(p.Aggregations))))
			p.Aggregations = sound
			p.Indexed = 0
		}
	}
	return nil
}

// Aggregate designs and computes the aggregations of some partitions of a validated group, each as a job.
func (c *Committer) Aggregate(ctx context.Context, step plan.Aggregate) error {
	g := c.version.Group(step.Group)
	shared, own := lookUpBytes(g)
	need := job.Need{
		Job: "the aggregations of " + g.Name, Cores: c.budget.Cores(), Min: own, PerCore: aggregationMemory, Max: c.budget.Memory(),
	}
	c.segmentsHeld.Set(c.segmentBytes)
	lookUps := c.budget.Holding(need.Job)
	lookUps.Set(shared)
	defer lookUps.Set(0)
	large := func(a plan.Aggregations) bool {
		rows, counted := g.Stored.Partition(a.Partition).RowCount()
		return !counted || rows > segment.MaxRows
	}
	if len(step.Partitions) >= 2*need.Cores || !slices.ContainsFunc(step.Partitions, large) {
		need.Cores = 1
	}
	need.Cores = c.budget.Affordable(need)
	view, err := c.view(g, need.Cores)
	if err != nil {
		return err
	}
	db, err := view.DB(g.ID)
	if err != nil {
		return err
	}
	return job.Each(ctx, step.Partitions, func(ctx context.Context, a plan.Aggregations) error {
		return c.budget.Run(ctx, need, func(memory int64) error { return c.aggregatePartition(ctx, g, db, a, memory-own) })
	})
}

func (c *Committer) aggregatePartition(ctx context.Context, g *staging.Group, db *scan.DB, a plan.Aggregations, memory int64) error {
	p := g.Stored.Partition(a.Partition)
	index := slices.Index(g.Stored.Partitions, p)
	design, err := c.design(ctx, g, db, index, a.Goal)
	if err != nil {
		return err
	}
	if len(design.Aggregations)+len(p.Aggregations) > 0 {
		c.journal.Note(report.PartitionChange(g.Name, p.Name, "aggregated", describeDesign(design)))
	}
	p.Aggregations = nil
	p.Indexed = g.AggregationHash(p)
	if c.dryRun {
		return nil
	}
	put := c.version.File.Putter(true)
	tables, err := aggregate.Compute(ctx, db, g.ID, index, design, scan.Output{Memory: memory, Put: put})
	if err != nil {
		return err
	}
	for _, table := range tables {
		ref, err := staging.PutTable(put, table)
		if err != nil {
			return err
		}
		stored := catalog.Aggregation{Name: table.Name(), Rows: table.Rows(), Bytes: table.Bytes(), Table: ref}
		p.Aggregations = append(p.Aggregations, stored)
	}
	return nil
}

// design returns the aggregations that a group's partition is to have. With a goal it makes a design that the partition keeps.
func (c *Committer) design(
	ctx context.Context, g *staging.Group, db *scan.DB, index int, goal *aggregate.Options,
) (design aggregate.Plan, err error) {
	p := g.Stored.Partitions[index]
	settings := g.AggregationSettings(p)
	if !p.Optimized && settings.None {
		return design, nil
	}
	c.journal.Advance(report.Progress{Doing: "aggregating " + g.Name})
	switch {
	case goal != nil:
		if design, err = aggregate.Choose(ctx, db, g.ID, index, *goal); err == nil {
			p.Plan, err = json.Marshal(design)
		}
	case p.Optimized:
		err = json.Unmarshal(p.Plan, &design)
	case len(settings.List) > 0:
		for _, levels := range settings.List {
			names := make([]segment.LevelName, len(levels))
			for i, ref := range levels {
				names[i] = segment.NameOf(db.Schema, levelOf(db.Schema, ref))
			}
			design.Aggregations = append(design.Aggregations, names)
		}
	default:
		options := aggregate.Options{Gain: float64(settings.Gain) / 100, Bytes: int64(settings.MaxMB) << 20}
		return aggregate.Choose(ctx, db, g.ID, index, options)
	}
	return design, err
}

// describeDesign says what a design has, and what the designer expects of it.
func describeDesign(design aggregate.Plan) string {
	text := report.Counted(len(design.Aggregations), "aggregation")
	if design.Bytes > 0 {
		kilobytes := (design.Bytes + 999) / 1000
		text += message.NewPrinter(language.English).Sprintf("; expected gain %.0f%%, about %d kB", 100*design.Gain, kilobytes)
	}
	return text
}
