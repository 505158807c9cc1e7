package input

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// typedFile is an open Parquet file.
type typedFile struct {
	*os.File
	rows TypedFile
	pin  *pinned.File
}

// startsAsParquet is for the files with no extension that Hive, Trino and Athena write.
func startsAsParquet(p *pinned.File) bool {
	file, err := p.Open()
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, 5) // a byte of a page's header follows, which no text has
	_, err = file.ReadAt(magic, 0)
	return err == nil && string(magic) == "PAR1\x15"
}

func openTypedFile(p part, with *settings) (dataFile, error) {
	if parquet == nil {
		return nil, notLinked(p.name, "parquet")
	}
	file, err := p.pin.Open()
	if err != nil {
		return nil, err
	}
	var rows TypedFile
	err = guard(func() (err error) {
		rows, err = parquet(file, p.pin.Size, with.unpackedLimit(p.pin.Size))
		return err
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", p.name, err), file.Close())
	}
	return &typedFile{File: file, rows: rows, pin: p.pin}, nil
}

func (f *typedFile) columns() []source.Column { return slices.Clone(f.rows.Columns()) }

func (f *typedFile) send(ctx context.Context, s *scan, pattern chunk, _ *fileMark) (fileMark, error) {
	var wanted []int
	places := make([]place, len(pattern.places))
	for _, p := range s.picks {
		if inFile := pattern.places[p.column]; inFile.inRow {
			places[p.column] = place{len(wanted), true}
			wanted = append(wanted, inFile.index)
		}
	}
	pattern.unit = "row"
	pattern.places = places
	if err := f.sendRows(ctx, s, &pattern, wanted); err != nil {
		return fileMark{}, err
	}
	read := pinned.NewReader(f.File, f.pin.Size)
	if err := pinned.Skip(ctx, read, f.pin.Size); err != nil {
		return fileMark{}, err
	}
	return finish(f.pin, read)
}

func (f *typedFile) sendRows(ctx context.Context, s *scan, pattern *chunk, columns []int) error {
	rows := f.rows.Open(columns)
	defer rows.Close()
	bytesPerRow := float64(f.pin.Size) / float64(max(1, f.rows.Count()))
	for done := int64(0); ; {
		c, err := s.next(ctx, pattern)
		if err != nil {
			return err
		}
		c.cells.Reset(len(columns))
		if err := rows.Read(ctx, &c.cells, s.mostRows(len(columns))); err != nil {
			return fmt.Errorf("%s, after row %d: %w", pattern.name, done, err)
		}
		if c.cells.Rows == 0 {
			s.recycle(c)
			return nil
		}
		c.rows = c.cells.Rows
		c.firstLine = done + 1
		c.bytes = int64(bytesPerRow * float64(c.rows))
		done += int64(c.rows)
		s.send(c)
	}
}
