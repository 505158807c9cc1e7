package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// evaluator is the backend that computes formulas itself, over slices of an origin.
type evaluator struct {
	origin  *connectedSource
	config  *Config
	session *engine.Session
}

// maxAttempts bounds how often a statement starts again because its version went.
const maxAttempts = 8

// atOneVersion runs read on one snapshot, and again on a new one if that is gone.
func atOneVersion[T any](ctx context.Context, e *evaluator, read func(olap.Snapshot) (T, error)) (result T, err error) {
	once := func() (T, error) {
		snapshot, err := e.origin.Snapshot(ctx)
		if err != nil {
			return result, err
		}
		defer snapshot.Close()
		return read(snapshot)
	}
	for range maxAttempts {
		if result, err = once(); !errors.Is(err, olap.ErrVersionGone) {
			return result, err
		}
		if e.config.Isolated {
			return result, fmt.Errorf("%w; run REFRESH CUBE to move to the current one", err)
		}
	}
	return result, fmt.Errorf("the data changed during each of %d attempts: %w", maxAttempts, err)
}

func (e *evaluator) execute(ctx context.Context, s *statement) (*Cellset, error) {
	return e.cellset(ctx, s, func(snapshot olap.Snapshot) (*Cellset, error) {
		if e.prefersServer(s) {
			result, err := e.origin.client.Execute(ctx, remote.Statement{
				Text: s.text, Params: s.params, Version: snapshot.Version().ID,
				IgnoreMissingMembers: e.config.IgnoreMissingMembers, Language: e.config.Language, CustomData: e.config.CustomData,
			})
			if !errors.Is(err, olap.ErrOffline) { // if so, the cache may still have the answer
				return result, err
			}
		}
		return e.session.Execute(ctx, snapshot, s.tree, s.params)
	})
}

func (e *evaluator) prefersServer(s *statement) bool {
	if s.onClient || !e.config.OnServer || e.origin.client == nil || e.session.Stateful() {
		return false
	}
	switch s.tree.(type) {
	case *syntax.Select, *syntax.DrillThrough, *syntax.Explain:
		return true
	}
	return false
}

func (e *evaluator) drillThrough(ctx context.Context, s *statement, cell, maxRows int) (*Cellset, error) {
	return e.cellset(ctx, s, func(snapshot olap.Snapshot) (*Cellset, error) {
		return e.session.DrillThrough(ctx, snapshot, s.tree, s.params, cell, maxRows)
	})
}

// cellset runs a statement and says how fresh its result is.
func (e *evaluator) cellset(ctx context.Context, s *statement, run func(olap.Snapshot) (*Cellset, error)) (*Cellset, error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	return atOneVersion(ctx, e, func(snapshot olap.Snapshot) (*Cellset, error) {
		result, err := run(snapshot)
		if err != nil {
			return nil, err
		}
		result.Version = snapshot.Version().ID
		result.Freshness = e.freshness(snapshot)
		return result, nil
	})
}

func (e *evaluator) freshness(snapshot olap.Snapshot) olap.Freshness {
	freshness := snapshot.Freshness()
	freshness.Offline = freshness.Offline || e.origin.standIn
	if freshness.Offline && freshness.AsOf.IsZero() {
		freshness.AsOf = snapshot.Version().Time
	}
	return freshness
}

func (e *evaluator) why(ctx context.Context, s *statement, cell int) (*olap.Derivation, error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	return atOneVersion(ctx, e, func(snapshot olap.Snapshot) (*olap.Derivation, error) {
		return e.session.Why(ctx, snapshot, s.tree, s.params, cell)
	})
}

func (e *evaluator) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return atOneVersion(ctx, e, func(snapshot olap.Snapshot) ([]*olap.CubeInfo, error) { return e.session.Cubes(ctx, snapshot) })
}

func (e *evaluator) Members(ctx context.Context, query MemberQuery) ([]*Member, error) {
	return atOneVersion(ctx, e, func(snapshot olap.Snapshot) ([]*Member, error) { return e.session.Members(ctx, snapshot, query) })
}

func (e *evaluator) Functions(context.Context) ([]olap.FunctionInfo, error) {
	return e.session.Functions(), nil
}

func (e *evaluator) status(ctx context.Context) (Status, error) {
	return atOneVersion(ctx, e, func(snapshot olap.Snapshot) (Status, error) {
		schema, version := snapshot.Schema(), snapshot.Version()
		status := Status{
			Database: schema.Name, Description: schema.Description, Databases: []string{schema.Name}, Dialect: schema.Dialect,
			Version: version.ID, Updated: version.Time, Freshness: e.freshness(snapshot),
		}
		if e.origin.client != nil {
			status.Databases = e.origin.client.Databases()
		}
		return status, nil
	})
}

func (e *evaluator) refresh(ctx context.Context) error {
	if client := e.origin.client; client != nil {
		if err := client.Refresh(ctx); err != nil {
			return err
		}
	}
	if e.origin.cache != nil {
		e.origin.cache.Release()
	}
	_, err := e.status(ctx) // an isolated connection holds the version from now on
	return err
}

func (e *evaluator) lastHeard(ctx context.Context) (at time.Time, away bool) {
	client := e.origin.client
	if client == nil {
		return time.Time{}, false
	}
	if e.config.SyncPeriod < 0 { // without pings nothing else finds out
		_ = client.Refresh(ctx) // Online tells the outcome
	}
	if client.Online() {
		return time.Time{}, false
	}
	status, err := e.status(ctx)
	return status.Freshness.AsOf, !errors.Is(err, olap.ErrDenied) // a server that refuses the user is not away
}

func (e *evaluator) close() error { return nil }
