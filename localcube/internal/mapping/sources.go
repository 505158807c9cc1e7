package mapping

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// Sources opens each location of a definition when it is first needed. Until it
// is closed, it reads one snapshot of each database. It is safe for concurrent use.
type Sources struct {
	// Location is the definition's own source, and Own gives its rows in its place.
	Location string
	Own      source.Source
	Config   input.Config
	// Live is for sources that outlast a statement: each reads a snapshot of its own.
	Live bool

	mu       sync.Mutex
	open     map[string]*input.Source
	snapshot *sqldb.Snapshot // nil while none is open
}

// ErrNoSource says that neither a location nor rows were given.
var ErrNoSource = errors.New("there is no source of rows: name one in the definition, or pass one")

// Of returns the source of a table.
func (s *Sources) Of(ctx context.Context, t *resolve.Table) (*input.Source, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	location := t.Source
	if location == connstring.Redact(s.Location) { // the recipe has it without its password
		location = ""
	}
	if src := s.open[location]; src != nil {
		return src, nil
	}
	var src *input.Source
	switch {
	case location == "" && s.Own != nil:
		src = input.From(s.Own, s.Config)
	case location == "" && s.Location == "":
		return nil, ErrNoSource
	default:
		var err error
		if src, err = input.Open(ctx, cmp.Or(location, s.Location), s.Config); err != nil {
			return nil, err
		}
	}
	if s.open == nil {
		s.open = map[string]*input.Source{}
		s.snapshot = sqldb.NewSnapshot()
	}
	if !s.Live {
		src.ReadAt(s.snapshot)
	}
	s.open[location] = src
	return src, nil
}

// Close closes all that was opened.
func (s *Sources) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.snapshot != nil {
		err = s.snapshot.Close()
	}
	for _, src := range s.open {
		err = errors.Join(err, src.Close())
	}
	s.open = nil
	s.snapshot = nil
	return err
}
