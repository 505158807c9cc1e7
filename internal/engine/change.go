package engine

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Change is [Session.Execute] for a CREATE or a DROP, on behalf of a server that
// bounds what sessions keep. It tells admit how many more members the session's
// sets would list, and changes nothing if that fails.
func (s *Session) Change(ctx context.Context, snap olap.Snapshot, statement syntax.Statement, params map[string]olap.Value, admit func(
	moreMembers int,
) error) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	before := s.created.Load()
	draft := NewSession(s.options)
	draft.created.Store(before)
	draft.models.Store(s.modelsOf(snap.Schema()))
	if _, err := draft.Execute(ctx, snap, statement, params); err != nil {
		return err
	}
	after := draft.created.Load()
	if err := admit(after.listedMembers() - before.listedMembers()); err != nil {
		return err
	}
	s.created.Store(after)
	return nil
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
