package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// dimensionTable is a table of members while a batch works on it.
type dimensionTable struct {
	*resolve.DimensionTable
	batch   *batch
	stored  *catalog.DimensionTable
	columns []resolve.Column
	uses    []*link

	demand  urge
	reread  bool  // its rows have changed in this batch
	retyped []int // see noteRetyped
	skipped bool  // a refresh left it alone, as it was read a short while ago

	mu    sync.Mutex
	rows  spill.Rows     // nil until they are needed
	trees *members.Trees // of rows, if they are built and not yet stored
	held  *holding       // by trees
}

// urge is how much reason there is to read a dimension.
type urge uint8

const (
	leave urge = iota
	ifMissing
	ifChanged
	always
)

func (o *dimensionTable) tables() []*resolve.Table {
	tables := []*resolve.Table{&o.Table}
	for i := range o.Joins {
		tables = append(tables, &o.Joins[i].Table)
	}
	return tables
}

func (o *dimensionTable) hasParents() bool {
	return slices.ContainsFunc(o.Hierarchies, func(h resolve.Hierarchy) bool { return h.Parent != nil })
}

func (o *dimensionTable) binding() uint64 {
	return hashOf(mapped(o.tables(), o.batch.identify),
		mapped(o.Joins, func(j resolve.Join) any { return [][]resolve.Column{j.Key, j.Via} }), o.Key, actionsOf(o.BadRows))
}

// stale reports whether the stored rows are not those that the definition describes.
func (o *dimensionTable) stale() bool {
	return o.Rows == resolve.FromTable && o.stored.Processed &&
		(o.stored.Input.Binding != o.binding() || o.stored.Input.Columns != hashOf(o.columns))
}

// table returns the rows of a processed origin.
func (o *dimensionTable) table() (*members.Table, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.rows == nil {
		rows, err := o.batch.pool.Open(o.stored.Input.Rows, len(o.columns))
		if err != nil {
			return nil, fmt.Errorf("dimension %s: %w", o.Name, err)
		}
		o.rows = rows
	}
	return members.NewTable(o.DimensionTable, o.batch.model.Dialect, o.rows), nil
}

func (o *dimensionTable) setRows(rows spill.Rows) {
	o.rows.Drop()
	o.rows = rows
}

// work runs a job that makes members of some columns. With its least it has one
// of them in memory at a time, and with its most all.
func (o *dimensionTable) work(ctx context.Context, columns spill.Rows, job func() error) error {
	all, largest := columns.Bytes()
	least := members.Least(o.DimensionTable, slices.MaxFunc(columns, func(a, b *spill.Column) int { return a.Len - b.Len }).Len, largest)
	o.held.set(0) // the least covers them
	err := o.batch.budget.run(ctx, need{job: o.held.what, cores: 1, least: least, most: least + all + largest}, func(memory int64) error {
		return o.batch.pool.Lend(ctx, memory-least, job)
	})
	if o.trees != nil {
		o.held.set(o.trees.Bytes())
	}
	return err
}

// meet reads the origin and its bridges, as far as that is demanded.
func (o *dimensionTable) meet(ctx context.Context) error {
	demand := o.demand
	o.demand = leave
	if o.Rows != resolve.FromTable {
		return nil
	}
	due, err := o.due(ctx, demand)
	if err == nil && due {
		err = o.read(ctx)
	}
	for _, l := range o.uses {
		if err == nil && l.Bridge != nil && o.stored.Processed {
			err = l.meetBridge(ctx, demand)
		}
	}
	return err
}

func (o *dimensionTable) due(ctx context.Context, demand urge) (bool, error) {
	switch {
	case o.stale() || demand == always || demand > leave && !o.stored.Processed:
		return true, nil
	case demand < ifChanged:
		return false, nil
	case time.Since(o.stored.Input.Time) < o.batch.interval:
		o.skipped = true
		return false, nil
	}
	return o.batch.changed(ctx, o.tables(), o.stored.Input.Fingerprints)
}

// changed reports whether some tables may differ from what their fingerprints say.
// It renews the fingerprints of those that were only touched.
func (b *batch) changed(ctx context.Context, tables []*resolve.Table, fingerprints []string) (changed bool, err error) {
	if len(tables) != len(fingerprints) {
		return true, nil
	}
	err = b.budget.run(ctx, need{cores: 1}, func(int64) error {
		for i := 0; !changed && i < len(tables); i++ {
			t, err := b.keyedTable(ctx, tables[i])
			if err != nil {
				return err
			}
			change, current, err := t.Source.Recheck(ctx, t.Query(), input.Fingerprint(fingerprints[i]))
			if err != nil {
				return err
			}
			changed = change != input.Unchanged
			fingerprints[i] = string(current)
		}
		return nil
	})
	return changed, err
}

func (o *dimensionTable) read(ctx context.Context) error {
	specs := o.tables()
	tables := make([]mapping.Table, len(specs))
	for i, spec := range specs {
		var err error
		if tables[i], err = o.batch.keyedTable(ctx, spec); err != nil {
			return err
		}
	}
	return o.load(ctx, tables, false)
}

// load takes the origin's rows from some tables. In adding, the rows that it has stay as they are.
func (o *dimensionTable) load(ctx context.Context, tables []mapping.Table, adding bool) error {
	o.batch.journal.advance(Progress{Doing: "reading " + o.Name})
	j, err := o.readTables(ctx, tables)
	if err != nil {
		return err
	}
	columns := j.read()
	foreign := tables[0].Spec != &o.Table
	if adding {
		old, err := o.table()
		if err != nil {
			return err
		}
		columns = append(columns, old.Rows...)
	}
	return o.work(ctx, columns, func() error {
		rows, err := j.rows(ctx)
		switch {
		case err != nil:
			return err
		case adding:
			if rows, err = o.withNew(ctx, rows); err != nil {
				return err
			}
			before, added := o.stored.Input, rows.Len()-o.rows.Len()
			err = o.take(ctx, rows, before.Fingerprints, change{action: "added to", rows: int64(added)})
			o.stored.Input.Added = before.Added || added > 0 && foreign
			return err
		}
		o.noteRetyped(rows)
		action := "loaded"
		if o.stored.Processed {
			action = "updated"
		}
		return o.take(ctx, rows, mapped(j.sheets, func(s *sheet) string { return s.fingerprint }), change{
			action: action, rows: int64(rows.Len()),
		})
	})
}

// take makes some rows the origin's, unless they are the same as its own.
func (o *dimensionTable) take(ctx context.Context, rows spill.Rows, fingerprints []string, c change) (err error) {
	in := catalog.Input{
		Columns:      hashOf(o.columns),
		Binding:      o.binding(),
		Rows:         o.stored.Input.Rows,
		Time:         time.Now().UTC(),
		Fingerprints: fingerprints,
	}
	if in.Digest, err = rows.Digest(ctx); err != nil {
		return err
	}
	if o.stored.Processed && in.Digest == o.stored.Input.Digest && in.Columns == o.stored.Input.Columns {
		o.stored.Input = in
		rows.Drop()
		return nil
	}
	o.setRows(nil)
	trees, err := o.build(ctx, members.NewTable(o.DimensionTable, o.batch.model.Dialect, rows))
	if err == nil {
		err = trees.Sort(ctx)
	}
	if err != nil {
		return err
	}
	o.rows = trees.Table.Rows
	o.trees = trees
	o.reread = true
	in.Rows, err = o.rows.Store(ctx, o.batch.store.put)
	o.stored.Input = in
	o.stored.Processed = true
	o.stored.Design = 0
	o.batch.journal.note("dimension", o.Name, c.action, c.detail())
	return err
}

func (o *dimensionTable) build(ctx context.Context, table *members.Table) (*members.Trees, error) {
	trees, err := members.Build(ctx, table, o.BadRows.UnknownKey)
	if err != nil {
		return nil, err
	}
	for _, warning := range trees.Warnings {
		o.batch.journal.warn(warning)
	}
	return trees, nil
}

// withNew returns the origin's rows, and those of more that have other keys. It uses up more.
func (o *dimensionTable) withNew(ctx context.Context, more spill.Rows) (spill.Rows, error) {
	defer more.Drop()
	keys, err := pick(o.rows, o.columns, o.Key).Load(ctx)
	if err != nil {
		return nil, err
	}
	probes, err := pick(more, o.columns, o.Key).Load(ctx)
	if err != nil {
		return nil, err
	}
	found, err := keys.LookUp(ctx, probes)
	if err != nil {
		return nil, err
	}
	fresh, all := unmatched(found), make(spill.Rows, len(more))
	for i := range all {
		both, err := spill.Rows{o.rows[i], more[i]}.Load(ctx)
		if err == nil {
			both[1], err = both[1].Gather(ctx, fresh)
		}
		if err == nil {
			both, err = concat(ctx, both[:1], both[1:])
		}
		if err == nil {
			all[i], err = o.batch.pool.Keep(ctx, both[0])
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (o *dimensionTable) bad(row *badRow) error {
	return o.batch.rejects.add("dimension "+o.Name, o.BadRows, row)
}

// placed says which object an error is about, and where that is defined.
func placed(at definition.Place, object string, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if at.File != "" {
		object += " (" + at.String() + ")"
	}
	return fmt.Errorf("%s: %w", object, err)
}
