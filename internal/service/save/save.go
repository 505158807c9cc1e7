// Package save copies all or part of a database into a cube file, keeps the
// copy up to date, and checks it against its origin.
package save

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// Job is what saving, refreshing and verifying work on.
type Job struct {
	Origin      olap.Snapshot
	Connection  string                // how to reach Origin again; it holds no secret
	OriginSaved *localcube.Provenance // if Origin is a saved file itself
	Options     engine.Options        // for evaluating Selection.Where, and cells
	Path        string                // of the cube file
	Resources   localcube.Resources
}

// Report says what was saved.
type Report struct {
	Covers   string // which part of the origin the file has; "" for all
	Facts    int64  // in the file
	Moved    int64  // the facts that were read from the origin
	Bytes    int64  // the file's size
	Changes  []string
	Warnings []string
}

// Save writes a new file.
func (j *Job) Save(ctx context.Context, selection Selection) (*Report, error) {
	if err := checkReplaceable(j.Path); err != nil {
		return nil, err
	}
	view, err := j.cut(ctx, &selection)
	if err != nil {
		return nil, err
	}
	return j.write(ctx, &transfer{Snapshot: view}, &selection, view)
}

func (j *Job) write(ctx context.Context, from *transfer, selection *Selection, view *part) (*Report, error) {
	lacks, err := j.lacksOf(ctx, view, selection)
	if err != nil {
		return nil, err
	}
	saved := localcube.Provenance{
		Connection: j.Connection, Selection: record{*selection, &lacks}.String(), Covers: selection.Covers(), Time: time.Now(),
	}
	// A copy of a copy is no fresher and no larger than the first.
	first := j.Origin.Freshness()
	if j.OriginSaved != nil {
		saved.Time = first.AsOf
		saved.Covers = strings.Trim(first.Covers+"; "+saved.Covers, "; ")
	}
	if RoleHidesFacts(from) {
		saved.Covers = withUnderRole(saved.Covers)
	}
	from.progress = progressOf(j.Resources)
	if err := localcube.Copy(ctx, from, j.Path, saved, j.Resources); err != nil {
		return nil, err
	}
	report := &Report{Covers: saved.Covers, Moved: from.moved, Warnings: view.warnings}
	// The new file is in place, so an origin that fails now costs only the check.
	return report, WithFile(context.WithoutCancel(ctx), j.Path, func(file olap.Snapshot) error {
		for _, p := range slices.Concat(file.Version().Partitions...) {
			report.Facts += p.Rows
		}
		if err := j.check(ctx, file, from, report); err != nil {
			report.Warnings = append(report.Warnings, fmt.Sprintf("the file is complete, but was not compared with its origin: %v", err))
		}
		info, err := os.Stat(j.Path)
		if err == nil {
			report.Bytes = info.Size()
		}
		return err
	})
}

// progressOf returns what to tell how many facts have been read from the origin.
func progressOf(r localcube.Resources) func(facts int64) {
	return func(facts int64) {
		if r.Progress != nil {
			r.Progress(localcube.Progress{Doing: "reading the origin", Rows: facts})
		}
	}
}

// check adds to the report what a new file answers otherwise than its origin.
func (j *Job) check(ctx context.Context, file olap.Snapshot, from *transfer, report *Report) error {
	m, err := match(ctx, file, from.Snapshot)
	if err != nil {
		return err
	}
	differences, _, err := m.compare(ctx, grandTotals)
	switch {
	case err != nil:
		return err
	case len(differences) > 0 && RoleHidesFacts(from):
		report.Warnings = append(report.Warnings, "the origin's totals include facts that the user's role may not copy: "+differences[0])
		return nil
	case len(differences) > 0:
		report.Warnings = append(report.Warnings, "the origin's facts have changed since they were read: "+differences[0])
		return nil
	}
	warnings, err := j.formulasThatLookOutside(ctx, file)
	report.Warnings = append(report.Warnings, warnings...)
	return err
}

// RoleHidesFacts reports whether a snapshot is of a role that does not see all facts.
func RoleHidesFacts(origin olap.Snapshot) bool {
	return slices.ContainsFunc(slices.Concat(origin.Version().Partitions...), func(p olap.Partition) bool { return p.RowsHidden })
}

// WithFile calls use with a snapshot of a cube file, which is open for that long.
func WithFile(ctx context.Context, path string, use func(olap.Snapshot) error) error {
	file, err := localcube.Open(path, localcube.OpenOptions{})
	if err != nil {
		return err
	}
	defer file.Close()
	snapshot, err := file.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	return use(snapshot)
}

// ReadSelection returns what a saved file was asked to hold.
func ReadSelection(path string) (selection Selection, err error) {
	saved, err := localcube.ProvenanceOf(path)
	switch {
	case err != nil:
		return selection, err
	case saved == nil:
		return selection, fmt.Errorf("%w: %s was built from rows, and not saved from a cube", olap.ErrBadRequest, path)
	}
	stored, unknown, err := feature.Unmarshal[record]([]byte(saved.Selection))
	switch {
	case unknown != nil:
		return selection, unknownSelection(path, unknown)
	case err != nil:
		return selection, fmt.Errorf("%w: %s does not say which part of its origin it holds: save it again", olap.ErrUnsupported, path)
	}
	return stored.Selection, nil
}

// checkReplaceable refuses a saved copy whose selection this release could not make again. Writing checks the rest of the file.
func checkReplaceable(path string) error {
	saved, _ := localcube.ProvenanceOf(path)
	if saved == nil {
		return nil
	}
	if _, unknown, _ := feature.Unmarshal[record]([]byte(saved.Selection)); unknown != nil {
		return unknownSelection(path, unknown)
	}
	return nil
}

func unknownSelection(path string, fields []string) error {
	return errs.New(olap.ErrUnsupported,
		"%s was selected with %s, which this release of pivotkit does not know: upgrade it, or remove the file to start anew",
		path, feature.List("field", fields))
}
