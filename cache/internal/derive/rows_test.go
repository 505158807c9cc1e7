package derive

import (
	"context"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func TestACancelledRollUpGivesNoHalfAnswer(t *testing.T) {
	const towns, shops, items = 2, 200, 200
	s := &olap.Schema{
		Hierarchies: []olap.Hierarchy{{Levels: []olap.LevelID{0, 1}}, {Levels: []olap.LevelID{2}}},
		Levels:      []olap.Level{{Count: towns, FirstChild: []uint32{0, 1, shops}}, {Count: shops}, {Hierarchy: 1, Count: items}},
		Groups:      []olap.MeasureGroup{{Links: []olap.Link{{}}}},
		Measures:    []olap.Measure{{}},
	}
	from := &olap.Slice{Rows: shops * items, Members: make([][]uint32, 2), Values: make([]olap.Values, 1)}
	for row := range uint32(shops * items) {
		from.Members[0] = append(from.Members[0], row/items)
		from.Members[1] = append(from.Members[1], row%items)
		from.Values[0].Ints = append(from.Values[0].Ints, int64(row))
	}
	have := olap.Request{Measures: []olap.MeasureID{0}, Grain: []olap.LevelID{1, 2}}
	want := olap.Request{
		Measures: have.Measures,
		Grain:    []olap.LevelID{0, 2},
		Filter:   olap.AnyOf(olap.Product{{Level: 2, Members: olap.Set{{Lo: 1, Hi: items}}}}),
	}
	recipe := Facts{Schema: s}.Recipe(have, want)
	olaptest.CancelEverywhere(t, func(ctx context.Context) ([]*olap.Slice, error) {
		rolled, err := recipe.Apply(ctx, from)
		return []*olap.Slice{rolled}, err
	})
}
