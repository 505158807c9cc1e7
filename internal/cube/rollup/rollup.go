// Package rollup makes a slice of rows that are out of order or share cells: those
// of a finer slice, or of the answers to the parts of a request. It also compares
// what filters admit.
package rollup

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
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
	starts, sorted := runs(ctx, rows.Keys, len(rows.Places))
	if !sorted {
		// None counts as the member after the last.
		order, err := Order(ctx, rows.Keys, cancel.Map(ctx, r.Grain, func(l olap.LevelID) uint32 { return s.Levels[l].Count }))
		if err != nil {
			return nil, err
		}
		rows.Places, rows.Keys = cancel.Pick(ctx, rows.Places, order), pickAll(ctx, rows.Keys, order)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		starts, _ = runs(ctx, rows.Keys, len(rows.Places))
	}
	out := &olap.Slice{Rows: len(starts), Members: rows.Keys, Values: make([]olap.Values, len(r.Measures))}
	shared := out.Rows < len(rows.Places)
	if shared {
		out.Members = pickAll(ctx, rows.Keys, starts)
	}
	for i, m := range r.Measures {
		err := ctx.Err()
		switch v := &rows.Values[i]; {
		case err != nil:
		case shared:
			out.Values[i], err = combine(ctx, &s.Measures[m], v, rows.Places, starts)
		case sorted && out.Rows == max(len(v.Ints), len(v.Floats)):
			out.Values[i] = *v
		default:
			out.Values[i] = olap.Values{
				Ints: pick(ctx, v.Ints, rows.Places), Floats: pick(ctx, v.Floats, rows.Places),
				Counts: pick(ctx, v.Counts, rows.Places), Empty: nilIfNone(pick(ctx, v.Empty, rows.Places)),
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return out, nil
}

// Merge is [Rows.Slice] for all the rows of some slices, which need not be in order.
func Merge(ctx context.Context, s *olap.Schema, r olap.Request, parts ...*olap.Slice) (*olap.Slice, error) {
	parts = slices.DeleteFunc(slices.Clone(parts), func(part *olap.Slice) bool { return part.Rows == 0 })
	rows, n := Rows{}, 0
	for _, part := range parts {
		n += part.Rows
	}
	for c := range r.Grain {
		rows.Keys = append(rows.Keys, concat(ctx, parts, n, func(part *olap.Slice) []uint32 { return part.Members[c] }))
	}
	for m := range r.Measures {
		rows.Values = append(rows.Values, olap.Values{
			Ints:   concat(ctx, parts, n, func(part *olap.Slice) []int64 { return part.Values[m].Ints }),
			Floats: concat(ctx, parts, n, func(part *olap.Slice) []float64 { return part.Values[m].Floats }),
			Counts: concat(ctx, parts, n, func(part *olap.Slice) []int64 { return part.Values[m].Counts }),
			Empty:  concat(ctx, parts, n, func(part *olap.Slice) []bool { return part.Values[m].Empty }),
		})
	}
	rows.Places = cancel.Count(ctx, 0, n)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return rows.Slice(ctx, s, r)
}

// concat joins one column of each part. A part that lacks it brings zeros.
func concat[T any](ctx context.Context, parts []*olap.Slice, rows int, column func(*olap.Slice) []T) []T {
	switch {
	case len(parts) == 1:
		return column(parts[0])
	case ctx.Err() != nil, !slices.ContainsFunc(parts, func(part *olap.Slice) bool { return len(column(part)) > 0 }):
		return nil
	}
	all, at := make([]T, rows), 0
	for _, part := range parts {
		cancel.Copy(ctx, all[at:], column(part))
		at += part.Rows
	}
	return all
}

// runs lists the rows whose keys differ from those before, unless the keys are not sorted.
func runs(ctx context.Context, keys [][]uint32, rows int) (starts []uint32, sorted bool) {
	starts = make([]uint32, 0, rows)
	for row := range cancel.Range(ctx, rows) {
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

// pick leaves a column that is absent so.
func pick[T any](ctx context.Context, column []T, places []uint32) []T {
	if column == nil || ctx.Err() != nil {
		return nil
	}
	return cancel.Pick(ctx, column, places)
}

func pickAll(ctx context.Context, columns [][]uint32, places []uint32) [][]uint32 {
	return cancel.Map(ctx, columns, func(column []uint32) []uint32 { return pick(ctx, column, places) })
}

func nilIfNone(empty []bool) []bool {
	if slices.Contains(empty, true) {
		return empty
	}
	return nil
}
