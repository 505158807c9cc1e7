package save

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/service/save/extract"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// ForeignJob is a [Job] whose origin is an XMLA server, which shows cells and not facts.
type ForeignJob struct {
	Server     *client.Client
	Connection string
	UnderRole  bool // the server may hide facts from this user
	Path       string
	Resources  localcube.Resources
}

// Save writes a new file, of those measures that the copy gets right.
func (j *ForeignJob) Save(ctx context.Context, selection Selection) (_ *Report, err error) {
	if err := checkReplaceable(j.Path); err != nil {
		return nil, err
	}
	e, cube, err := j.survey(ctx, selection)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, e.Close()) }()
	saved := localcube.Provenance{Connection: j.Connection, Covers: selection.Covers(), Time: time.Now()}
	if j.UnderRole {
		saved.Covers = withUnderRole(saved.Covers)
	}
	if err := e.Fetch(ctx, progressOf(j.Resources)); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pivot-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "draft.cub")
	built, err := j.buildChecked(ctx, e, draft)
	if err != nil {
		return nil, err
	}
	err = WithFile(ctx, draft, func(file olap.Snapshot) error {
		schema, err := e.Schema(ctx, file)
		if err != nil {
			return err
		}
		copied := named(reframed{file, schema}, cmp.Or(selection.As, cube.Name))
		lacks, err := foreignLacks(ctx, cube, copied, &selection)
		if err != nil {
			return err
		}
		saved.Selection = record{selection, lacks}.String()
		return localcube.Copy(ctx, copied, j.Path, saved, j.Resources)
	})
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(j.Path)
	if err != nil {
		return nil, err
	}
	return &Report{Covers: saved.Covers, Facts: built.Loaded, Moved: built.Loaded, Bytes: info.Size(), Warnings: e.LeftOut}, nil
}

// reframed is a snapshot whose schema says other things of the same members and facts.
type reframed struct {
	olap.Snapshot
	schema *olap.Schema
}

func (r reframed) Schema() *olap.Schema { return r.schema }

func named(file olap.Snapshot, name string) olap.Snapshot {
	s := *file.Schema()
	s.Cubes = slices.Clone(s.Cubes)
	s.Cubes[0].Name = name
	return reframed{file, &s}
}

// buildChecked builds a copy until all that is left in it agrees with the server.
func (j *ForeignJob) buildChecked(ctx context.Context, e *extract.Extract, path string) (report *localcube.Report, err error) {
	resources := localcube.Resources{MaxParallel: j.Resources.MaxParallel, Memory: j.Resources.Memory}
	for changed := true; changed && err == nil; {
		def, rows := e.Recipe()
		report, err = localcube.Build(ctx, def, path, localcube.BuildOptions{Source: rows, NoAggregations: true, Resources: resources})
		if err == nil {
			err = WithFile(ctx, path, func(file olap.Snapshot) (err error) {
				schema, err := e.Schema(ctx, file)
				if err == nil {
					changed, err = e.Check(ctx, reframed{file, schema})
				}
				return err
			})
		}
	}
	return report, err
}

// Refresh saves the file again: the server does not say which of its facts have changed.
func (j *ForeignJob) Refresh(ctx context.Context) (*Report, error) {
	selection, err := ReadSelection(j.Path)
	if err != nil {
		return nil, err
	}
	report, err := j.Save(ctx, selection)
	if err == nil {
		report.Changes = []string{"an XMLA server does not say what has changed, so all of it was read again"}
	}
	return report, err
}

// Verify compares the file's stored measures with the server's, for every member.
func (j *ForeignJob) Verify(ctx context.Context) (*Comparison, error) {
	selection, err := ReadSelection(j.Path)
	if err != nil {
		return nil, err
	}
	e, cube, err := j.survey(ctx, selection)
	if err != nil {
		return nil, err
	}
	c := &Comparison{}
	return c, WithFile(ctx, j.Path, func(file olap.Snapshot) (err error) {
		c.Differences, c.Totals, err = e.Compare(ctx, named(file, cube.Name))
		c.Current = len(c.Differences) == 0 // nothing else tells
		return err
	})
}

// survey also returns the selection's cube.
func (j *ForeignJob) survey(ctx context.Context, s Selection) (*extract.Extract, *olap.CubeInfo, error) {
	cube, err := j.Server.Cube(ctx, s.Cube)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range slices.Concat(s.Measures, s.Dimensions, s.Levels) {
		if c.As != "" || c.Hidden || c.Default != "" || c.NoProperties || c.Properties != nil {
			return nil, nil, fmt.Errorf(
				"%w: %s is saved from an XMLA server as it is there: leave out AS, HIDDEN, DEFAULT_MEMBER and the list of properties",
				olap.ErrUnsupported, c.Name)
		}
	}
	dimensions := namesOf(s.Dimensions)
	if dimensions == nil && s.Levels != nil {
		for _, d := range cube.Dimensions[1:] { // the first is Measures
			dimensions = append(dimensions, d.UniqueName)
		}
	}
	e, err := extract.Survey(ctx, j.Server, extract.Selection{
		Cube: cube.Name, Measures: namesOf(s.Measures), Dimensions: append(dimensions, namesOf(s.Levels)...), Where: s.Where,
	})
	return e, cube, err
}
