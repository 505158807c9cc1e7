package commit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Assemble makes a group's partitions of its fragments, reports what became of them, and stores its keys.
func (c *Committer) Assemble(ctx context.Context, step plan.Assemble) error {
	g := c.version.Group(step.Group)
	names, fragments := c.groupFragments(g, step.Bases)
	var partitions []*catalog.Partition
	g.Used = make(staging.Usage, len(g.Layout.Keys))
	for _, name := range names {
		p, err := makePartition(ctx, g, c.version.File, name, fragments[name])
		if err != nil {
			return fmt.Errorf("partition %s/%s: %w", g.Name, name, err)
		}
		c.reportPartition(g, p)
		partitions = append(partitions, p)
	}
	complete := g.Ledger.Listed || g.Listed() // all its partitions are known
	for _, old := range g.Stored.Partitions {
		if complete && fragments[old.Name] == nil && g.Ledger.Merged[old.Name] == "" && !g.Loads.Forecast[old.Name] {
			c.journal.Note(report.PartitionChange(g.Name, old.Name, "dropped", ""))
		}
	}
	clear(g.Loads.Partitions)
	g.Stored.Partitions = partitions
	g.Stored.Pending = !complete
	if err := loadSpellings(ctx, g); err != nil {
		return err
	}
	if err := g.StoreDictionaries(ctx); err != nil {
		return err
	}
	describeColumns(g, c.version.Model)
	return nil
}

// groupFragments returns the partitions that hold some base partitions, in their order, and the fragments of each.
// A base partition that has none gets one that is not loaded. The facts of all other base partitions are let go.
func (c *Committer) groupFragments(g *staging.Group, bases []string) (names []string, fragments map[string][]staging.Fragment) {
	byBase := map[string][]staging.Fragment{}
	for f := range g.Fragments() {
		if slices.Contains(bases, f.Base) {
			byBase[f.Base] = append(byBase[f.Base], f)
		} else if f.Held {
			c.passOver(g, f, bases)
		}
	}
	fragments = map[string][]staging.Fragment{}
	for _, base := range bases {
		name := g.PartitionOf(base)
		if fragments[name] == nil {
			names = append(names, name)
		}
		if byBase[base] == nil {
			byBase[base] = []staging.Fragment{{Fragment: &catalog.Fragment{}, Base: base}}
		}
		fragments[name] = append(fragments[name], byBase[base]...)
	}
	return names, fragments
}

// passOver lets go of the facts of a fragment that belongs to none of the base partitions that stay.
func (c *Committer) passOver(g *staging.Group, f staging.Fragment, staying []string) {
	rows := g.Loads.Rows[f.Fragment]
	c.journal.Count(report.Counts{Loaded: -rows, Skipped: rows})
	staging.Unload(f.Fragment)
	partition := g.PartitionOf(f.Base)
	if slices.ContainsFunc(staying, func(base string) bool { return g.PartitionOf(base) == partition }) {
		c.journal.Warnf("the facts of %s have left the window, though partition %s/%s stays with those that were merged",
			f.Base, g.Name, partition)
	}
}

// reportPartition says how a partition that was just made differs from the stored one.
func (c *Committer) reportPartition(g *staging.Group, p *catalog.Partition) {
	if done, ok := g.Loads.Partitions[p.Name]; ok {
		c.journal.Note(report.PartitionChange(g.Name, p.Name, done.Action, done.Detail()))
		return
	}
	old := g.Stored.Partition(p.Name)
	if old == nil || !old.Processed || !p.Processed || g.Loads.Forecast[p.Name] {
		return
	}
	before, _ := old.RowCount()
	if rows, counted := p.RowCount(); counted && rows < before {
		c.journal.Note(report.PartitionChange(g.Name, p.Name, "updated", report.Counted(before-rows, "row")+" removed"))
	}
}

// makePartition returns the partition of some fragments, and adds their ids to those that the group uses.
// It is processed if none of them is missing. With the stored one's facts it keeps its aggregations.
func makePartition(
	ctx context.Context, g *staging.Group, file *staging.File, name string, fragments []staging.Fragment,
) (*catalog.Partition, error) {
	p := &catalog.Partition{Name: name, Storage: g.Settings(name).Storage}
	old := g.Stored.Partition(name)
	if old != nil {
		p.Plan = old.Plan
		p.Optimized = old.Optimized
	}
	used := make(staging.Usage, len(g.Layout.Keys))
	for _, f := range fragments {
		own, err := g.ReadUsage(ctx, f.Used)
		if err != nil {
			return nil, err
		}
		used.Add(own)
	}
	g.Used.Add(used)
	if slices.ContainsFunc(fragments, g.Missing) {
		return p, nil
	}
	p.Processed = true
	p.Time = time.Now().UTC()
	for _, f := range fragments {
		p.Rows += f.Rows
		p.Digest += f.Digest
	}
	if p.Storage != definition.MOLAP {
		p.MarkUncounted()
		p.SourceVersion = g.Ledger.Sources[fragments[0].Source].Version
	}
	p.Stamp = olap.Stamp(staging.Hash(g.Stored.Layout, g.Stored.Values, p.Storage, p.Rows, p.Digest))
	if old != nil && old.Processed && old.Stamp == p.Stamp {
		p.Time = old.Time
		p.Indexed = old.Indexed
		p.Aggregations = old.Aggregations
		p.Used = old.Used
		if p.Storage == definition.MOLAP {
			p.Facts = old.Facts
			p.Bytes = old.Bytes
			return p, nil
		}
	}
	var err error
	if len(fragments) == 1 {
		p.Used = fragments[0].Used
	} else if p.Used, err = g.PutUsage(p.Used, used); err != nil {
		return nil, err
	}
	return p, joinFacts(file, p, fragments)
}

// joinFacts gives a partition the segments of its fragments, if they all have some.
func joinFacts(file *staging.File, p *catalog.Partition, fragments []staging.Fragment) (err error) {
	if p.Storage == definition.ROLAP || slices.ContainsFunc(fragments, func(f staging.Fragment) bool { return f.Facts.IsZero() }) {
		return nil
	}
	all := &segment.Table{}
	for _, f := range fragments {
		facts, err := catalog.ReadTable(file, f.Facts)
		if err != nil {
			return err
		}
		all.Segments = append(all.Segments, facts.Segments...)
	}
	p.Facts = fragments[0].Facts
	if len(fragments) > 1 {
		p.Facts, err = staging.PutTable(file.Putter(p.Storage == definition.MOLAP), all)
	}
	if p.Storage == definition.MOLAP {
		p.Bytes = all.Bytes()
	}
	return err
}

// describeColumns says in the catalog which of a group's columns each dimension and each measure uses.
func describeColumns(g *staging.Group, model *resolve.Database) {
	names := g.ColumnNames()
	keys := len(g.Layout.Keys)
	g.Stored.Keys = names[:keys]
	if len(g.Stored.Values) != len(g.Layout.Values) {
		g.Stored.Values = make([]rowset.Kind, len(g.Layout.Values))
	}
	g.Stored.Links = map[olap.DimensionID]catalog.Link{}
	for _, l := range g.Links {
		stored := catalog.Link{Column: l.Column}
		if l.Bridge != nil {
			stored.Bridge = l.Name
		}
		g.Stored.Links[l.Dimension] = stored
	}
	holdsIDs := func(column int) bool { return column < keys || g.Coded(column-keys, g.Stored.Values[column-keys]) }
	g.Stored.Measures = map[olap.MeasureID]catalog.Measure{}
	for id, in := range g.Layout.Inputs {
		stored := catalog.Measure{Column: in.Stored()}
		if model.Measures[id].Aggregator == olap.DistinctCount && holdsIDs(in.Column) {
			stored.Keys = names[in.Column]
		}
		g.Stored.Measures[id] = stored
	}
}
