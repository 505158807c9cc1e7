package run

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Files is what statements that write files need of their connection. The writing
// is handed in, so that a program that only serves XMLA links no code that writes.
type Files struct {
	Path         string // of the connection's cube file, or "" if it has none
	Rows         string // the location that Source_DSN names, or ""
	KeepExisting bool   // UseExistingFile: no statement may replace the file at Path

	// Build makes the file at Path from Rows.
	Build func(context.Context, *syntax.CreateCube, *syntax.InsertInto) error
	// Rebuild processes the connection's cube again, if it has one and may read its sources.
	Rebuild func(context.Context) error
	// Save copies part of a backend's database into another file.
	Save func(context.Context, Backend, *syntax.CreateGlobalCube) (warnings []string, err error)

	pending atomic.Pointer[syntax.CreateCube] // the latest, which an INSERT INTO fills
}

// ErrNoRows refuses to build a cube on a connection that names no rows.
var ErrNoRows = errs.New(olap.ErrBadRequest, "to build a cube from rows, connect with Data Source=FILE.cub;Source_DSN=SOURCE")

// createCube only keeps the statement for the INSERT INTO that follows.
func (r *Runner) createCube(_ context.Context, tree *syntax.CreateCube, _ map[string]olap.Value) (*olap.Cellset, error) {
	files := r.Files
	if files.Path == "" || files.Rows == "" {
		return nil, ErrNoRows
	}
	if _, err := os.Stat(files.Path); err == nil && files.KeepExisting {
		return nil, errs.New(olap.ErrDenied, "%s exists, and UseExistingFile forbids replacing it", files.Path)
	}
	files.pending.Store(tree)
	return &olap.Cellset{}, nil
}

func (r *Runner) insertInto(ctx context.Context, tree *syntax.InsertInto, _ map[string]olap.Value) (*olap.Cellset, error) {
	create := r.Files.pending.Load()
	if create == nil {
		return nil, &olap.Error{
			Kind: olap.ErrBadRequest, Span: tree.Pos(), Message: "INSERT INTO needs a CREATE CUBE before it, on the same connection",
		}
	}
	if err := r.Files.Build(ctx, create, tree); err != nil {
		return nil, err
	}
	if err := r.Backend.Refresh(ctx); err != nil {
		return nil, err
	}
	return &olap.Cellset{}, nil
}

func (r *Runner) createGlobalCube(ctx context.Context, tree *syntax.CreateGlobalCube, _ map[string]olap.Value) (*olap.Cellset, error) {
	warnings, err := r.Files.Save(ctx, r.Backend, tree)
	if err != nil {
		return nil, err
	}
	return &olap.Cellset{Warnings: warnings}, nil
}
