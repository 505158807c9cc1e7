// Package overlap proves that the listed partitions of a measure group have each
// row of their tables once: that none has a duplicate of another's row, and that
// no row falls between their conditions.
package overlap

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// Checker checks the partitions of one group. Its methods but [Checker.Division] are safe for concurrent use.
type Checker struct {
	group   *staging.Group
	sources *sources.Set
}

// New returns the checker of a group.
func New(g *staging.Group, set *sources.Set) *Checker { return &Checker{group: g, sources: set} }

func (c *Checker) fail(p *resolve.Partition, format string, args ...any) error {
	return report.Placed(p.At, "partition "+c.group.Name+"/"+p.Name, fmt.Errorf(format, args...))
}

// others returns the listed partitions whose bounds do not keep them from having rows of p.
func (c *Checker) others(p *resolve.Partition) (others []*resolve.Partition) {
	g := c.group
	for i := range g.Partitions {
		other := &g.Partitions[i]
		if other.Name != p.Name && !g.Ledger.Dropped[other.Name] && !c.apart(other.Slice, p.Slice) {
			others = append(others, other)
		}
	}
	return others
}

// apart reports whether no fact can lie within two bounds: in some hierarchy, no
// member of one is at or above a member of the other.
func (c *Checker) apart(a, b []resolve.Member) bool {
	return slices.ContainsFunc(c.group.Links, func(l *staging.Link) bool {
		pairs := 0
		for _, x := range a {
			for _, y := range b {
				if x.Dimension != l.Dimension || y.Dimension != l.Dimension {
					continue
				}
				depth := min(len(x.Path), len(y.Path))
				pairs++
				if x.Hierarchy != y.Hierarchy || slices.EqualFunc(x.Path[:depth], y.Path[:depth], strings.EqualFold) {
					return false
				}
			}
		}
		return pairs > 0 && l.Bridge == nil
	})
}

// Comparable is for listed partitions that are about to be read. It fails if another
// has rows of one's table, and its condition does not tell [Checker.Conditions] which.
func (c *Checker) Comparable(ctx context.Context, read []*resolve.Partition) error {
	g := c.group
	for _, p := range read {
		for _, other := range c.others(p) {
			record := g.Ledger.Sources[other.Name]
			stored := g.Stored.Partition(g.PartitionOf(other.Name))
			stays := record != nil && stored != nil && stored.Processed && !slices.Contains(read, other)
			switch alike := other.SharesTable(p); {
			case alike && stays && record.Binding != c.sources.Binding(&other.Table):
				return c.fail(p, "%s has rows of the same table from an earlier definition, which could count twice: process it too",
					other.Name)
			case alike && reflect.DeepEqual(other.Table.Read, p.Table.Read):
			case alike || c.samePlace(ctx, p, other):
				return c.fail(p, `%s reads the same table under another name or with other settings, so rows could count twice: `+
					`give both the same "source", "from" and "read", or disjoint slices`, other.Name)
			}
		}
	}
	return nil
}

// samePlace reports whether other reads some of the files of p, or its table.
// It contacts no further database, and a table that cannot be opened is another.
func (c *Checker) samePlace(ctx context.Context, p, other *resolve.Partition) bool {
	if other.Table.Source != p.Table.Source && newEntry(c.sources, other).isRemote() {
		return false
	}
	places := func(p *resolve.Partition) []string {
		t, err := c.sources.Open(ctx, &p.Table)
		if err != nil {
			return nil
		}
		places, _ := t.Source.Places(ctx, t.Query().Table)
		return places
	}
	others := places(other)
	return slices.ContainsFunc(places(p), func(place string) bool { return slices.Contains(others, place) })
}

// Conditions fails if the condition of another listed partition of the same table
// admits one of the rows of p. That takes a pass over the table.
func (c *Checker) Conditions(ctx context.Context, p *resolve.Partition) error {
	others := slices.DeleteFunc(c.others(p), func(other *resolve.Partition) bool { return !other.SharesTable(p) })
	if len(others) > 1 { // one pass clears them all, unless a bad value in one's column hides what the others have
		if found, err := c.sharedWith(ctx, p, others...); err != nil || found == (search{}) {
			return err
		}
	}
	for _, other := range others {
		found, err := c.sharedWith(ctx, p, other)
		if err != nil {
			return err
		}
		if found.row != "" {
			return c.fail(p, `%s is also in %s, and would count twice: give them "where" conditions that exclude each other`,
				found.row, other.Name)
		}
	}
	return nil
}

// sharedWith looks for one of the rows of p that any of some others admits as well.
func (c *Checker) sharedWith(ctx context.Context, p *resolve.Partition, others ...*resolve.Partition) (search, error) {
	e := newEntry(c.sources, p)
	if err := e.open(ctx); err != nil {
		return search{}, err
	}
	var conditions []string
	for _, other := range others {
		conditions = append(conditions, e.embed(other.Table.Where))
	}
	spec := p.Table
	spec.Where = e.embed(p.Table.Where) + " AND (" + strings.Join(conditions, " OR ") + ")"
	return firstRow(ctx, mapping.Table{Source: e.table.Source, Spec: &spec})
}

// Division fails if a table of one of the due partitions has a row that no partition admits,
// or if a changed one has another's row in a way that [Checker.Conditions] does not see.
// It works in about so much memory, and notes in the ledger where queries must look for later gaps.
func (c *Checker) Division(ctx context.Context, due, changed []string, memory int64) error {
	var all []*entry
	for i := range c.group.Partitions {
		all = append(all, newEntry(c.sources, &c.group.Partitions[i]))
	}
	named := func(names []string) []*entry {
		return slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return !slices.Contains(names, e.Name) })
	}
	if err := c.checkCopies(ctx, all); err != nil {
		return err
	}
	if err := c.checkPairs(ctx, all, named(changed), memory); err != nil {
		return err
	}
	return c.checkGaps(ctx, all, named(due))
}
