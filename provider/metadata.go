package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

// Status describes the database behind a connection.
type Status struct {
	Database    string
	Description string
	Databases   []string // all that Initial Catalog may name
	Dialect     olap.Dialect
	Version     string    // as in a [Cellset]
	Updated     time.Time // when that version was made; zero if it is not known
	Freshness   olap.Freshness
}

// Status describes the database as the next statement would find it.
func (c *Conn) Status(ctx context.Context) (Status, error) {
	return call(ctx, c, func(ctx context.Context, b backend) (Status, error) {
		status, err := b.Status(ctx)
		return Status(status), err
	})
}

// Cubes describes the database's cubes. The caller must not change the result.
func (c *Conn) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return call(ctx, c, func(ctx context.Context, b backend) ([]*olap.CubeInfo, error) { return b.Cubes(ctx) })
}

// Cube describes one cube. A name of "" stands for [Config.Cube], or else the first.
func (c *Conn) Cube(ctx context.Context, name string) (*olap.CubeInfo, error) {
	return call(ctx, c, func(ctx context.Context, b backend) (*olap.CubeInfo, error) {
		return run.FindCube(ctx, b, cmp.Or(name, c.db.config.Cube), olap.Span{})
	})
}

// Members lists, pages and searches members. An empty Cube is taken as by [Conn.Cube].
func (c *Conn) Members(ctx context.Context, query MemberQuery) ([]*Member, error) {
	if query.Offset < 0 || query.Limit < 0 {
		return nil, badSetting("the offset and the limit of a member query cannot be negative")
	}
	return call(ctx, c, func(ctx context.Context, b backend) ([]*Member, error) {
		if query.Cube == "" {
			cube, err := run.FindCube(ctx, b, c.db.config.Cube, olap.Span{})
			if err != nil {
				return nil, err
			}
			query.Cube = cube.Name
		}
		return b.Members(ctx, query)
	})
}
