package engine

import (
	"context"
	"crypto/rand"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// ExecuteCreate runs a CREATE of members, sets, cell calculations or caches.
func (s *Session) ExecuteCreate(ctx context.Context, in Input, tree *syntax.Create) (*olap.Cellset, error) {
	return s.change(ctx, in, func(c *call) { c.create(c.created, tree) })
}

// ExecuteCreateSubcube runs a CREATE SUBCUBE.
func (s *Session) ExecuteCreateSubcube(ctx context.Context, in Input, tree *syntax.CreateSubcube) (*olap.Cellset, error) {
	return s.change(ctx, in, func(c *call) { c.createSubcube(c.created, tree) })
}

// ExecuteDrop runs a DROP.
func (s *Session) ExecuteDrop(ctx context.Context, in Input, tree *syntax.Drop) (*olap.Cellset, error) {
	return s.change(ctx, in, func(c *call) { c.drop(c.created, tree) })
}

// change has edit work on the call's own copy of what the session has created, and keeps that copy unless something fails.
func (s *Session) change(ctx context.Context, in Input, edit func(*call)) (*olap.Cellset, error) {
	return s.execute(ctx, in, func(c *call) *olap.Cellset {
		s.changing.Lock()
		defer s.changing.Unlock()
		before := s.created.Load()
		c.created = before.clone()
		edit(c)
		if in.Admit != nil {
			if err := in.Admit(c.created.listedMembers() - before.listedMembers()); err != nil {
				fault.Abort(err)
			}
		}
		s.adopt(c.created)
		return c.result()
	})
}

// adopt makes what has been edited the session's own.
func (s *Session) adopt(next *creations) {
	next.id = rand.Text()
	s.created.Store(next)
}

// listedMembers counts those of the sets that are kept written out.
func (c *creations) listedMembers() (n int) {
	for _, own := range c.cubes {
		for _, def := range own.definitions {
			if set, ok := def.(*syntax.SetDef); ok {
				n += listedMembers(set.Formula)
			}
		}
	}
	return n
}

func listedMembers(formula syntax.Expr) int {
	list, ok := formula.(*syntax.Set)
	if !ok || len(list.Items) == 0 {
		return 0
	}
	if tuple, ok := list.Items[0].(*syntax.Tuple); ok {
		return len(list.Items) * len(tuple.Items)
	}
	return len(list.Items)
}
