package input

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delta"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// lake is a kind of folder in which only a log tells the files that count from those that no longer do.
type lake string

const (
	noLake    lake = ""
	deltaLake lake = "a Delta table"
	iceberg   lake = "an Iceberg table"
	hudi      lake = "a Hudi table"
	streamed  lake = "the output of a Spark stream"
)

func lakeAt(dir string) lake {
	switch {
	case isFolder(filepath.Join(dir, delta.LogFolder)):
		return deltaLake
	case isFolder(filepath.Join(dir, ".hoodie")):
		return hudi
	case isFolder(filepath.Join(dir, "_spark_metadata")):
		return streamed
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "metadata")) // most folders have none
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.Contains(e.Name(), ".metadata.json") }) {
		return iceberg
	}
	return noLake
}

// lakeAbove returns the absolute path of the lake that a folder is or lies in.
func (f *folder) lakeAbove(dir string) (root string, kind lake) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for dir = absolute(dir); ; dir = filepath.Dir(dir) {
		kind, known := f.lakes[dir]
		if !known {
			kind = lakeAt(dir)
			f.lakes[dir] = kind
		}
		if kind != noLake || dir == filepath.Dir(dir) {
			return dir, kind
		}
	}
}

// addLake adds the files that a table's log lists, as far as they are asked for.
func (l *lister) addLake(ctx context.Context, root string, kind lake) error {
	if kind != deltaLake {
		return fmt.Errorf("%s is %s: %w: only its log tells which of its files count; export it as plain Parquet files or as a Delta table",
			root, kind, olap.ErrUnsupported)
	}
	if l.lakes[root] {
		return nil
	}
	l.lakes[root] = true
	table, err := readDelta(ctx, root)
	if err != nil {
		return err
	}
	if len(l.lakes) == 1 && len(l.parts) == 0 {
		l.schema = schemaOf(table)
	} else {
		l.schema = mergedSchema(l.schema, schemaOf(table))
	}
	home := absolute(l.dir)
	for _, file := range table.Files {
		if !l.admits(root) && !l.admits(file.Path) {
			continue
		}
		if !isFile(file.Path) {
			return fmt.Errorf("the Delta table %s lacks %s, which its log lists: copy all of its files", root, file.Path)
		}
		p := part{name: file.Path, logged: true}
		if relative, err := filepath.Rel(home, file.Path); err == nil {
			p.name = filepath.ToSlash(relative)
		}
		for _, c := range table.Columns {
			if value, ok := file.Partition[c.Name]; ok {
				p.constants = append(p.constants, constant{c.Name, value})
			}
		}
		l.parts = append(l.parts, p)
	}
	return nil
}

func readDelta(ctx context.Context, root string) (table *delta.Table, err error) {
	if parquet == nil {
		return nil, notLinked(root, "parquet")
	}
	openCheckpoint := func(file *os.File) (delta.Parquet, error) {
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		return parquet(file, info.Size(), leastUnpackedBytes)
	}
	err = guard(func() (err error) {
		table, err = delta.Read(ctx, root, openCheckpoint)
		return err
	})
	return table, err
}

func schemaOf(table *delta.Table) []source.Column {
	columns := make([]source.Column, len(table.Columns))
	for i, c := range table.Columns {
		columns[i].Type = c.Type
		if c.Type == olap.Decimal {
			columns[i] = typing.DecimalColumn(c.Scale)
		}
		columns[i].Name = c.Name
	}
	return columns
}

// mergedSchema leaves a column's type to its values where two tables disagree on it.
func mergedSchema(first, other []source.Column) []source.Column {
	for i, c := range first {
		if !slices.Contains(other, c) {
			first[i] = source.Column{Name: c.Name}
		}
	}
	return first
}
