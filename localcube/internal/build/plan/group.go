package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/olap"
)

// Group plans for one measure group. A pass asks it, in this order:
//
//	FollowDimensions  which facts the dimensions, as they now are, leave wrong
//	Repartition       whether facts lie in the wrong partitions
//	Changes           which sources are new, changed or gone
//	Missing           what the wanted partitions still lack
//	Partitions        which partitions stay
//	Validate          whether aggregations may have gone stale
//	Refetch           which HOLAP facts are needed again, and if none:
//	Aggregations      which partitions get theirs
//
// A pass that only reads ends after Missing.
type Group struct {
	planner *Planner
	group   *staging.Group

	// The demands.
	factDemand
	aggregated partitionSet                  // the partitions to give their aggregations
	goals      map[string]*aggregate.Options // by partition, for those to design anew

	sources *sourcePlanner // of the latest pass that wanted facts

	// stamps has, by link, the dimension's stamp when the aggregations were last known to fit it.
	stamps   []olap.Stamp
	read     bool // the plan reads some of its facts
	deferred bool // its further steps depend on facts that the plan reads
}

// factDemand is what commands ask of a group's facts.
type factDemand struct {
	wanted   partitionSet // the partitions to make whole
	compared partitionSet // those to compare with their sources
	// appendOnly fails where being up to date takes more than adding rows.
	appendOnly bool
}

func newGroup(p *Planner, g *staging.Group) *Group {
	return &Group{planner: p, group: g, goals: map[string]*aggregate.Options{}, stamps: stampsOf(g)}
}

func stampsOf(g *staging.Group) (stamps []olap.Stamp) {
	for _, l := range g.Links {
		stamps = append(stamps, l.To.Stored.Stamp)
	}
	return stamps
}

// partitionSet is some partitions of a group.
type partitionSet struct {
	all   bool
	names []string
}

func (s *partitionSet) has(name string) bool { return s.all || slices.Contains(s.names, name) }

func (s *partitionSet) any() bool { return s.all || len(s.names) > 0 }

// add selects one partition or, with "", all.
func (s *partitionSet) add(name string) {
	s.all = s.all || name == ""
	s.names = append(s.names, name)
}

// want demands a partition or, with "", all.
func (p *Group) want(partition string, aggregations bool) {
	p.wanted.add(partition)
	if aggregations {
		p.aggregated.add(partition)
	}
}

func (p *Group) demandDimensions() {
	for _, l := range p.group.Links {
		d := p.planner.Dimension(l.To)
		d.demand = max(d.demand, ifMissing)
	}
}

// record enters some steps in the plan, and returns them.
func (p *Group) record(steps ...Step) []Step {
	for _, step := range steps {
		p.planner.record(p.rank(), p.deferred, step)
		if _, ok := step.(ReadFacts); ok {
			p.read = true
			p.deferRest()
		}
	}
	return steps
}

func (p *Group) deferRest() {
	if !p.deferred {
		p.planner.record(p.rank(), false, Defer{p.group.Name})
		p.deferred = true
	}
}

// rank returns the group's place in a plan, which is after the dimensions.
func (p *Group) rank() int { return len(p.planner.dimensions) + int(p.group.ID) }

// Changes plans the reading of the sources that are new or have changed, and forgets those that are gone.
func (p *Group) Changes(ctx context.Context) ([]Step, error) {
	if !p.wanted.any() {
		return nil, nil
	}
	g := p.group
	for _, name := range slices.Sorted(maps.Keys(g.Ledger.Sources)) {
		// Rows that a command added to one partition may be the very ones that another now brings.
		if g.Ledger.Sources[name].Added && p.compared.any() && g.By == nil && !p.wanted.has(g.PartitionOf(name)) {
			p.want(g.PartitionOf(name), true)
		}
	}
	p.sources = &sourcePlanner{factDemand: p.factDemand, group: g, set: p.planner.sources}
	steps, err := p.sources.changes(ctx)
	if err != nil {
		return nil, g.Wrap(err)
	}
	return p.record(steps...), nil
}

// Missing plans the reading of the fragments that the wanted partitions still lack,
// and the checks that follow. That meets the demand for the group's facts.
func (p *Group) Missing(ctx context.Context) ([]Step, error) {
	if !p.wanted.any() {
		return nil, nil
	}
	g := p.group
	steps, err := p.sources.missing(ctx)
	if err != nil {
		return nil, g.Wrap(err)
	}
	if p.wanted.all && !g.Ledger.Listed {
		steps = append(steps, MarkListed{g.Name})
	}
	steps = append(steps, p.sources.checkDivision()...)
	p.factDemand = factDemand{}
	return p.record(steps...), nil
}

// Partitions decides which base partitions the cube is to hold.
func (p *Group) Partitions(ctx context.Context) ([]Step, error) {
	g := p.group
	bases, err := heldBases(ctx, g)
	if err != nil {
		return nil, err
	}
	step := Assemble{Group: g.Name, Bases: bases}
	for f := range g.Fragments() {
		switch {
		case !f.Held || slices.Contains(bases, f.Base):
		case g.Ledger.Dropped[f.Base]:
			step.Dropped = append(step.Dropped, f.Base)
		default:
			step.Expired = append(step.Expired, f.Base)
		}
	}
	step.Dropped = slices.Compact(slices.Sorted(slices.Values(step.Dropped)))
	step.Expired = slices.Compact(slices.Sorted(slices.Values(step.Expired)))
	return p.record(step), nil
}
