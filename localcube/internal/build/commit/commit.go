// Package commit turns what was loaded into a version that queries can read, and
// makes it the file's. Package process explains the words.
//
// All that it stores follows from the dimensions' rows, the facts' keys and the
// ledger's fragments, so any order of commands leads to the same answers:
//
//	Assemble   a group's partitions, from its fragments
//	Members    a dimension's members, and the row that each key of the facts leads to
//	Validate   where among the members each partition lies, and which aggregations still hold
//	Aggregate  the aggregations that are missing
//	Describe   the schema
//	Commit     the catalog
package commit

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Committer completes the version of one transaction. Steps of different objects may run at once.
type Committer struct {
	version *staging.Version
	budget  *job.Budget
	journal *report.Journal
	dryRun  bool

	segments     *segment.Cache // spares the aggregations of a partition most of their reading
	segmentBytes int64
	segmentsHeld *job.Holding
}

// New returns the committer of a version. In a dry run it designs aggregations, and computes none.
func New(v *staging.Version, budget *job.Budget, journal *report.Journal, dryRun bool) *Committer {
	bytes := min(budget.Memory()/4, 112<<20)
	return &Committer{
		version: v, budget: budget, journal: journal, dryRun: dryRun,
		segments: segment.NewCache(bytes), segmentBytes: bytes, segmentsHeld: budget.Holding("the aggregations"),
	}
}

// Commit makes the version the file's, with the definition that it is to keep, unless the
// file has the same already. More says that the caller will commit again.
func (c *Committer) Commit(ctx context.Context, def *definition.Definition, more bool) (err error) {
	v := c.version
	for _, g := range v.Groups {
		forgetSpilled(g)
	}
	nameVersion(v.Catalog)
	if v.Catalog.Recipe, err = replaceJSON(v.File, v.Catalog.Recipe, def); err != nil {
		return err
	}
	if v.Catalog.Ledger, err = replaceJSON(v.File, v.Catalog.Ledger, v.Ledger); err != nil {
		return err
	}
	encoded, err := v.Catalog.Encode()
	if err != nil {
		return err
	}
	if _, err := catalog.Decode(encoded); err != nil {
		return fmt.Errorf("%w: %s", job.ErrInternal, err.Error())
	}
	if slices.Equal(encoded, v.File.Head().Catalog) {
		return nil
	}
	blobs, err := catalog.Blobs(v.File, append(v.Catalog.Objects(), v.Catalog.Fragments(v.Ledger)))
	if err != nil {
		return err
	}
	return v.File.Commit(ctx, encoded, blobs, more)
}

// forgetSpilled forgets the facts that were kept only to compute aggregations.
func forgetSpilled(g *staging.Group) {
	for f := range g.Fragments() {
		if !g.InFile(f.Base) {
			f.Facts = catalog.Ref{}
		} else if staging.IsSpilled(f.Facts) {
			staging.Unload(f.Fragment)
		}
	}
	for _, p := range g.Stored.Partitions {
		if p.Storage != definition.MOLAP {
			p.Facts = catalog.Ref{}
		}
	}
}

// nameVersion gives a catalog a new version, if anything that queries can see has changed.
func nameVersion(c *catalog.Catalog) {
	uncounted := c.Schema
	uncounted.Levels = make([]olap.Level, len(c.Schema.Levels))
	for i, level := range c.Schema.Levels {
		level.Count = 0
		uncounted.Levels[i] = level
	}
	c.SchemaStamp = olap.Stamp(staging.Hash(uncounted))
	stamps := []any{c.SchemaStamp, c.Dimensions}
	for _, g := range c.Groups {
		partitions := make([][]any, len(g.Partitions))
		for i, p := range g.Partitions {
			partitions[i] = []any{p.Name, p.Stamp, p.Bounds}
		}
		stamps = append(stamps, g.Pending, partitions)
	}
	if content := staging.Hash(stamps...); content != c.Content {
		c.Content = content
		c.Version = rand.Text()
		c.Time = time.Now().UTC()
	}
}

func replaceJSON(file *staging.File, old catalog.Ref, value any) (catalog.Ref, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return old, err
	}
	return file.Replace(old, data)
}
