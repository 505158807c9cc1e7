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
	// Rests returns, for each group whose new partitions would stay in a database,
	// one that stands for the facts that have no partition yet. It contacts nothing.
	Rests(ctx context.Context, v *Version) (map[olap.GroupID]*catalog.Partition, error)
	// Reach returns the bounds of the queries that must ask a partition whose facts may have changed. It contacts nothing.
	Reach(ctx context.Context, v *Version, group olap.GroupID, partition *catalog.Partition) (olap.Product, error)
	// Versions runs the version query of each such partition that has one.
	Versions(ctx context.Context, v *Version) (map[*catalog.Partition]string, error)
	Close() error
}

// view is a version as it stands under the results of its version queries.
type view struct {
	*Version
	results map[*catalog.Partition]string
}

// live returns an edition as its sources now have it.
func (f *File) live(ctx context.Context, e *edition) (*Version, error) {
	sources := f.options.Sources
	if sources == nil {
		return e.Version, nil
	}
	ctx = turns.WithoutYield(ctx) // other statements wait for the same edition and connections
	whole, err := e.whole.get(func() (*Version, error) { return e.withRests(ctx, sources) })
	if err != nil {
		return nil, err
	}
	results, err := sources.Versions(ctx, whole)
	if err != nil {
		return nil, err
	}
	if last := e.view.Load(); last != nil && maps.Equal(last.results, results) {
		return last.Version, nil
	}
	v, err := whole.under(ctx, results, e.Version)
	if err == nil {
		e.view.Store(&view{v, results})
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

// withRests returns the version with the partitions of [Sources.Rests] after the stored ones.
func (v *Version) withRests(ctx context.Context, sources Sources) (*Version, error) {
	rests, err := sources.Rests(ctx, v)
	if err != nil || len(rests) == 0 {
		return v, err
	}
	c := v.editable()
	for g, rest := range rests {
		c.Groups[g].Partitions = append(c.Groups[g].Partitions, rest)
	}
	return newVersion(c, v.blobs, v.shared, v)
}

// under returns the version as it stands under some results, which is the stored one
// if they are those of its processing. Any other partition in a database is unsettled:
// it has none of its aggregations, and a new stamp for each result.
func (v *Version) under(ctx context.Context, results map[*catalog.Partition]string, stored *Version) (*Version, error) {
	c, changes := v.editable(), ""
	unsettled := map[*catalog.Partition]olap.Product{}
	for g, group := range c.Groups {
		var partitions []*catalog.Partition
		for i, p := range group.Partitions {
			result, watched := results[p]
			if !inDatabase(p) || watched && result == p.SourceVersion {
				if i < len(stored.catalog.Groups[g].Partitions) { // a rest has no facts yet
					partitions = append(partitions, p)
				}
				continue
			}
			reach, err := v.shared.Sources.Reach(ctx, v, olap.GroupID(g), p)
			if err != nil {
				return nil, err
			}
			changed := *p
			changed.Bounds = reach
			changed.SourceVersion, changed.Aggregations = result, nil
			if watched {
				changed.Stamp ^= olap.Stamp(xxhash.Sum64String(result))
				changes = fmt.Sprint(changes, g, " ", i, " ", result, " ")
			}
			partitions = append(partitions, &changed)
			unsettled[&changed] = p.Bounds
		}
		group.Partitions = partitions
	}
	if len(unsettled) == 0 {
		return stored, nil
	}
	if changes != "" {
		c.Version = fmt.Sprintf("%s+%016x", c.Version, xxhash.Sum64String(changes))
	}
	live, err := newVersion(c, v.blobs, v.shared, v)
	if err == nil {
		live.unsettled = unsettled
	}
	return live, err
}

// Unsettled reports whether a partition's facts may have changed since it was processed.
func (v *Version) Unsettled(p *catalog.Partition) bool {
	_, ok := v.unsettled[p]
	return ok
}

// Promised returns the bounds that a partition in a database was processed with.
func (v *Version) Promised(p *catalog.Partition) olap.Product {
	if bounds, ok := v.unsettled[p]; ok {
		return bounds
	}
	return p.Bounds
}
