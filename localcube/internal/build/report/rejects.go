package report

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
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// rejectsMark starts every rejects file.
const rejectsMark = "rejected at,because"

// Rejects counts the bad rows of a transaction, and writes those that are left out to
// their files. It is safe for concurrent use.
type Rejects struct {
	dir string // what relative names start from
	dry bool

	mu      sync.Mutex
	tallies map[string]*tally // by object
	files   map[string]*rejectsFile
}

// NewRejects takes relative names of files to start from dir. In a dry run it writes none.
func NewRejects(dir string, dryRun bool) *Rejects {
	return &Rejects{dir: dir, dry: dryRun, tallies: map[string]*tally{}, files: map[string]*rejectsFile{}}
}

// tally is the bad rows of one object.
type tally struct {
	rejected, unknown badRows
	file              string
}

type badRows struct {
	count int
	first string // its place and its cause
}

type rejectsFile struct {
	file   *os.File
	csv    *csv.Writer
	header []string
}

// Add deals with a bad row of an object as its action says.
func (r *Rejects) Add(object string, rules definition.BadRows, row *BadRow) error {
	if row.Action == definition.Stop {
		return row.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.tallies[object]
	if t == nil {
		t = &tally{file: rules.Rejects}
		r.tallies[object] = t
	}
	kind := &t.rejected
	if row.Action == definition.Unknown {
		kind = &t.unknown
	}
	kind.count++
	if kind.count == 1 {
		kind.first = row.Place + ": " + row.Cause.Error()
	}
	if row.Action == definition.Reject && rules.Rejects != "" && !r.dry {
		if err := r.write(rules.Rejects, row); err != nil {
			return fmt.Errorf("write the rejected rows: %w", err)
		}
	}
	if rules.Limit > 0 && t.rejected.count+t.unknown.count > rules.Limit {
		return fmt.Errorf("%s: %w; that passes the limit of %s", row.Place, row.Cause, Counted(rules.Limit, "bad row"))
	}
	return nil
}

func (r *Rejects) write(name string, row *BadRow) error {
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
	if f.header == nil || !slices.Equal(f.header, row.Header) {
		f.header = append([]string{}, row.Header...)
		if err := f.csv.Write(defuse(append(strings.Split(rejectsMark, ","), row.Header...))); err != nil {
			return err
		}
	}
	return f.csv.Write(defuse(append([]string{row.Place, row.Cause.Error()}, row.Record...)))
}

// createRejects replaces only an earlier rejects file, since the name may come
// from a cube file that someone else made.
func createRejects(path string) (*os.File, error) {
	old, err := safefile.OpenOther(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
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

// defuse keeps a spreadsheet from taking any field for a formula.
func defuse(fields []string) []string {
	for i, field := range fields {
		if _, err := strconv.ParseFloat(field, 64); err != nil && strings.IndexAny(field, "=+-@\t\r") == 0 {
			fields[i] = "'" + field
		}
	}
	return fields
}

// Close ends the files, and returns what to warn of.
func (r *Rejects) Close() (warnings []string, err error) {
	for _, f := range r.files {
		f.csv.Flush()
		err = errors.Join(err, f.csv.Error(), f.file.Close())
	}
	for object, t := range r.tallies {
		if t.unknown.count > 0 {
			warnings = append(warnings,
				fmt.Sprintf("%s: %s put under Unknown, the first at %s", object, Counted(t.unknown.count, "row"), t.unknown.first))
		}
		if t.rejected.count > 0 && t.file != "" {
			warnings = append(warnings, fmt.Sprintf("%s: %s rejected: see %s", object, Counted(t.rejected.count, "row"), t.file))
		} else if t.rejected.count > 0 {
			warnings = append(warnings,
				fmt.Sprintf("%s: %s rejected, the first at %s", object, Counted(t.rejected.count, "row"), t.rejected.first))
		}
	}
	slices.Sort(warnings)
	return warnings, err
}
