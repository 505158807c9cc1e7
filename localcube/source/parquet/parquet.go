// Package parquet lets a source be Parquet files. Import it for its effect.
//
// Only the columns that a definition uses are read, a page at a time. A field
// of a struct is the column "parent.field". Lists and maps are left out.
package parquet

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

func init() { input.RegisterParquet(open) }

type file struct {
	*parquet.File
	columns []source.Column
	leaves  []leaf // one for each column
	limit   int64
}

// leaf is a column that has one value a row.
type leaf struct {
	index int
	// defined is the definition level of a row that is not null.
	defined byte
	conversion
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
			column, conversion := typeOf(c.Type())
			column.Name = strings.Join(c.Path(), ".")
			f.columns = append(f.columns, column)
			f.leaves = append(f.leaves, leaf{c.Index(), byte(c.MaxDefinitionLevel()), conversion})
		}
	}
}

func (f *file) Columns() []source.Column { return f.columns }
func (f *file) Count() int64             { return f.NumRows() }

func (f *file) Open(columns []int) input.TypedRows {
	return &pass{file: f, columns: columns, groups: f.RowGroups(), readers: make([]columnReader, len(columns)), err: f.checkSize(columns)}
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

// pass reads some columns, a row group at a time.
type pass struct {
	file    *file
	columns []int
	err     error // that forbids it

	groups  []parquet.RowGroup // those that have not been started
	readers []columnReader     // of the current one
	left    int64              // of its rows
}

func (p *pass) Read(ctx context.Context, into *cells.Block, most int) error {
	for p.err == nil && into.Rows < most && (p.left > 0 || len(p.groups) > 0) {
		if p.left <= 0 {
			p.nextGroup()
			continue
		}
		rows := int(min(p.left, int64(most-into.Rows)))
		for i, c := range p.columns {
			if err := p.readers[i].read(ctx, &into.Columns[i], rows); err != nil {
				return fmt.Errorf("column %s: %w", p.file.columns[c].Name, err)
			}
		}
		into.Rows += rows
		p.left -= int64(rows)
	}
	return p.err
}

func (p *pass) nextGroup() {
	group := p.groups[0]
	p.groups = p.groups[1:]
	p.left = group.NumRows()
	for i, c := range p.columns {
		leaf := &p.file.leaves[c]
		p.readers[i].start(leaf, group.ColumnChunks()[leaf.index].Pages())
	}
}

func (p *pass) Close() {
	for i := range p.readers {
		p.readers[i].close()
	}
}
