package aggregate

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// maxLevels is the most levels that a design considers. Of more, the smallest are taken.
const maxLevels = 256

// view is a set of a lattice's levels that holds, with each, all that it
// determines. It stands for a query or an aggregation, and an aggregation
// serves the queries that it contains. The view of Month is {Month, Quarter, Year},
// and so contains that of Year.
//
// It is the words of a [bitset.Set] in an array, so that it is a value and a map's key.
type view [maxLevels / 64]uint64

func (v view) has(level int) bool { return bitset.Set(v[:]).Has(uint32(level)) }

func (v view) with(w view) view { return view{v[0] | w[0], v[1] | w[1], v[2] | w[2], v[3] | w[3]} }

func (v *view) contains(w *view) bool { return w[0]&^v[0]|w[1]&^v[1]|w[2]&^v[2]|w[3]&^v[3] == 0 }

func (v view) count() int { return bitset.Set(v[:]).Len() }

// lattice is the views of one partition, and their sizes.
type lattice struct {
	db              *scan.DB
	group           olap.GroupID
	facts           *segment.Table
	rows            float64
	levels          []level
	held            map[int]olap.Set // for each key column, the ids that its facts may hold
	ids             map[int]float64  // how many those are
	ordered         map[int]bool     // the key columns that the facts come in the order of
	accumulatorBits float64          // of the measures of one fact
	accumulators    float64
}

type level struct {
	id      olap.LevelID
	column  int
	members float64 // that the partition's facts may lie under
	unique  bool    // it tells all ids apart
	view    view
}

func newLattice(ctx context.Context, db *scan.DB, group olap.GroupID, facts *segment.Table) (*lattice, error) {
	l := &lattice{
		db:      db,
		group:   group,
		facts:   facts,
		rows:    float64(facts.Rows()),
		held:    map[int]olap.Set{},
		ids:     map[int]float64{},
		ordered: map[int]bool{},
	}
	l.accumulators, l.accumulatorBits = db.AggregationWidth(group, facts)
	for _, column := range slices.Compact(slices.Sorted(maps.Values(db.Groups[group].Keys))) {
		held, spread := facts.IDs(column)
		l.held[column] = held
		l.ids[column] = float64(max(1, held.Len()))
		l.ordered[column] = spread < 0.5
		for _, id := range db.Levels(group, column) {
			l.levels = append(l.levels, level{id: id, column: column})
		}
	}
	slices.SortStableFunc(l.levels, func(a, b level) int {
		return cmp.Compare(db.Schema.Levels[a.id].Count, db.Schema.Levels[b.id].Count)
	})
	l.levels = l.levels[:min(len(l.levels), maxLevels)]
	return l, scan.ForEach(ctx, len(l.levels), db.Cores(), func(ctx context.Context, i int) error {
		return l.measure(ctx, &l.levels[len(l.levels)-1-i]) // the largest first, so that the cores end together
	})
}

// measure learns a level's size, and what it determines, from the dimension's rows.
func (l *lattice) measure(ctx context.Context, lv *level) error {
	grouping, err := l.db.GroupIDs(ctx, l.group, []olap.LevelID{lv.id})
	if err != nil {
		return err
	}
	for i := range l.levels {
		if slices.Contains(grouping.Determines, l.levels[i].id) {
			bitset.Set(lv.view[:]).Add(uint32(i))
		}
	}
	met := bitset.New(grouping.Count)
	ids := uint32(len(grouping.Codes))
	for _, r := range l.held[lv.column] {
		for _, code := range grouping.Codes[min(r.Lo, ids):min(r.Hi, ids)] {
			met.Add(code)
		}
	}
	lv.members = float64(max(1, met.Len()))
	lv.unique = grouping.Count == len(grouping.Codes)
	return nil
}

// finest lists the levels of a view that no other of them determines.
func (l *lattice) finest(v view) (finest []int) {
	var covered view
	for i := len(l.levels) - 1; i >= 0; i-- {
		if v.has(i) && !covered.has(i) {
			finest = slices.DeleteFunc(finest, l.levels[i].view.has)
			finest = append(finest, i)
			covered = covered.with(l.levels[i].view)
		}
	}
	return finest
}

// grain orders an aggregation's levels. Its rows are sorted by them, so time,
// which most queries filter by, comes first, and so does whatever the facts
// are in the order of, which keeps the cells in use close together.
func (l *lattice) grain(v view) []olap.LevelID {
	finest := l.finest(v)
	rank := func(i int) int {
		switch {
		case l.ordered[l.levels[i].column]:
			return 0
		case l.isTime(l.levels[i].id):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(finest, func(a, b int) int { return cmp.Compare(rank(a), rank(b)) })
	grain := make([]olap.LevelID, len(finest))
	for at, i := range finest {
		grain[at] = l.levels[i].id
	}
	return grain
}

func (l *lattice) isTime(id olap.LevelID) bool {
	return l.db.Schema.Dimensions[l.db.Schema.DimensionOf(id)].Time
}

// size estimates a view's rows and bytes. It takes the keys to be independent
// and even; where they are not, the aggregation comes out smaller.
//
// Of c cells, n facts fill about c * (1 - e^(-n/c)). So a million facts fill all 18,000
// cells of 36 months by 500 brands, and 540,000 of the 720,000 of months by 20,000 items.
func (l *lattice) size(v view) (rows, bytes float64) {
	const (
		directoryBytes = 1000
		outlierBits    = 3 // a column's width is that of its greatest value
	)
	finest := l.finest(v)
	slices.SortFunc(finest, func(a, b int) int { return cmp.Compare(l.levels[a].column, l.levels[b].column) })
	cells := 1.0
	keyBits := 0.0
	for i := 0; i < len(finest); {
		column := l.levels[finest[i]].column
		codes := 1.0
		for ; i < len(finest) && l.levels[finest[i]].column == column; i++ {
			codes = min(codes*l.levels[finest[i]].members, l.ids[column])
		}
		cells *= codes
		keyBits += math.Ceil(math.Log2(codes))
	}
	rows = -cells * math.Expm1(-l.rows/cells)
	growth := l.accumulators * max(outlierBits, math.Log2(l.rows/rows)+1)
	return rows, directoryBytes + rows*(keyBits+l.accumulatorBits+growth)/8
}

func (l *lattice) viewNamed(names []segment.LevelName) (v view, ok bool) {
	for _, name := range names {
		at := slices.IndexFunc(l.levels, func(lv level) bool { return segment.NameOf(l.db.Schema, lv.id) == name })
		if at < 0 {
			return view{}, false
		}
		v = v.with(l.levels[at].view)
	}
	return v, true
}

// viewOf returns the least aggregation that serves a query, if any can. A
// distinct count, or a many-to-many level, needs the very ids of a key column.
func (l *lattice) viewOf(q Query) (v view, ok bool) {
	s := l.db.Schema
	group := &l.db.Groups[l.group]
	add := func(fits func(level) bool) bool {
		at := slices.IndexFunc(l.levels, fits)
		if at >= 0 {
			v = v.with(l.levels[at].view)
		}
		return at >= 0
	}
	addIDs := func(column int) bool { return add(func(lv level) bool { return lv.column == column && lv.unique }) }
	for _, id := range q.Levels {
		if !s.Reaches(l.group, id) {
			return view{}, false
		}
		bridged := s.Groups[l.group].Link(s.DimensionOf(id)).ManyToMany
		if bridged && !addIDs(group.Keys[s.DimensionOf(id)]) || !bridged && !add(func(lv level) bool { return lv.id == id }) {
			return view{}, false
		}
	}
	for _, m := range q.Measures {
		if s.Measures[m].Aggregator == olap.DistinctCount && !addIDs(group.Inputs[m].Column) {
			return view{}, false
		}
	}
	return v, true
}
