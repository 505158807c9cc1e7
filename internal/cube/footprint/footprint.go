// Package footprint estimates the memory that a result keeps alive, for the caches and budgets that hold one.
package footprint

import (
	"context"
	"slices"
	"unsafe"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	resultBytes   = 1 << 10
	pointerBytes  = 8
	mapBytes      = 256 // of a map of properties, beside its entries
	propertyBytes = 96
)

// Of returns about how many bytes a result takes. It fails only if ctx ends.
func Of(ctx context.Context, result *olap.Cellset) (int64, error) {
	size := resultBytes + int(unsafe.Sizeof(olap.Cell{}))*len(result.Cells)
	var style *olap.Style
	err := cancel.Chunks(ctx, len(result.Cells), func(from, to int) {
		for i := from; i < to; i++ {
			cell := &result.Cells[i]
			size += ofText(cell.Value)
			if cell.Err != nil {
				size += int(unsafe.Sizeof(*cell.Err)) + len(cell.Err.Message)
			}
			if cell.Style != nil && cell.Style != style && len(cell.Style.Properties) > 0 { // plain ones are few, and shared
				style = cell.Style
				size += int(unsafe.Sizeof(*style)) + ofProperties(style.Properties)
			}
		}
	})
	for _, axis := range append(slices.Clip(result.Axes), result.Slicer) {
		if err == nil {
			err = addAxis(ctx, &size, axis.Tuples)
		}
	}
	if err == nil && result.Table != nil {
		err = addRows(ctx, &size, result.Table.Rows)
	}
	return int64(size), err
}

// addAxis counts a member once, however many tuples of a crossjoin share it.
func addAxis(ctx context.Context, size *int, tuples []olap.Tuple) error {
	counted := map[*olap.Member]bool{}
	return cancel.Chunks(ctx, len(tuples), func(from, to int) {
		for _, tuple := range tuples[from:to] {
			*size += int(unsafe.Sizeof(tuple)) + pointerBytes*len(tuple)
			for _, m := range tuple {
				if counted[m] {
					continue
				} else if len(tuple) > 1 {
					counted[m] = true
				}
				*size += int(unsafe.Sizeof(*m)) + len(m.UniqueName) + len(m.Name) + len(m.Caption) + ofProperties(m.Properties)
			}
		}
	})
}

func addRows(ctx context.Context, size *int, rows [][]olap.Value) error {
	return cancel.Chunks(ctx, len(rows), func(from, to int) {
		for _, row := range rows[from:to] {
			*size += int(unsafe.Sizeof(row)) + int(unsafe.Sizeof(olap.Value{}))*len(row)
			for _, v := range row {
				*size += ofText(v)
			}
		}
	})
}

func ofProperties(properties map[string]olap.Value) (size int) {
	if len(properties) == 0 {
		return 0
	}
	for _, v := range properties {
		size += propertyBytes + ofText(v)
	}
	return mapBytes + size
}

func ofText(v olap.Value) int {
	if v.Type() != olap.Text {
		return 0
	}
	return len(v.String())
}
