package scan

import (
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// route picks a table, or else the source, for each partition.
func (db *DB) route(q *query) {
	if q.group == olap.NoGroup || q.filter.Nothing() {
		return
	}
	d := db.demandOf(q.group, levelsOf(q.grain, q.filter), q.needs)
	for i := range db.Groups[q.group].Partitions {
		p := &db.Groups[q.group].Partitions[i]
		if t := p.smallest(d); t != nil {
			q.tables = append(q.tables, t)
		} else if p.Remote != nil && p.Remote.Touches(q.filter) {
			q.remotes = append(q.remotes, p)
		}
	}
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
	d := demand{needs: needs}
	for _, level := range levels {
		column, bridged := db.keyOf(g, level)
		d.levels = append(d.levels, levelDemand{segment.NameOf(db.Schema, level), column, bridged})
	}
	return d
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
		if isDistinct(need) {
			return !t.HoldsIDs(need.Column)
		}
		return !slices.Contains(t.Aggregation.Covers, need)
	})
}

// smallest returns the table of a partition that meets a demand with the
// fewest rows, or nil if the query must go to its source.
func (p *Partition) smallest(d demand) *segment.Table {
	best := p.Facts
	for _, t := range p.Aggregations {
		if t.Aggregation != nil && d.metBy(t) && (best == nil || t.Rows() < best.Rows()) {
			best = t
		}
	}
	return best
}
