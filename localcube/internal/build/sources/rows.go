package sources

import (
	"context"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/olap"
)

// PlainText spells a value so that sources of different kinds agree: 1.50 as 1.5, and a midnight as its day.
func PlainText(v olap.Value) string {
	text := strings.TrimRight(v.String(), " ")
	if strings.Contains(text, ".") && typing.IsNumber(text) && !strings.ContainsAny(text, "eE") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return strings.TrimSuffix(text, " 00:00:00")
}

// HashRow returns a hash of a row's values, as [PlainText] spells them.
func HashRow(vectors []input.Vector, row int) (hash uint64) {
	for i := range vectors {
		hash = vector.Mix(hash, xxhash.Sum64String(PlainText(vectors[i].Value(row))))
	}
	return hash
}

// TextFields returns the fields that read some columns as text.
func TextFields(columns []string) []input.Field {
	fields := make([]input.Field, len(columns))
	for i, name := range columns {
		fields[i] = input.Field{Column: name, As: input.Text}
	}
	return fields
}

// CommonColumns returns the names of the first table's columns that all the others have.
func CommonColumns(ctx context.Context, tables ...mapping.Table) (names []string, err error) {
	for i, t := range tables {
		columns, err := t.Source.Columns(ctx, t.Query().Table)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			if i == 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				names = append(names, c.Name)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !input.Has(columns, name) })
	}
	return names, nil
}

// GoodRows lists a batch's rows but for those with a bad value.
func GoodRows(batch *input.Batch) []uint32 {
	good := make([]uint32, 0, batch.Rows)
	bad := batch.Bad
	for row := range batch.Rows {
		if len(bad) == 0 || bad[0].Row != row {
			good = append(good, uint32(row))
		}
		for len(bad) > 0 && bad[0].Row == row {
			bad = bad[1:]
		}
	}
	return good
}
