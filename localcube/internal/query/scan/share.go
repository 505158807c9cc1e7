package scan

import (
	"context"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// A batch often asks one query at several depths, or for several periods.
// Where it pays, the rows are read once into a summary, an aggregation that
// lives for the batch alone, and each query is put to that.
//
// Take three queries on 10 million facts: by year, by month, and by month and region. A summary
// by month and region has 36 * 25 = 900 rows, so one scan of the facts takes the place of three.
// By day and customer it might have as many rows as the facts, and then each query scans for itself.
const (
	leastShared      = 100_000 // rows below which a second pass costs less than planning to avoid it
	summaryRowCost   = 24      // of gathering, compressing and rereading a row of a summary, in rows scanned
	maxSharedQueries = 256     // queries that are compared with each other
	maxSharedTerms   = 4096    // in a filter; comparing larger ones costs more than it saves
)

// sharedScan is queries that one summary can answer.
type sharedScan struct {
	queries []*query
	rows    float64 // that a scan for them all reads
}

func (db *DB) shareScans(ctx context.Context, queries []*query) error {
	var all []*sharedScan
	for _, q := range queries {
		if len(queries) < 2 || !db.shareable(q) {
			continue
		}
		one := &sharedScan{queries: []*query{q}, rows: float64(rowsOf(q.tables))}
		at := slices.IndexFunc(all[:min(len(all), maxSharedQueries)], func(s *sharedScan) bool { return db.pays(s, one) })
		if at < 0 {
			all = append(all, one)
		} else {
			all[at].queries = append(all[at].queries, q)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, s := range all {
		if len(s.queries) > 1 {
			if err := db.summarize(ctx, s); err != nil {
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

func (db *DB) shareable(q *query) bool {
	if rowsOf(q.tables) < leastShared || slices.ContainsFunc(q.needs, isDistinct) {
		return false
	}
	if products := q.filter.Products(); len(products) > 0 && len(products)*len(products[0]) >= maxSharedTerms {
		return false
	}
	return !slices.ContainsFunc(levelsOf(q.grain, q.filter), func(level olap.LevelID) bool {
		_, bridged := db.keyOf(q.group, level)
		return bridged
	})
}

// pays reports whether one scan for both is cheaper than one each.
func (db *DB) pays(s, other *sharedScan) bool {
	if len(s.queries) >= maxSharedQueries || !slices.Equal(s.queries[0].tables, other.queries[0].tables) {
		return false
	}
	together := db.costOf(slices.Concat(s.queries, other.queries), s.rows)
	return together < db.costOf(s.queries, s.rows)+db.costOf(other.queries, s.rows)
}

// costOf guesses, from the schema alone, the work of answering queries together.
func (db *DB) costOf(queries []*query, rows float64) float64 {
	const unavoidable = 0.25 // the part of a scan that a filter does not save, as a guess
	j := db.summaryJob(queries)
	cells := 1.0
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
	selectivity := 0.0
	for _, product := range j.filter.Products() {
		part := 1.0
		for _, term := range product {
			part *= db.fraction(term.Level, term.Members)
		}
		selectivity += part
	}
	selectivity = min(1, selectivity)
	cost := rows * (unavoidable + selectivity) * float64(1+len(j.grain)+len(j.needs)) / 4
	if len(queries) > 1 {
		cost += min(cells, rows*selectivity) * float64(summaryRowCost+len(queries))
	}
	return cost
}

func (db *DB) fraction(level olap.LevelID, members olap.Set) float64 {
	return float64(members.Len()) / float64(max(1, db.Schema.Levels[level].Count))
}

// summaryJob groups by the deepest level that any query names in each
// hierarchy. Its filter is one product that admits all that any of theirs does.
func (db *DB) summaryJob(queries []*query) job {
	var levels []olap.LevelID
	var needs []segment.Accumulator
	var products []olap.Product
	for _, q := range queries {
		levels = appendNew(levels, levelsOf(q.grain, q.filter)...)
		needs = appendNew(needs, q.needs...)
		products = append(products, q.filter.Products()...)
	}
	s := db.Schema
	var grain []olap.LevelID
	var hull olap.Product
	for _, level := range levels {
		h := s.Levels[level].Hierarchy
		if s.Hierarchies[h].ParentChild { // a row may have a member above, and none here
			grain = append(grain, level)
			continue
		}
		deeper := func(other olap.LevelID) bool {
			return s.Levels[other].Hierarchy == h && s.Depth(other) > s.Depth(level)
		}
		if slices.ContainsFunc(levels, deeper) {
			continue
		}
		grain = append(grain, level)
		if members, bounded := db.admittedAt(products, level); bounded {
			hull = append(hull, olap.Term{Level: level, Members: members})
		}
	}
	j := db.aggregationJob(queries[0].group, grain, needs)
	j.filter = olap.AnyOf(hull)
	j.tables = queries[0].tables
	return j
}

// admittedAt returns the members of a level that products may admit, by their terms
// at and above it, if all have one.
func (db *DB) admittedAt(products []olap.Product, level olap.LevelID) (olap.Set, bool) {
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
			members = below
			bounded = true
		}
		if !bounded {
			return nil, false
		}
		ranges = append(ranges, members...)
	}
	return olap.SetOfRanges(ranges...), true
}

// summarize makes a sharedScan's queries read its summary.
func (db *DB) summarize(ctx context.Context, s *sharedScan) error {
	start := time.Now()
	p, err := db.plan(ctx, db.summaryJob(s.queries))
	if err != nil {
		return err
	}
	summary, err := p.aggregate(ctx, nil)
	if summary == nil {
		return err
	}
	for _, q := range s.queries {
		q.tables = []*segment.Table{summary}
		q.via = p.where() + inSharedPass
	}
	s.queries[0].origin = olap.Origin{RowsRead: p.rows, Elapsed: time.Since(start)}
	return nil
}
