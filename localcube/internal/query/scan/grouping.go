package scan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Grouping gives one code to the ids of a key column that agree at some levels. It never changes.
//
// If the days 0 to 3 lie in January, January, February and February, the grouping by month has
// the codes 0, 0, 1, 1. It determines month and year, since a code's days agree there, but not day.
type Grouping struct {
	Codes      []uint32 // by id
	Count      int      // of codes
	Determines []olap.LevelID

	fingerprint uint64 // of which ids share a code, whatever the codes' order
}

// GroupIDs returns the grouping by some levels of one key column.
func (db *DB) GroupIDs(ctx context.Context, group olap.GroupID, levels []olap.LevelID) (*Grouping, error) {
	key := fmt.Sprint(group, levels)
	if known, ok := db.groupings.Load(key); ok {
		grouping, _ := known.(*Grouping)
		return grouping, nil
	}
	grouping, err := db.groupFirstIDs(ctx, group, levels, math.MaxInt)
	if err == nil {
		db.groupings.Store(key, grouping)
	}
	return grouping, err
}

// groupFirstIDs looks only at the ids below a bound.
func (db *DB) groupFirstIDs(ctx context.Context, group olap.GroupID, levels []olap.LevelID, bound int) (*Grouping, error) {
	p, err := db.plan(ctx, job{group: group, grain: levels, keepAbsent: true})
	if err != nil {
		return nil, err
	}
	d := p.numbering[0]
	g := &Grouping{Codes: d.codes[:min(len(d.codes), bound)], Count: d.radix}
	first := make([]uint32, g.Count) // for each code, its first id plus one
	for id, code := range g.Codes {
		if first[code] == 0 {
			first[code] = uint32(id) + 1
		}
		g.fingerprint = hash(g.fingerprint ^ uint64(first[code]))
	}
	for _, level := range db.Levels(group, p.joins[0].column) {
		ordinals, err := db.Store.Ordinals(ctx, group, level)
		if err = firstError(ctx, err); err != nil {
			return nil, err
		}
		if g.agree(padded(ordinals, len(g.Codes)), first) {
			g.Determines = append(g.Determines, level)
		}
	}
	return g, nil
}

// agree reports whether every id has the member that the first id of its code has.
func (g *Grouping) agree(ordinals, first []uint32) bool {
	for id, code := range g.Codes {
		if ordinals[id] != ordinals[first[code]-1] {
			return false
		}
	}
	return true
}

// served names the levels that a grouping determines. A name that several levels have is listed only if it determines them all.
func (db *DB) served(g *Grouping, all []olap.LevelID) []segment.LevelName {
	names := convert(g.Determines, db.nameOf)
	for _, level := range all {
		if !slices.Contains(g.Determines, level) {
			names = slices.DeleteFunc(names, func(name segment.LevelName) bool { return name == db.nameOf(level) })
		}
	}
	return names
}

func (db *DB) nameOf(level olap.LevelID) segment.LevelName { return segment.NameOf(db.Schema, level) }

// describeKeys records which levels a new aggregation serves, and what [DB.Stale] needs to tell when it no longer does.
func (db *DB) describeKeys(ctx context.Context, j job, a *segment.Aggregation) error {
	for i := range a.Keys {
		k := &a.Keys[i]
		if k.HoldsIDs {
			continue
		}
		all := db.Levels(j.group, k.Column)
		by := slices.DeleteFunc(slices.Clone(j.grain), func(level olap.LevelID) bool { return !slices.Contains(all, level) })
		grouping, err := db.GroupIDs(ctx, j.group, by)
		if err != nil {
			return err
		}
		k.IDs = len(grouping.Codes)
		k.Fingerprint = grouping.fingerprint
		k.By = convert(by, db.nameOf)
		k.Serves = db.served(grouping, all)
	}
	return nil
}

// Stale reports whether a change to a dimension has made an aggregation
// wrong: whether ids that it added up no longer belong together.
func (db *DB) Stale(ctx context.Context, group olap.GroupID, t *segment.Table) (bool, error) {
	if t.Aggregation == nil {
		return false, nil
	}
	for i := range t.Aggregation.Keys {
		if stale, err := db.staleKey(ctx, group, &t.Aggregation.Keys[i]); stale || err != nil {
			return stale, err
		}
	}
	return false, nil
}

func (db *DB) staleKey(ctx context.Context, group olap.GroupID, k *segment.AggregationKey) (bool, error) {
	if k.HoldsIDs {
		return false, nil
	}
	all := db.Levels(group, k.Column)
	by := slices.DeleteFunc(slices.Clone(all), func(level olap.LevelID) bool { return !slices.Contains(k.By, db.nameOf(level)) })
	if len(by) == 0 {
		return true, nil
	}
	grouping, err := db.GroupIDs(ctx, group, by)
	if err == nil && len(grouping.Codes) > k.IDs { // the aggregation has no facts of newer ids
		grouping, err = db.groupFirstIDs(ctx, group, by, k.IDs)
	}
	if err != nil {
		return false, err
	}
	serves := db.served(grouping, all)
	lostLevel := slices.ContainsFunc(k.Serves, func(name segment.LevelName) bool { return !slices.Contains(serves, name) })
	return lostLevel || len(grouping.Codes) < k.IDs || grouping.fingerprint != k.Fingerprint, nil
}
