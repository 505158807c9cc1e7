// Package rollup makes a slice of rows that are out of order or share cells: those
// of a finer slice, or of the answers to the parts of a request. It also compares
// what filters admit, and has the one sort of rows by their keys: see [Sort].
package rollup

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Rows is some rows of a table that has a request's measures.
type Rows struct {
	Places []uint32   // in the columns of Values, ascending
	Keys   [][]uint32 // for each level of the grain, a member for each of Places
	Values []olap.Values
}

// Slice sorts rows, and combines those of one cell. It adds up distinct counts,
// which is right only if no value is counted in two of them.
func (rows Rows) Slice(ctx context.Context, s *olap.Schema, r olap.Request) (*olap.Slice, error) {
	starts, sorted := runs(rows.Keys, len(rows.Places))
	if !sorted {
		var err error
		if rows, err = rows.sorted(ctx, s, r.Grain); err != nil {
			return nil, err
		}
		starts, _ = runs(rows.Keys, len(rows.Places))
	}
	out := &olap.Slice{Rows: len(starts), Members: rows.Keys, Values: make([]olap.Values, len(r.Measures))}
	shared := out.Rows < len(rows.Places)
	var err error
	if shared {
		if out.Members, err = gatherAll(ctx, rows.Keys, starts); err != nil {
			return nil, err
		}
	}
	for i, m := range r.Measures {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch v := &rows.Values[i]; {
		case shared:
			if out.Values[i], err = combine(ctx, &s.Measures[m], v, rows.Places, starts); err != nil {
				return nil, err
			}
		case sorted && out.Rows == max(len(v.Ints), len(v.Floats)):
			out.Values[i] = *v
		default:
			out.Values[i] = olap.Values{
				Ints:   vector.Gather(v.Ints, rows.Places),
				Floats: vector.Gather(v.Floats, rows.Places),
				Counts: vector.Gather(v.Counts, rows.Places),
				Empty:  vector.NilIfNone(vector.Gather(v.Empty, rows.Places)),
			}
		}
	}
	return out, nil
}

// sorted returns the rows in the order of their keys.
func (rows Rows) sorted(ctx context.Context, s *olap.Schema, grain []olap.LevelID) (Rows, error) {
	greatest := make([]uint32, len(grain))
	for i, level := range grain {
		greatest[i] = s.Levels[level].Count // olap.None counts as the member after the last
	}
	order, err := Order(ctx, rows.Keys, greatest)
	if err != nil {
		return Rows{}, err
	}
	keys, err := gatherAll(ctx, rows.Keys, order)
	if err != nil {
		return Rows{}, err
	}
	return Rows{Places: vector.Gather(rows.Places, order), Keys: keys, Values: rows.Values}, nil
}

// Merge is [Rows.Slice] for all the rows of some slices, which need not be in order.
func Merge(ctx context.Context, s *olap.Schema, r olap.Request, parts ...*olap.Slice) (*olap.Slice, error) {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *olap.Slice) bool { return part.Rows == 0 })
	var rows Rows
	n := 0
	for _, part := range parts {
		n += part.Rows
	}
	for c := range r.Grain {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows.Keys = append(rows.Keys, concat(parts, n, func(part *olap.Slice) []uint32 { return part.Members[c] }))
	}
	for m := range r.Measures {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows.Values = append(rows.Values, olap.Values{
			Ints:   concat(parts, n, func(part *olap.Slice) []int64 { return part.Values[m].Ints }),
			Floats: concat(parts, n, func(part *olap.Slice) []float64 { return part.Values[m].Floats }),
			Counts: concat(parts, n, func(part *olap.Slice) []int64 { return part.Values[m].Counts }),
			Empty:  concat(parts, n, func(part *olap.Slice) []bool { return part.Values[m].Empty }),
		})
	}
	rows.Places = vector.Sequence(0, n)
	return rows.Slice(ctx, s, r)
}

// concat joins one column of each part. A part that lacks it brings zeros.
func concat[T any](parts []*olap.Slice, rows int, column func(*olap.Slice) []T) []T {
	switch {
	case len(parts) == 1:
		return column(parts[0])
	case !slices.ContainsFunc(parts, func(part *olap.Slice) bool { return len(column(part)) > 0 }):
		return nil
	}
	all := make([]T, rows)
	at := 0
	for _, part := range parts {
		copy(all[at:], column(part))
		at += part.Rows
	}
	return all
}

// runs lists the rows whose keys differ from those before, unless the keys are not sorted.
func runs(keys [][]uint32, rows int) (starts []uint32, sorted bool) {
	starts = make([]uint32, 0, rows)
	for row := range rows {
		c := 0
		for row > 0 && c < len(keys) && keys[c][row] == keys[c][row-1] {
			c++
		}
		switch {
		case row > 0 && c == len(keys):
		case row > 0 && keys[c][row] < keys[c][row-1]:
			return nil, false
		default:
			starts = append(starts, uint32(row))
		}
	}
	return starts, true
}

func gatherAll(ctx context.Context, columns [][]uint32, rows []uint32) ([][]uint32, error) {
	gathered := make([][]uint32, len(columns))
	for i, column := range columns {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		gathered[i] = vector.Gather(column, rows)
	}
	return gathered, nil
}
