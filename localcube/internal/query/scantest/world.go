// Package scantest makes random databases in memory, and answers requests
// about them in the plainest way, for tests to compare with.
package scantest

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// World is a database of one measure group. It is the [scan.Store] of its DB.
type World struct {
	DB         *scan.DB
	Rand       *rand.Rand
	Members    [][]uint32 // for each level, by id
	Bridges    map[olap.DimensionID]*scan.Bridge
	Partitions [][]*segment.Rows

	ids   []int // for each key column
	mu    sync.Mutex
	Blobs [][]byte
}

// New returns a world with about so many facts.
func New(seed uint64, facts int) *World {
	w := &World{Rand: rand.New(rand.NewPCG(seed, 1)), Bridges: map[olap.DimensionID]*scan.Bridge{}}
	w.DB = &scan.DB{
		Schema: &olap.Schema{Groups: []olap.MeasureGroup{{Name: "Facts"}}},
		Groups: []scan.Group{scan.NewGroup()},
		Store:  w, Cache: segment.NewCache(int64(w.Rand.IntN(100_000))), Workers: 1 + w.Rand.IntN(4),
	}
	most := []int{5, 40, 300, 6000}[w.Rand.IntN(4)]
	for column := range 2 + w.Rand.IntN(5) {
		w.ids = append(w.ids, 1+w.Rand.IntN(most))
		w.addDimension(column, w.ids[column], false)
	}
	for range w.Rand.IntN(4) {
		column := w.Rand.IntN(len(w.ids))
		if w.chance(2) {
			w.addDimension(column, w.ids[column], false)
		} else {
			w.addDimension(column, 1+w.Rand.IntN(30), true)
		}
	}
	w.addFacts(facts, w.addMeasures())
	return w
}

func (w *World) chance(oneIn int) bool { return w.Rand.IntN(oneIn) == 0 }

func (w *World) addDimension(column, rows int, bridged bool) {
	s := w.DB.Schema
	d := olap.DimensionID(len(s.Dimensions))
	s.Dimensions = append(s.Dimensions, olap.Dimension{Label: olap.Label{Name: fmt.Sprint("D", d)}})
	s.Groups[0].Links = append(s.Groups[0].Links, olap.Link{Dimension: d, ManyToMany: bridged})
	w.DB.Groups[0].Keys[d] = column
	first := len(w.Members)
	for range 1 + w.Rand.IntN(2) {
		w.addHierarchy(d, rows)
	}
	if gone := w.Rand.IntN(rows); gone > 0 && w.chance(4) {
		for _, members := range w.Members[first:] {
			members[gone] = scan.Absent
		}
	}
	if bridged {
		b := &scan.Bridge{Start: []uint32{0}}
		for range w.ids[column] - w.Rand.IntN(2) {
			for range w.Rand.IntN(4) * (1 + 3*(len(b.Start)%8/7)) { // every eighth id may have many
				b.Rows = append(b.Rows, w.Rand.Uint32N(uint32(rows)))
			}
			b.Start = append(b.Start, uint32(len(b.Rows)))
		}
		w.Bridges[d] = b
	}
}

// addHierarchy builds a tree from the bottom up.
func (w *World) addHierarchy(d olap.DimensionID, rows int) {
	s := w.DB.Schema
	id := olap.HierarchyID(len(s.Hierarchies))
	h := olap.Hierarchy{Label: olap.Label{Name: fmt.Sprint("H", id)}, Dimension: d, ParentChild: w.chance(5)}
	level := olap.Level{Hierarchy: id, Count: uint32(rows)}
	members := make([]uint32, rows)
	if w.chance(2) {
		level.Count = 1 + w.Rand.Uint32N(level.Count)
	}
	inOrder := w.chance(2)
	for i, place := range w.Rand.Perm(rows) {
		if inOrder {
			place = i
		}
		members[i] = uint32(place * int(level.Count) / rows)
	}
	levels := []olap.Level{level}
	tiers := [][]uint32{members}
	for range w.Rand.IntN(3) {
		above := olap.Level{Hierarchy: id, Count: 1 + w.Rand.Uint32N(1+levels[0].Count/4)}
		for i := range above.Count + 1 {
			above.FirstChild = append(above.FirstChild, i*levels[0].Count/above.Count)
		}
		parents := make([]uint32, rows)
		for i, child := range tiers[0] {
			parents[i] = above.ParentOf(child)
		}
		levels = slices.Insert(levels, 0, above)
		tiers = slices.Insert(tiers, 0, parents)
	}
	for row := 0; h.ParentChild && row < rows; row++ {
		for _, tier := range tiers[1+w.Rand.IntN(len(tiers)):] {
			tier[row] = olap.None
		}
	}
	for _, level := range levels {
		level.Name = fmt.Sprint("L", len(s.Levels))
		h.Levels = append(h.Levels, olap.LevelID(len(s.Levels)))
		s.Levels = append(s.Levels, level)
	}
	s.Hierarchies = append(s.Hierarchies, h)
	w.Members = append(w.Members, tiers...)
	s.Dimensions[d].Hierarchies = append(s.Dimensions[d].Hierarchies, id)
}

// source makes the values of a column.
type source struct {
	ints   func() int64
	floats func() float64
	nulls  int // one in so many, or none
}

// firstDistinct is a distinct count that every random world has.
const firstDistinct olap.MeasureID = 1

func (w *World) addMeasures() (sources []source) {
	r := w.Rand
	kinds := []source{
		{ints: func() int64 { return 1 + r.Int64N(12) }},
		{ints: func() int64 { return r.Int64N(100_000) - 50_000 }},
		{ints: func() int64 { return 7 }},
		{ints: func() int64 { return r.Int64N(1<<45) - 1<<40 }},
		{ints: func() int64 { return (r.Int64N(21) - 10) << 55 }},
		{floats: func() float64 { return float64(r.IntN(100_000)-1000) / 100 }},
		{floats: func() float64 { return math.Ldexp(r.NormFloat64(), r.IntN(300)-150) }},
		{floats: func() float64 { return 1 / float64(r.IntN(400)) * float64(r.IntN(41)-20) }},
	}
	add := func(how olap.Aggregator, t olap.Type, input segment.Input) {
		s := w.DB.Schema
		w.DB.Groups[0].Inputs[olap.MeasureID(len(s.Measures))] = input
		s.Measures = append(s.Measures, olap.Measure{Label: olap.Label{Name: fmt.Sprint("M", len(s.Measures))}, Aggregator: how, Type: t})
	}
	add(olap.Count, olap.Integer, segment.Input{EveryFact: true})
	w.DB.Groups[0].Coded[firstDistinct] = true
	add(olap.DistinctCount, olap.Text, segment.Input{Column: r.IntN(len(w.ids))})
	for i := range 1 + r.IntN(4) {
		src := kinds[r.IntN(len(kinds))]
		t := olap.Float
		input := segment.Input{Column: len(w.ids) + i}
		src.nulls = []int{0, 0, 0, 2, 50}[r.IntN(5)]
		sources = append(sources, src)
		if src.ints != nil {
			t = olap.Integer
			add(olap.DistinctCount, t, input)
		}
		add(olap.Count, olap.Integer, input)
		for _, how := range []olap.Aggregator{olap.Sum, olap.Min, olap.Max, olap.Avg} {
			add(how, t, input)
		}
	}
	return sources
}

func (w *World) addFacts(facts int, sources []source) {
	partitions := 1 + w.Rand.IntN(3)
	for i := range partitions {
		table := &segment.Table{}
		var all []*segment.Rows
		for left := facts / partitions; left > 0; {
			rows := w.randomRows(min(left, segment.MaxRows, 1+w.Rand.IntN(facts/2+1)), sources)
			all = append(all, rows)
			left -= rows.Len
			table.Segments = append(table.Segments, must(segment.Seal(rows, w.Put)))
		}
		w.Partitions = append(w.Partitions, all)
		w.DB.Groups[0].Partitions = append(w.DB.Groups[0].Partitions, scan.Partition{Name: fmt.Sprint("P", i), Facts: Reload(table)})
	}
}

func (w *World) randomRows(n int, sources []source) *segment.Rows {
	r := w.Rand
	rows := &segment.Rows{Len: n}
	for _, ids := range w.ids {
		keys := make([]uint32, n)
		run := []int{1, 1, 30, 500}[r.IntN(4)]
		from := r.IntN(ids) * r.IntN(2)
		span := []int{ids - from, 1 + r.IntN(ids-from)}[r.IntN(2)]
		for i := range keys {
			if i == 0 || w.chance(run) {
				keys[i] = uint32(from + r.IntN(span))
			} else {
				keys[i] = keys[i-1]
			}
		}
		rows.Keys = append(rows.Keys, keys)
	}
	for _, src := range sources {
		v := vector.Numbers{Nulls: make([]bool, n)}
		allNull := src.nulls > 0 && w.chance(5)
		for i := range n {
			v.Nulls[i] = allNull || src.nulls > 0 && w.chance(src.nulls)
			if src.ints != nil {
				v.Ints = append(v.Ints, src.ints())
			} else {
				v.Floats = append(v.Floats, src.floats())
			}
		}
		rows.Values = append(rows.Values, v)
	}
	return rows
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Reload returns a table as it would come back from a file.
func Reload(t *segment.Table) *segment.Table {
	return must(segment.ParseTable(must(t.MarshalBinary())))
}

// Put is the world's [segment.Put].
func (w *World) Put(blob []byte) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.Blobs = append(w.Blobs, blob)
	return int64(len(w.Blobs) - 1), nil
}

// Blob implements [scan.Store].
func (w *World) Blob(_ context.Context, id int64, buf []byte) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if id < 0 || id >= int64(len(w.Blobs)) {
		return nil, olap.ErrDamaged
	}
	return append(buf[:0], w.Blobs[id]...), nil
}

// Ordinals implements [scan.Store].
func (w *World) Ordinals(_ context.Context, _ olap.GroupID, level olap.LevelID) ([]uint32, error) {
	return w.Members[level], nil
}

// Bridge implements [scan.Store].
func (w *World) Bridge(_ context.Context, _ olap.GroupID, d olap.DimensionID) (*scan.Bridge, error) {
	return w.Bridges[d], nil
}

// Decode implements [scan.Store].
func (w *World) Decode(_ context.Context, _ olap.MeasureID, ids []int64) (v olap.Values, _ error) {
	for _, id := range ids {
		v.Texts = append(v.Texts, fmt.Sprint(id))
	}
	return v, nil
}
