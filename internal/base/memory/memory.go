// Package memory counts the memory that a request takes, so that a server can
// make the request wait, or refuse it, rather than run out.
//
// A server puts one [Account] in the context of each request. The scanner, the
// cache and the evaluator all charge it through [Reserve], and then allocate
// with make. Outside a server there is no account, and nothing is refused.
package memory

import (
	"cmp"
	"context"
	"runtime/debug"
	"sync/atomic"

	system "github.com/pbnjay/memory"
)

// Account is the memory of one request. All the goroutines of the request may
// use it at once. What is left in it is given back when the request ends.
type Account interface {
	// Reserve adds bytes to the account, once the request may have them.
	Reserve(ctx context.Context, bytes int64) error
	// Refund takes bytes out of the account.
	Refund(bytes int64)
}

type accountKey struct{}

// WithAccount returns a context under which [Reserve] charges an account.
func WithAccount(ctx context.Context, account Account) context.Context {
	return context.WithValue(ctx, accountKey{}, account)
}

// Smallest is the fewest bytes that are worth counting. [Reserve] ignores fewer.
const Smallest = 64 << 10

// Reserve counts some bytes that the request of ctx is about to allocate. On a
// server it may wait until the request may have them, or fail with an error of
// the kind olap.ErrLimit. It also fails if ctx has ended.
func Reserve(ctx context.Context, bytes int64) error {
	if bytes < Smallest {
		return nil
	}
	if account, ok := ctx.Value(accountKey{}).(Account); ok {
		return account.Reserve(ctx, bytes)
	}
	return ctx.Err()
}

// Temporary returns a context for a step whose arrays are garbage once it is
// over, such as a scan. Calling refund then gives back all that it has reserved.
func Temporary(ctx context.Context) (_ context.Context, refund func()) {
	account, ok := ctx.Value(accountKey{}).(Account)
	if !ok {
		return ctx, func() {}
	}
	step := &temporary{account: account}
	return WithAccount(ctx, step), func() { step.Refund(step.bytes.Load()) }
}

// temporary remembers how much of an account one step has reserved.
type temporary struct {
	account Account
	bytes   atomic.Int64
}

func (t *temporary) Reserve(ctx context.Context, bytes int64) error {
	if err := t.account.Reserve(ctx, bytes); err != nil {
		return err
	}
	t.bytes.Add(bytes)
	return nil
}

func (t *temporary) Refund(bytes int64) {
	if bytes > 0 {
		t.bytes.Add(-bytes)
		t.account.Refund(bytes)
	}
}

// Percent returns that share, in bytes, of the machine's memory, or of
// the Go runtime's memory limit if that is less.
func Percent(percent int) int64 {
	const assumed = 2 << 30 // where the system does not say
	total := cmp.Or(int64(system.TotalMemory()), assumed)
	return min(total, debug.SetMemoryLimit(-1)) / 100 * int64(percent)
}
