package process

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// intake is the rows that a command adds from elsewhere, as far as it takes to
// know them again. While they are read, it is safe for concurrent use.
type intake struct {
	catalog.Addition
	label   string
	pushed  bool
	columns []string // all of its table's, by name
	further []string // those that the cube does not use
	field   int      // the first of the fields that read the columns, and then the further ones

	mu   sync.Mutex
	rows []catalog.AddedRow
	tags []uint64 // a hash of each row's further columns
	// least is the least of the rows' "inserted". Unmarked says that some have none.
	least    olap.Value
	unmarked bool
}

func (g *group) newIntake(ctx context.Context, t mapping.Table, c Command) (*intake, error) {
	columns, err := commonColumns(ctx, t)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(columns, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	in := &intake{label: c.Label, pushed: c.Rows != nil, columns: columns}
	in.What = describeAdd(c, t)
	in.Time = time.Now().UTC()
	in.Columns = hashOf(mapped(columns, strings.ToLower))
	in.further = slices.DeleteFunc(slices.Clone(columns), func(name string) bool {
		column := []source.Column{{Name: name}}
		return slices.ContainsFunc(t.Columns(g.layout), func(f input.Field) bool { return f.Column != "" && input.Has(column, f.Column) })
	})
	if !in.pushed {
		s := g.batch.shareOf(t)
		in.Table = hashOf(s.location, mapped(s.tables, func(t dialect.TableName) string { return strings.ToLower(t.Name) }))
	}
	return in, nil
}

func describeAdd(c Command, t mapping.Table) string {
	const mostRunes = 120
	what := cmp.Or(t.Spec.SQL, t.Spec.From, t.Spec.Name)
	if c.Rows != nil {
		what = "pushed rows"
	}
	if c.Table.Where != "" {
		what += " where " + c.Table.Where
	}
	if runes := []rune(what); len(runes) > mostRunes {
		what = string(runes[:mostRunes]) + "..."
	}
	return what
}

// withColumns returns some fields, and after them all columns as text.
func (in *intake) withColumns(fields []input.Field) []input.Field {
	in.field = len(fields)
	return slices.Concat(fields, textFields(in.columns), textFields(in.further))
}

// hasIDs reports whether the further columns tell all of several rows apart.
func (in *intake) hasIDs(ctx context.Context) (bool, error) {
	err := cancel.Sort(ctx, in.tags, cmp.Compare)
	in.tags = slices.Compact(in.tags)
	return len(in.rows) > 1 && len(in.tags) == len(in.rows), err
}

// note takes the rows of an encoded batch that are loaded.
func (in *intake) note(l *loader, s *scratch, batch *input.Batch, loaded []uint32) {
	if len(loaded) == 0 {
		return
	}
	facts := l.factHashes(&s.rows)
	columns := batch.Vectors[in.field:][:len(in.columns)]
	rows := mapped(loaded, func(row uint32) catalog.AddedRow {
		return catalog.AddedRow{Fact: facts[row], Row: hashValues(columns, int(row))}
	})
	further := batch.Vectors[in.field+len(in.columns):][:len(in.further)]
	tags := mapped(loaded, func(row uint32) uint64 { return hashValues(further, int(row)) })
	in.mu.Lock()
	defer in.mu.Unlock()
	in.rows = append(in.rows, rows...)
	in.tags = append(in.tags, tags...)
	for _, row := range loaded {
		var mark olap.Value
		if l.inserted >= 0 {
			mark = batch.Vectors[l.inserted].Value(int(row))
		}
		in.unmarked = in.unmarked || mark.IsEmpty()
		if in.least.IsEmpty() || compareValues(mark, in.least) < 0 {
			in.least = mark
		}
	}
}

// factHashes returns all that [encoder.hashFacts] visits.
func (e *encoder) factHashes(rows *scan.Rows) []uint64 {
	all := make([]uint64, 0, rows.Len)
	e.hashFacts(rows, func(hashes []uint64) { all = append(all, hashes...) })
	return all
}

// record enters an intake in the ledger.
func (g *group) record(in *intake, feed *catalog.Source) error {
	in.Rows = int64(len(in.rows))
	if in.label != "" {
		if g.ledger.Labels == nil {
			g.ledger.Labels = map[string]catalog.Addition{}
		}
		g.ledger.Labels[in.label] = in.Addition
	}
	if in.Rows == 0 {
		return nil
	}
	err := in.WriteHashes(g.batch.store.put, in.rows)
	feed.Added, feed.Additions = true, append(feed.Additions, in.Addition)
	return err
}
