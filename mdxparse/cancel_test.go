package mdxparse

import (
	"context"
	"errors"
	"strings"
	"testing"
)

// countdown is a context that ends when it has been checked some number of times.
type countdown struct {
	context.Context //nolint:containedctx // it is one
	left            int
}

func (c *countdown) Err() error {
	c.left--
	if c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestALongTextStopsWithItsContext(t *testing.T) {
	const plenty = 1 << 30
	for _, shape := range shapes {
		text := shape.text(4000) + strings.Repeat(" ", longText)
		ctx := &countdown{t.Context(), plenty}
		if _, err := (Limits{}).ParseContext(ctx, text); err != nil {
			t.Fatal(err)
		}
		checks := plenty - ctx.left
		for _, left := range []int{0, checks / 2, checks - 1} { // the last check is after the lexer has finished
			if _, err := (Limits{}).ParseContext(&countdown{t.Context(), left}, text); !errors.Is(err, context.Canceled) {
				t.Errorf("%s, ended after %d of %d checks: got %v", shape.name, left, checks, err)
			}
		}
	}
	if _, err := ParseExprContext(&countdown{t.Context(), 0}, strings.Repeat("1 + ", longText)+"1"); !errors.Is(err, context.Canceled) {
		t.Errorf("an expression: got %v", err)
	}
	for key := range contexts.Range {
		t.Errorf("the context %v is still kept", key)
	}
}
