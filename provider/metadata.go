package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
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
	return call(ctx, c, func(ctx context.Context, b backend) (Status, error) { return b.status(ctx) })
}

// Cubes describes the database's cubes. The caller must not change the result.
func (c *Conn) Cubes(ctx context.Context) ([]*olap.CubeInfo, error) {
	return call(ctx, c, func(ctx context.Context, b backend) ([]*olap.CubeInfo, error) { return b.Cubes(ctx) })
}

// Cube describes one cube. A name of "" stands for [Config.Cube], or else the first.
func (c *Conn) Cube(ctx context.Context, name string) (*olap.CubeInfo, error) {
	return call(ctx, c, func(ctx context.Context, b backend) (*olap.CubeInfo, error) {
		return findCube(ctx, b, cmp.Or(name, c.db.config.Cube), olap.Span{})
	})
}

func findCube(ctx context.Context, b backend, name string, place olap.Span) (*olap.CubeInfo, error) {
	cubes, err := b.Cubes(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, cube := range cubes {
		if name == "" || strings.EqualFold(cube.Name, name) || strings.EqualFold(syntax.Quote(cube.Name), name) {
			return cube, nil
		}
		names = append(names, cube.Name)
	}
	missing := &Error{Kind: olap.ErrUnknownName, Span: place, Message: "there is no cube " + syntax.Quote(name)}
	if name == "" {
		missing.Message = "the database has no cube"
	} else if nearest := suggest.Nearest(name, slices.Values(names)); nearest != "" {
		missing.Suggestion = syntax.Quote(nearest)
	}
	return nil, missing
}

// Members lists, pages and searches members. An empty Cube is taken as by [Conn.Cube].
func (c *Conn) Members(ctx context.Context, query MemberQuery) ([]*Member, error) {
	if query.Offset < 0 || query.Limit < 0 {
		return nil, badSetting("the offset and the limit of a member query cannot be negative")
	}
	return call(ctx, c, func(ctx context.Context, b backend) ([]*Member, error) {
		if query.Cube == "" {
			cube, err := findCube(ctx, b, c.db.config.Cube, olap.Span{})
			if err != nil {
				return nil, err
			}
			query.Cube = cube.Name
		}
		return b.Members(ctx, query)
	})
}
