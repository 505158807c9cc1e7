// Package reader answers queries from a cube file.
//
// A [File] follows the file as writers commit to it, and gives each statement a [Snapshot] of
// the newest version. A [Version] reads members, keys and directories when they are first
// needed, and hands requests for slices to package scan. Partitions that leave their facts in a
// database are reached through [Sources], which package pushdown implements.
package reader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Version reads one version of a cube file, each part when it is first needed.
// It is safe for concurrent use.
type Version struct {
	catalog *catalog.Catalog
	blobs   blobfile.Blobs
	schema  *olap.Schema
	version *olap.Version
	shared  *Shared
	tables  []*dimensionTable
	changed map[*catalog.Partition]olap.Product // those that may have, with the bounds that they were processed with

	groups   []lazy[scan.Group]
	scanners memo[string, *scan.DB]
	keys     memo[string, *rowset.Column]
	bridges  memo[catalog.Ref, *scan.Bridge]
}

// Shared is what the versions of one file have in common.
type Shared struct {
	Segments *segment.Cache // or nil
	Workers  int            // 0 for all cores
	Sources  Sources        // nil where they may not be contacted

	pages *pageCache // or nil
}

// NewVersion returns a reader of a catalog, which must not change while it is in use.
func NewVersion(c *catalog.Catalog, blobs blobfile.Blobs, shared *Shared) (*Version, error) {
	return newVersion(c, blobs, shared, nil)
}

// newVersion keeps what it can of the version before, which may be nil.
func newVersion(c *catalog.Catalog, blobs blobfile.Blobs, shared *Shared, before *Version) (*Version, error) {
	v := &Version{
		catalog: c,
		blobs:   blobs,
		shared:  shared,
		version: versionOf(c, shared.Sources != nil),
		groups:  make([]lazy[scan.Group], len(c.Groups)),
	}
	for _, t := range c.DimensionTables {
		v.tables = append(v.tables, &dimensionTable{DimensionTable: t})
	}
	sameSchema := before != nil && before.version.Database == c.Database && before.version.Schema == c.SchemaStamp
	if sameSchema && slices.Equal(before.version.Dimensions, v.version.Dimensions) {
		v.schema = before.schema
		return v, nil
	}
	return v, v.readSchema()
}

// inDatabase reports whether a partition is ready, and leaves its facts in their source.
func inDatabase(p *catalog.Partition) bool { return p.Processed && p.Facts.IsZero() }

// versionOf describes a catalog. Unless its sources are live, nothing that it answers can change.
func versionOf(c *catalog.Catalog, live bool) *olap.Version {
	v := &olap.Version{ID: c.Version, Database: c.Database, Time: c.Time, Schema: c.SchemaStamp}
	for _, d := range c.Dimensions {
		v.Dimensions = append(v.Dimensions, d.Stamp)
	}
	for _, g := range c.Groups {
		var partitions []olap.Partition
		for _, p := range g.Partitions {
			rows, counted := p.RowCount()
			volatile := live && inDatabase(p) && p.SourceVersion == ""
			partitions = append(partitions, olap.Partition{
				Name: p.Name, Stamp: p.Stamp, Rows: rows, InDatabase: !counted, Bounds: p.Bounds, Volatile: volatile,
			})
		}
		v.Partitions = append(v.Partitions, partitions)
	}
	return v
}

// readSchema gives the catalog's schema the shapes of its levels.
func (v *Version) readSchema() error {
	schema := v.catalog.Schema
	schema.Levels = slices.Clone(schema.Levels)
	shapes := make([][]olap.Level, len(v.tables))
	for i, t := range v.tables {
		if t.Processed {
			var err error
			if shapes[i], err = t.ReadShapes(v.blobs); err != nil {
				return fmt.Errorf("dimension %s: %w", t.Name, err)
			}
		}
	}
	for id := range schema.Levels {
		l := &schema.Levels[id]
		table, index := v.place(olap.LevelID(id))
		if shapes[table] != nil {
			s := &shapes[table][index]
			l.FirstChild = s.FirstChild
			l.Operators = s.Operators
			l.Placeholders = s.Placeholders
			l.DataMembers = s.DataMembers
			l.Unknown = s.Unknown
			l.Namesakes = s.Namesakes
		} else {
			l.Count = 0
			if schema.Depth(olap.LevelID(id)) < len(schema.Hierarchies[l.Hierarchy].Levels)-1 {
				l.FirstChild = []uint32{0}
			}
		}
	}
	v.schema = &schema
	return nil
}

// place returns a level's dimension table, and its index among that one's levels.
func (v *Version) place(level olap.LevelID) (table, index int) {
	s := &v.catalog.Schema
	d := s.DimensionOf(level)
	return v.catalog.Dimensions[d].DimensionTable, int(level - s.Hierarchies[s.Dimensions[d].Hierarchies[0]].Levels[0])
}

// Catalog returns the version's catalog, which the caller must not change.
func (v *Version) Catalog() *catalog.Catalog { return v.catalog }

// Blobs returns where the version's blobs are.
func (v *Version) Blobs() blobfile.Blobs { return v.blobs }

// Version implements [olap.Snapshot].
func (v *Version) Version() *olap.Version { return v.version }

// Schema implements [olap.Snapshot].
func (v *Version) Schema() *olap.Schema { return v.schema }

// Freshness implements [olap.Snapshot].
func (v *Version) Freshness() olap.Freshness {
	if v.catalog.AsOf.IsZero() {
		return olap.Freshness{AsOf: v.catalog.Time}
	}
	return olap.Freshness{AsOf: v.catalog.AsOf, Covers: v.catalog.Covers}
}

// Close implements [olap.Snapshot]. It does nothing: the blobs are the caller's.
func (v *Version) Close() error { return nil }

// DB returns a scanner that has the partitions of the given groups, which
// ascend, and none of the others.
func (v *Version) DB(groups ...olap.GroupID) (*scan.DB, error) {
	return v.scanners.get(fmt.Sprint(groups), func() (*scan.DB, error) {
		db := &scan.DB{
			Schema: v.schema, Groups: make([]scan.Group, len(v.groups)),
			Store: v, Cache: v.shared.Segments, Workers: v.shared.Workers,
		}
		for _, g := range groups {
			var err error
			if db.Groups[g], err = v.groups[g].get(func() (scan.Group, error) { return v.readGroup(g) }); err != nil {
				return nil, err
			}
		}
		return db, nil
	})
}

func (v *Version) readGroup(id olap.GroupID) (scan.Group, error) {
	stored := v.catalog.Groups[id]
	g := scan.NewGroup()
	for d, link := range stored.Links {
		g.Keys[d] = link.Column
	}
	for m, measure := range stored.Measures {
		g.Inputs[m] = segment.ParseInput(measure.Column)
		g.Coded[m] = measure.Keys != ""
	}
	for _, p := range stored.Partitions {
		partition, err := v.readPartition(id, p)
		if err != nil {
			return g, fmt.Errorf("partition %s/%s: %w", stored.Name, p.Name, err)
		}
		g.Partitions = append(g.Partitions, partition)
	}
	if stored.Pending {
		err := fmt.Errorf("measure group %s is %w: run pivot process --type default", stored.Name, olap.ErrUnprocessed)
		g.Partitions = append(g.Partitions, scan.Partition{Remote: &unavailable{schema: v.schema, err: err}})
	}
	return g, nil
}

func (v *Version) readPartition(group olap.GroupID, p *catalog.Partition) (partition scan.Partition, err error) {
	partition.Name = p.Name
	for _, a := range p.Aggregations {
		table, err := catalog.ReadTable(v.blobs, a.Table)
		if err != nil {
			return partition, err
		}
		partition.Aggregations = append(partition.Aggregations, table)
	}
	name := v.catalog.Groups[group].Name + "/" + p.Name
	switch {
	case !p.Processed:
		err := fmt.Errorf("partition %s is %w: run pivot process --type default", name, olap.ErrUnprocessed)
		partition.Remote = &unavailable{v.schema, p.Bounds, err}
	case !p.Facts.IsZero():
		if partition.Facts, err = catalog.ReadTable(v.blobs, p.Facts); err == nil && partition.Facts.Name() != "" {
			err = blobfile.Damaged("an aggregation stands in place of its facts")
		}
	case v.shared.Sources != nil:
		partition.Remote, err = v.shared.Sources.Remote(v, group, p)
	default:
		err := fmt.Errorf("%w: partition %s leaves its facts in a database, and this file was not allowed to contact it: "+
			`if you trust the file, add "Allow Sources=True" to the connection string`, olap.ErrDenied, name)
		partition.Remote = &unavailable{v.schema, p.Bounds, err}
	}
	return partition, err
}

// Read implements [olap.Snapshot].
func (v *Version) Read(ctx context.Context, batch olap.Batch) (reply olap.Reply, err error) {
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	for _, request := range batch.Pages {
		page, err := v.page(request)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return olap.Reply{}, err
		}
		reply.Pages = append(reply.Pages, page)
	}
	for _, search := range batch.Searches {
		found, err := v.search(ctx, search)
		if err != nil {
			return olap.Reply{}, err
		}
		reply.Found = append(reply.Found, found)
	}
	if len(batch.Slices) == 0 {
		return reply, nil
	}
	groups := make([]olap.GroupID, len(batch.Slices))
	for i, request := range batch.Slices {
		groups[i] = request.Group
	}
	db, err := v.DB(v.existing(groups...)...)
	if err == nil {
		reply.Slices, reply.Origins, err = db.Read(ctx, batch.Slices)
	}
	if err != nil {
		return olap.Reply{}, err
	}
	return reply, nil
}

// Facts implements [olap.Snapshot].
func (v *Version) Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	db, err := v.DB(v.existing(request.Group)...)
	if err != nil {
		return failing(err)
	}
	return db.Facts(ctx, request)
}

// existing sorts groups, and leaves out those that the scanner will refuse.
func (v *Version) existing(groups ...olap.GroupID) []olap.GroupID {
	slices.Sort(groups)
	return slices.DeleteFunc(slices.Compact(groups), func(g olap.GroupID) bool { return g < 0 || int(g) >= len(v.groups) })
}
