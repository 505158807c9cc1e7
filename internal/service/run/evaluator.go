package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// Evaluator is the backend that computes formulas itself, over the slices of a source.
// Each call reads one version. It is safe for concurrent use.
type Evaluator struct {
	Session *engine.Session
	Source  olap.Source
	// Pinned, if set, gives the snapshot in place of Source. It is for a server, which
	// reads one version for a whole request, and closes it or starts again itself.
	Pinned func(context.Context) (olap.Snapshot, error)

	Isolated bool // Source holds one version until REFRESH CUBE, so starting again is of no use
	StandIn  bool // Source answers for a server that is away, so results are marked offline

	// Server, if set, has a sync server evaluate a statement at a snapshot's version.
	Server func(context.Context, olap.Snapshot, *Statement) (*olap.Cellset, error)
	// Admit, if set, may refuse a definition: see [engine.Input].
	Admit func(moreMembers int) error
}

// At returns an evaluator of one snapshot, which stays the caller's.
func At(snapshot olap.Snapshot, session *engine.Session) *Evaluator {
	return &Evaluator{Session: session, Pinned: func(context.Context) (olap.Snapshot, error) { return snapshot, nil }}
}

// Execute implements [Backend].
func (e *Evaluator) Execute(ctx context.Context, s *Statement) (*olap.Cellset, error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	if s.evaluate == nil {
		return nil, fmt.Errorf("internal error: nothing evaluates a %T", s.tree)
	}
	return e.cellset(ctx, func(snapshot olap.Snapshot) (*olap.Cellset, error) {
		return e.remembered(ctx, snapshot, s, func() (*olap.Cellset, error) { return e.compute(ctx, snapshot, s) })
	})
}

func (e *Evaluator) compute(ctx context.Context, snapshot olap.Snapshot, s *Statement) (*olap.Cellset, error) {
	if e.prefersServer(s) {
		result, err := e.Server(ctx, snapshot, s)
		if !errors.Is(err, olap.ErrOffline) { // if it is, the cache may still have the answer
			return result, err
		}
	}
	return s.evaluate(ctx, e.Session, engine.Input{Snapshot: snapshot, Params: s.Params, Admit: e.Admit})
}

// prefersServer is false once the session has defined something, which the server would not know.
func (e *Evaluator) prefersServer(s *Statement) bool {
	return e.Server != nil && !s.OnClient && SyncServer.Permits(s.class) && !e.Session.Stateful()
}

// DrillThrough returns the facts behind one cell of a SELECT.
func (e *Evaluator) DrillThrough(ctx context.Context, s *Statement, cell, maxRows int) (*olap.Cellset, error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	return e.cellset(ctx, func(snapshot olap.Snapshot) (*olap.Cellset, error) {
		return e.Session.DrillThrough(ctx, snapshot, s.tree, s.Params, cell, maxRows)
	})
}

// Why explains one cell of a SELECT.
func (e *Evaluator) Why(ctx context.Context, s *Statement, cell int) (*olap.Derivation, error) {
	if s.mistake != nil {
		return nil, s.mistake
	}
	return AtOneVersion(ctx, e, func(snapshot olap.Snapshot) (*olap.Derivation, error) {
		return e.Session.Why(ctx, snapshot, s.tree, s.Params, cell)
	})
}

// cellset computes a result at one version, and marks it with that version and its freshness.
func (e *Evaluator) cellset(ctx context.Context, compute func(olap.Snapshot) (*olap.Cellset, error)) (*olap.Cellset, error) {
	return AtOneVersion(ctx, e, func(snapshot olap.Snapshot) (*olap.Cellset, error) {
		result, err := compute(snapshot)
		if err != nil {
			return nil, err
		}
		result.Version = snapshot.Version().ID
		result.Freshness = e.freshness(snapshot)
		return result, nil
	})
}

func (e *Evaluator) freshness(snapshot olap.Snapshot) olap.Freshness {
	freshness := snapshot.Freshness()
	freshness.Offline = freshness.Offline || e.StandIn
	if freshness.Offline && freshness.AsOf.IsZero() {
		freshness.AsOf = snapshot.Version().Time
	}
	return freshness
}

// Status implements [Backend].
func (e *Evaluator) Status(ctx context.Context) (discover.Status, error) {
	return AtOneVersion(ctx, e, func(snapshot olap.Snapshot) (discover.Status, error) {
		schema := snapshot.Schema()
		version := snapshot.Version()
		return discover.Status{
			Database: schema.Name, Description: schema.Description, Databases: []string{schema.Name}, Dialect: schema.Dialect,
			Version: version.ID, Updated: version.Time, Freshness: e.freshness(snapshot),
		}, nil
	})
}

// Refresh implements [Backend]. It only takes a snapshot, whose version an isolated source holds from then on.
func (e *Evaluator) Refresh(ctx context.Context) error {
	_, err := e.Status(ctx)
	return err
}

// Cubes implements [discover.Metadata].
func (e *Evaluator) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return AtOneVersion(ctx, e, func(snapshot olap.Snapshot) ([]*olap.CubeInfo, error) { return e.Session.Cubes(ctx, snapshot) })
}

// Members implements [discover.Metadata].
func (e *Evaluator) Members(ctx context.Context, query olap.MemberQuery) ([]*olap.Member, error) {
	return AtOneVersion(ctx, e, func(snapshot olap.Snapshot) ([]*olap.Member, error) { return e.Session.Members(ctx, snapshot, query) })
}

// Functions implements [discover.Metadata].
func (e *Evaluator) Functions(context.Context) ([]olap.FunctionInfo, error) {
	return e.Session.Functions(), nil
}
