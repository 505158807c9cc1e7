package scan

import (
	"context"
	"reflect"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// exampleStore has the ordinals of each level. Small segments need no blobs.
type exampleStore struct {
	Store
	ordinals [][]uint32
}

func (s exampleStore) Ordinals(_ context.Context, _ olap.GroupID, level olap.LevelID) ([]uint32, error) {
	return s.ordinals[level], nil
}

// watchedTotals notes which segments are read row by row, and the cells of their rows.
type watchedTotals struct {
	*totals
	cells map[*segment.Segment][]uint32
}

func (w watchedTotals) take(ctx context.Context, s *scanner, b block) error {
	w.cells[s.segment] = append(w.cells[s.segment], b.words[0]...)
	return w.totals.take(ctx, s, b)
}

func TestTheExampleOfThePackageComment(t *testing.T) {
	const (
		month, country, city = 0, 1, 2 // levels
		february, march      = 1, 2
		france, norway       = 0, 1
		lyon, paris          = 0, 1
		bergen, oslo         = 2, 3
	)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	expect := func(what string, got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	seal := func(months, shops []uint32, units ...int64) segment.Segment {
		rows := &segment.Rows{Len: len(units), Keys: [][]uint32{months, shops}, Values: []vector.Numbers{{Ints: units}}}
		s, err := segment.Seal(rows, nil)
		must(err)
		return s
	}
	facts := &segment.Table{Segments: []segment.Segment{
		seal([]uint32{0, 0, 0}, []uint32{0, 1, 2}, 9, 9, 9),
		seal([]uint32{1, 1, 1, 2, 2}, []uint32{0, 1, 2, 3, 3}, 5, 7, 2, 4, 1),
		seal([]uint32{2, 2}, []uint32{0, 0}, 3, 6),
	}}
	db := &DB{
		Schema: &olap.Schema{
			Dimensions:  []olap.Dimension{{Hierarchies: []olap.HierarchyID{0}}, {Hierarchies: []olap.HierarchyID{1}}},
			Hierarchies: []olap.Hierarchy{{Levels: []olap.LevelID{month}}, {Dimension: 1, Levels: []olap.LevelID{country, city}}},
			Levels:      []olap.Level{{Count: 3}, {Hierarchy: 1, Count: 2, FirstChild: []uint32{0, 2, 4}}, {Hierarchy: 1, Count: 4}},
			Groups:      []olap.MeasureGroup{{Links: []olap.Link{{Dimension: 0}, {Dimension: 1}}}},
			Measures:    []olap.Measure{{Aggregator: olap.Sum, Type: olap.Integer}},
		},
		Groups: []Group{{
			Keys:       map[olap.DimensionID]int{0: 0, 1: 1},
			Inputs:     map[olap.MeasureID]segment.Input{0: {Column: 2}},
			Partitions: []Partition{{Facts: facts}},
		}},
		Store: exampleStore{ordinals: [][]uint32{
			month:   {0, 1, 2},
			country: {norway, france, norway, france},
			city:    {oslo, paris, bergen, lyon},
		}},
	}
	requests := []olap.Request{{
		Measures: []olap.MeasureID{0},
		Grain:    []olap.LevelID{month, country},
		Filter: olap.AnyOf(olap.Product{
			{Level: month, Members: olap.SetOf(february, march)},
			{Level: city, Members: olap.SetOf(lyon, bergen, oslo)},
		}),
	}}

	queries, err := db.queries(t.Context(), requests)
	must(err)
	p, err := db.plan(t.Context(), queries[0].job)
	must(err)
	must(p.prepare())
	expect("lookups", convert(p.lookups, func(l *lookup) []uint32 { return l.table }), [][]uint32{{rejected, 0, 2}, {1, rejected, 1, 0}})
	expect("accumulators", p.accumulators, []segment.Accumulator{{Op: segment.Sum, Column: 2}})
	expect("slotting", p.slotting, dense)
	expect("segments", convert(p.tasks, func(t task) segment.Segment { return *t.segment }), facts.Segments[1:])

	sums, err := newTotals(t.Context(), p, nil)
	must(err)
	watched := watchedTotals{sums, map[*segment.Segment][]uint32{}}
	s := newScanner(p, watched)
	defer s.release()
	for _, task := range p.tasks {
		must(s.scan(t.Context(), task))
	}
	expect("cells of the rows that were read", watched.cells, map[*segment.Segment][]uint32{&facts.Segments[1]: {1, 1, 2, 2}})
	expect("totals", sums.acc, []int64{0, 7, 5, 9})

	answers, _, err := db.Read(t.Context(), requests)
	must(err)
	expect("members", answers[0].Members, [][]uint32{{february, march, march}, {norway, france, norway}})
	expect("units", answers[0].Values[0].Ints, []int64{7, 5, 9})
}
