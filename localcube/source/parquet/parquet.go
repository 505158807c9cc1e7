// Package parquet lets a source be Parquet files. Import it for its effect.
//
// Only the columns that a definition uses are read, a page at a time. A field
// of a struct is the column "parent.field". Lists and maps are left out.
package parquet

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

func init() { input.RegisterParquet(open) }

// stepRows is how many values of a column are decoded at once.
const stepRows = 1024

type file struct {
	*parquet.File
	columns []source.Column
	leaves  []leaf // one for each column
	limit   int64
}

type leaf struct {
	index   int
	convert converter
}

func open(data *os.File, size, limit int64) (input.TypedFile, error) {
	opened, err := parquet.OpenFile(data,
		size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(256<<10))
	if err != nil {
		return nil, fmt.Errorf("it is not a Parquet file, or is damaged: %w", err)
	}
	f := &file{File: opened, limit: limit}
	f.addColumns(opened.Root())
	return f, nil
}

func (f *file) addColumns(parent *parquet.Column) {
	for _, c := range parent.Columns() {
		f.addColumns(c)
		if c.Leaf() && c.MaxRepetitionLevel() == 0 {
			column, convert := typeOf(c.Type())
			column.Name = strings.Join(c.Path(), ".")
			f.columns = append(f.columns, column)
			f.leaves = append(f.leaves, leaf{c.Index(), convert})
		}
	}
}

func (f *file) Columns() []source.Column { return f.columns }
func (f *file) Count() int64             { return f.NumRows() }

func (f *file) Rows(columns []int) iter.Seq2[[]olap.Value, error] {
	return func(yield func([]olap.Value, error) bool) {
		err := f.checkSize(columns)
		groups := f.RowGroups()
		for i := 0; err == nil && i < len(groups); i++ {
			err = f.readGroup(groups[i], columns, yield)
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

func (f *file) checkSize(columns []int) error {
	room := f.limit
	for _, group := range f.Metadata().RowGroups {
		for _, c := range columns {
			if room -= max(0, group.Columns[f.leaves[c].index].MetaData.TotalUncompressedSize); room < 0 {
				return fmt.Errorf("%w: it unpacks to more than %d bytes (the setting is `maxUnpackedBytes`)", olap.ErrLimit, f.limit)
			}
		}
	}
	return nil
}

var errStopped = errors.New("no more rows are wanted")

func (f *file) readGroup(group parquet.RowGroup, columns []int, yield func([]olap.Value, error) bool) error {
	readers := make([]parquet.ColumnChunkValueReader, len(columns))
	for i, c := range columns {
		readers[i] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[f.leaves[c].index])
		defer readers[i].Close()
	}
	width := len(columns)
	cells := make([]olap.Value, stepRows*width)
	buffer := make([]parquet.Value, stepRows)
	for left := group.NumRows(); left > 0; left -= stepRows {
		rows := int(min(left, stepRows))
		for i, c := range columns {
			for row := 0; row < rows; {
				n, err := readers[i].ReadValues(buffer[:rows-row])
				if errors.Is(err, io.EOF) {
					err = errors.New("it has fewer values than the file has rows")
				}
				if err != nil {
					return fmt.Errorf("column %s: %w", f.columns[c].Name, err)
				}
				for _, v := range buffer[:n] { // their bytes last until the next read
					cell := &cells[row*width+i]
					*cell = (olap.Value{})
					if !v.IsNull() {
						*cell = f.leaves[c].convert(v)
					}
					row++
				}
			}
		}
		for row := range rows {
			if !yield(cells[row*width:][:width], nil) {
				return errStopped
			}
		}
	}
	return nil
}
