package bind

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

type compiledText struct {
	text string
	want eval.Type
}

// Compile binds an expression that a formula has built as text.
func (b *Binder) Compile(text string, want eval.Type) *eval.Node {
	const (
		kept   = 4 << 20 // bytes of text, whose trees take some tens of times as much
		entry  = 64
		quoted = 80
	)
	if !b.planning { // the text may name what the statement defines
		b.keepPrivate()
	}
	key := compiledText{text, want}
	n := b.compiled[key]
	if n != nil && b.observed == nil {
		return n
	}
	what := func() string {
		if runes := []rune(text); len(runes) > quoted {
			return "the text " + syntax.QuoteString(string(runes[:quoted])+"...")
		}
		return "the text " + syntax.QuoteString(text)
	}
	at := b.placeIn(eval.QueryScope, eval.InFormula)
	at.owner = b.owner
	b.loose = false
	elsewhere(what, func() { n = b.at(at, b.parse(text), want) })
	n.Loose = b.loose
	if b.compiledBytes += entry + len(text); b.compiled == nil || b.compiledBytes > kept {
		b.compiled = map[compiledText]*eval.Node{}
		b.compiledBytes = entry + len(text)
	}
	b.compiled[key] = n
	return n
}

func (b *Binder) parse(text string) syntax.Expr {
	ctx := b.e.Context()
	x, err := mdxparse.ParseExprContext(ctx, text)
	if err != nil && ctx.Err() != nil {
		fault.Abort(context.Cause(ctx))
	}
	if err != nil {
		located := &olap.Error{Kind: olap.ErrSyntax, Message: err.Error()}
		errors.As(err, &located)
		fault.Throw(located)
	}
	return x
}

// Lookup evaluates an expression in another cube.
func (b *Binder) Lookup(cube, text string) scalar.Value { return b.options.Lookup(cube, text) }

// Measures lists the stored measures that the statement and its formulas name.
func (b *Binder) Measures() []space.Member { return slices.Clip(b.named) }
