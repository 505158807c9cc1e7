package load

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Dimension reads a dimension's tables. If its rows have changed, it makes members of them.
func (l *Loader) Dimension(ctx context.Context, step plan.ReadDimension) error {
	d := l.Version.Dimension(step.Dimension)
	opened, err := l.openDimension(ctx, d, step.Addition)
	if err != nil {
		return d.Wrap(err)
	}
	l.Journal.Advance(report.Progress{Doing: "reading " + d.Name})
	tables, err := l.readSnowflake(ctx, d, opened)
	if err != nil {
		return d.Wrap(err)
	}
	if step.Appends {
		return d.Wrap(l.appendMembers(ctx, d, tables, step.Addition != nil))
	}
	return d.Wrap(l.replaceMembers(ctx, d, tables))
}

// openDimension opens a dimension's tables. An addition, unless it is nil, takes the place of the first.
func (l *Loader) openDimension(ctx context.Context, d *staging.Dimension, addition *plan.Addition) (opened []mapping.Table, err error) {
	for i, spec := range d.Tables() {
		var t mapping.Table
		if i == 0 && addition != nil {
			t, err = l.openAddition(ctx, addition)
			t.Keyed = true
		} else {
			t, err = l.Sources.OpenKeyed(ctx, spec)
		}
		if err != nil {
			return nil, err
		}
		opened = append(opened, t)
	}
	return opened, nil
}

func (l *Loader) replaceMembers(ctx context.Context, d *staging.Dimension, tables *snowflake) error {
	return d.Work(ctx, tables.allColumns(), func() error {
		rows, err := tables.join(ctx)
		if err != nil {
			return err
		}
		noteRetyped(d, rows)
		done := staging.Load{Action: "loaded", Rows: int64(rows.Len())}
		if d.Stored.Processed {
			done.Action = "updated"
		}
		return l.setRows(ctx, d, rows, tables.fingerprints(), done)
	})
}

// appendMembers keeps the rows that a dimension has, and adds those with other keys.
func (l *Loader) appendMembers(ctx context.Context, d *staging.Dimension, tables *snowflake, fromElsewhere bool) error {
	old, err := d.Open()
	if err != nil {
		return err
	}
	return d.Work(ctx, append(tables.allColumns(), old.Rows...), func() error {
		more, err := tables.join(ctx)
		if err != nil {
			return err
		}
		rows, err := l.withNewKeys(ctx, d, old.Rows, more)
		if err != nil {
			return err
		}
		before := d.Stored.Input
		done := staging.Load{Action: "added to", Rows: int64(rows.Len() - old.Rows.Len())}
		if err := l.setRows(ctx, d, rows, before.Fingerprints, done); err != nil {
			return err
		}
		d.Stored.Input.Added = before.Added || done.Rows > 0 && fromElsewhere
		return nil
	})
}

// withNewKeys returns a dimension's old rows, and those of more that have other keys. It uses up more.
func (l *Loader) withNewKeys(ctx context.Context, d *staging.Dimension, old, more spill.Rows) (spill.Rows, error) {
	defer more.Drop()
	keys, err := staging.Pick(old, d.Needed, d.Key).Load(ctx)
	if err != nil {
		return nil, err
	}
	probes, err := staging.Pick(more, d.Needed, d.Key).Load(ctx)
	if err != nil {
		return nil, err
	}
	found, err := keys.LookUp(ctx, probes)
	if err != nil {
		return nil, err
	}
	fresh := unmatched(found)
	all := make(spill.Rows, len(more))
	for i := range all {
		both, err := spill.Rows{old[i], more[i]}.Load(ctx)
		if err != nil {
			return nil, err
		}
		if both[1], err = both[1].Gather(ctx, fresh); err != nil {
			return nil, err
		}
		if both, err = staging.Concat(ctx, both[:1], both[1:]); err != nil {
			return nil, err
		}
		if all[i], err = l.Version.Pool.Keep(ctx, both[0]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// noteRetyped finds the columns that, in the rows just read, have become text or have ceased to be.
func noteRetyped(d *staging.Dimension, rows spill.Rows) {
	old := d.Stored.Input
	if !d.Stored.Processed || old.Columns != staging.Hash(d.Needed) || len(old.Rows) != len(rows) {
		return
	}
	for i := range rows {
		if (old.Rows[i].Type == olap.Text) != (rows[i].Type == olap.Text) {
			d.Retyped = append(d.Retyped, i)
		}
	}
}

// setRows makes some rows the dimension's and reports that, unless they are the same as its own.
func (l *Loader) setRows(ctx context.Context, d *staging.Dimension, rows spill.Rows, fingerprints []string, done staging.Load) error {
	digest, err := rows.Digest(ctx)
	if err != nil {
		return err
	}
	old := d.Stored.Input
	in := catalog.Input{
		Columns:      staging.Hash(d.Needed),
		Binding:      l.Sources.DimensionBinding(d),
		Digest:       digest,
		Rows:         old.Rows,
		Time:         time.Now().UTC(),
		Fingerprints: fingerprints,
	}
	if d.Stored.Processed && in.Digest == old.Digest && in.Columns == old.Columns {
		d.Stored.Input = in
		rows.Drop()
		return nil
	}
	d.SetRows(nil)
	trees, err := d.BuildTrees(ctx, d.TableOf(rows), l.Journal.Warn)
	if err != nil {
		return err
	}
	if err := trees.Sort(ctx); err != nil {
		return err
	}
	d.SetTrees(trees)
	if in.Rows, err = trees.Table.Rows.Store(ctx, l.Version.File.Put); err != nil {
		return err
	}
	d.Stored.Input = in
	d.Stored.Processed = true
	d.Stored.Design = 0
	l.Journal.Note(report.Change{Kind: "dimension", Object: d.Name, Action: done.Action, Detail: done.Detail()})
	return nil
}
