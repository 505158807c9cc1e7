package scan_test

import (
	"flag"
	"testing"

	. "github.com/pivotkit/pivotkit/localcube/internal/query/scantest" // the star's names read as a query
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

var benchFacts = flag.Int("facts", 4_000_000, "the size of the benchmarks' table")

func between(level olap.LevelID, lo, hi uint32) olap.Term {
	return olap.Term{Level: level, Members: olap.Set{{Lo: lo, Hi: hi}}}
}

func where(terms ...olap.Term) olap.Filter { return olap.AnyOf(terms) }

func by(levels ...olap.LevelID) []olap.LevelID { return levels }

func of(measures ...olap.MeasureID) []olap.MeasureID { return measures }

// tuples returns a filter of n products that do not merge.
func tuples(n uint32) olap.Filter {
	products := make([]olap.Product, n)
	for i := range n {
		products[i] = olap.Product{between(Item, i*7%20_000, i*7%20_000+1), between(Shop, i%500, i%500+1), between(Month, i%36, i%36+1)}
	}
	return olap.AnyOf(products...)
}

var starRequests = []struct {
	name string
	olap.Request
}{
	{"total", olap.Request{Measures: of(Lines, Units, Amount)}},
	{"few cells", olap.Request{Measures: of(Units, Amount), Grain: by(Year, Family)}},
	{"one measure", olap.Request{Measures: of(Amount), Grain: by(Month, Brand)}},
	{"four measures", olap.Request{Measures: of(Lines, Units, Amount, Cost), Grain: by(Month, Brand, Region)}},
	{"filtered", olap.Request{Measures: of(Amount), Grain: by(Month, Region), Filter: where(between(Brand, 25, 50))}},
	{"many cells", olap.Request{Measures: of(Lines, Amount), Grain: by(Buyer)}},
	{"sparse", olap.Request{Measures: of(Units, Amount), Grain: by(Day, Item, Shop), Filter: where(between(Brand, 0, 20))}},
	{"fine", olap.Request{Measures: of(Amount), Grain: by(Month, Buyer)}},
	{"huge", olap.Request{Measures: of(Amount), Grain: by(Item, Buyer)}},
	{"distinct", olap.Request{Measures: of(Buyers), Grain: by(Year, Region)}},
	{"fine distinct", olap.Request{Measures: of(Buyers), Grain: by(Item)}},
	{"floats", olap.Request{Measures: of(Weight), Grain: by(Brand)}},
	{"maximum", olap.Request{Measures: of(Dearest), Grain: by(Brand)}},
	{"40 tuples", olap.Request{Measures: of(Amount), Filter: tuples(40)}},
	{"20000 tuples", olap.Request{Measures: of(Amount), Filter: tuples(20_000)}},
}

func BenchmarkRead(b *testing.B) {
	w := Star(*benchFacts)
	w.Partitions = nil
	for _, r := range starRequests {
		b.Run(r.name, func(b *testing.B) {
			read := func() {
				if _, _, err := w.DB.Read(b.Context(), []olap.Request{r.Request}); err != nil {
					b.Fatal(err)
				}
			}
			read()
			read() // fills the cache
			for b.Loop() {
				read()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N**benchFacts), "ns/fact")
		})
	}
}

// BenchmarkRolling counts the buyers of each day's last 30.
func BenchmarkRolling(b *testing.B) {
	w := Star(*benchFacts)
	var requests []olap.Request
	for day := range w.DB.Schema.Levels[Day].Count {
		requests = append(requests, olap.Request{Measures: of(Buyers), Filter: where(between(Day, day-min(day, 29), day+1))})
	}
	for b.Loop() {
		if _, _, err := w.DB.Read(b.Context(), requests); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N**benchFacts), "ns/fact")
}

func BenchmarkSeal(b *testing.B) {
	rows := Star(segment.MaxRows).Partitions[0][0]
	rows.Values = rows.Values[:3]
	for b.Loop() {
		if _, err := segment.Seal(rows, func([]byte) (int64, error) { return 0, nil }); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows.Len), "ns/fact")
}
