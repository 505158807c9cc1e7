package replica

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/pages"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// dimension writes a dimension table that no other dimension shares.
// Its rows are the combinations of members that the snapshot has.
func (c *copier) dimension(ctx context.Context, d olap.DimensionID) error {
	branches := survey.Branches(c.schema, olap.NoGroup, d)
	rows, err := survey.ReadRows(ctx, c.from, branches, olap.Filter{})
	if err != nil {
		return err
	}
	table := &catalog.DimensionTable{
		Name: c.tableName(d), Processed: true, Stamp: c.from.Version().Dimensions[d], Rows: rows.Len, Bindings: map[string]catalog.Ref{},
	}
	var shapes []olap.Level
	var directory catalog.Directory
	for _, levels := range branches {
		var described []catalog.Level
		for _, id := range levels {
			l := &c.schema.Levels[id]
			blobs, err := c.level(ctx, id, rows.Of[id])
			if err != nil {
				return err
			}
			level := catalog.Level{Count: l.Count, Keys: l.KeyTypes}
			for _, p := range l.Properties {
				level.Properties = append(level.Properties, p.Type)
			}
			shapes = append(shapes, *l)
			directory = append(directory, blobs)
			described = append(described, level)
		}
		table.Hierarchies = append(table.Hierarchies, described)
	}
	if table.Shapes, err = c.to.Put(catalog.EncodeShapes(shapes)); err != nil {
		return err
	}
	table.Directory, err = c.to.Put(directory.Encode())
	c.rows = append(c.rows, rows)
	c.catalog.DimensionTables = append(c.catalog.DimensionTables, table)
	c.catalog.Dimensions = append(c.catalog.Dimensions, catalog.Dimension{DimensionTable: int(d), Stamp: table.Stamp})
	return err
}

func (c *copier) tableName(d olap.DimensionID) string {
	name := c.schema.Dimensions[d].Name
	for n := 2; slices.ContainsFunc(c.catalog.DimensionTables, func(t *catalog.DimensionTable) bool { return t.Name == name }); n++ {
		name = fmt.Sprintf("%s %d", c.schema.Dimensions[d].Name, n)
	}
	return name
}

func (c *copier) level(ctx context.Context, id olap.LevelID, of []uint32) (blobs catalog.LevelBlobs, err error) {
	l := &c.schema.Levels[id]
	blobs.Fields = make([][]catalog.Ref, pages.FieldIndex(olap.PropertyField(len(l.Properties))))
	for _, field := range survey.Fields(l) {
		texts, err := survey.Pages(ctx, c.from, id, field, survey.All(l))
		if err != nil {
			return blobs, err
		}
		for from := uint32(0); from < l.Count; from += olap.PageSize {
			column := &rowset.Column{Kind: rowset.Kind{Type: olap.Text}}
			for member := from; member < min(from+olap.PageSize, l.Count); member++ {
				if text, ok := texts.At(member); ok {
					column.AddText([]byte(text))
				} else {
					column.AddNull()
				}
			}
			ref, err := c.to.Put(packed.Compress(pages.Append(nil, column)))
			if err != nil {
				return blobs, err
			}
			blobs.Fields[pages.FieldIndex(field)] = append(blobs.Fields[pages.FieldIndex(field)], ref)
		}
	}
	blobs.Of, err = c.to.Put(catalog.EncodeArrays(of))
	return blobs, err
}
