package xmlaserver

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/olap"
)

// database is a database as one call sees it. It stays at the version of its first
// read, until [call.closeDatabases].
type database struct {
	run.Evaluator
	call     *call
	name     string
	snapshot olap.Snapshot // nil until the first read
	listed   int           // the members that it has returned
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

// database returns a database with what the call's session has defined in it. It reads nothing yet.
func (c *call) database(name string) (*database, error) {
	name, err := c.databaseNamed(name)
	if err != nil {
		return nil, err
	}
	db := &database{call: c, name: name}
	db.Pinned = db.pin
	s := &c.request.settings
	db.Session = engine.NewSession(engine.Options{
		IgnoreMissingMembers: s.ignoreMissing, User: c.caller.User, CustomData: s.customData, Language: s.language,
		Limits: c.handler.options.Limits,
	})
	if c.session != nil {
		db.Session = c.handler.sessions.state(c.session, db.stateKey(), db.Session, false)
	}
	return db, nil
}

// stateKey tells apart the definitions that one session has made in different databases, or under different roles.
func (db *database) stateKey() string {
	roles := strings.ToLower(strings.Join(db.call.request.roles, ","))
	return db.name + "\x00" + strings.Join(slices.Compact(slices.Sorted(strings.SplitSeq(roles, ","))), ",")
}

func (db *database) pin(ctx context.Context) (olap.Snapshot, error) {
	if db.snapshot != nil {
		return db.snapshot, nil
	}
	c := db.call
	source, err := c.handler.options.Open(c.http, db.name, c.request.roles)
	if err != nil {
		return nil, err
	}
	snapshot, err := source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	db.snapshot = snapshot
	c.opened = append(c.opened, db)
	return snapshot, nil
}

func (c *call) closeDatabases() {
	for _, db := range c.opened {
		_ = db.snapshot.Close() // it was only read
	}
	c.opened = nil
}

func (db *database) describe(ctx context.Context) (*discover.Database, error) {
	status, err := db.Status(ctx)
	if err != nil {
		return nil, err
	}
	status.Database = db.name
	return discover.NewDatabase(status, db), nil
}

// Members also counts them, for the server's budget.
func (db *database) Members(ctx context.Context, query olap.MemberQuery) ([]*olap.Member, error) {
	members, err := db.Evaluator.Members(ctx, query)
	db.listed += len(members)
	return members, err
}
