package process

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

var errNoWatermarks = errors.New("there are no watermarks to go by")

// watermarks returns the fields of those that the group has: inserted, then updated.
func (g *group) watermarks(t mapping.Table) (fields []input.Field) {
	for _, c := range []resolve.Column{g.Inserted, g.Updated} {
		if !c.IsZero() {
			fields = append(fields, t.Field(c, input.Any))
		}
	}
	return fields
}

// hasher returns the hasher of all that a reading of a feed reads, or nil if the group has no watermarks.
func (g *group) hasher(ctx context.Context, f *feed) (_ *input.Hasher, err error) {
	marks := g.watermarks(f.table)
	if f.hasher == nil && len(marks) > 0 {
		f.hasher, err = f.table.Source.Hasher(ctx, f.query(append(f.table.Columns(g.layout), marks...)...))
	}
	return f.hasher, err
}

// tallyPiece adds what another piece has seen to p.
func tallyPiece(p, more *catalog.Fragment) {
	p.Seen += more.Seen
	p.Summed += more.Summed
	p.Checksum = uint64(input.Checksum(p.Checksum).Plus(input.Checksum(more.Checksum)))
	if compareValues(more.Inserted.Value, p.Inserted.Value) > 0 {
		p.Inserted = more.Inserted
	}
}

// tallyFeed returns what all of a feed's pieces have seen.
func tallyFeed(record *catalog.Source) *catalog.Fragment {
	var seen catalog.Fragment
	for _, p := range record.Fragments {
		tallyPiece(&seen, p)
	}
	return &seen
}

// lacksChecksum reports whether a feed has watermarks, and own rows that no
// checksum covers. It may then have missed a change, whatever its version says.
func (g *group) lacksChecksum(f *feed, record *catalog.Source) bool {
	seen := tallyFeed(record)
	return len(g.watermarks(f.table)) > 0 && !record.Added && seen.Summed != seen.Seen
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

// judge compares the rows that some bounds admit with what was seen of them. If
// all that happened is that rows were inserted, it returns the bounds of those.
//
// Say that 3 rows with the checksum 70 were seen, up to the id 9, and that there
// are now 5 with the checksum 100. If those past the id 9 are 2 with the checksum
// 30, the others are as they were. Any update, deletion or back-dated insertion
// makes the checksums differ.
//
// Rows that were seen without a checksum count as altered. Only an "add", which
// does not promise to find changes, goes by their number.
func (g *group) judge(ctx context.Context, f *feed, bounds []input.Bound, seen *catalog.Fragment) (verdict, []input.Bound, error) {
	summed := seen.Summed == seen.Seen
	if !summed && !g.appending {
		return altered, nil, nil
	}
	hasher, err := g.hasher(ctx, f)
	if err != nil {
		return altered, nil, err
	}
	count, sum, err := hasher.Total(ctx, bounds)
	if err != nil {
		return altered, nil, err
	}
	accounted := func(newCount int64, newSum input.Checksum) bool {
		return count == seen.Seen+newCount && (!summed || sum == newSum.Plus(input.Checksum(seen.Checksum)))
	}
	if accounted(0, 0) {
		return same, nil, nil
	}
	column := g.watermarks(f.table)[0].Column
	if seen.Inserted.IsEmpty() || column == "" || count <= seen.Seen {
		return altered, nil, nil
	}
	later := append(slices.Clone(bounds), input.Bound{Column: column, Op: input.Greater, Value: seen.Inserted.Value})
	newCount, newSum, err := hasher.Total(ctx, later)
	if err != nil || !accounted(newCount, newSum) {
		return altered, nil, err
	}
	return grown, later, nil
}

// byWatermarks plans the least reading that brings a feed up to date, part by
// part where the database can pick them.
func (g *group) byWatermarks(ctx context.Context, f *feed, record *catalog.Source) (readings []*reading, err error) {
	some := f.part == "" && !g.whole.all
	if len(g.watermarks(f.table)) == 0 || some && !g.appending {
		return nil, errNoWatermarks
	}
	k, err := g.keyRanges(ctx, f)
	if err != nil {
		return nil, err
	}
	judged := slices.DeleteFunc(slices.Sorted(maps.Keys(record.Fragments)), func(part string) bool {
		_, ok := k.of[part]
		return !ok
	})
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
		v, bounds, err := g.judge(ctx, f, k.within(part), record.Fragments[part])
		if err != nil {
			return nil, err
		}
		if v != altered {
			kept = append(kept, part)
		} else if g.appending {
			return []*reading{g.everything(f, "rows were changed or deleted")}, nil
		}
		if v == grown {
			readings = append(readings, &reading{
				feed: f, why: "rows were inserted", appends: true, grown: part, filters: [][]input.Bound{bounds},
			})
		}
	}
	if some {
		return readings, nil
	}
	rest := &reading{feed: f, why: "rows were changed or deleted", levels: true}
	if len(kept) > 0 {
		rest.filters = k.outside(kept)
		rest.only = func(part string) bool { return !slices.Contains(kept, part) }
	}
	return append(readings, rest), nil
}

func (g *group) judgeWhole(ctx context.Context, f *feed, record *catalog.Source) ([]*reading, error) {
	if record.Uneven {
		return nil, errNoWatermarks
	}
	switch v, bounds, err := g.judge(ctx, f, nil, tallyFeed(record)); {
	case err != nil:
		return nil, err
	case v == same:
		confirmAdded(record)
		return nil, nil
	case v == grown:
		return []*reading{{feed: f, why: "rows were inserted", appends: true, levels: true, filters: [][]input.Bound{bounds}}}, nil
	}
	return []*reading{g.everything(f, "rows were changed or deleted")}, nil
}

// confirmAdded is for a feed whose pieces have all been judged or read again.
// If checksums did that, what was added by command is now the source's own.
func confirmAdded(record *catalog.Source) {
	if seen := tallyFeed(record); seen.Summed == seen.Seen {
		record.Added, record.Additions = false, nil
	}
}
