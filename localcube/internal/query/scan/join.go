package scan

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// join is a key column that the grain or the filter concerns. Its entries are
// the column's ids, if any table holds those, and then the codes of each
// aggregation. With a bridge they are the dimension's rows, and one for no row.
//
// For example, a request may read one partition's facts, which have 365 days, and
// another's aggregation by month. The entries 0 to 364 are then the days, and 365 to
// 376 the months. So one lookup serves both tables, and their rows reach the same cells.
type join struct {
	column      int
	dimension   olap.DimensionID // matters with a bridge only
	bridge      *Bridge
	noRow       []uint32                  // with a bridge, just the last entry
	size        int                       // the number of entries
	samples     []uint32                  // an id for each entry that is a code
	ordinals    map[olap.LevelID][]uint32 // the member of each entry
	admitted    bitset.Set                // the entries that the filter admits; nil for all
	selectivity float64                   // the part of the entries that is admitted
}

func (j *join) admits(entry uint32) bool { return j.admitted == nil || j.admitted.Has(entry) }

// eachAdmitted yields the admitted entries in order.
func (j *join) eachAdmitted() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for first := 0; first < j.size; first += 64 {
			word := ^uint64(0) >> max(0, first+64-j.size)
			if j.admitted != nil {
				word = j.admitted[first/64]
			}
			for ; word != 0; word &= word - 1 {
				if !yield(uint32(first + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// levelsOf lists the levels of a grain and a filter, each once.
func levelsOf(grain []olap.LevelID, filter olap.Filter) []olap.LevelID {
	levels := slices.Concat(grain, filter.Levels())
	slices.Sort(levels)
	return slices.Compact(levels)
}

// keyOf returns the column that leads to a level, and whether by way of a bridge.
func (db *DB) keyOf(g olap.GroupID, level olap.LevelID) (column int, bridged bool) {
	if g == olap.NoGroup {
		return 0, false
	}
	d := db.Schema.DimensionOf(level)
	return db.Groups[g].Keys[d], db.Schema.Groups[g].Link(d).ManyToMany
}

// Levels lists the levels that a key column leads to without a bridge.
func (db *DB) Levels(g olap.GroupID, column int) []olap.LevelID {
	var levels []olap.LevelID
	for level := range olap.LevelID(len(db.Schema.Levels)) {
		if !db.Schema.Reaches(g, level) {
			continue
		}
		if at, bridged := db.keyOf(g, level); at == column && !bridged {
			levels = append(levels, level)
		}
	}
	return levels
}

func (p *plan) findJoins(ctx context.Context) error {
	for _, level := range levelsOf(p.grain, p.filter) {
		ordinals, err := p.db.Store.Ordinals(ctx, p.group, level)
		if err = firstError(ctx, err); err != nil {
			return err
		}
		j, err := p.joinFor(ctx, level)
		if err != nil {
			return err
		}
		j.ordinals[level] = ordinals
		j.size = max(j.size, len(ordinals)) // dimensions that share a column may know of different numbers of ids
	}
	for _, j := range p.joins {
		if err := p.listEntries(ctx, j); err != nil {
			return err
		}
	}
	return nil
}

// joinFor returns the join that leads to a level, which it adds if it is new.
func (p *plan) joinFor(ctx context.Context, level olap.LevelID) (j *join, err error) {
	column, bridged := p.db.keyOf(p.group, level)
	dimension := p.db.Schema.DimensionOf(level)
	for _, j := range p.joins {
		if j.column == column && (j.bridge != nil) == bridged && (!bridged || j.dimension == dimension) {
			return j, nil
		}
	}
	j = &join{column: column, dimension: dimension, ordinals: map[olap.LevelID][]uint32{}, selectivity: 1}
	p.joins = append(p.joins, j)
	if bridged {
		j.bridge, err = p.db.Store.Bridge(ctx, p.group, dimension)
	}
	return j, err
}

// joinOf returns the index of the join that has a level of the grain or the filter.
func (p *plan) joinOf(level olap.LevelID) int {
	return slices.IndexFunc(p.joins, func(j *join) bool {
		_, ok := j.ordinals[level]
		return ok
	})
}

func (p *plan) bridged() bool {
	return slices.ContainsFunc(p.joins, func(j *join) bool { return j.bridge != nil })
}

// fanOut estimates how many cells a fact lies in.
func (p *plan) fanOut() float64 {
	cells := 1.0
	for _, j := range p.joins {
		if j.bridge != nil {
			cells *= max(1, j.selectivity*float64(len(j.bridge.Rows))/float64(max(1, len(j.bridge.Start))))
		}
	}
	return cells
}

// listEntries gives a join its entries, and each input its place among them.
func (p *plan) listEntries(ctx context.Context, j *join) (err error) {
	ids := j.size
	if j.bridge != nil {
		ids++
	}
	idEntries := 0
	if len(p.inputs) == 0 || slices.ContainsFunc(p.tables, func(t *segment.Table) bool { return t.HoldsIDs(j.column) }) {
		idEntries = ids
	}
	for _, in := range p.inputs {
		key := inputKey{column: j.column, size: ids}
		if a := in.table.Aggregation; a != nil {
			key.column, _ = a.KeyOn(j.column) // it was chosen for having the key
		}
		if !in.table.HoldsIDs(j.column) {
			before := len(j.samples)
			if j.samples, err = p.db.appendSamples(ctx, j.samples, &in.table.Aggregation.Keys[key.column], ids); err != nil {
				return err
			}
			key.base = idEntries + before
			key.size = len(j.samples) - before
		}
		in.keys = append(in.keys, key)
	}
	j.size = idEntries + len(j.samples)
	if j.bridge != nil {
		j.noRow = []uint32{uint32(j.size - 1)}
	}
	for level, ordinals := range j.ordinals {
		ordinals = padded(ordinals, ids)
		entries := slices.Grow(ordinals[:idEntries:idEntries], len(j.samples))
		for _, id := range j.samples {
			entries = append(entries, ordinals[id])
		}
		j.ordinals[level] = entries
	}
	return nil
}

// appendSamples appends the sample id of each code of a key, which must be below ids.
func (db *DB) appendSamples(ctx context.Context, samples []uint32, k *segment.AggregationKey, ids int) ([]uint32, error) {
	r := segment.Reader{Blobs: db.Store, Cache: db.Cache}
	for i := range k.Samples {
		s := &k.Samples[i]
		if len(s.Chunks) != 1 || s.Chunks[0].Max >= int64(ids) {
			return nil, segment.ErrUnknownKey
		}
		r.Start(s)
		more, err := r.IDs(ctx, 0)
		if err != nil {
			return nil, err
		}
		samples = append(samples, more...)
	}
	return samples, nil
}

// padded returns ordinals for at least n ids.
func padded(ordinals []uint32, n int) []uint32 {
	if len(ordinals) >= n {
		return ordinals
	}
	longer := make([]uint32, n)
	column.Fill(longer[copy(longer, ordinals):], Absent)
	return longer
}
