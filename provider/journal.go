package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// journal keeps the session on an XMLA server and that of the offline file alike.
// What CREATE or DROP did on one side is done on the other before that answers.
type journal struct {
	mu     sync.Mutex
	behind map[backend][]*statement
}

// execute runs a statement on one side, and notes it for the other if it changes the session.
func (j *journal) execute(ctx context.Context, side, other backend, s *statement) (*Cellset, error) {
	switch s.tree.(type) {
	case *syntax.Create, *syntax.CreateSubcube, *syntax.Drop:
	default:
		return side.execute(ctx, s)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	result, err := side.execute(ctx, s)
	if err == nil {
		j.behind[other] = append(j.behind[other], s)
	}
	return result, err
}

// catchUp runs on one side what it has missed. The server's refusal of a
// statement is reported once. The file's stands, as the session is the server's.
func (j *journal) catchUp(ctx context.Context, side backend) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.behind[side]) > 0 {
		s := j.behind[side][0]
		_, err := side.execute(ctx, s)
		_, onServer := side.(*foreign)
		if unavailable := asUnavailable(s, err); unavailable != nil && !onServer {
			_, err = side.execute(ctx, unavailable)
		}
		if err == nil || onServer && ctx.Err() == nil && !errors.Is(err, olap.ErrOffline) {
			j.behind[side] = j.behind[side][1:]
		}
		if err != nil {
			return fmt.Errorf("repeat %.80q: %w", s.text, withoutPlace(err))
		}
	}
	return nil
}

// asUnavailable is given a statement and its failure. If it creates one member, whose formula
// names what the file lacks, it returns one that creates the member with a formula that fails.
// Statements that do not use the member can then be answered. Otherwise it returns nil.
func asUnavailable(s *statement, failure error) *statement {
	create, ok := s.tree.(*syntax.Create)
	if !ok || !isLack(failure) || len(create.Definitions) != 1 {
		return nil
	}
	member, ok := create.Definitions[0].(*syntax.MemberDef)
	if !ok {
		return nil
	}
	failing := *member
	failing.Formula = calcs.Unavailable(withoutPlace(failure).Error())
	tree := &syntax.Create{Definitions: []syntax.Definition{&failing}}
	return &statement{text: s.text, tree: tree, params: s.params}
}

// withoutPlace keeps an error in one statement from pointing into the text of another.
func withoutPlace(err error) error {
	if mistake, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: mistake.Kind, Message: mistake.Message}
	}
	return err
}
