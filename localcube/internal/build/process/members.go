package process

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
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

// keys returns the keys of an assembled group's column, by id.
func (l *link) keys() rowset.Rows { return l.group.spaces[l.key().Name].rows() }

// unprocessed returns what is stored of an origin that has no members.
func (o *dimensionTable) unprocessed() *catalog.DimensionTable {
	return &catalog.DimensionTable{
		Name:        o.Name,
		Hierarchies: mapped(o.Hierarchies, func(h resolve.Hierarchy) []catalog.Level { return make([]catalog.Level, len(h.Levels)) }),
	}
}

// settle stores the origin's members, and binds the keys of the assembled groups to them.
func (o *dimensionTable) settle(ctx context.Context) error {
	if o.Rows == resolve.FromTable && !o.stored.Processed {
		*o.stored = *o.unprocessed()
		return nil
	}
	defer o.setRows(nil)
	var table *members.Table
	var digest uint64
	var unknown bool
	err := o.batch.budget.run(ctx, need{job: o.held.what, cores: 1, least: o.bindingBytes()}, func(int64) (err error) {
		if table, digest, err = o.current(ctx); err == nil {
			unknown, err = o.bind(ctx)
		}
		return err
	})
	if o.BadRows.UnknownKey != definition.Stop && o.hasParents() {
		digest++ // an older file may have roots whose parents match loosely
	}
	grains := mapped(o.uses, func(l *link) any { return []any{l.StoredGrain(), l.Key} })
	design := hashOf(o.Attributes, o.Hierarchies, o.batch.model.Dialect, grains)
	stamp := olap.Stamp(hashOf(o.Attributes, o.Hierarchies, o.batch.model.Dialect, digest, unknown))
	if err != nil || o.stored.Design == design && o.stored.Stamp == stamp {
		return err
	}
	o.stored.Processed = true
	o.stored.Design = design
	o.stored.Stamp = stamp
	o.stored.Rows = table.Rows.Len()
	o.stored.Unknown = unknown
	return o.work(ctx, table.Rows, func() (err error) {
		trees := o.trees
		o.trees = nil
		if trees == nil {
			trees, err = o.build(ctx, table)
		}
		for i := 0; err == nil && i < len(o.uses); i++ {
			err = o.uses[i].checkGrain(ctx, trees)
		}
		if err != nil {
			return err
		}
		if unknown {
			trees.AddUnknown()
		}
		return o.storeTrees(ctx, trees)
	})
}

// current returns the origin's rows and their hash. Those that follow from the
// facts are in an order that only their values decide.
func (o *dimensionTable) current(ctx context.Context) (table *members.Table, digest uint64, err error) {
	switch o.Rows {
	case resolve.Calendar:
		table = members.Calendar(o.DimensionTable, o.batch.model.Dialect, o.days())
		o.rows = table.Rows
		digest, err = o.rows[:1].Digest(ctx)
	case resolve.FromFacts:
		if o.rows, err = o.collect(ctx); err == nil {
			table = members.NewTable(o.DimensionTable, o.batch.model.Dialect, o.rows)
			digest, err = o.rows.Digest(ctx)
		}
	default:
		table, err = o.table()
		digest = o.stored.Input.Digest
	}
	return table, digest, err
}

func (o *dimensionTable) days() *rowset.Column {
	touched := map[int]bool{}
	for _, l := range o.uses {
		days := l.keys()[0]
		for id := range l.group.used[l.column].all() {
			if !days.IsNull(int(id)) {
				touched[yearOf(days.Ints[id])] = true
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

// collect returns the distinct rows among the facts. Coarse facts bring only the keys that no other has.
func (o *dimensionTable) collect(ctx context.Context) (spill.Rows, error) {
	rows := rowset.New(make([]rowset.Kind, len(o.columns)))
	uses := slices.Clone(o.uses)
	slices.SortStableFunc(uses, func(a, b *link) int { return len(b.key().Columns) - len(a.key().Columns) })
	for _, l := range uses {
		found, err := pick(rows, o.columns, l.key().Columns).LookUp(ctx, l.keys())
		if err != nil {
			return nil, err
		}
		fresh := slices.DeleteFunc(slices.Collect(l.group.used[l.column].all()), func(id uint32) bool { return found[id] != olap.None })
		keys, err := spill.InMemory(l.keys()).Take(ctx, fresh)
		if err != nil {
			return nil, err
		}
		if rows, err = concat(ctx, rows, l.padded(keys)); err != nil {
			return nil, err
		}
	}
	order := rowset.Count(rows.Len())
	err := cancel.Sort(ctx, order, func(a, b uint32) int { return rows.Compare(int(a), int(b)) })
	sorted := make(spill.Rows, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		if rows[i], err = rows[i].Gather(ctx, order); err == nil {
			sorted[i], err = o.batch.pool.Keep(ctx, rows[i])
		}
		rows[i] = nil
	}
	if err != nil {
		return nil, err
	}
	return sorted, nil
}

func (o *dimensionTable) storeTrees(ctx context.Context, trees *members.Trees) (err error) {
	var shapes []olap.Level
	var directory catalog.Directory
	o.stored.Hierarchies = nil
	for _, levels := range trees.Hierarchies {
		var described []catalog.Level
		for _, l := range levels {
			blobs, err := o.storeLevel(ctx, trees, l)
			if err != nil {
				return err
			}
			level := catalog.Level{Count: l.Shape.Count}
			level.Keys, level.Properties = trees.Types(l)
			shapes = append(shapes, l.Shape)
			directory = append(directory, blobs)
			described = append(described, level)
		}
		o.stored.Hierarchies = append(o.stored.Hierarchies, described)
	}
	if o.stored.Shapes, err = o.batch.store.put(catalog.EncodeShapes(shapes)); err == nil {
		o.stored.Directory, err = o.batch.store.put(directory.Encode())
	}
	return err
}

func (o *dimensionTable) storeLevel(ctx context.Context, trees *members.Trees, l *members.Level) (blobs catalog.LevelBlobs, err error) {
	_, properties := trees.Types(l)
	blobs.Fields = make([][]catalog.Ref, pages.FieldIndex(olap.Field(len(properties))))
	stored := map[[sha256.Size]byte]catalog.Ref{} // names and keys often have the same pages
	err = trees.Pages(ctx, l, func(field olap.Field, page []byte) (err error) {
		sum := sha256.Sum256(page)
		if stored[sum].IsZero() {
			stored[sum], err = o.batch.store.put(packed.Compress(page))
		}
		blobs.Fields[pages.FieldIndex(field)] = append(blobs.Fields[pages.FieldIndex(field)], stored[sum])
		return err
	})
	if err == nil {
		blobs.Of, err = o.batch.store.put(catalog.EncodeArrays(l.Of))
	}
	return blobs, err
}
