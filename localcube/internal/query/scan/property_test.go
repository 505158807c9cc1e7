package scan_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

var effort = flag.Int("effort", 1, "multiplies the number of random databases")

func eachWorld(t *testing.T, n, facts int, test func(*testing.T, *scantest.World)) {
	t.Helper()
	for seed := range uint64(n * *effort) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			test(t, scantest.New(seed, facts))
		})
	}
}

// expectRequests returns a count, which must have reached a number when the test and its subtests end.
func expectRequests(t *testing.T, fewest int64, what string) *atomic.Int64 {
	t.Helper()
	var count atomic.Int64
	t.Cleanup(func() {
		if count.Load() < fewest {
			t.Errorf("only %d requests %s", count.Load(), what)
		}
	})
	return &count
}

// check compares a batch with the row loop, and returns the origins.
func check(t *testing.T, w *scantest.World, requests ...olap.Request) []olap.Origin {
	t.Helper()
	got, origins, err := w.DB.Read(t.Context(), requests)
	for i, r := range requests {
		want, wantErr := w.Answer(r)
		if wantErr != nil {
			if !errors.Is(err, wantErr) {
				t.Fatalf("%+v: got error %v, want %v", r, err, wantErr)
			}
			return nil
		}
		if err != nil {
			continue
		}
		if diff := scantest.Diff(got[i], want, 0); diff != "" {
			t.Fatalf("%.500s from %s: %s", fmt.Sprintf("%+v", r), origins[i].Where, diff)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return origins
}

func TestSlicesEqualARowLoop(t *testing.T) {
	eachWorld(t, 40, 1500, func(t *testing.T, w *scantest.World) {
		for range 8 {
			check(t, w, w.Request(w.Grain(9, false)))
		}
	})
}

// checkSlice compares the outcome of a request with the row loop.
func checkSlice(t *testing.T, w *scantest.World, r olap.Request, got *olap.Slice, err error) {
	t.Helper()
	want, wantErr := w.Answer(r)
	if !errors.Is(err, wantErr) {
		t.Fatalf("%.500s: got error %v, want %v", fmt.Sprintf("%+v", r), err, wantErr)
	} else if err != nil {
		return
	}
	if diff := scantest.Diff(got, want, 0); diff != "" {
		t.Fatalf("%.500s: %s", fmt.Sprintf("%+v", r), diff)
	}
}

func TestHashedAndSortedPlansEqualARowLoop(t *testing.T) {
	test := func(t *testing.T, w *scantest.World) {
		r := w.Request(w.Grain(9, false))
		got, err := w.DB.ReadAs(t.Context(), r, scan.Sorted, 0)
		checkSlice(t, w, r, got, err)
		got, err = w.DB.ReadAs(t.Context(), r, scan.Hashed, 0)
		checkSlice(t, w, r, got, err)
	}
	t.Run("small", func(t *testing.T) { eachWorld(t, 100, 1500, test) })
	t.Run("many cores", func(t *testing.T) {
		w := scantest.Star(2 * segment.MaxRows)
		w.DB.Workers = 2
		r := olap.Request{Measures: of(scantest.Amount, scantest.Buyers, scantest.Dearest), Grain: by(scantest.Month, scantest.Shop)}
		got, err := w.DB.ReadAs(t.Context(), r, scan.Hashed, 0)
		checkSlice(t, w, r, got, err)
	})
}

func TestARankedPlanThatMeetsTooManyRowsHashesThem(t *testing.T) {
	w := scantest.Star(20_000)
	r := olap.Request{Measures: of(scantest.Amount), Grain: by(scantest.Month)}
	got, err := w.DB.ReadAs(t.Context(), r, scan.Ranked, 100_000)
	checkSlice(t, w, r, got, err)
}

func TestBatchesOnManyCores(t *testing.T) {
	eachWorld(t, 3, 105_000, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(4, false)
		check(t, w, w.Request(levels), w.Request(levels), w.Request(levels))
	})
}

func TestWindowsEqualARowLoop(t *testing.T) {
	shared := expectRequests(t, 200, "shared a scan")
	eachWorld(t, 60, 400, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(3, false)
		if w.Rand.IntN(3) == 0 {
			aggregate(t, w, 0, w.Grain(5, true))
		}
		for _, origin := range check(t, w, slices.Concat(w.Windows(levels), w.Windows(levels))...) {
			if strings.HasSuffix(origin.Where, "in a shared pass") {
				shared.Add(1)
			}
		}
	})
}

func TestFineGrainsOnManyCores(t *testing.T) {
	w := scantest.Star(2*segment.MaxRows + 500)
	w.DB.Workers = 3
	all := of(scantest.Lines, scantest.Amount, scantest.Buyers, scantest.Weight, scantest.Dearest)
	for _, r := range []olap.Request{
		{Measures: of(scantest.Amount), Grain: by(scantest.Month, scantest.Buyer)},
		{Measures: all, Grain: by(scantest.Item, scantest.Region), Filter: where(between(scantest.Shop, 20, 400))},
		{Measures: all, Grain: by(scantest.Year, scantest.Item)},
		{Measures: all, Grain: by(scantest.Item, scantest.Buyer)},
	} {
		check(t, w, r)
	}
	var rolling []olap.Request
	for month := range uint32(18) {
		filter := where(between(scantest.Month, 2*month, 2*month+2), between(scantest.Region, 0, 1))
		rolling = append(rolling, olap.Request{Measures: all, Grain: by(scantest.Family), Filter: filter})
	}
	check(t, w, rolling...)
}

func TestTooManyCellsAreRefusedHoweverTheyAreKept(t *testing.T) {
	w := scantest.Star(20_000)
	w.DB.MaxRows = 1000
	for _, grain := range [][]olap.LevelID{by(scantest.Item), by(scantest.Month, scantest.Item), by(scantest.Item, scantest.Buyer)} {
		if _, _, err := w.DB.Read(t.Context(), []olap.Request{{Grain: grain}}); !errors.Is(err, olap.ErrLimit) {
			t.Errorf("by %v: got %v", grain, err)
		}
	}
	var rolling []olap.Request // each has 500 rows, and their shared scan would have 18,000
	for month := range uint32(30) {
		filter := where(between(scantest.Month, month, month+6))
		rolling = append(rolling, olap.Request{Measures: of(scantest.Buyers), Grain: by(scantest.Shop), Filter: filter})
	}
	check(t, w, rolling...)
}

func aggregate(t *testing.T, w *scantest.World, partition int, levels []olap.LevelID) *segment.Table {
	t.Helper()
	p := &w.DB.Groups[0].Partitions[partition]
	memory := []int64{0, 20_000, 1 << 30}[(partition+len(levels))%3] // the least takes many passes
	table, err := w.DB.Aggregate(t.Context(), 0, *p, levels, scan.Output{Memory: memory, Put: w.Put})
	if err != nil {
		t.Fatal(err)
	}
	if table != nil {
		p.Aggregations = append(p.Aggregations, scantest.Reload(table))
	}
	return table
}

func TestLittleMemoryGivesTheSameCellsInMorePasses(t *testing.T) {
	passes := 0
	for seed := range uint64(20) {
		w := scantest.New(seed, 1500)
		levels := w.Grain(4, true)
		p := w.DB.Groups[0].Partitions[0]
		whole, err := w.DB.Aggregate(t.Context(), 0, p, levels, scan.Output{})
		parts, partsErr := w.DB.Aggregate(t.Context(), 0, p, levels, scan.Output{Memory: 5000, Put: w.Put})
		if err != nil || partsErr != nil || (whole == nil) != (parts == nil) {
			t.Fatalf("seed %d: got %v, %v and %v, %v", seed, whole, err, parts, partsErr)
		} else if whole == nil {
			continue
		}
		passes = max(passes, len(parts.Segments))
		if whole.Rows() != parts.Rows() {
			t.Errorf("seed %d: %d cells in one pass, and %d in many", seed, whole.Rows(), parts.Rows())
		}
	}
	if passes < 10 {
		t.Errorf("the most passes were %d", passes)
	}
}

func TestAggregationsChangeNoAnswer(t *testing.T) {
	eachWorld(t, 40, 1500, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(4, true)
		for partition := range w.Partitions {
			if partition != 1 {
				aggregate(t, w, partition, levels)
				aggregate(t, w, partition, w.Request(levels).Grain)
			}
		}
		for range 8 {
			check(t, w, w.Request(levels))
		}
		check(t, w, w.Request(w.Grain(3, false)))
	})
}

func nextVersion(w *scantest.World) *scan.DB {
	return &scan.DB{Schema: w.DB.Schema, Groups: w.DB.Groups, Store: w}
}

func TestAnAggregationIsStaleOrRight(t *testing.T) {
	eachWorld(t, 40, 500, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(3, true)
		table := aggregate(t, w, 0, levels)
		if table == nil || len(levels) == 0 {
			return
		}
		for level, members := range w.Members { // a new row, under the members of the first
			if w.Bridges[w.DB.Schema.DimensionOf(olap.LevelID(level))] == nil {
				w.Members[level] = append(members, members[0])
			}
		}
		if stale, err := nextVersion(w).Stale(t.Context(), 0, table); stale || err != nil {
			t.Fatalf("a new row stale the aggregation: %v", err)
		}
		check(t, w, w.Request(levels))
		for _, level := range w.DB.Schema.Hierarchies[w.DB.Schema.Levels[levels[0]].Hierarchy].Levels {
			members := w.Members[level]
			members[0] = members[len(members)/2]
		}
		if stale, err := nextVersion(w).Stale(t.Context(), 0, table); err != nil {
			t.Fatal(err)
		} else if !stale {
			check(t, w, olap.Request{Grain: levels, Measures: []olap.MeasureID{0}})
		}
	})
}

func TestDimensionRows(t *testing.T) {
	eachWorld(t, 20, 10, func(t *testing.T, w *scantest.World) {
		for _, d := range w.DB.Schema.Dimensions {
			var levels []olap.LevelID
			for _, h := range d.Hierarchies {
				tiers := w.DB.Schema.Hierarchies[h].Levels
				levels = append(levels, tiers[w.Rand.IntN(len(tiers))])
			}
			check(t, w, olap.Request{Group: olap.NoGroup, Grain: levels[w.Rand.IntN(len(levels)):], Filter: w.Filter(levels)})
		}
	})
}

func TestFactsEqualARowLoop(t *testing.T) {
	eachWorld(t, 30, 1500, func(t *testing.T, w *scantest.World) {
		r := w.Request(w.Grain(4, false))
		request := olap.FactRequest{Measures: r.Measures, Levels: append(w.Grain(2, false), r.Grain...), Filter: r.Filter}
		var want []string
		w.EachFact(request.Levels, r.Filter, func(f scantest.Fact, cells []scantest.Cell) {
			var rows []string
			for _, cell := range cells {
				row := strings.ReplaceAll(fmt.Sprint(cell[:len(request.Levels)]), fmt.Sprint(scan.Absent), fmt.Sprint(olap.None))
				for _, m := range r.Measures {
					row += " " + factValue(w, f, m)
				}
				rows = append(rows, row)
			}
			slices.Sort(rows)
			if len(rows) > 0 {
				want = append(want, strings.Join(rows, "|"))
			}
		})
		got, rows := listFacts(t, w, request)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("got %d facts, want %d:\n%.300s\n%.300s", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
		}
		request.Limit = 1 + w.Rand.Int64N(2*int64(rows)+1)
		if _, n := listFacts(t, w, request); n != min(rows, int(request.Limit)) {
			t.Fatalf("got %d of %d rows under a limit of %d", n, rows, request.Limit)
		}
	})
}

func factValue(w *scantest.World, f scantest.Fact, m olap.MeasureID) string {
	n, x, null := w.Value(f, m)
	switch measure := w.DB.Schema.Measures[m]; {
	case measure.Aggregator == olap.Count:
		return map[bool]string{true: "0", false: "1"}[null]
	case null:
		return "null"
	case measure.Type == olap.Float:
		return fmt.Sprint(x)
	}
	return fmt.Sprint(n)
}

// listFacts returns the sorted rows of each fact, and the number of rows.
func listFacts(t *testing.T, w *scantest.World, r olap.FactRequest) (list []string, count int) {
	t.Helper()
	var facts [][]string
	for s, err := range w.DB.Facts(t.Context(), r) {
		if err != nil {
			t.Fatal(err)
		}
		for i := range s.Rows {
			members := []uint32{}
			for _, level := range s.Members {
				members = append(members, level[i])
			}
			row := fmt.Sprint(members)
			for _, v := range s.Values {
				switch {
				case v.IsEmpty(i):
					row += " null"
				case v.Texts != nil:
					row += " " + v.Texts[i]
				case v.Floats != nil:
					row += fmt.Sprint(" ", v.Floats[i])
				default:
					row += fmt.Sprint(" ", v.Ints[i])
				}
			}
			if s.Repeats == nil || !s.Repeats[i] {
				facts = append(facts, nil)
			}
			facts[len(facts)-1] = append(facts[len(facts)-1], row)
			count++
		}
	}
	for _, rows := range facts {
		slices.Sort(rows)
		list = append(list, strings.Join(rows, "|"))
	}
	slices.Sort(list)
	return list, count
}

// distant stands for a partition's source.
type distant struct{ *scan.DB }

func (distant) Touches(olap.Filter) bool { return true }

func (d distant) Slices(ctx context.Context, r []olap.Request) ([]*olap.Slice, []olap.Origin, error) {
	return d.Read(ctx, r)
}

func (d distant) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return d.DB.Facts(ctx, r)
}

func TestRemotePartitionsMerge(t *testing.T) {
	eachWorld(t, 30, 600, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(3, false)
		aggregate(t, w, 0, w.Grain(3, true))
		for i := range min(2, len(w.Partitions)) {
			p := &w.DB.Groups[0].Partitions[i]
			group := w.DB.Groups[0]
			group.Partitions = []scan.Partition{{Facts: p.Facts}}
			p.Facts = nil
			p.Remote = distant{&scan.DB{Schema: w.DB.Schema, Groups: []scan.Group{group}, Store: w}}
		}
		for range 5 {
			r := w.Request(levels)
			r.Measures = slices.DeleteFunc(r.Measures, func(m olap.MeasureID) bool {
				measure := w.DB.Schema.Measures[m] // each source rounds its own sum
				return measure.Type == olap.Float && (measure.Aggregator == olap.Sum || measure.Aggregator == olap.Avg)
			})
			if _, _, err := w.DB.Read(t.Context(), []olap.Request{r}); !errors.Is(err, olap.ErrOverflow) {
				check(t, w, r)
			}
		}
	})
}
