// Package sources is what planning and loading both ask of the files and
// databases that rows come from: it opens their tables, tells one from another,
// compares their rows, and keeps the arithmetic of watermarks.
package sources

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// Set opens the tables of a definition. It outlasts the attempts at a
// transaction, since rows that an application pushes may come only once.
type Set struct {
	locations *mapping.Sources
	pushed    map[pushedRows]*input.Source
	views     sync.Map // from an *input.Source to the names of its views, once they are needed
}

// pushedRows is the rows of a command, and the table that they stand for.
type pushedRows struct {
	rows  *source.Table
	table string
}

// New returns the set of a definition's locations.
func New(locations *mapping.Sources) *Set {
	return &Set{locations: locations, pushed: map[pushedRows]*input.Source{}}
}

// Open returns a table in its source. It is safe for concurrent use.
func (s *Set) Open(ctx context.Context, spec *resolve.Table) (mapping.Table, error) {
	src, err := s.locations.Of(ctx, spec)
	return mapping.Table{Source: src, Spec: spec}, err
}

// OpenKeyed opens the table of a dimension or a bridge, whose equal rows count once.
func (s *Set) OpenKeyed(ctx context.Context, spec *resolve.Table) (mapping.Table, error) {
	t, err := s.Open(ctx, spec)
	t.Keyed = true
	return t, err
}

// Pushed returns an application's rows as a table.
func (s *Set) Pushed(spec *resolve.Table, rows *source.Table) mapping.Table {
	key := pushedRows{rows, spec.Name}
	if s.pushed[key] == nil {
		s.pushed[key] = input.From(source.Tables{spec.Name: *rows}, s.locations.Config)
	}
	return mapping.Table{Source: s.pushed[key], Spec: spec}
}

// Views returns the names of a database's views.
func (s *Set) Views(ctx context.Context, src *input.Source) ([]string, error) {
	if views, ok := s.views.Load(src); ok {
		return views.([]string), nil
	}
	views, err := src.Views(ctx)
	if err == nil {
		s.views.Store(src, views)
	}
	return views, err
}

// Close closes all that was opened, which ends the databases' snapshots. It may be called again.
func (s *Set) Close() (err error) {
	for _, src := range s.pushed {
		err = errors.Join(err, src.Close())
	}
	clear(s.pushed)
	return errors.Join(err, s.locations.Close())
}

// Identify returns what decides which rows a table has. Files may move, as their fingerprints tell them apart.
func (s *Set) Identify(t *resolve.Table) resolve.Table {
	same := *t
	if location := connstring.Redact(cmp.Or(t.Source, s.locations.Location)); strings.Contains(location, "://") {
		same.Source = location
	}
	return same
}

// Binding returns a hash of where some facts are read from.
func (s *Set) Binding(t *resolve.Table) uint64 { return staging.Hash(s.Identify(t)) }

// DimensionBinding returns a hash of where a dimension's rows are read from, and how they are joined.
func (s *Set) DimensionBinding(d *staging.Dimension) uint64 {
	var tables []resolve.Table
	for _, t := range d.Tables() {
		tables = append(tables, s.Identify(t))
	}
	joins := make([][][]resolve.Column, len(d.Joins))
	for i, j := range d.Joins {
		joins[i] = [][]resolve.Column{j.Key, j.Via}
	}
	return staging.Hash(tables, joins, d.Key, staging.Actions(d.BadRows))
}

// BridgeBinding returns a hash of where a bridge's rows are read from.
func (s *Set) BridgeBinding(l *staging.Link) uint64 {
	return staging.Hash(s.Identify(&l.Bridge.Table), l.BridgeColumns())
}
