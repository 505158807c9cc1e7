package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/pages"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// bridgedYears is the longest run of years without facts that a calendar has
// all the same. A longer one lies before a placeholder date, such as 9999-12-31.
const bridgedYears = 25

// Members stores a dimension's members if they have changed, and binds the keys of its groups
// to them. Those groups must be assembled.
func (c *Committer) Members(ctx context.Context, d *staging.Dimension) error {
	if d.Rows == resolve.FromTable && !d.Stored.Processed {
		*d.Stored = *unprocessed(d)
		return nil
	}
	defer d.SetRows(nil)
	var table *members.Table
	var digest uint64
	var unknown bool
	err := c.budget.Run(ctx, job.Need{Job: d.Title(), Cores: 1, Min: bindingBytes(d)}, func(int64) (err error) {
		if table, digest, err = currentRows(ctx, c.version, d); err != nil {
			return err
		}
		unknown, err = c.bind(ctx, d)
		return err
	})
	if err != nil {
		return d.Wrap(err)
	}
	design, stamp := hashMembers(d, c.version.Model.Dialect, digest, unknown)
	if d.Stored.Design == design && d.Stored.Stamp == stamp {
		return nil
	}
	d.Stored.Processed = true
	d.Stored.Design = design
	d.Stored.Stamp = stamp
	d.Stored.Rows = table.Rows.Len()
	d.Stored.Unknown = unknown
	return d.Wrap(d.Work(ctx, table.Rows, func() error { return c.storeMembers(ctx, d, table) }))
}

// hashMembers returns a hash of what a dimension's members are checked against, and one of all that they are made of.
func hashMembers(d *staging.Dimension, dialect olap.Dialect, digest uint64, unknown bool) (design uint64, stamp olap.Stamp) {
	if d.BadRows.UnknownKey != definition.Stop && d.HasParents() {
		digest++ // an older file may have roots whose parents match loosely
	}
	grains := make([][]any, len(d.Links))
	for i, l := range d.Links {
		grains[i] = []any{l.StoredGrain(), l.Key}
	}
	design = staging.Hash(d.Attributes, d.Hierarchies, dialect, grains)
	return design, olap.Stamp(staging.Hash(d.Attributes, d.Hierarchies, dialect, digest, unknown))
}

// unprocessed returns what is stored of a dimension that has no members.
func unprocessed(d *staging.Dimension) *catalog.DimensionTable {
	stored := &catalog.DimensionTable{Name: d.Name, Hierarchies: make([][]catalog.Level, len(d.Hierarchies))}
	for i, h := range d.Hierarchies {
		stored.Hierarchies[i] = make([]catalog.Level, len(h.Levels))
	}
	return stored
}

// currentRows returns a dimension's rows and their hash. Those that follow from the
// facts are in an order that only their values decide.
func currentRows(ctx context.Context, v *staging.Version, d *staging.Dimension) (table *members.Table, digest uint64, err error) {
	switch d.Rows {
	case resolve.Calendar:
		table = members.Calendar(d.DimensionTable, v.Model.Dialect, calendarDays(d))
		d.SetRows(table.Rows)
		digest, err = table.Rows[:1].Digest(ctx)
	case resolve.FromFacts:
		var rows spill.Rows
		if rows, err = rowsOfFacts(ctx, d, v.Pool); err != nil {
			return nil, 0, err
		}
		d.SetRows(rows)
		table = d.TableOf(rows)
		digest, err = rows.Digest(ctx)
	default:
		table, err = d.Open()
		digest = d.Stored.Input.Digest
	}
	return table, digest, err
}

// calendarDays returns all days of the years that have facts, and of those between.
func calendarDays(d *staging.Dimension) *rowset.Column {
	touched := map[int]bool{}
	for _, l := range d.Links {
		days := l.Keys()[0]
		for id := range l.Group.Used[l.Column].All() {
			if !days.IsNull(int(id)) {
				touched[staging.YearOf(days.Ints[id])] = true
			}
		}
	}
	days := &rowset.Column{Kind: members.DayKind()}
	years := slices.Sorted(maps.Keys(touched))
	for i, year := range years {
		first := year
		if i > 0 && year-years[i-1] <= bridgedYears {
			first = years[i-1] + 1
		}
		days.Ints = append(days.Ints, members.WholeYears(first, year).Ints...)
	}
	return days
}

// rowsOfFacts returns the distinct rows of a dimension among the facts. Coarse facts bring only the keys that no other has.
func rowsOfFacts(ctx context.Context, d *staging.Dimension, pool *spill.Pool) (spill.Rows, error) {
	rows := rowset.New(make([]rowset.Kind, len(d.Needed)))
	links := slices.Clone(d.Links)
	slices.SortStableFunc(links, func(a, b *staging.Link) int { return len(b.FactKey().Columns) - len(a.FactKey().Columns) })
	for _, l := range links {
		found, err := staging.Pick(rows, d.Needed, l.FactKey().Columns).LookUp(ctx, l.Keys())
		if err != nil {
			return nil, err
		}
		fresh := slices.DeleteFunc(slices.Collect(l.Group.Used[l.Column].All()), func(id uint32) bool { return found[id] != olap.None })
		keys, err := spill.InMemory(l.Keys()).Take(ctx, fresh)
		if err != nil {
			return nil, err
		}
		if rows, err = staging.Concat(ctx, rows, l.Padded(keys)); err != nil {
			return nil, err
		}
	}
	order, err := sortedRows(ctx, rows)
	if err != nil {
		return nil, err
	}
	sorted := make(spill.Rows, len(rows))
	for i := range rows {
		column, err := rows[i].Gather(ctx, order)
		if err != nil {
			return nil, err
		}
		rows[i] = nil // frees its memory
		if sorted[i], err = pool.Keep(ctx, column); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

// sortedRows returns the order of some distinct rows. One column of close numbers is sorted by its digits, with no comparing.
func sortedRows(ctx context.Context, rows rowset.Rows) ([]uint32, error) {
	if len(rows) == 1 && len(rows[0].Ints) > 0 && rows[0].Nulls == nil {
		numbers := rows[0].Ints
		least := slices.Min(numbers)
		if span := uint64(slices.Max(numbers) - least); span < math.MaxUint32 {
			distances := make([]uint32, len(numbers))
			for row, n := range numbers {
				distances[row] = uint32(n - least)
			}
			return rollup.Order(ctx, [][]uint32{distances}, []uint32{uint32(span)})
		}
	}
	order := vector.Sequence(0, rows.Len())
	if err := cancel.Sort(ctx, order, func(a, b uint32) int { return rows.Compare(int(a), int(b)) }); err != nil {
		return nil, err
	}
	return order, nil
}

// storeMembers writes the members of a table. Loading has made them already, if it has changed the rows.
func (c *Committer) storeMembers(ctx context.Context, d *staging.Dimension, table *members.Table) (err error) {
	trees := d.TakeTrees()
	if trees == nil {
		if trees, err = d.BuildTrees(ctx, table, c.journal.Warn); err != nil {
			return err
		}
	}
	for _, l := range d.Links {
		if err := checkGrain(ctx, c.version.Model, l, trees); err != nil {
			return err
		}
	}
	if d.Stored.Unknown {
		trees.AddUnknown()
	}
	return storeTrees(ctx, c.version.File, d.Stored, trees)
}

// checkGrain refuses coarse facts whose key does not tell the members of their levels apart.
func checkGrain(ctx context.Context, model *resolve.Database, l *staging.Link, trees *members.Trees) error {
	d := l.To
	if !l.Coarse || d.Rows != resolve.FromTable {
		return nil
	}
	keys, err := staging.Pick(trees.Table.Rows, d.Needed, l.Key).Load(ctx)
	if err != nil {
		return err
	}
	first, err := keys.LookUp(ctx, keys)
	if err != nil {
		return err
	}
	for h, levels := range trees.Hierarchies {
		for depth, level := range levels {
			if d.Hierarchies[h].Parent != nil || !model.Reaches(l.Link, h, depth) {
				continue
			}
			for row, other := range first {
				if level.Of[row] != level.Of[other] {
					return fmt.Errorf(`%s stands for several members of level %s, so the facts of %s need more columns under "via"`,
						report.Key(l.Key, keys, row), d.Hierarchies[h].Levels[depth].Name, l.Group.Name)
				}
			}
		}
	}
	return nil
}

func storeTrees(ctx context.Context, file *staging.File, stored *catalog.DimensionTable, trees *members.Trees) (err error) {
	var shapes []olap.Level
	var directory catalog.Directory
	stored.Hierarchies = nil
	for _, levels := range trees.Hierarchies {
		var described []catalog.Level
		for _, l := range levels {
			blobs, err := storeLevel(ctx, file, trees, l)
			if err != nil {
				return err
			}
			level := catalog.Level{Count: l.Shape.Count}
			level.Keys, level.Properties = trees.Types(l)
			shapes = append(shapes, l.Shape)
			directory = append(directory, blobs)
			described = append(described, level)
		}
		stored.Hierarchies = append(stored.Hierarchies, described)
	}
	if stored.Shapes, err = file.Put(catalog.EncodeShapes(shapes)); err != nil {
		return err
	}
	stored.Directory, err = file.Put(directory.Encode())
	return err
}

func storeLevel(ctx context.Context, file *staging.File, trees *members.Trees, l *members.Level) (blobs catalog.LevelBlobs, err error) {
	_, properties := trees.Types(l)
	blobs.Fields = make([][]catalog.Ref, pages.FieldIndex(olap.Field(len(properties))))
	stored := map[[sha256.Size]byte]catalog.Ref{} // names and keys often have the same pages
	err = trees.Pages(ctx, l, func(field olap.Field, page []byte) (err error) {
		sum := sha256.Sum256(page)
		if stored[sum].IsZero() {
			stored[sum], err = file.Put(packed.Compress(page))
		}
		blobs.Fields[pages.FieldIndex(field)] = append(blobs.Fields[pages.FieldIndex(field)], stored[sum])
		return err
	})
	if err != nil {
		return blobs, err
	}
	blobs.Of, err = file.Put(catalog.EncodeArrays(l.Of))
	return blobs, err
}
