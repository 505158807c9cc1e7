package overlap

import (
	"context"
	"errors"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/olap"
)

// describeRow writes a row for a message: `the row (day 2025-01-05, shop "A", amount null)`.
func describeRow(columns []string, vectors []input.Vector, row int) string {
	const mostColumns = 8
	var values []string
	for i, name := range columns[:min(len(columns), mostColumns)] {
		switch v := vectors[i].Value(row); {
		case v.IsEmpty():
			values = append(values, name+" null")
		case v.Type() == olap.Text && !typing.IsNumber(v.String()):
			values = append(values, name+" "+typing.Quote(v.String()))
		default:
			values = append(values, name+" "+v.String())
		}
	}
	if len(columns) > mostColumns {
		values = append(values, "...")
	}
	return "the row (" + strings.Join(values, ", ") + ")"
}

// search is the outcome of a search for a row that several partitions have, or none has.
type search struct {
	row string // names the first, or is ""
	bad bool   // the conditions could not be applied to some rows, which loading deals with
}

var errFound = errors.New("found")

// firstRow looks for any row of a table. It names that by its line in a file, and otherwise by its values.
func firstRow(ctx context.Context, t mapping.Table) (found search, err error) {
	var columns []string
	query := t.Query()
	if t.Source.DB() != nil || query.Table.SQL != "" { // which number the rows of a result only
		if columns, err = sources.CommonColumns(ctx, t); err != nil {
			return found, err
		}
		query.Fields = sources.TextFields(columns)
		query.Limit = 1
	}
	rows, err := t.Source.Read(ctx, query)
	if err != nil {
		return found, err
	}
	err = rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		good := sources.GoodRows(batch)
		found.bad = found.bad || len(good) < batch.Rows
		switch {
		case len(good) == 0:
			return nil
		case columns == nil:
			found.row = batch.Place(int(good[0]))
		default:
			found.row = describeRow(columns, batch.Vectors, int(good[0]))
		}
		return errFound
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return found, err
}
