package sources

import (
	"cmp"
	"context"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// Facts is an open source of a group's facts: a table or a query, or one of a table's files.
type Facts struct {
	mapping.Table
	File string // or "" for all of the table

	hasher *input.Hasher // once it is needed
}

// Query returns the query for some fields of the source's rows.
func (f *Facts) Query(fields ...input.Field) input.Query {
	q := f.Table.Query(fields...)
	q.File = f.File
	return q
}

// Watermarks returns the fields of those that a group has: inserted, then updated.
func (f *Facts) Watermarks(g *staging.Group) (fields []input.Field) {
	for _, c := range []resolve.Column{g.Inserted, g.Updated} {
		if !c.IsZero() {
			fields = append(fields, f.Field(c, input.Any))
		}
	}
	return fields
}

// Hasher returns what makes checksums of all that a group with watermarks reads of the source.
func (f *Facts) Hasher(ctx context.Context, g *staging.Group) (_ *input.Hasher, err error) {
	if f.hasher == nil {
		f.hasher, err = f.Source.Hasher(ctx, f.Query(append(f.Columns(g.Layout), f.Watermarks(g)...)...))
	}
	return f.hasher, err
}

// AddSeen adds what another fragment has seen to f: its rows, their checksum and their greatest watermark.
func AddSeen(f, more *catalog.Fragment) {
	f.Seen += more.Seen
	f.Summed += more.Summed
	f.Checksum = uint64(input.Checksum(f.Checksum).Plus(input.Checksum(more.Checksum)))
	if CompareWatermarks(more.Inserted.Value, f.Inserted.Value) > 0 {
		f.Inserted = more.Inserted
	}
}

// Seen returns what all fragments of a source have seen.
func Seen(record *catalog.Source) *catalog.Fragment {
	var seen catalog.Fragment
	for _, f := range record.Fragments {
		AddSeen(&seen, f)
	}
	return &seen
}

// Summed reports whether checksums cover all rows that were seen of a source.
func Summed(record *catalog.Source) bool {
	seen := Seen(record)
	return seen.Summed == seen.Seen
}

// ForgetAdditions records that a source's fragments hold only its own rows.
func ForgetAdditions(record *catalog.Source) {
	record.Added = false
	record.Additions = nil
}

// CompareWatermarks orders the values of one column, with none first.
func CompareWatermarks(a, b olap.Value) int {
	switch {
	case a.IsEmpty() || b.IsEmpty():
		return cmp.Compare(a.Type(), b.Type())
	case a.Type() == olap.Integer && b.Type() == olap.Integer:
		x, _ := a.Decimal()
		y, _ := b.Decimal()
		return cmp.Compare(x, y)
	case a.IsNumber() && b.IsNumber():
		return cmp.Compare(a.Float(), b.Float())
	case a.Type() == olap.Date && b.Type() == olap.Date:
		return a.Time().Compare(b.Time())
	}
	return strings.Compare(a.String(), b.String())
}
