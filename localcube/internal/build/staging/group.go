package staging

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Group is a measure group while a transaction works on it.
type Group struct {
	*resolve.Group
	ID     olap.GroupID
	Layout *mapping.Layout
	Links  []*Link
	Stored *catalog.Group
	Ledger *catalog.GroupLedger

	// Redefined says that the stored facts do not fit the definition.
	Redefined bool
	// Rekeyed says that its keys were given new ids in this transaction.
	Rekeyed bool
	// Used is the ids that its partitions hold, as they were last assembled.
	Used Usage
	// Loads is what loading leaves for the report.
	Loads Loads

	version      *Version
	dictionaries map[string]*Dictionary  // those that were needed so far
	held         map[string]*job.Holding // by each of them
	usages       map[catalog.Ref]Usage   // those that were read so far
}

// Loads is what has been read into a group. It is reported when the partitions
// are assembled, since only then is it known which of them stay.
type Loads struct {
	Partitions map[string]Load             // those whose facts have changed
	Rows       map[*catalog.Fragment]int64 // that were counted as loaded
	Forecast   map[string]bool             // the partitions that a dry run has reported as read
}

// Add records a read of a partition. Once one has loaded it, the action and the reason stay.
func (l Loads) Add(partition string, more Load) {
	earlier := l.Partitions[partition]
	if earlier.Action == "loaded" {
		more.Action = earlier.Action
		more.Why = earlier.Why
	}
	more.Rows += earlier.Rows
	l.Partitions[partition] = more
}

// Load is what some reads have done to a partition or a dimension.
type Load struct {
	Action, Why string
	Rows        int64
}

// Detail says, for a report, how many rows were read and why.
func (l Load) Detail() string {
	if l.Why == "" {
		return report.Counted(l.Rows, "row")
	}
	return report.Counted(l.Rows, "row") + "; " + l.Why
}

func (v *Version) newGroup(id olap.GroupID) *Group {
	spec := &v.Model.Groups[id]
	g := &Group{
		Group: spec, ID: id, Layout: mapping.NewLayout(v.Model, spec), Stored: &catalog.Group{Name: spec.Name}, version: v,
		Loads:        Loads{Partitions: map[string]Load{}, Rows: map[*catalog.Fragment]int64{}, Forecast: map[string]bool{}},
		dictionaries: map[string]*Dictionary{}, held: map[string]*job.Holding{}, usages: map[catalog.Ref]Usage{},
	}
	if at := slices.IndexFunc(v.Catalog.Groups, func(old *catalog.Group) bool { return old.Name == g.Name }); at >= 0 {
		g.Stored = v.Catalog.Groups[at]
	}
	g.addLinks()
	ledger := v.Ledger.Groups[g.Name]
	g.Ledger = cmp.Or(ledger, &catalog.GroupLedger{})
	if g.Ledger.Sources == nil {
		g.Ledger.Sources = map[string]*catalog.Source{}
	}
	layout := g.layoutHash()
	if ledger == nil && len(g.Stored.Partitions) == 0 {
		g.Reset()
	} else {
		g.Redefined = ledger == nil || g.Stored.Layout != layout
	}
	g.Stored.Layout = layout
	return g
}

func (g *Group) addLinks() {
	bridges := map[string]*catalog.Bridge{}
	for i := range g.Group.Links {
		spec := &g.Group.Links[i]
		d := &g.version.Model.Dimensions[spec.Dimension]
		l := &Link{Link: spec, Name: d.Name, Group: g, Column: g.Layout.KeyOf[spec.Dimension], To: g.version.Dimensions[d.DimensionTable]}
		if l.Bridge != nil {
			l.StoredBridge = cmp.Or(g.Stored.Bridges[l.Name], &catalog.Bridge{})
			bridges[l.Name] = l.StoredBridge
		}
		g.Links = append(g.Links, l)
		l.To.Links = append(l.To.Links, l)
	}
	g.Stored.Bridges = bridges
}

// layoutHash covers all that gives stored facts their meaning.
func (g *Group) layoutHash() uint64 {
	var by []string
	if g.By != nil {
		l := g.ByLink()
		for _, level := range l.To.Hierarchies[g.By.Hierarchy].Levels[:g.By.Depth+1] {
			by = append(by, l.Name, level.Name)
		}
	}
	return Hash(g.Layout.Keys, g.Layout.Values, Actions(g.BadRows), by, g.ByFile, g.Inserted, g.Updated)
}

// Wrap says that an error, unless it is nil, is about the group's facts.
func (g *Group) Wrap(err error) error { return report.Placed(g.At, "facts of "+g.Name, err) }

// Link returns the link to a dimension that the group has.
func (g *Group) Link(dimension string) *Link {
	return g.Links[slices.IndexFunc(g.Links, func(l *Link) bool { return l.Name == dimension })]
}

// ByLink returns the link to the dimension whose level divides the group. There must be one.
func (g *Group) ByLink() *Link {
	return g.Links[slices.IndexFunc(g.Links, func(l *Link) bool { return l.Dimension == g.By.Dimension })]
}

// Visible returns the dimensions that a query on the group needs: those that it is linked
// to, and those with a parent-child tree, whose depth decides the ids of all later levels.
func (g *Group) Visible() []*Dimension {
	return slices.DeleteFunc(slices.Clone(g.version.Dimensions), func(d *Dimension) bool {
		return !slices.Contains(d.Groups(), g) && !d.HasParents()
	})
}

// MemberDigest returns a hash of the rows of the tables that keys are checked against.
func (g *Group) MemberDigest() uint64 {
	digests := make([]uint64, len(g.Links))
	for i, l := range g.Links {
		digests[i] = l.To.Stored.Input.Digest
	}
	return Hash(digests)
}

// Reset forgets all facts, and their keys.
func (g *Group) Reset() {
	g.Ledger.Sources = map[string]*catalog.Source{}
	g.Ledger.Listed = false
	g.Ledger.Labels = nil
	g.Stored.Values = nil
	g.Stored.Aliases = nil
	for _, p := range g.Stored.Partitions {
		Invalidate(p)
	}
	g.dictionaries = map[string]*Dictionary{}
	g.Rekeyed = true
	g.version.mu.Lock()
	defer g.version.mu.Unlock()
	for _, name := range g.ColumnNames() {
		delete(g.version.Catalog.Keys, name)
	}
}

// AggregationSettings returns which aggregations a partition is to have, unless it was optimized.
func (g *Group) AggregationSettings(p *catalog.Partition) resolve.Aggregations {
	if g.version.Ledger.NoAggregations || p.Storage == definition.ROLAP {
		return resolve.Aggregations{None: true}
	}
	return g.Settings(p.Name).Aggregations
}

// AggregationHash covers what a partition's aggregations depend on, apart from facts and members.
func (g *Group) AggregationHash(p *catalog.Partition) uint64 {
	measures := make([][]int, len(g.Measures))
	for i, m := range g.Measures {
		measures[i] = []int{int(g.version.Model.Measures[m].Aggregator), g.Layout.Inputs[m].Stored()}
	}
	if p.Optimized {
		return Hash(measures, p.Plan)
	}
	return Hash(measures, g.AggregationSettings(p))
}
