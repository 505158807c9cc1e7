package pushdown

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// joining returns the key that a refresh would join an orphan's to, as the
// dimension's table now spells it, or nil if there is none.
type joining func(ctx context.Context, key rowset.Rows) (rowset.Rows, error)

// dimensionKeys is the keys of a dimension's table.
type dimensionKeys struct {
	exact *rowset.Dictionary
	loose *rowset.LooseIndex // nil if they have no text
}

// joining reads the dimension's table once in a statement, if it meets an orphan.
func (r *remote) joining(column *mapping.Key, kinds []rowset.Kind) joining {
	type keysOf struct {
		recipe *recipe
		column string
	}
	return func(ctx context.Context, key rowset.Rows) (rowset.Rows, error) {
		keys, err := oncePerStatement(ctx, keysOf{r.recipe, column.Name}, func() (*dimensionKeys, error) {
			return r.recipe.currentKeys(ctx, column.Links[0], kinds)
		})
		if err != nil {
			return nil, fmt.Errorf("some facts have a key with no member, and the dimension's table cannot tell whether it is new: %w", err)
		}
		return keys.find(key), nil
	}
}

func (d *dimensionKeys) find(key rowset.Rows) rowset.Rows {
	if d.exact.Find(key, make([]uint32, 1)) {
		return key
	}
	if d.loose == nil {
		return nil
	}
	row := d.loose.Find(key, 0)
	if row == olap.None {
		return nil
	}
	return d.loose.Keys().Take([]uint32{row})
}

// currentKeys reads the keys that a dimension's table has now.
func (r *recipe) currentKeys(ctx context.Context, link *resolve.Link, kinds []rowset.Kind) (*dimensionKeys, error) {
	dimension := &r.model.DimensionTables[r.model.Dimensions[link.Dimension].DimensionTable]
	spec := &dimension.Table
	if joined := link.Key[0].Table; joined > 0 {
		spec = &dimension.Joins[joined-1].Table
	}
	src, err := r.source(ctx, spec)
	if err != nil {
		return nil, err
	}
	table := mapping.Table{Source: src, Spec: spec}
	var fields []input.Field
	for i, c := range link.Key {
		field := table.Field(c, input.Any)
		field.As = input.KindFor(kinds[i].Type)
		field.Scale = kinds[i].Scale
		fields = append(fields, field)
	}
	rows, err := src.Read(ctx, table.Query(fields...))
	if err != nil {
		return nil, err
	}
	keys := rowset.New(kinds)
	err = rows.Each(ctx, 1, func(_ int, b *input.Batch) error {
		for i := range b.Vectors {
			for row := range b.Rows {
				addValue(keys[i], b.Vectors[i].Value(row))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	exact := rowset.NewDictionary(kinds)
	if err := exact.Seed(ctx, keys); err != nil || !keys.HasText() {
		return &dimensionKeys{exact: exact}, err
	}
	loose, err := rowset.NewLooseIndex(ctx, keys, kinds)
	return &dimensionKeys{exact, loose}, err
}
