package process

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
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

// Optimize designs the aggregations of some partitions anew.
func Optimize(ctx context.Context, path string, goal Goal, o Options) (*Report, error) {
	if len(goal.Objects) == 0 {
		goal.Objects = []string{""}
	}
	return run(ctx, path, o, false, func(_ context.Context, b *batch) error {
		b.goal = &goal
		for _, r := range goal.Requests {
			if !fits(&b.catalog.Schema, r) {
				return fmt.Errorf("%w: a request of the workload is not about this database", olap.ErrBadRequest)
			}
		}
		v, err := reader.NewVersion(b.catalog, b.store, &reader.Shared{})
		if err != nil {
			return err
		}
		for _, object := range goal.Objects {
			t, err := b.resolve(object)
			if err != nil {
				return err
			} else if t.kind == "dimension" {
				return fmt.Errorf("%s is a dimension: name a cube, a measure group or a partition", object)
			}
			for _, g := range t.groups {
				g.redesign(v.Schema(), t.partition)
			}
		}
		return nil
	})
}

func fits(s *olap.Schema, r olap.Request) bool {
	return r.Group >= olap.NoGroup && int(r.Group) < len(s.Groups) &&
		!slices.ContainsFunc(r.Measures, func(m olap.MeasureID) bool { return m < 0 || int(m) >= len(s.Measures) }) &&
		!slices.ContainsFunc(slices.Concat(r.Grain, r.Filter.Levels()), func(l olap.LevelID) bool {
			return l < 0 ||
				int(l) >= len(s.Levels)
		})
}

// redesign asks for a new design of a partition or, with "", of all. Those that
// the workload never touches stay as they are.
func (g *group) redesign(s *olap.Schema, name string) {
	goal := g.batch.goal
	for _, p := range g.stored.Partitions {
		if name != "" && p.Name != name || !p.Processed || p.Storage == definition.ROLAP ||
			goal.Reset && !p.Optimized || len(goal.Requests) > 0 && len(g.workload(s, p)) == 0 {
			continue
		}
		p.Optimized = !goal.Reset
		p.Plan = nil
		p.Indexed = 0
		g.indexed.add(p.Name)
	}
}

// workload returns the kinds of request that touch a partition, weighted by how often they do.
func (g *group) workload(s *olap.Schema, p *catalog.Partition) (queries []aggregate.Query) {
	places := map[string]int{}
	for _, r := range g.batch.goal.Requests {
		if r.Group != g.id || !reader.Touches(s, p.Bounds, r.Filter) {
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

// optimize designs a partition's aggregations for the batch's goal, and keeps the design.
func (g *group) optimize(ctx context.Context, db *scan.DB, i int) (aggregate.Plan, error) {
	p, goal := g.stored.Partitions[i], g.batch.goal
	plan, err := aggregate.Choose(ctx, db, g.id, i, aggregate.Options{
		Queries: g.workload(db.Schema, p), Gain: goal.Gain, Bytes: goal.Bytes,
	})
	if err == nil {
		p.Plan, err = json.Marshal(plan)
	}
	return plan, err
}

// forecast says what a design has, and what the designer expects of it.
func forecast(plan aggregate.Plan) string {
	text := counted(len(plan.Aggregations), "aggregation")
	if plan.Bytes > 0 {
		text += message.NewPrinter(language.English).Sprintf("; expected gain %.0f%%, about %d kB", 100*plan.Gain, (plan.Bytes+999)/1000)
	}
	return text
}
