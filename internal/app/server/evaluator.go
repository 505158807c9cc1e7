package server

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// evaluator runs the statements of one connection whose Execution Location is the server.
type evaluator struct {
	mu      sync.Mutex // guards what follows
	options engine.Options
	session *engine.Session // made with options, or nil
}

func newEvaluator(user string, limits engine.Limits) *evaluator {
	return &evaluator{options: engine.Options{User: user, Limits: limits}}
}

// Execute runs queries alone, so no statement leaves anything behind or reaches a file.
func (e *evaluator) Execute(ctx context.Context, snapshot olap.Snapshot, s remote.Statement) (*olap.Cellset, error) {
	tree, err := engine.Parse(ctx, mdxparse.Limits{}, s.Text)
	if err != nil {
		return nil, errs.OnServer(err)
	}
	switch tree.(type) {
	case *syntax.Select, *syntax.DrillThrough, *syntax.Explain:
		result, err := e.sessionFor(s).Execute(ctx, snapshot, tree, s.Params)
		return result, errs.OnServer(err)
	}
	return nil, &olap.Error{Kind: olap.ErrDenied, Message: "the server runs only SELECT, DRILLTHROUGH and EXPLAIN"}
}

func (e *evaluator) sessionFor(s remote.Statement) *engine.Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	options := e.options
	options.IgnoreMissingMembers = s.IgnoreMissingMembers
	options.Language = s.Language
	options.CustomData = s.CustomData
	if e.session == nil || options != e.options {
		e.options, e.session = options, engine.NewSession(options)
	}
	return e.session
}
