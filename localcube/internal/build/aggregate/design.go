// Package aggregate chooses and computes aggregations.
package aggregate

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Plan lists a partition's aggregations by the names of their levels. It is
// kept, as JSON, so that they can be computed again when the facts change.
type Plan struct {
	Aggregations [][]segment.LevelName `json:"aggregations,omitempty"`

	// Gain is the expected part of a typical query's work that they save, from 0 to 1.
	Gain float64 `json:"gain,omitempty"`
	// Bytes is their expected size.
	Bytes int64 `json:"bytes,omitempty"`
}

// Options steers the designer. The zero value gives a modest design for uniform use.
type Options struct {
	// Queries is the workload. With none, all use of the cube is taken to be
	// alike, but for a leaning to time, to upper levels and to few dimensions.
	Queries []Query
	// Gain stops the design once it is reached; 0 sets no target.
	Gain float64
	// Bytes is the size budget. With 0 it is 8% of the facts or, under a target gain, as much as the facts.
	Bytes int64
}

// Query is what a request needs of an aggregation.
type Query struct {
	Levels   []olap.LevelID // of its grain and its filter
	Measures []olap.MeasureID
	Weight   float64
}

// leastFacts is the size below which a partition is read in no time as it is.
const leastFacts = 8192

// Choose designs the aggregations of a partition that has its facts in the file.
func Choose(ctx context.Context, db *scan.DB, group olap.GroupID, partition int, options Options) (Plan, error) {
	facts := db.Groups[group].Partitions[partition].Facts
	if facts == nil || facts.Rows() < leastFacts {
		return Plan{}, nil
	}
	l, err := newLattice(ctx, db, group, facts)
	if err != nil {
		return Plan{}, err
	}
	queries := options.Queries
	if len(queries) == 0 {
		queries = l.uniformUse()
	}
	d := newDesigner(l, queries, options)
	if err := d.choose(ctx); err != nil {
		return Plan{}, err
	}
	plan := Plan{Gain: d.gain(), Bytes: int64(d.spent)}
	for _, view := range d.chosen {
		names := []segment.LevelName{}
		for _, level := range l.finest(view) {
			names = append(names, segment.NameOf(db.Schema, l.levels[level].id))
		}
		plan.Aggregations = append(plan.Aggregations, names)
	}
	return plan, nil
}

// Compute builds a plan's aggregations from a partition's facts, on all cores.
// It leaves out those that name a level which is gone, or whose sums overflow.
func Compute(ctx context.Context, db *scan.DB, group olap.GroupID, partition int, plan Plan, out scan.Output) ([]*segment.Table, error) {
	from := scan.Partition{Facts: db.Groups[group].Partitions[partition].Facts}
	if from.Facts == nil || len(plan.Aggregations) == 0 {
		return nil, nil
	}
	l, err := newLattice(ctx, db, group, from.Facts)
	if err != nil {
		return nil, err
	}
	var views []view
	for _, names := range plan.Aggregations {
		if v, ok := l.viewNamed(names); ok && !slices.Contains(views, v) {
			views = append(views, v)
		}
	}
	slices.SortStableFunc(views, func(a, b view) int { return cmp.Compare(b.count(), a.count()) })
	for len(views) > 0 { // the coarser wait for the finer, and are computed from them
		var ready, waiting []view
		for i, v := range views {
			if slices.ContainsFunc(views[:i], func(finer view) bool { return finer.contains(&v) }) {
				waiting = append(waiting, v)
			} else {
				ready = append(ready, v)
			}
		}
		tables, err := l.compute(ctx, from, ready, out)
		if err != nil {
			return nil, err
		}
		from.Aggregations = append(from.Aggregations, tables...)
		views = waiting
	}
	return from.Aggregations, nil
}

// compute builds some aggregations side by side, as far as cores and memory go. That
// is faster than giving all cores to each, which leaves totals to be merged.
func (l *lattice) compute(ctx context.Context, from scan.Partition, views []view, out scan.Output) ([]*segment.Table, error) {
	atOnce := min(l.db.Cores(), len(views))
	out.Workers = l.db.Cores() / atOnce
	if out.Memory > 0 {
		out.Memory = max(1, out.Memory/int64(atOnce))
	}
	tables := make([]*segment.Table, len(views))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(atOnce)
	for i, v := range views {
		grain := l.grain(v)
		all.Go(func() (err error) {
			tables[i], err = l.db.Aggregate(ctx, l.group, from, grain, out)
			return err
		})
	}
	err := all.Wait()
	return slices.DeleteFunc(tables, func(t *segment.Table) bool { return t == nil }), err
}
