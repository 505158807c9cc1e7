package derive

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Apply computes the wanted slice, with the recipe's measures, from the answer
// to the request that it has. It takes time linear in the rows of that answer.
func (r *Recipe) Apply(ctx context.Context, from *olap.Slice) (*olap.Slice, error) {
	from = Pick(from, r.have.Measures, r.Measures)
	rows, err := r.keptRows(ctx, from)
	if err != nil {
		return nil, err
	}
	if len(rows) == from.Rows && slices.Equal(r.have.Grain, r.want.Grain) {
		return from, nil
	}
	keys := make([][]uint32, len(r.columns))
	for i, c := range r.columns {
		keys[i] = vector.Gather(from.Members[c], rows)
		lift(r.schema, keys[i], r.have.Grain[c], r.want.Grain[i])
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	kept := rollup.Rows{Places: rows, Keys: keys, Values: from.Values}
	return kept.Slice(ctx, r.schema, olap.Request{Grain: r.want.Grain, Measures: r.Measures})
}

// keptRows lists, in order, the rows that pass the recipe's tests.
func (r *Recipe) keptRows(ctx context.Context, s *olap.Slice) ([]uint32, error) {
	switch len(r.tests) {
	case 0:
		return vector.Sequence(0, s.Rows), nil
	case 1:
		return passing(ctx, s, r.tests[0])
	}
	kept := make([]bool, s.Rows)
	for _, tests := range r.tests {
		rows, err := passing(ctx, s, tests)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			kept[row] = true
		}
	}
	return slices.DeleteFunc(vector.Sequence(0, s.Rows), func(row uint32) bool { return !kept[row] }), nil
}

// passing lists, in order, the rows that pass all of some tests.
func passing(ctx context.Context, s *olap.Slice, tests []rowTest) ([]uint32, error) {
	lo := 0
	hi := s.Rows
	for _, t := range tests {
		if len(t.members) == 0 {
			return nil, nil
		}
		if t.column == 0 { // the rows ascend by this column
			first, _ := slices.BinarySearch(s.Members[0], t.members[0].Lo)
			end, _ := slices.BinarySearch(s.Members[0], t.members[len(t.members)-1].Hi)
			lo = max(lo, first)
			hi = min(hi, end)
		}
	}
	rows := vector.Sequence(lo, hi)
	for _, t := range tests {
		rows = t.keep(s.Members[t.column], rows)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// keep drops, in place, the rows that fail the test.
func (t rowTest) keep(column []uint32, rows []uint32) []uint32 {
	lo := t.members[0].Lo
	width := t.members[len(t.members)-1].Hi - lo
	switch {
	case len(t.members) == 1:
		return slices.DeleteFunc(rows, func(row uint32) bool { return column[row]-lo >= width })
	case int(width) > 16*len(rows):
		return slices.DeleteFunc(rows, func(row uint32) bool { return !t.members.Has(column[row]) })
	}
	admitted := make([]bool, width)
	for m := range t.members.All() {
		admitted[m-lo] = true
	}
	return slices.DeleteFunc(rows, func(row uint32) bool { return column[row]-lo >= width || !admitted[column[row]-lo] })
}

// lift replaces members of level from by their ancestors in level to.
func lift(s *olap.Schema, members []uint32, from, to olap.LevelID) {
	levels := s.Hierarchies[s.Levels[from].Hierarchy].Levels
	for depth := s.Depth(from); depth > s.Depth(to); depth-- {
		above := &s.Levels[levels[depth-1]]
		count := s.Levels[levels[depth]].Count
		if int(count) > 16*len(members) {
			for i := range members {
				members[i] = above.ParentOf(members[i])
			}
			continue
		}
		parents := make([]uint32, count)
		for parent := range above.Count {
			for child := above.FirstChild[parent]; child < above.FirstChild[parent+1]; child++ {
				parents[child] = parent
			}
		}
		for i := range members {
			members[i] = parents[members[i]]
		}
	}
}
