package scan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// factRows is about how many facts make a chunk.
const factRows = 16 * blockRows

// errEnough ends a scan whose reader wants no more.
var errEnough = errors.New("enough facts")

// Facts yields single facts, partition by partition.
func (db *DB) Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		partitions, err := db.partitionsOf(request)
		left := request.Limit
		for i := 0; i < len(partitions) && err == nil; i++ {
			request.Limit = left
			err = db.factsOf(ctx, partitions[i], request, func(facts *olap.Slice) bool {
				left -= int64(min(facts.Rows, int(left)))
				return yield(facts, nil) && (request.Limit == 0 || left > 0)
			})
		}
		if err != nil && !errors.Is(err, errEnough) {
			yield(nil, err)
		}
	}
}

func (db *DB) partitionsOf(r olap.FactRequest) ([]*Partition, error) {
	if err := check.FactRequest(db.Schema, r); err != nil {
		return nil, err
	}
	var named []*Partition
	for i := range db.Groups[r.Group].Partitions {
		if p := &db.Groups[r.Group].Partitions[i]; r.Partition == "" || r.Partition == p.Name {
			named = append(named, p)
		}
	}
	if len(named) == 0 && r.Partition != "" {
		return nil, fmt.Errorf("%w: there is no partition %q", olap.ErrBadRequest, r.Partition)
	}
	return named, nil
}

func (db *DB) factsOf(ctx context.Context, from *Partition, r olap.FactRequest, yield func(*olap.Slice) bool) error {
	if from.Facts == nil {
		if from.Remote == nil || r.Filter.Nothing() || !from.Remote.Touches(r.Filter) {
			return nil
		}
		for facts, err := range from.Remote.Facts(ctx, r) {
			if err != nil {
				return err
			}
			if !yield(facts) {
				return errEnough
			}
		}
		return nil
	}
	l := &factLister{request: r}
	if err := guarded(func() (err error) {
		j := job{group: r.Group, grain: r.Levels, filter: r.Filter, needs: db.needsOf(r.Measures), keepAbsent: true}
		j.tables = []*segment.Table{from.Facts}
		if l.plan, err = db.plan(ctx, j); err == nil {
			l.plan.makeLookups()
		}
		return err
	}); err != nil {
		return err
	}
	s := newScanner(l.plan, l)
	defer s.release()
	for _, t := range l.plan.tasks {
		// A panic in the caller's loop must pass, so yield is called outside the guard.
		err := guarded(func() error { return s.scan(ctx, t) })
		if err != nil && !errors.Is(err, errEnough) {
			return err
		}
		for _, chunk := range l.chunks {
			facts, err := l.finish(ctx, chunk)
			if err != nil {
				return err
			}
			if !yield(facts) {
				return errEnough
			}
		}
		l.chunks = nil
	}
	return nil
}

// factLister is the sink that keeps each fact of a segment.
type factLister struct {
	plan    *plan
	request olap.FactRequest
	taken   int64
	given   int64
	chunks  []*factChunk
}

type factChunk struct {
	facts  []uint32 // each row's place in the segment
	words  [][]uint32
	values [][]int64 // for each measure
	nulls  [][]bool
}

func (l *factLister) takeWhole(context.Context, *scanner, []uint32) (bool, error) { return false, nil }

func (l *factLister) take(ctx context.Context, s *scanner, b block) error {
	measures := l.request.Measures
	if !b.again && l.request.Limit > 0 && l.taken >= l.request.Limit {
		return errEnough
	}
	if len(l.chunks) == 0 || !b.again && len(l.chunks[len(l.chunks)-1].facts) >= factRows {
		l.chunks = append(l.chunks, &factChunk{
			words:  make([][]uint32, len(b.words)),
			values: make([][]int64, len(measures)),
			nulls:  make([][]bool, len(measures)),
		})
	}
	chunk := l.chunks[len(l.chunks)-1]
	for _, row := range s.listed(b.Pick) {
		chunk.facts = append(chunk.facts, uint32(b.From)+row)
	}
	for i, word := range b.words {
		chunk.words[i] = append(chunk.words[i], word...)
	}
	for i, m := range measures {
		c := &column.Column{}
		if need := l.plan.db.needOf(m); need != countFacts {
			var err error
			if c, err = s.Column(ctx, need.Column); err != nil {
				return err
			}
		}
		chunk.values[i] = append(chunk.values[i], c.Ints(s.ints[:], s.offsets[0][:], b.Pick, 0)...)
		for _, present := range c.Present(s.offsets[0][:], b.Pick) {
			chunk.nulls[i] = append(chunk.nulls[i], present == 0)
		}
	}
	l.taken += int64(b.Count())
	return nil
}

func (l *factLister) finish(ctx context.Context, chunk *factChunk) (facts *olap.Slice, err error) {
	db := l.plan.db
	order := vector.Sequence(0, len(chunk.facts))
	if l.plan.bridged() {
		// A fact's rounds come together.
		if err := rollup.Sort(ctx, order, [][]uint32{chunk.facts}, []uint32{segment.MaxRows - 1}); err != nil {
			return nil, err
		}
	}
	if l.request.Limit > 0 {
		order = order[:min(int64(len(order)), l.request.Limit-l.given)]
	}
	l.given += int64(len(order))
	facts = &olap.Slice{Rows: len(order), Repeats: repeats(vector.Gather(chunk.facts, order))}
	words := convert(chunk.words, func(word []uint32) []uint32 { return vector.Gather(word, order) })
	if facts.Members, err = l.plan.membersIn(ctx, words); err != nil {
		return nil, err
	}
	for _, members := range facts.Members {
		for i, member := range members {
			if member == Absent {
				members[i] = olap.None
			}
		}
	}
	for i, m := range l.request.Measures {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		v := olap.Values{Ints: vector.Gather(chunk.values[i], order)}
		nulls := vector.Gather(chunk.nulls[i], order)
		switch measure := &db.Schema.Measures[m]; {
		case measure.Aggregator == olap.Count:
			v.Ints = convert(nulls, func(null bool) int64 { return oneIf(!null) })
			nulls = nil
		case db.Groups[measure.Group].Coded[m]:
			if v, err = db.decode(ctx, m, v.Ints, nulls); err != nil {
				return nil, err
			}
		case measure.Type == olap.Float:
			v = olap.Values{Floats: column.ToFloats(v.Ints)}
		}
		markEmpty(&v, nulls)
		facts.Values = append(facts.Values, v)
	}
	return facts, ctx.Err()
}

// repeats marks the facts that equal the one before, or is nil if none does.
func repeats(facts []uint32) (marks []bool) {
	for i := 1; i < len(facts); i++ {
		if facts[i] != facts[i-1] {
			continue
		}
		if marks == nil {
			marks = make([]bool, len(facts))
		}
		marks[i] = true
	}
	return marks
}

// decode turns ids into values. A null has no id, so it borrows one.
func (db *DB) decode(ctx context.Context, m olap.MeasureID, ids []int64, nulls []bool) (v olap.Values, err error) {
	some := slices.Index(nulls, false)
	if some < 0 && db.Schema.Measures[m].Type == olap.Text {
		return olap.Values{Texts: make([]string, len(ids))}, nil
	}
	if some < 0 {
		return olap.Values{Ints: ids}, nil
	}
	for i, null := range nulls {
		if null {
			ids[i] = ids[some]
		}
	}
	v, err = db.Store.Decode(ctx, m, ids)
	for i := range v.Texts {
		if nulls[i] {
			v.Texts[i] = ""
		}
	}
	return v, err
}
