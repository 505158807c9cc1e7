package members

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// Level is the members of one tier of a hierarchy, in their natural order.
type Level struct {
	// Shape has all that the members decide, such as Count and FirstChild.
	Shape olap.Level
	// Of gives each of the table's rows its member, or olap.None.
	Of []uint32

	spec    *resolve.Level
	rows    []uint32 // for each member, the row that describes it; olap.None for Unknown
	parents []uint32 // for each member, its parent, until Shape has that; zeros in the top level

	namedUnknown bool // some member has the name of Unknown
}

// Trees is the members of a dimension table.
type Trees struct {
	Table *Table
	// Hierarchies has the levels of each hierarchy from the top down.
	Hierarchies [][]*Level
	Warnings    []string
}

// Build makes the members of every hierarchy of a table. Orphans says what
// becomes of a row whose parent is not found: all but Stop make it a root.
func Build(ctx context.Context, t *Table, orphans definition.Action) (*Trees, error) {
	trees := &Trees{Table: t}
	for i := range t.Dimension.Hierarchies {
		h := &t.Dimension.Hierarchies[i]
		var levels []*Level
		var err error
		if h.Parent != nil {
			levels, err = trees.buildParentChild(ctx, h, orphans)
		} else {
			levels, err = trees.buildLevels(ctx, h)
		}
		if err == nil {
			err = t.describe(ctx, h, levels)
		}
		if err != nil {
			return nil, err
		}
		trees.Hierarchies = append(trees.Hierarchies, levels)
	}
	clear(t.ranks)
	return trees, trees.checkRelations(ctx)
}

// Bytes returns the memory that the members take.
func (trees *Trees) Bytes() (n int64) {
	for _, l := range slices.Concat(trees.Hierarchies...) {
		n += int64(4*(len(l.Of)+len(l.rows)+len(l.Shape.FirstChild)) + len(l.Shape.Operators))
	}
	return n
}

func (trees *Trees) buildLevels(ctx context.Context, h *resolve.Hierarchy) ([]*Level, error) {
	var levels []*Level
	above := make([]uint32, trees.Table.Rows.Len()) // each row's member in the level above
	aboveCount := 1
	for i := range h.Levels {
		groups, err := trees.group(ctx, &h.Levels[i], above)
		if err != nil {
			return nil, err
		}
		parents := vector.Gather(above, groups.rows)
		sorted, err := groups.under(ctx, parents, aboveCount)
		if err != nil {
			return nil, err
		}
		level := &Level{
			spec:    &h.Levels[i],
			Of:      vector.Gather(vector.Invert(sorted), groups.of),
			rows:    vector.Gather(groups.rows, sorted),
			parents: vector.Gather(parents, sorted),
		}
		levels = append(levels, level)
		above = level.Of
		aboveCount = len(sorted)
	}
	return levels, nil
}

// AddUnknown adds a last member to each level, and a row of Of past the
// table's own that lies under them. In a parent-child tree it adds one root.
func (trees *Trees) AddUnknown() {
	for h, levels := range trees.Hierarchies {
		for depth, l := range levels {
			if depth > 0 && trees.Table.Dimension.Hierarchies[h].Parent != nil {
				l.Of = append(l.Of, olap.None)
				continue
			}
			if depth == 0 && l.namedUnknown {
				l.Shape.Namesakes = l.Shape.Namesakes.Union(olap.SetOf(l.Shape.Count))
			}
			l.addUnknown(trees.Table.Dimension.Hierarchies[h].Parent == nil)
		}
	}
}

func (l *Level) addUnknown(hasChild bool) {
	s := &l.Shape
	member := s.Count
	s.Count++
	s.Unknown = olap.SetOf(member)
	if s.FirstChild != nil {
		end := s.FirstChild[member]
		if hasChild {
			end++
		}
		s.FirstChild = append(s.FirstChild, end)
	}
	if s.Operators != "" {
		s.Operators += "+"
	}
	l.Of = append(l.Of, member)
	l.rows = append(l.rows, olap.None)
}

// Sort puts the table's rows in the order of the level that has most members,
// before any [Trees.AddUnknown]. Key ids that follow them make that level's members runs of ids.
func (trees *Trees) Sort(ctx context.Context) error {
	t := trees.Table
	var finest *Level
	for h, levels := range trees.Hierarchies {
		if leaves := levels[len(levels)-1]; t.Dimension.Hierarchies[h].Parent == nil &&
			(finest == nil || len(leaves.rows) > len(finest.rows)) {
			finest = leaves
		}
	}
	if finest == nil {
		return nil
	}
	rows, err := rollup.Order(ctx, [][]uint32{finest.Of}, []uint32{greatestOf(len(finest.rows))})
	if err != nil {
		return err
	}
	places := vector.Invert(rows)
	for _, l := range slices.Concat(trees.Hierarchies...) {
		if err := ctx.Err(); err != nil {
			return err
		}
		l.Of = vector.Gather(l.Of, rows)
		l.rows = vector.Gather(places, l.rows)
	}
	t.Rows, err = t.Rows.Pick(ctx, rows)
	return err
}
