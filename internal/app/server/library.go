package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/olap"
)

// Database is something to serve, under the name that its schema has at the start.
type Database struct {
	Path   string // of the file, for messages and for processing
	Source olap.Source
}

type database struct {
	Database
	name     string
	rowsRead atomic.Int64
}

// current returns the schema and the version as they stand.
func (db *database) current(ctx context.Context) (*olap.Schema, *olap.Version, error) {
	glance := &scope.Scope{Glance: true}
	defer glance.Close()
	snapshot, err := db.Source.Snapshot(glance.Enter(ctx))
	if err != nil {
		return nil, nil, err
	}
	defer snapshot.Close()
	return snapshot.Schema(), snapshot.Version(), nil
}

// library hands out each database as each set of roles sees it.
type library struct {
	databases []*database
	queries   *queryLog
	views     *views
}

func newLibrary(ctx context.Context, databases []Database, cacheSize int64, queries *queryLog) (*library, error) {
	if len(databases) == 0 {
		return nil, errors.New("there is nothing to serve")
	}
	l := &library{queries: queries, views: newViews(cacheSize)}
	for _, given := range databases {
		db := &database{Database: given}
		schema, _, err := db.current(ctx)
		if err != nil {
			return nil, err
		}
		if other := l.named(schema.Name); other != nil {
			return nil, fmt.Errorf("%s and %s both hold a database named %s; serve one of them, or change a name in its definition",
				other.Path, db.Path, schema.Name)
		}
		db.name = schema.Name
		l.databases = append(l.databases, db)
	}
	return l, nil
}

func (l *library) named(name string) *database {
	if i := slices.IndexFunc(l.databases, func(db *database) bool { return strings.EqualFold(db.name, name) }); i >= 0 {
		return l.databases[i]
	}
	return nil
}

// openTo lists the databases that a user may open. One that cannot be read is
// listed, so that opening it says why.
func (l *library) openTo(ctx context.Context, u *users.User) (names []string) {
	for _, db := range l.databases {
		if schema, _, err := db.current(ctx); err != nil || u.Admin || roles.Admits(schema, u.Roles) {
			names = append(names, db.name)
		}
	}
	return names
}

// open returns a database, or the user's first, in some of the user's roles or
// else in all. It may be used until ctx ends.
func (l *library) open(ctx context.Context, u *users.User, name string, chosen []string) (olap.Source, error) {
	db, err := l.choose(ctx, u, name)
	if err != nil {
		return nil, err
	}
	key := viewKey{db: db, admin: u.Admin}
	inForce := u.Roles
	if len(chosen) > 0 {
		inForce = chosen
	}
	for _, role := range chosen {
		if !u.Admin && !slices.ContainsFunc(u.Roles, func(own string) bool { return strings.EqualFold(own, role) }) {
			return nil, &olap.Error{
				Kind: olap.ErrDenied, Message: fmt.Sprintf("the user %s does not have the role %q", u.Name, role),
				Suggestion: suggest.Nearest(role, slices.Values(u.Roles)),
			}
		}
	}
	var folded []string
	for _, role := range inForce {
		folded = append(folded, strings.ToLower(role))
	}
	key.roles = fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(folded))))
	restrict := roles.ForUser
	if u.Admin {
		restrict = roles.Restrict
	}
	return l.views.use(ctx, key, func() *view {
		cached := cache.New(restrict(observe(db.Source, db.countRows), inForce), cache.Options{})
		return &view{Source: l.queries.around(roles.Revocable(cached)), cache: cached}
	})
}

func (l *library) choose(ctx context.Context, u *users.User, name string) (*database, error) {
	names := l.openTo(ctx, u)
	switch db := l.named(name); {
	case len(names) == 0:
		return nil, fmt.Errorf("%w: the user %s has no role in any database of this server", olap.ErrDenied, u.Name)
	case name == "":
		return l.named(names[0]), nil
	case db != nil && slices.Contains(names, db.name):
		return db, nil
	}
	return nil, &olap.Error{
		Kind: olap.ErrUnknownName, Message: fmt.Sprintf("there is no database %q; there is %s", name, strings.Join(names, ", ")),
	}
}

func (db *database) countRows(_ context.Context, _ *olap.Schema, _ olap.Request, origin olap.Origin) {
	db.rowsRead.Add(origin.RowsRead)
}
