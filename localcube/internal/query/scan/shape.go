package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Levels lists the levels that a key column leads to without a bridge.
func (db *DB) Levels(g olap.GroupID, column int) []olap.LevelID {
	var levels []olap.LevelID
	for i := range db.Schema.Levels {
		if level := olap.LevelID(i); db.Schema.Reaches(g, level) {
			if at, bridged := db.keyOf(g, level); at == column && !bridged {
				levels = append(levels, level)
			}
		}
	}
	return levels
}

// demand is what a job asks of a table.
type demand struct {
	levels []levelDemand
	needs  []segment.Accumulator
}

type levelDemand struct {
	name    segment.LevelName
	column  int
	bridged bool
}

func (db *DB) demandOf(g olap.GroupID, levels []olap.LevelID, needs []segment.Accumulator) demand {
	return demand{needs: needs, levels: convert(levels, func(level olap.LevelID) levelDemand {
		column, bridged := db.keyOf(g, level)
		return levelDemand{segment.NameOf(db.Schema, level), column, bridged}
	})}
}

// metBy reports whether an aggregation has all that is demanded.
func (d demand) metBy(t *segment.Table) bool {
	for _, level := range d.levels {
		at, ok := t.Aggregation.KeyOn(level.column)
		if !ok {
			return false
		}
		if key := &t.Aggregation.Keys[at]; !key.HoldsIDs && (level.bridged || !slices.Contains(key.Serves, level.name)) {
			return false
		}
	}
	return !slices.ContainsFunc(d.needs, func(need segment.Accumulator) bool {
		if need.Op == segment.Distinct {
			return !t.HoldsIDs(need.Column)
		}
		return !slices.Contains(t.Aggregation.Covers, need)
	})
}

// smallest returns the table of a partition that meets a demand with the
// fewest rows, or nil if the question must go to its source.
func (p *Partition) smallest(d demand) *segment.Table {
	best := p.Facts
	for _, t := range p.Aggregations {
		if t.Aggregation != nil && d.metBy(t) && (best == nil || t.Rows() < best.Rows()) {
			best = t
		}
	}
	return best
}

// appendSamples appends the sample of each class, which must be below ids.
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
