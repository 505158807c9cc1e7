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

// linker turns the members that facts lie under into the ids of one key column.
type linker struct {
	name   string
	levels []olap.LevelID
	// places numbers the combinations of members of levels. The last is all None.
	places  *rowset.Dictionary
	rows    []uint32 // for each place, a row of the dimension that has it, or None
	strays  bool     // some fact has the last place
	scratch rowset.Rows

	// Under a many-to-many link an id stands for a set of rows: pairs[starts[id]:starts[id+1]].
	sets          map[string]uint32 // nil under any other
	starts, pairs []uint32
}

func newLinker(ctx context.Context, s *olap.Schema, group olap.GroupID, link olap.Link, rows *survey.Rows) (*linker, error) {
	l := &linker{name: s.Dimensions[link.Dimension].Name, levels: survey.Ends(s, survey.Branches(s, group, link.Dimension))}
	kinds := slices.Repeat([]rowset.Kind{{Type: olap.Integer}}, len(l.levels))
	l.places, l.scratch = rowset.NewDictionary(kinds), rowset.New(kinds)
	columns := make([][]uint32, len(l.levels))
	for i, level := range l.levels {
		columns[i] = append(slices.Clip(rows.Of[level]), olap.None)
	}
	span := make([][]uint32, len(columns))
	for from, to := range cancel.Spans(ctx, rows.Len+1) {
		for i, column := range columns {
			span[i] = column[from:to]
		}
		for row, id := range l.places.Add(l.widen(span)) {
			if int(id) == len(l.rows) {
				l.rows = append(l.rows, uint32(from+row))
			}
		}
	}
	l.rows[len(l.rows)-1] = olap.None
	if link.ManyToMany {
		l.sets, l.starts = map[string]uint32{}, []uint32{0}
	}
	return l, ctx.Err()
}

func (l *linker) widen(columns [][]uint32) rowset.Rows {
	for i, column := range l.scratch {
		column.Ints = slices.Grow(column.Ints[:0], len(columns[i]))[:len(columns[i])]
		for row, member := range columns[i] {
			column.Ints[row] = int64(member)
		}
	}
	return l.scratch
}

// find returns the place of each row of the columns, which are those of l.levels.
func (l *linker) find(columns [][]uint32) ([]uint32, error) {
	places := make([]uint32, len(columns[0]))
	if !l.places.Find(l.widen(columns), places) {
		return nil, fmt.Errorf("%w: some lie under members of %s that no row of it has together", olap.ErrUnsupported, l.name)
	}
	l.strays = l.strays || slices.Contains(places, uint32(len(l.rows)-1))
	return places, nil
}

// setOf returns the id of the set of rows that some places stand for. It reorders them.
func (l *linker) setOf(places []uint32) uint32 {
	slices.Sort(places)
	places = slices.DeleteFunc(slices.Compact(places), func(place uint32) bool { return l.rows[place] == olap.None })
	key := make([]byte, 0, 64)
	for _, place := range places {
		key = binary.AppendUvarint(key, uint64(place))
	}
	id, ok := l.sets[string(key)]
	if !ok {
		id = uint32(len(l.sets))
		for _, place := range places {
			l.pairs = append(l.pairs, l.rows[place])
		}
		l.sets[string(key)] = id
		l.starts = append(l.starts, uint32(len(l.pairs)))
	}
	return id
}
