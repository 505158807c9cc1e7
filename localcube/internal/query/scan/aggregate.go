package scan

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"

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

// Aggregate adds up a partition's facts by some levels, for all measures. It
// reads the smallest of the partition's tables that will do. The levels are
// not many-to-many. It returns nil if a sum overflows, as only a query may say so.
func (db *DB) Aggregate(
	ctx context.Context, group olap.GroupID, from Partition, levels []olap.LevelID, out Output,
) (t *segment.Table, err error) {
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
		t.Aggregation.Name = db.aggregationName(levels)
		return db.describeKeys(ctx, j, t.Aggregation)
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// aggregationName returns a name such as "Month x Brand".
func (db *DB) aggregationName(levels []olap.LevelID) string {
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
	columnOf := func(level olap.LevelID) int {
		column, _ := db.keyOf(group, level)
		return column
	}
	columns := convert(levels, columnOf)
	firstUse := func(level olap.LevelID) int { return slices.Index(columns, columnOf(level)) }
	grain := slices.Clone(levels)
	slices.SortStableFunc(grain, func(a, b olap.LevelID) int { return cmp.Compare(firstUse(a), firstUse(b)) })
	return job{group: group, grain: grain, needs: appendNew(needs, countFacts), keepAbsent: true}
}

// aggregatedNeeds returns the needs that an aggregation meets.
func (db *DB) aggregatedNeeds(group olap.GroupID) []segment.Accumulator {
	needs := db.needsOf(slices.Sorted(maps.Keys(db.Groups[group].Inputs)))
	return appendNew(slices.DeleteFunc(needs, isDistinct), countFacts)
}

// aggregate runs a plan and keeps its result as a table, or returns nil if a sum overflows.
func (p *plan) aggregate(ctx context.Context, put segment.Put) (_ *segment.Table, err error) {
	a := &segment.Aggregation{Covers: p.needs}
	t := &segment.Table{Aggregation: a}
	samples := convert(p.numbering, p.samplesOf)
	for i, d := range p.numbering {
		key := segment.AggregationKey{Column: p.joins[d.join].column, HoldsIDs: p.keepsIDs(d)}
		if !key.HoldsIDs {
			if key.Samples, err = p.sealAll(ctx, &segment.Rows{Len: d.radix, Keys: samples[i : i+1]}, put); err != nil {
				return nil, err
			}
		}
		a.Keys = append(a.Keys, key)
	}
	err = p.inPasses(ctx, func(r *result, cells cellRange) (err error) {
		rows := &segment.Rows{Len: r.rows}
		if a.Accumulators, rows.Values, err = r.stored(); err != nil {
			return err
		}
		for i, d := range r.plan.numbering {
			if err := ctx.Err(); err != nil {
				return err
			}
			codes := d.codesIn(make([]uint32, r.rows), r.words[d.word])
			for row := range codes {
				codes[row] += cells[i].Lo
			}
			if a.Keys[i].HoldsIDs {
				codes = vector.Gather(samples[i], codes)
			}
			rows.Keys = append(rows.Keys, codes)
		}
		segments, err := p.sealAll(ctx, rows, put)
		t.Segments = append(t.Segments, segments...)
		return err
	})
	if errors.Is(err, errOverflow) {
		return nil, ctx.Err()
	}
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	return t, nil
}

// stored returns the accumulators that an aggregation keeps of a result, and their values.
func (r *result) stored() (kept []segment.Accumulator, columns []vector.Numbers, err error) {
	for _, acc := range r.plan.accumulators {
		if acc.Op == segment.SumHigh {
			continue
		}
		if acc.Op == segment.SumLow {
			acc.Op = segment.Sum
		}
		values, err := r.column(acc)
		if err != nil {
			return nil, nil, err
		}
		kept = append(kept, acc)
		columns = append(columns, vector.Numbers{Ints: values})
	}
	return kept, columns, nil
}

// keepsIDs reports whether a digit tells every id of its column from every other.
func (p *plan) keepsIDs(d *digit) bool {
	j := p.joins[d.join]
	return d.radix == j.size && !slices.ContainsFunc(p.tables, func(t *segment.Table) bool { return !t.HoldsIDs(j.column) })
}

// samplesOf returns an id for each of a digit's codes.
func (p *plan) samplesOf(d *digit) []uint32 {
	j := p.joins[d.join]
	samples := make([]uint32, d.radix)
	idEntries := j.size - len(j.samples)
	for entry, code := range d.codes {
		switch {
		case !j.admits(uint32(entry)):
		case entry < idEntries:
			samples[code] = uint32(entry)
		default:
			samples[code] = j.samples[entry-idEntries]
		}
	}
	return samples
}

// sealAll compresses any number of rows that have no floats and no nulls.
func (p *plan) sealAll(ctx context.Context, rows *segment.Rows, put segment.Put) ([]segment.Segment, error) {
	segments := make([]segment.Segment, (rows.Len+segment.MaxRows-1)/segment.MaxRows)
	err := ForEach(ctx, len(segments), p.workers(), func(_ context.Context, i int) (err error) {
		from := i * segment.MaxRows
		segments[i], err = segment.Seal(&segment.Rows{
			Len:    min(segment.MaxRows, rows.Len-from),
			Keys:   convert(rows.Keys, func(keys []uint32) []uint32 { return keys[from:] }),
			Values: convert(rows.Values, func(v vector.Numbers) vector.Numbers { return vector.Numbers{Ints: v.Ints[from:]} }),
		}, put)
		return err
	})
	return segments, err
}

// AggregationWidth returns about how many accumulators an aggregation of some facts has, and the bits that one fact brings to them.
func (db *DB) AggregationWidth(group olap.GroupID, facts *segment.Table) (accumulators, width float64) {
	for _, need := range db.aggregatedNeeds(group) {
		if need == countFacts {
			accumulators++
			continue
		}
		var widest, nulls int
		var digits floatsum.Digits
		for _, s := range facts.Segments {
			if need.Column < len(s.Chunks) {
				c := &s.Chunks[need.Column]
				widest = max(widest, bits.Len64(c.Span()))
				nulls += c.Nulls
				digits = digits.Union(c.Digits)
			}
		}
		switch {
		case need.Op == segment.Sum && digits.Len() > 0:
			accumulators += float64(digits.Len())
			width += float64(digits.Len()) * floatsum.DigitBits
		case need.Op != segment.Count:
			accumulators++
			width += float64(widest)
		case nulls > 0:
			accumulators++
		}
	}
	return accumulators, width
}
