package members

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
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
			err = t.describe(ctx, levels)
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
	above, aboveCount := make([]uint32, trees.Table.Rows.Len()), 1
	for i := range h.Levels {
		groups, err := trees.group(ctx, &h.Levels[i], above)
		if err != nil {
			return nil, err
		}
		parents := cancel.Pick(ctx, above, groups.rows)
		sorted, _ := groups.under(ctx, parents, aboveCount)
		level := &Level{
			spec: &h.Levels[i], Of: cancel.Pick(ctx, invert(ctx, sorted), groups.of),
			rows: cancel.Pick(ctx, groups.rows, sorted), parents: cancel.Pick(ctx, parents, sorted),
		}
		levels = append(levels, level)
		above = level.Of
		aboveCount = len(sorted)
	}
	return levels, ctx.Err()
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
	member, s := l.Shape.Count, &l.Shape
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
	l.Of, l.rows = append(l.Of, member), append(l.rows, olap.None)
}

// Sort puts the table's rows in the order of the level that has most members,
// before any [Trees.AddUnknown]. Key ids that follow them make that level's members runs of ids.
func (trees *Trees) Sort(ctx context.Context) (err error) {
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
	rows, _ := bucket(ctx, vector.Sequence(0, t.Rows.Len()), finest.Of, len(finest.rows))
	places := invert(ctx, rows)
	for _, l := range slices.Concat(trees.Hierarchies...) {
		l.Of, l.rows = cancel.Pick(ctx, l.Of, rows), cancel.Pick(ctx, places, l.rows)
	}
	t.Rows, err = t.Rows.Pick(ctx, rows)
	return cmp.Or(ctx.Err(), err)
}
