package input

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
)

// folder is the catalog of the files in a folder, or of some of them.
type folder struct {
	dir     string
	only    string // a file or a glob in dir, if that is all that was opened
	options definition.Read
	pins    *pinned.Set
	onClose func(release func() error) // of its source

	mu     sync.Mutex
	lakes  map[string]lake // by the absolute path of a folder
	sheets map[bookVersion]Sheets
}

func openFolder(path string, options definition.Read) (*folder, error) {
	f := &folder{dir: path, options: options, pins: pinned.NewSet(), lakes: map[string]lake{}, sheets: map[bookVersion]Sheets{}}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return f, nil
	}
	f.dir = filepath.Dir(path)
	f.only = filepath.Base(path)
	for err != nil && isGlob(f.dir) && !exists(f.dir) {
		f.dir, f.only = filepath.Dir(f.dir), filepath.Join(filepath.Base(f.dir), f.only)
	}
	if len(f.match(f.only)) > 0 {
		return f, nil
	}
	if isGlob(f.only) {
		return nil, fmt.Errorf("no file matches %s: %w", path, fs.ErrNotExist)
	}
	if err == nil {
		return nil, fmt.Errorf("%s is not a file that can be read more than once; save it as one", path)
	}
	return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func (f *folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

// patternIn returns a pattern under a folder, whose own name is no pattern, whatever characters it has.
func patternIn(dir, pattern string) string {
	if filepath.IsAbs(pattern) {
		return filepath.Clean(pattern)
	}
	return filepath.Join(strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(dir), pattern)
}

// match returns the file of that name, or else what it matches as a glob: files,
// and folders that are a table or a partition of one.
func (f *folder) match(name string) []string {
	if isFile(f.path(name)) {
		return []string{filepath.ToSlash(name)}
	}
	if !isGlob(name) {
		return nil
	}
	paths, _ := filepath.Glob(patternIn(f.dir, name)) // a bad pattern matches nothing
	spelled := strings.Split(filepath.ToSlash(name), "/")
	strayed := func(base string) bool { return isScaffolding(base) && !slices.Contains(spelled, base) }
	var names []string
	for _, path := range paths {
		if relative, err := filepath.Rel(f.dir, path); err == nil && !filepath.IsAbs(name) {
			path = relative
		}
		found := filepath.ToSlash(path)
		if isHidden(filepath.Base(path)) || slices.ContainsFunc(strings.Split(found, "/"), strayed) {
			continue
		}
		if isFile(f.path(path)) || isFolder(f.path(path)) && (isPartition(filepath.Base(path)) || f.isOneTable(path)) {
			names = append(names, found)
		}
	}
	return names
}

// isHidden is true of the files that editors and writers leave beside the data.
func isHidden(base string) bool {
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") || isScaffolding(base)
}

func isGzipped(name string) bool { return strings.EqualFold(filepath.Ext(name), ".gz") }

// splitName returns a file's stem, and its extension in lower case and without ".gz".
func splitName(name string) (stem, extension string) {
	stem = filepath.Base(name)
	if isGzipped(stem) {
		stem = stem[:len(stem)-len(".gz")]
	}
	extension = filepath.Ext(stem)
	return stem[:len(stem)-len(extension)], strings.ToLower(extension)
}

func isWorkbook(name string) bool {
	_, extension := splitName(name)
	return extension == ".xlsx" || extension == ".xlsm"
}

// isDataFile reports whether a file is a table by its name.
func isDataFile(base string) bool {
	_, extension := splitName(base)
	return slices.Contains([]string{".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".parquet"}, extension) && !isHidden(base)
}

// contents lists the data files of the folder, and the subfolders that are a table in
// parts. A .txt file may as well be a note, so it counts only on request.
func (f *folder) contents(text bool) (files, tables []string, err error) {
	entries, err := os.ReadDir(f.dir)
	_, kind := f.lakeAbove(f.dir)
	for _, entry := range entries {
		name := entry.Name()
		_, extension := splitName(name)
		switch {
		case isHidden(name):
		case (isDataFile(name) || text && extension == ".txt") && isFile(f.path(name)):
			files = append(files, name)
		case kind == noLake && !isPartition(name) && !entry.Type().IsRegular() && f.isOneTable(name):
			tables = append(tables, name)
		}
	}
	return files, tables, err
}

// ownName is what the table of a single file, a glob or a folder of parts is called.
func (f *folder) ownName() string {
	if f.only == "" {
		return folderName(absolute(f.dir))
	}
	stem, _ := splitName(f.only)
	if isFile(f.path(f.only)) {
		return stem
	}
	if i := strings.IndexAny(stem, "*?["); i >= 0 {
		stem = strings.TrimRight(stem[:i], "-_. ")
	}
	if stem == "" || isPartition(stem) {
		return filepath.Base(absolute(f.dir))
	}
	return stem
}

// folderName is what the table in a folder is called. Spark's users name such a folder like a file.
func folderName(path string) string {
	base := filepath.Base(path)
	if stem, extension := splitName(base); isDataFile(base) || extension == ".delta" {
		return stem
	}
	return base
}

func (f *folder) isOneWorkbook() bool { return isWorkbook(f.only) && isFile(f.path(f.only)) }

func (f *folder) names(ctx context.Context) ([]string, error) {
	switch {
	case f.isOneWorkbook() && f.options.Sheet == "":
		sheets, _, err := f.sheetsOf(ctx, f.path(f.only), &settings{Read: f.options})
		if err != nil || len(sheets) != 1 {
			return sheets, err
		}
		return []string{f.ownName()}, nil
	case f.only != "":
		return []string{f.ownName()}, nil
	}
	files, tables, err := f.contents(false)
	if f.isOneTable("") {
		_, kind := f.lakeAbove(f.dir)
		files = slices.DeleteFunc(files, func(name string) bool {
			return partName.MatchString(name) || kind != noLake && !isText(name) && !isWorkbook(name)
		})
		tables = append(tables, absolute(f.dir))
	}
	names := stemsOf(files)
	for _, table := range tables {
		names = append(names, folderName(table))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func stemsOf(files []string) []string {
	stems := make([]string, len(files))
	for i, name := range files {
		stems[i], _ = splitName(name)
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

func (f *folder) relation(ctx context.Context, name string, with *settings) (relation, error) {
	files, err := f.find(ctx, name, with)
	if err != nil {
		return nil, err
	}
	return openFileSet(ctx, f, files, with)
}

// find returns the files of a table. Where that is a sheet, it says so in the settings.
func (f *folder) find(ctx context.Context, name string, with *settings) (listing, error) {
	if f.isOneWorkbook() && name != "" && with.Sheet == "" {
		sheets, others, err := f.sheetsOf(ctx, f.path(f.only), with)
		if err != nil {
			return listing{}, err
		}
		sheets = append(sheets, others...)
		if i, ok := findName(name, sheets); ok {
			with.Sheet = sheets[i]
			return f.listMatches(ctx, f.only)
		}
	}
	if f.only != "" && (name == "" || squeeze(name) == squeeze(f.ownName()) || f.isOneWorkbook() && name == with.Sheet) {
		return f.listMatches(ctx, f.only)
	}
	if (f.only != "" || filepath.Ext(name) != "" || isGlob(name)) && len(f.match(name)) > 0 {
		return f.listMatches(ctx, name)
	}
	if isGlob(name) && !isFolder(f.path(name)) {
		return listing{}, fmt.Errorf("no file matches %s: %w", f.path(name), fs.ErrNotExist)
	}
	if f.only != "" {
		names, err := f.names(ctx)
		return listing{}, errors.Join(err, notFound(f.path(f.only), "table", name, names))
	}
	return f.findStem(ctx, name)
}

// findStem returns the one file with a stem, or else those of the folder of that name.
func (f *folder) findStem(ctx context.Context, name string) (listing, error) {
	files, tables, err := f.contents(name != "")
	if err != nil {
		return listing{}, err
	}
	stems := stemsOf(files)
	if name == "" || !hasName(name, stems) {
		if name != "" && isFolder(f.path(name)) {
			return f.listFolder(ctx, name)
		}
		if stems, err = f.names(ctx); err != nil {
			return listing{}, err
		}
	}
	stem, err := findTable(name, stems, "the folder "+f.dir)
	if err != nil {
		return listing{}, err
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		other, _ := splitName(file)
		return other != stem
	})
	if len(files) == 0 {
		files = slices.DeleteFunc(tables, func(table string) bool { return folderName(table) != stem })
	}
	switch {
	case len(files) > 1:
		return listing{}, fmt.Errorf("table %q could be any of %s in %s: name the file in full", stem, list(files), f.dir)
	case len(files) == 0:
		return f.listFolder(ctx, "")
	case isFolder(f.path(files[0])):
		return f.listFolder(ctx, files[0])
	}
	return f.listMatches(ctx, files[0])
}
