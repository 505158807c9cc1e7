package provider

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// Query runs one statement. A mistake in it comes back as an [*Error]; a
// formula that fails in some cells fails only those, in [olap.Cell].Err.
//
// The whole result is of one version of the data.
func (c *Conn) Query(ctx context.Context, mdx string, params ...Param) (*Cellset, error) {
	return c.measure(ctx, mdx, params, c.dispatch)
}

// DrillThrough returns, as a Table, the facts behind one cell of a SELECT. The
// cell is an index in the Cells of its result. A maxRows of 0 means 10,000.
func (c *Conn) DrillThrough(ctx context.Context, mdx string, cell, maxRows int, params ...Param) (*Cellset, error) {
	return c.measure(ctx, mdx, params, func(ctx context.Context, b backend, s *statement) (*Cellset, error) {
		return b.drillThrough(ctx, s, cell, maxRows)
	})
}

// Why explains one cell of a SELECT: its formula, that formula's inputs with
// their values, and the filter in force. The cell is an index in the Cells of
// its result. An XMLA server cannot tell, and gives [olap.ErrUnsupported].
func (c *Conn) Why(ctx context.Context, mdx string, cell int, params ...Param) (*olap.Derivation, error) {
	return call(ctx, c, func(ctx context.Context, b backend) (*olap.Derivation, error) {
		s, err := c.prepare(ctx, b, mdx, params)
		if err != nil {
			return nil, err
		}
		return b.why(ctx, s, cell)
	})
}

// prepare reads a statement, and brings the session of the backend that will run it up to date.
func (c *Conn) prepare(ctx context.Context, b backend, mdx string, params []Param) (*statement, error) {
	s, err := c.db.prepare(ctx, mdx, params)
	if err == nil && c.journal != nil {
		err = c.journal.catchUp(ctx, b)
	}
	return s, err
}

// measure prepares and runs a statement, and notes what it cost.
func (c *Conn) measure(
	ctx context.Context, mdx string, params []Param, run func(context.Context, backend, *statement) (*Cellset, error),
) (*Cellset, error) {
	start := time.Now()
	var roundTrips atomic.Int64
	result, err := call(remote.WithRoundTrips(ctx, &roundTrips), c, func(ctx context.Context, b backend) (*Cellset, error) {
		s, err := c.prepare(ctx, b, mdx, params)
		if err != nil {
			return nil, err
		}
		return run(ctx, b, s)
	})
	if err != nil {
		return nil, err
	}
	own := *result // a backend may keep its result
	own.Stats.Elapsed = time.Since(start)
	own.Stats.RoundTrips = int(roundTrips.Load())
	if warnings := c.db.takeWarnings(); warnings != nil {
		own.Warnings = append(warnings, own.Warnings...)
	}
	return &own, nil
}

// dispatch runs the statements that are about the connection or about files,
// and gives the rest to the backend.
func (c *Conn) dispatch(ctx context.Context, b backend, s *statement) (*Cellset, error) {
	switch tree := s.tree.(type) {
	case *syntax.SystemSelect:
		return selectSystem(ctx, b, tree, s.params)
	case *syntax.RefreshCube:
		return c.refreshCube(ctx, b, tree)
	case *syntax.CreateCube:
		return c.createCube(tree)
	case *syntax.InsertInto:
		return c.insertInto(ctx, b, tree)
	case *syntax.CreateGlobalCube:
		if c.db.borrowed {
			return nil, errNoFiles
		}
		return c.createGlobalCube(ctx, b, tree)
	}
	switch {
	case c.journal == nil:
		return b.execute(ctx, s)
	case b == c.primary:
		return c.journal.execute(ctx, b, c.fallback, s)
	}
	return c.journal.execute(ctx, b, c.primary, s)
}

var errNoFiles = &Error{Kind: olap.ErrDenied, Message: "this connection cannot write files"}

func selectSystem(ctx context.Context, b backend, tree *syntax.SystemSelect, params map[string]Value) (*Cellset, error) {
	for range maxAttempts {
		before, err := b.status(ctx)
		if err != nil {
			return nil, err
		}
		table, err := discover.Select(ctx, discover.Database{
			Name: before.Database, Description: before.Description, Version: before.Version, Updated: before.Updated,
			Dialect: before.Dialect, Metadata: b,
		}, tree, params)
		if err != nil {
			return nil, err
		}
		// A rowset takes several reads, which must agree.
		if after, err := b.status(ctx); err != nil || after.Version == before.Version {
			return &Cellset{Table: table, Version: before.Version, Freshness: before.Freshness}, err
		}
	}
	return nil, fmt.Errorf("the data changed during each of %d attempts: %w", maxAttempts, olap.ErrVersionGone)
}

func (c *Conn) refreshCube(ctx context.Context, b backend, tree *syntax.RefreshCube) (*Cellset, error) {
	err := c.db.rebuild(ctx)
	if err == nil {
		err = b.refresh(ctx)
	}
	if err == nil && tree.Cube != nil && !tree.Cube.Last().Is("CURRENTCUBE") {
		_, err = findCube(ctx, b, tree.Cube.Last().Text, tree.Cube.Pos())
	}
	if err != nil {
		return nil, err
	}
	return &Cellset{}, nil
}
