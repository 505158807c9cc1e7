package process

import (
	"context"
	"errors"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// plainText spells a value so that sources of different kinds agree: 1.50 as 1.5, and a midnight as its day.
func plainText(v olap.Value) string {
	text := strings.TrimRight(v.String(), " ")
	if strings.Contains(text, ".") && typing.IsNumber(text) && !strings.ContainsAny(text, "eE") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return strings.TrimSuffix(text, " 00:00:00")
}

// hashValues returns a hash of a row's values, as [plainText] spells them.
func hashValues(vectors []input.Vector, row int) (hash uint64) {
	for i := range vectors {
		hash = rowset.Mix(hash, xxhash.Sum64String(plainText(vectors[i].Value(row))))
	}
	return hash
}

// describeRow writes a row for a message: `the row (day 2025-01-05, shop "A", amount null)`.
func describeRow(columns []string, vectors []input.Vector, row int) string {
	const mostColumns = 8
	var parts []string
	for i, name := range columns[:min(len(columns), mostColumns)] {
		switch v := vectors[i].Value(row); {
		case v.IsEmpty():
			parts = append(parts, name+" null")
		case v.Type() == olap.Text && !typing.IsNumber(v.String()):
			parts = append(parts, name+" "+typing.Quote(v.String()))
		default:
			parts = append(parts, name+" "+v.String())
		}
	}
	if len(columns) > mostColumns {
		parts = append(parts, "...")
	}
	return "the row (" + strings.Join(parts, ", ") + ")"
}

// shared is the outcome of a search for a row that several partitions have, or none has.
type shared struct {
	row string // names the first, or is ""
	bad bool   // the conditions could not be applied to some rows, which loading deals with
}

var errFound = errors.New("found")

// firstRow looks for any row of a table. It names that by its line in a file, and otherwise by its values.
func firstRow(ctx context.Context, t mapping.Table) (found shared, err error) {
	var columns []string
	query := t.Query()
	if t.Source.DB() != nil || query.Table.SQL != "" { // which number the rows of a result only
		if columns, err = commonColumns(ctx, t); err != nil {
			return found, err
		}
		query.Fields, query.Limit = textFields(columns), 1
	}
	rows, err := t.Source.Read(ctx, query)
	if err != nil {
		return found, err
	}
	err = rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		sound, _ := soundRows(batch, func(int, error) error {
			found.bad = true
			return nil
		})
		switch {
		case len(sound) == 0:
			return nil
		case columns == nil:
			found.row = batch.Place(int(sound[0]))
		default:
			found.row = describeRow(columns, batch.Vectors, int(sound[0]))
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return found, err
}

func textFields(columns []string) []input.Field {
	return mapped(columns, func(name string) input.Field { return input.Field{Column: name, As: input.Text} })
}
