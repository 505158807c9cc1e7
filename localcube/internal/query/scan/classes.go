package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// Classes divides the ids of a key column. It never changes.
type Classes struct {
	Of        []uint32 // each id's class
	Count     int
	Determine []olap.LevelID // the levels at which the ids of every class agree

	fingerprint uint64 // of which ids share a class, whatever the classes' order
}

// Classify puts together the ids that agree at some levels of one key column.
func (db *DB) Classify(ctx context.Context, group olap.GroupID, levels []olap.LevelID) (*Classes, error) {
	key := fmt.Sprint(group, levels)
	if known, ok := db.classes.Load(key); ok {
		classes, _ := known.(*Classes)
		return classes, nil
	}
	classes, err := db.classify(ctx, group, levels, olap.None)
	if err == nil {
		db.classes.Store(key, classes)
	}
	return classes, err
}

// classify looks only at the ids below a bound.
func (db *DB) classify(ctx context.Context, group olap.GroupID, levels []olap.LevelID, bound int64) (*Classes, error) {
	p, err := db.plan(ctx, job{group: group, grain: levels, strays: true})
	if err != nil {
		return nil, err
	}
	d := p.numbering[0]
	c := &Classes{Of: d.codes[:min(int64(len(d.codes)), bound)], Count: d.radix}
	first := make([]uint32, c.Count) // id, plus one
	for id, class := range c.Of {
		if first[class] == 0 {
			first[class] = uint32(id) + 1
		}
		c.fingerprint = hash(c.fingerprint ^ uint64(first[class]))
	}
	for _, level := range db.Levels(group, p.axes[0].column) {
		ordinals, err := db.Store.Ordinals(ctx, group, level)
		if err = firstError(ctx, err); err != nil {
			return nil, err
		}
		if c.agree(padded(ordinals, len(c.Of)), first) {
			c.Determine = append(c.Determine, level)
		}
	}
	return c, nil
}

func (c *Classes) agree(ordinals, first []uint32) bool {
	for id, class := range c.Of {
		if ordinals[id] != ordinals[first[class]-1] {
			return false
		}
	}
	return true
}

// served names the levels that classes determine. Namesakes stand or fall together.
func (db *DB) served(c *Classes, all []olap.LevelID) []segment.LevelName {
	names := convert(c.Determine, func(level olap.LevelID) segment.LevelName { return segment.NameOf(db.Schema, level) })
	for _, level := range all {
		if !slices.Contains(c.Determine, level) {
			names = slices.DeleteFunc(names, func(name segment.LevelName) bool { return name == segment.NameOf(db.Schema, level) })
		}
	}
	return names
}

// Stale reports whether a change to a dimension has made an aggregation
// wrong: whether ids that it added up no longer belong together.
func (db *DB) Stale(ctx context.Context, group olap.GroupID, aggregation *segment.Table) (bool, error) {
	if aggregation.Aggregation == nil {
		return false, nil
	}
	for _, k := range aggregation.Aggregation.Keys {
		if k.HoldsIDs {
			continue
		}
		all := db.Levels(group, k.Column)
		by := slices.DeleteFunc(slices.Clone(all), func(level olap.LevelID) bool {
			return !slices.Contains(k.By, segment.NameOf(db.Schema, level))
		})
		if len(by) == 0 {
			return true, nil
		}
		classes, err := db.Classify(ctx, group, by)
		if err == nil && len(classes.Of) > k.IDs {
			classes, err = db.classify(ctx, group, by, int64(k.IDs))
		}
		if err != nil {
			return false, err
		}
		serves := db.served(classes, all)
		if len(classes.Of) < k.IDs || classes.fingerprint != k.Fingerprint ||
			slices.ContainsFunc(k.Serves, func(name segment.LevelName) bool { return !slices.Contains(serves, name) }) {
			return true, nil
		}
	}
	return false, nil
}
