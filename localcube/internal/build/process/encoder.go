package process

import (
	"context"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// encoder turns a group's rows into segments. It is safe for concurrent use.
type encoder struct {
	*group
	keys    []*keyColumn
	codes   []*keyspace // by value column; nil where values are stored as they are
	divider *divider    // or nil; guarded by the lock of its key column
}

// keyColumn is the keys of a column, and which of them lead nowhere.
type keyColumn struct {
	*keyspace
	spec  *mapping.Key
	field int // the first of its fields
	// strays has, for some ids, a link whose dimension lacks the key. It is guarded by the keyspace's lock.
	strays []*link
	// loose indexes the dimension's keys, when a key first turns up that it lacks.
	loose func() (*rowset.LooseIndex, error)
}

func (g *group) newEncoder(ctx context.Context) (*encoder, error) {
	e := &encoder{group: g, codes: make([]*keyspace, len(g.layout.Values))}
	var err error
	if g.By != nil {
		if e.divider, err = g.newDivider(ctx); err != nil {
			return nil, err
		}
	}
	field := 0
	for column := range g.layout.Keys {
		k := &keyColumn{spec: &g.layout.Keys[column], field: field}
		if k.keyspace, err = g.space(ctx, column); err != nil {
			return nil, err
		}
		if err := e.watch(ctx, k, column); err != nil {
			return nil, err
		}
		e.keys, field = append(e.keys, k), field+len(k.spec.Columns)
	}
	for value, kind := range g.stored.Values {
		if g.coded(value, kind) {
			if e.codes[value], err = g.space(ctx, len(e.keys)+value); err != nil {
				return nil, err
			}
		}
	}
	return e, nil
}

// watch finds a column's stray keys, and goes on doing so as keys are added.
func (e *encoder) watch(ctx context.Context, k *keyColumn, column int) error {
	links := slices.DeleteFunc(slices.Clone(e.links), func(l *link) bool { return l.column != column })
	kinds := k.rows().Kinds()
	k.loose = sync.OnceValues(func() (*rowset.LooseIndex, error) {
		targets, err := links[0].targets(ctx)
		if err != nil {
			return nil, err
		}
		return rowset.NewLooseIndex(ctx, targets, kinds)
	})
	k.learn = func(ctx context.Context, keys rowset.Rows, from int) error {
		for id := from; id < keys.Len(); id++ {
			if err := k.admit(id, links[0]); err != nil {
				return err
			}
		}
		if e.divider == nil || e.divider.link.column != column {
			return nil
		}
		if k.spec.Checked() && e.divider.link == links[0] {
			e.divider.skipStrays(k)
		}
		return e.divider.learn(ctx, keys, len(e.divider.of))
	}
	if !k.spec.Checked() {
		return k.learn(ctx, k.rows(), 0)
	}
	for _, l := range links {
		rows, err := l.binding(ctx, k.rows())
		if err != nil {
			return err
		}
		for id, row := range rows {
			if row == olap.None {
				k.markStray(id, l)
			}
		}
	}
	return nil
}

// admit finds out where a new key leads. All keys of a table were there before, so it is an alias or a stray.
func (k *keyColumn) admit(id int, l *link) (err error) {
	leads := k.spec.Rows != resolve.Calendar || !k.rows().HasNull(id)
	if k.spec.Checked() {
		leads, err = k.adopt(id, l)
	}
	if !leads {
		k.markStray(id, l)
	}
	return err
}

func (k *keyColumn) markStray(id int, l *link) {
	k.strays = append(k.strays, make([]*link, max(0, id+1-len(k.strays)))...)
	k.strays[id] = l
}

// scratch is the memory in which one worker encodes batch after batch.
type scratch struct {
	rows   scan.Rows
	keys   []rowset.Rows // by key column
	values rowset.Rows   // by value column
	// aliased has, by key column, the rows whose key was an alias.
	aliased [][]uint32
	codes   [][]int64
	zeros   []int64
}

func (e *encoder) newScratch() *scratch {
	s := &scratch{values: rowset.New(e.stored.Values), codes: make([][]int64, len(e.codes)), aliased: make([][]uint32, len(e.keys))}
	s.rows.Keys = make([][]uint32, len(e.keys))
	s.rows.Values = make([]scan.Values, len(e.codes))
	for _, k := range e.keys {
		s.keys = append(s.keys, rowset.New(k.rows().Kinds()))
	}
	return s
}

// encode fills s.rows, which may share memory with the batch.
func (e *encoder) encode(ctx context.Context, s *scratch, batch *input.Batch) (err error) {
	n, vectors := batch.Rows, batch.Vectors
	s.rows.Len = n
	for i, k := range e.keys {
		for _, c := range s.keys[i] {
			viewOf(c, &vectors[0], n)
			vectors = vectors[1:]
		}
		s.rows.Keys[i] = slices.Grow(s.rows.Keys[i][:0], n)[:n]
		if err := k.encode(ctx, s.keys[i], s.rows.Keys[i]); err != nil {
			return err
		}
		s.aliased[i] = k.resolve(s.rows.Keys[i], s.aliased[i][:0])
	}
	for i := range s.rows.Values {
		v, to := &vectors[i], scan.Values{Nulls: vectors[i].Nulls}
		switch {
		case e.layout.Values[i].Use == mapping.Presence:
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

// code returns, in buf, the ids of some values of a column.
func (e *encoder) code(ctx context.Context, value int, c *rowset.Column, buf []int64) ([]int64, error) {
	ids := make([]uint32, c.Len())
	err := e.codes[value].encode(ctx, rowset.Rows{c}, ids)
	buf = buf[:0]
	for _, id := range ids {
		buf = append(buf, int64(id))
	}
	return buf, err
}
