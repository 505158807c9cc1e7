package process

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/model"
	"github.com/pivotkit/pivotkit/olap"
)

var errNoWatermarks = errors.New("there are no watermarks to go by")

// watermarks returns the fields of those that the group has: inserted, then updated.
func (g *group) watermarks(t mapping.Table) (fields []input.Field) {
	for _, c := range []model.Column{g.Inserted, g.Updated} {
		if !c.IsZero() {
			fields = append(fields, t.Field(c, input.Any))
		}
	}
	return fields
}

// marksOf returns a piece's values of [group.watermarks].
func (g *group) marksOf(p *catalog.Piece) (marks []*catalog.Value) {
	if !g.Inserted.IsZero() {
		marks = append(marks, &p.Inserted)
	}
	if !g.Updated.IsZero() {
		marks = append(marks, &p.Updated)
	}
	return marks
}

// tallyPiece adds what another piece has seen to p.
func tallyPiece(p, more *catalog.Piece) {
	p.Seen += more.Seen
	if compareValues(more.Inserted.Value, p.Inserted.Value) > 0 {
		p.Inserted = more.Inserted
	}
	if compareValues(more.Updated.Value, p.Updated.Value) > 0 {
		p.Updated = more.Updated
	}
}

// compareValues orders the values of one column, with none first.
func compareValues(a, b olap.Value) int {
	switch {
	case a.IsEmpty() || b.IsEmpty():
		return cmp.Compare(a.Type(), b.Type())
	case a.Type() == olap.Integer && b.Type() == olap.Integer:
		x, _ := a.Decimal()
		y, _ := b.Decimal()
		return cmp.Compare(x, y)
	case a.IsNumber() && b.IsNumber():
		return cmp.Compare(a.Float(), b.Float())
	case a.Type() == olap.Date && b.Type() == olap.Date:
		return a.Time().Compare(b.Time())
	}
	return strings.Compare(a.String(), b.String())
}

// verdict is what has become of some rows since they were read.
type verdict uint8

const (
	same verdict = iota
	grown
	altered
)

// summarize returns the count and the greatest watermarks of the rows that some bounds admit.
func (g *group) summarize(ctx context.Context, f *feed, bounds []input.Bound) (now catalog.Piece, err error) {
	q := f.query(g.watermarks(f.table)...)
	q.Bounds = bounds
	var greatest []olap.Value
	if now.Seen, greatest, err = f.table.Source.Summarize(ctx, q); err == nil {
		for i, mark := range g.marksOf(&now) {
			mark.Value = greatest[i]
		}
	}
	return now, err
}

// judge compares the rows that some bounds admit with what was seen of them.
// Rows that were deleted or back-dated show in the count. If all that happened
// is that rows were inserted, it returns the bounds of those.
func (g *group) judge(ctx context.Context, f *feed, bounds []input.Bound, seen *catalog.Piece) (verdict, []input.Bound, error) {
	fields := g.watermarks(f.table)
	summarize := func(more ...input.Bound) (catalog.Piece, error) {
		return g.summarize(ctx, f, slices.Concat(bounds, more))
	}
	alike := func(now catalog.Piece) bool {
		return now.Seen == seen.Seen && compareValues(now.Inserted.Value, seen.Inserted.Value) == 0 && compareValues(now.Updated.Value, seen.Updated.Value) == 0
	}
	now, err := summarize()
	if err != nil || alike(now) {
		return same, nil, err
	}
	if seen.Inserted.IsEmpty() || fields[0].Column == "" || now.Seen <= seen.Seen {
		return altered, nil, nil
	}
	earlier, err := summarize(input.Bound{Column: fields[0].Column, Op: input.AtMost, Value: seen.Inserted.Value})
	if err != nil || !alike(earlier) {
		return altered, nil, err
	}
	later := input.Bound{Column: fields[0].Column, Op: input.Greater, Value: seen.Inserted.Value}
	if added, err := summarize(later); err != nil || earlier.Seen+added.Seen < now.Seen { // some have no watermark
		return altered, nil, err
	}
	return grown, append(slices.Clone(bounds), later), nil
}

// byWatermarks plans the least reading that brings a feed up to date, part by
// part where the database can pick them.
func (g *group) byWatermarks(ctx context.Context, f *feed, record *catalog.Feed) (readings []*reading, err error) {
	some := f.part == "" && !g.whole.all
	if len(g.watermarks(f.table)) == 0 || some && !g.appending {
		return nil, errNoWatermarks
	}
	k, err := g.keyRanges(ctx, f)
	if err != nil {
		return nil, err
	}
	judged := slices.DeleteFunc(slices.Sorted(maps.Keys(record.Pieces)), func(part string) bool { _, ok := k.of[part]; return !ok })
	switch wanted := g.partsOf(g.whole.names); {
	case some && slices.ContainsFunc(wanted, func(part string) bool { return !slices.Contains(judged, part) }):
		return nil, errNoWatermarks
	case some:
		judged = wanted
	case len(k.of) == 0:
		return g.judgeWhole(ctx, f, record)
	}
	var kept []string
	for _, part := range judged {
		v, bounds, err := g.judge(ctx, f, k.within(part), record.Pieces[part])
		if err != nil {
			return nil, err
		}
		if v != altered {
			kept = append(kept, part)
		} else if g.appending {
			return []*reading{g.everything(f, "rows were changed or deleted")}, nil
		}
		if v == grown {
			readings = append(readings, &reading{feed: f, why: "rows were inserted", appends: true, grown: part, filters: [][]input.Bound{bounds}})
		}
	}
	if some {
		return readings, nil
	}
	rest := &reading{feed: f, why: "rows were changed or deleted", levels: true}
	if len(kept) > 0 {
		rest.filters, rest.only = k.outside(kept), func(part string) bool { return !slices.Contains(kept, part) }
	}
	return append(readings, rest), nil
}

func (g *group) judgeWhole(ctx context.Context, f *feed, record *catalog.Feed) ([]*reading, error) {
	if record.Uneven {
		return nil, errNoWatermarks
	}
	var seen catalog.Piece
	for _, p := range record.Pieces {
		tallyPiece(&seen, p)
	}
	switch v, bounds, err := g.judge(ctx, f, nil, &seen); {
	case err != nil || v == same:
		return nil, err
	case v == grown:
		return []*reading{{feed: f, why: "rows were inserted", appends: true, levels: true, filters: [][]input.Bound{bounds}}}, nil
	}
	return []*reading{g.everything(f, "rows were changed or deleted")}, nil
}
