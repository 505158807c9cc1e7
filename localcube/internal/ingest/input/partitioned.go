package input

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// This file lists the folders that Spark, Hive and their kin write:
//
//	sales/_SUCCESS
//	sales/yr=2024/city=S%C3%A3o Paulo/part-0.parquet
//	sales/yr=2025/city=__HIVE_DEFAULT_PARTITION__/part-0.parquet
//
// That is one table, whose rows get the columns yr and city from their paths.

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var (
	partName      = regexp.MustCompile(`^part[-.](?:[mr]-)?\d`)
	likeThousands = regexp.MustCompile(`^-?[1-9]\d{0,2}\.\d{3}$`)
)

// isPartition reports whether a folder's name has the form key=value.
func isPartition(base string) bool { return strings.IndexByte(base, '=') > 0 && !isHidden(base) }

// isScaffolding reports whether a file or folder holds a writer's unfinished work or its records.
func isScaffolding(base string) bool {
	for _, prefix := range []string{".spark-staging", ".hive-staging", ".hoodie", "_started_", "_committed_"} {
		if strings.HasPrefix(base, prefix) {
			return true
		}
	}
	return strings.HasSuffix(base, "._COPYING_") || strings.HasSuffix(base, "_$folder$") ||
		slices.Contains([]string{"_SUCCESS", "_temporary", "_metadata", "_common_metadata", "_delta_log",
			"_change_data", "_spark_metadata"}, base)
}

// isOneTable reports whether a folder is a table that a program wrote in parts.
func (f *folder) isOneTable(name string) bool {
	entries, err := os.ReadDir(f.path(name))
	if err != nil {
		return false
	}
	parts := 0
	others := 0
	foreign := 0
	complete := false
	for _, entry := range entries {
		base := entry.Name()
		_, extension := splitName(base)
		switch {
		case isPartition(base) && isFolder(filepath.Join(f.path(name), base)):
			return true
		case base == "_SUCCESS":
			complete = true
		case partName.MatchString(base) && !isHidden(base):
			parts++
		case isDataFile(base) && extension != ".parquet":
			foreign++
		case isDataFile(base):
			others++
		}
	}
	if root, kind := f.lakeAbove(f.path(name)); kind != noLake && (foreign == 0 || root == absolute(f.path(name))) {
		return true
	}
	return parts > 0 && (complete || others+foreign == 0)
}

// lister gathers the files of a table.
type lister struct {
	*folder
	listing
	// admits says which files of a Delta table are asked for, by absolute path.
	admits func(path string) bool
	lakes  map[string]bool // the roots of those that are listed
	// above is the key=value folders that a pattern names before its first wildcard.
	above []string
}

// listFolder returns the files of a folder, with those under its partitions.
// Of the source's own folder, whose other files are tables too, it takes only the parts.
func (f *folder) listFolder(ctx context.Context, name string) (listing, error) {
	dir := absolute(f.path(name))
	l := &lister{folder: f, lakes: map[string]bool{}}
	l.admits = func(path string) bool { return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator)) }
	if err := l.addFolder(ctx, name); err != nil {
		return listing{}, err
	}
	return l.result(f.path(name))
}

// listMatches returns the file of a name, or else the files that it matches as
// a pattern, with those of the tables and partitions whose folders it matches.
func (f *folder) listMatches(ctx context.Context, name string) (listing, error) {
	l := &lister{folder: f, lakes: map[string]bool{}}
	if isFile(f.path(name)) {
		l.addFile(filepath.ToSlash(name))
		return l.listing, nil
	}
	for dir := absolute(f.dir); f.only != "" && isPartition(filepath.Base(dir)); dir = filepath.Dir(dir) {
		l.above = slices.Insert(l.above, 0, filepath.Base(dir))
	}
	pattern := patternIn(absolute(f.dir), name)
	l.admits = func(path string) bool {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			if matched, _ := filepath.Match(pattern, path); matched {
				return true
			}
		}
		return false
	}
	for _, match := range f.match(name) {
		add := l.addFound
		if isFolder(f.path(match)) {
			add = l.addFolder
		}
		if err := add(ctx, match); err != nil {
			return listing{}, err
		}
	}
	return l.result(f.path(name))
}

func (l *lister) result(where string) (listing, error) {
	if len(l.parts) == 0 && l.schema == nil {
		return listing{}, fmt.Errorf("%s has no data files", where)
	}
	return l.listing, nil
}

func (l *lister) addFolder(ctx context.Context, name string) error {
	if root, kind := l.lakeAbove(l.path(name)); kind != noLake && l.isOneTable(name) {
		return l.addLake(ctx, root, kind)
	}
	entries, err := os.ReadDir(l.path(name))
	if err != nil {
		return err
	}
	inPartition := isPartition(path.Base(name))
	for _, entry := range entries {
		base := entry.Name()
		inner := path.Join(filepath.ToSlash(name), base)
		generated := inPartition || partName.MatchString(base)
		_, extension := splitName(base)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isPartition(base) && isFolder(l.path(inner)):
			err = l.addFolder(ctx, inner)
		case isHidden(base) || inPartition && strings.HasPrefix(base, "_"):
		case isFolder(l.path(inner)) && inPartition:
			err = fmt.Errorf("%s is a folder inside a partition, and not named key=value: move it away, or name the files by a pattern",
				inner)
		case !isFile(l.path(inner)):
		case isDataFile(base) && (generated || name != ""), generated && (extension == "" || extension == ".txt"):
			err = l.addFound(ctx, inner)
		case generated:
			err = fmt.Errorf("%s: %w: the parts of a table must be CSV or Parquet files", inner, olap.ErrUnsupported)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFound adds a file that was not named but found, unless a log has the say.
func (l *lister) addFound(ctx context.Context, name string) error {
	root, kind := l.lakeAbove(filepath.Dir(l.path(name)))
	if _, extension := splitName(name); kind == streamed || kind != noLake && extension == ".parquet" {
		return l.addLake(ctx, root, kind)
	}
	l.addFile(name)
	return nil
}

func (l *lister) addFile(name string) {
	p := part{name: name}
	for _, base := range slices.Concat(l.above, strings.Split(path.Dir(name), "/")) {
		if isPartition(base) {
			key, value, _ := strings.Cut(base, "=")
			p.constants = append(p.constants, constant{unescapeHive(key), pathValue(value)})
		}
	}
	p.generated = p.constants != nil || partName.MatchString(path.Base(name))
	l.parts = append(l.parts, p)
}

// pathValue reads the value of a partition. Text gets its type as in a CSV file,
// but a program wrote it, so 1.234 has decimals.
func pathValue(escaped string) olap.Value {
	switch {
	case escaped == "" || escaped == hiveNull:
		return olap.Value{}
	case likeThousands.MatchString(escaped):
		return typing.Exact(escaped)
	}
	return olap.TextValue(unescapeHive(escaped))
}

func unescapeHive(escaped string) string {
	if text, err := url.PathUnescape(escaped); err == nil {
		return text
	}
	return escaped
}
