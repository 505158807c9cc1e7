package load

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/overlap"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
)

// smallFile is the size up to which a file is read on one core.
const smallFile = 4 << 20

// Facts is the reads of a [plan.ReadFacts], with their sources open.
type Facts struct {
	loader *Loader
	group  *staging.Group
	reads  []*read
	// rewritten names the partitions whose stored facts were given wider types.
	rewritten []string
}

// read is a read with its source open.
type read struct {
	*plan.Read
	source *sources.Facts
	added  *addedRows // nil unless it has an Addition
}

// OpenFacts opens the sources of a step. It fails if their rows could not be told from
// those of another partition. It reads no fact, so a dry run goes this far.
func (l *Loader) OpenFacts(ctx context.Context, step plan.ReadFacts) (*Facts, error) {
	f := &Facts{loader: l, group: l.Version.Group(step.Group)}
	var listed []*resolve.Partition
	for i := range step.Reads {
		r, err := f.open(ctx, &step.Reads[i])
		if err != nil {
			return nil, err
		}
		f.reads = append(f.reads, r)
		if f.mayOverlap(r) {
			listed = append(listed, r.Settings)
		}
	}
	if err := overlap.New(f.group, l.Sources).Comparable(ctx, listed); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Facts) open(ctx context.Context, planned *plan.Read) (*read, error) {
	if planned.Addition != nil {
		t, err := f.loader.openAddition(ctx, planned.Addition)
		if err != nil {
			return nil, err
		}
		added, err := newAddedRows(ctx, f.group.Layout, f.loader.Sources, t, planned.Addition)
		return &read{Read: planned, source: &sources.Facts{Table: t}, added: added}, err
	}
	if last := len(f.reads) - 1; last >= 0 && f.reads[last].Source == planned.Source { // they can share its hasher
		return &read{Read: planned, source: f.reads[last].source}, nil
	}
	t, err := f.loader.Sources.Open(ctx, &planned.Settings.Table)
	return &read{Read: planned, source: &sources.Facts{Table: t, File: planned.File}}, err
}

// mayOverlap reports whether a read is of a listed partition's own rows, which another's condition may admit too.
func (f *Facts) mayOverlap(r *read) bool { return f.group.Listed() && r.added == nil }

// Load reads the facts, and enters their fragments in the ledger. It returns the
// partitions that have lost their aggregations because a column needed a wider type.
func (f *Facts) Load(ctx context.Context) (rewritten []string, err error) {
	var readers []*factReader
	need := job.Need{Job: "the keys of " + f.group.Name, Cores: 1, Min: seedingBytes(f.group)}
	err = f.loader.Budget.Run(ctx, need, func(int64) (err error) {
		readers, err = f.prepare(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := job.Each(ctx, readers, f.run); err != nil {
		return nil, err
	}
	for _, r := range readers {
		if err := r.record(ctx); err != nil {
			return nil, err
		}
	}
	return f.rewritten, nil
}

// prepare settles the types of the group's columns, and readies a reader for each read.
func (f *Facts) prepare(ctx context.Context) ([]*factReader, error) {
	fields, err := f.settleTypes(ctx)
	if err != nil {
		return nil, err
	}
	e, err := newEncoder(ctx, f.group, f.loader.Version.File)
	if err != nil {
		return nil, err
	}
	readers := make([]*factReader, len(f.reads))
	for i, r := range f.reads {
		if readers[i], err = newFactReader(ctx, f.loader, e, r, fields[i]); err != nil {
			return nil, err
		}
	}
	return readers, nil
}

// run carries out one read as a job, and checks that none of its rows would count twice.
func (f *Facts) run(ctx context.Context, r *factReader) error {
	budget := f.loader.Budget
	need := job.Need{Job: "the facts of " + f.group.Name, Cores: budget.Cores(), PerCore: 2 * job.WorkerMemory, Max: budget.Memory()}
	if size := r.queries[0].Size; size == 0 {
		need.Cores /= len(f.reads)
	} else if size < smallFile || len(f.reads) >= 4*need.Cores {
		need.Cores = 1
	}
	need.Cores = budget.Affordable(need)
	return budget.Run(ctx, need, func(memory int64) error {
		buffers := (memory - int64(need.Cores)*job.WorkerMemory) / 4 // they grow by doubling, and so does the heap
		if err := r.run(ctx, need.Cores, buffers); err != nil {
			return err
		}
		switch {
		case r.added != nil:
			return checkRepeats(ctx, r)
		case f.mayOverlap(r.read):
			return overlap.New(f.group, f.loader.Sources).Conditions(ctx, r.Settings)
		}
		return nil
	})
}

// seedingBytes estimates what matching a group's keys with a dimension's takes, beside the keys themselves.
func seedingBytes(g *staging.Group) (bytes int64) {
	const perRow = 24
	for _, l := range g.Links {
		if rows := l.To.Stored.Input.Rows; l.Bridge == nil && len(rows) == len(l.To.Needed) {
			own := perRow * int64(rows.Len())
			for _, c := range l.Key {
				own += rows[staging.IndexOfColumn(l.To.Needed, c)].Bytes()
			}
			bytes = max(bytes, own)
		}
	}
	return bytes
}
