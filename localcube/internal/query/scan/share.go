package scan

import (
	"context"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// A batch often asks one question at several depths, or for several periods.
// Where it pays, the rows are read once into a summary, an aggregation that
// lives for the batch alone, and each question is put to that.
const (
	leastShared    = 100_000 // rows below which a second pass costs less than planning to avoid it
	summaryRowCost = 24      // of gathering, compressing and rereading a row of a summary, in rows scanned
	maxSharers     = 256     // questions that are compared with each other
)

// sharing is questions that one summary can answer.
type sharing struct {
	questions []*question
	rows      float64 // that a scan for them all reads
}

func (db *DB) shareScans(ctx context.Context, questions []*question) error {
	var all []*sharing
	for _, q := range questions {
		if len(questions) < 2 || !db.shareable(q) {
			continue
		}
		one := &sharing{questions: []*question{q}, rows: float64(rowsOf(q.tables))}
		at := slices.IndexFunc(all[:min(len(all), maxSharers)], func(s *sharing) bool { return db.joins(s, one) })
		if at < 0 {
			all = append(all, one)
		} else {
			all[at].questions = append(all[at].questions, q)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, s := range all {
		if len(s.questions) > 1 {
			if err := db.summarise(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func rowsOf(tables []*segment.Table) (n int64) {
	for _, t := range tables {
		n += t.Rows()
	}
	return n
}

func (db *DB) shareable(q *question) bool {
	// comparing large filters costs more than it saves
	return rowsOf(q.tables) >= leastShared && rollup.Work(q.filter.Products()) < cancel.Brief &&
		!slices.ContainsFunc(q.needs, func(need segment.Accumulator) bool { return need.Op == segment.Distinct }) &&
		!slices.ContainsFunc(levelsOf(q.grain, q.filter), func(level olap.LevelID) bool {
			_, bridged := db.keyOf(q.group, level)
			return bridged
		})
}

// joins reports whether one scan for both is cheaper than one each.
func (db *DB) joins(s, other *sharing) bool {
	if first, q := s.questions[0], other.questions[0]; len(s.questions) >= maxSharers || !slices.Equal(first.tables, q.tables) {
		return false
	}
	return db.costOf(slices.Concat(s.questions, other.questions), s.rows) < db.costOf(s.questions, s.rows)+
		db.costOf(other.questions, s.rows)
}

// costOf guesses, from the schema alone, the work of answering questions together.
func (db *DB) costOf(questions []*question, rows float64) float64 {
	const unavoidable = 0.25 // the part of a scan that a filter does not save, as a guess
	j := db.summaryJob(questions)
	cells, share := 1.0, 0.0
	for _, level := range j.grain {
		members := float64(db.Schema.Levels[level].Count)
		for _, above := range j.filter.Levels() {
			set, bounded := rollup.Projection(j.filter.Products(), above)
			if bounded && db.Schema.Levels[above].Hierarchy == db.Schema.Levels[level].Hierarchy {
				members = min(members, float64(db.Schema.Levels[level].Count)*db.fraction(above, set))
			}
		}
		cells *= max(1, members)
	}
	for _, product := range j.filter.Products() {
		part := 1.0
		for _, term := range product {
			part *= db.fraction(term.Level, term.Members)
		}
		share += part
	}
	share = min(1, share)
	cost := rows * (unavoidable + share) * float64(1+len(j.grain)+len(j.needs)) / 4
	if len(questions) > 1 {
		cost += min(cells, rows*share) * float64(summaryRowCost+len(questions))
	}
	return cost
}

func (db *DB) fraction(level olap.LevelID, members olap.Set) float64 {
	return float64(members.Len()) / float64(max(1, db.Schema.Levels[level].Count))
}

// summaryJob groups by the deepest level that any question names in each
// hierarchy. Its filter is one product that admits all that any of theirs does.
func (db *DB) summaryJob(questions []*question) job {
	var levels []olap.LevelID
	var needs []segment.Accumulator
	var products []olap.Product
	for _, q := range questions {
		levels, needs = appendNew(levels, levelsOf(q.grain, q.filter)...), appendNew(needs, q.needs...)
		products = append(products, q.filter.Products()...)
	}
	s := db.Schema
	var grain []olap.LevelID
	var hull olap.Product
	for _, level := range levels {
		h := s.Levels[level].Hierarchy
		if s.Hierarchies[h].ParentChild { // a row may have a member above, and none here
			grain = append(grain, level)
		} else if !slices.ContainsFunc(levels, func(other olap.LevelID) bool {
			return s.Levels[other].Hierarchy == h && s.Depth(other) > s.Depth(level)
		}) {
			grain = append(grain, level)
			if members, bounded := db.reach(products, level); bounded {
				hull = append(hull, olap.Term{Level: level, Members: members})
			}
		}
	}
	j := db.aggregationJob(questions[0].group, grain, needs)
	j.filter, j.tables = olap.AnyOf(hull), questions[0].tables
	return j
}

// reach returns the members of a level that products may admit, by their terms
// at and above it, if all have one.
func (db *DB) reach(products []olap.Product, level olap.LevelID) (olap.Set, bool) {
	s := db.Schema
	var ranges []olap.Range
	for _, product := range products {
		var members olap.Set
		bounded := false
		for _, term := range product {
			if s.Levels[term.Level].Hierarchy != s.Levels[level].Hierarchy {
				continue
			}
			below := s.Descendants(term.Level, term.Members, level)
			if bounded {
				below = below.Intersect(members)
			}
			members, bounded = below, true
		}
		if !bounded {
			return nil, false
		}
		ranges = append(ranges, members...)
	}
	return olap.SetOfRanges(ranges...), true
}

// summarise makes a sharing's questions read its summary.
func (db *DB) summarise(ctx context.Context, s *sharing) error {
	start := time.Now()
	p, err := db.plan(ctx, db.summaryJob(s.questions))
	if err != nil {
		return err
	}
	summary, err := p.aggregate(ctx, nil)
	if summary == nil {
		return err
	}
	for _, q := range s.questions {
		q.tables, q.via = []*segment.Table{summary}, p.where()+", in a shared pass"
	}
	s.questions[0].origin = olap.Trace{RowsRead: p.rows, Elapsed: time.Since(start)}
	return nil
}
