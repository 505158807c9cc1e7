package process

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// twin is a row that two shares both give, equal in every column that both have.
type twin struct {
	pair pair
	row  string // for a message
}

// findTwin compares the rows of some pairs of open shares, in about so much memory. It returns nil if none has a twin.
func findTwin(ctx context.Context, pairs []pair, memory int64) (*twin, error) {
	if len(pairs) > 1 { // reading each share once clears most pairs
		suspects, err := equalHashes(ctx, pairs, memory)
		if err != nil {
			return nil, err
		}
		pairs = slices.DeleteFunc(pairs, func(p pair) bool { return suspects[p] == nil })
	}
	for _, p := range pairs {
		suspects, err := equalHashes(ctx, []pair{p}, memory)
		if err != nil {
			return nil, err
		}
		for _, hash := range suspects[p] {
			if found, err := confirmTwin(ctx, p, hash); err != nil || found != nil {
				return found, err
			}
		}
	}
	return nil, nil
}

// sighting says that a share has a row with some hash.
type sighting struct {
	hash  uint64
	share int
}

const (
	sightingBytes = 16
	// mostSuspects is how many equal hashes of a pair are looked into. More than one is hardly ever chance.
	mostSuspects = 3
)

// equalHashes returns, for each pair that has any, a few hashes that rows of both
// shares have. The hashes cover the columns that all the shares have.
//
// A pass keeps the hashes from low to high. Whenever they fill the memory, it lowers
// high to the middle one and drops those above, which the next pass starts with.
func equalHashes(ctx context.Context, pairs []pair, memory int64) (map[pair][]uint64, error) {
	var shares []*share
	wanted := map[pair]bool{}
	for _, p := range pairs {
		wanted[p] = true
		for _, s := range p {
			if !slices.Contains(shares, s) {
				shares = append(shares, s)
			}
		}
	}
	columns, err := commonColumns(ctx, mapped(shares, func(s *share) mapping.Table { return s.table })...)
	if err != nil {
		return nil, err
	}
	suspects := map[pair][]uint64{}
	room := int(max(memory/(2*sightingBytes), 1<<16))
	for low := uint64(0); ; {
		seen, high, err := sight(ctx, shares, columns, low, room)
		if err != nil {
			return nil, err
		}
		for i, a := range seen {
			for j := i + 1; j < len(seen) && seen[j].hash == a.hash; j++ {
				for _, p := range []pair{{shares[a.share], shares[seen[j].share]}, {shares[seen[j].share], shares[a.share]}} {
					if wanted[p] && len(suspects[p]) < mostSuspects {
						suspects[p] = append(suspects[p], a.hash)
					}
				}
			}
		}
		if high == math.MaxUint64 {
			return suspects, nil
		}
		low = high + 1
	}
}

// sight makes one pass of [equalHashes]. The sightings are sorted and distinct.
func sight(ctx context.Context, shares []*share, columns []string, low uint64, room int) (seen []sighting, high uint64, err error) {
	high = math.MaxUint64
	tidy := func() error {
		err := cancel.Sort(ctx, seen, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.hash, b.hash), a.share-b.share) })
		seen = slices.Compact(seen)
		return err
	}
	for i, s := range shares {
		err := eachRow(ctx, s.table, columns, func(vectors []input.Vector, row int) error {
			if hash := hashValues(vectors, row); low <= hash && hash <= high {
				seen = append(seen, sighting{hash, i})
			}
			if len(seen) < room {
				return nil
			}
			err := tidy()
			if len(seen) > room/2 {
				high = seen[room/2].hash
				seen = slices.DeleteFunc(seen, func(s sighting) bool { return s.hash > high })
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
	}
	err = tidy()
	return seen, high, err
}

// confirmTwin compares the rows of a pair that have a hash. It returns nil if they differ after all.
func confirmTwin(ctx context.Context, p pair, hash uint64) (*twin, error) {
	columns, err := commonColumns(ctx, p[0].table, p[1].table)
	if err != nil {
		return nil, err
	}
	var values [2][]string
	found := &twin{pair: p}
	for i, s := range p {
		err := eachRow(ctx, s.table, columns, func(vectors []input.Vector, row int) error {
			if hashValues(vectors, row) != hash {
				return nil
			}
			values[i] = mapped(vectors, func(v input.Vector) string { return plainText(v.Value(row)) })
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

// commonColumns returns the names of the first table's columns that all the others have.
func commonColumns(ctx context.Context, tables ...mapping.Table) (names []string, err error) {
	for i, t := range tables {
		columns, err := t.Source.Columns(ctx, t.Query().Table)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			if i == 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
				names = append(names, c.Name)
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !input.Has(columns, name) })
	}
	return names, nil
}

// eachRow reads some columns of a table in their own types, or as text where a type is in doubt.
func eachRow(ctx context.Context, t mapping.Table, columns []string, visit func(vectors []input.Vector, row int) error) error {
	fields := mapped(columns, func(name string) input.Field {
		field := input.Field{Column: name}
		if !t.Has(ctx, field) {
			field.As = input.Text
		}
		return field
	})
	rows, err := t.Source.Read(ctx, t.Query(fields...))
	if err != nil {
		return err
	}
	return rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		sound, err := soundRows(batch, func(int, error) error { return nil }) // loading deals with the others
		for i := 0; err == nil && i < len(sound); i++ {
			err = visit(batch.Vectors[:len(fields)], int(sound[i]))
		}
		return err
	})
}
