package load

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/build/overlap"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// addedRows is the rows that a command adds from elsewhere, as far as it takes to
// know them again. While they are read, it is safe for concurrent use.
type addedRows struct {
	catalog.Addition
	label   string
	pushed  bool
	columns []string // all of its table's, by name
	further []string // those that the cube does not use
	field   int      // the first of the fields that read the columns, and then the further ones

	mu            sync.Mutex
	rows          []catalog.AddedRow
	furtherHashes []uint64 // of each row's further columns
	// least is the least of the rows' "inserted". Unmarked says that some have none.
	least    olap.Value
	unmarked bool
}

func newAddedRows(ctx context.Context, layout *mapping.Layout, set *sources.Set, t mapping.Table, a *plan.Addition) (*addedRows, error) {
	columns, err := sources.CommonColumns(ctx, t)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(columns, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	lower := make([]string, len(columns))
	for i, name := range columns {
		lower[i] = strings.ToLower(name)
	}
	added := &addedRows{label: a.Label, pushed: a.Pushed != nil, columns: columns}
	added.What = a.What
	added.Time = time.Now().UTC()
	added.Columns = staging.Hash(lower)
	added.further = slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		column := []source.Column{{Name: name}}
		return slices.ContainsFunc(t.Columns(layout), func(f input.Field) bool { return f.Column != "" && input.Has(column, f.Column) })
	})
	if !added.pushed {
		added.Table = overlap.TablesHash(set, t)
	}
	return added, nil
}

// withColumns returns some fields, and after them all columns as text.
func (a *addedRows) withColumns(fields []input.Field) []input.Field {
	a.field = len(fields)
	return slices.Concat(fields, sources.TextFields(a.columns), sources.TextFields(a.further))
}

// note takes the rows of a batch that are loaded, given the hash of each row's fact. Inserted may be nil.
func (a *addedRows) note(facts []uint64, batch *input.Batch, inserted *input.Vector, loaded []uint32) {
	columns := batch.Vectors[a.field:][:len(a.columns)]
	further := batch.Vectors[a.field+len(a.columns):][:len(a.further)]
	rows := make([]catalog.AddedRow, len(loaded))
	furtherHashes := make([]uint64, len(loaded))
	for i, row := range loaded {
		rows[i] = catalog.AddedRow{Fact: facts[row], Row: sources.HashRow(columns, int(row))}
		furtherHashes[i] = sources.HashRow(further, int(row))
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rows = append(a.rows, rows...)
	a.furtherHashes = append(a.furtherHashes, furtherHashes...)
	for _, row := range loaded {
		var mark olap.Value
		if inserted != nil {
			mark = inserted.Value(int(row))
		}
		a.unmarked = a.unmarked || mark.IsEmpty()
		if a.least.IsEmpty() || sources.CompareWatermarks(mark, a.least) < 0 {
			a.least = mark
		}
	}
}

// hasIDs reports whether the further columns tell all of several rows apart.
func (a *addedRows) hasIDs(ctx context.Context) (bool, error) {
	if err := cancel.SortOrdered(ctx, a.furtherHashes); err != nil {
		return false, err
	}
	a.furtherHashes = slices.Compact(a.furtherHashes)
	return len(a.rows) > 1 && len(a.furtherHashes) == len(a.rows), nil
}

// pastWatermarks reports whether "inserted" shows all rows to be new to a group.
func (a *addedRows) pastWatermarks(g *staging.Group) bool {
	for _, record := range g.Ledger.Sources {
		if slices.ContainsFunc(record.Additions, func(earlier catalog.Addition) bool { return earlier.Columns != a.Columns }) {
			return false
		}
		seen := sources.Seen(record)
		if seen.Seen > 0 && (seen.Inserted.Type() != a.least.Type() || sources.CompareWatermarks(a.least, seen.Inserted.Value) <= 0) {
			return false
		}
	}
	return !a.unmarked
}

// record enters the add in a group's ledger, under one of its sources.
func (a *addedRows) record(g *staging.Group, file *staging.File, under *catalog.Source) error {
	a.Rows = int64(len(a.rows))
	if a.label != "" {
		if g.Ledger.Labels == nil {
			g.Ledger.Labels = map[string]catalog.Addition{}
		}
		g.Ledger.Labels[a.label] = a.Addition
	}
	if a.Rows == 0 {
		return nil
	}
	if err := a.WriteHashes(file.Put, a.rows); err != nil {
		return err
	}
	under.Added = true
	under.Additions = append(under.Additions, a.Addition)
	return nil
}
