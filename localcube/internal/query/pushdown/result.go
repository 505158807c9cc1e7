package pushdown

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// result keeps the rows of a statement as facts with measures of their own.
type result struct {
	scan.Store
	partition *partition
	group     olap.GroupID
	keys      []keyReader // by column; nil where the request has no use for it
	measures  []olap.Measure
	values    []valueReader // one for each measure
	codes     []*codes      // likewise; nil but for a distinct count

	ids      []uint32
	open     segment.Rows
	segments []segment.Segment
	total    int64
}

// valueReader returns what a row of the statement brings to a measure.
type valueReader func(row []olap.Value) (olap.Value, error)

// codes numbers distinct values.
type codes struct {
	numbers map[olap.Value]int64
	values  []olap.Value
}

func newResult(ctx context.Context, p *partition, group olap.GroupID, keys []*keyPlan, s *statement) *result {
	r := &result{Store: p.Store, partition: p, group: group, keys: make([]keyReader, len(p.Keys)), ids: make([]uint32, len(p.Keys))}
	r.open.Keys = make([][]uint32, len(p.Keys))
	for _, k := range keys {
		r.keys[k.column] = k.addTo(ctx, s)
	}
	return r
}

func (r *result) addMeasure(m olap.Measure, read valueReader) olap.MeasureID {
	var c *codes
	m.Group = r.group
	if m.Aggregator == olap.DistinctCount {
		c = &codes{numbers: map[olap.Value]int64{}}
	}
	r.measures = append(r.measures, m)
	r.values = append(r.values, read)
	r.codes = append(r.codes, c)
	r.open.Values = append(r.open.Values, vector.Numbers{})
	return olap.MeasureID(len(r.measures) - 1)
}

// addFact adds a measure that gets the values of a field as they are.
func (r *result) addFact(ctx context.Context, s *statement, m olap.Measure, f *input.LiveField) olap.MeasureID {
	if f == nil {
		return r.addMeasure(m, func([]olap.Value) (olap.Value, error) { return olap.IntValue(1), nil })
	}
	if k := r.partition.Aliased[f]; k != nil {
		return r.addMeasure(m, k.addTo(ctx, s, r.partition.Facts, f))
	}
	place := s.groupValues(f)
	return r.addMeasure(m, func(row []olap.Value) (olap.Value, error) { return f.Convert(row[place]) })
}

// place sets the ids of a row, and reports whether it is admitted. A key that
// cannot be placed is no error in a row that another key leaves out.
func (r *result) place(row []olap.Value) (admitted bool, failure error) {
	for column, read := range r.keys {
		if read == nil {
			continue
		}
		id, err := read(row)
		if err == nil && id == olap.None {
			return false, nil
		}
		r.ids[column] = id
		failure = cmp.Or(failure, err)
	}
	return failure == nil, failure
}

func (r *result) add(row []olap.Value) error {
	r.total++
	if admitted, err := r.place(row); !admitted {
		return err
	}
	for column, id := range r.ids {
		r.open.Keys[column] = append(r.open.Keys[column], id)
	}
	for i, read := range r.values {
		v, err := read(row)
		if err != nil {
			return err
		}
		column := &r.open.Values[i]
		column.Nulls = append(column.Nulls, v.IsEmpty())
		switch {
		case r.codes[i] != nil:
			column.Ints = append(column.Ints, r.codes[i].number(v))
		case r.measures[i].Type == olap.Float:
			column.Floats = append(column.Floats, v.Float())
		default:
			column.Ints = append(column.Ints, bitsOf(v))
		}
	}
	if r.open.Len++; r.open.Len == segment.MaxRows {
		return r.seal()
	}
	return nil
}

func (c *codes) number(v olap.Value) int64 {
	n, ok := c.numbers[v]
	if !ok {
		n = int64(len(c.values))
		c.numbers[v] = n
		c.values = append(c.values, v)
	}
	return n
}

func (r *result) seal() error {
	if r.open.Len == 0 {
		return nil
	}
	sealed, err := segment.Seal(&r.open, nil)
	r.segments = append(r.segments, sealed)
	r.open = segment.Rows{Keys: make([][]uint32, len(r.keys)), Values: make([]vector.Numbers, len(r.values))}
	return err
}

// take returns a scanner of the rows that were added since it was last called.
func (r *result) take() (*scan.DB, error) {
	if err := r.seal(); err != nil {
		return nil, err
	}
	schema := *r.partition.Schema
	schema.Measures = slices.Clone(r.measures)
	g := scan.NewGroup()
	g.Keys = r.partition.Columns
	g.Partitions = []scan.Partition{{Facts: &segment.Table{Segments: r.segments}}}
	r.segments = nil
	for i := range r.measures {
		g.Inputs[olap.MeasureID(i)] = segment.Input{Column: len(r.keys) + i}
		g.Coded[olap.MeasureID(i)] = r.codes[i] != nil
	}
	db := &scan.DB{Schema: &schema, Groups: make([]scan.Group, len(schema.Groups)), Store: r}
	db.Groups[r.group] = g
	return db, nil
}

// Decode implements [scan.Store].
func (r *result) Decode(_ context.Context, m olap.MeasureID, numbers []int64) (values olap.Values, _ error) {
	for _, n := range numbers {
		v := r.codes[m].values[n]
		if r.measures[m].Type == olap.Text {
			values.Texts = append(values.Texts, v.String())
		} else {
			values.Ints = append(values.Ints, bitsOf(v))
		}
	}
	return values, nil
}
