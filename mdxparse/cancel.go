package mdxparse

import (
	"cmp"
	"context"
	"strconv"
	"sync"
	"sync/atomic"
)

// Participle hands the leaves of a grammar nothing but tokens, so a leaf cannot be
// given a context. The tokens of a long text therefore carry, as their file name,
// the key under which its context is kept for as long as it is being parsed.
var (
	contexts sync.Map // from key to context.Context
	lastKey  atomic.Uint64
)

// longText is the size from which parsing may take more than a few milliseconds.
const longText = 16 << 10

// cancelled is raised as a panic, as a mistake in the text is.
type cancelled struct{ cause error }

// watch returns the file name for the tokens of a text, which is valid until release is called.
func watch(ctx context.Context, text string) (key string, release func()) {
	if len(text) < longText {
		return "", func() {}
	}
	key = strconv.FormatUint(lastKey.Add(1), 10)
	contexts.Store(key, ctx)
	return key, func() { contexts.Delete(key) }
}

// stopIfCancelled ends the parsing of a text if the context under its key has ended.
func stopIfCancelled(key string) {
	if key == "" {
		return
	}
	stored, _ := contexts.Load(key)
	ctx := stored.(context.Context)
	if err := ctx.Err(); err != nil {
		panic(cancelled{cmp.Or(context.Cause(ctx), err)})
	}
}
