package run

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// Backend is a database as one session sees it.
type Backend interface {
	discover.Metadata
	// Status describes the database as the next statement would find it.
	Status(context.Context) (discover.Status, error)
	// Refresh moves to the current version.
	Refresh(context.Context) error
	// Execute evaluates a statement that a door has let through.
	Execute(context.Context, *Statement) (*olap.Cellset, error)
}

// Runner runs the statements that come through one door. It holds no state, so one may be made for each.
type Runner struct {
	Door    Door
	Backend Backend
	Files   *Files // required if the door permits [WritesFiles]
	// Catalogs, if set, returns all that a server offers, for $SYSTEM to describe in
	// place of the backend's one database. The server keeps each at one version.
	Catalogs func() (*discover.Server, error)
}

// Run runs a statement, if the door permits it. The caller fills in Stats.Elapsed and Stats.RoundTrips.
func (r *Runner) Run(ctx context.Context, s *Statement) (result *olap.Cellset, err error) {
	if err := r.Door.Check(s); err != nil {
		return nil, err
	}
	if s.perform != nil {
		result, err = s.perform(ctx, r, s.Params)
	} else {
		result, err = r.Backend.Execute(ctx, s)
	}
	return result, r.Door.explain(err)
}

// Evaluate runs a statement of the program's own on a snapshot that it holds. It writes nothing.
func Evaluate(ctx context.Context, session *engine.Session, snapshot olap.Snapshot, tree syntax.Statement) (*olap.Cellset, error) {
	runner := Runner{Door: Borrowed, Backend: At(snapshot, session)}
	return runner.Run(ctx, &Statement{tree: tree, kind: kindOf(tree)})
}

// FindCube returns the cube of a name, with or without brackets, or for "" the first.
// The place, if there is one, is where a statement has the name.
func FindCube(ctx context.Context, db discover.Metadata, name string, place olap.Span) (*olap.CubeInfo, error) {
	cubes, err := db.Cubes(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, cube := range cubes {
		if name == "" || strings.EqualFold(cube.Name, name) || strings.EqualFold(syntax.Quote(cube.Name), name) {
			return cube, nil
		}
		names = append(names, cube.Name)
	}
	missing := &olap.Error{Kind: olap.ErrUnknownName, Span: place, Message: "there is no cube " + syntax.Quote(name)}
	if name == "" {
		missing.Message = "the database has no cube"
	} else if nearest := suggest.Nearest(name, slices.Values(names)); nearest != "" {
		missing.Suggestion = syntax.Quote(nearest)
	}
	return nil, missing
}
