package aggregate

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

const (
	uniformQueries = 3000
	listShare      = 0.25 // of queries; the others are pivot tables
	timeShare      = 0.7  // of pivot tables that have a period on an axis or in the slicer
)

// uniformUse draws a workload, the same each time.
func (l *lattice) uniformUse() []Query {
	s := l.db.Schema
	var times, others [][]olap.LevelID // by dimension
	for _, link := range s.Groups[l.group].Links {
		var levels []olap.LevelID
		for _, h := range s.Dimensions[link.Dimension].Hierarchies {
			levels = append(levels, s.Hierarchies[h].Levels...)
		}
		levels = slices.DeleteFunc(levels, func(id olap.LevelID) bool { return !s.Reaches(l.group, id) })
		if len(levels) > 0 && l.isTime(levels[0]) {
			times = append(times, levels)
		} else if len(levels) > 0 {
			others = append(others, levels)
		}
	}
	measures := slices.Sorted(maps.Keys(l.db.Groups[l.group].Inputs))
	r := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // a repeatable sample
	queries := make([]Query, uniformQueries)
	for i := range queries {
		q := Query{Weight: 1}
		if r.Float64() < listShare {
			q.Levels = drawList(r, times, others)
		} else {
			q.Levels = l.drawTable(r, times, others)
		}
		if len(measures) > 0 {
			q.Measures = []olap.MeasureID{measures[r.IntN(len(measures))]}
		}
		queries[i] = q
	}
	return queries
}

// drawTable returns the levels of a pivot table. It has one or two dimensions
// besides time more often than three, and upper levels more often than lower ones.
func (l *lattice) drawTable(r *rand.Rand, times, others [][]olap.LevelID) (levels []olap.LevelID) {
	if len(times) > 0 && r.Float64() < timeShare {
		levels = append(levels, l.drawLevel(r, times[r.IntN(len(times))]))
	}
	for _, d := range drawDimensions(r, others, []int{0, 1, 1, 1, 1, 2, 2, 2, 2, 3}[r.IntN(10)]) {
		levels = append(levels, l.drawLevel(r, d))
	}
	return levels
}

// drawList returns the levels of a query that sorts or filters one level's
// members, however many they are, for all time or for one of its largest periods.
func drawList(r *rand.Rand, times, others [][]olap.LevelID) (levels []olap.LevelID) {
	if len(times) > 0 && r.IntN(2) == 0 {
		levels = append(levels, times[r.IntN(len(times))][0])
	}
	for _, d := range drawDimensions(r, others, 1) {
		levels = append(levels, d[r.IntN(len(d))])
	}
	return levels
}

// drawDimensions favours those with more levels, which their modeller found more to say about.
func drawDimensions(r *rand.Rand, from [][]olap.LevelID, n int) (drawn [][]olap.LevelID) {
	from = slices.Clone(from)
	for range min(n, len(from)) {
		at := draw(r, from, func(levels []olap.LevelID) float64 { return float64(len(levels)) })
		drawn = append(drawn, from[at])
		from = slices.Delete(from, at, at+1)
	}
	return drawn
}

func (l *lattice) drawLevel(r *rand.Rand, from []olap.LevelID) olap.LevelID {
	const screenful = 32 // members; levels up to this size are used alike
	return from[draw(r, from, func(id olap.LevelID) float64 {
		return 1 / math.Log2(max(screenful, float64(l.db.Schema.Levels[id].Count)))
	})]
}

func draw[T any](r *rand.Rand, from []T, weight func(T) float64) int {
	var total float64
	for _, item := range from {
		total += weight(item)
	}
	left := r.Float64() * total
	for i, item := range from {
		left -= weight(item)
		if left < 0 {
			return i
		}
	}
	return len(from) - 1
}
