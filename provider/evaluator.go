package provider

import (
	"context"
	"errors"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// evaluator is the backend that computes formulas itself. It adds to [run.Evaluator]
// what a connection has around its source: a cache, and perhaps a sync server.
type evaluator struct {
	run.Evaluator
	source *connectedSource
	config *Config
}

func newEvaluator(source *connectedSource, config *Config, session *engine.Session) *evaluator {
	e := &evaluator{source: source, config: config}
	e.Evaluator = run.Evaluator{Session: session, Source: source.Source, Isolated: config.Isolated}
	if config.OnServer && source.client != nil {
		e.Server = e.executeOnServer
	}
	return e
}

func (e *evaluator) executeOnServer(ctx context.Context, snapshot olap.Snapshot, s *run.Statement) (*Cellset, error) {
	return e.source.client.Execute(ctx, remote.Statement{
		Text: s.Text, Params: s.Params, Version: snapshot.Version().ID,
		IgnoreMissingMembers: e.config.IgnoreMissingMembers, Language: e.config.Language, CustomData: e.config.CustomData,
	})
}

func (e *evaluator) Status(ctx context.Context) (discover.Status, error) {
	status, err := e.Evaluator.Status(ctx)
	if err == nil && e.source.client != nil {
		status.Databases = e.source.client.Databases()
	}
	return status, err
}

func (e *evaluator) Refresh(ctx context.Context) error {
	if client := e.source.client; client != nil {
		if err := client.Refresh(ctx); err != nil {
			return err
		}
	}
	if e.source.cache != nil {
		e.source.cache.Release()
	}
	return e.Evaluator.Refresh(ctx)
}

func (e *evaluator) lastHeard(ctx context.Context) (at time.Time, away bool) {
	client := e.source.client
	if client == nil {
		return time.Time{}, false
	}
	if e.config.checksEachStatement() { // without pings nothing else finds out
		_ = client.Refresh(ctx) // Online tells the outcome
	}
	if client.Online() {
		return time.Time{}, false
	}
	status, err := e.Status(ctx)
	refused := errors.Is(err, olap.ErrDenied) || errors.Is(err, olap.ErrUnsupported)
	return status.Freshness.AsOf, !refused // a server that refuses the user, or this release, is not away
}
