// Package roles shows a database as some of its roles may see it.
//
// What is hidden is absent: the restricted schema has its own numbering, and a
// request can name nothing outside it. This package works out what the rules
// leave, and package subset shows that.
package roles

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/olap"
)

// Restrict returns source as the named roles see it together, and closes source
// when it is closed. With no names it returns source. A snapshot fails with
// [olap.ErrDenied] if the database lacks one of the roles.
//
// It is for someone who may see all of the database, so an error may name what the roles hide.
func Restrict(source olap.Source, names []string) olap.Source {
	if len(names) == 0 {
		return source
	}
	restricted := newSource(source, func(s *olap.Schema) ([]olap.Role, error) {
		for _, name := range names {
			if len(named(s, []string{name})) == 0 {
				return nil, unknownRole(s, name)
			}
		}
		return named(s, names), nil
	})
	restricted.trusted = true
	return restricted
}

// ForUser is [Restrict] for a user whose roles may belong to several databases:
// those that this one lacks are passed over. A user with no roles sees all of a
// database that defines none, and nothing of any other.
func ForUser(source olap.Source, names []string) olap.Source {
	return newSource(source, func(s *olap.Schema) ([]olap.Role, error) {
		switch {
		case !Admits(s, names):
			return nil, fmt.Errorf("%w: the user has none of the roles of the database %s", olap.ErrDenied, s.Name)
		case len(names) == 0:
			return []olap.Role{{AllCubes: true}}, nil
		}
		return named(s, names), nil
	})
}

// Admits reports whether [ForUser] lets a user with some roles into a database.
func Admits(s *olap.Schema, names []string) bool {
	return len(names) == 0 && len(s.Roles) == 0 || len(named(s, names)) > 0
}

func named(s *olap.Schema, names []string) []olap.Role {
	return slices.DeleteFunc(slices.Clone(s.Roles), func(r olap.Role) bool { return !has(names, r.Name) })
}

func has(names []string, name string) bool {
	return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

func unknownRole(s *olap.Schema, name string) error {
	var names []string
	for _, r := range s.Roles {
		names = append(names, r.Name)
	}
	return &olap.Error{
		Kind: olap.ErrDenied, Message: fmt.Sprintf("the database %s has no role %q", s.Name, name),
		Suggestion: suggest.Nearest(name, slices.Values(names)),
	}
}

type source struct {
	olap.Source
	choose  func(*olap.Schema) ([]olap.Role, error)
	trusted bool // errors may name hidden members

	turn    chan struct{} // held to use what follows
	view    *view         // of the schema that was seen last
	version *olap.Version // of view
	from    string        // the ID of the origin's version behind it
}

func newSource(origin olap.Source, choose func(*olap.Schema) ([]olap.Role, error)) *source {
	return &source{Source: origin, choose: choose, turn: make(chan struct{}, 1)}
}

func (s *source) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	origin, err := s.Source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	restricted, err := s.restrict(ctx, origin)
	if err != nil {
		_ = origin.Close() // it was only read
	}
	return restricted, err
}

func (s *source) restrict(ctx context.Context, origin olap.Snapshot) (olap.Snapshot, error) {
	if unknown, _ := feature.PassedOver(origin.Schema()); unknown != nil {
		return nil, errs.New(olap.ErrDenied, "the database's roles have %s, which this release of pivotkit cannot enforce: upgrade it",
			feature.List("field", unknown))
	}
	inForce, err := s.choose(origin.Schema())
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(inForce, func(r olap.Role) bool { return r.AllCubes && len(r.Cubes) == 0 }) {
		return origin, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s.view == nil || s.view.From != origin.Schema() || s.view.FollowsFacts && s.from != origin.Version().ID {
		v, err := newView(turns.WithoutYield(ctx), origin, inForce) // other requests wait for the turn
		if a, ok := errors.AsType[*ambiguity](err); ok && s.trusted {
			return nil, &olap.Error{Kind: olap.ErrDenied, Message: fmt.Sprintf("%v: allow one of %s", err, a.choices)}
		}
		if err != nil {
			return nil, err
		}
		s.view = v
		s.version = nil
	}
	if s.version == nil || s.from != origin.Version().ID {
		s.version = s.view.versionOf(origin.Version())
		s.from = origin.Version().ID
	}
	return &snapshot{Snapshot: s.view.Open(origin, s.version), view: s.view, from: origin.Version()}, nil
}
