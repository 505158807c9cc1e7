package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

// journal keeps the session on an XMLA server and that of the offline file alike.
// What CREATE or DROP did on one side is done on the other before that answers.
type journal struct {
	server, file backend

	mu     sync.Mutex
	missed map[backend][]*run.Statement // what each side has yet to run
}

// define runs a statement of the class [run.Defines] on one side, and notes it for the other.
func (j *journal) define(ctx context.Context, runner *run.Runner, s *run.Statement) (*Cellset, error) {
	other := j.server
	if runner.Backend == j.server {
		other = j.file
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	result, err := runner.Run(ctx, s)
	if err == nil {
		j.missed[other] = append(j.missed[other], s)
	}
	return result, err
}

// catchUp runs on one side what it has missed. The server's refusal of a
// statement is reported once. The file's stands, as the session is the server's.
func (j *journal) catchUp(ctx context.Context, side backend, runner *run.Runner) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	for len(j.missed[side]) > 0 {
		s := j.missed[side][0]
		_, err := runner.Run(ctx, s)
		if unavailable := asUnavailable(s, err); unavailable != nil && side == j.file {
			_, err = runner.Run(ctx, unavailable)
		}
		serverAnswered := side == j.server && ctx.Err() == nil && !errors.Is(err, olap.ErrOffline)
		if err == nil || serverAnswered {
			j.missed[side] = j.missed[side][1:]
		}
		if err != nil {
			return fmt.Errorf("repeat %.80q: %w", s.Text, withoutPlace(err))
		}
	}
	return nil
}

// asUnavailable is given a statement and its failure. If it creates one member, whose formula
// names what the file lacks, it returns one that creates the member with a formula that fails.
// Statements that do not use the member can then be answered. Otherwise it returns nil.
func asUnavailable(s *run.Statement, failure error) *run.Statement {
	create, ok := s.Tree().(*syntax.Create)
	if !ok || !isLack(failure) || len(create.Definitions) != 1 {
		return nil
	}
	member, ok := create.Definitions[0].(*syntax.MemberDef)
	if !ok {
		return nil
	}
	failing := *member
	failing.Formula = calcs.Unavailable(withoutPlace(failure).Error())
	return s.Rewritten(&syntax.Create{Definitions: []syntax.Definition{&failing}})
}

// withoutPlace keeps an error in one statement from pointing into the text of another.
func withoutPlace(err error) error {
	if mistake, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: mistake.Kind, Message: mistake.Message}
	}
	return err
}
