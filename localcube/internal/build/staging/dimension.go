package staging

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// Dimension is a dimension table while a transaction works on it.
type Dimension struct {
	*resolve.DimensionTable
	Stored *catalog.DimensionTable
	Needed []resolve.Column // the columns of its rows
	Links  []*Link          // that lead to it

	Changed bool  // its rows have changed in this transaction
	Retyped []int // the columns that have then become text, or have ceased to be
	Skipped bool  // a refresh left it alone, as it was read a short while ago

	version *Version
	mu      sync.Mutex     // guards the opening of rows
	rows    spill.Rows     // nil until they are needed
	trees   *members.Trees // of rows, if they are built and not yet stored
	held    *job.Holding   // by trees
}

func (v *Version) newDimension(table *resolve.DimensionTable) *Dimension {
	d := &Dimension{DimensionTable: table, Stored: &catalog.DimensionTable{Name: table.Name}, Needed: table.Columns(), version: v}
	d.held = v.budget.Holding(d.Title())
	stored := v.Catalog.DimensionTables
	if at := slices.IndexFunc(stored, func(old *catalog.DimensionTable) bool { return old.Name == d.Name }); at >= 0 {
		d.Stored = stored[at]
	}
	return d
}

// Title names the dimension for people.
func (d *Dimension) Title() string { return "dimension " + d.Name }

// Wrap says that an error, unless it is nil, is about the dimension.
func (d *Dimension) Wrap(err error) error { return report.Placed(d.At, d.Title(), err) }

// Tables returns its own table, and then those that are joined to it.
func (d *Dimension) Tables() []*resolve.Table {
	tables := []*resolve.Table{&d.Table}
	for i := range d.Joins {
		tables = append(tables, &d.Joins[i].Table)
	}
	return tables
}

// HasParents reports whether it has a parent-child hierarchy.
func (d *Dimension) HasParents() bool {
	return slices.ContainsFunc(d.Hierarchies, func(h resolve.Hierarchy) bool { return h.Parent != nil })
}

// Groups returns the measure groups that are linked to it.
func (d *Dimension) Groups() (groups []*Group) {
	for _, l := range d.Links {
		if !slices.Contains(groups, l.Group) {
			groups = append(groups, l.Group)
		}
	}
	return groups
}

// Open returns the rows that were last set, or else the stored ones.
func (d *Dimension) Open() (*members.Table, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.rows == nil {
		rows, err := d.version.Pool.Open(d.Stored.Input.Rows, len(d.Needed))
		if err != nil {
			return nil, fmt.Errorf("dimension %s: %w", d.Name, err)
		}
		d.rows = rows
	}
	return d.TableOf(d.rows), nil
}

// TableOf returns some rows of the needed columns as a table of members.
func (d *Dimension) TableOf(rows spill.Rows) *members.Table {
	return members.NewTable(d.DimensionTable, d.version.Model.Dialect, rows)
}

// SetRows replaces its rows. With nil it frees their memory.
func (d *Dimension) SetRows(rows spill.Rows) {
	d.rows.Drop()
	d.rows = rows
}

// BuildTrees makes the members of a table, and passes on what is odd about them.
func (d *Dimension) BuildTrees(ctx context.Context, table *members.Table, warn func(string)) (*members.Trees, error) {
	trees, err := members.Build(ctx, table, d.BadRows.UnknownKey)
	if err != nil {
		return nil, err
	}
	for _, warning := range trees.Warnings {
		warn(warning)
	}
	return trees, nil
}

// SetTrees gives it changed rows, with the members that were made of them.
func (d *Dimension) SetTrees(trees *members.Trees) {
	d.SetRows(trees.Table.Rows)
	d.trees = trees
	d.Changed = true
}

// HasTrees reports whether it has members that are not stored yet.
func (d *Dimension) HasTrees() bool { return d.trees != nil }

// TakeTrees hands over those members, or nil.
func (d *Dimension) TakeTrees() *members.Trees {
	trees := d.trees
	d.trees = nil
	return trees
}

// Work runs a job that makes members of some columns. With its minimum of memory
// it has one of them in memory at a time, and with its maximum all.
func (d *Dimension) Work(ctx context.Context, columns spill.Rows, work func() error) error {
	all, largest := columns.Bytes()
	longest := slices.MaxFunc(columns, func(a, b *spill.Column) int { return a.Len - b.Len })
	least := members.Least(d.DimensionTable, longest.Len, largest)
	d.held.Set(0) // the job's minimum covers them
	need := job.Need{Job: d.Title(), Cores: 1, Min: least, Max: least + all + largest}
	err := d.version.budget.Run(ctx, need, func(granted int64) error { return d.version.Pool.Lend(ctx, granted-least, work) })
	if d.trees != nil {
		d.held.Set(d.trees.Bytes())
	}
	return err
}

// Clear makes it unprocessed, with its bridges. The facts that depend on it must go too.
func (d *Dimension) Clear() {
	d.SetRows(nil)
	d.trees = nil
	d.held.Set(0)
	*d.Stored = catalog.DimensionTable{Name: d.Name}
	for _, l := range d.Links {
		if l.Bridge != nil {
			l.SetBridgeRows(nil)
			*l.StoredBridge = catalog.Bridge{}
		}
	}
}
