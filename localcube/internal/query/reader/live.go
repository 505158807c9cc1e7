package reader

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Sources reaches the databases that partitions leave their facts in. It is
// safe for concurrent use.
type Sources interface {
	// Remote answers for one partition. It contacts nothing until it is asked.
	Remote(v *Version, group olap.GroupID, partition *catalog.Partition) (scan.Remote, error)
	// CatchAlls returns, for each group whose new partitions would stay in a database, a
	// partition that stands for the facts that have none yet. It contacts nothing.
	CatchAlls(ctx context.Context, v *Version) (map[olap.GroupID]*catalog.Partition, error)
	// QueryBounds says which queries must ask a partition whose facts may have changed. They
	// may be wider than the bounds that it was processed with. It contacts nothing.
	QueryBounds(ctx context.Context, v *Version, group olap.GroupID, partition *catalog.Partition) (olap.Product, error)
	// Versions runs the version query of each such partition that has one.
	Versions(ctx context.Context, v *Version) (map[*catalog.Partition]string, error)
	Close() error
}

// liveVersion is a version as it stands under the results of its version queries.
type liveVersion struct {
	*Version
	results map[*catalog.Partition]string
}

// live returns an open version as its sources now have it.
func (f *File) live(ctx context.Context, e *openVersion) (*Version, error) {
	sources := f.options.Sources
	if sources == nil {
		return e.Version, nil
	}
	ctx = turns.WithoutYield(ctx) // other statements wait for the same version and connections
	complete, err := e.complete.get(func() (*Version, error) { return e.withCatchAlls(ctx, sources) })
	if err != nil {
		return nil, err
	}
	results, err := sources.Versions(ctx, complete)
	if err != nil {
		return nil, err
	}
	if last := e.live.Load(); last != nil && maps.Equal(last.results, results) {
		return last.Version, nil
	}
	v, err := complete.given(ctx, results, e.Version)
	if err == nil {
		e.live.Store(&liveVersion{v, results})
	}
	return v, err
}

// closeSources does so once the file and all its snapshots are closed. The caller holds the mutex.
func (f *File) closeSources() error {
	if f.options.Sources == nil || f.current != nil || f.users > 0 {
		return nil
	}
	return f.options.Sources.Close()
}

// editable returns a copy of the catalog whose lists of partitions may be changed.
func (v *Version) editable() *catalog.Catalog {
	c := *v.catalog
	c.Groups = slices.Clone(c.Groups)
	for g, stored := range c.Groups {
		group := *stored
		group.Partitions = slices.Clone(stored.Partitions)
		c.Groups[g] = &group
	}
	return &c
}

// withCatchAlls returns the version with the partitions of [Sources.CatchAlls] after the stored ones.
func (v *Version) withCatchAlls(ctx context.Context, sources Sources) (*Version, error) {
	catchAlls, err := sources.CatchAlls(ctx, v)
	if err != nil || len(catchAlls) == 0 {
		return v, err
	}
	c := v.editable()
	for g, catchAll := range catchAlls {
		c.Groups[g].Partitions = append(c.Groups[g].Partitions, catchAll)
	}
	return newVersion(c, v.blobs, v.shared, v)
}

// given returns the version as it stands under some results, which is the stored one
// if they are those of its processing. Any other partition in a database may have changed:
// it has none of its aggregations, and a new stamp for each result.
func (v *Version) given(ctx context.Context, results map[*catalog.Partition]string, stored *Version) (*Version, error) {
	c := v.editable()
	changes := ""
	changed := map[*catalog.Partition]olap.Product{}
	for g, group := range c.Groups {
		var partitions []*catalog.Partition
		for i, p := range group.Partitions {
			result, watched := results[p]
			if !inDatabase(p) || watched && result == p.SourceVersion {
				if i < len(stored.catalog.Groups[g].Partitions) { // a catch-all has no facts yet
					partitions = append(partitions, p)
				}
				continue
			}
			bounds, err := v.shared.Sources.QueryBounds(ctx, v, olap.GroupID(g), p)
			if err != nil {
				return nil, err
			}
			now := *p
			now.Bounds = bounds
			now.SourceVersion = result
			now.Aggregations = nil
			if watched {
				now.Stamp ^= olap.Stamp(xxhash.Sum64String(result))
				changes = fmt.Sprint(changes, g, " ", i, " ", result, " ")
			}
			partitions = append(partitions, &now)
			changed[&now] = p.Bounds
		}
		group.Partitions = partitions
	}
	if len(changed) == 0 {
		return stored, nil
	}
	if changes != "" {
		c.Version = fmt.Sprintf("%s+%016x", c.Version, xxhash.Sum64String(changes))
	}
	live, err := newVersion(c, v.blobs, v.shared, v)
	if err == nil {
		live.changed = changed
	}
	return live, err
}

// MayHaveChanged reports whether a partition's facts may have changed since it was processed.
func (v *Version) MayHaveChanged(p *catalog.Partition) bool {
	_, ok := v.changed[p]
	return ok
}

// ProcessedBounds returns the bounds that a partition in a database was processed with.
func (v *Version) ProcessedBounds(p *catalog.Partition) olap.Product {
	if bounds, ok := v.changed[p]; ok {
		return bounds
	}
	return p.Bounds
}
