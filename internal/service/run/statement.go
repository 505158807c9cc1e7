package run

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Statement is a text that is ready to run. A copy may be run again with other parameters.
type Statement struct {
	Text     string
	Params   map[string]olap.Value
	OnClient bool // evaluate it here, even if [Evaluator.Server] is set

	tree    syntax.Statement
	mistake error
	kind
}

// Parse reads a statement. It fails only if ctx ends: a mistake in the text is
// kept in the statement, since another maker's server may take what we cannot read.
func Parse(ctx context.Context, limits mdxparse.Limits, text string) (Statement, error) {
	tree, mistake := engine.Parse(ctx, limits, text)
	if ctx.Err() != nil {
		return Statement{}, context.Cause(ctx)
	}
	if mistake != nil {
		return Statement{Text: text, mistake: mistake}, nil
	}
	return Statement{Text: text, tree: tree, kind: kindOf(tree)}, nil
}

// Rewritten returns another statement with the same parameters.
func (s *Statement) Rewritten(tree syntax.Statement) *Statement {
	return &Statement{Text: syntax.Print(tree), Params: s.Params, OnClient: s.OnClient, tree: tree, kind: kindOf(tree)}
}

// Class says what the statement may touch.
func (s *Statement) Class() Class { return s.class }

// Tree returns the syntax tree, or nil if there is a mistake.
func (s *Statement) Tree() syntax.Statement { return s.tree }

// Mistake returns why our parser refused the text, or nil.
func (s *Statement) Mistake() error { return s.mistake }

// kind is what [kindOf] says of a statement. One of its two functions is set.
type kind struct {
	class    Class
	evaluate func(context.Context, *engine.Session, engine.Input) (*olap.Cellset, error)
	perform  func(context.Context, *Runner, map[string]olap.Value) (*olap.Cellset, error)
}

// evaluated is the kind of a statement that the backend runs. Ours calls how with a
// snapshot, and again if that is gone, so an attempt that fails must change nothing.
// Another maker's server is sent the text.
func evaluated[T syntax.Statement](
	class Class, tree T, how func(*engine.Session, context.Context, engine.Input, T) (*olap.Cellset, error),
) kind {
	return kind{class: class, evaluate: func(ctx context.Context, session *engine.Session, in engine.Input) (*olap.Cellset, error) {
		return how(session, ctx, in, tree)
	}}
}

// performed is the kind of a statement that the runner carries out itself, once, whatever its backend is.
func performed[T syntax.Statement](
	class Class, tree T, how func(*Runner, context.Context, T, map[string]olap.Value) (*olap.Cellset, error),
) kind {
	return kind{class: class, perform: func(ctx context.Context, r *Runner, params map[string]olap.Value) (*olap.Cellset, error) {
		return how(r, ctx, tree, params)
	}}
}
