package replica

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// keyEncoder turns the members that facts lie under into the ids of one key column.
type keyEncoder struct {
	name   string
	levels []olap.LevelID
	// tuples numbers the combinations of members of levels. The last is all None.
	tuples    *rowset.Dictionary
	rows      []uint32 // for each tuple, a row of the dimension that has it, or None
	unmatched bool     // some fact has the last tuple
	scratch   rowset.Rows

	// Under a many-to-many link an id stands for a set of rows: pairs[starts[id]:starts[id+1]].
	sets          map[string]uint32 // nil under any other
	starts, pairs []uint32
}

func newKeyEncoder(ctx context.Context, s *olap.Schema, group olap.GroupID, link olap.Link, rows *survey.Rows) (*keyEncoder, error) {
	l := &keyEncoder{name: s.Dimensions[link.Dimension].Name, levels: survey.Ends(s, survey.Branches(s, group, link.Dimension))}
	kinds := slices.Repeat([]rowset.Kind{{Type: olap.Integer}}, len(l.levels))
	l.tuples = rowset.NewDictionary(kinds)
	l.scratch = rowset.New(kinds)
	columns := make([][]uint32, len(l.levels))
	for i, level := range l.levels {
		columns[i] = append(slices.Clip(rows.Of[level]), olap.None)
	}
	chunk := make([][]uint32, len(columns))
	err := cancel.Chunks(ctx, rows.Len+1, func(from, to int) {
		for i, column := range columns {
			chunk[i] = column[from:to]
		}
		for row, id := range l.tuples.Add(l.widen(chunk)) {
			if int(id) == len(l.rows) {
				l.rows = append(l.rows, uint32(from+row))
			}
		}
	})
	if err != nil {
		return nil, err
	}
	l.rows[len(l.rows)-1] = olap.None
	if link.ManyToMany {
		l.sets = map[string]uint32{}
		l.starts = []uint32{0}
	}
	return l, nil
}

func (l *keyEncoder) widen(columns [][]uint32) rowset.Rows {
	for i, column := range l.scratch {
		column.Ints = slices.Grow(column.Ints[:0], len(columns[i]))[:len(columns[i])]
		for row, member := range columns[i] {
			column.Ints[row] = int64(member)
		}
	}
	return l.scratch
}

// find returns the tuple of each row of the columns, which are those of l.levels.
func (l *keyEncoder) find(columns [][]uint32) ([]uint32, error) {
	tuples := make([]uint32, len(columns[0]))
	if !l.tuples.Find(l.widen(columns), tuples) {
		return nil, fmt.Errorf("%w: some lie under members of %s that no row of it has together", olap.ErrUnsupported, l.name)
	}
	l.unmatched = l.unmatched || slices.Contains(tuples, uint32(len(l.rows)-1))
	return tuples, nil
}

// setOf returns the id of the set of rows that some tuples stand for. It reorders them.
func (l *keyEncoder) setOf(tuples []uint32) uint32 {
	slices.Sort(tuples)
	tuples = slices.DeleteFunc(slices.Compact(tuples), func(tuple uint32) bool { return l.rows[tuple] == olap.None })
	key := make([]byte, 0, 64)
	for _, tuple := range tuples {
		key = binary.AppendUvarint(key, uint64(tuple))
	}
	id, ok := l.sets[string(key)]
	if !ok {
		id = uint32(len(l.sets))
		for _, tuple := range tuples {
			l.pairs = append(l.pairs, l.rows[tuple])
		}
		l.sets[string(key)] = id
		l.starts = append(l.starts, uint32(len(l.pairs)))
	}
	return id
}
