package run

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// kindOf gives each type of statement its class, and says how it runs.
func kindOf(tree syntax.Statement) kind {
	switch tree := tree.(type) {
	case *syntax.Select:
		return evaluated(Reads, tree, (*engine.Session).ExecuteSelect)
	case *syntax.DrillThrough:
		return evaluated(Reads, tree, (*engine.Session).ExecuteDrillThrough)
	case *syntax.Explain:
		return evaluated(Reads, tree, (*engine.Session).ExecuteExplain)
	case *syntax.SystemSelect:
		return performed(ReadsSchema, tree, (*Runner).selectSystem)
	case *syntax.RefreshCube:
		return performed(Refreshes, tree, (*Runner).refreshCube)
	case *syntax.Create:
		return evaluated(Defines, tree, (*engine.Session).ExecuteCreate)
	case *syntax.CreateSubcube:
		return evaluated(Defines, tree, (*engine.Session).ExecuteCreateSubcube)
	case *syntax.Drop:
		return evaluated(Defines, tree, (*engine.Session).ExecuteDrop)
	case *syntax.CreateCube:
		return performed(WritesFiles, tree, (*Runner).createCube)
	case *syntax.InsertInto:
		return performed(WritesFiles, tree, (*Runner).insertInto)
	case *syntax.CreateGlobalCube:
		return performed(WritesFiles, tree, (*Runner).createGlobalCube)
	case *syntax.Calculate, *syntax.Scope, *syntax.Assign, *syntax.If, *syntax.Freeze:
		return evaluated(Script, tree, refuseScript)
	}
	return kind{}
}

func refuseScript(_ *engine.Session, _ context.Context, _ engine.Input, tree syntax.Statement) (*olap.Cellset, error) {
	return nil, &olap.Error{
		Kind: olap.ErrUnsupported, Span: tree.Pos(),
		Message: "this statement belongs in a cube's script; on a connection, use CREATE CELL CALCULATION",
	}
}

func (r *Runner) selectSystem(ctx context.Context, tree *syntax.SystemSelect, params map[string]olap.Value) (*olap.Cellset, error) {
	if r.Catalogs != nil {
		server, err := r.Catalogs()
		if err != nil {
			return nil, err
		}
		table, err := server.Select(ctx, tree, params)
		if err != nil {
			return nil, err
		}
		return &olap.Cellset{Table: table}, nil
	}
	// A rowset takes several reads of the backend, which must all be of one version.
	return Restarting(func() (*olap.Cellset, error) {
		before, err := r.Backend.Status(ctx)
		if err != nil {
			return nil, err
		}
		table, err := discover.Select(ctx, discover.NewDatabase(before, r.Backend), tree, params)
		if err != nil {
			return nil, err
		}
		after, err := r.Backend.Status(ctx)
		if err != nil {
			return nil, err
		}
		if after.Version != before.Version {
			return nil, fmt.Errorf("a rowset was being read, and its %w", olap.ErrVersionGone)
		}
		return &olap.Cellset{Table: table, Version: before.Version, Freshness: before.Freshness}, nil
	})
}

func (r *Runner) refreshCube(ctx context.Context, tree *syntax.RefreshCube, _ map[string]olap.Value) (*olap.Cellset, error) {
	if r.Door.Permits(WritesFiles) {
		if err := r.Files.Rebuild(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.Backend.Refresh(ctx); err != nil {
		return nil, err
	}
	if name := tree.Cube.Last(); !name.Is("CURRENTCUBE") {
		if _, err := FindCube(ctx, r.Backend, name.Text, tree.Cube.Pos()); err != nil {
			return nil, err
		}
	}
	return &olap.Cellset{}, nil
}
