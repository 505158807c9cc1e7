package process

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// rejectsMark starts every rejects file.
const rejectsMark = "rejected at,because"

// badRow is a row that cannot be loaded as it is.
type badRow struct {
	action  definition.Action
	setting string // the key of badRows that chose the action
	place   string
	cause   error
	header  []string
	record  []string
}

func (r *badRow) stop() error {
	choices := "reject"
	if r.setting == "unknownKey" || r.setting == "nullKey" {
		choices = "unknown or reject"
	}
	if r.setting == "" || errors.As(r.cause, new(errs.ReadAdvice)) { // the cause names a better way out
		return fmt.Errorf("%s: %w", r.place, r.cause)
	}
	return fmt.Errorf("%s: %w; correct the data, or %w", r.place, r.cause, errs.BadRowsAdvice{Key: r.setting, Choices: choices})
}

// rejects counts the bad rows of a batch, and writes those that are left out to
// their files. It is safe for concurrent use.
type rejects struct {
	dir string // what relative names start from
	dry bool

	mu      sync.Mutex
	tallies map[string]*tally // by object
	files   map[string]*rejectsFile
}

type tally struct {
	rejected, unknown int
	first             [2]string // the first of each
	file              string
}

type rejectsFile struct {
	file   *os.File
	csv    *csv.Writer
	header []string
}

// add deals with a bad row of an object as its action says.
func (r *rejects) add(object string, rules definition.BadRows, row *badRow) error {
	if row.action == definition.Stop {
		return row.stop()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tallies[object]
	if t == nil {
		t = &tally{file: rules.Rejects}
		r.tallies[object] = t
	}
	count, first := &t.rejected, &t.first[0]
	if row.action == definition.Unknown {
		count, first = &t.unknown, &t.first[1]
	}
	if *count++; *count == 1 {
		*first = row.place + ": " + row.cause.Error()
	}
	if row.action == definition.Reject && rules.Rejects != "" && !r.dry {
		if err := r.write(rules.Rejects, row); err != nil {
			return fmt.Errorf("write the rejected rows: %w", err)
		}
	}
	if rules.Limit > 0 && t.rejected+t.unknown > rules.Limit {
		return fmt.Errorf("%s: %w; that passes the limit of %s", row.place, row.cause, counted(rules.Limit, "bad row"))
	}
	return nil
}

func (r *rejects) write(name string, row *badRow) error {
	f := r.files[name]
	if f == nil {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(r.dir, path)
		}
		file, err := createRejects(path)
		if err != nil {
			return err
		}
		f = &rejectsFile{file: file, csv: csv.NewWriter(file)}
		r.files[name] = f
	}
	if f.header == nil || !slices.Equal(f.header, row.header) {
		f.header = append([]string{}, row.header...)
		if err := f.csv.Write(inert(append(strings.Split(rejectsMark, ","), row.header...))); err != nil {
			return err
		}
	}
	return f.csv.Write(inert(append([]string{row.place, row.cause.Error()}, row.record...)))
}

// createRejects replaces only an earlier rejects file, since the name may come
// from a cube file of unknown make.
func createRejects(path string) (*os.File, error) {
	old, err := safefile.OpenOther(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	} else if err != nil {
		return nil, err
	}
	start, err := bufio.NewReader(old).Peek(len(rejectsMark))
	if err := errors.Join(ignoreEOF(err), old.Close()); err != nil {
		return nil, err
	}
	if string(start) != rejectsMark {
		return nil, fmt.Errorf("%s holds something else: remove it, or name another file", path)
	}
	return os.Create(path)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// inert keeps a spreadsheet from taking any field for a formula.
func inert(fields []string) []string {
	for i, field := range fields {
		if _, err := strconv.ParseFloat(field, 64); err != nil && strings.IndexAny(field, "=+-@\t\r") == 0 {
			fields[i] = "'" + field
		}
	}
	return fields
}

// close ends the files, and returns what to warn of.
func (r *rejects) close() (warnings []string, err error) {
	for _, f := range r.files {
		f.csv.Flush()
		err = errors.Join(err, f.csv.Error(), f.file.Close())
	}
	for object, t := range r.tallies {
		if t.unknown > 0 {
			warnings = append(warnings,
				fmt.Sprintf("%s: %s put under Unknown, the first at %s", object, counted(t.unknown, "row"), t.first[1]))
		}
		if t.rejected > 0 && t.file != "" {
			warnings = append(warnings, fmt.Sprintf("%s: %s rejected: see %s", object, counted(t.rejected, "row"), t.file))
		} else if t.rejected > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %s rejected, the first at %s", object, counted(t.rejected, "row"), t.first[0]))
		}
	}
	slices.Sort(warnings)
	return warnings, err
}

// strayKey describes a key that leads nowhere. The caller says where it was read.
func strayKey(rules definition.BadRows, columns []resolve.Column, keys rowset.Rows, row int, target string) *badRow {
	if keys.HasNull(row) {
		return &badRow{
			action:  rules.NullKey,
			setting: "nullKey",
			cause:   fmt.Errorf("%s is empty, so it leads to no row of %s", spellColumns(columns), target),
		}
	}
	return &badRow{
		action: rules.UnknownKey, setting: "unknownKey", cause: fmt.Errorf("%s is not in %s", spellKey(columns, keys, row), target),
	}
}

func actionsOf(rules definition.BadRows) []definition.Action {
	return []definition.Action{rules.UnknownKey, rules.NullKey, rules.DuplicateKey, rules.BadValue}
}
