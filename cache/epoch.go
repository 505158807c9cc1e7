package cache

import (
	"slices"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/olap"
)

// epoch is a stretch of time in which the source showed one version.
//
// The store holds only entries that are right for the current epoch, and each
// remembers the epoch that made it. It was then right for every epoch since,
// so a snapshot may use whatever is no younger than itself.
type epoch struct {
	number    int64 // from 1; 0 for a version that was overtaken before it was seen
	sequence  int64 // of the call to the source's Snapshot that first showed it
	version   *olap.Version
	schema    *olap.Schema
	groups    []liveness
	namesSent atomic.Bool // those of the small levels, by a server
}

func (c *Cache) epochOfLocked(s olap.Snapshot, sequence int64) *epoch {
	previous := c.current
	if previous != nil && previous.version.ID == s.Version().ID {
		return previous
	}
	next := &epoch{sequence: sequence, version: s.Version(), schema: s.Schema(), groups: livenessOf(s.Version())}
	switch {
	case previous == nil:
		next.number = 1
		c.store.advance(next.number, nil)
	case sequence < previous.sequence:
		return next
	default:
		next.number = previous.number + 1
		c.store.advance(next.number, compare(previous, next).keeps)
	}
	c.current = next
	return next
}

// change is the difference between two versions.
type change struct {
	everything bool
	schema     *olap.Schema
	dimensions []bool
	partitions [][]region // by group: where the facts that came or went lie
}

type region struct {
	facts  derive.Facts
	bounds olap.Product
}

func compare(from, to *epoch) change {
	a := from.version
	b := to.version
	if a.Database != b.Database || a.Schema != b.Schema ||
		len(a.Dimensions) != len(b.Dimensions) || len(a.Partitions) != len(b.Partitions) {
		return change{everything: true}
	}
	c := change{schema: from.schema}
	for d := range a.Dimensions {
		c.dimensions = append(c.dimensions, a.Dimensions[d] != b.Dimensions[d])
	}
	for g := range a.Partitions {
		group := olap.GroupID(g)
		c.partitions = append(c.partitions, append(onlyIn(from, to, group), onlyIn(to, from, group)...))
	}
	return c
}

// onlyIn returns the regions of the partitions that a has and b does not.
func onlyIn(a, b *epoch, g olap.GroupID) []region {
	stamps := map[string]olap.Stamp{}
	for _, p := range b.version.Partitions[g] {
		stamps[p.Name] = p.Stamp
	}
	var regions []region
	for _, p := range a.version.Partitions[g] {
		if stamp, ok := stamps[p.Name]; !ok || stamp != p.Stamp {
			regions = append(regions, region{derive.Facts{Schema: a.schema, Group: g}, p.Bounds})
		}
	}
	return regions
}

// keeps reports whether the change cannot have altered e.
func (c change) keeps(e *entry) bool {
	if c.everything {
		return false
	}
	if e.item != nil {
		return e.itemBasis == keep.Members && !slices.Contains(c.dimensions, true)
	}
	if e.slice == nil {
		return !c.moved(e.level)
	}
	r := e.request
	levels := slices.Concat(r.Grain, r.Filter.Levels())
	if slices.ContainsFunc(levels, c.moved) {
		return false
	}
	return r.Group == olap.NoGroup || !slices.ContainsFunc(c.partitions[r.Group], func(p region) bool {
		return !p.facts.Disjoint(r.Filter, p.bounds)
	})
}

func (c change) moved(l olap.LevelID) bool { return c.dimensions[c.schema.DimensionOf(l)] }
