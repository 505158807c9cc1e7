package xmlaserver

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// database is one version of a database, with the evaluator that reads it.
type database struct {
	name     string
	snapshot olap.Snapshot
	engine   *engine.Session
	listed   int // the members that it has returned
}

// databaseNamed returns a database's name as the host spells it. "" is the first.
func (c *call) databaseNamed(name string) (string, error) {
	names := c.handler.options.Databases(c.http)
	if len(names) == 0 {
		return "", errs.New(olap.ErrDenied, "there is no database that this user may read")
	}
	i := slices.IndexFunc(names, func(n string) bool { return name == "" || strings.EqualFold(n, name) })
	if i < 0 {
		err := errs.New(olap.ErrUnknownName, "there is no database %q", name)
		err.Suggestion = suggest.Nearest(name, slices.Values(names))
		return "", err
	}
	return names[i], nil
}

// open pins a database's version until the call's reading ends. With defining,
// the session keeps the evaluator, and so what is created in it.
func (c *call) open(ctx context.Context, name string, defining bool) (*database, error) {
	name, err := c.databaseNamed(name)
	if err != nil {
		return nil, err
	}
	s := &c.request.settings
	source, err := c.handler.options.Open(c.http, name, s.roles)
	if err != nil {
		return nil, err
	}
	snapshot, err := source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	db := &database{name, snapshot, engine.NewSession(engine.Options{
		IgnoreMissingMembers: s.ignoreMissing, User: c.caller.User, CustomData: s.customData, Language: s.language,
		Limits: c.handler.options.Limits,
	}), 0}
	c.opened = append(c.opened, db)
	if c.session != nil {
		roles := slices.Compact(slices.Sorted(strings.SplitSeq(strings.ToLower(strings.Join(s.roles, ",")), ",")))
		db.engine = c.handler.sessions.state(c.session, name+"\x00"+strings.Join(roles, ","), db.engine, defining)
	}
	return db, nil
}

func (c *call) closeDatabases() {
	for _, db := range c.opened {
		_ = db.snapshot.Close() // it was only read
	}
	c.opened = nil
}

func (db *database) describe() *discover.Database {
	schema, version := db.snapshot.Schema(), db.snapshot.Version()
	return &discover.Database{
		Name:        db.name,
		Description: schema.Description,
		Version:     version.ID,
		Updated:     version.Time,
		Dialect:     schema.Dialect,
		Metadata:    db,
	}
}

func (db *database) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return db.engine.Cubes(ctx, db.snapshot)
}

func (db *database) Members(ctx context.Context, query olap.MemberQuery) ([]*olap.Member, error) {
	members, err := db.engine.Members(ctx, db.snapshot, query)
	db.listed += len(members)
	return members, err
}

func (db *database) Functions(context.Context) ([]olap.FunctionInfo, error) {
	return db.engine.Functions(), nil
}

func (db *database) cube(ctx context.Context, name string) (*olap.CubeInfo, error) {
	cubes, err := db.Cubes(ctx)
	if err != nil {
		return nil, err
	}
	for _, cube := range cubes {
		if strings.EqualFold(cube.Name, name) {
			return cube, nil
		}
	}
	return nil, errs.New(olap.ErrUnknownName, "there is no cube %q", name)
}
