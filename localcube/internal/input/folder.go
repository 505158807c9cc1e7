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

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// folder is the catalog of the files in a folder, or of some of them.
type folder struct {
	dir     string
	only    string // a file or a glob in dir, if that is all that was opened
	options definition.Read
}

func openFolder(path string, options definition.Read) (*folder, error) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return &folder{dir: path, options: options}, nil
	}
	f := &folder{dir: filepath.Dir(path), only: filepath.Base(path), options: options}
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

func (f *folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}

// match returns the file of that name, or else those that it matches as a glob.
func (f *folder) match(name string) []string {
	if isFile(f.path(name)) {
		return []string{filepath.ToSlash(name)}
	}
	if !isGlob(name) {
		return nil
	}
	// The folder's own name is no pattern, whatever characters it has.
	dir := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(f.dir)
	paths, _ := filepath.Glob((&folder{dir: dir}).path(name)) // a bad pattern matches nothing
	var names []string
	for _, path := range paths {
		if !isFile(path) || isHidden(filepath.Base(path)) {
			continue
		}
		if relative, err := filepath.Rel(f.dir, path); err == nil && !filepath.IsAbs(name) {
			path = relative
		}
		names = append(names, filepath.ToSlash(path))
	}
	return names
}

// isHidden is true of the files that editors and writers leave beside the data.
func isHidden(base string) bool {
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~$") || base == "_SUCCESS"
}

// splitName returns a file's stem, and its extension in lower case and without ".gz".
func splitName(name string) (stem, extension string) {
	stem = filepath.Base(name)
	if strings.EqualFold(filepath.Ext(stem), ".gz") {
		stem = stem[:len(stem)-len(".gz")]
	}
	extension = filepath.Ext(stem)
	return stem[:len(stem)-len(extension)], strings.ToLower(extension)
}

func isWorkbook(name string) bool {
	_, extension := splitName(name)
	return extension == ".xlsx" || extension == ".xlsm"
}

// dataFiles lists the files of a folder within dir that are tables by their
// names. A .txt file may as well be a note, so it counts only on request.
func (f *folder) dataFiles(within string, text bool) ([]string, error) {
	entries, err := os.ReadDir(f.path(within))
	var names []string
	for _, entry := range entries {
		name := filepath.ToSlash(filepath.Join(within, entry.Name()))
		_, extension := splitName(name)
		known := slices.Contains([]string{".csv", ".tsv", ".tab", ".psv", ".xlsx", ".xlsm", ".parquet"}, extension)
		if (known || text && extension == ".txt") && !isHidden(entry.Name()) && isFile(f.path(name)) {
			names = append(names, name)
		}
	}
	return names, err
}

// ownName is what the table of a single file or glob is called.
func (f *folder) ownName() string {
	stem, _ := splitName(f.only)
	if isFile(f.path(f.only)) {
		return stem
	}
	if i := strings.IndexAny(stem, "*?["); i >= 0 {
		stem = strings.TrimRight(stem[:i], "-_. ")
	}
	if dir, err := filepath.Abs(f.dir); stem == "" && err == nil {
		return filepath.Base(dir)
	}
	return stem
}

func (f *folder) isOneWorkbook() bool { return isWorkbook(f.only) && isFile(f.path(f.only)) }

func (f *folder) names(ctx context.Context) ([]string, error) {
	switch {
	case f.isOneWorkbook() && f.options.Sheet == "":
		sheets, _, err := sheetsOf(ctx, f.path(f.only), &settings{Read: f.options})
		if err != nil || len(sheets) != 1 {
			return sheets, err
		}
		return []string{f.ownName()}, nil
	case f.only != "":
		return []string{f.ownName()}, nil
	}
	files, err := f.dataFiles("", false)
	return stemsOf(files), err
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
func (f *folder) find(ctx context.Context, name string, with *settings) ([]string, error) {
	if f.isOneWorkbook() && name != "" && with.Sheet == "" {
		sheets, others, err := sheetsOf(ctx, f.path(f.only), with)
		if err != nil {
			return nil, err
		}
		sheets = append(sheets, others...)
		if i := findName(name, sheets); i >= 0 {
			with.Sheet = sheets[i]
			return f.match(f.only), nil
		}
	}
	if f.only != "" && (name == "" || squeeze(name) == squeeze(f.ownName()) || f.isOneWorkbook() && name == with.Sheet) {
		return f.match(f.only), nil
	}
	if files := f.match(name); len(files) > 0 && (f.only != "" || filepath.Ext(name) != "" || isGlob(name)) {
		return files, nil
	}
	if isGlob(name) {
		return nil, fmt.Errorf("no file matches %s: %w", f.path(name), fs.ErrNotExist)
	}
	if f.only != "" {
		names, err := f.names(ctx)
		return nil, errors.Join(err, notFound(f.path(f.only), "table", name, names))
	}
	return f.findStem(name)
}

// findStem returns the one file with a stem, or else those of the folder of that name.
func (f *folder) findStem(name string) ([]string, error) {
	files, err := f.dataFiles("", name != "")
	if err != nil {
		return nil, err
	}
	stem, err := findTable(name, stemsOf(files), "the folder "+f.dir)
	if err != nil {
		if within, _ := f.dataFiles(name, false); len(within) > 0 && name != "" {
			return within, nil
		}
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		other, _ := splitName(file)
		return other != stem
	})
	if len(files) > 1 {
		return nil, fmt.Errorf("table %q could be any of %s in %s: name the file in full", stem, list(files), f.dir)
	}
	return files, nil
}
