package pushdown

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/olap"
)

// gapQuery finds a row of a table that none of its listed partitions admits. It is the key of its result.
type gapQuery struct {
	source *input.Source
	sql    string
}

// gap is such a query, and the table to run it on.
type gap struct {
	gapQuery
	rows *input.Live
}

// gapOf returns nil unless a listed partition divides its table with others.
func (r *remote) gapOf(ctx context.Context, src *input.Source) (*gap, error) {
	ledger, err := ledgerOf(r.version, &r.recipe.model.Groups[r.group])
	stored, ok := ledger.Gaps[r.stored.Name]
	if err != nil || !ok {
		return nil, err
	}
	table := r.recipe.spec(r.group, stored.Partition).Table
	table.SQL = stored.SQL
	table.Dialects = nil
	table.Where = stored.Where
	rows, err := src.Live(ctx, mapping.Table{Source: src, Spec: &table}.Query())
	if err != nil {
		return nil, err
	}
	from, err := rows.From(nil)
	return &gap{gapQuery{src, rows.Dialect.Select([]string{"1"}, from, 1)}, rows}, err
}

// check fails if a row has come into the gap, since every total would lack it.
func (g *gap) check(ctx context.Context) error {
	for _, err := range g.rows.Rows(ctx, g.sql) {
		if err != nil {
			return err
		}
		return fmt.Errorf("it is %w: its table has a row that meets the condition of none of the listed partitions; "+
			"run pivot refresh, which names the row", olap.ErrUnprocessed)
	}
	return nil
}
