package scan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Output says how an aggregation is kept while it is computed.
type Output struct {
	// Memory is about the most that its cells take at once; 0 for no bound.
	Memory int64
	// Workers is how many goroutines compute it; 0 for as many as the DB has.
	Workers int
	// Put stores its columns as they are finished. With nil they stay in memory.
	Put segment.Put
}

// errOverflow ends an aggregation that has a sum which does not fit.
var errOverflow = errors.New("a sum overflows")

// Aggregate adds up a partition's facts by some levels, for all measures. It
// reads the smallest of the partition's tables that will do. The levels are
// not many-to-many. It returns nil if a sum overflows, as only a query may say so.
func (db *DB) Aggregate(ctx context.Context, group olap.GroupID, from Partition, levels []olap.LevelID, out Output) (t *segment.Table, err error) {
	j := db.aggregationJob(group, levels, db.aggregatedNeeds(group))
	source := from.smallest(db.demandOf(group, levels, j.needs))
	if source == nil {
		return nil, olap.ErrUnprocessed
	}
	j.tables = []*segment.Table{source}
	j.memory = out.Memory
	j.cores = out.Workers
	err = guarded(func() error {
		p, err := db.plan(ctx, j)
		if err != nil {
			return err
		}
		if t, err = p.aggregate(ctx, out.Put); t == nil {
			return err
		}
		t.Aggregation.Name = db.Title(levels)
		return db.describeKeys(ctx, j, t.Aggregation)
	})
	return t, err
}

// Title returns the name of the aggregation by some levels.
func (db *DB) Title(levels []olap.LevelID) string {
	if len(levels) == 0 {
		return "All"
	}
	s := db.Schema
	return strings.Join(convert(levels, func(level olap.LevelID) string {
		name := s.Levels[level].Name
		for other := range s.Levels {
			if s.Levels[other].Name == name && s.Levels[other].Hierarchy != s.Levels[level].Hierarchy {
				return s.Hierarchies[s.Levels[level].Hierarchy].Name + " " + name
			}
		}
		return name
	}), " x ")
}

// aggregationJob brings together the levels of each key column, which makes them one digit.
func (db *DB) aggregationJob(group olap.GroupID, levels []olap.LevelID, needs []segment.Accumulator) job {
	var columns []int
	place := func(level olap.LevelID) int {
		column, _ := db.keyOf(group, level)
		if !slices.Contains(columns, column) {
			columns = append(columns, column)
		}
		return slices.Index(columns, column)
	}
	for _, level := range levels {
		place(level)
	}
	grain := slices.Clone(levels)
	slices.SortStableFunc(grain, func(a, b olap.LevelID) int { return cmp.Compare(place(a), place(b)) })
	return job{group: group, grain: grain, needs: appendNew(needs, countFacts), strays: true}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// aggregate runs a plan and keeps its result as a table, or returns nil if a sum overflows.
func (p *plan) aggregate(ctx context.Context, put segment.Put) (*segment.Table, error) {
	t := &segment.Table{Aggregation: &segment.Aggregation{Covers: p.needs}}
	samples := convert(p.numbering, p.samplesOf)
	for i, d := range p.numbering {
		key := segment.AggregationKey{Column: p.axes[d.axis].column, HoldsIDs: p.keepsIDs(d)}
		if !key.HoldsIDs {
			var err error
			if key.Samples, err = p.sealAll(ctx, &segment.Rows{Len: d.radix, Keys: samples[i : i+1]}, put); err != nil {
				return nil, err
			}
		}
		t.Aggregation.Keys = append(t.Aggregation.Keys, key)
	}
	err := p.inPasses(ctx, func(r *result, b box) (err error) {
		rows := &segment.Rows{Len: len(r.order)}
		if t.Aggregation.Accumulators, rows.Values, err = r.stored(ctx); err != nil {
			return err
		}
		for i, d := range r.plan.numbering {
			codes := d.codesIn(ctx, r.words)
			if t.Aggregation.Keys[i].HoldsIDs {
				codes = vector.Gather(samples[i][b[i].Lo:], codes)
			} else if b[i].Lo > 0 {
				codes = cancel.Map(ctx, codes, func(code uint32) uint32 { return code + b[i].Lo })
			}
			rows.Keys = append(rows.Keys, codes)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		segments, err := p.sealAll(ctx, rows, put)
		t.Segments = append(t.Segments, segments...)
		return err
	})
	if errors.Is(err, errOverflow) {
		return nil, ctx.Err()
	} else if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	return t, nil
}

// stored returns the lanes that an aggregation keeps of a result, and their values.
func (r *result) stored(ctx context.Context) (lanes []segment.Accumulator, all []vector.Numbers, err error) {
	for i, l := range r.plan.lanes {
		var values []int64
		fits := true
		switch l.Op {
		case segment.SumHigh:
			continue
		case segment.SumLow:
			l.Op = segment.Sum
			values, fits = r.sums(ctx, l.Column)
		default:
			values = r.lane(ctx, i)
		}
		if !fits {
			return nil, nil, errOverflow
		}
		lanes, all = append(lanes, l), append(all, vector.Numbers{Ints: values})
	}
	return lanes, all, nil
}

// keepsIDs reports whether a digit tells every id of its column from every other.
func (p *plan) keepsIDs(d *digit) bool {
	a := p.axes[d.axis]
	return d.radix == a.size && !slices.ContainsFunc(p.tables, func(t *segment.Table) bool { return !t.HoldsIDs(a.column) })
}

// samplesOf returns an id for each of a digit's codes.
func (p *plan) samplesOf(d *digit) []uint32 {
	a, samples := p.axes[d.axis], make([]uint32, d.radix)
	whole := a.size - len(a.samples)
	for entry, code := range d.codes {
		switch {
		case a.verdicts != nil && a.verdicts[entry] != 0:
		case entry < whole:
			samples[code] = uint32(entry)
		default:
			samples[code] = a.samples[entry-whole]
		}
	}
	return samples
}

// describeKeys works out which levels an aggregation serves, and how to tell when it no longer does.
func (db *DB) describeKeys(ctx context.Context, j job, s *segment.Aggregation) error {
	for i := range s.Keys {
		k := &s.Keys[i]
		if k.HoldsIDs {
			continue
		}
		all := db.Levels(j.group, k.Column)
		by := slices.DeleteFunc(slices.Clone(j.grain), func(level olap.LevelID) bool { return !slices.Contains(all, level) })
		classes, err := db.Classify(ctx, j.group, by)
		if err != nil {
			return err
		}
		k.IDs, k.Fingerprint = len(classes.Of), classes.fingerprint
		k.By = convert(by, func(level olap.LevelID) segment.LevelName { return segment.NameOf(db.Schema, level) })
		k.Serves = db.served(classes, all)
	}
	return nil
}

// sealAll compresses any number of rows that have no floats and no nulls.
func (p *plan) sealAll(ctx context.Context, rows *segment.Rows, put segment.Put) ([]segment.Segment, error) {
	segments := make([]segment.Segment, (rows.Len+segment.MaxRows-1)/segment.MaxRows)
	var next atomic.Int64
	return segments, inParallel(ctx, min(p.workers(), len(segments)), func(ctx context.Context, _ int) (err error) {
		for i := int(next.Add(1)) - 1; i < len(segments) && err == nil; i = int(next.Add(1)) - 1 {
			from := i * segment.MaxRows
			segments[i], err = segment.Seal(&segment.Rows{
				Len:    min(segment.MaxRows, rows.Len-from),
				Keys:   convert(rows.Keys, func(keys []uint32) []uint32 { return keys[from:] }),
				Values: convert(rows.Values, func(v vector.Numbers) vector.Numbers { return vector.Numbers{Ints: v.Ints[from:]} }),
			}, put)
			err = firstError(ctx, err)
		}
		return err
	})
}

// Weigh returns about how many lanes an aggregation of some facts has, and the bits that one fact brings to them.
func (db *DB) Weigh(group olap.GroupID, facts *segment.Table) (lanes, width float64) {
	for _, need := range db.aggregatedNeeds(group) {
		var widest, nulls int
		var digits floatsum.Digits
		for _, s := range facts.Segments {
			if need != countFacts && need.Column < len(s.Chunks) {
				c := &s.Chunks[need.Column]
				widest, nulls, digits = max(widest, bits.Len64(c.Span())), nulls+c.Nulls, digits.Union(c.Digits)
			}
		}
		switch n := float64(digits.Hi - digits.Lo); {
		case need.Op == segment.Sum && n > 0:
			lanes, width = lanes+n, width+n*floatsum.DigitBits
		case need.Op != segment.Count && need != countFacts:
			lanes, width = lanes+1, width+float64(widest)
		case nulls > 0 || need == countFacts:
			lanes++
		}
	}
	return lanes, width
}

// aggregatedNeeds returns the needs that an aggregation meets.
func (db *DB) aggregatedNeeds(group olap.GroupID) []segment.Accumulator {
	needs := db.needsOf(slices.Sorted(maps.Keys(db.Groups[group].Inputs)))
	return appendNew(slices.DeleteFunc(needs, func(need segment.Accumulator) bool { return need.Op == segment.Distinct }), countFacts)
}
