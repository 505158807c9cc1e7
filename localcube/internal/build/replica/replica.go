// Package replica writes any snapshot as a cube file. The file keeps the
// snapshot's numbering and stamps, so it answers the same requests alike.
package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"runtime"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Options bound a copy.
type Options struct {
	Wait    time.Duration // for another writer
	Workers int           // that compute aggregations; 0 for all cores
	Memory  int64         // that an aggregation may take; 0 for no bound
}

type copier struct {
	from    olap.Snapshot
	schema  *olap.Schema
	to      *blobfile.Writer
	catalog *catalog.Catalog
	rows    []*survey.Rows // by dimension
}

// Write puts a copy of a snapshot in the place of path. It always writes a new
// file, so that no free page holds what an earlier copy had, unless path is a
// copy of that very version: then only the record of its provenance changes.
func Write(ctx context.Context, from olap.Snapshot, path string, saved catalog.Provenance, o Options) (err error) {
	schema := from.Schema()
	version := from.Version()
	if err := errors.Join(check.Schema(schema), check.Version(schema, version)); err != nil {
		return err
	}
	if done, err := updateProvenance(ctx, path, version, saved, o.Wait); done || err != nil {
		return err
	}
	to, attachments, err := catalog.CreateCopy(ctx, path, blobfile.WriteOptions{Wait: o.Wait})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	c := &copier{from: from, schema: schema, to: to, catalog: newCatalog(schema, version)}
	c.catalog.Attachments = attachments
	for d := range olap.DimensionID(len(schema.Dimensions)) {
		if err := c.dimension(ctx, d); err != nil {
			return fmt.Errorf("copy dimension %s: %w", schema.Dimensions[d].Name, err)
		}
	}
	for g := range olap.GroupID(len(schema.Groups)) {
		if err := c.group(ctx, g); err != nil {
			return fmt.Errorf("copy the facts of %s: %w", schema.Groups[g].Name, err)
		}
	}
	if err := c.aggregate(ctx, o); err != nil {
		return err
	}
	if c.catalog.Ledger, err = putJSON(to, catalog.Ledger{}); err != nil {
		return err
	}
	if err := errors.Join(ctx.Err(), commit(to, c.catalog, saved)); err != nil {
		return err
	}
	return to.Publish()
}

func newCatalog(schema *olap.Schema, version *olap.Version) *catalog.Catalog {
	content := fnv.New64a()
	fmt.Fprint(content, version.ID)
	c := &catalog.Catalog{
		Database: version.Database, Version: version.ID, Content: content.Sum64(), Time: version.Time,
		Schema: *schema, SchemaStamp: version.Schema, Keys: map[string]catalog.Keys{},
	}
	c.Schema.Levels = slices.Clone(schema.Levels)
	for i := range c.Schema.Levels {
		l := &c.Schema.Levels[i]
		l.FirstChild = nil
		l.Operators = ""
		l.Placeholders = nil
		l.DataMembers = nil
		l.Unknown = nil
		l.Namesakes = nil
	}
	return c
}

// updateProvenance reports whether path is an intact copy of the version, and if so records a new provenance in it.
func updateProvenance(
	ctx context.Context, path string, version *olap.Version, saved catalog.Provenance, wait time.Duration,
) (done bool, err error) {
	to, err := catalog.Edit(ctx, path, blobfile.WriteOptions{Wait: wait})
	if errors.Is(err, olap.ErrBusy) {
		return false, err
	}
	if err != nil {
		return false, nil // a new file takes its place, or CreateCopy says why not
	}
	defer func() { err = errors.Join(err, to.Close()) }()
	c, err := catalog.Decode(to.Head().Catalog)
	if err != nil || c.AsOf.IsZero() || c.Version != version.ID || c.Database != version.Database || !isIntact(ctx, to, c) {
		return false, nil
	}
	return true, commit(to, c, saved)
}

func isIntact(ctx context.Context, blobs blobfile.Blobs, c *catalog.Catalog) bool {
	for _, object := range c.Objects() {
		refs, tables, err := object.Open(blobs)
		for _, ref := range refs {
			_, unreadable := ref.Read(blobs)
			err = errors.Join(err, unreadable)
		}
		for _, table := range tables {
			err = errors.Join(err, segment.Verify(ctx, reader.Segments{Blobs: blobs}, table))
		}
		if err != nil {
			return false
		}
	}
	return true
}

func commit(to *blobfile.Writer, c *catalog.Catalog, saved catalog.Provenance) (err error) {
	c.AsOf = saved.Time
	c.Covers = saved.Covers
	if c.Recipe, err = putJSON(to, catalog.SavedRecipe{Name: c.Schema.Name, Saved: &saved}); err != nil {
		return err
	}
	needed, err := catalog.Blobs(to, c.Objects())
	if err != nil {
		return err
	}
	encoded, err := c.Encode()
	if err != nil {
		return err
	}
	if _, err := catalog.Decode(encoded); err != nil {
		return fmt.Errorf("%w: a cube file numbers levels by hierarchy and hierarchies by dimension, and this schema does not",
			olap.ErrUnsupported)
	}
	return to.Commit(encoded, needed)
}

func putJSON(to *blobfile.Writer, value any) (catalog.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return catalog.Ref{}, err
	}
	return to.Put(data)
}

// aggregate gives each partition the default design.
func (c *copier) aggregate(ctx context.Context, o Options) error {
	written, err := reader.NewVersion(c.catalog, c.to, &reader.Shared{Workers: min(o.Workers, runtime.GOMAXPROCS(0))})
	if err != nil {
		return err
	}
	for g, group := range c.catalog.Groups {
		db, err := written.DB(olap.GroupID(g))
		if err != nil {
			return err
		}
		for i, p := range group.Partitions {
			plan, err := aggregate.Choose(ctx, db, olap.GroupID(g), i, aggregate.Options{})
			if err != nil {
				return err
			}
			tables, err := aggregate.Compute(ctx, db, olap.GroupID(g), i, plan, scan.Output{Memory: o.Memory, Put: c.to.PutUnchecked})
			if err != nil {
				return err
			}
			for _, table := range tables {
				ref, err := c.putTable(table)
				if err != nil {
					return err
				}
				p.Aggregations = append(p.Aggregations, catalog.Aggregation{
					Name: table.Name(), Rows: table.Rows(), Bytes: table.Bytes(), Table: ref,
				})
			}
		}
	}
	return nil
}

func (c *copier) putTable(table *segment.Table) (catalog.Ref, error) {
	data, err := table.MarshalBinary()
	if err != nil {
		return catalog.Ref{}, err
	}
	return c.to.Put(data)
}

// ReadProvenance returns where a cube file was saved from, or nil if it was built.
func ReadProvenance(path string) (*catalog.Provenance, error) {
	path, err := blobfile.Resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := blobfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	c, err := catalog.Decode(file.Head().Catalog)
	if err != nil || c.AsOf.IsZero() {
		return nil, err
	}
	stored, err := catalog.ReadJSON[catalog.SavedRecipe](file, c.Recipe)
	if err != nil {
		return nil, err
	}
	return stored.Saved, nil
}
