package load

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// encoder turns the rows of a group's sources into facts as they are stored. It is safe for concurrent use.
type encoder struct {
	group *staging.Group
	file  *staging.File
	keys  []*keyColumn
	codes []*staging.Dictionary // by value column; nil where values are stored as they are
}

func newEncoder(ctx context.Context, g *staging.Group, file *staging.File) (*encoder, error) {
	e := &encoder{group: g, file: file, codes: make([]*staging.Dictionary, len(g.Layout.Values))}
	field := 0
	for column := range g.Layout.Keys {
		k := &keyColumn{spec: &g.Layout.Keys[column], field: field}
		k.links = slices.DeleteFunc(slices.Clone(g.Links), func(l *staging.Link) bool { return l.Column != column })
		var err error
		if k.Dictionary, err = g.Dictionary(ctx, column); err != nil {
			return nil, err
		}
		if g.By != nil && g.ByLink().Column == column {
			if k.partitioner, err = g.NewPartitioner(ctx); err != nil {
				return nil, err
			}
		}
		if err := k.watch(ctx); err != nil {
			return nil, err
		}
		e.keys = append(e.keys, k)
		field += len(k.spec.Columns)
	}
	for value, kind := range g.Stored.Values {
		if !g.Coded(value, kind) {
			continue
		}
		var err error
		if e.codes[value], err = g.Dictionary(ctx, len(e.keys)+value); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// scratch is the memory in which one worker encodes batch after batch.
type scratch struct {
	rows   segment.Rows
	keys   []rowset.Rows // by key column
	values rowset.Rows   // by value column
	// aliased has, by key column, the rows whose key was an alias.
	aliased [][]uint32
	codes   [][]int64
	zeros   []int64
}

func (e *encoder) newScratch() *scratch {
	s := &scratch{
		rows:    *newRows(e.group.Layout),
		values:  rowset.New(e.group.Stored.Values),
		aliased: make([][]uint32, len(e.keys)),
		codes:   make([][]int64, len(e.codes)),
	}
	for _, k := range e.keys {
		k.RLock()
		s.keys = append(s.keys, rowset.New(k.Keys().Kinds()))
		k.RUnlock()
	}
	return s
}

// encode fills s.rows, which may share memory with the batch.
func (e *encoder) encode(ctx context.Context, s *scratch, batch *input.Batch) (err error) {
	n := batch.Rows
	vectors := batch.Vectors
	s.rows.Len = n
	for i, k := range e.keys {
		for _, c := range s.keys[i] {
			viewOf(c, &vectors[0], n)
			vectors = vectors[1:]
		}
		s.rows.Keys[i] = slices.Grow(s.rows.Keys[i][:0], n)[:n]
		if err := k.Encode(ctx, s.keys[i], s.rows.Keys[i]); err != nil {
			return err
		}
		s.aliased[i] = k.ResolveAliases(s.rows.Keys[i], s.aliased[i][:0])
	}
	for i := range s.rows.Values {
		v := &vectors[i]
		to := vector.Numbers{Nulls: v.Nulls}
		switch {
		case e.group.Layout.Values[i].Use == mapping.Presence:
			s.zeros = slices.Grow(s.zeros[:0], n)[:n]
			to.Ints = s.zeros
		case e.codes[i] != nil:
			viewOf(s.values[i], v, n)
			if s.codes[i], err = e.code(ctx, i, e.respell(s, i), s.codes[i]); err != nil {
				return err
			}
			to.Ints = s.codes[i]
		case v.Type == olap.Float:
			to.Floats = v.Floats[:n]
		default:
			to.Ints = v.Ints[:n]
		}
		s.rows.Values[i] = to
	}
	return nil
}

// code returns, in buffer, the ids of some values of a column.
func (e *encoder) code(ctx context.Context, value int, c *rowset.Column, buffer []int64) ([]int64, error) {
	ids := make([]uint32, c.Len())
	if err := e.codes[value].Encode(ctx, rowset.Rows{c}, ids); err != nil {
		return nil, err
	}
	buffer = buffer[:0]
	for _, id := range ids {
		buffer = append(buffer, int64(id))
	}
	return buffer, nil
}

// respell returns a column of a distinct count. If that is also a column of a
// key, the rows that had an alias are spelled as the dimension does.
func (e *encoder) respell(s *scratch, value int) *rowset.Column {
	layout := e.group.Layout
	values := s.values[value]
	column, at, ok := layout.KeyPart(layout.Values[value].Column)
	if !ok || len(s.aliased[column]) == 0 {
		return values
	}
	k := e.keys[column]
	k.RLock()
	defer k.RUnlock()
	keys := k.Keys()[at]
	if keys.Kind != values.Kind {
		return values
	}
	respelled := &rowset.Column{Kind: values.Kind}
	aliased := s.aliased[column]
	for row := range values.Len() {
		if len(aliased) > 0 && int(aliased[0]) == row {
			respelled.Add(keys, int(s.rows.Keys[column][row]))
			aliased = aliased[1:]
		} else {
			respelled.Add(values, row)
		}
	}
	return respelled
}

// unseal returns the facts of a stored segment.
func (e *encoder) unseal(ctx context.Context, s *segment.Segment) (*segment.Rows, error) {
	return segment.Unseal(ctx, reader.Segments{Blobs: e.file}, s)
}
