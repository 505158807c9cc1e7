package provider

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

// Query runs one statement. A mistake in it comes back as an [*Error]; a
// formula that fails in some cells fails only those, in [olap.Cell].Err.
//
// The whole result is of one version of the data.
func (c *Conn) Query(ctx context.Context, mdx string, params ...Param) (*Cellset, error) {
	return c.measure(ctx, mdx, params, c.execute)
}

// DrillThrough returns, as a Table, the facts behind one cell of a SELECT. The
// cell is an index in the Cells of its result. A maxRows of 0 means 10,000.
func (c *Conn) DrillThrough(ctx context.Context, mdx string, cell, maxRows int, params ...Param) (*Cellset, error) {
	return c.measure(ctx, mdx, params, func(ctx context.Context, b backend, s *run.Statement) (*Cellset, error) {
		return b.DrillThrough(ctx, s, cell, maxRows)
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
		return b.Why(ctx, s, cell)
	})
}

// prepare reads a statement, and brings the session of the backend that will run it up to date.
func (c *Conn) prepare(ctx context.Context, b backend, mdx string, params []Param) (*run.Statement, error) {
	s, err := c.db.parse(ctx, mdx)
	if err != nil {
		return nil, err
	}
	s.Params, err = valuesOf(params)
	if err == nil && c.journal != nil {
		err = c.journal.catchUp(ctx, b, c.runner(b))
	}
	return &s, err
}

// measure prepares and runs a statement, and notes what it cost.
func (c *Conn) measure(
	ctx context.Context, mdx string, params []Param, do func(context.Context, backend, *run.Statement) (*Cellset, error),
) (*Cellset, error) {
	start := time.Now()
	var roundTrips atomic.Int64
	result, err := call(remote.WithRoundTrips(ctx, &roundTrips), c, func(ctx context.Context, b backend) (*Cellset, error) {
		s, err := c.prepare(ctx, b, mdx, params)
		if err != nil {
			return nil, err
		}
		return do(ctx, b, s)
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

func (c *Conn) runner(b backend) *run.Runner {
	return &run.Runner{Door: c.db.door, Backend: b, Files: &c.files}
}

func (c *Conn) execute(ctx context.Context, b backend, s *run.Statement) (*Cellset, error) {
	if c.journal != nil && s.Class() == run.Defines {
		return c.journal.define(ctx, c.runner(b), s)
	}
	return c.runner(b).Run(ctx, s)
}
