package infer

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// table is what a sample of rows shows.
type table struct {
	name    string
	rows    int
	partial bool // there are more rows than the sample
	columns []*column

	key        *column // identifies a row, or nil
	references []reference
	referenced bool
}

// column is a sample of a column, with its values numbered.
type column struct {
	name   string
	words  []string // of the name, in lower case
	kind   olap.Type
	scale  uint8
	values []olap.Value // each distinct one, empty included
	ids    []uint32     // for each row, an index in values
	counts []int        // for each value, its rows
	nulls  int
	index  map[olap.Value]uint32
}

func newColumn(name string, kind olap.Type, scale uint8) *column {
	return &column{name: name, words: words(name), kind: kind, scale: scale, index: map[olap.Value]uint32{}}
}

func (c *column) add(v olap.Value) {
	id, ok := c.index[v]
	if !ok {
		id = uint32(len(c.values))
		c.index[v] = id
		c.values = append(c.values, v)
		c.counts = append(c.counts, 0)
	}
	c.ids = append(c.ids, id)
	c.counts[id]++
	if v.IsEmpty() {
		c.nulls++
	}
}

func (c *column) distinct() int { return len(c.values) - min(c.nulls, 1) }

func (c *column) isUnique() bool { return c.distinct() == len(c.ids) }

func (c *column) isNumeric() bool {
	return c.kind == olap.Integer || c.kind == olap.Decimal || c.kind == olap.Float
}

// share returns the part of the rows with a value for which test holds.
func (c *column) share(test func(olap.Value) bool) float64 {
	rows := 0
	for id, v := range c.values {
		if !v.IsEmpty() && test(v) {
			rows += c.counts[id]
		}
	}
	return float64(rows) / float64(max(len(c.ids)-c.nulls, 1))
}

func (c *column) within(lo, hi float64) bool {
	return c.isNumeric() && c.share(func(v olap.Value) bool { return v.Float() >= lo && v.Float() <= hi }) == 1
}

func profile(ctx context.Context, src *input.Source, from input.Table) (t *table, err error) {
	for {
		if t, err = sample(ctx, src, from); !input.Again(ctx, err) {
			return t, err
		}
	}
}

func sample(ctx context.Context, src *input.Source, from input.Table) (*table, error) {
	columns, err := src.Columns(ctx, from)
	if err != nil {
		return nil, err
	}
	query := input.Query{Table: from, Limit: sampleRows, BatchRows: 8192}
	for _, c := range columns {
		query.Fields = append(query.Fields, input.Field{Column: c.Name})
	}
	rows, err := src.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	t := &table{name: from.Name}
	for i, c := range rows.Columns {
		t.columns = append(t.columns, newColumn(columns[i].Name, c.Type, c.Scale))
	}
	// Bad values count as missing here: the build is the one to name them.
	err = rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		if batch.Index == 0 && len(batch.Bad) == batch.Rows &&
			!slices.ContainsFunc(batch.Bad, func(bad input.BadValue) bool { return !bad.WholeRow }) {
			return batch.Err() // no row fits the header
		}
		for i, c := range t.columns {
			for row := range batch.Rows {
				c.add(batch.Vectors[i].Value(row))
			}
		}
		t.rows += batch.Rows
		return ctx.Err()
	})
	if err == nil && t.rows == 0 {
		err = errors.New("there are no rows in " + from.Name + " to infer a cube from")
	}
	t.partial = t.rows >= sampleRows
	return t, err
}

func (t *table) column(name string) *column {
	i := slices.IndexFunc(t.columns, func(c *column) bool { return slices.Equal(c.words, words(name)) })
	if i < 0 {
		return nil
	}
	return t.columns[i]
}
