package parquet

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/pivotkit/pivotkit/olap"
)

// Lists reads a nested field of a Delta table's checkpoint.
func (f *file) Lists(path string) ([][]olap.Value, error) {
	c := findLeaf(f.Root(), strings.Split(path, "."))
	if c == nil {
		return nil, nil
	}
	_, conversion := typeOf(c.Type())
	var rows [][]olap.Value
	for _, group := range f.RowGroups() {
		var err error
		if rows, err = appendLists(rows, group.ColumnChunks()[c.Index()], conversion.convert); err != nil {
			return nil, fmt.Errorf("column %s: %w", path, err)
		}
	}
	if int64(len(rows)) != f.NumRows() {
		return nil, fmt.Errorf("column %s has %d rows, and the file %d", path, len(rows), f.NumRows())
	}
	return rows, nil
}

// findLeaf follows a path. It passes through the groups that wrap the elements
// of lists and maps, which writers name as they like.
func findLeaf(c *parquet.Column, path []string) *parquet.Column {
	if len(path) == 0 && c.Leaf() {
		return c
	}
	if len(path) > 0 && c.Column(path[0]) != nil {
		return findLeaf(c.Column(path[0]), path[1:])
	}
	if only := c.Columns(); len(only) == 1 && only[0].MaxRepetitionLevel() > 0 {
		return findLeaf(only[0], path)
	}
	return nil
}

func appendLists(rows [][]olap.Value, chunk parquet.ColumnChunk, convert converter) ([][]olap.Value, error) {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer reader.Close()
	buffer := make([]parquet.Value, stepRows)
	for {
		n, err := reader.ReadValues(buffer)
		for _, v := range buffer[:n] {
			if v.RepetitionLevel() == 0 || len(rows) == 0 {
				rows = append(rows, nil)
			}
			var value olap.Value
			if !v.IsNull() {
				value = convert(v)
			}
			rows[len(rows)-1] = append(rows[len(rows)-1], value)
		}
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
