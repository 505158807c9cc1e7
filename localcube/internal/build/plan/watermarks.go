package plan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// The reasons why watermarks give no reads, so that a source must be read again.
var (
	errNoWatermarks = errors.New("there are no watermarks to go by")
	errAltered      = errors.New("rows were changed or deleted")
)

// watermarks finds the least reading that brings a source's fragments up to date.
type watermarks struct {
	group      *staging.Group
	source     *factSource
	record     *catalog.Source
	appendOnly bool
}

// all plans for the whole source, one base partition at a time where the database can pick them.
func (w watermarks) all(ctx context.Context) ([]Read, error) {
	ranges, judged, err := w.ranges(ctx)
	if err != nil {
		return nil, err
	}
	if len(ranges.of) == 0 {
		return w.undivided(ctx)
	}
	reads, kept, err := w.each(ctx, ranges, judged)
	if err != nil {
		return nil, err
	}
	rest := w.source.read(errAltered.Error())
	rest.Completes = true
	if len(kept) > 0 {
		rest.Filters = ranges.outside(kept)
		rest.Scope = Scope{Bases: kept}
	}
	return append(reads, rest), nil
}

// some plans for a few base partitions. That only serves to append to them.
func (w watermarks) some(ctx context.Context, bases []string) ([]Read, error) {
	if !w.appendOnly {
		return nil, errNoWatermarks
	}
	ranges, judged, err := w.ranges(ctx)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(bases, func(base string) bool { return !slices.Contains(judged, base) }) {
		return nil, errNoWatermarks
	}
	reads, _, err := w.each(ctx, ranges, bases)
	return reads, err
}

// ranges returns the source's key ranges, and the base partitions that have both one and a fragment.
func (w watermarks) ranges(ctx context.Context) (ranges *keyRanges, bases []string, err error) {
	if len(w.source.Watermarks(w.group)) == 0 {
		return nil, nil, errNoWatermarks
	}
	if ranges, err = findKeyRanges(ctx, w.group, w.source); err != nil {
		return nil, nil, err
	}
	bases = slices.DeleteFunc(slices.Sorted(maps.Keys(w.record.Fragments)), func(base string) bool { return !ranges.has(base) })
	return ranges, bases, nil
}

// each returns a read for each of some base partitions that has only grown, and names those that are not altered.
func (w watermarks) each(ctx context.Context, ranges *keyRanges, bases []string) (reads []Read, kept []string, err error) {
	for _, base := range bases {
		inserted, err := w.compare(ctx, ranges.within(base), w.record.Fragments[base])
		if errors.Is(err, errAltered) && !w.appendOnly {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		kept = append(kept, base)
		if inserted != nil {
			r := w.append(inserted)
			r.grown = base
			reads = append(reads, r)
		}
	}
	return reads, kept, nil
}

// undivided plans for a source that can only be judged as a whole.
func (w watermarks) undivided(ctx context.Context) ([]Read, error) {
	if w.record.Uneven {
		return nil, errNoWatermarks
	}
	inserted, err := w.compare(ctx, nil, sources.Seen(w.record))
	if err != nil || inserted == nil {
		return nil, err
	}
	r := w.append(inserted)
	r.Completes = true
	return []Read{r}, nil
}

func (w watermarks) append(inserted []input.Bound) Read {
	r := w.source.read("rows were inserted")
	r.Appends = true
	r.Filters = [][]input.Bound{inserted}
	return r
}

// compare holds the rows that some bounds admit against what was seen of them. It returns nil
// if they are the same, the bounds of the new ones if rows were only inserted, and otherwise errAltered.
//
// Say that 3 rows with the checksum 70 were seen, up to the id 9, and that there
// are now 5 with the checksum 100. If those past the id 9 are 2 with the checksum
// 30, the others are as they were. Any update, deletion or back-dated insertion
// makes the checksums differ.
//
// Rows that were seen without a checksum count as altered. Only an "add", which
// does not promise to find changes, goes by their number.
func (w watermarks) compare(ctx context.Context, bounds []input.Bound, seen *catalog.Fragment) (inserted []input.Bound, err error) {
	summed := seen.Summed == seen.Seen
	if !summed && !w.appendOnly {
		return nil, errAltered
	}
	hasher, err := w.source.Hasher(ctx, w.group)
	if err != nil {
		return nil, err
	}
	count, sum, err := hasher.Total(ctx, bounds)
	if err != nil {
		return nil, err
	}
	accounted := func(newCount int64, newSum input.Checksum) bool {
		return count == seen.Seen+newCount && (!summed || sum == newSum.Plus(input.Checksum(seen.Checksum)))
	}
	if accounted(0, 0) {
		return nil, nil
	}
	column := w.source.Watermarks(w.group)[0].Column
	if seen.Inserted.IsEmpty() || column == "" || count <= seen.Seen {
		return nil, errAltered
	}
	inserted = append(slices.Clone(bounds), input.Bound{Column: column, Op: input.Greater, Value: seen.Inserted.Value})
	newCount, newSum, err := hasher.Total(ctx, inserted)
	if err != nil {
		return nil, err
	}
	if !accounted(newCount, newSum) {
		return nil, errAltered
	}
	return inserted, nil
}
