package plan

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
)

// Options tune a planner.
type Options struct {
	// NewDefinition says that the model is not the one that the file kept.
	NewDefinition bool
	// Affected makes whole again whatever the commands clear or spoil.
	Affected bool
	// DryRun says that no [ReadFacts] is executed.
	DryRun bool
	// DimensionInterval makes a refresh skip the dimensions that were read less than this long ago.
	DimensionInterval time.Duration
}

// Planner makes the plan of one transaction.
//
// Commands become demands, and passes meet them. Each method decides on the version
// as it stands, so the steps that it returns must be executed before the next question
// about the same object. Within a pass, different objects may be asked about at once.
//
// A planner changes nothing that the version stores, but that it may give the keys of
// a dimension their ids, which loading would do too.
type Planner struct {
	version *staging.Version
	sources *sources.Set
	budget  *job.Budget
	options Options

	dimensions []*Dimension // as the version's
	groups     []*Group     // likewise
	refreshing bool

	mu      sync.Mutex
	phase   int // counts the commands and the passes
	entries []rankedEntry
}

// rankedEntry has what it takes to put the steps of tasks that ran at once in a fixed order.
type rankedEntry struct {
	Entry
	phase, object int
}

// New returns a planner with no demands.
func New(v *staging.Version, set *sources.Set, budget *job.Budget, o Options) *Planner {
	p := &Planner{version: v, sources: set, budget: budget, options: o}
	for _, d := range v.Dimensions {
		p.dimensions = append(p.dimensions, &Dimension{planner: p, table: d, rank: len(p.dimensions)})
	}
	for _, g := range v.Groups {
		p.groups = append(p.groups, newGroup(p, g))
	}
	return p
}

// Dimension returns the planner of one of the version's dimensions.
func (p *Planner) Dimension(d *staging.Dimension) *Dimension {
	return p.dimensions[slices.Index(p.version.Dimensions, d)]
}

// Group returns the planner of one of the version's groups.
func (p *Planner) Group(g *staging.Group) *Group { return p.groups[g.ID] }

// Plan returns all steps so far.
func (p *Planner) Plan() Plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	slices.SortStableFunc(p.entries, func(a, b rankedEntry) int { return cmp.Or(a.phase-b.phase, a.object-b.object) })
	var plan Plan
	for _, e := range p.entries {
		plan = append(plan, e.Entry)
	}
	return plan
}

// record enters the steps of an object in the plan, and returns them.
func (p *Planner) record(object int, deferred bool, steps ...Step) []Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, step := range steps {
		p.entries = append(p.entries, rankedEntry{Entry{step, deferred}, p.phase, object})
	}
	return steps
}

// recordCommand enters steps that are decided between passes.
func (p *Planner) recordCommand(steps []Step) []Step {
	p.phase++
	return p.record(0, slices.ContainsFunc(p.groups, func(g *Group) bool { return g.deferred }), steps...)
}

// Start plans the removal of what no longer fits its definition.
func (p *Planner) Start() []Step {
	var steps []Step
	for _, g := range p.version.Groups {
		unprocessed := slices.IndexFunc(g.Links, func(l *staging.Link) bool {
			return l.To.Rows == resolve.FromTable && !l.To.Stored.Processed
		})
		switch {
		case g.Rekeyed: // it is new
		case g.Redefined || unprocessed >= 0 && p.options.NewDefinition:
			steps = append(steps, ClearGroup{g.Name, redefined})
		case unprocessed >= 0:
			steps = append(steps, ClearGroup{g.Name, g.Links[unprocessed].To.Title() + " is unprocessed"})
		case g.Listed():
			for _, name := range slices.Sorted(maps.Keys(g.Ledger.Sources)) {
				if !slices.ContainsFunc(g.Partitions, func(listed resolve.Partition) bool { return listed.Name == name }) {
					steps = append(steps, ForgetSource{g.Name, name, "the definition no longer lists it"})
				}
			}
		}
	}
	return p.recordCommand(steps)
}

// Refresh demands all that has changed, so that the transaction ends with the answers of a new build.
func (p *Planner) Refresh() {
	p.refreshing = true
	p.demand(p.database(), ifChanged, true)
	for _, g := range p.groups {
		g.compared.all = true
	}
	for _, d := range p.dimensions {
		if !p.version.Ledger.LooseKeys && len(d.table.Joins) > 0 && d.table.BadRows.UnknownKey != definition.Stop {
			d.demand = always // more of its rows may join than did when the file was made
		}
	}
}

// Refreshing reports whether [Planner.Refresh] was called.
func (p *Planner) Refreshing() bool { return p.refreshing }

// Pending reports whether some demand for rows waits for a pass.
func (p *Planner) Pending() bool {
	return slices.ContainsFunc(p.dimensions, func(d *Dimension) bool { return d.demand != never }) ||
		slices.ContainsFunc(p.groups, func(g *Group) bool { return g.wanted.any() })
}

// BeginPass starts a pass over all objects. It demands the dimensions of the facts that are in demand.
func (p *Planner) BeginPass() {
	p.phase++
	for _, g := range p.groups {
		if g.wanted.any() {
			g.demandDimensions()
		}
	}
}
