package server

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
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

// Execute runs a statement at a snapshot that the client has pinned. If that is gone, the client starts again.
func (e *evaluator) Execute(ctx context.Context, snapshot olap.Snapshot, s remote.Statement) (*olap.Cellset, error) {
	statement, err := run.Parse(ctx, mdxparse.Limits{}, s.Text)
	if err != nil {
		return nil, err
	}
	statement.Params = s.Params
	runner := run.Runner{Door: run.SyncServer, Backend: run.At(snapshot, e.sessionFor(s))}
	return runner.Run(ctx, &statement)
}

func (e *evaluator) sessionFor(s remote.Statement) *engine.Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	options := e.options
	options.IgnoreMissingMembers = s.IgnoreMissingMembers
	options.Language = s.Language
	options.CustomData = s.CustomData
	if e.session == nil || options != e.options {
		e.options = options
		e.session = engine.NewSession(options)
	}
	return e.session
}
