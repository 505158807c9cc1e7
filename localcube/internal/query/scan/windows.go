package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/olap"
)

// A rolling distinct count is a batch of queries that differ only in a range of one level's members,
// a window. No summary can answer them, since distinct counts do not add up. Instead one scan lists
// the values of each cell and period, and a window then slides over the periods: see slide.go.
const (
	manyWindows   = 16      // which pay for sharing a scan even if they do not overlap
	leastOverlap  = 4       // for fewer: how many windows must cover a period, on average
	mostSlidFacts = 1 << 27 // whose values are kept at once
)

// window is a query, and the members of a level that it admits.
type window struct {
	olap.Range
	query *query
}

// windowSeries is queries whose filters are alike but for their windows.
type windowSeries struct {
	level   olap.LevelID
	rest    olap.Product // the other terms
	windows []window
}

// slideWindows answers the queries that can share a scan in this way.
func (db *DB) slideWindows(ctx context.Context, queries []*query) error {
	if len(queries) < leastOverlap {
		return nil
	}
	all, err := db.findSeries(ctx, queries)
	if err != nil {
		return err
	}
	for _, s := range all {
		s.keepAdvancing()
		if !s.pays() {
			continue
		}
		step, refund := memory.Temporary(ctx)
		err := db.answerSeries(step, s)
		if errors.Is(err, olap.ErrLimit) { // each query alone may still fit
			refund()
		} else if err != nil {
			return err
		}
	}
	return nil
}

// findSeries returns the longest first. A query is in one for each term of its filter that is a range.
func (db *DB) findSeries(ctx context.Context, queries []*query) (all []*windowSeries, err error) {
	alike := map[string][]*windowSeries{}
	for _, q := range queries {
		products := q.filter.Products()
		if len(products) != 1 || !slices.ContainsFunc(q.needs, isDistinct) {
			continue
		}
		for i, term := range products[0] {
			if _, bridged := db.keyOf(q.group, term.Level); bridged || len(term.Members) != 1 {
				continue
			}
			rest := slices.Delete(slices.Clone(products[0]), i, i+1)
			key := string(olap.AnyOf(rest).AppendKey(fmt.Append(nil, q.group, q.grain, term.Level)))
			at := slices.IndexFunc(alike[key], func(s *windowSeries) bool { return slices.Equal(s.windows[0].query.tables, q.tables) })
			if at < 0 {
				at = len(alike[key])
				alike[key] = append(alike[key], &windowSeries{level: term.Level, rest: rest})
				all = append(all, alike[key][at])
			}
			s := alike[key][at]
			s.windows = append(s.windows, window{term.Members[0], q})
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(all, func(a, b *windowSeries) int { return cmp.Compare(len(b.windows), len(a.windows)) })
	return all, nil
}

// keepAdvancing sorts the windows that have no answer yet, and keeps those that end no earlier than the one before.
func (s *windowSeries) keepAdvancing() {
	slices.SortFunc(s.windows, func(a, b window) int { return cmp.Or(cmp.Compare(a.Lo, b.Lo), cmp.Compare(a.Hi, b.Hi)) })
	kept := s.windows[:0]
	for _, w := range s.windows {
		if w.query.result == nil && (len(kept) == 0 || w.Hi >= kept[len(kept)-1].Hi) {
			kept = append(kept, w)
		}
	}
	s.windows = kept
}

// periods returns the members that any window has.
func (s *windowSeries) periods() olap.Set {
	return olap.SetOfRanges(convert(s.windows, func(w window) olap.Range { return w.Range })...)
}

func (s *windowSeries) pays() bool {
	covered := 0
	for _, w := range s.windows {
		covered += int(w.Hi - w.Lo)
	}
	return len(s.windows) >= manyWindows || covered >= leastOverlap*max(1, s.periods().Len())
}

// answerSeries gives each query of a series its result, unless there are too many facts.
func (db *DB) answerSeries(ctx context.Context, s *windowSeries) error {
	start := time.Now()
	first := s.windows[0].query
	j := job{
		group:       first.group,
		grain:       append(slices.Clone(first.grain), s.level),
		filter:      olap.AnyOf(append(s.rest, olap.Term{Level: s.level, Members: s.periods()})),
		tables:      first.tables,
		listsValues: true,
	}
	for _, w := range s.windows {
		j.needs = appendNew(j.needs, w.query.needs...)
	}
	j.needs = appendNew(j.needs, countFacts) // the distinct counts of single periods are never worked out
	p, err := db.plan(ctx, j)
	if err != nil || p.admitted > mostSlidFacts {
		return err
	}
	t, err := p.total(ctx)
	if err != nil {
		return err
	}
	results, err := t.slide(ctx, s.windows)
	if err != nil {
		return err
	}
	origin := olap.Origin{Where: p.where() + inSharedPass}
	for i, w := range s.windows {
		w.query.result = results[i]
		w.query.origin = origin
	}
	first.origin.RowsRead = p.rows
	first.origin.Elapsed = time.Since(start)
	return nil
}
