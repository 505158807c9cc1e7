package overlap

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// duplicate is a row that two entries both give, equal in every column that both have.
type duplicate struct {
	pair pair
	row  string // for a message
}

// findDuplicate compares the rows of some pairs of open entries, in about so much memory. It returns nil if none has a duplicate.
func findDuplicate(ctx context.Context, pairs []pair, memory int64) (*duplicate, error) {
	if len(pairs) > 1 { // reading each entry once clears most pairs
		matches, err := equalHashes(ctx, pairs, memory)
		if err != nil {
			return nil, err
		}
		pairs = slices.DeleteFunc(pairs, func(p pair) bool { return matches[p] == nil })
	}
	for _, p := range pairs {
		matches, err := equalHashes(ctx, []pair{p}, memory)
		if err != nil {
			return nil, err
		}
		for _, hash := range matches[p] {
			if found, err := confirmDuplicate(ctx, p, hash); err != nil || found != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// hashedRow says that an entry has a row with some hash.
type hashedRow struct {
	hash  uint64
	entry int
}

const (
	hashedRowBytes = 16
	// mostMatches is how many equal hashes of a pair are looked into. More than one is hardly ever chance.
	mostMatches = 3
)

// equalHashes returns, for each pair that has any, a few hashes that rows of both
// entries have. The hashes cover the columns that all the entries have.
//
// A pass keeps the hashes from low to high. Whenever they fill the memory, it lowers
// high to the middle one and drops those above, which the next pass starts with.
func equalHashes(ctx context.Context, pairs []pair, memory int64) (map[pair][]uint64, error) {
	var entries []*entry
	wanted := map[pair]bool{}
	for _, p := range pairs {
		wanted[p] = true
		for _, e := range p {
			if !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}
	var tables []mapping.Table
	for _, e := range entries {
		tables = append(tables, e.table)
	}
	columns, err := sources.CommonColumns(ctx, tables...)
	if err != nil {
		return nil, err
	}
	matches := map[pair][]uint64{}
	room := int(max(memory/(2*hashedRowBytes), 1<<16))
	for low := uint64(0); ; {
		seen, high, err := hashRows(ctx, entries, columns, low, room)
		if err != nil {
			return nil, err
		}
		for i, a := range seen {
			for j := i + 1; j < len(seen) && seen[j].hash == a.hash; j++ {
				for _, p := range []pair{{entries[a.entry], entries[seen[j].entry]}, {entries[seen[j].entry], entries[a.entry]}} {
					if wanted[p] && len(matches[p]) < mostMatches {
						matches[p] = append(matches[p], a.hash)
					}
				}
			}
		}
		if high == math.MaxUint64 {
			return matches, nil
		}
		low = high + 1
	}
}

// hashRows makes one pass of [equalHashes]. The rows are sorted and distinct.
func hashRows(ctx context.Context, entries []*entry, columns []string, low uint64, room int) (seen []hashedRow, high uint64, err error) {
	high = math.MaxUint64
	compact := func() error {
		err := cancel.Sort(ctx, seen, func(a, b hashedRow) int { return cmp.Or(cmp.Compare(a.hash, b.hash), a.entry-b.entry) })
		seen = slices.Compact(seen)
		return err
	}
	for i, e := range entries {
		err := eachRow(ctx, e.table, columns, func(vectors []input.Vector, row int) error {
			if hash := sources.HashRow(vectors, row); low <= hash && hash <= high {
				seen = append(seen, hashedRow{hash, i})
			}
			if len(seen) < room {
				return nil
			}
			err := compact()
			if len(seen) > room/2 {
				high = seen[room/2].hash
				seen = slices.DeleteFunc(seen, func(e hashedRow) bool { return e.hash > high })
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
	}
	err = compact()
	return seen, high, err
}

// confirmDuplicate compares the rows of a pair that have a hash. It returns nil if they differ after all.
func confirmDuplicate(ctx context.Context, p pair, hash uint64) (*duplicate, error) {
	columns, err := sources.CommonColumns(ctx, p[0].table, p[1].table)
	if err != nil {
		return nil, err
	}
	var values [2][]string
	found := &duplicate{pair: p}
	for i, e := range p {
		err := eachRow(ctx, e.table, columns, func(vectors []input.Vector, row int) error {
			if sources.HashRow(vectors, row) != hash {
				return nil
			}
			for _, v := range vectors {
				values[i] = append(values[i], sources.PlainText(v.Value(row)))
			}
			found.row = describeRow(columns, vectors, row)
			return errFound
		})
		if err != nil && !errors.Is(err, errFound) {
			return nil, err
		}
	}
	if !slices.Equal(values[0], values[1]) {
		return nil, nil
	}
	return found, nil
}

// eachRow reads some columns of a table in their own types, or as text where a type is in doubt.
func eachRow(ctx context.Context, t mapping.Table, columns []string, visit func(vectors []input.Vector, row int) error) error {
	fields := make([]input.Field, len(columns))
	for i, name := range columns {
		fields[i].Column = name
		if !t.Has(ctx, fields[i]) {
			fields[i].As = input.Text
		}
	}
	rows, err := t.Source.Read(ctx, t.Query(fields...))
	if err != nil {
		return err
	}
	return rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		for _, row := range sources.GoodRows(batch) { // loading deals with the others
			if err := visit(batch.Vectors[:len(fields)], int(row)); err != nil {
				return err
			}
		}
		return nil
	})
}
