// Package pushdown answers slice requests from facts that stay in a database.
//
// A request becomes one SELECT on the fact table alone. Members live in the cube
// file, so the statement carries what it needs of them: a filter as the keys
// that it admits, and a grain as a map from keys to classes of keys that the
// request cannot tell apart. Nothing is joined, and an answer always fits the
// members that the file shows. Where a map would be too long, the database
// groups by the key itself.
//
// The result is then scanned like stored facts, each class under one of its
// keys. That settles whatever the statement left open: it need only select at
// least the admitted facts, and group them at least as finely as the grain.
package pushdown

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// mostRows bounds the result of one statement.
const mostRows = 50_000_000

// factRows is how many single facts are read before they are passed on.
const factRows = 4096

// partition is facts in a database, and what the cube file knows of them. It
// never changes, and is safe for concurrent use.
type partition struct {
	Schema *olap.Schema
	Store  scan.Store
	Facts  *input.Live
	// Bounds narrows the query of Facts to this partition's part of it.
	Bounds olap.Filter
	// Except, if not nil, narrows it further.
	Except *exclusion
	// MayHaveChanged says that the facts may have changed since they were processed.
	MayHaveChanged bool
	// Gap, if not nil, must have no rows.
	Gap *gap
	// Decided lists the key columns whose orphans are not this partition's concern.
	Decided []int
	// Keys describes each key column, and Columns gives each dimension its own.
	Keys    []key
	Columns map[olap.DimensionID]int
	// Measures gives the field of each measure that has one.
	Measures map[olap.MeasureID]int
	// Aliased has the fields whose distinct values the database cannot count.
	Aliased map[*input.LiveField]*aliasedKey
}

// key is the fields of a fact that lead to some dimensions.
type key struct {
	Fields []int
	Known  *rowset.Dictionary
	// Optional says that a fact whose key has no member may be one to leave out.
	// Rejected then tells, for a key that the file does not know.
	Optional bool
	Rejected func(context.Context, rowset.Rows) (bool, error)
	Closed   map[olap.LevelID]bool // see [closedLevels]
	// Respellable says that a key which the file does not know may be a new spelling of one that it does.
	Respellable bool
	Joined      joining
}

// within narrows a filter to the partition's bounds.
func (p *partition) within(ctx context.Context, f olap.Filter) (olap.Filter, error) {
	return rollup.And(ctx, f, p.Bounds)
}

// read answers a request.
func (p *partition) read(ctx context.Context, r olap.Request) (_ *olap.Slice, _ olap.Origin, err error) {
	start := time.Now()
	if r.Filter, err = p.within(ctx, r.Filter); err != nil {
		return nil, olap.Origin{}, err
	}
	slice, origin, err := p.summarize(ctx, r, allClasses)
	if errors.Is(err, errNeedKeys) {
		slice, origin, err = p.summarize(ctx, r, someClasses)
	}
	origin.Elapsed = time.Since(start)
	return slice, origin, err
}

func (p *partition) summarize(ctx context.Context, r olap.Request, by grouping) (*olap.Slice, olap.Origin, error) {
	keys, err := p.planKeys(ctx, r.Group, r.Grain, r.Filter, by)
	if err != nil {
		return nil, olap.Origin{}, err
	}
	level := countDistinct
	for _, k := range keys {
		if k.splitsCells {
			level = addUp
		}
	}
	for ; ; level-- {
		s := p.summary(ctx, r, keys, level)
		slice, err := s.run(ctx)
		if errors.Is(err, errUnsure) && level > listValues {
			continue
		}
		where := fmt.Sprintf("%s: %s", p.Facts.Dialect, abridge(s.sql))
		return slice, olap.Origin{Where: where, RowsRead: s.result.total}, err
	}
}

// list yields single facts.
func (p *partition) list(ctx context.Context, r olap.FactRequest, yield func(*olap.Slice) bool) (err error) {
	if r.Filter, err = p.within(ctx, r.Filter); err != nil {
		return err
	}
	r.Partition = ""
	keys, err := p.planKeys(ctx, r.Group, r.Levels, r.Filter, noClasses)
	if err != nil {
		return err
	}
	s := &statement{dialect: p.Facts.Dialect}
	rows := newResult(ctx, p, r.Group, keys, s)
	var measures []olap.MeasureID
	for _, m := range r.Measures {
		measures = append(measures, rows.addFact(ctx, s, p.Schema.Measures[m], p.fieldOf(m)))
	}
	r.Measures = measures
	text, err := s.write(p.Facts, false)
	if err != nil {
		return err
	}
	flush := func() (more bool, err error) {
		db, err := rows.take()
		if err != nil {
			return false, err
		}
		for slice, err := range db.Facts(ctx, r) {
			if err != nil || !yield(slice) {
				return false, err
			}
			if r.Limit > 0 {
				if r.Limit -= int64(slice.Rows); r.Limit <= 0 {
					return false, nil
				}
			}
		}
		return true, nil
	}
	for row, err := range p.Facts.Rows(ctx, text) {
		if err == nil {
			err = rows.add(row)
		}
		more := err == nil
		if more && rows.open.Len == factRows {
			more, err = flush()
		}
		if !more {
			return err
		}
	}
	_, err = flush()
	return err
}

// fieldOf returns nil for a count of facts.
func (p *partition) fieldOf(m olap.MeasureID) *input.LiveField {
	if i, ok := p.Measures[m]; ok {
		return &p.Facts.Fields[i]
	}
	return nil
}
