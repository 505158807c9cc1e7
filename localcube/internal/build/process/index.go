package process

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// aggregationMemory is the least in which a core adds up facts without going over them too often.
const aggregationMemory = 16 << 20

// lookUpBytes estimates the arrays that lead from the group's key ids to members:
// those that all partitions share, and those that computing one aggregation takes.
func (g *group) lookUpBytes() (shared, own int64) {
	const perLevel, perKey = 8, 24 // bytes an id
	for _, l := range g.links {
		ids := int64(g.spaces[l.key().Name].known.Len())
		own += perKey * ids
		for _, levels := range l.origin.stored.Hierarchies {
			shared += perLevel * ids * int64(len(levels))
		}
	}
	return shared, own
}

// settings returns which aggregations a partition is to have, unless it was optimized.
func (g *group) settings(p *catalog.Partition) resolve.Aggregations {
	if g.batch.ledger.NoAggregations || p.Storage == definition.ROLAP {
		return resolve.Aggregations{None: true}
	}
	return g.spec(p.Name).Aggregations
}

// indexHash covers what a partition's aggregations depend on, apart from facts and members.
func (g *group) indexHash(p *catalog.Partition) uint64 {
	measures := mapped(g.Measures, func(m olap.MeasureID) []int {
		return []int{int(g.batch.model.Measures[m].Aggregator), g.layout.ColumnOf[m]}
	})
	if p.Optimized {
		return hashOf(measures, p.Plan)
	}
	return hashOf(measures, g.settings(p))
}

// due lists the partitions that are to get their aggregations, by index.
func (g *group) due() (due []int) {
	for i, p := range g.stored.Partitions {
		if p.Processed && g.indexed.has(p.Name) && p.Indexed != g.indexHash(p) {
			due = append(due, i)
		}
	}
	return due
}

// spoil drops the aggregations that a change of members has made wrong.
func (g *group) spoil(ctx context.Context, v *reader.Version) error {
	if !slices.ContainsFunc(g.stored.Partitions, func(p *catalog.Partition) bool { return len(p.Aggregations) > 0 }) {
		return nil
	}
	db, err := v.DB(g.id)
	if err != nil {
		return err
	}
	for i, p := range g.stored.Partitions {
		var sound []catalog.Aggregation
		for at, table := range db.Groups[g.id].Partitions[i].Aggregations {
			if spoiled, err := db.Spoiled(ctx, g.id, table); err != nil {
				return err
			} else if !spoiled {
				sound = append(sound, p.Aggregations[at])
			}
		}
		if lost := len(p.Aggregations) - len(sound); lost > 0 {
			g.note(p.Name, "lost aggregations", fmt.Sprintf("%d of %d", lost, len(p.Aggregations)))
			p.Aggregations, p.Indexed = sound, 0
		}
	}
	return nil
}

// demandFacts asks for the facts that HOLAP partitions need for their aggregations.
func (g *group) demandFacts() (demanded bool) {
	for _, i := range g.due() {
		p := g.stored.Partitions[i]
		if !p.Facts.IsZero() || g.settings(p).None && !p.Optimized {
			continue
		}
		for piece := range g.pieces() {
			if g.home(piece.part) == p.Name && piece.Facts.IsZero() {
				letGo(piece.Fragment)
			}
		}
		g.whole.add(p.Name)
		demanded = true
	}
	return demanded
}

// index computes the aggregations that are due: with molap, also of the partitions whose facts are in the file.
func (g *group) index(ctx context.Context, molap bool) error {
	due := slices.DeleteFunc(g.due(), func(i int) bool { return !molap && g.stored.Partitions[i].Storage == definition.MOLAP })
	if len(due) == 0 {
		return nil
	}
	b := g.batch
	shared, own := g.lookUpBytes()
	b.cached.set(b.cacheBytes())
	g.mapsHeld.set(shared)
	defer g.mapsHeld.set(0)
	n := need{job: g.mapsHeld.what, cores: b.cores, least: own, perCore: aggregationMemory, most: b.memory}
	if len(due) >= 2*b.cores || !slices.ContainsFunc(due, func(i int) bool {
		return g.stored.Partitions[i].Rows < 0 || g.stored.Partitions[i].Rows > scan.SegmentRows
	}) {
		n.cores = 1
	}
	n.cores = b.budget.affordable(n)
	v, err := g.view(n.cores)
	if err != nil {
		return err
	}
	db, err := v.DB(g.id)
	if err != nil {
		return err
	}
	return each(ctx, due, func(ctx context.Context, i int) error {
		return b.budget.run(ctx, n, func(memory int64) error { return g.aggregate(ctx, db, i, memory-own) })
	})
}

func (g *group) aggregate(ctx context.Context, db *scan.DB, i int, memory int64) error {
	p := g.stored.Partitions[i]
	plan, err := g.design(ctx, db, i)
	if err != nil {
		return err
	}
	if len(plan.Aggregations)+len(p.Aggregations) > 0 {
		g.note(p.Name, "aggregated", forecast(plan))
	}
	p.Aggregations, p.Indexed = nil, g.indexHash(p)
	if g.batch.options.DryRun {
		return nil
	}
	tables, err := aggregate.Compute(ctx, db, g.id, i, plan, scan.Output{Memory: memory, Put: g.batch.store.putter(true)})
	if err != nil {
		return err
	}
	for _, table := range tables {
		ref, err := putTable(g.batch.store.putter(true), table)
		if err != nil {
			return err
		}
		p.Aggregations = append(p.Aggregations, catalog.Aggregation{
			Name: table.Name(), Rows: table.Rows(), Bytes: table.Bytes(), Table: ref,
		})
	}
	return nil
}

func (g *group) design(ctx context.Context, db *scan.DB, i int) (plan aggregate.Plan, err error) {
	p := g.stored.Partitions[i]
	settings := g.settings(p)
	if !p.Optimized && settings.None {
		return plan, nil
	}
	g.batch.journal.advance(Progress{Doing: "aggregating " + g.Name})
	switch {
	case p.Optimized && p.Plan == nil && g.batch.goal != nil:
		return g.optimize(ctx, db, i)
	case p.Optimized:
		err = json.Unmarshal(p.Plan, &plan)
	case len(settings.List) > 0:
		plan.Aggregations = mapped(settings.List, func(levels []resolve.LevelRef) []scan.LevelName {
			return mapped(levels, func(ref resolve.LevelRef) scan.LevelName { return scan.NameOf(db.Schema, levelOf(db.Schema, ref)) })
		})
	default:
		return aggregate.Choose(ctx, db, g.id, i, aggregate.Options{Gain: float64(settings.Gain) / 100, Bytes: int64(settings.MaxMB) << 20})
	}
	return plan, err
}

// dropSpilled forgets the facts that were kept only to compute aggregations.
func (g *group) dropSpilled() {
	for p := range g.pieces() {
		if !g.lasting(p.part) {
			p.Facts = catalog.Ref{}
		} else if p.Facts.ID >= firstSpilled {
			letGo(p.Fragment)
		}
	}
	for _, p := range g.stored.Partitions {
		if p.Storage != definition.MOLAP {
			p.Facts = catalog.Ref{}
		}
	}
}
