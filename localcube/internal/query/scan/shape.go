package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// shape says what an aggregation holds. Its columns are its keys, then its lanes.
type shape struct {
	name   string
	keys   []shapeKey
	covers []lane // the needs that it meets
	lanes  []lane // a missing count equals that of the facts; any other missing lane is zero
}

// shapeKey stands for a key column of the facts. It holds classes of ids, and
// has a sample id for each, which is looked up as a fact's would be. So an
// aggregation knows no ordinals, and outlives new and renamed members.
type shapeKey struct {
	column      int
	whole       bool        // it holds the ids themselves, and the rest is not set
	ids         int         // how many there were
	by          []LevelName // ids are in one class if they agree at these levels
	fingerprint uint64      // of which ids shared a class
	serves      []LevelName // the levels at which the ids of every class agree
	samples     []Segment
}

// LevelName names a level in a way that lasts from one version to the next.
type LevelName struct {
	Dimension string `json:"dimension"`
	Hierarchy string `json:"hierarchy"`
	Depth     int    `json:"depth"`
}

// NameOf returns a level's lasting name.
func NameOf(s *olap.Schema, level olap.LevelID) LevelName {
	h := &s.Hierarchies[s.Levels[level].Hierarchy]
	return LevelName{s.Dimensions[h.Dimension].Name, h.Name, s.Depth(level)}
}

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

// keyOn returns the key that stands for a column of the facts, or -1.
func (s *shape) keyOn(column int) int {
	for i := range s.keys {
		if s.keys[i].column == column {
			return i
		}
	}
	return -1
}

// holdsIDs reports whether a table has the very ids of a column. Facts, whose shape is nil, do.
func (s *shape) holdsIDs(column int) bool {
	if s == nil {
		return true
	}
	at := s.keyOn(column)
	return at >= 0 && s.keys[at].whole
}

// columnOf returns the column that holds a lane, or -1.
func (s *shape) columnOf(l lane) int {
	if l.op == opDistinct {
		return s.keyOn(l.column)
	}
	at := slices.Index(s.lanes, l)
	if at < 0 && l.op == opCount {
		at = slices.Index(s.lanes, countFacts)
	}
	if at < 0 {
		return -1
	}
	return len(s.keys) + at
}

// demand is what a job asks of a table.
type demand struct {
	levels []levelDemand
	needs  []lane
}

type levelDemand struct {
	name    LevelName
	column  int
	bridged bool
}

func (db *DB) demandOf(g olap.GroupID, levels []olap.LevelID, needs []lane) demand {
	return demand{needs: needs, levels: convert(levels, func(level olap.LevelID) levelDemand {
		column, bridged := db.keyOf(g, level)
		return levelDemand{NameOf(db.Schema, level), column, bridged}
	})}
}

func (s *shape) meets(d demand) bool {
	for _, level := range d.levels {
		at := s.keyOn(level.column)
		if at < 0 || !s.keys[at].whole && (level.bridged || !slices.Contains(s.keys[at].serves, level.name)) {
			return false
		}
	}
	return !slices.ContainsFunc(d.needs, func(need lane) bool {
		if need.op == opDistinct {
			return !s.holdsIDs(need.column)
		}
		return !slices.Contains(s.covers, need)
	})
}

// smallest returns the table of a partition that meets a demand with the
// fewest rows, or nil if the question must go to its source.
func (p *Partition) smallest(d demand) *Table {
	best := p.Facts
	for _, t := range p.Aggregations {
		if t.shape != nil && t.shape.meets(d) && (best == nil || t.Rows() < best.Rows()) {
			best = t
		}
	}
	return best
}

// appendSamples appends the sample of each class, which must be below ids.
func (db *DB) appendSamples(ctx context.Context, samples []uint32, k *shapeKey, ids int) ([]uint32, error) {
	r := reader{store: db.Store, cache: db.Cache}
	for i := range k.samples {
		s := &k.samples[i]
		if len(s.chunks) != 1 || s.chunks[0].Min < 0 || s.chunks[0].Max >= int64(ids) {
			return nil, errStrayKey
		}
		r.start(s)
		c, err := r.column(ctx, 0)
		if err != nil {
			return nil, err
		}
		had := len(samples)
		samples = append(samples, make([]uint32, s.Rows)...)
		for i, offset := range c.Offsets(samples[had:], column.Pick{Len: s.Rows}) {
			samples[had+i] = uint32(c.Min) + offset
		}
	}
	return samples, nil
}
